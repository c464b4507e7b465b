"""The checks that need no cluster: programs, the project's Python, the backend and the stack's secrets."""

import pathlib
import subprocess

from gpu_platform.files import cache
from gpu_platform.problems import errors
from gpu_platform.settings import _projects
from gpu_platform.tools import _on_path, programs

from .. import _pulumi, config_file, stack
from . import results


def program(found: results.Results, name: str) -> bool:
    """Check that a suitable version of the program is installed, and return whether it is."""
    path = found.attempt(name, lambda: programs.find(name), f"install {name}, or let this machine download it")
    if path and name == "pulumi" and not _on_path.is_first(path):
        found.failed(
            name,
            f"the PATH does not lead to the suitable pulumi, which is in {path.parent}",
            'run: eval "$(gpuctl tools env)"',
        )
    elif path:
        found.passed(name, str(path))
    return bool(path)


def python(found: results.Results, project: _projects.Project) -> None:
    """Check the project's virtual environment. Pulumi runs the program there, and gpuctl may run in another."""
    if not (folder := project.virtualenv):
        return
    interpreter = project.file.parent / folder / "bin/python"
    command = [str(interpreter), "-Bc", "import gpu_platform, pip, pulumi_kubernetes"]
    if interpreter.exists() and not subprocess.run(command, cwd="/", capture_output=True, timeout=120).returncode:
        found.passed("python", str(interpreter))
    else:
        advice = 'eval "$(sh setup.sh)"' if project.file.with_name("setup.sh").exists() else "pulumi install"
        found.failed("python", f"{folder} is missing, or lacks the program's packages", f"run: {advice}")


def selected_stack(found: results.Results, name: str | None) -> stack.Stack | None:
    """Check the backend and the stack. Return the stack, or None if either check fails."""

    def select() -> stack.Stack:
        made = stack.Stack(name)
        found.passed("stack", made._full_name)
        return made

    if not (backend := found.attempt("backend", _pulumi.backend)):
        found.unchecked("the backend", "stack")
        return None
    found.passed("backend", backend)
    return found.attempt("stack", select)


def passphrase(found: results.Results, pulumi_stack: stack.Stack) -> bool:
    """Check the secrets provider by encrypting a value in a copy of the stack file. Every update needs it."""

    def encrypt(copy: pathlib.Path) -> bool:
        copy.write_bytes(config_file._content(pulumi_stack.file) or b"{}")
        try:
            pulumi_stack.config(copy, "set", "--secret", "gpuctl:doctor", stdin="text")
        except errors.ToolError as error:
            raise _pulumi.failure(str(error)) from None
        return True

    with cache.scratch() as scratch:
        if works := found.attempt("passphrase", lambda: encrypt(scratch / pulumi_stack.file.name)):
            found.passed("passphrase", "the stack's secrets can be read and written")
    return bool(works)
