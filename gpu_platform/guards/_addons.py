"""Add-ons that do a built-in's work, and changes of an add-on that would delete data."""

from collections.abc import Iterator

from .. import catalog
from ..data import trees
from ..desired import specs
from ..diffs import releases
from ..problems import _wording
from ..problems.findings import Finding
from ..settings import _table
from .situation import Situation

_KEEP = "helm.sh/resource-policy"
_HOLD_DATA = ("PersistentVolumeClaim", "PersistentVolume", "Namespace")


def _wanted(situation: Situation) -> list[specs.Release]:
    return [release for release in situation.plan.releases if release._is_addon]


def no_source(situation: Situation) -> Iterator[Finding]:
    """Prevent `gpuctl check` from passing an add-on that has no source. A preview finds that when it fetches."""
    if situation.live or situation.settings.charts.folder:
        return
    for release in _wanted(situation):
        if not (release.chart.repository or release.chart._folder):
            yield Finding(
                id="chart",
                key=f"{release.key}.repository",
                found=f"no repository is set, and the catalog does not know the chart {release.chart.name}. "
                f"It knows {', '.join(catalog.addons())}",
                next_step=f"Set {release.key}.repository or {release.key}.folder.",
            )


def repeated(situation: Situation) -> Iterator[Finding]:
    """Prevent an add-on from installing what another release installs, since the two would fight or fail."""
    for release in _wanted(situation):
        if first := next(_repetitions(release, situation), None):
            found, other, next_step = first
            yield Finding(
                id="repeats-built-in",
                key=release.key,
                found=found,
                next_step=next_step,
                subject=f"{release.key}:{other}",
            )


def _repetitions(release: specs.Release, situation: Situation) -> Iterator[tuple[str, str, str]]:
    """Yield what was found, the key of the repeated component and the next step, for each thing that is repeated."""
    chart, known = release.chart.name, catalog.addons().get(release.chart.name)
    for key, facts in _table.charts().items():
        if facts.chart == chart:
            found = f"the add-on is the chart {chart}, which is the built-in component `{key}`"
            yield found, key, f"Remove the add-on, and set {key} in its place."
    for other in situation.plan.releases:
        if other is release:
            continue
        if other.chart.name == chart and not other._is_addon:
            found = f"the add-on is the chart {chart}, which {other.key} installs too, as {other.id}"
            advice = f"Remove the add-on, or set {other.key}.enabled to false."
            yield found, other.key, f"{advice} If you want both, add the waiver to `allow`."
        switch = known.brings.get(other.chart.name) if known else None
        if switch and trees.get(release.values, switch) is not False:
            found = f"the add-on includes what the chart {other.chart.name} installs, and {other.key} has that chart"
            yield found, other.key, f"Set {release.key}.values.{switch} to false."
        if shared := _contested_crds(release, other, situation):
            found = f"the add-on and {other.key} both have the CRD {shared[0]}, and Helm lets only one release own it"
            yield found, other.key, f"Switch the CRDs off in {release.key}.values, or remove the add-on."
    if known and known.is_dra_driver and trees.get(situation.values("gpu-operator"), "gpuCluster.deployCR"):
        found = "the add-on is NVIDIA's DRA driver, which the GPU Operator's GPUCluster runs already"
        yield found, "gpuOperator", f"Remove {release.key}."


def _contested_crds(release: specs.Release, other: specs.Release, situation: Situation) -> list[str]:
    """Return the CRDs that both releases have and one would own. Only a CRD among templates has an owner."""
    ours, theirs = (situation._crds.get(each.id, {}) for each in (release, other))
    return sorted(name for name in ours.keys() & theirs.keys() if ours[name] or theirs[name])


def changed_hands(situation: Situation) -> Iterator[Finding]:
    """Prevent a release from passing between a built-in and an add-on, in which Pulumi would uninstall it."""
    for release in situation.plan.releases:
        was = situation.before.get(release.id)
        if was and was._key and _table.is_addon(was._key) != release._is_addon:
            yield Finding(
                id="duplicate-release",
                key=release.key,
                found=f"this key would get the Helm release {release.id}, which is deployed as {was._key}. "
                "Pulumi would fail to install the new one, and then uninstall the old one",
                next_step=f"Uninstall the release in one update, and install it as {release.key} in the next.",
            )


def changed_chart(situation: Situation) -> Iterator[Finding]:
    """Warn that an add-on's release is upgraded to another chart, which is safe only if the vendor renamed it."""
    for release in _wanted(situation):
        was = situation.before.get(release.id)
        if was and was._key == release.key and was.chart != release.chart.name:
            yield Finding(
                id="chart-change",
                severity="warning",
                key=f"{release.key}.chart",
                found=f"{release.id} has the chart {was.chart}, and would be upgraded in place to {release.chart.name}",
                next_step="If the vendor has renamed the chart, follow its notes, and apply the CRDs yourself "
                "if the diff says that they are kept. Otherwise give the new chart an add-on of its own.",
            )


def _deleted_with_data(evidence: releases.Evidence) -> list[str]:
    def holds_data(item: trees.Tree) -> bool:
        deletes_claims = trees.get(item, "spec.persistentVolumeClaimRetentionPolicy.whenDeleted") == "Delete"
        return item["kind"] in _HOLD_DATA or (deletes_claims and bool(trees.get(item, "spec.volumeClaimTemplates")))

    return [name for name in evidence.diff.removed if name in evidence.before and holds_data(evidence.before[name])]


def lost_volumes(situation: Situation) -> Iterator[Finding]:
    """Prevent an add-on's update or removal from deleting a volume or a namespace, with the data in it."""
    for was in situation.before.values():
        evidence = situation.evidence.get(was.id)
        if was._is_addon and was.deployed and evidence and (lost := _deleted_with_data(evidence)):
            yield Finding(
                id="data-loss",
                key=was.role,
                found=f"this update deletes {_wording.listed(lost)} of {was.id}, with the data that it holds",
                next_step="Undo the change. Or save the data, then add the waiver to `allow`.",
                subject=f"{was.id}@{was.revision}",
            )


def lost_crds(situation: Situation) -> Iterator[Finding]:
    """Prevent Helm from deleting a CRD and its objects when it leaves a chart's templates, even for crds/."""
    if not (live := situation.live):
        return
    for release in _wanted(situation):
        if not (evidence := situation.evidence.get(release.id)):
            continue
        leaving = [
            name
            for name in evidence.diff._removed_crds
            if name in live.crds and trees.get(live.crds[name].body, ["metadata", "annotations", _KEEP]) != "keep"
        ]
        users = [item for item in live.dependants.get(release.id, ()) if item.release != release.id]
        is_moved = any(name in situation._crds.get(release.id, {}) for name in leaving)
        if leaving and (users or is_moved):
            along = f", and with that {_wording.listed(item.name for item in users)}" if users else ""
            yield Finding(
                id="data-loss",
                key=release.key,
                found=f"the chart's templates no longer have {', '.join(leaving)}, so Helm would delete it{along}",
                next_step=f"To keep it, run: kubectl annotate --overwrite crd {' '.join(leaving)} {_KEEP}=keep",
                subject=f"{release.id}:crds@{release.chart.version}",
            )


def after_nim_operator(situation: Situation) -> Iterator[Finding]:
    """Warn of a new kind that the running NIM Operator would not use, since it looks only when it starts."""
    live, args = situation.live, situation.settings.nim_operator
    app = catalog.hazards().operators.releases["nim-operator"].app
    if not (live and args and (running := live.operators.get(app or ""))):
        return
    operator = situation.wanted.get("nim-operator")
    if operator and (evidence := situation.evidence.get(operator.id)) and evidence.diff.restarts:
        return
    sought = {kind.crd for kind in catalog.nim_needs().operator.kinds.values()}
    namespace, _, name = running[0].name.partition(" ")[2].partition("/")
    for release in _wanted(situation):
        if new := sorted(sought.intersection(situation._crds.get(release.id, ())) - live.crds.keys(), key=str):
            yield Finding(
                id="nim-operator-restart",
                severity="warning",
                key=release.key,
                found=f"the add-on brings {new[0]}. The NIM Operator is running already, "
                "and looks for that kind only when it starts",
                next_step=f"After this update, run: kubectl rollout restart deployment/{name} -n {namespace}",
            )


GUARDS = (no_source, repeated, changed_hands, changed_chart, lost_volumes, lost_crds, after_nim_operator)
