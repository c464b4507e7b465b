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
    """Return what is wrong with the way in which a stack's merged config reaches the program."""
    full = {key if ":" in key else f"{stack.PROJECT}:{key}": value for key, value in config.items()}
    found = [*(_hidden(full, project) if project else ()), *_for_the_provider(full)]
    return found if project and project.has_relay else [*found, *_too_large(full)]


def _hidden(config: trees.Tree, project: _projects.Project) -> Iterator[Finding]:
    """Prevent a stack's mapping from silently dropping shared fields, since it replaces the project's whole."""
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
                next_step=f"In {project.file.name}, give each field a key of its own, such as `{lost[0]}: ...`. "
                "Or write those fields in the stack file, as null if the stack is to go without them.",
                subject=f"{spelt}@{cache.fingerprint(lost)[:8]}",
            )


def _lacking(shared: Any, own: Any, path: trees.Path) -> Iterator[trees.Path]:
    """Yield the paths of shared fields that the stack's value lacks. An empty mapping means none, and lacks nothing."""
    if isinstance(shared, dict) and isinstance(own, dict) and own:
        for name, value in shared.items():
            if name in own:
                yield from _lacking(value, own[name], (*path, name))
            else:
                yield (*path, name)


def _for_the_provider(config: trees.Tree) -> Iterator[Finding]:
    """Warn of a provider setting that names another cluster than the one that the platform deploys to."""
    cluster = config.get(f"{stack.PROJECT}:cluster")
    for name in ("context", "kubeconfig"):
        given, ours = config.get(f"kubernetes:{name}"), trees.get(cluster, name)
        # A secret cannot be compared, and was put there on purpose.
        if given and given != ours and not isinstance(ours, dict):
            yield Finding(
                id="provider-config",
                severity="warning",
                key=f"kubernetes:{name}",
                found=f"the platform does not read this key, and goes by cluster.{name}, which differs",
                next_step=f"Set cluster.{name}. Remove kubernetes:{name}, unless resources of your own use it.",
            )


def _too_large(config: trees.Tree) -> Iterator[Finding]:
    """Prevent a config so large that Pulumi could not start the program with it."""
    # Of a secret only the ciphertext may be known, so secrets count as empty.
    texts = {key: value if isinstance(value, str) else _as_go(value) for key, value in config.items()}
    texts = {key: "" if '{"secure":' in text else text for key, text in texts.items()}
    if (size := len(_as_go(texts).encode())) > MOST_BYTES:
        largest = max(texts, key=lambda key: len(texts[key]))
        yield Finding(
            id="config-size",
            severity="error" if sys.platform == "linux" else "warning",
            key=largest.removeprefix(f"{stack.PROJECT}:"),
            found=f"the config is {size} bytes as Pulumi sends it, and this key is its largest. On Linux, Pulumi "
            'cannot start the program with that much, and says "argument list too long"',
            allowed=f"{MOST_BYTES} bytes in all, or more in a project with the relay",
            next_step="Run `gpuctl init . --large-config`, and commit the files that it writes.",
        )


def _as_go(value: Any) -> str:
    """Return the JSON text that Go's encoder, and so Pulumi, makes of a value."""
    text = json.dumps(value, separators=(",", ":"), ensure_ascii=False, default=str)
    return text.translate({ord(sign): f"\\u{ord(sign):04x}" for sign in "<>&"})
