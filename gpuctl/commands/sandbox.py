import enum
import os
import pathlib
import re
import shlex
import sys
from typing import TYPE_CHECKING, Annotated

import typer

from . import options

if TYPE_CHECKING:
    from ..sandbox import layout

app = typer.Typer(help="Run a real Kubernetes API server on loopback, with simulated nodes.", no_args_is_help=True)

Folder = Annotated[
    pathlib.Path | None,
    typer.Option(
        "--dir", envvar="GPU_PLATFORM_SANDBOX", help="The sandbox's folder. By default it is .sandbox in the project."
    ),
]


@app.command()
def up(
    folder: Folder = None,
    charts: Annotated[
        pathlib.Path | None,
        typer.Option(
            exists=True, file_okay=False, help="A folder of real charts, packed or not, to replace stand-ins."
        ),
    ] = None,
    bundle: Annotated[
        pathlib.Path | None, typer.Option(exists=True, help="NVIDIA's NVCF bundle, to use instead of the stand-in.")
    ] = None,
    port: Annotated[
        int | None, typer.Option(min=1, max=65535, help="The API server's port. By default a free port is used.")
    ] = None,
    deploy: Annotated[bool, typer.Option("--deploy", help="Also run `pulumi up` on the sandbox's stack.")] = False,
    operators: Annotated[
        pathlib.Path | None,
        typer.Option(
            exists=True,
            file_okay=False,
            help="A folder with the files of NVIDIA's operator images. Those operators then replace the simulators.",
        ),
    ] = None,
) -> None:
    """Start the sandbox and create its stack. Steps that are already done are skipped."""
    from .. import project, stack, terminal
    from ..sandbox import layout, lifecycle

    project.root()
    sandbox = _sandbox(folder)
    lifecycle.up(sandbox, real_charts=charts, real_bundle=bundle, port=port, real_operators=operators)
    facts = sandbox.facts()
    real = f"{len(facts['realCharts'])} real charts, and stand-ins for the rest" if facts["charts"] else ""
    terminal.say(f"The sandbox is on 127.0.0.1:{facts['port']}: simulated nodes, {real or 'stand-in charts'}.")
    if facts.get("operators"):
        terminal.say(f"NVIDIA's operators run from {facts['operators']}, and log to {sandbox.folder}.")
    if facts["bundle"]:
        terminal.say(
            f"Its NVCF bundle is {facts['bundle']}. Set nvcf.version and nvca.version to that bundle's version."
        )
    os.environ.update(sandbox.environment())
    dev = stack.create_or_select(layout.STACK)
    if deploy:
        dev.up("Deploy the sandbox")
        terminal.print_table(
            ["RELEASE", "CHART", "VERSION", "REVISION", "STATUS"],
            ([name, r.chart, r.version, r.revision, r.status] for name, r in dev._exports().listed.items()),
        )
    program = shlex.quote(os.path.relpath(pathlib.Path(sys.executable).with_name("gpuctl")))
    where = f" --dir {shlex.quote(str(folder))}" if folder else ""
    steps = [f'eval "$({program} sandbox env{where})"']
    if deploy:
        steps += ["pulumi config set --path gpuOperator.version v26.7.0", "pulumi preview"]
    steps += ["pulumi up", "gpuctl history", "gpuctl rollback", "gpuctl sandbox down"]
    print("\nNext:", *steps, sep="\n  ")


@app.command()
def down(
    folder: Folder = None,
    keep_data: Annotated[
        bool, typer.Option("--keep-data", help="Keep the cluster's data and the stack's state for the next `up`.")
    ] = False,
) -> None:
    """Stop the sandbox, and delete its cluster and its stack's state."""
    from .. import terminal
    from ..sandbox import lifecycle

    sandbox = _sandbox(folder)
    stopped = lifecycle.down(sandbox, keep_data=keep_data)
    terminal.say("The sandbox is down." if stopped else f"There is no sandbox in {sandbox.folder}.")


@app.command()
def env(folder: Folder = None) -> None:
    """Point pulumi, helm and kubectl at the sandbox: eval "$(gpuctl sandbox env)"."""
    from .. import project, stack
    from ..sandbox import layout

    sandbox = _sandbox(folder)
    sandbox.facts()
    environment = sandbox.environment()
    if project.above(pathlib.Path.cwd()):
        # Pulumi remembers the selected stack for each checkout, and `up` may have run in another checkout.
        os.environ.update(environment)
        stack.create_or_select(layout.STACK)
    for name, value in environment.items():
        print(f"export {name}={shlex.quote(value)}")


@app.command()
def status(folder: Folder = None, json: options.Json = False) -> None:
    """Show the sandbox's processes. Exits with 1 unless all of them run."""
    from .. import terminal
    from ..sandbox import processes

    sandbox = _sandbox(folder)
    facts = sandbox.facts() if sandbox.record.is_file() else {}
    pids = {name: getattr(processes.find(sandbox, name), "pid", None) for name in processes.NAMES}
    running = all(pids.values())
    if json:
        terminal.print_json({"running": running, "folder": str(sandbox.folder), **facts, "processes": pids})
    else:
        print(f"Running on 127.0.0.1:{facts['port']}" if running else "Not running", f"({sandbox.folder})")
        terminal.print_table(["PROCESS", "PID"], ([name, pid or "stopped"] for name, pid in pids.items()))
    raise typer.Exit(0 if running else 1)


class Accelerator(enum.StrEnum):
    NVIDIA = "nvidia"
    ASCEND = "ascend"
    CGPU = "cgpu"


class _Gpu(enum.StrEnum):
    H100 = "H100"
    A100 = "A100"
    L40S = "L40S"


@app.command()
def add_nodes(
    kind: Accelerator,
    count: Annotated[int, typer.Option(min=1, max=50, help="How many nodes to add.")] = 3,
    folder: Folder = None,
    pool: Annotated[
        str | None, typer.Option(help="For nvidia nodes, the value of their `pool` label and the start of their names.")
    ] = None,
    model: Annotated[_Gpu | None, typer.Option(help="For nvidia nodes, the GPU model. The default is H100.")] = None,
) -> None:
    """Add simulated accelerator nodes, to try a rollout on."""
    from ..sandbox import fleets

    if (pool or model) and kind != Accelerator.NVIDIA:
        raise typer.BadParameter("--pool and --model are for nvidia")
    if pool and not re.fullmatch(r"[a-z0-9]([-a-z0-9]{0,50}[a-z0-9])?", pool):
        raise typer.BadParameter("--pool takes lower-case letters, digits and inner hyphens")
    sandbox = _sandbox(folder)
    sandbox.facts()
    print(*fleets.add(sandbox.connect(), kind, count, model or _Gpu.H100, pool), sep="\n")


def _sandbox(folder: pathlib.Path | None) -> "layout.Sandbox":
    from .. import project
    from ..sandbox import layout

    return layout.Sandbox((folder or project.root() / ".sandbox").resolve())
