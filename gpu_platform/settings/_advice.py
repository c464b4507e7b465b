"""Commands in our messages, for a project that is not named as our config's namespace is."""

import re

from . import stack

_KEY_OF_A_COMMAND = re.compile(r"(pulumi config (?:set|rm)(?: --[\w-]+)*? --path (?:--stack[ =]\S+ )?['\"]?)(?=\w)")


def for_project(text: str, project: str) -> str:
    """Pulumi gives a key without a namespace to the project, where we would not read it."""
    return text if project == stack.PROJECT else _KEY_OF_A_COMMAND.sub(rf"\g<1>{stack.PROJECT}:", text)
