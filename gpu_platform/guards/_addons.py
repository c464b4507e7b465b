"""Add-ons that do a built-in's work, and changes of an add-on that would delete data."""

from collections.abc import Iterator

from .. import catalog
from ..data import trees
from ..desired import specs
from ..diffs import releases
from ..problems.findings import Finding
from ..settings import _table
from .situation import Situation

_KEEP = "helm.sh/resource-policy"
_HOLD_DATA = ("PersistentVolumeClaim", "PersistentVolume", "Namespace")


def _wanted(situation: Situation) -> list[specs.Release]:
    return [release for release in situation.plan.releases if release._is_addon]


def no_source(situation: Situation) -> Iterator[Finding]:
    """A preview says so as it fetches the chart."""
    if situation.live or situation.settings.charts.folder:
        return
    for release in _wanted(situation):
        if not (release.chart.repository or release.chart._folder):
            yield Finding(
                id="chart",
                key=f"{release.key}.repository",
                found=f"is not set, and the catalog does not know the chart {release.chart.name}",
                allowed=f"a repository or a folder; or one of {', '.join(catalog.addons())}",
                next_step=f"set it, or {release.key}.folder",
            )


def repeated(situation: Situation) -> Iterator[Finding]:
    for release in _wanted(situation):
        if first := next(_repetitions(release, situation), None):
            what, other, next_step = first
            yield Finding(
                id="repeats-built-in",
                key=release.key,
                found=what,
                allowed="one installer for each thing",
                next_step=next_step,
                subject=f"{release.key}:{other}",
            )


def _repetitions(release: specs.Release, situation: Situation) -> Iterator[tuple[str, str, str]]:
    """What it repeats, the key of that, and what to do."""
    chart, known = release.chart.name, catalog.addons().get(release.chart.name)
    for key, facts in _table.charts().items():
        if facts.chart == chart:
            yield f"is the chart {chart}, which is the component `{key}`", key, f"set {key} in its place"
    for other in (other for other in situation.plan.releases if other is not release):
        if other.chart.name == chart and not other._is_addon:
            advice = f"remove the add-on, or set {other.key}.enabled to false; if two are meant, waive this"
            yield f"is the chart {chart}, which {other.key} installs too, as {other.id}", other.key, advice
        switch = known.brings.get(other.chart.name) if known else None
        if switch and trees.get(release.values, switch) is not False:
            found = f"brings what the chart {other.chart.name} does, and {other.key} installs that"
            yield found, other.key, f"set {release.key}.values.{switch} to false"
        if shared := _contested_crds(release, other, situation):
            found = f"has the CRD {shared[0]}, and so has {other.key}; Helm lets one release own it"
            yield found, other.key, f"switch the CRDs off in {release.key}.values, or remove the add-on"
    if known and known.is_dra_driver and trees.get(situation.values("gpu-operator"), "gpuCluster.deployCR"):
        yield "is NVIDIA's DRA driver, which the GPU Operator's GPUCluster runs", "gpuOperator", "remove the add-on"


def _contested_crds(release: specs.Release, other: specs.Release, situation: Situation) -> list[str]:
    """Two crds/ folders may hold the same CRD. One among a chart's templates has an owner."""
    ours, theirs = (situation._crds.get(each.id, {}) for each in (release, other))
    return sorted(name for name in ours.keys() & theirs.keys() if ours[name] or theirs[name])


def changed_hands(situation: Situation) -> Iterator[Finding]:
    """Pulumi would take it for two releases, and uninstall the one after it has failed to install the other."""
    for release in situation.plan.releases:
        was = situation.before.get(release.id)
        if was and was._key and _table.is_addon(was._key) != release._is_addon:
            yield Finding(
                id="duplicate-release",
                key=release.key,
                found=f"would be the Helm release {release.id}, which is deployed as {was._key}",
                allowed="a release that stays with its component",
                next_step="remove it in one update, and add it under the other key in the next",
            )


def changed_chart(situation: Situation) -> Iterator[Finding]:
    for release in _wanted(situation):
        was = situation.before.get(release.id)
        if was and was._key == release.key and was.chart != release.chart.name:
            yield Finding(
                id="chart-change",
                severity="warning",
                key=f"{release.key}.chart",
                found=f"{release.id} is {was.chart}, and becomes {release.chart.name} in place",
                allowed="that, where the vendor has renamed the chart",
                next_step="follow the vendor's notes; apply its CRDs yourself if the diff says that they are kept",
            )


def _deleted_with_data(evidence: releases.Evidence) -> list[str]:
    def holds_data(item: trees.Tree) -> bool:
        deletes_claims = trees.get(item, "spec.persistentVolumeClaimRetentionPolicy.whenDeleted") == "Delete"
        return item["kind"] in _HOLD_DATA or (deletes_claims and bool(trees.get(item, "spec.volumeClaimTemplates")))

    return [name for name in evidence.diff.removed if name in evidence.before and holds_data(evidence.before[name])]


def lost_volumes(situation: Situation) -> Iterator[Finding]:
    for was in situation.before.values():
        evidence = situation.evidence.get(was.id)
        if was._is_addon and was.deployed and evidence and (lost := _deleted_with_data(evidence)):
            yield Finding(
                id="data-loss",
                key=was.role,
                found=f"this update deletes {', '.join(lost[:5])} of {was.id}, with the data that it holds",
                allowed="an update that keeps them, or their removal once the data is not needed",
                next_step="put the setting back; or save the data, then waive this",
                subject=f"{was.id}@{was.revision}",
            )


def lost_crds(situation: Situation) -> Iterator[Finding]:
    """Helm deletes a CRD that leaves a chart's templates, even one that has only moved to crds/."""
    if not (live := situation.live):
        return
    for release in _wanted(situation):
        evidence = situation.evidence.get(release.id)
        leaving = [
            name
            for name in (evidence.diff._removed_crds if evidence else ())
            if name in live.crds and trees.get(live.crds[name].body, ["metadata", "annotations", _KEEP]) != "keep"
        ]
        users = [item for item in live.dependants.get(release.id, ()) if item.release != release.id]
        is_moved = any(name in situation._crds.get(release.id, {}) for name in leaving)
        if leaving and (users or is_moved):
            along = f", and with that {', '.join(item.name for item in users[:5])}" if users else ""
            yield Finding(
                id="data-loss",
                key=release.key,
                found=f"the chart's templates no longer have {', '.join(leaving)}, so Helm would delete it{along}",
                allowed="an update that keeps the CRDs in use",
                next_step=f"kubectl annotate --overwrite crd {' '.join(leaving)} {_KEEP}=keep",
                subject=f"{release.id}:crds@{release.chart.version}",
            )


def after_nim_operator(situation: Situation) -> Iterator[Finding]:
    """The operator looks for some kinds only when it starts."""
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
                found=f"brings {new[0]}, which the NIM Operator looks for only when it starts, and that runs already",
                allowed="an operator that started after it",
                next_step=f"after this update, run: kubectl rollout restart deployment/{name} -n {namespace}",
            )


GUARDS = (no_source, repeated, changed_hands, changed_chart, lost_volumes, lost_crds, after_nim_operator)
