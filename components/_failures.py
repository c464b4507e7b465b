"""How a refusal or a failure ends the program."""

import contextlib
from collections.abc import Iterator

import pulumi

from gpu_platform.problems import errors
from gpu_platform.settings import _advice

# The exit status by which a program tells Pulumi's Python host that it has failed, and has said why.
_ALREADY_REPORTED = 32
_SETTINGS_IN_CODE = (
    "These settings are in the program, so change them there. "
    "For a next step that names gpuctl, see docs/library.md#without-gpuctl."
)


@contextlib.contextmanager
def plain_errors(*, is_in_config: bool) -> Iterator[None]:
    """End the run with the error's own text. After any exception, Pulumi would add that it was unhandled."""
    try:
        yield
    except (errors.PlatformError, OSError) as error:
        text = str(error)
        if is_in_config:
            text = _advice.for_project(text, pulumi.get_project())
        elif "pulumi config" in text or "gpuctl" in text or "stack file" in text:
            text += f"\n{_SETTINGS_IN_CODE}"
        pulumi.log.error(text)
        raise SystemExit(_ALREADY_REPORTED) from None
