"""Guards that read the cluster. Each has a case where it fires, and a near miss."""

import dataclasses
import gzip

import pytest

from gpu_platform.cluster import observed
from gpu_platform.data import documents, late, trees
from tests.support import situations

ERROR, WARNING = "error", "warning"
API, NIM = "nvcf/api", "nim-operator/nim-operator"
CERTIFICATES = "certificates.cert-manager.io"
MARKED = {"cassandra-system": {f"gpu-platform/generated-cassandra-{name}": "x" for name in ("service", "superuser")}}
VOLUMES = {"namespaces_with_volumes": {"cassandra-system"}}
GIVEN = {f"nvcf.cassandra.{name}Password": {"secretRef": "a"} for name in ("service", "superuser")}
SEED = {
    "nvcf.releases.cassandra.values.cassandra": {
        "serviceRolePassword": str(late.Token("generated", "cassandra-service"))
    }
}
NODE = observed.Node(labels={"pool": "a"}, free={"cpu": 1})


def item(kind, settings=None, api="apps/v1"):
    return {"apiVersion": api, "kind": kind, **trees.nest(settings or {})}


def changing(after, before=None, **diff):
    return {"evidence": [situations.evidence(API, after, before, **diff)]}


def thing(**fields):
    return observed.Resource(name="Thing a", **fields)


def claim(name):
    return item("StatefulSet", {"spec.volumeClaimTemplates": [{"spec": {"storageClassName": name}}]})


def asking(cpu, **more):
    containers = [{"resources": {"requests": {"cpu": cpu}}}]
    return changing(
        item("Deployment", {"spec.template.spec.containers": containers, **more}), restarts=("Deployment a",)
    )


def selecting(kind, pool):
    return changing(item(kind, {"spec.template.spec.nodeSelector.pool": pool}))


def workload(ready):
    return thing(release=API, body={"spec": {"replicas": 2}, "status": {"readyReplicas": ready}})


ROUTE = item("HTTPRoute", api="gateway.networking.k8s.io/v1")
CREATED = {"pullSecrets": [{"name": "pull", "login": {"host": "a", "username": "u", "password": {"secretRef": "a"}}}]}
EXTERNAL = {"certManager.external": True}
NO_NIM = {"settings": {"nimOperator": None}, "earlier": {}}

CASES = [
    ("external-missing", {"settings": EXTERNAL}, ERROR),
    ("external-missing", {"settings": EXTERNAL, "crds": {CERTIFICATES: thing()}}, WARNING),
    ("external-missing", {"settings": EXTERNAL, "crds": {CERTIFICATES: thing()}, "operators": {"cert-manager": [thing()]}}, None),
    ("external-missing", {"settings": {"gateway.external": True}}, ERROR),
    ("external-missing", {"settings": {"gateway.external": True}, "known": {late.GATEWAY_ADDRESS: "a"}}, None),
    ("already-installed", {"foreign_releases": {API}}, ERROR),
    ("already-installed", {"operators": {"gpu-operator": [thing()]}}, ERROR),
    ("already-installed", {"settings": {"certManager": None}, "crds": {CERTIFICATES: thing(release="other/other")}}, ERROR),
    ("already-installed", {"crds": {CERTIFICATES: thing(release="cert-manager/cert-manager")}}, None),
    ("already-installed", {"crds": {"clusterpolicies.nvidia.com": thing()}}, None),
    ("already-installed", {"earlier": {}, "operators": {"gpu-operator": [thing()]}}, None),
    ("pull-secret", {"settings": CREATED, "pull_secrets": {"pull": {"nvcf": False}}}, ERROR),
    ("pull-secret", {"settings": CREATED, "pull_secrets": {"pull": {"nvcf": True, "nvca-system": False}}}, None),
    ("pull-secret", {"settings": {"pullSecrets": [{"name": "pull"}]}}, WARNING),
    ("recovery-keys", {"openbao": observed.OpenBao(has_recovery_keys=True)}, WARNING),
    ("recovery-keys", {}, None),
    ("missing-api", changing(ROUTE), ERROR),
    ("missing-api", changing(item("Queue", api="scheduling.run.ai/v2")), WARNING),
    ("missing-api", changing(ROUTE) | {"kinds": {"gateway.networking.k8s.io/HTTPRoute"}}, None),
    ("storage-class", changing(claim("gp3")) | {"storage_classes": {"gp2": True}}, ERROR),
    ("storage-class", changing(claim(None)) | {"storage_classes": {"gp2": False}}, ERROR),
    ("storage-class", changing(claim(None)) | {"storage_classes": {"gp2": True}}, None),
    ("storage-class", changing(claim("gone"), claim("gone")), None),
    ("node-selector", selecting("Deployment", "b") | {"nodes": [NODE]}, ERROR),
    ("node-selector", selecting("Deployment", "a") | {"nodes": [NODE]}, None),
    ("node-selector", selecting("DaemonSet", "b") | {"nodes": [NODE]}, None),
    ("unhealthy", changing(None) | {"workloads": [workload(1)]}, WARNING),
    ("unhealthy", changing(None) | {"workloads": [workload(2)]}, None),
    ("no-room", asking("1500m") | {"nodes": [NODE]}, WARNING),
    ("no-room", asking("1") | {"nodes": [NODE]}, None),
    ("no-room", asking("2", **{"spec.strategy.rollingUpdate.maxSurge": 0}) | {"nodes": [NODE]}, None),
    ("immutable-field", changing(*(item("Deployment", {"spec.selector.a": n}) for n in "12")), ERROR),
    ("immutable-field", changing(claim("a"), claim("b")), ERROR),
    ("immutable-field", changing(*(item("ConfigMap", {"immutable": True, "data.a": n}) for n in "12")), ERROR),
    ("immutable-field", changing(*(item("ConfigMap", {"data.a": n}) for n in "12")), None),
    ("immutable-field", changing(*(item("StatefulSet", {"spec.template.a": n}) for n in "12")), None),
    ("operator-in-use", NO_NIM | {"dependants": {NIM: [thing()]}}, ERROR),
    ("operator-in-use", {"settings": {"nimOperator.external": True}, "earlier": {}, "dependants": {NIM: [thing()]}}, ERROR),
    ("operator-in-use", NO_NIM | {"dependants": {NIM: [thing(release=NIM), thing(has_owner=True)]}}, None),
    ("password-over-data", {"settings": SEED} | VOLUMES, ERROR),
    ("password-over-data", {"settings": SEED, "namespace_labels": MARKED} | VOLUMES, ERROR),
    ("password-over-data", {"settings": SEED, "earlier": SEED, "namespace_labels": MARKED} | VOLUMES, None),
    ("password-over-data", {"settings": GIVEN} | VOLUMES, None),
    ("password-over-data", {"settings": SEED}, None),
    ("out-of-step", {"vanished": {API}}, WARNING),
    ("out-of-step", {"earlier": {}}, None),
    ("failed-hook", {"failed_hooks": {API: {"job": "log"}}}, WARNING),
    ("failed-hook", {"failed_hooks": {API: {}}}, None),
    ("leftover-hook", {"leftover_hooks": {API: {"ConfigMap a": "/path"}}}, ERROR),
    ("leftover-hook", {"leftover_hooks": {API: {}}}, None),
    ("volume-backup", {"earlier": {"nvcf.version": "1.0.4"}}, ERROR),
    ("volume-backup", {"earlier": {"nvcf.version": "1.0.4"}, "settings": {"consent.volumesBackedUp": "1.0.1"}}, ERROR),
    ("volume-backup", {"earlier": {"nvcf.version": "1.0.4"}, "settings": {"consent.volumesBackedUp": "1.0.4"}}, None),
]  # fmt: skip


@pytest.mark.parametrize(("guard", "arguments", "severity"), CASES)
def test_on_a_cluster(guard, arguments, severity):
    assert situations.severity(guard, situations.on_cluster(**arguments)) == severity


def fits(crds, versions, spec, owner=None):
    name = crds[1]["metadata"]["name"]
    instance = thing(release=owner, body={"apiVersion": "apps.nvidia.com/v1alpha1", "spec": spec})
    earlier, settings = ({"nimOperator.version": version} for version in versions)
    evidence = [situations.evidence(NIM, None, crds=[crds])]
    return not situations.found(
        "resource-misfit", situations.on_cluster(settings, earlier, evidence, instances={name: [instance]})
    )


def test_a_lost_field_is_a_misfit_unless_the_release_rewrites_the_object():
    def crd(*names):
        schema = trees.nest({"openAPIV3Schema.properties.spec.properties": {name: {} for name in names}})
        return {"metadata": {"name": "a"}, "spec": {"versions": [{"name": "v1alpha1", "schema": schema}]}}

    step = (crd("a", "b"), crd("a")), ("3.0.2", "3.1.2")
    assert not fits(*step, {"b": 1})
    assert fits(*step, {"a": 1})
    assert fits(*step, {"b": 1}, owner=NIM)


@pytest.mark.parametrize(
    ("versions", "spec", "fitting"),
    [
        (("2.0.2", "3.0.2"), {"replicas": 2, "scale": {"enabled": True}}, False),
        # The old CRD's default, which nobody can remove before the upgrade.
        (("2.0.2", "3.0.2"), {"replicas": 1, "scale": {"enabled": True}}, True),
        (("2.0.2", "3.0.2"), {"replicas": 1, "scale": {"enabled": False}}, True),
        (("3.1.2", "3.0.2"), {"priorityClassName": "high"}, False),
        (("3.1.2", "3.0.2"), {"replicas": 0}, False),
        (("3.0.2", "2.0.2"), {"inferencePlatform": "standalone"}, True),
        (("3.0.2", "2.0.2"), {"inferencePlatform": "kserve"}, False),
    ],
)
def test_nim_services_against_the_real_crds(reference, versions, spec, fitting):
    files = (reference / f"crds/nim-operator/v{version}/nimservices.yaml.gz" for version in versions)
    crds = tuple(documents.load_manifests(gzip.decompress(file.read_bytes()))[0] for file in files)
    assert fits(crds, versions, spec) == fitting


@pytest.mark.parametrize(
    ("guard", "state", "severity"),
    [
        ("pending-release", {"status": "pending-upgrade"}, ERROR),
        ("pending-release", {"status": "failed"}, None),
        ("half-installed", {"status": "failed", "skipped_hooks": ["Job init"]}, ERROR),
        ("half-installed", {"status": "failed", "deployed": False}, None),
    ],
)
def test_after_a_failure(guard, state, severity):
    now = situations.on_cluster(earlier={})
    before = {API: dataclasses.replace(now.before[API], **state)}
    assert situations.severity(guard, dataclasses.replace(now, before=before)) == severity


@pytest.mark.parametrize(("image", "severity"), [("ghcr.io/a:1", ERROR), ("mirror.invalid/a:1", None)])
def test_an_image_that_escapes_the_mirror(image, severity):
    now = situations.of({"mirror": "mirror.invalid/team"}, images={API: [image]})
    assert situations.severity("foreign-image", now) == severity
