"""Features of a service whose prerequisites are absent."""

from ... import catalog
from ...catalog import _nim
from ...cluster import _scheduling
from ...data import late, trees, versions
from ...nim import _demands
from ...problems.findings import Finding
from .scene import Lacks, Scene

_INSTALL_DRA = "install NVIDIA's DRA driver (set addons.dra-driver-nvidia-gpu.version)"


def exclusive_with_multi_node(scene: Scene) -> Lacks:
    for service in (each for each in scene.services if each.is_multi_node):
        clashes = {"autoscaling": service.autoscaled, "KServe": service.spec.get("inferencePlatform") == "kserve"}
        for other in (name for name, is_on in clashes.items() if is_on):
            finding = Finding(
                id="nim-spec",
                key=scene.key(service, "multiNode"),
                found=f"is set beside {other}, and the operator takes only one of the two",
                allowed="a multi-node service with a fixed number of replicas, on the standalone platform",
                next_step=f"remove {other}, or multiNode",
            )
            # The CRD rejects autoscaling here, so no deployed service has it, and an earlier config is no excuse.
            yield (service if other == "KServe" else None), finding


def missing_kinds(scene: Scene) -> Lacks:
    if not (scene.supplies and (live := scene.situation.live)):
        return
    for service in scene.services:
        for kind, field in service.kinds.items():
            known = catalog.nim_needs().operator.kinds[kind]
            if kind not in live.kinds:
                finding = Finding(
                    id="nim-prerequisite",
                    key=scene.key(service, field),
                    found=f"needs {kind}, which neither the cluster nor this stack has, so no pod would be made",
                    allowed="a feature whose CRDs are installed",
                    next_step=f"install {known.origin}{_as_addon(known)}"
                    + (" and restart the NIM Operator" if _is_sought_once(scene, known) else "")
                    + ", or remove the field",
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
                    allowed="an operator that started after it",
                    next_step=f"run: kubectl rollout restart deployment -n {where}",
                )
                yield service, finding


def _as_addon(known: _nim.NeededKind) -> str:
    if known.addon:
        return f" (set addons.{known.addon}.version)"
    return " (its charts can be `addons`)" if known.crd else ""


def _is_sought_once(scene: Scene, known: _nim.NeededKind) -> bool:
    return bool(known.crd) and (not known.until or scene.operator_lacks(known.until))


def _came_later(scene: Scene, crd: str) -> bool:
    """Whether the operator's present pods are older than a CRD, and outlast the update."""
    situation, started = scene.situation, scene.supplies and scene.supplies.operator_started
    release = situation.wanted.get("nim-operator")
    evidence = situation.evidence.get(release.id) if release else None
    if not (situation.live and started) or (evidence and evidence.diff.restarts):
        return False
    found = situation.live.crds.get(crd)
    return not found or bool(trees.get(found.body, "metadata.creationTimestamp", "") > started)


def missing_gateway(scene: Scene) -> Lacks:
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
                allowed=", ".join(sorted({*scene.supplies.gateways, *own})) or "a Gateway; there is none",
                next_step="correct it, create that Gateway, or set `gateway`",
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
                allowed="a Gateway with a listener whose allowedRoutes include that namespace",
                next_step=f"run: kubectl label namespace {scene.namespace} {labels}" if labels else "widen them",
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
    for service in (each for each in scene.services if each.metrics_apis):
        if "custom.metrics.k8s.io" in service.metrics_apis and not trees.get(service.spec, "metrics.enabled"):
            finding = Finding(
                id="nim-prerequisite",
                severity="warning",
                key=scene.key(service, "metrics.enabled"),
                found="is not true, so the service gets no ServiceMonitor, and it scales on custom metrics",
                allowed="that, where those metrics are collected some other way",
                next_step="otherwise set it, and metrics.serviceMonitor",
            )
            yield service, finding
        for group in sorted(service.metrics_apis) if scene.supplies else ():
            if not any(name.endswith(f".{group}") for name in _names(scene, "APIService")):
                finding = Finding(
                    id="nim-prerequisite",
                    key=scene.key(service, "scale.hpa.metrics"),
                    found=f"needs the API {group}, which the cluster lacks, so the service would never scale",
                    allowed="metrics that an API of the cluster serves",
                    next_step="set addons.kube-prometheus-stack and addons.prometheus-adapter, "
                    "or install another server of that API",
                    subject=group,
                )
                yield service, finding


def _names(scene: Scene, kind: str, namespace: str | None = None) -> set[str]:
    assert scene.supplies
    live = {name.partition(" ")[2] for name in scene.supplies.named if name.startswith(f"{kind} ")}
    return live | scene.brought(kind, namespace).keys()


def missing_dra(scene: Scene) -> Lacks:
    rules = catalog.nim_needs().operator.dra
    rule = next((each for each in rules if scene.operator is not None and scene.operator >= each.since), None)
    kubernetes, supplies = scene.situation.kubernetes, scene.supplies
    is_old = rule and kubernetes and versions.line(kubernetes) < versions.line(rule.kubernetes)
    for service in (each for each in scene.services if each.dra):
        key = scene.key(service, "draResources")
        if rule and (is_old or (supplies and rule.api not in supplies.dra_versions)):
            finding = Finding(
                id="nim-prerequisite",
                key=key,
                found=f"needs Kubernetes {rule.kubernetes}, and this is {kubernetes}"
                if is_old
                else f"needs resource.k8s.io/{rule.api}, which the cluster does not serve",
                allowed=f"DRA on Kubernetes {rule.kubernetes} or later with resource.k8s.io/{rule.api}, "
                "the only version that this NIM Operator speaks",
                next_step="upgrade Kubernetes or switch that API on, then restart the NIM Operator; or use `gpus`",
                subject=f"resource.k8s.io/{rule.api}",
            )
            yield service, finding
        elif supplies and service.most_pods:
            yield from _missing_dra_objects(scene, service, key)


def _missing_dra_objects(scene: Scene, service: _demands.Demand, key: str) -> Lacks:
    # With a GPUCluster, the GPU Operator installs the DRA driver, and no chart shows its classes.
    classes, is_coming = _names(scene, "DeviceClass"), bool(scene.brought("GPUCluster"))
    for kind, name in (pair for pair in service.dra_objects() if not late.find(pair[1])):
        if kind != "DeviceClass" and name not in _names(scene, kind, scene.namespace):
            found, next_step = f"the {kind} {name} is not in {scene.namespace}", "create it, or correct the name"
        elif not is_coming and (name not in classes if kind == "DeviceClass" else not classes):
            found = f"the cluster has no DeviceClass{f' {name}' if classes else ', and so no DRA driver'}"
            next_step = f"name one of {', '.join(sorted(classes))}" if classes else _INSTALL_DRA
        else:
            continue
        allowed = "claims that exist, for devices of an installed DRA driver"
        subject = f"{kind}/{name}"
        yield (
            service,
            Finding(id="nim-prerequisite", key=key, found=found, allowed=allowed, next_step=next_step, subject=subject),
        )


def changed_dra(scene: Scene) -> Lacks:
    for service in scene.services:
        old = scene.deployed.before(service)
        if old and (len(old.dra) != len(service.dra) or not _demands.is_part_of(service.dra, old.dra)):
            finding = Finding(
                id="immutable-field",
                key=scene.key(service, "draResources"),
                found="changes, and the CRD holds it fixed once a service exists",
                allowed="the service's draResources as they were made",
                next_step="put it back, and add a service with a new name",
            )
            yield service, finding


CHECKS = (exclusive_with_multi_node, missing_kinds, missing_gateway, missing_metrics, missing_dra, changed_dra)
