"""Edits to fields that the catalog knows Kubernetes holds fixed."""

import re

from .. import catalog
from . import releases


def paths(evidence: releases.Evidence, name: str) -> list[str]:
    old = evidence.before[name]
    patterns = catalog.hazards().immutable.kinds
    pattern = "data|stringData|binaryData|immutable" if old.get("immutable") else patterns.get(old["kind"])
    return [edit.path for edit in evidence.changes.get(name, []) if pattern and re.match(pattern, edit.path)]
