"""Features of a service whose prerequisites are absent."""

from ... import catalog
from ...catalog import _nim
from ...cluster import _scheduling
from ...data import late, trees, versions
from ...nim import _demands
from ...problems.findings import Finding
from .scene import Lacks, Scene

_INSTALL_DRA = "Set addons.dra-driver-nvidia-gpu.version to install NVIDIA's DRA driver."


def exclusive_with_multi_node(scene: Scene) -> Lacks:
    """Prevent a multi-node service with autoscaling or KServe, which the operator cannot combine."""
    for service in scene.services:
        if not service.is_multi_node:
            continue
        clashes = {"autoscaling": service.autoscaled, "KServe": service.spec.get("inferencePlatform") == "kserve"}
        for other, is_on in clashes.items():
            if not is_on:
                continue
            finding = Finding(
                id="nim-spec",
                key=scene.key(service, "multiNode"),
                found=f"the service has both multiNode and {other}, and the operator takes only one of the two",
                next_step=f"Remove {other} or multiNode.",
            )
            # The CRD rejects autoscaling here, so no deployed service has it, and an earlier config is no excuse.
            yield (service if other == "KServe" else None), finding


def missing_kinds(scene: Scene) -> Lacks:
    """Prevent a service that would get no pods, because one of its features needs a CRD that is missing."""
    if not (scene.supplies and (live := scene.situation.live)):
        return
    for service in scene.services:
        for kind, field in service.kinds.items():
            known = catalog.nim_needs().operator.kinds[kind]
            if kind not in live.kinds:
                restart = " and restart the NIM Operator" if _is_sought_once(scene, known) else ""
                finding = Finding(
                    id="nim-prerequisite",
                    key=scene.key(service, field),
                    found=f"this field needs {kind}, which neither the cluster nor this stack has, "
                    "so no pod would be made",
                    next_step=f"Install {known.origin}{_as_addon(known)}{restart}, or remove the field.",
                    subject=kind,
                )
                yield service, finding
            elif known.crd and _is_sought_once(scene, known) and _came_later(scene, known.crd):
                operator = scene.situation.settings.nim_operator
                where = operator.namespace if operator and not operator.external else "NAMESPACE"
                finding = Finding(
                    id="nim-prerequisite",
                    severity="warning",
                    key=scene.key(service, field),
                    found=f"{known.origin} came after the NIM Operator started, which looks for it only then, "
                    "so the service's status may lag or never say Ready",
                    next_step=f"Restart the operator: kubectl rollout restart deployment -n {where}",
                )
                yield service, finding


def _as_addon(known: _nim.NeededKind) -> str:
    if known.addon:
        return f" (set addons.{known.addon}.version)"
    return " (its charts can be `addons`)" if known.crd else ""


def _is_sought_once(scene: Scene, known: _nim.NeededKind) -> bool:
    return bool(known.crd) and (not known.until or scene.operator_lacks(known.until))


def _came_later(scene: Scene, crd: str) -> bool:
    """Tell whether the operator's present pods are older than a CRD, and outlast the update."""
    situation, started = scene.situation, scene.supplies and scene.supplies.operator_started
    release = situation.wanted.get("nim-operator")
    evidence = situation.evidence.get(release.id) if release else None
    if not (situation.live and started) or (evidence and evidence.diff.restarts):
        return False
    found = situation.live.crds.get(crd)
    return not found or bool(trees.get(found.body, "metadata.creationTimestamp", "") > started)


def missing_gateway(scene: Scene) -> Lacks:
    """Prevent a service that no request could reach, because its Gateway is missing or takes no routes from it."""
    if not scene.supplies:
        return
    for service in scene.services:
        if not service.gateway or late.find(service.gateway):
            continue
        namespace, _, name = service.gateway.partition("/")
        key = scene.key(service, "expose.router.gateway")
        spec = trees.get(
            scene.brought("Gateway", namespace), [name, "spec"], scene.supplies.gateways.get(service.gateway)
        )
        if spec is None:
            own = ["{namespace}/{name}".format(**each["metadata"]) for each in scene.brought("Gateway").values()]
            finding = Finding(
                id="nim-prerequisite",
                key=key,
                found=f"the Gateway {service.gateway} is neither in the cluster nor made by this stack",
                allowed=", ".join(sorted({*scene.supplies.gateways, *own})),
                next_step="Correct the name, create that Gateway, or set gateway.version to have one made.",
                subject=f"Gateway/{service.gateway}",
            )
            yield service, finding
        elif (listeners := _scheduling.entries(spec, "listeners")) and not any(
            _admits(scene, listener, namespace) for listener in listeners
        ):
            wanted = _scheduling.mapping(listeners[0], "allowedRoutes.namespaces.selector.matchLabels")
            labels = " ".join(f"{label}={value}" for label, value in wanted.items())
            finding = Finding(
                id="nim-prerequisite",
                severity="warning",
                key=key,
                found=f"the Gateway {service.gateway} takes no routes from {scene.namespace}, so no request would come",
                next_step=f"kubectl label namespace {scene.namespace} {labels}"
                if labels
                else f"Add {scene.namespace} to the allowedRoutes of one of the Gateway's listeners.",
            )
            yield service, finding


def _admits(scene: Scene, listener: trees.Tree, home: str) -> bool:
    rule = _scheduling.mapping(listener, "allowedRoutes.namespaces")
    if rule.get("from") != "Selector":
        return rule.get("from") == "All" or home == scene.namespace
    assert scene.supplies
    labels = {"kubernetes.io/metadata.name": scene.namespace, **(scene.supplies.namespace_labels or {})}
    for part in scene.situation.plan.parts.values():
        labels |= part.namespace_labels.get(scene.namespace, {})
    return _scheduling.selects(_scheduling.mapping(rule, "selector"), labels)


def missing_metrics(scene: Scene) -> Lacks:
    """Prevent an autoscaled service that would never scale, because nothing serves its metrics."""
    for service in scene.services:
        if "custom.metrics.k8s.io" in service.metrics_apis and not trees.get(service.spec, "metrics.enabled"):
            finding = Finding(
                id="nim-prerequisite",
                severity="warning",
                key=scene.key(service, "metrics.enabled"),
                found="the service scales on custom metrics, and its metrics are off, so it gets no ServiceMonitor",
                next_step="Unless those metrics are collected some other way, "
                "set spec.metrics.enabled to true, and set spec.metrics.serviceMonitor.",
            )
            yield service, finding
        if not scene.supplies:
            continue
        for group in sorted(service.metrics_apis):
            if not any(name.endswith(f".{group}") for name in _names(scene, "APIService")):
                finding = Finding(
                    id="nim-prerequisite",
                    key=scene.key(service, "scale.hpa.metrics"),
                    found=f"the cluster lacks the metrics API {group}, so the service would never scale",
                    next_step="Set addons.kube-prometheus-stack and addons.prometheus-adapter, "
                    "or install another server of that API.",
                    subject=group,
                )
                yield service, finding


def _names(scene: Scene, kind: str, namespace: str | None = None) -> set[str]:
    assert scene.supplies
    live = {name.partition(" ")[2] for name in scene.supplies.named if name.startswith(f"{kind} ")}
    return live | scene.brought(kind, namespace).keys()


def missing_dra(scene: Scene) -> Lacks:
    """Prevent a service whose pods would stay Pending, because the DRA API, driver or claim is missing."""
    rules = catalog.nim_needs().operator.dra
    rule = next((each for each in rules if scene.operator is not None and scene.operator >= each.since), None)
    kubernetes, supplies = scene.situation.kubernetes, scene.supplies
    is_old = rule and kubernetes and versions.line(kubernetes) < versions.line(rule.kubernetes)
    for service in scene.services:
        if not service.dra:
            continue
        key = scene.key(service, "draResources")
        if rule and (is_old or (supplies and rule.api not in supplies.dra_versions)):
            finding = Finding(
                id="nim-prerequisite",
                key=key,
                found=f"DRA needs Kubernetes {rule.kubernetes}, and the cluster has {kubernetes}"
                if is_old
                else f"DRA needs resource.k8s.io/{rule.api}, which the cluster does not serve",
                allowed=f"DRA on Kubernetes {rule.kubernetes} or later with resource.k8s.io/{rule.api}, "
                "the only version that this NIM Operator speaks",
                next_step="Upgrade Kubernetes or switch that API on, then restart the NIM Operator. "
                "Or ask for GPUs with `gpus` instead.",
                subject=f"resource.k8s.io/{rule.api}",
            )
            yield service, finding
        elif supplies and service.most_pods:
            yield from _missing_dra_objects(scene, service, key)


def _missing_dra_objects(scene: Scene, service: _demands.Demand, key: str) -> Lacks:
    # With a GPUCluster, the GPU Operator installs the DRA driver, and no chart shows its classes.
    classes, is_coming = _names(scene, "DeviceClass"), bool(scene.brought("GPUCluster"))
    for kind, name in service.dra_objects():
        if late.find(name):
            continue
        if kind != "DeviceClass" and name not in _names(scene, kind, scene.namespace):
            found, next_step = f"the {kind} {name} is not in {scene.namespace}", "Create it, or correct the name."
        elif is_coming:
            continue
        elif not classes:
            found, next_step = "the cluster has no DeviceClass, and so no DRA driver", _INSTALL_DRA
        elif kind == "DeviceClass" and name not in classes:
            found, next_step = f"the cluster has no DeviceClass {name}", f"Name one of {', '.join(sorted(classes))}."
        else:
            continue
        yield (
            service,
            Finding(id="nim-prerequisite", key=key, found=found, next_step=next_step, subject=f"{kind}/{name}"),
        )


def changed_dra(scene: Scene) -> Lacks:
    """Prevent an edit of a service's draResources, which the CRD would reject halfway through the update."""
    for service in scene.services:
        old = scene.deployed.before(service)
        if old and (len(old.dra) != len(service.dra) or not _demands.is_part_of(service.dra, old.dra)):
            finding = Finding(
                id="immutable-field",
                key=scene.key(service, "draResources"),
                found="the service's draResources change, and the CRD forbids that once the service exists",
                next_step="Undo the change, and add a service with a new name for the new resources.",
            )
            yield service, finding


CHECKS = (exclusive_with_multi_node, missing_kinds, missing_gateway, missing_metrics, missing_dra, changed_dra)
