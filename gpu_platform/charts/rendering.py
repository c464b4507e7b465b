"""Rendering a chart as Helm would. Values travel on stdin, and the output is never stored."""

import contextlib
import dataclasses
import json
import pathlib
import re
from collections.abc import Collection, Iterable, Iterator

from ..cluster import client
from ..data import trees
from ..desired import specs
from ..files import archives, cache
from ..problems import errors
from ..tools import helm, programs
from . import content, store

_REVISION = re.compile(rb"[$\w.]*\.Release\.Revision\b")
# How a template learns more than its values, its name and the version of Kubernetes. One joint pattern is slower.
_LOOKS_AROUND = (
    re.compile(rb"""lookup(\s+["`$.]|\s*[(\\])"""),
    re.compile(rb"Capabilities(?!\.KubeVersion)(?<=[.\"`]Capabilities)"),
    re.compile(rb"Release\b(?!\.(Name|Namespace|Service)\b)(?<=[.\"`]Release)"),
)


@dataclasses.dataclass(frozen=True, kw_only=True)
class Setting:
    """What a template can learn of the cluster."""

    kubernetes: str
    api_versions: Collection[str] = ()
    # With it, `lookup` reads the cluster; without it, `lookup` finds nothing.
    access: client.Access | None = None
    upgrade: bool = False
    # The revision that Helm will give the release. 0 where it is not known whether the release exists.
    revision: int = 0


def render(release: specs.Release, chart: store.Stored, values: trees.Tree, setting: Setting) -> str:
    """Return the manifest, hooks included. A ToolError is the chart's own refusal, and may quote a value."""
    given = json.dumps(values)
    key = cache.fingerprint(release.id, setting.kubernetes, given)
    # A survey's manifest serves the diff that follows it, but only once: a second rendering finds the random values.
    spare = chart._spare.pop(key, None) if setting.revision else None
    if spare is not None and not _looks_around([given.encode(), *_all_files(chart.content)]):
        return spare
    try:
        with _at_revision(chart, setting.revision) as path:
            manifest = _template(release, path, values, setting)
    except errors.ToolError:
        if not setting.revision and not setting.upgrade:
            # Some values are for upgrades alone, such as OpenBao's bridge mode.
            with contextlib.suppress(errors.ToolError):
                return _template(release, chart.path, values, dataclasses.replace(setting, upgrade=True))
        raise
    if not setting.revision:
        chart._spare[key] = manifest
    return manifest


def _looks_around(texts: Iterable[bytes]) -> bool:
    """Whether these may render differently in a cluster, or in an upgrade. A mention in a comment counts too."""
    return any(pattern.search(text) for text in texts for pattern in _LOOKS_AROUND)


def _all_files(chart: content.Content) -> Iterator[bytes]:
    yield from (data for name, data in chart.files.items() if not name.startswith("charts/"))
    for subchart in chart.subcharts:
        yield from _all_files(subchart)


@contextlib.contextmanager
def _at_revision(chart: store.Stored, revision: int) -> Iterator[pathlib.Path]:
    """`helm template` always says revision 1, so a chart that asks is rendered from a copy with the number in it."""
    files = chart.content.files
    asking = [name for name in files if revision > 1 and "templates/" in name and b".Release.Revision" in files[name]]
    if not asking:
        yield chart.path
        return
    with cache.scratch() as folder:
        archives.write({**files, **{name: _REVISION.sub(b"%d" % revision, files[name]) for name in asking}}, folder)
        yield folder


def _template(release: specs.Release, chart: pathlib.Path, values: trees.Tree, setting: Setting) -> str:
    arguments = ["template", release.name, str(chart), f"--namespace={release.namespace}", "--values=-"]
    arguments += ["--skip-tests", f"--kube-version={setting.kubernetes}"]
    arguments += [f"--api-versions={name}" for name in sorted(setting.api_versions)]
    if setting.upgrade:
        arguments.append("--is-upgrade")
    if setting.access:
        arguments.append("--dry-run=server")
    try:
        with programs._verdict("helm", f"render {release.id}"):
            return helm.run(arguments, setting.access, stdin=json.dumps(values, ensure_ascii=False))
    except errors.ToolError as error:
        text = re.sub(r"^(WARNING|Use --debug|coalesce\.go).*", "", str(error), flags=re.MULTILINE)
        raise errors.ToolError(text.strip().removeprefix("Error: ")) from None
