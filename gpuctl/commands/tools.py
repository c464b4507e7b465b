import pathlib
import shlex
import shutil
import sys
from typing import Annotated

import typer

app = typer.Typer(help="Install the programs that gpuctl and the Pulumi program run.", no_args_is_help=True)


@app.command()
def install() -> None:
    """Find or install every program now, instead of on first use. That includes the sandbox's, where it can run."""
    from gpu_platform.tools import programs

    from ..sandbox import lifecycle

    if programs._is_pinned("kube-apiserver"):
        lifecycle.install_tools()
    else:
        for name in ("pulumi", "helm", "helmfile"):
            programs.find(name)


@app.command()
def env(
    with_gpuctl: Annotated[bool, typer.Option("--with-gpuctl", help="Put this gpuctl on the PATH too.")] = False,
) -> None:
    """Put pulumi, helm and kubectl on the PATH, for a real cluster: eval "$(gpuctl tools env)"."""
    from gpu_platform.tools import _on_path, programs

    # A user's own helm and kubectl stay theirs, in any version. The program finds its Helm by itself.
    lacking = [name for name in ("helm", "kubectl") if not shutil.which(name)]
    found = [programs.find(name) for name in ("pulumi", *lacking)]
    folders = [pathlib.Path(sys.executable).parent] if with_gpuctl else []
    folders += [program.parent for program in found if not _on_path.is_first(program)]
    print("export PATH=" + ":".join([*(shlex.quote(str(folder)) for folder in dict.fromkeys(folders)), '"$PATH"']))
