"""Whether the cluster has what the changed releases ask of it."""

from collections.abc import Iterator, Mapping

from .. import catalog
from ..charts import surveys
from ..cluster import capacity, conditions, observed
from ..data import schemas, trees, versions
from ..desired import specs
from ..diffs import objects, releases
from ..problems import _wording
from ..problems.findings import Finding
from . import _quotes
from .situation import Situation

# Other charts may make their CRDs from a hook, where no rendering shows them.
_NEVER_FROM_HOOKS = ("gateway.networking.k8s.io", "monitoring.coreos.com", "cert-manager.io")


def _changing(situation: Situation) -> Iterator[tuple[specs.Release, releases.Evidence, observed.Cluster]]:
    """Yield each release that this update changes, with its rendered objects and the cluster."""
    for release in situation.plan.releases:
        if situation.live and release.id in situation.evidence:
            yield release, situation.evidence[release.id], situation.live


def missing_kinds(situation: Situation) -> Iterator[Finding]:
    """Prevent a release from failing halfway on a kind whose CRD the cluster lacks."""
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
                next_step="Set gateway.version, or install the Gateway API's experimental channel."
                if is_gateway
                else f"Install those CRDs, or switch off the feature that uses them under {release.key}.",
                subject=release.id,
            )


def storage_classes(situation: Situation) -> Iterator[Finding]:
    """Prevent pods from waiting forever for volumes of a storage class that does not exist."""
    missing: dict[tuple[str | None, str], list[specs.Release]] = {}
    for release, evidence, live in _changing(situation):
        for claim in _new_claims(evidence):
            name = trees.get(claim, "spec.storageClassName")
            if not _has_class(live, name):
                shown = name and _quotes.value(name, situation, release)
                missing.setdefault((shown, _class_key(release)), []).append(release)
    for (name, key), users in missing.items():
        assert situation.live
        yield Finding(
            id="storage-class",
            key=key,
            found=f"the cluster has no {f'storage class {name}' if name else 'default storage class'}, "
            f"so {', '.join(user.name for user in users)} would wait for volumes",
            allowed=", ".join(situation.live.storage_classes),
            next_step="Name a storage class that exists, or create one. The class cannot be changed after the install.",
            subject=name or "default",
        )


def _new_claims(evidence: releases.Evidence) -> Iterator[trees.Tree]:
    """Yield the volume claims and claim templates of the objects that a release adds."""
    for name, item in evidence.after.items():
        if name in evidence.before:
            continue
        if item["kind"] == "PersistentVolumeClaim":
            yield item
        else:
            yield from trees.get(item, "spec.volumeClaimTemplates", [])


def _has_class(live: observed.Cluster, name: str | None) -> bool:
    """Tell whether the cluster has a claim's class. None asks for the default, and "" for a volume made by hand."""
    if name is None:
        return any(live.storage_classes.values())
    return name in ("", *live.storage_classes)


def _class_key(release: specs.Release) -> str:
    """Return the config key that gives a release its storage class."""
    for key, places in catalog.hazards().forwarded.keys.items():
        if key.endswith(".storageClass") and release.key.startswith("nvcf.") and (path := places.get(release.name)):
            is_overridden = trees.get(release.overrides, path) is not None
            return f"{release.key}.values.{path}" if is_overridden else f"nvcf.environment.{key}"
    return release.key


def _matching(live: observed.Cluster, pod: trees.Tree) -> list[observed.Node]:
    selector = {key: str(value) for key, value in (pod.get("nodeSelector") or {}).items()}
    return [node for node in live.nodes if selector.items() <= node.labels.items()]


def selected_nodes(situation: Situation) -> Iterator[Finding]:
    """Prevent pods from staying Pending because no node has the labels that they select."""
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
            found=f"no node has {selector}, so the pods of "
            f"{', '.join(dict.fromkeys(user.name for user in users))} would stay Pending",
            next_step="Label the nodes, or correct the selector. "
            "If an autoscaler will make such nodes, add the waiver to `allow`.",
            subject=selector,
        )


def unhealthy(situation: Situation) -> Iterator[Finding]:
    """Warn of a workload that is not ready before the update, since Helm's wait for it may time out."""
    for release, _, live in _changing(situation):
        for workload in live.workloads:
            if workload.release == release.id and (reason := conditions.unready(workload.body)):
                yield Finding(
                    id="unhealthy",
                    severity="warning",
                    key=release.key,
                    found=f"{workload.name} has {reason} before the update",
                    next_step="Unless this update is the fix, find the cause first with "
                    f"`kubectl get pods -n {release.namespace}`.",
                )


def no_room(situation: Situation) -> Iterator[Finding]:
    """Warn of a rolling update that would hang, because no node has room for its extra pod."""
    for release, evidence, live in _changing(situation):
        for name, asked in surging(evidence).items():
            nodes = [node for node in _matching(live, objects.pod_spec(evidence.after[name])) if node.schedulable]
            if not any(all(node.free.get(what, 0) >= amount for what, amount in asked.items()) for node in nodes):
                yield Finding(
                    id="no-room",
                    severity="warning",
                    key=release.key,
                    found=f"{name} starts a new pod before it stops an old one, "
                    f"and no node has enough free {' and '.join(asked)} for it",
                    next_step="Add a node or lower the pod's requests. Otherwise the update waits until it times out.",
                )


def surging(evidence: releases.Evidence) -> Mapping[str, Mapping[str, float]]:
    """Return the requests of each Deployment that needs room for one more pod to roll."""
    found = {}
    for name in evidence.diff.restarts:
        item = evidence.after[name]
        strategy = trees.get(item, "spec.strategy", {})
        surges = strategy.get("type") != "Recreate" and trees.get(strategy, "rollingUpdate.maxSurge") not in (0, "0%")
        if item["kind"] == "Deployment" and surges and (asked := capacity.requests(objects.pod_spec(item))):
            found[name] = asked
    return found


def resources_fit(situation: Situation) -> Iterator[Finding]:
    """Prevent a new CRD from dropping fields of live custom resources, or from rejecting their next edit."""
    for release, evidence, live in _changing(situation):
        for current, target in evidence.crds:
            name, old, new = target["metadata"]["name"], schemas.fields(current), schemas.fields(target)
            misfits = {}
            for item in live.instances.get(name, []):
                # The release rewrites its own objects in the same update.
                if item.release == release.id:
                    continue
                if reason := _misfit(item.body, old, new) or _conflict(item.body, old, name, situation, release):
                    misfits[item.name] = reason
            if misfits:
                listed = "; ".join(f"{item}: {reason}" for item, reason in list(misfits.items())[:5])
                yield Finding(
                    id="resource-misfit",
                    key=f"{release.key}.version",
                    found=f"the CRD {name} of {release.chart.version} does not fit "
                    f"{_wording.counted(len(misfits), 'live resource')}: {listed}",
                    next_step="Change those fields with `kubectl edit`, then run `pulumi up` again.",
                    subject=f"{name}@{release.chart.version}",
                )


def _misfit(item: trees.Tree, old: Mapping[str, trees.Tree], new: Mapping[str, trees.Tree]) -> str | None:
    """Say which field of a live resource the new schema would drop or reject, if any."""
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
    """Say which fields of a live resource exclude each other by a rule that arrives with this update, if any."""
    installed, version = situation.was(release.role), item["apiVersion"].rpartition("/")[2]

    def is_set(field: str) -> bool:
        """Tell whether someone set the field. A default comes back until the CRD changes, so it does not count."""
        return bool(value := trees.get(item, field)) and value != old.get(f"{version}.{field}", {}).get("default")

    for rule in catalog.hazards().exclusive.rules:
        since = versions.parse(rule.since)
        is_in_force = installed and since <= versions.parse(installed.version)
        arrives = since <= versions.parse(release.chart.version) and not is_in_force
        if rule.crd == crd and arrives and all(map(is_set, rule.fields)):
            return f"{' and '.join(rule.fields)} exclude each other, so its spec could not be edited"
    return None


GUARDS = (missing_kinds, storage_classes, selected_nodes, unhealthy, no_room, resources_fit)
