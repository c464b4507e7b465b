"""Commands in our messages, for a project that is not named as our config's namespace is."""

import re

from . import stack

_COMMAND = re.compile(r"pulumi config (?:set|set-all|rm) .*")
_BEFORE_A_KEY = re.compile(r"(--(?:path|plaintext) '?)(?=\w)(?!gpu-platform:)")


def for_project(text: str, project: str) -> str:
    """Pulumi gives a key without a namespace to the project, where we would not read it."""
    if project == stack.PROJECT:
        return text
    return _COMMAND.sub(lambda command: _BEFORE_A_KEY.sub(rf"\g<1>{stack.PROJECT}:", command[0]), text)
