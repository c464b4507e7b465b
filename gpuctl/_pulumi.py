"""Running Pulumi's command line in the project, with its failures in plain words."""

import contextlib
import functools
import json
import os
from collections.abc import Iterator
from typing import Any

from pulumi import automation

from gpu_platform.problems import errors
from gpu_platform.tools import programs

from . import _environments, project

QUIET = {"PULUMI_SKIP_UPDATE_CHECK": "true"}
_ADVICE = {
    "passphrase must be set": "Set PULUMI_CONFIG_PASSPHRASE, or PULUMI_CONFIG_PASSPHRASE_FILE, to this stack's.",
    "incorrect passphrase": "PULUMI_CONFIG_PASSPHRASE, or its file, holds another passphrase than this stack's.",
    "PULUMI_ACCESS_TOKEN": "Run `pulumi login`, or set PULUMI_ACCESS_TOKEN or PULUMI_BACKEND_URL.",
    "no stack": "Name one with --stack; `pulumi stack ls` lists those of the backend that you are logged in to.",
    "does not support environments": "Log in to Pulumi Cloud, or remove `environment` from the stack file.",
    "environment": "Check the stack file's `environment`, and that you may open each: `pulumi env open NAME`.",
}


class NoStackError(errors.PlatformError):
    """The backend has no stack of that name, or none that this login may read."""


@functools.cache
def _command() -> automation.PulumiCommand:
    # It takes a program on the PATH, or in ROOT/bin alone.
    os.environ["PATH"] = os.pathsep.join([str(programs.find("pulumi").parent), os.environ["PATH"]])
    return automation.PulumiCommand()


def run(*arguments: str, **callbacks: Any) -> str:
    with _environments.left():
        return _command().run(list(arguments), str(project.root()), QUIET, **callbacks).stdout


def query(*arguments: str) -> str:
    """Run a command that only reads. Pulumi spends a quarter of such a short run in Go's garbage collector."""
    with _environments.left():
        variables = QUIET | {"GOGC": os.environ.get("GOGC", "400")}
        return _command().run(list(arguments), str(project.root()), variables).stdout


def backend() -> str:
    with explained():
        return str(json.loads(run("whoami", "--json"))["url"])


@contextlib.contextmanager
def explained() -> Iterator[None]:
    try:
        yield
    except automation.CommandError as error:
        raise failure(str(error).partition("stderr:")[2]) from None


def failure(printed: str) -> errors.PlatformError:
    """Turn what Pulumi printed into an error whose last line is the next step."""
    reason = printed.strip().removeprefix("error: ")
    advice = next((text for sign, text in _ADVICE.items() if sign in reason), "Check --stack and `pulumi login`.")
    if (project.root() / ".sandbox").is_dir() and "GPU_PLATFORM_SANDBOX" not in os.environ:
        advice += ' For the sandbox, run: eval "$(gpuctl sandbox env)"'
    kind = NoStackError if "no stack named" in reason else errors.PlatformError
    return kind(f"Pulumi: {reason}\n{advice}")
