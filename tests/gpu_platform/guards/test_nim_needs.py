import dataclasses

import pytest

from gpu_platform.cluster import observed
from gpu_platform.data import late, trees
from gpu_platform.diffs import fields
from gpu_platform.guards import _nim_needs, verdict
from tests.support import configs, situations

ERROR, WARNING = "error", "warning"
CACHE, LLM, SPACE = "nim.caches.a", "nim.services.llm", "nim-service"
IMAGE, SPEC, GPU, MIG = "nvcr.io/nim/a:1", f"{LLM}.spec", "nvidia.com/gpu", "nvidia.com/mig-2g.20gb"
BASE = {LLM: {"image": IMAGE}, f"{SPEC}.storage": {"emptyDir": {}}}
BARE = {f"{SPEC}.storage": None}
CACHED = BARE | {CACHE: {"image": IMAGE, "size": "1Gi"}, f"{LLM}.cache": "a"}
NEW_CLAIM = {"create": True, "size": "1Gi", "volumeAccessMode": "ReadWriteOnce"}
OLD, MIDDLE = {"nimOperator.version": "2.0.2"}, {"nimOperator.version": "3.0.2"}
MULTI = {f"{SPEC}.multiNode.parallelism": {"tensor": 8, "pipeline": 2}, f"{LLM}.gpus": 8}
PRESENT = {"nvidia.com/gpu.present": "true"}
LWS, KSERVE = "leaderworkerset.x-k8s.io/LeaderWorkerSet", "serving.kserve.io/InferenceService"
ROUTE, MONITOR = "gateway.networking.k8s.io/HTTPRoute", "monitoring.coreos.com/ServiceMonitor"
REQUIRED = "requiredDuringSchedulingIgnoredDuringExecution"


def node(name="gpu", gpus=8, labels=None, taint=None, devices=None):
    devices = {GPU: gpus} if gpus else devices or {}
    taints = [{"key": taint, "value": "x", "effect": "NoSchedule"}] if taint else []
    return observed.Node(
        name=name, labels=(PRESENT if devices else {}) | (labels or {}), _devices=devices, _taints=taints
    )


def storage_class(name="standard", provisioner="csi.example.com", default=True):
    notes = {"storageclass.kubernetes.io/is-default-class": str(default).lower()}
    return {"kind": "StorageClass", "metadata": {"name": name, "annotations": notes}, "provisioner": provisioner}


def resource(kind, name, spec, state=None):
    body = {"kind": kind, "metadata": {"name": name, "namespace": SPACE}, "spec": spec, "status": {"state": state}}
    return observed.resource(kind, body)


def deployed(settings, state=None):
    return [
        resource(w.kind, w.id.split("/")[1], w.manifest["spec"], state) for w in configs.plan(BASE | settings).workloads
    ]


def cluster(settings, *, kinds=(), resources=(), schemas=None, crds=None, evidence=(), is_first=False, **supplies):
    """Unless told otherwise, it has a GPU node and another, a default storage class, the usual Secret and operators."""
    usual = {
        "namespace_labels": {},
        "secrets": {"ngc-api-secret": {"NGC_API_KEY"}},
        "storage_classes": [storage_class()],
        "nodes": [node("cpu", 0), node()],
        "dra_versions": {"v1"},
    }
    return situations.on_cluster(
        BASE | settings,
        None if is_first else {},
        evidence,
        kinds=frozenset(kinds),
        crds=crds or {},
        nim=observed.Nim(resources, schemas or {}),
        _supplies=observed._Supplies(**usual | supplies),
    )


def findings(now):
    return list(_nim_needs.unmet_needs(now))


def check(now, expected):
    """There is no finding, or only the one with this id, severity and piece of text."""
    found = findings(now)
    assert [(each.id, each.severity) for each in found] == ([expected[:2]] if expected else []), found
    assert not expected or expected[2] in found[0].message, found[0].message


def storage(**source):
    return {f"{SPEC}.storage": source}


def limits(**amounts):
    return {f"{SPEC}.resources": {"limits": amounts}, f"{LLM}.gpus": 0}


def on_node(*terms):
    return {f"{SPEC}.affinity.nodeAffinity.{REQUIRED}.nodeSelectorTerms": list(terms)}


def label(operator, *values, key="pool"):
    return {"matchExpressions": [{"key": key, "operator": operator, "values": list(values)}]}


def beside(affinity, app="llm"):
    term = {"topologyKey": "kubernetes.io/hostname", "labelSelector": {"matchLabels": {"app": app}}}
    return {f"{SPEC}.affinity.{affinity}.{REQUIRED}": [term]}


def from_secret(name="TOKEN", **reference):
    return [{"name": name, "valueFrom": {"secretKeyRef": {"name": "own", "key": "token"} | reference}}]


def chart(item):
    return [situations.evidence(f"{SPACE}/extra", item)]


# fmt: off
@pytest.mark.parametrize(("settings", "expected"), [
    ({}, None),
    (BARE, ("nim-storage", ERROR, f"{SPEC}.storage: the service has no place for its model")),
    (BARE | {f"{LLM}.replicas": 0}, ("nim-storage", ERROR, "no place")),
    (storage(sharedMemorySizeLimit="1Gi", nimCache={"name": ""}), ("nim-storage", ERROR, "no place")),
    (storage(pvc={"size": "1Gi"}), ("nim-storage", ERROR, "neither `create: true` nor a `name`")),
    (storage(pvc={"name": "own"}), None),
    (storage(hostPath="/models") | MIDDLE, None),
    (storage(hostPath="/models") | OLD, ("nim-storage", ERROR, "2.0.2 uses neither")),
    (storage(hostPath="/models") | {"nimOperator": {"external": True, "version": None}}, None),
    (CACHED | OLD, None),
    ({CACHE: {"image": IMAGE, "spec": {"storage": {"hostPath": "/m"}}}}, ("nim-storage", ERROR, f"{CACHE}.spec.storage: the cache has no `pvc`")),
    ({"nim.pipelines.p.services.e.image": IMAGE}, ("nim-storage", ERROR, "nim.pipelines.p.services.e.spec.storage:")),
    ({"nim.pipelines.p.spec.services": [{"name": "e", "spec": {}}]}, ("nim-storage", ERROR, "nim.pipelines.p.spec.services[0].spec.storage:")),
    ({"nim.pipelines.p.spec.services": [{"name": "e", "enabled": False, "spec": {}}]}, None),
    (MULTI, None),
    (MULTI | {f"{LLM}.autoscale.maxReplicas": 2}, ("nim-spec", ERROR, "both multiNode and autoscaling")),
    (MULTI | {f"{SPEC}.inferencePlatform": "kserve"}, ("nim-spec", ERROR, "both multiNode and KServe")),
    (MULTI | {f"{LLM}.gpus": 1}, ("nim-spec", WARNING, f"{LLM}.gpus: a pod gets 1")),
    (MULTI | CACHED, ("nim-unshared-volume", WARNING, "multi-node")),
    (CACHED | {f"{LLM}.replicas": 2}, None),
    (storage(pvc=NEW_CLAIM | {"volumeAccessMode": "ReadWriteOncePod"}) | {f"{LLM}.replicas": 2}, ("nim-unshared-volume", ERROR, "only one can")),
])
def test_without_a_cluster(settings, expected):
    check(situations.of(BASE | settings), expected)


NO_DEFAULT = {"storage_classes": [storage_class(default=False)]}
FAST = CACHED | {f"{CACHE}.storageClass": "fast"}


@pytest.mark.parametrize(("settings", "found", "expected"), [
    (CACHED, {}, None),
    (FAST, {}, ("storage-class", ERROR, f"{CACHE}.storageClass: the cluster has no storage class fast")),
    (FAST, {"spare_volumes": {"fast"}}, None),
    (FAST, {"evidence": chart(storage_class("fast"))}, None),
    (FAST, {"claims": {"a-pvc": {"accessModes": ["ReadWriteOnce"]}}}, None),
    (storage(pvc=NEW_CLAIM), NO_DEFAULT, ("storage-class", ERROR, f"{SPEC}.storage.pvc.storageClass: the cluster has no default")),
    (storage(pvc=NEW_CLAIM) | {f"{LLM}.replicas": 0}, NO_DEFAULT, None),
    (CACHED | {f"{CACHE}.accessMode": "ReadWriteMany"}, {"storage_classes": [storage_class("gp3", "ebs.csi.aws.com")]}, ("storage-class", WARNING, "makes disks")),
    (storage(pvc={"create": True, "size": "1Gi"}), {}, ("nim-storage", ERROR, "pvc.volumeAccessMode: the access mode is missing")),
    (CACHED | {f"{CACHE}.size": "50GB"}, {}, ("nim-storage", ERROR, f"{CACHE}.size: the size is not a quantity")),
    (storage(pvc={"name": "own"}), {}, ("nim-storage", ERROR, "own is not in nim-service")),
    (storage(pvc={"name": "own"}), {"claims": {"own": {}}}, None),
    (storage(pvc={"name": "a-pvc"}) | {CACHE: CACHED[CACHE]}, {}, None),
    (BARE | {f"{LLM}.cache": "b"}, {"resources": [resource("NIMCache", "b", {"storage": {"pvc": {"name": "gone"}}})]}, ("nim-storage", ERROR, f"{LLM}.cache: the volume claim gone")),
    (storage(hostPath="/m") | {"nimOperator": {"external": True, "version": None}}, {"schemas": {"NIMService": {"properties": {"image": {}}}}}, ("nim-storage", ERROR, "uses neither")),
    (storage(bucket="b"), {"schemas": {"NIMService": trees.nest({"properties.storage.properties.bucket": {}})}}, None),
])
def test_volumes(settings, found, expected):
    check(cluster(settings, **found), expected)


@pytest.mark.parametrize(("value", "settings", "severity"), [
    ("true", {}, ERROR), ("n", {}, ERROR), ("80", OLD | CACHED, ERROR), ("12.4", {}, ERROR), ("null", {}, ERROR),
    ("true", {"nimOperator.version": "3.2.0"}, WARNING),
    ("12.4.1", {}, None), ("80GB", {}, None), ("2026-01-01", {}, None), ("", {}, None),
])
def test_a_selector_that_the_operator_would_misread(value, settings, severity):
    labels = {"nodes": [node(labels={"pool": value})]}
    expected = severity and ("nim-spec", severity, f'{SPEC}.nodeSelector: the selector has pool: "{value}"')
    check(cluster(settings | {f"{SPEC}.nodeSelector.pool": value}, **labels), expected)
    check(cluster(CACHED | {f"{CACHE}.spec.nodeSelector.pool": value} | on_node(label("In", value)), **labels), None)


MANY, POOL = {f"{LLM}.gpus": 16}, {f"{SPEC}.nodeSelector.pool": "big"}
POOLS = {"nodes": [node("a", 2, {"pool": "small", "rank": "1"}), node("b", 8, {"pool": "big", "rank": "5"})]}
FOUR, TAINTED = {f"{LLM}.gpus": 4}, {"nodes": [node("cpu", 0), node(taint="team")]}
DRAINED = PRESENT | {"nvidia.com/gpu-driver-upgrade-state": "pod-restart-required"}
SLICED = {"nodes": [node(gpus=16, labels={"nvidia.com/gpu.replicas": "4"})]}
DIVIDING = dataclasses.replace(
    situations.evidence("gpu-operator/gpu-operator", None),
    changes={"ClusterPolicy a": list(fields.compare({"spec": {"mig": {"strategy": "mixed"}}}, {"spec": {"mig": {"strategy": "single"}}}))},
)


@pytest.mark.parametrize(("settings", "found", "severity", "text"), [
    ({f"{LLM}.gpus": 8}, {}, None, ""),
    (MANY, {}, ERROR, f"{LLM}.gpus: the workload asks for 16 {GPU} in a pod, and the most that any node has is 8"),
    (limits(**{GPU: "16"}), {}, ERROR, f"{SPEC}.resources: the workload asks for 16"),
    (MANY | {f"{LLM}.replicas": 0}, {}, None, ""),
    ({f"{LLM}.gpus": 0}, {"nodes": [node("cpu", 0)]}, None, ""),
    ({}, {"nodes": [node("cpu", 0)]}, ERROR, "is 0"),
    ({f"{LLM}.replicas": 9}, {}, WARNING, f"{LLM}.replicas: the service needs 9 pods"),
    ({f"{LLM}.autoscale.maxReplicas": 9}, {}, None, ""),
    # What may add a node.
    (MANY, {"kinds": ["karpenter.sh/NodePool"]}, WARNING, "Karpenter"),
    (MANY, {"has_cluster_autoscaler": True}, WARNING, "cluster autoscaler"),
    (POOL | {"cluster.platform": "gke"}, {}, WARNING, "GKE"),
    ({}, {"nodes": [node("cpu", 0, {"eks.amazonaws.com/nodegroup": "system"})]}, WARNING, "EKS"),
    # Labels.
    (POOL, {}, ERROR, f"{SPEC}.nodeSelector: no node has pool=big"),
    (POOL | FOUR, POOLS, None, ""),
    (FOUR | {f"{SPEC}.nodeSelector.pool": "small"}, POOLS, ERROR, "a node that it selects has is 2"),
    (FOUR | on_node(label("NotIn", "big")), POOLS, ERROR, "is 2"),
    (FOUR | on_node(label("In", "small"), label("Gt", "3", key="rank")), POOLS, None, ""),
    (FOUR | on_node(label("Lt", "3", key="rank")), POOLS, ERROR, "is 2"),
    (on_node(label("Exists")), POOLS, None, ""),
    (on_node(label("DoesNotExist")), POOLS, ERROR, f"{SPEC}.affinity: no node fits"),
    (FOUR | on_node({"matchFields": [{"key": "metadata.name", "operator": "In", "values": ["a"]}]}), POOLS, ERROR, "is 2"),
    ({f"{SPEC}.nodeSelector.pool.secretRef": "pool"}, {}, None, ""),
    # Taints.
    ({}, TAINTED, ERROR, f"{SPEC}.tolerations: the pod does not tolerate team"),
    ({f"{SPEC}.tolerations": [{"key": "team", "value": "x"}]}, TAINTED, None, ""),
    ({f"{SPEC}.tolerations": [{"operator": "Exists"}]}, TAINTED, None, ""),
    ({f"{SPEC}.tolerations": [{"key": "team", "value": "y"}]}, TAINTED, ERROR, "team"),
    ({f"{SPEC}.tolerations": [{"operator": "Exists", "effect": "NoExecute"}]}, TAINTED, ERROR, "team"),
    ({f"{SPEC}.runtimeClassName": "own"}, TAINTED, WARNING, "runtime class"),
    ({}, {"nodes": [node(taint="node.kubernetes.io/unschedulable")]}, None, ""),
    ({}, {"nodes": [node(taint=GPU)]}, WARNING, "may add a toleration"),
    ({"cluster.platform": "gke"}, {"nodes": [node(taint=GPU)]}, None, ""),
    (CACHED | {f"{SPEC}.tolerations": [{"operator": "Exists"}]}, TAINTED, ERROR, f"{CACHE}.spec.tolerations"),
    (CACHED | {f"{LLM}.gpus": 0}, {"nodes": [node("cpu", 0)]}, ERROR, "which a cache selects by default"),
    # Other devices.
    (limits(**{MIG: 1}), {}, WARNING, "MIG layout"),
    (limits(**{MIG: 1}), {"nodes": [node("cpu", 0)]}, ERROR, MIG),
    (limits(**{MIG: 3}), {"nodes": [node(gpus=0, devices={MIG: 3})]}, None, ""),
    (limits(**{MIG: 4}), {"nodes": [node(gpus=0, devices={MIG: 3})]}, ERROR, f"is 3 {MIG}"),
    ({}, {"nodes": [node(gpus=0, devices={MIG: 3})]}, ERROR, f"is 0 {GPU}"),
    ({}, {"nodes": [node(gpus=0, devices={MIG: 3})], "evidence": [DIVIDING]}, WARNING, "divides"),
    (limits(**{"nvidia.com/pgpu": 1}), {}, WARNING, "may yet provide nvidia.com/pgpu"),
    (limits(**{"nvidia.com/pgpu": 2}), {"nodes": [node(gpus=0, devices={"nvidia.com/pgpu": 1})]}, ERROR, "is 1"),
    (limits(cpu=999, memory="9Ti"), {}, None, ""),
    ({}, SLICED, None, ""),
    (FOUR, SLICED, WARNING, "share their GPUs"),
    # GPUs that are not announced yet.
    ({}, {"is_first": True, "nodes": [node("a", 0)]}, WARNING, "which this update installs"),
    ({f"{SPEC}.nodeSelector": {"nvidia.com/gpu.product": "H100"}}, {"is_first": True, "nodes": [node("a", 0)]}, WARNING, "which this update installs"),
    (POOL, {"is_first": True, "nodes": [node("a", 0)]}, ERROR, "pool=big"),
    (CACHED, {"is_first": True, "nodes": [node("a", 0, PRESENT)]}, None, ""),
    (MANY, {"is_first": True}, ERROR, "is 8"),
    (FOUR, {"nodes": [node("a", 0, DRAINED | {"nvidia.com/gpu.count": "8"})]}, None, ""),
    (MANY, {"nodes": [node("a", 0, DRAINED | {"nvidia.com/gpu.count": "8"})]}, ERROR, "is 8"),
    (FOUR, {"nodes": [node("a", 0, DRAINED)]}, WARNING, "just now"),
    ({}, {"nodes": [node("a", 0, PRESENT)]}, WARNING, "just now"),
    # Several nodes for one replica. The operator leaves their affinity out.
    (MULTI, {"kinds": [LWS]}, ERROR, "parallelism.pipeline: the service needs 2 pods"),
    (MULTI | on_node(label("Exists")), {"kinds": [LWS], "nodes": [node("a"), node("b")]}, None, ""),
])
def test_nodes(settings, found, severity, text):
    check(cluster(settings, **found), severity and ("nim-no-node", severity, text))


TWO_NODES, PAIR = {"nodes": [node("a"), node("b")]}, CACHED | {f"{LLM}.replicas": 2}
LARGE = PAIR | {f"{LLM}.gpus": 5}
USER = {"storage": {"nimCache": {"name": "a"}}, "resources": {"limits": {GPU: "8"}}}
ONE_POD = {f"{CACHE}.spec.storage.pvc.volumeAccessMode": "ReadWriteOncePod"}


@pytest.mark.parametrize(("settings", "found", "severity", "text"), [
    (CACHED, TWO_NODES, None, ""),
    (PAIR, {}, None, ""),
    (PAIR, TWO_NODES, WARNING, "nothing keeps the scheduler"),
    (PAIR | beside("podAffinity"), TWO_NODES, None, ""),
    (PAIR, TWO_NODES | {"storage_classes": [storage_class(provisioner="rancher.io/local-path")]}, None, ""),
    (PAIR | beside("podAntiAffinity"), TWO_NODES, ERROR, "anti-affinity"),
    (PAIR | beside("podAntiAffinity", "other"), {}, None, ""),
    (LARGE, TWO_NODES, ERROR, f"{LLM}.cache: the volume of the cache a is ReadWriteOnce, 2 pods of llm"),
    (LARGE | {f"{CACHE}.accessMode": "ReadWriteMany"}, TWO_NODES, None, ""),
    (LARGE, TWO_NODES | {"claims": {"a-pvc": {"accessModes": ["ReadWriteMany"]}}}, None, ""),
    (LARGE, TWO_NODES | {"has_cluster_autoscaler": True}, WARNING, "may add"),
    (LARGE, TWO_NODES | {"storage_classes": [storage_class(provisioner="nfs.csi.k8s.io")]}, WARNING, f"10 {GPU}"),
    (CACHED | {f"{LLM}.autoscale.maxReplicas": 8}, {}, None, ""),
    (CACHED | {f"{LLM}.autoscale.maxReplicas": 9}, {}, WARNING, "up to 9 pods"),
    (CACHED | {"nim.pipelines.p.services.e": {"image": IMAGE, "cache": "a", "gpus": 8}}, TWO_NODES, ERROR, "pods of llm, e"),
    (CACHED | POOL | {"nim.services.e": {"image": IMAGE, "cache": "a", "spec": {"nodeSelector": {"pool": "small"}}}}, POOLS, ERROR, "they may all use"),
    (CACHED, TWO_NODES | {"resources": [resource("NIMService", "theirs", USER)]}, ERROR, "pods of llm, theirs"),
    (CACHED, TWO_NODES | {"resources": [resource("NIMService", "theirs", USER | {"replicas": 0})]}, None, ""),
    (LARGE | {CACHE: None}, TWO_NODES | {"resources": [resource("NIMCache", "a", {"storage": {"pvc": NEW_CLAIM}})]}, ERROR, "ReadWriteOnce"),
    (CACHED | MULTI, TWO_NODES | {"kinds": [LWS], "has_cluster_autoscaler": True}, ERROR, f"16 {GPU}"),
    (CACHED | ONE_POD, {}, None, ""),
    (PAIR | ONE_POD, {}, ERROR, "only one can"),
    (CACHED | ONE_POD | {f"{LLM}.autoscale.maxReplicas": 2}, {}, WARNING, "only one can"),
])
def test_a_volume_of_several_pods(settings, found, severity, text):
    check(cluster(settings, **found), severity and ("nim-unshared-volume", severity, text))


NONE, OWN, KEYED = {"secrets": {}}, {"nim.authSecret": "own"}, {"nim.apiKey.secretRef": "k"}
ONLY_HF = {"secrets": {"ngc-api-secret": {"HF_TOKEN"}}}
HF, CLAIMED = {f"{LLM}.env.NIM_MODEL_NAME": "hf://a/b"}, storage(pvc=NEW_CLAIM)
HF_CACHE = CACHED | {CACHE: {"size": "1Gi", "spec": {"source": {"hf": {"authSecret": "ngc-api-secret"}}}}}
LOGIN = {"host": "nvcr.io", "username": "u", "password": {"secretRef": "k"}}


@pytest.mark.parametrize(("settings", "found", "expected"), [
    ({}, NONE, ("nim-secret", WARNING, "nim.authSecret: the Secret ngc-api-secret is not in nim-service")),
    (OWN, {}, ("nim-secret", ERROR, "kubectl create secret generic own")),
    ({f"{SPEC}.authSecret": "own"}, {}, ("nim-secret", ERROR, f"{SPEC}.authSecret:")),
    (OWN, {"namespace_labels": None}, ("nim-secret", WARNING, "the namespace is new")),
    (OWN, {"kinds": ["external-secrets.io/ExternalSecret"]}, ("nim-secret", WARNING, "External Secrets")),
    (OWN, {"evidence": chart({"kind": "Secret", "metadata": {"name": "own"}, "data": {"NGC_API_KEY": ""}})}, None),
    (OWN | {f"{LLM}.replicas": 0}, {}, None),
    (OWN | {f"{LLM}.env.NGC_API_KEY": "x"}, {}, None),
    (CACHED | KEYED, NONE | {"namespace_labels": None}, None),
    ({}, {"secrets": {"ngc-api-secret": {"key"}}}, ("nim-secret", ERROR, "has no key NGC_API_KEY")),
    ({}, ONLY_HF, None),
    (MIDDLE, ONLY_HF, ("nim-secret", ERROR, "has no key NGC_API_KEY")),
    (MIDDLE | HF, ONLY_HF, None),
    (MIDDLE | HF_CACHE, ONLY_HF, None),
    (KEYED | HF, {}, ("nim-secret", ERROR, "nim.apiKey: the Secret nim-service/gpu-platform-ngc-api has no key HF_TOKEN")),
    (OLD | HF | CLAIMED, {}, None),
    (CACHED | {f"{CACHE}.spec.env": [{"name": "NIM_REPOSITORY_OVERRIDE", "value": "s3://a/"}]}, ONLY_HF, None),
    (CACHED, ONLY_HF, ("nim-secret", WARNING, "the download has no login")),
    (CACHED | {f"{CACHE}.spec.source.ngc.authSecret": "own"}, {}, ("nim-secret", ERROR, f"{CACHE}.spec.source.ngc.authSecret:")),
    ({f"{SPEC}.env": from_secret()}, {}, ("nim-secret", ERROR, f"{SPEC}.env: the Secret own")),
    ({f"{SPEC}.env": from_secret(optional=True)}, {}, None),
    ({f"{SPEC}.env": from_secret("NGC_API_KEY")}, {"secrets": {"own": {"token"}}}, None),
    ({f"{SPEC}.sidecarContainers": [{"env": from_secret()}]}, {}, ("nim-secret", ERROR, "sidecarContainers")),
    ({f"{SPEC}.image.pullSecrets": ["pull"]}, {}, ("pull-secret", WARNING, f"{SPEC}.image.pullSecrets: pull is not")),
    ({"pullSecrets": [{"name": "pull"}]}, {}, ("pull-secret", WARNING, "pull is not in nim-service")),
    ({"pullSecrets": [{"name": "pull", "login": LOGIN}]}, {}, None),
])
def test_secrets(settings, found, expected):
    check(cluster(settings, **found), expected)


def route(name="nvcf-gateway", namespace="envoy-gateway", **switches):
    return {f"{SPEC}.expose.router.gateway": {"name": name, "namespace": namespace} | switches}


def scaled_on(kind):
    return {f"{LLM}.autoscale.maxReplicas": 2, f"{SPEC}.scale.hpa.metrics": [{"type": kind}]}


def dra(**entry):
    return {f"{SPEC}.draResources": [entry or {"claimCreationSpec": {"devices": [{"name": "gpu"}]}}]}


def started_before(kind, crd):
    made = observed.resource("CRD", {"metadata": {"name": crd, "creationTimestamp": "2026-02-01T00:00:00Z"}})
    return TWO_NODES | {"kinds": [kind], "crds": {crd: made}, "operator_started": "2026-01-01T00:00:00Z"}


LATE_LWS = started_before(LWS, "leaderworkersets.leaderworkerset.x-k8s.io")
LATE_KSERVE, SERVED = started_before(KSERVE, "inferenceservices.serving.kserve.io"), {f"{SPEC}.inferencePlatform": "kserve"}
RESTART = situations.evidence("nim-operator/nim-operator", None, restarts=["Deployment a"])
MONITORED, ADAPTER = {f"{SPEC}.metrics.enabled": True}, {"named": {"APIService v1beta1.custom.metrics.k8s.io"}}
OPEN = {"kinds": [ROUTE], "gateways": {"edge/door": {"listeners": [{"allowedRoutes": {"namespaces": {"from": "All"}}}]}}}
DRIVER = {"named": {"DeviceClass gpu.nvidia.com"}, "nodes": [node("a", 0)]}


@pytest.mark.parametrize(("settings", "found", "severity", "text"), [
    (MULTI, TWO_NODES, ERROR, "Install LeaderWorkerSet (set addons.lws.version) and restart"),
    (MULTI, LATE_LWS, WARNING, "kubectl rollout restart deployment -n nim-operator"),
    (MULTI, LATE_LWS | {"operator_started": "2026-03-01T00:00:00Z"}, None, ""),
    (MULTI, LATE_LWS | {"evidence": [RESTART]}, None, ""),
    (MULTI | {f"{SPEC}.multiNode.computeDomain.create": True}, TWO_NODES | {"kinds": [LWS]}, ERROR, "ComputeDomain"),
    (SERVED, {}, ERROR, "Install KServe (its charts can be `addons`),"),
    (SERVED, LATE_KSERVE, None, ""),
    (SERVED | MIDDLE, LATE_KSERVE, WARNING, "KServe came after"),
    (route("door", "edge"), OPEN, None, ""),
    (route("door", "edge"), OPEN | {"kinds": []}, ERROR, ROUTE),
    (route("door", "edge", grpcRoutesEnabled=True), OPEN, ERROR, "GRPCRoute"),
    (route("gate", "edge"), OPEN, ERROR, "Allowed: edge/door, envoy-gateway/nvcf-gateway"),
    (route("gate", "edge", httpRoutesEnabled=False), {}, None, ""),
    (route(), {"kinds": [ROUTE]}, WARNING, "kubectl label namespace nim-service nvcf/platform=true"),
    (route(), {"kinds": [ROUTE], "namespace_labels": {"nvcf/platform": "true"}}, None, ""),
    (MONITORED, {}, ERROR, MONITOR),
    (scaled_on("Resource"), {}, None, ""),
    (scaled_on("Object") | MONITORED, ADAPTER | {"kinds": [MONITOR]}, None, ""),
    (scaled_on("Pods") | MONITORED, {"kinds": [MONITOR]}, ERROR, "custom.metrics.k8s.io"),
    (scaled_on("Pods"), ADAPTER, WARNING, "no ServiceMonitor"),
    (scaled_on("External"), ADAPTER, ERROR, "external.metrics.k8s.io"),
    (dra(), DRIVER, None, ""),
    (dra(), {}, ERROR, "no DRA driver"),
    (dra(), {"evidence": chart({"kind": "GPUCluster", "metadata": {"name": "a"}})}, None, ""),
    (dra() | MIDDLE, DRIVER, ERROR, "resource.k8s.io/v1beta2"),
    (dra(resourceClaimTemplateName="t"), DRIVER, ERROR, "ResourceClaimTemplate t is not"),
    (dra(resourceClaimName="c"), {"named": {"DeviceClass own", "ResourceClaim c"}}, None, ""),
])
def test_features(settings, found, severity, text):
    check(cluster(settings, **found), severity and ("nim-prerequisite", severity, text))


@pytest.mark.parametrize(("was", "state", "settings", "expected"), [
    (BARE, None, BARE, ("nim-storage", WARNING, "no place")),
    (BARE, None, BARE | {f"{LLM}.image": "nvcr.io/nim/a:2"}, ("nim-storage", ERROR, "no place")),
    ({}, None, BARE, ("nim-storage", ERROR, "no place")),
    (MANY, None, MANY, ("nim-no-node", WARNING, "16")),
    (MANY, "Ready", MANY, None),
    (MANY | {f"{LLM}.replicas": 3}, None, MANY, ("nim-no-node", WARNING, "16")),
    (MANY | {f"{LLM}.replicas": 0}, "Ready", MANY, ("nim-no-node", ERROR, "16")),
    (OWN, "Ready", OWN, ("nim-secret", WARNING, "own")),
    ({}, "Ready", MONITORED, ("nim-prerequisite", ERROR, MONITOR)),
    (MONITORED, "Ready", MONITORED, ("nim-prerequisite", WARNING, MONITOR)),
    (FAST, None, FAST, ("storage-class", WARNING, "fast")),
    (CACHED, None, FAST, ("storage-class", ERROR, "fast")),
    ({"nim.pipelines.p.services.e.image": IMAGE}, None, {"nim.pipelines.p.services.e.image": IMAGE}, ("nim-storage", WARNING, "no place")),
    ({}, "Ready", dra(), ("immutable-field", ERROR, "draResources")),
    (dra(), "Ready", dra() | {f"{LLM}.image": "nvcr.io/nim/a:2"}, None),
])
def test_only_what_an_update_changes_is_refused(was, state, settings, expected):
    check(cluster(settings, resources=deployed(was, state), named=DRIVER["named"]), expected)
# fmt: on


def test_a_check_of_a_step_spares_what_the_step_leaves_alone():
    check(situations.of(BASE | BARE, BASE | BARE), ("nim-storage", WARNING, "no place"))
    check(situations.of(BASE | dra(), kubernetes="1.33"), ("nim-prerequisite", ERROR, "needs Kubernetes 1.34"))


def test_workloads_that_lack_the_same_share_a_finding_and_its_waiver():
    many = {f"nim.services.s{n}": {"image": IMAGE, "gpus": 16, "spec": {"storage": {"emptyDir": {}}}} for n in range(6)}
    (finding,) = situations.found("nim-no-node", cluster(many))
    assert "nim.services.s3.gpus and 2 more" in finding.found
    assert [each.severity for each in verdict.waive([finding], [finding.token], report_unused=True)] == [WARNING]


def test_a_secret_in_a_spec_is_not_quoted():
    now = cluster({f"{SPEC}.nodeSelector": {"pool": "big", "team": {"secretRef": "team"}}})
    (finding,) = findings(dataclasses.replace(now, known={late.Token("secret", "team"): "marker"}))
    assert finding.found == "no node has pool=big,team=[secret]"


EVERY_FIELD = (
    CACHED | MULTI | POOL | route() | scaled_on("Pods") | dra() | on_node(label("Gt", "1")) | beside("podAntiAffinity")
) | {f"{SPEC}.env": from_secret(), f"{SPEC}.tolerations": [{"key": "a"}], f"{SPEC}.storage": {"pvc": NEW_CLAIM}}


@pytest.mark.parametrize("wrong", ["text", -1, True, [], [["a"]], {"a": {}}], ids=str)
@pytest.mark.parametrize("left_out", ["multiNode", "storage"])
def test_a_field_of_the_wrong_shape_hides_no_other_finding(wrong, left_out):
    now = cluster(EVERY_FIELD | OWN, nodes=[node(taint="a", labels={"pool": "big"})])
    (cache, service), part = now.plan.workloads, now.plan.parts["nim"]
    spec = {name: value for name, value in service.manifest["spec"].items() if name != left_out}

    def spoilt(tree, path):
        if not path:
            return wrong
        copy = tree.copy()
        copy[path[0]] = spoilt(tree[path[0]], path[1:])
        return copy

    for path in {leaf[:depth] for leaf, _ in trees.leaves(spec) for depth in range(1, len(leaf) + 1)}:
        workload = dataclasses.replace(service, manifest=service.manifest | {"spec": spoilt(spec, path)})
        parts = now.plan.parts | {"nim": dataclasses.replace(part, workloads=(cache, workload))}
        found = findings(dataclasses.replace(now, plan=dataclasses.replace(now.plan, parts=parts)))
        assert "nim-secret" in {each.id for each in found}, path
