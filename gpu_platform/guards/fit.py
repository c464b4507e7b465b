"""Whether the cluster has what the changed releases ask of it."""

from collections.abc import Iterator, Mapping

from .. import catalog
from ..charts import surveys
from ..cluster import capacity, conditions, observed
from ..data import schemas, trees, versions
from ..desired import specs
from ..diffs import objects, releases
from ..problems.findings import Finding
from . import _quotes
from .situation import Situation

# Other charts may make their CRDs from a hook, where no rendering shows them.
_NEVER_FROM_HOOKS = ("gateway.networking.k8s.io", "monitoring.coreos.com", "cert-manager.io")


def _changing(situation: Situation) -> Iterator[tuple[specs.Release, releases.Evidence, observed.Cluster]]:
    for release in situation.plan.releases:
        if situation.live and release.id in situation.evidence:
            yield release, situation.evidence[release.id], situation.live


def missing_kinds(situation: Situation) -> Iterator[Finding]:
    for release, evidence, live in _changing(situation):
        absent = sorted(set(map(surveys.kind_of, evidence.after.values())) - live.kinds)
        certain = [kind for kind in absent if kind.startswith(_NEVER_FROM_HOOKS)]
        if absent:
            is_gateway = any(kind.startswith("gateway.") for kind in absent)
            yield Finding(
                id="missing-api",
                severity="error" if certain else "warning",
                key=release.key,
                found=f"{release.name} needs {', '.join(absent)}, which neither the cluster nor this stack has",
                allowed="kinds whose CRDs are installed",
                next_step="set `gateway`, or install the Gateway API's experimental channel"
                if is_gateway
                else "install their CRDs, or switch off what uses them",
                subject=release.id,
            )


def storage_classes(situation: Situation) -> Iterator[Finding]:
    missing: dict[tuple[str | None, str], list[specs.Release]] = {}
    for release, evidence, live in _changing(situation):
        for item in (item for name, item in evidence.after.items() if name not in evidence.before):
            claims = (
                [item] if item["kind"] == "PersistentVolumeClaim" else trees.get(item, "spec.volumeClaimTemplates", [])
            )
            for name in (trees.get(claim, "spec.storageClassName") for claim in claims):
                # The empty name asks for a volume made by hand.
                if not (any(live.storage_classes.values()) if name is None else name in ("", *live.storage_classes)):
                    shown = name and _quotes.value(name, situation, release)
                    missing.setdefault((shown, _class_key(release)), []).append(release)
    for (name, key), users in missing.items():
        assert situation.live
        yield Finding(
            id="storage-class",
            key=key,
            found=f"the cluster has no {f'storage class {name}' if name else 'default storage class'}, "
            f"so {', '.join(user.name for user in users)} would wait for volumes",
            allowed=", ".join(situation.live.storage_classes) or "a storage class, of which the cluster has none",
            next_step="name one that exists, or create it; the class cannot be changed after the install",
            subject=name or "default",
        )


def _class_key(release: specs.Release) -> str:
    """The setting that gives a release its storage class."""
    for key, places in catalog.hazards().forwarded.keys.items():
        if key.endswith(".storageClass") and release.key.startswith("nvcf.") and (path := places.get(release.name)):
            is_overridden = trees.get(release.overrides, path) is not None
            return f"{release.key}.values.{path}" if is_overridden else f"nvcf.environment.{key}"
    return release.key


def _matching(live: observed.Cluster, pod: trees.Tree) -> list[observed.Node]:
    selector = {key: str(value) for key, value in (pod.get("nodeSelector") or {}).items()}
    return [node for node in live.nodes if selector.items() <= node.labels.items()]


def selected_nodes(situation: Situation) -> Iterator[Finding]:
    missing: dict[str, list[specs.Release]] = {}
    for release, evidence, live in _changing(situation):
        for name, item in evidence.after.items():
            pod, old = objects.pod_spec(item), objects.pod_spec(evidence.before.get(name, {}))
            is_new = pod.get("nodeSelector") and pod["nodeSelector"] != old.get("nodeSelector")
            if is_new and item["kind"] != "DaemonSet" and not _matching(live, pod):
                labels = pod["nodeSelector"].items()
                selector = ",".join(f"{key}={_quotes.value(value, situation, release)}" for key, value in labels)
                missing.setdefault(selector, []).append(release)
    for selector, users in missing.items():
        yield Finding(
            id="node-selector",
            key="nvcf.environment.global.nodeSelectors" if users[0].key.startswith("nvcf.") else users[0].key,
            found=f"no node has {selector}, which {', '.join(dict.fromkeys(user.name for user in users))} select",
            allowed="a selector that some node matches",
            next_step="label the nodes, or correct it; if an autoscaler will make such nodes, waive this",
            subject=selector,
        )


def unhealthy(situation: Situation) -> Iterator[Finding]:
    for release, _, live in _changing(situation):
        for workload in (workload for workload in live.workloads if workload.release == release.id):
            if reason := conditions.unready(workload.body):
                yield Finding(
                    id="unhealthy",
                    severity="warning",
                    key=release.key,
                    found=f"{workload.name} has {reason} before the update",
                    allowed="an update of healthy workloads, or one that mends them",
                    next_step=f"see `kubectl get pods -n {release.namespace}`",
                )


def no_room(situation: Situation) -> Iterator[Finding]:
    for release, evidence, live in _changing(situation):
        for name, asked in surging(evidence).items():
            nodes = [node for node in _matching(live, objects.pod_spec(evidence.after[name])) if node.schedulable]
            if not any(all(node.free.get(what, 0) >= amount for what, amount in asked.items()) for node in nodes):
                yield Finding(
                    id="no-room",
                    severity="warning",
                    key=release.key,
                    found=f"{name} starts a new pod before it stops an old one, and no node has room for it",
                    allowed=f"a node with enough free {' and '.join(asked)}",
                    next_step="add a node or lower the requests, or the update will wait until it times out",
                )


def surging(evidence: releases.Evidence) -> Mapping[str, Mapping[str, float]]:
    """The requests of each Deployment that needs room for one more pod to roll."""
    found = {}
    for name in evidence.diff.restarts:
        item = evidence.after[name]
        strategy = trees.get(item, "spec.strategy", {})
        surges = strategy.get("type") != "Recreate" and trees.get(strategy, "rollingUpdate.maxSurge") not in (0, "0%")
        if item["kind"] == "Deployment" and surges and (asked := capacity.requests(objects.pod_spec(item))):
            found[name] = asked
    return found


def resources_fit(situation: Situation) -> Iterator[Finding]:
    for release, evidence, live in _changing(situation):
        for current, target in evidence.crds:
            name, old, new = target["metadata"]["name"], schemas.fields(current), schemas.fields(target)
            misfits = {
                # The release rewrites its own objects in the same update.
                item.name: reason
                for item in live.instances.get(name, [])
                if item.release != release.id
                and (reason := _misfit(item.body, old, new) or _conflict(item.body, old, name, situation, release))
            }
            if misfits:
                listed = "; ".join(f"{item}: {reason}" for item, reason in list(misfits.items())[:5])
                yield Finding(
                    id="resource-misfit",
                    key=f"{release.key}.version",
                    found=f"{len(misfits)} resources do not fit {name} of {release.chart.version}: {listed}",
                    allowed="resources that the new CRD accepts whole",
                    next_step="edit them first",
                    subject=f"{name}@{release.chart.version}",
                )


def _misfit(item: trees.Tree, old: Mapping[str, trees.Tree], new: Mapping[str, trees.Tree]) -> str | None:
    version = item["apiVersion"].rpartition("/")[2]
    for path, value in schemas.values(item.get("spec"), f"{version}.spec", old):
        shown = path.removeprefix(f"{version}.")
        if path not in new:
            # The API server filled a default in; nobody chose it.
            if value == old[path].get("default") or isinstance(value, dict | list):
                continue
            return f"{shown} would be lost"
        if (reason := schemas.violation(value, new[path])) and not schemas.violation(value, old[path]):
            return f"{shown} {reason}"
    return None


def _conflict(
    item: trees.Tree, old: Mapping[str, trees.Tree], crd: str, situation: Situation, release: specs.Release
) -> str | None:
    was, version = situation.was(release.role), item["apiVersion"].rpartition("/")[2]

    def is_chosen(field: str) -> bool:
        """A default comes back until the CRD has changed, so nobody can remove it first."""
        return bool(value := trees.get(item, field)) and value != old.get(f"{version}.{field}", {}).get("default")

    for rule in catalog.hazards().exclusive.rules:
        since = versions.parse(rule.since)
        arrives = since <= versions.parse(release.chart.version) and not (was and since <= versions.parse(was.version))
        if rule.crd == crd and arrives and all(map(is_chosen, rule.fields)):
            return f"{' and '.join(rule.fields)} exclude each other, so its spec could not be edited"
    return None


GUARDS = (missing_kinds, storage_classes, selected_nodes, unhealthy, no_room, resources_fit)
