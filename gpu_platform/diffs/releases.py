"""The diff of one release."""

import dataclasses
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, Literal

import yaml

from ..charts import rendering
from ..cluster import _crd_decisions, helm_records
from ..data import late, trees
from ..problems import errors
from ..releases import changes
from . import _origins, _renderer, _yaml, crds, fields, objects

_CRD = "CustomResourceDefinition"
Objects = dict[str, trees.Tree]


@dataclasses.dataclass(frozen=True)
class Changed:
    name: str
    fields: tuple[fields.Field, ...]
    # The paths among those that the new version changes by itself. The user's config changes the rest.
    from_vendor: tuple[str, ...] = ()


@dataclasses.dataclass(frozen=True)
class Content:
    """What a new object holds, as YAML with its secrets masked."""

    name: str
    text: str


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
    # Of `added` and `removed`, those that the new version adds or removes by itself.
    from_vendor: tuple[str, ...] = ()
    # Of the objects that an upgrade adds.
    contents: tuple[Content, ...] = ()
    # Every image of an install.
    first_images: tuple[str, ...] = ()
    # The size and the storage class of each new volume.
    volumes: tuple[str, ...] = ()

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
    _by_old_bundle: trees.Tree | None = None,
) -> Evidence:
    """Raise RefusedError if the chart does not render. `decisions` are on the CRDs that we apply, if already made.

    Where NVCF's version changes, `_by_old_bundle` holds the values that today's config gives with the deployed bundle.
    """
    release, record = change.prepared.release, change.history.baseline if change.history else None
    version = change.prepared.chart.content.version
    renderer = _renderer.Renderer(change, setting)
    scrub, mask = renderer.secrets.scrub, renderer.secrets._forms.mask_distinct
    manifest, rendered = renderer.manifest()
    events = {f"pre-{change.action}", f"post-{change.action}"}
    hooks = {name: item for name, item in rendered.items() if events & set(objects.hook_events(item))}
    after = {name: item for name, item in rendered.items() if not objects.hook_events(item)}
    before = objects.parse(record.manifest, release.namespace) if record else {}
    added = [name for name in after if name not in before]
    removed = [name for name in before if name not in after]

    # Some settings reach only a hook, which is made anew on each run.
    earlier = _recorded_hooks(record) | before
    different = [name for name, item in (after | hooks).items() if name in earlier and earlier[name] != item]
    # An install would list every object of the chart, which `gpuctl render` does.
    described = [name for name in added if record and after[name]["kind"] != _CRD]
    new = renderer.marked({name: rendered[name] for name in (*different, *described)})
    old = renderer.marked_as_recorded({name: earlier[name] for name in different})
    edited = {name: edits for name in different if (edits := list(fields.compare(old[name], new[name])))}
    found = {name: edits for name, edits in edited.items() if name in after}
    origins = _origins_of(change, renderer, rendered | new, _by_old_bundle)

    ours = _own_crds(change, live_crd) if decisions is None else decisions
    replaced = [(before[name], item) for name, item in after.items() if item["kind"] == _CRD and name in before]
    replaced += [(each.live, each.target) for each in ours if each.live and not each.kept]
    crd_diffs = [crds.compare(live, crd) for live, crd in replaced if live != crd]
    new_crds = [f"{_CRD} {each.name}" for each in ours if not each.live and not each.kept]
    # Only the update that goes back says that they stay.
    kept = [each for each in ours if each.kept and not (record and record.version == version)]

    changed, relabelled = _fold(found, origins)
    rolled = [name for name, edits in found.items() if _touches_pods(after[name], edits)]
    rolled += [name for name in _reconfigured(after, found) if release.follows_config and name not in rolled]
    stale = [name for name in rolled if trees.get(after[name], "spec.updateStrategy.type") == "OnDelete"]
    images = [image for name in edited for image in _images(old[name], new[name])]
    diff = Diff(
        release=release.id,
        action="upgrade" if record else "install",
        chart=release.chart.name,
        version_before=record.version if record else None,
        version_after=version,
        added=(*map(scrub, added), *new_crds),
        changed=changed,
        relabelled=relabelled,
        removed=tuple(map(scrub, removed)),
        images=tuple(dict.fromkeys(images)),
        restarts=tuple(name for name in rolled if name not in stale),
        stale=tuple(stale),
        hooks=tuple(_hook(name, item, events) for name, item in hooks.items() if item["kind"] in ("Job", "Pod")),
        hooks_changed=_fold({name: edits for name, edits in edited.items() if name in hooks}, origins)[0],
        crds=tuple(crd for crd in crd_diffs if crd.added or crd.removed or crd.narrowed),
        crds_kept=tuple(each.name for each in kept if each.live and crds.compare(each.live, each.target).removed),
        from_vendor=tuple(map(scrub, origins.vendors_objects([*added, *removed, *new_crds]))) if origins else (),
        contents=tuple(Content(scrub(name), mask(_yaml.content(new[name]))) for name in described),
        first_images=() if record else tuple(late.describe(change.prepared.survey.get("images", []))),
        volumes=tuple(late.describe([scrub(volume) for volume in _volumes(added, after)])),
    )
    repeated = tuple(name for name in objects._repeated(manifest, release.namespace) if name not in before)
    return Evidence(diff, before, after | hooks, found, tuple(replaced), repeated)


def _recorded_hooks(record: helm_records.Record | None) -> Objects:
    if not record:
        return {}
    return objects.parse("\n---\n".join(hook["manifest"] for hook in record.hooks), record.namespace)


def _origins_of(
    change: changes.Change, renderer: _renderer.Renderer, edited: Objects, by_old_bundle: trees.Tree | None
) -> _origins.Origins | None:
    """None where every change is the user's, or where the chart does not render without the user's edits."""
    prepared = change.prepared
    if not change.history:
        return None
    record = change.history.baseline
    if record.version == prepared.chart.content.version and by_old_bundle is None:
        return None
    earlier = renderer.values if by_old_bundle is None else late.fill(by_old_bundle, change.known)
    values = _origins.without_own_edits(record.values, renderer.values, earlier)
    if values == renderer.values and not prepared.original:
        return _origins.Origins(edited, edited)
    try:
        # The user's nulls are worked into a copy of the chart.
        return _origins.Origins(renderer.render(values, prepared.original[0] if prepared.original else None), edited)
    except (errors.ToolError, yaml.YAMLError):
        return None


def _own_crds(change: changes.Change, live_crd: Callable[[str], Any]) -> list[_crd_decisions.Decision]:
    chart, mode = change.prepared.chart.content, change.prepared.release.crds
    shipped = chart.crds(change.prepared.values) if mode != "helm" else ()
    return _crd_decisions.decide(shipped, live_crd, chart.version, upgrade=mode == "upgrade")


def _fold(
    found: Mapping[str, list[fields.Field]], origins: _origins.Origins | None = None
) -> tuple[tuple[Changed, ...], tuple[str, ...]]:
    changed, relabelled = [], []
    for name, edits in found.items():
        telling = [edit for edit in edits if not fields.is_version_label(edit)]
        if not telling:
            relabelled.append(name)
        elif name.startswith(f"{_CRD} "):
            changed.append(Changed(name, ()))
        else:
            shown = tuple(edit for edit in telling if not fields.is_checksum(edit))
            changed.append(Changed(name, shown, origins.vendors_paths(name, shown) if origins else ()))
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


def _volumes(added: Sequence[str], after: Objects) -> Iterator[str]:
    for name in added:
        item = after[name]
        claims = [item] if item["kind"] == "PersistentVolumeClaim" else trees.get(item, "spec.volumeClaimTemplates", [])
        for claim in claims:
            storage_class = trees.get(claim, "spec.storageClassName")
            where = f"the storage class {storage_class}" if storage_class else "the default storage class"
            yield f"{name}: {trees.get(claim, 'spec.resources.requests.storage')} of {where}"
