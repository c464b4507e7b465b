"""Objects as YAML that a person can read, and that Kubernetes reads alike."""

import re
from typing import Any

import yaml

from ..data import trees
from . import masking

_VERSION_LABELS = ("helm.sh/chart", "app.kubernetes.io/version", "app.kubernetes.io/managed-by")


class _Dumper(yaml.SafeDumper):
    def ignore_aliases(self, data: Any) -> bool:
        return True


def _text(dumper: _Dumper, text: str) -> yaml.ScalarNode:
    return dumper.represent_scalar("tag:yaml.org,2002:str", text, style="|" if "\n" in text else None)


_Dumper.add_representer(str, _text)
# Kubernetes takes these for booleans and numbers, so as text they need quotes.
_Dumper.add_implicit_resolver("tag:yaml.org,2002:bool", re.compile(r"[yYnN]$"), list("yYnN"))
_Dumper.add_implicit_resolver("tag:yaml.org,2002:float", re.compile(r"[-+]?[\d.]+([eE][-+]?\d+)?$|0o[0-7]+$"), None)


def dump(marked: trees.Tree) -> str:
    """`marked` has its secrets marked as hidden."""
    return yaml.dump(masking.shown(marked), Dumper=_Dumper, sort_keys=False, allow_unicode=True, width=1_000_000)


def content(marked: trees.Tree) -> str:
    """What a new object holds, without what its name says already and without Helm's labels."""
    labels = trees.get(marked, "metadata.labels", {})
    if isinstance(labels, dict):
        labels = {name: value for name, value in labels.items() if name not in _VERSION_LABELS}
    metadata = {"labels": labels, "annotations": trees.get(marked, "metadata.annotations")}
    body = {"metadata": {key: value for key, value in metadata.items() if value}}
    body |= {key: value for key, value in marked.items() if key not in ("apiVersion", "kind", "metadata")}
    if not body["metadata"]:
        del body["metadata"]
    return dump(body).rstrip("\n") if body else ""
