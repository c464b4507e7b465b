"""Rendering a chart as Helm would. Values travel on stdin, and the output is never stored."""

import dataclasses
import json
import re
from collections.abc import Collection

from .. import errors, trees
from ..cluster import client
from ..plans import specs
from ..tools import helm
from . import store


@dataclasses.dataclass(frozen=True, kw_only=True)
class Setting:
    """What a template can learn of the cluster."""

    kubernetes: str
    api_versions: Collection[str] = ()
    # With it, `lookup` reads the cluster; without it, `lookup` finds nothing.
    access: client.Access | None = None
    upgrade: bool = False


def render(release: specs.Release, chart: store.Stored, values: trees.Tree, setting: Setting) -> str:
    """The manifest, hooks included. A ToolError may quote a value."""
    arguments = ["template", release.name, str(chart.path), f"--namespace={release.namespace}", "--values=-"]
    arguments += ["--skip-tests", f"--kube-version={setting.kubernetes}"]
    arguments += [f"--api-versions={name}" for name in sorted(setting.api_versions)]
    arguments += ["--is-upgrade"] * setting.upgrade
    arguments += ["--dry-run=server"] * bool(setting.access)
    try:
        return helm.run(arguments, setting.access, stdin=json.dumps(values, ensure_ascii=False))
    except errors.ToolError as error:
        text = re.sub(r"^(WARNING|Use --debug|coalesce\.go).*", "", str(error), flags=re.MULTILINE)
        raise errors.ToolError(text.strip().removeprefix("Error: ")) from None
