"""Image references, read as container runtimes read them."""

import dataclasses
import re

# In a tag, it stands for the node's operating system.
SYSTEM = "{os}"
_SHAPE = re.compile(r"(?P<name>[a-z0-9][a-z0-9._:/-]*?)(?P<version>(:[\w{}][\w.{}+-]*)?(@sha256:[0-9a-f]{64})?)")


@dataclasses.dataclass(frozen=True)
class Reference:
    host: str
    path: str
    # The tag or digest with its leading `:` or `@`, or an empty string.
    version: str

    @property
    def repository(self) -> str:
        return f"{self.host}/{self.path}"

    def __str__(self) -> str:
        return self.repository + self.version


def is_host(text: str) -> bool:
    return text == "localhost" or bool({*text} & {*".:"})


def parse(text: str) -> Reference | None:
    if "//" in text or not (match := _SHAPE.fullmatch(text)):
        return None
    first, slash, rest = match["name"].partition("/")
    host, path = (first, rest) if slash and is_host(first) else ("docker.io", match["name"])
    return Reference(host, f"library/{path}" if host == "docker.io" and "/" not in path else path, match["version"])
