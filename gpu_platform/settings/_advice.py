"""Commands in our messages, for a project that is not named as our config's namespace is."""

import re

from . import stack

_COMMAND = re.compile(r"pulumi config (?:set|set-all|rm) .*")
_BEFORE_A_KEY = re.compile(r"(--(?:path|plaintext) '?)(?=\w)(?!gpu-platform:)")


def for_project(text: str, project: str) -> str:
    """Put our namespace before each key in the text's commands. Pulumi would give a bare key to the project."""
    if project == stack.PROJECT:
        return text
    return _COMMAND.sub(lambda command: _BEFORE_A_KEY.sub(rf"\g<1>{stack.PROJECT}:", command[0]), text)
