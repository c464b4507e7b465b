"""Nulls, which take a default away in Helm.

The Kubernetes provider drops them on the way, so they are worked into the values.yaml of the archive that it gets.
"""

import copy
import json
from collections.abc import Sequence

from ..data import idle, trees
from . import content


def find(values: trees.Tree) -> list[trees.Path]:
    """Not those inside a list: a list is replaced whole, so they have no default to take away."""
    return [path for path in idle.settings(values) if trees.get(values, path) is None]


def worked_in(chart: content.Content, nulls: Sequence[trees.Path]) -> content.Content:
    """Return the chart that renders without these nulls as `chart` does with them (Helm, pkg/chartutil/coalesce.go)."""
    defaults = copy.deepcopy(chart.defaults)
    subcharts = {key for key, _ in chart._nested()}
    for path in nulls:
        parent = defaults
        for step in map(str, path[:-1]):
            # A copy, since a YAML alias may share it with another key.
            parent[step] = dict(parent[step]) if isinstance(parent.get(step), dict) else {}
            parent = parent[step]
        name = str(path[-1])
        if path[0] in subcharts and len(path) > 1:
            parent[name] = None  # Helm hands it down, and it takes the subchart's default away there
        elif name in parent or path[0] in subcharts:
            parent.pop(name, None)
        else:
            parent[name] = None  # with no default to take away, it stays a null
    return content.Content({**chart.files, "values.yaml": json.dumps(defaults, ensure_ascii=False).encode()})
