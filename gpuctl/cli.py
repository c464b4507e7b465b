"""Exit status everywhere: 0 fine, 1 refused or failed, 2 bad usage."""

import atexit
import contextlib
import gc
import os
import sys
from collections.abc import Iterator, Sequence

import typer

from gpu_platform.files import _disk
from gpu_platform.problems import errors

from . import terminal
from .commands import (
    adopt,
    backup,
    check,
    destroy,
    diff,
    doctor,
    drift,
    history,
    images,
    init,
    nodes,
    outdated,
    parts,
    promote,
    recover,
    releases,
    render,
    rollback,
    sandbox,
    schema,
    stacks,
    status,
    tools,
    upgrade,
    verify,
)

app = typer.Typer(
    help="What Pulumi has no command for, on a gpu-platform stack.",
    no_args_is_help=True,
    rich_markup_mode=None,
    # Rich tracebacks can print local variables, and those may be secrets.
    pretty_exceptions_enable=False,
)
for command in (
    init.init,
    doctor.doctor,
    schema.schema,
    stacks.stacks,
    releases.releases,
    check.check,
    diff.diff,
    render.render,
    images.images,
    adopt.adopt,
    status.status,
    verify.verify,
    drift.drift,
    outdated.outdated,
    upgrade.upgrade,
    nodes.nodes,
    parts.update,
    parts.rebuild,
    promote.promote,
    history.history,
    rollback.rollback,
    recover.recover,
    backup.backup,
    backup.restore,
    destroy.destroy,
):
    app.command()(command)
app.add_typer(sandbox.app, name="sandbox")
app.add_typer(tools.app, name="tools")


def main(arguments: Sequence[str] | None = None) -> None:
    # A short run spends a fifth of its time in the garbage collector and in pydantic's search for plugins.
    gc.set_threshold(200_000)
    atexit.register(gc.freeze)
    os.environ.setdefault("PYDANTIC_DISABLE_PLUGINS", "__all__")
    if sys.platform == "win32":
        sys.exit("error: gpu-platform does not run on Windows itself. Run it in WSL 2.")
    try:
        with _whole_output():
            app(arguments, prog_name="gpuctl")
    except (errors.PlatformError, OSError) as error:
        terminal.say(f"error: {error}")
        sys.exit(1)


@contextlib.contextmanager
def _whole_output() -> Iterator[None]:
    """A report that was cut short is a failure. Python would find out only as it exits."""
    try:
        # Our own files name themselves when they cannot be written.
        with _disk.writing("the standard output", only_if_full=True):
            try:
                yield
            finally:
                sys.stdout.flush()
    except OSError:
        try:
            sys.stdout.flush()
        except OSError:
            # Python would try once more, and print its own error.
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        raise
