"""Guards that need no cluster. Each has a case where it fires, and a near miss."""

import pytest

from gpu_platform import catalog
from gpu_platform.data import documents, late
from gpu_platform.guards import verdict
from tests.support import configs, situations

ERROR, WARNING = "error", "warning"
CM, GPU, NIM = "certManager.version", "gpuOperator.version", "nimOperator.version"
ENV, ADD_ONS = "nvcf.environment", "nvca.environment.addons"
ADMISSION = "nimOperator.values.operator.admissionController"
VANITY, BAO = f"{ENV}.addons.vanityGateway", f"{ENV}.openbao.server"
DIGEST = "sha256:" + catalog.hazards().cert_manager_digests.images["image"]
RAFT = 'storage "raft" {}\nlistener "tcp" {}\nseal "awskms" {}'
PUBLIC = {"gateway.loadBalancer.public": True}
NO_ADMIN_ROUTE = {f"{ENV}.adminIssuerProxy.gateway.enabled": False}
REMOTE = {"nvcf": None, "gateway": None, "nvca.controlPlane": "control"}
NO_CERT_MANAGER = {"certManager": None, f"{ENV}.certManager.enabled": False}
A, B = {"secretRef": "a"}, {"secretRef": "b"}
REGISTRY = {"host": "nvcr.io", "username": "u", "password": A}


def both(version):
    return {"nvcf.version": version, "nvca.version": version}


def vanity(size, **more):
    return {VANITY: {"enabled": True, "config": {"maxRequestSizeBytes": size}, **more}}


CONFIGS = [
    ("unknown-version", {GPU: "v27.1.0"}, WARNING),
    ("unknown-version", {GPU: "v26.7.9"}, None),
    ("needs-gpu-operator", {"gpuOperator": None}, ERROR),
    ("needs-gpu-operator", {GPU: "v23.9.0"}, WARNING),
    ("needs-gpu-operator", {"gpuOperator.external": True}, None),
    ("admission-certificate", NO_CERT_MANAGER | {"nimOperator.admissionController.enabled": True}, ERROR),
    ("admission-certificate", NO_CERT_MANAGER | {f"{ADMISSION}.enabled": True}, ERROR),
    ("admission-certificate", {ADMISSION: {"enabled": True, "tls": {"mode": "secret"}}}, ERROR),
    ("admission-certificate", {"certManager": None, f"{ADMISSION}.enabled": True}, None),
    ("admission-certificate", {"certManager.external": True, f"{ADMISSION}.enabled": True}, None),
    ("setting-too-new", {NIM: "2.0.2", "nimOperator.logging.level": "debug"}, ERROR),
    ("setting-too-new", {NIM: "3.0.1", f"{ADMISSION}.tls.mode": "cert-manager"}, ERROR),
    ("setting-too-new", {NIM: "3.0.2", f"{ADMISSION}.tls.mode": "cert-manager"}, None),
    ("setting-too-new", {NIM: "2.0.2", f"{ADMISSION}.enabled": False}, None),
    ("driver-unpinned", {"gpuOperator.driver": None}, WARNING),
    ("driver-unpinned", {"gpuOperator.driver.version": None, "gpuOperator.driver.enabled": False}, None),
    ("driver-unlisted", {"gpuOperator.driver.version": "550.1.2"}, WARNING),
    ("driver-unlisted", {"gpuOperator.driver.version": "570.1.2"}, None),
    ("bad-version", {CM: "v1.19.0"}, ERROR),
    ("bad-version", {CM: "v1.19.1"}, None),
    ("add-on-needs", {f"{ADD_ONS}.groveOperator.enabled": True}, ERROR),
    ("add-on-needs", {f"{ADD_ONS}.{name}.enabled": True for name in ("kaiScheduler", "dynamoOperator")}, ERROR),
    ("add-on-needs", {f"{ADD_ONS}.{name}.enabled": True for name in ("kaiScheduler", "groveOperator")}, None),
    ("quoted-switch", {"certManager.values.prometheus.enabled": "false"}, WARNING),
    ("quoted-switch", {"certManager.values.prometheus.enabled": False}, None),
    ("plane-versions", {"nvcf.version": "1.0.4"}, ERROR),
    ("plane-versions", {"nvcf.version": "1.0.4", "nvca.version": "1.0.1"}, ERROR),
    ("plane-versions", {"nvca.version": "1.0.4"}, WARNING),
    ("plane-versions", {"nvca.version": "1.2.0"}, WARNING),
    ("plane-versions", {"nvcf.version": "1.0.3", "nvca.version": "1.0.1"}, None),
    ("kubectl-minor", {f"{ENV}.openbao.migrations.kubectlMinor": "1.35"}, ERROR),
    ("kubectl-minor", {f"{ENV}.openbao.migrations.kubectlMinor": "1.36"}, None),
    ("split-endpoints", {"nvca": None}, WARNING),
    ("split-endpoints", {"nvca": None} | configs.REACHABLE, None),
    ("split-endpoints", REMOTE | {"nvca.environment.global.nvcaOperator.selfManaged.natsURL": "nats://n.n.svc:4222"}, ERROR),
    ("split-endpoints", REMOTE, None),
    ("no-control-plane", {"nvcf": None}, ERROR),
    ("no-control-plane", REMOTE, None),
    ("region", {"nvca.region": "us-east-9"}, ERROR),
    ("region", {"nvca.region": "US-EAST-2"}, None),
    ("numeric-domain", {f"{ENV}.global.domain": "192.0.2.1"}, WARNING),
    ("numeric-domain", {f"{ENV}.global.domain": "192.0.2.1.example.com"}, None),
    ("password-mismatch", {"nvcf.releases.cassandra.values.cassandra.serviceRolePassword": A}, ERROR),
    ("password-mismatch", {f"{ENV}.cassandra.enabled": False}, ERROR),
    ("password-mismatch", {f"{ENV}.cassandra.enabled": False, "nvcf.cassandra.servicePassword": A}, None),
    ("cassandra-preset", {f"{ENV}.cassandra.resourcesPreset": "large"}, ERROR),
    ("cassandra-preset", {f"{ENV}.cassandra": {"resourcesPreset": "large", "replicaCount": 1}}, None),
    ("stale-digest", {"certManager.values.image.digest": DIGEST}, ERROR),
    ("stale-digest", {CM: "v1.20.5", "certManager.values.webhook.image.digest": DIGEST}, ERROR),
    ("stale-digest", {"certManager": None, f"{ENV}.certManager.image": {"digest": DIGEST, "tag": "v1.20.6"}}, ERROR),
    ("stale-digest", {"certManager.values.image": {"digest": DIGEST, "tag": "v1.20.5"}}, None),
    ("stale-digest", {"certManager.values.image": {"digest": "sha256:mirrors", "tag": "v1.20.5"}}, None),
    ("auto-unseal-config", {f"{BAO}.autoUnseal.enabled": True}, ERROR),
    ("auto-unseal-config", {f"{BAO}.autoUnseal.enabled": True, f"{BAO}.ha.raft.config": f"# {RAFT}"}, ERROR),
    ("auto-unseal-config", {f"{BAO}.autoUnseal.enabled": True, f"{BAO}.ha.raft.config": RAFT}, None),
    ("vanity-request-size", vanity(0), ERROR),
    ("vanity-request-size", vanity("64Mi"), ERROR),
    ("vanity-request-size", vanity(2**28), WARNING),
    ("vanity-request-size", vanity(2**28, resources={"limits": {"memory": "2Gi"}}), None),
    ("public-route", PUBLIC, ERROR),
    ("public-route", PUBLIC | NO_ADMIN_ROUTE | {f"{ENV}.addons.nvcfUi.enabled": True}, ERROR),
    ("public-route", PUBLIC | NO_ADMIN_ROUTE, None),
    ("public-route", {f"{ENV}.addons.nvcfUi.enabled": True}, None),
    ("placeholder", {f"{ENV}.global.domain": "GATEWAY_ADDR"}, ERROR),
    ("placeholder", {f"{ENV}.global.helm.sources.repository": "YOUR_ORG/YOUR_TEAM"}, ERROR),
    ("placeholder", {f"{ENV}.global.helm.sources": {"repository": "YOUR_ORG/YOUR_TEAM", "url": "https://a.example"}}, None),
    ("inline-credential", {f"{ENV}.global.helm.sources.password": "hunter2"}, ERROR),
    ("inline-credential", {"nimOperator.values.env": [{"name": "NGC_API_KEY", "value": "hunter2"}]}, ERROR),
    ("inline-credential", {"nimOperator.values.url": "https://me:hunter2@example.com"}, ERROR),
    ("inline-credential", {f"{ENV}.global.helm.sources.password": A}, None),
    ("inline-credential", {"nimOperator.values": {"existingSecret": "a", "authSecret": "b", "tokenPath": "/c"}}, None),
]  # fmt: skip

ON_KUBERNETES = [
    ("kubernetes-range", {CM: "v1.21.1"}, None, "1.32", ERROR),
    ("kubernetes-range", {CM: "v1.21.1"}, None, "v1.35.2-eks-1", None),
    ("kubernetes-range", {CM: "v1.20.3"}, None, "1.36", ERROR),
    ("kubernetes-range", {}, None, "1.38", WARNING),
    ("kubernetes-range", {GPU: "v26.7.0"}, None, "1.32", WARNING),
    ("kubernetes-range", {CM: "v1.18.6"}, {CM: "v1.17.4"}, "1.35", WARNING),
    ("kubernetes-range", {CM: "v1.18.6"}, {CM: "v1.19.6"}, "1.35", ERROR),
    ("kubernetes-range", dict.fromkeys(("certManager", "gpuOperator", "nimOperator")), None, "1.29", ERROR),
    ("kubernetes-range", {}, None, "1.34", WARNING),
    ("kubectl-minor", {}, None, "1.35", WARNING),
    ("kubectl-minor", {f"{ENV}.openbao.migrations.kubectlMinor": "1.36"}, None, "1.35", None),
]

# From the first settings to the second.
STEPS = [
    ("upgrade-path", {CM: "v1.18.6"}, {CM: "v1.20.3"}, ERROR),
    ("upgrade-path", {CM: "v1.19.1"}, {CM: "v1.20.3"}, None),
    ("upgrade-path", {CM: "v1.21.1"}, {CM: "v1.22.0"}, None),
    ("upgrade-path", {GPU: "v25.3.4"}, {GPU: "v26.3.3"}, ERROR),
    ("upgrade-path", {GPU: "v25.10.1"}, {GPU: "v26.3.3"}, None),
    ("upgrade-path", {GPU: "v26.7.0"}, {GPU: "v26.3.3"}, None),
    ("upgrade-path", {NIM: "1.0.1"}, {NIM: "3.0.2"}, ERROR),
    ("upgrade-path", {NIM: "2.0.0"}, {NIM: "3.1.2"}, None),
    ("upgrade-path", both("1.0.2"), both("1.1.1"), ERROR),
    ("upgrade-path", both("1.0.1"), both("1.0.4"), None),
    ("bad-version", both("1.0.4"), both("1.1.0"), ERROR),
    ("bad-version", both("1.1.0"), both("1.1.1"), None),
    ("nvcf-downgrade", both("1.1.1"), both("1.0.4"), ERROR),
    ("nvcf-downgrade", both("1.0.3"), both("1.0.1"), None),
    ("nvcf-manual-hop", both("0.6.1"), both("1.0.1"), ERROR),
    ("nvcf-manual-hop", both("1.0.1"), both("1.0.4"), None),
    ("nvcf-runbook", both("1.0.4"), both("1.1.1"), ERROR),
    ("nvcf-runbook", both("1.1.1"), both("1.1.1"), None),
    ("storage-change", {}, {f"{ENV}.global.storageClass": "gp3"}, ERROR),
    ("storage-change", {}, {f"{ENV}.global.storageSize": "20Gi"}, ERROR),
    ("storage-change", {}, {"nvcf.releases.cassandra.values.cassandra.persistence.size": "20Gi"}, ERROR),
    ("storage-change", {}, {f"{ENV}.global.storageSize": "10240Mi"}, None),
    ("cassandra-replicas", {}, {f"{ENV}.cassandra.replicaCount": 5}, ERROR),
    ("cassandra-replicas", {}, {f"{ENV}.cassandra.replicaCount": 3}, None),
    ("seal-type", {}, {f"{BAO}.autoUnseal.enabled": True}, ERROR),
    ("seal-type", {}, {f"{BAO}.autoUnseal.enabled": False}, None),
    ("cassandra-bitnami", {"nvcf.releases.cassandra.version": "0.17.0"}, {}, ERROR),
    ("cassandra-bitnami", {"nvcf.releases.cassandra.version": "0.18.0"}, {}, None),
    ("stateful-downgrade", {}, {"nvcf.releases.nats.version": "0.8.6"}, ERROR),
    ("stateful-downgrade", {}, {"nvcf.releases.api.version": "1.27.5"}, None),
    ("credential-ignored", {}, {"nvcf.cassandra.servicePassword": A}, ERROR),
    ("credential-ignored", {"nvcf.cassandra.superuserPassword": A}, {"nvcf.cassandra.superuserPassword": B}, ERROR),
    ("credential-ignored", {}, {"nvcf.functionRegistries": [REGISTRY]}, ERROR),
    ("credential-ignored", {}, {"nvcf.sidecarLogin": REGISTRY}, ERROR),
    ("credential-ignored", {"nvcf.releases.cassandra.values.cassandra.dbUser.password": "cassandra"}, {}, None),
    ("credential-ignored", {}, {"logins": [REGISTRY]}, None),
    ("high-availability", both("1.0.4"), {ENV: None}, ERROR),
    ("high-availability", {}, {ENV: None}, ERROR),
    ("high-availability", both("1.0.4"), {f"{ENV}.highAvailability.mode": "preferred"}, None),
    ("high-availability", {ENV: None}, {ENV: None}, None),
    ("protected", {}, {f"{ENV}.nats.enabled": False, "nvcf.protect": False}, ERROR),
    ("protected", {"nvcf.protect": False}, {f"{ENV}.nats.enabled": False}, None),
    ("namespace-change", {}, {"gpuOperator.namespace": "gpus"}, ERROR),
    ("namespace-change", {}, {"gpuOperator.namespace": "gpu-operator"}, None),
    ("cert-manager-swap", {"certManager": None}, {}, ERROR),
    ("cert-manager-swap", NO_CERT_MANAGER, {}, None),
    ("gateway-replacement", {}, {"gateway.name": "other"}, ERROR),
    ("gateway-replacement", {}, PUBLIC, ERROR),
    ("gateway-replacement", {}, {"gateway": None}, ERROR),
    ("gateway-replacement", {}, {"gateway.version": "v1.6.0", "gateway.replicas": 3}, None),
    ("registration-change", {}, {"nvca.clusterName": "other"}, ERROR),
    ("registration-change", {}, {"nvca.registration": {"clusterID": "a", "clusterGroupID": "b"}}, ERROR),
    ("registration-change", {}, {"nvca.region": "US-EAST-1"}, None),
    ("stale-digest", {"certManager.values.image.digest": "sha256:a"}, {"certManager.values.image.digest": "sha256:a", CM: "v1.21.1"}, ERROR),
    ("stale-digest", {"certManager.values.image.digest": "sha256:a"}, {"certManager.values.image.digest": "sha256:b", CM: "v1.21.1"}, None),
    ("unchecked", {}, {"nimOperator": None}, WARNING),
    ("unchecked", {"nimOperator": None}, {}, None),
]  # fmt: skip


@pytest.mark.parametrize(("guard", "settings", "severity"), CONFIGS)
def test_a_config(guard, settings, severity):
    now = situations.of(settings)
    assert situations.severity(guard, now) == severity
    assert "hunter2" not in str(verdict.judge(now))


@pytest.mark.parametrize(("guard", "settings", "earlier", "kubernetes", "severity"), ON_KUBERNETES)
def test_a_kubernetes_version(guard, settings, earlier, kubernetes, severity):
    assert situations.severity(guard, situations.of(settings, earlier, kubernetes)) == severity


@pytest.mark.parametrize(("guard", "earlier", "settings", "severity"), STEPS)
def test_a_step(guard, earlier, settings, severity):
    assert situations.severity(guard, situations.of(settings, earlier)) == severity


@pytest.mark.parametrize(
    ("earlier", "settings", "steps"),
    [
        ({CM: "v1.17.0"}, {CM: "v1.20.1"}, "v1.17.0 -> v1.18.6 -> v1.19.6 -> v1.20.1"),
        ({GPU: "v26.7.0"}, {GPU: "v25.3.4"}, "v26.7.0 -> v26.3.3 -> v25.10.1 -> v25.3.4"),
        ({"nvcf.version": "1.0.1"}, {}, "1.0.1 -> 1.0.4 -> 1.1.1"),
    ],
)
def test_the_message_lists_the_steps(earlier, settings, steps):
    (finding,) = situations.found("upgrade-path", situations.of(settings, earlier))
    assert steps in finding.message


@pytest.mark.parametrize(("password", "severity"), [("ch@ng3m3", ERROR), ("chang3m3", None)])
def test_a_given_password(password, severity):
    now = situations.of({"nvcf.cassandra.servicePassword": A}, known={late.Token("secret", "a"): password})
    assert situations.severity("password-characters", now) == severity


@pytest.mark.parametrize(("gaps", "severity"), [(["global.workerEndpoints.essServiceURL"], ERROR), ([], None)])
def test_what_a_remote_control_plane_lacks(gaps, severity):
    assert situations.severity("split-endpoints", situations.of(REMOTE, remote={"splitGaps": gaps})) == severity


def test_a_waiver_fits_one_transition_only():
    def outcome(goal):
        found = situations.found("upgrade-path", situations.of({CM: goal}, {CM: "v1.18.6"}))
        waived = verdict.waive(found, ["upgrade-path:certManager:v1.18.6..v1.20.3"], report_unused=True)
        return [(finding.id, finding.severity) for finding in waived]

    assert outcome("v1.20.3") == [("upgrade-path", WARNING)]
    assert outcome("v1.21.1") == [("unused-waiver", WARNING), ("upgrade-path", ERROR)]


def test_nvidias_eks_example_passes(reference):
    environment = documents.read_mapping(reference / "nvcf/0.8.0/control-eks-example/environment.yaml")
    now = situations.of({ENV: environment, "cluster.platform": "eks"}, {ENV: environment}, "1.34")
    assert {finding.id for finding in verdict.judge(now) if finding.severity == ERROR} == {"bundle-unavailable"}


def test_a_targeted_update_does_not_count_as_a_stop():
    now = situations.of(both("1.1.1"), both("1.0.1"), memo={"nvcf": {"version": "1.0.4"}})
    assert "1.0.1 -> 1.0.4 -> 1.1.1" in situations.found("upgrade-path", now)[0].message
