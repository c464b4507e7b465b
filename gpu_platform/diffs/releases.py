"""The diff of one release."""

import dataclasses
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, Literal

import yaml

from ..charts import _flaws, rendering
from ..cluster import _crd_decisions, helm_records
from ..data import late, trees
from ..problems import errors, findings
from ..releases import changes
from . import _forms, _traces, crds, fields, masking, objects

_CRD = "CustomResourceDefinition"
Objects = dict[str, trees.Tree]


@dataclasses.dataclass(frozen=True)
class Changed:
    name: str
    fields: tuple[fields.Field, ...]


@dataclasses.dataclass(frozen=True, kw_only=True)
class Diff:
    """Safe to show."""

    release: str
    action: Literal["install", "upgrade", "remove"]
    chart: str
    version_before: str | None = None
    version_after: str | None = None
    added: tuple[str, ...] = ()
    changed: tuple[Changed, ...] = ()
    # Objects in which only version labels change.
    relabelled: tuple[str, ...] = ()
    removed: tuple[str, ...] = ()
    images: tuple[fields.Field, ...] = ()
    restarts: tuple[str, ...] = ()
    # Workloads whose pods keep the old template until someone deletes them.
    stale: tuple[str, ...] = ()
    hooks: tuple[str, ...] = ()
    hooks_changed: tuple[Changed, ...] = ()
    crds: tuple["crds.CrdDiff", ...] = ()
    crds_kept: tuple[str, ...] = ()

    @property
    def _removed_crds(self) -> list[str]:
        return [name.split()[1] for name in self.removed if name.startswith("CustomResourceDefinition ")]


@dataclasses.dataclass(frozen=True)
class Evidence:
    """A diff, with what guards need beyond it. The objects hold secrets."""

    diff: Diff
    before: Objects = dataclasses.field(repr=False)
    # With the hooks that will run.
    after: Objects = dataclasses.field(repr=False)
    # Every changed field, version labels included, by object.
    changes: Mapping[str, list[fields.Field]] = dataclasses.field(default_factory=dict, repr=False)
    # Each CRD that will be replaced, and its replacement.
    crds: tuple[tuple[trees.Tree, trees.Tree], ...] = dataclasses.field(default=(), repr=False)
    # The new objects that the chart renders more than once.
    _repeated: tuple[str, ...] = dataclasses.field(default=(), repr=False)


def of_removal(record: helm_records.Record) -> Evidence:
    before = objects.parse(record.manifest, record.namespace)
    policy = ["metadata", "annotations", "helm.sh/resource-policy"]
    removed = tuple(name for name, item in before.items() if trees.get(item, policy) != "keep")
    diff = Diff(release=record.id, action="remove", chart=record.chart, version_before=record.version, removed=removed)
    return Evidence(diff, before, {})


def of_change(
    change: changes.Change,
    setting: rendering.Setting,
    live_crd: Callable[[str], Any],
    decisions: Sequence[_crd_decisions.Decision] | None = None,
) -> Evidence:
    """Raise RefusedError if the chart does not render. `decisions` are on the CRDs that we apply, if already made."""
    release, record = change.prepared.release, change.history.baseline if change.history else None
    secrets = masking.Secrets.of(change)
    revision = change.history.latest.revision + 1 if change.history else 1
    setting = dataclasses.replace(setting, upgrade=bool(record), revision=revision)

    def text(values: trees.Tree) -> str:
        given = release, change.prepared.chart, values
        try:
            manifest = rendering.render(*given, setting)
        except errors.ToolError:
            if record or not setting.access:
                raise
            # It may look up a kind that an earlier release of this update brings.
            manifest = rendering.render(*given, dataclasses.replace(setting, access=None))
        if flaws := list(_flaws.in_manifest(manifest)):
            raise errors.ToolError("; ".join(flaws))
        return manifest

    def render(values: trees.Tree) -> Objects:
        return objects.parse(text(values), release.namespace)

    try:
        manifest = text(late.fill(change.prepared.values, change.known))
        rendered = objects.parse(manifest, release.namespace)
    except (errors.ToolError, yaml.YAMLError) as error:
        if not late.holds_secret(change.prepared.values):
            raise _unrenderable(change, secrets.scrub(str(error))) from None
        swapped = _traces.with_look_alikes(change.prepared.values, change.known)
        raise _unrenderable(change, _traces.masked_failure(str(error), render, swapped, secrets)) from None
    events = {f"pre-{change.action}", f"post-{change.action}"}
    hooks = {name: item for name, item in rendered.items() if events & set(objects.hook_events(item))}
    after = {name: item for name, item in rendered.items() if not objects.hook_events(item)}
    before = objects.parse(record.manifest, release.namespace) if record else {}

    replaced = [(before[name], item) for name, item in after.items() if item["kind"] == _CRD and name in before]
    # Some settings reach only a hook, which is made anew on each run.
    old_hooks = (
        objects.parse("\n---\n".join(hook["manifest"] for hook in record.hooks), release.namespace) if record else {}
    )
    earlier = old_hooks | before
    new = {name: item for name, item in (after | hooks).items() if name in earlier and earlier[name] != item}
    new = _marked(new, change, render, secrets)
    old = _marked_as_recorded({name: earlier[name] for name in new}, change, render, secrets)
    edited = {name: edits for name in new if (edits := list(fields.compare(old[name], new[name])))}
    found = {name: edits for name, edits in edited.items() if name in after}
    ours = _own_crds(change, live_crd) if decisions is None else decisions
    replaced += [(each.live, each.target) for each in ours if each.live and not each.kept]

    changed, relabelled = _fold(found)
    rolled = [name for name, edits in found.items() if _touches_pods(after[name], edits)]
    rolled += [name for name in _reconfigured(after, found) if release.follows_config and name not in rolled]
    stale = [name for name in rolled if trees.get(after[name], "spec.updateStrategy.type") == "OnDelete"]
    crd_diffs = [crds.compare(live, crd) for live, crd in replaced if live != crd]
    diff = Diff(
        release=release.id,
        action="upgrade" if record else "install",
        chart=release.chart.name,
        version_before=record.version if record else None,
        version_after=change.prepared.chart.content.version,
        added=(
            *(secrets.scrub(name) for name in after if name not in before),
            *(f"{_CRD} {each.name}" for each in ours if not each.live and not each.kept),
        ),
        changed=changed,
        relabelled=relabelled,
        removed=tuple(secrets.scrub(name) for name in before if name not in after),
        images=tuple(dict.fromkeys(image for name in edited for image in _images(old[name], new[name]))),
        restarts=tuple(name for name in rolled if name not in stale),
        stale=tuple(stale),
        hooks=tuple(_hook(name, item, events) for name, item in hooks.items() if item["kind"] in ("Job", "Pod")),
        hooks_changed=_fold({name: edits for name, edits in edited.items() if name in hooks})[0],
        crds=tuple(crd for crd in crd_diffs if crd.added or crd.removed or crd.narrowed),
        crds_kept=tuple(
            each.name for each in ours if each.live and each.kept and crds.compare(each.live, each.target).removed
        ),
    )
    repeated = tuple(name for name in objects._repeated(manifest, release.namespace) if name not in before)
    return Evidence(diff, before, after | hooks, found, tuple(replaced), repeated)


def _marked(new: Objects, change: changes.Change, render: _traces.Render, secrets: masking.Secrets) -> Objects:
    """Render again to learn which leaves are random, and which are made from a secret, by whatever route."""
    if not new:
        return new
    tokens = late.find(change.prepared.values)
    stand_ins = {token: f"other{index}" for index, token in enumerate(tokens)}

    def volatile(leaf: Any) -> Any:
        return leaf if late.find(leaf) else masking.Volatile()

    passes: list[tuple[Mapping[late.Token, str], Callable[[Any], Any]]] = [({**stand_ins, **change.known}, volatile)]
    if secret := {token: text for token, text in stand_ins.items() if token.is_secret}:
        passes.append(({**change.known, **secret}, masking.Hidden))
    is_traced = True
    for known, mark in passes:
        try:
            other = render(late.fill(change.prepared.values, known))
        except (errors.ToolError, yaml.YAMLError):
            is_traced = False
            continue  # the chart checks that value; its own text is still hidden wherever it shows
        new = {name: masking.where_different(item, other.get(name, item), mark) for name, item in new.items()}
    return {name: secrets.hide(item, guess=not is_traced) for name, item in new.items()}


def _marked_as_recorded(
    old: Objects, change: changes.Change, render: _traces.Render, secrets: masking.Secrets
) -> Objects:
    """The same for the record's objects, where a secret has left the values or its text alone does not give it away."""
    if not old or not change.history:
        return old
    record, values = change.history.baseline, late.fill(change.prepared.values, change.known)
    recorded = changes._recorded_secrets_by_path(record)
    if all(_forms.is_distinct(text) and text == trees.get(values, path) for path, text in recorded.items()):
        return {name: secrets.hide(item) for name, item in old.items()}
    swapped = trees.map_leaves(record.values, lambda path, leaf: _traces.look_alike(leaf) if path in recorded else leaf)
    traces = _traces.find(render, record.values, swapped)
    # Another version of the chart may have used a value that this one ignores.
    guess = traces is None or record.version != change.prepared.chart.content.version
    return {name: secrets.hide(_traces.hide(name, item, traces or set()), guess=guess) for name, item in old.items()}


def _own_crds(change: changes.Change, live_crd: Callable[[str], Any]) -> list[_crd_decisions.Decision]:
    chart, mode = change.prepared.chart.content, change.prepared.release.crds
    shipped = chart.crds(change.prepared.values) if mode != "helm" else ()
    return _crd_decisions.decide(shipped, live_crd, chart.version, upgrade=mode == "upgrade")


def _fold(found: Mapping[str, list[fields.Field]]) -> tuple[tuple[Changed, ...], tuple[str, ...]]:
    changed, relabelled = [], []
    for name, edits in found.items():
        telling = [edit for edit in edits if not fields.is_version_label(edit)]
        if not telling:
            relabelled.append(name)
        elif name.startswith(f"{_CRD} "):
            changed.append(Changed(name, ()))
        else:
            changed.append(Changed(name, tuple(edit for edit in telling if not fields.is_checksum(edit))))
    return tuple(changed), tuple(relabelled)


def _touches_pods(item: trees.Tree, edits: list[fields.Field]) -> bool:
    return item["kind"] in objects.WORKLOADS and any(edit.path.startswith("spec.template") for edit in edits)


def _reconfigured(after: Objects, found: Mapping[str, list[fields.Field]]) -> list[str]:
    edited = {name for name, edits in found.items() if any(e.path.startswith(("data", "binaryData")) for e in edits)}
    return [
        name
        for name, item in after.items()
        if item["kind"] == "Deployment" and any(f"ConfigMap {used}" in edited for used in objects.config_maps(item))
    ]


def _images(before: trees.Tree, after: trees.Tree) -> Iterator[fields.Field]:
    old = dict(objects.images(before))
    for place, image in objects.images(after):
        if old.get(place, image) != image:
            yield fields.Field("image", *late.describe([old[place], image]))


def _hook(name: str, item: trees.Tree, events: set[str]) -> str:
    return f"{name} ({', '.join(event for event in objects.hook_events(item) if event in events)})"


def _unrenderable(change: changes.Change, reason: str) -> errors.RefusedError:
    release = change.prepared.release
    # A chart that checks the form of a value rejects its token too.
    pending = [token for token in late.find(reason) if token not in change.known]
    finding = findings.Finding(
        id="render",
        severity="warning" if pending else "error",
        key=f"{release.key}.values",
        found=f"{release.chart.name} {release.chart.version} does not render: "
        + re.sub(r"\s+", " ", late.describe(reason))[:1000],
        allowed="values that the chart's templates and schema accept",
        next_step="none: that value is known only during the update" if pending else "correct the value it names",
    )
    return errors.RefusedError([finding])
