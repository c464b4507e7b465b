"""What goes wrong on NVCF's first day. Each guard has a case where it fires, and a near miss."""

import dataclasses

import pytest

from gpu_platform import catalog
from gpu_platform.cluster import observed
from gpu_platform.data import trees
from gpu_platform.nvcf import split
from tests.support import configs, situations

ERROR, WARNING = "error", "warning"
ENV, API = "nvcf.environment", "nvcf.releases.api.values.api"
ROUTES, ENDPOINTS = f"{ENV}.ingress.gatewayApi.routes", f"{ENV}.global.workerEndpoints"
TYPES = "env.NVCF_REGISTRIES_ACCOUNT_PROVISIONING_ARTIFACT_TYPES"
DISCOVERY = "openbao.migrations.issuerDiscovery.enabled"
METRICS = f"{ENV}.victoriaMetrics.server.persistentVolume"
EKS, LLM, HA = {"cluster.platform": "eks"}, {f"{ENV}.addons.llm.enabled": True}, f"{ENV}.highAvailability.mode"
PROXY = {f"{ENV}.workerCallbackProxy": {"enabled": True, "workerDomain": "workers.example.com"}}
REMOTE = {"nvcf": None, "gateway": None, "nvca.controlPlane": "control"}
ALONE = {"nvca": None} | configs.REACHABLE
NO_FIXED_ADDRESS = {f"{ENDPOINTS}.invocationServiceURL": None}
TOKEN_ROLE = {"certManager.values.extraObjects": ["rules: [{resources: [serviceaccounts/token]}]"]}


def registries(*types):
    login = {"host": "nvcr.io", "username": "u", "password": {"secretRef": "a"}}
    return {"nvcf.functionRegistries": [login | {"artifactTypes": each.split("+")} for each in types]}


def both(version):
    return {"nvcf.version": version, "nvca.version": version}


CONFIGS = [
    ("account-registries", {}, None),
    ("account-registries", registries("CONTAINER"), ERROR),
    ("account-registries", registries("CONTAINER", "HELM"), None),
    ("account-registries", registries("HELM+CONTAINER"), None),
    ("account-registries", registries("CONTAINER", "CONTAINER+HELM"), ERROR),
    ("account-registries", registries("CONTAINER", "HELM", "MODEL+RESOURCE"), None),
    ("account-registries", registries("CONTAINER+MODEL", "HELM"), ERROR),
    ("account-registries", registries("CONTAINER+HELM+MODEL"), WARNING),
    ("account-registries", registries("CONTAINER") | {f"{API}.{TYPES}": "CONTAINER"}, None),
    ("account-registries", registries("CONTAINER") | {f"{ENV}.api.{TYPES}": "CONTAINER"}, None),
    ("account-registries", registries("CONTAINER+HELM") | {f"{API}.{TYPES}": "CONTAINER"}, ERROR),
    ("account-registries", registries("CONTAINER") | {f"{API}.accountBootstrap.enabled": False}, None),
    ("account-registries", {f"{API}.accountBootstrap.registryCredentials": [{"artifactTypes": ["helm"]}]}, ERROR),
    ("issuer-discovery", EKS, ERROR),
    ("issuer-discovery", {"cluster.platform": "openshift"}, None),
    ("issuer-discovery", EKS | {f"{ENV}.{DISCOVERY}": True}, None),
    ("issuer-discovery", EKS | {f"nvcf.releases.openbao-server.values.{DISCOVERY}": True}, None),
    ("issuer-discovery", EKS | {f"{ENV}.{DISCOVERY}": True, f"nvcf.releases.openbao-server.values.{DISCOVERY}": False}, ERROR),
    ("storage-class", {f"{ENV}.global.storageClass": "gp3"}, WARNING),
    ("storage-class", {f"{ENV}.global.storageClass": "gp3", f"{METRICS}.storageClass": "gp3"}, None),
    ("storage-class", {f"{ENV}.global.storageClass": "gp3", f"{METRICS}.enabled": False}, None),
    ("pull-secret-unused", {"pullSecrets": [{"name": "a"}], f"{ENV}.global.imagePullSecrets": []}, WARNING),
    ("pull-secret-unused", {"pullSecrets": [{"name": "a"}], f"{ENV}.global.imagePullSecrets": [{"name": "a"}]}, None),
    ("pull-secret-unused", {"pullSecrets": [{"name": "a"}]}, None),
    ("split-endpoints", ALONE | NO_FIXED_ADDRESS, WARNING),
    ("split-endpoints", ALONE | NO_FIXED_ADDRESS | PROXY, None),
    ("split-endpoints", ALONE | {f"{ROUTES}.ess.enabled": False}, WARNING),
    ("split-endpoints", ALONE | {f"{ROUTES}.nvctApi.grpc.enabled": False}, WARNING),
    ("split-endpoints", ALONE | {f"{ROUTES}.ess.enabled": False, "nvcf.releases.ingress.values.nvcfGatewayRoutes.routes.ess.enabled": True}, None),
    ("split-endpoints", ALONE | {f"{API}.env.NVCF_FQDN": "http://api.nvcf.svc:8080"}, WARNING),
    ("split-endpoints", ALONE | {f"{ENDPOINTS}.grpcProxyWorkerConnectURL": "http://grpc.example.com"}, WARNING),
    ("split-endpoints", REMOTE | {"nvca.releases.nvca-operator.values.selfManaged.natsURL": "nats://n.n.svc:4222"}, ERROR),
    ("single-replica", configs.REACHABLE | {HA: "enforced"}, WARNING),
    ("single-replica", configs.REACHABLE, None),
    ("single-replica", configs.REACHABLE | NO_FIXED_ADDRESS | PROXY | {HA: "enforced"}, None),
    ("worker-trust", LLM, WARNING),
    ("worker-trust", LLM | {f"{ENV}.addons.llm.pki.mode": "existingSecret"}, None),
    ("worker-trust", LLM | {"nvca.environment.agentConfig.mergeConfig": "workload: {transportTLS: {trustMode: bundle}}"}, None),
    ("worker-trust", LLM | {"nvca.environment.agentConfig.mergeConfig": "workload: ["}, WARNING),
    ("worker-trust", PROXY, WARNING),
    ("worker-trust", PROXY | {f"{ENV}.workerCallbackProxy.tls.frontend.certificate.issuerRef.name": "public"}, None),
    ("worker-trust", PROXY | {"nvca.environment.global.nvcaOperator.agent.workerCallbackCaPem": "a"}, None),
]  # fmt: skip

# From the first settings to the second.
STEPS = [
    ("account-registries", registries("CONTAINER"), registries("CONTAINER"), WARNING),
    ("issuer-discovery", EKS, EKS, WARNING),
    ("issuer-discovery", EKS | {f"{ENV}.{DISCOVERY}": True}, EKS, ERROR),
    ("storage-class", {f"{ENV}.global.storageClass": "gp3"}, {f"{ENV}.global.storageClass": "gp3"}, None),
    ("storage-change", {}, {f"{METRICS}.storageClass": "gp3"}, ERROR),
    ("storage-change", {}, {f"{METRICS}.size": "32Gi"}, ERROR),
    ("storage-change", {}, {f"{METRICS}.size": "16Gi"}, None),
    ("storage-change", {f"{METRICS}.enabled": False}, {METRICS: {"enabled": False, "size": "32Gi"}}, None),
    ("nvcf-runbook", both("1.0.5"), both("1.1.1"), ERROR),
    ("nvcf-runbook", both("1.0.4"), both("1.1.2"), ERROR),
    ("nvcf-runbook", both("1.1.1"), both("1.1.2"), None),
    ("nvcf-runbook", both("1.0.4"), both("1.0.5"), None),
    ("plane-order", both("1.0.5"), both("1.0.5") | {"nvca.version": "1.1.1"}, ERROR),
    ("protected", {}, both("1.2.0"), None),
    ("protected", {}, both("1.2.0") | {f"{ENV}.nats.enabled": False}, ERROR),
    ("protected", {}, both("1.2.0") | {"nvcf.releases.nats.enabled": False}, ERROR),
    ("old-pin", both("1.0.4"), {f"{ENV}.addons.vanityGateway.image.tag": ""}, None),
]  # fmt: skip


@pytest.mark.parametrize(("guard", "settings", "severity"), CONFIGS)
def test_a_config(guard, settings, severity):
    assert situations.severity(guard, situations.of(settings)) == severity


@pytest.mark.parametrize(("guard", "earlier", "settings", "severity"), STEPS)
def test_a_step(guard, earlier, settings, severity):
    assert situations.severity(guard, situations.of(settings, earlier)) == severity


def with_whole_bundle(now):
    parts = {key: dataclasses.replace(part, complete=True) for key, part in now.plan.parts.items()}
    return dataclasses.replace(now, plan=dataclasses.replace(now.plan, parts=parts))


@pytest.mark.parametrize(
    ("earlier", "settings", "severity"),
    [
        (None, LLM, None),
        (None, {"certManager.namespace": "certs"}, None),
        (None, LLM | {"certManager.namespace": "certs"}, ERROR),
        (None, PROXY | {"certManager.values.serviceAccount.name": "other"}, ERROR),
        (LLM | {"certManager.namespace": "certs"}, LLM | {"certManager.namespace": "certs"}, WARNING),
        (None, LLM | {"certManager.version": "v1.21.1"}, ERROR),
        (None, LLM | {"certManager.version": "v1.21.1"} | TOKEN_ROLE, None),
        (LLM, LLM | {"certManager.version": "v1.21.1"}, ERROR),
        (LLM | {"certManager.version": "v1.21.0"}, LLM | {"certManager.version": "v1.21.1"}, None),
    ],
)
def test_the_managed_issuer_needs_cert_managers_own_token(earlier, settings, severity):
    assert situations.severity("managed-issuer", with_whole_bundle(situations.of(settings, earlier))) == severity


@pytest.mark.parametrize(("namespace", "severity"), [("certs", ERROR), ("cert-manager", None)])
def test_a_cert_manager_that_is_not_ours_is_found_on_the_cluster(namespace, severity):
    running = observed.resource("Deployment", {"metadata": {"name": "cert-manager", "namespace": namespace}})
    now = situations.on_cluster(LLM | {"certManager": {"external": True}}, operators={"cert-manager": [running]})
    assert situations.severity("managed-issuer", with_whole_bundle(now)) == severity


@pytest.mark.parametrize(
    ("kubernetes", "severity"), [("v1.35.2-eks-1a", ERROR), ("v1.35.1-gke.9", ERROR), ("v1.35.2", None)]
)
def test_a_cloud_is_known_by_its_version_too(kubernetes, severity):
    assert situations.severity("issuer-discovery", situations.of(kubernetes=kubernetes)) == severity


def test_credentials_that_the_api_has_taken_stop_no_update():
    same = registries("CONTAINER")
    assert not situations.found("account-registries", situations.on_cluster(same, same))
    upgraded = [situations.evidence("nvcf/api", None)]
    assert situations.severity("account-registries", situations.on_cluster(same, same, upgraded)) == WARNING


def test_the_accounts_finding_gives_a_setting_that_ends_it():
    (finding,) = situations.found("account-registries", situations.of(registries("CONTAINER")))
    key, value = finding.next_step.split()[-2:]
    assert not situations.found("account-registries", situations.of(registries("CONTAINER") | {key: value}))


@pytest.mark.parametrize(("earlier", "severity"), [(None, ERROR), (REMOTE, WARNING)])
def test_gaps_of_the_control_plane_stop_only_a_new_gpu_cluster(earlier, severity):
    now = situations.of(REMOTE, earlier, remote={"splitGaps": ["ingress.gatewayApi.routes.ess.enabled"]})
    assert situations.severity("split-endpoints", now) == severity


def test_a_gpu_cluster_elsewhere_learns_what_to_trust():
    control = configs.plan(LLM | PROXY, situations.BASE).parts["nvcf"]
    now = situations.of(REMOTE, remote={"privateCas": split.private_cas(control.environment, control.releases)})
    assert [finding.key.rpartition(".")[2] for finding in situations.found("worker-trust", now)] == [
        "trustBundle",
        "workerCallbackCaPem",
    ]


@pytest.mark.parametrize(
    ("release", "settings", "key"),
    [
        ("nats-system/nats", {}, f"{ENV}.global.storageClass"),
        ("monitoring/victoria-metrics", {}, f"{METRICS}.storageClass"),
        (
            "monitoring/victoria-metrics",
            {"nvcf.releases.victoria-metrics.values.server.persistentVolume.storageClassName": "a"},
            "nvcf.releases.victoria-metrics.values.server.persistentVolume.storageClassName",
        ),
    ],
)
def test_a_missing_storage_class_names_the_key_that_the_release_reads(release, settings, key):
    claim = situations.evidence(release, {"kind": "PersistentVolumeClaim", "spec": {}})
    (finding,) = situations.found("storage-class", situations.on_cluster(settings, evidence=[claim]))
    assert (finding.severity, finding.key) == (ERROR, key)


@pytest.mark.parametrize(("region", "severity"), [("us-east-1", WARNING), ("us-west-1", None)])
def test_a_new_region_for_the_agent_is_announced(region, severity):
    settings = {"nvca.releases.nvca-operator.values.selfManaged.region": region}
    assert situations.severity("agent-region", situations.on_cluster(settings, {})) == severity


def test_an_unlisted_start_walks_the_runbook_of_the_version_before_it():
    first_step = {"nvcf.version": "1.1.1", "nvcf.previous.version": "1.0.5", "nvcf.step": "dependencies"}
    (skipped,) = situations.found("nvcf-runbook", situations.of(both("1.1.1"), both("1.0.5")))
    assert "nvcf.previous.version=1.0.5 --plaintext nvcf.step=dependencies" in skipped.next_step
    assert not situations.found("nvcf-runbook", situations.of(both("1.0.5") | first_step, both("1.0.5")))


def test_cassandra_gets_one_seed_before_it_grows():
    one = {f"{ENV}.cassandra.replicaCount": 1, "nvca.version": "1.0.4"}
    step = {"nvcf.previous.version": "1.0.4", "nvcf.step": "dependencies", HA: "preferred"}
    (finding,) = situations.found("manual-step", situations.of(one | step, one | both("1.0.4")))
    order = ["Save the migration ledger", "only seed", "Scale", "system_auth", "compare its ledger"]
    assert sorted(order, key=finding.next_step.index) == order


@pytest.mark.parametrize(
    ("drivers", "severity"), [({"ebs.csi.aws.com"}, WARNING), ({"smb.csi.k8s.io"}, None), (None, None)]
)
def test_a_gpu_cluster_needs_the_smb_driver(drivers, severity):
    assert situations.severity("smb-driver", situations.on_cluster(csi_drivers=drivers)) == severity


@pytest.mark.parametrize("depth", range(1, 6))
def test_nulls_in_the_values_that_guards_read_are_judged(depth):
    releases = {}
    for places in catalog.hazards().forwarded.keys.values():
        for name, path in places.items():
            values = None
            for key in reversed(path.split(".")[:depth]):
                values = {key: values}
            releases = trees.merge(releases, {name: {"values": values}})
    assert situations.found("bundle-unavailable", situations.of(EKS | LLM | {"nvcf.releases": releases}, {}))
