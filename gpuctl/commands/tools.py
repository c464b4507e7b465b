import shlex

import typer

app = typer.Typer(help="The programs that gpuctl and the Pulumi program run.", no_args_is_help=True)


@app.command()
def install() -> None:
    """Find or install all of them now, the sandbox's too, instead of on first use."""
    from ..sandbox import lifecycle

    lifecycle.install_tools()


@app.command()
def env() -> None:
    """Put pulumi, helm and kubectl on the PATH, for a real cluster: eval "$(gpuctl tools env)"."""
    from gpu_platform.tools import programs

    folders = dict.fromkeys(str(programs.find(name).parent) for name in ("pulumi", "helm", "kubectl"))
    print(f'export PATH={shlex.quote(":".join(folders))}:"$PATH"')
