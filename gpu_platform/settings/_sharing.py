"""Config that does not reach the program as its author meant. Each check takes a stack's merged config, in full."""

import json
import sys
from collections.abc import Iterator, Mapping
from typing import Any

from ..data import trees
from ..files import cache
from ..problems.findings import Finding
from . import _projects, stack

# Linux's limit for one environment variable, less the name of the one that Pulumi hands all config over in.
MOST_BYTES = 2**17 - len("PULUMI_CONFIG=\0")
# In a project with the relay, this key names the file that has ours.
RELAYED = "gpuctl:relayed"


def findings(config: Mapping[str, Any], project: _projects.Project | None) -> list[Finding]:
    full = {key if ":" in key else f"{stack.PROJECT}:{key}": value for key, value in config.items()}
    found = [*(_hidden(full, project) if project else ()), *_for_the_provider(full)]
    return found if project and project.has_relay else [*found, *_too_large(full)]


def _hidden(config: trees.Tree, project: _projects.Project) -> Iterator[Finding]:
    """A stack's mapping replaces the project's whole, which `pulumi config set --path` does not say."""
    for default in project.defaults:
        namespace, _, key = str(default.path[0]).partition(":")
        own, path = trees.get(config, default.path), (key, *default.path[1:])
        if namespace != stack.PROJECT or trees.get(own, "external") or trees.get(own, "existing"):
            continue
        if lost := [trees.spell(each) for each in _lacking(default.value, own, path)]:
            spelt = trees.spell(path)
            yield Finding(
                id="hidden-default",
                key=spelt,
                found=f"the stack's value replaces the one in {project.file.name} whole, and drops {', '.join(lost)}",
                allowed="a stack's value that has every field of the shared one, if only as null",
                next_step=f"in {project.file.name}, give each field a key of its own, such as `{lost[0]}: ...`; "
                "or write those fields in the stack file",
                subject=f"{spelt}@{cache.fingerprint(lost)[:8]}",
            )


def _lacking(shared: Any, own: Any, path: trees.Path) -> Iterator[trees.Path]:
    """An empty mapping says "none of them", and lacks nothing."""
    if isinstance(shared, dict) and isinstance(own, dict) and own:
        for name, value in shared.items():
            yield from _lacking(value, own[name], (*path, name)) if name in own else [(*path, name)]


def _for_the_provider(config: trees.Tree) -> Iterator[Finding]:
    cluster = config.get(f"{stack.PROJECT}:cluster")
    for name in ("context", "kubeconfig"):
        given, ours = config.get(f"kubernetes:{name}"), trees.get(cluster, name)
        # A secret cannot be compared, and was put there on purpose.
        if given and given != ours and not isinstance(ours, dict):
            yield Finding(
                id="provider-config",
                severity="warning",
                key=f"kubernetes:{name}",
                found=f"is set, and the platform does not read it: it goes by cluster.{name}",
                allowed=f"the same in both, or cluster.{name} alone",
                next_step=f"set cluster.{name}; remove this key unless resources of your own use it",
            )


def _too_large(config: trees.Tree) -> Iterator[Finding]:
    # Of a secret only the ciphertext may be known, so secrets count as empty.
    texts = {key: value if isinstance(value, str) else _as_go(value) for key, value in config.items()}
    texts = {key: "" if '{"secure":' in text else text for key, text in texts.items()}
    if (size := len(_as_go(texts).encode())) > MOST_BYTES:
        largest = max(texts, key=lambda key: len(texts[key]))
        yield Finding(
            id="config-size",
            severity="error" if sys.platform == "linux" else "warning",
            key=largest.removeprefix(f"{stack.PROJECT}:"),
            found=f"is the largest key of a config of {size} bytes, as Pulumi sends it. On Linux, Pulumi cannot start "
            'the program with that: "argument list too long"',
            allowed=f"{MOST_BYTES} bytes in all, or more in a project with the relay",
            next_step="run `gpuctl init . --large-config`, and commit what it writes",
        )


def _as_go(value: Any) -> str:
    text = json.dumps(value, separators=(",", ":"), ensure_ascii=False, default=str)
    return text.translate({ord(sign): f"\\u{ord(sign):04x}" for sign in "<>&"})
