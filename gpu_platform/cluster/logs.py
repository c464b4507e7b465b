"""Pod logs."""

import re

from ..data import late, trees
from . import client, kinds

# OpenBao's init Job handles keys that are in no config, so nothing else marks them.
_KEYS = re.compile(r"(?i)((?:unseal|recovery|root)[ _-]?(?:key|token)[^:=\n]{0,12}[:=]).*|\b(?:hv)?[sbr]\.[\w-]{20,}")


def tail(cluster: client.Client, pod: trees.Tree, lines: int, container: str | None = None, **query: int) -> str:
    path = kinds.POD.path(pod["metadata"]["namespace"], pod["metadata"]["name"]) + "/log"
    container = container or pod["spec"]["containers"][0]["name"]
    options: dict[str, str | int] = {"container": container, "tailLines": lines, "limitBytes": 2**18, **query}
    text = cluster.send("GET", path, query=options, headers={"Accept": "*/*"}).data.decode(errors="replace")
    return _KEYS.sub(lambda match: f"{match[1] or ''} {late.MASK}", re.sub(r"\x1b\[[\d;]*\w", "", text))
