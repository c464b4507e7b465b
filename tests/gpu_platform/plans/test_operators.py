import json

import pytest

from gpu_platform.data import trees
from tests.support import configs

GKE, NO_DRIVER = {"cluster.platform": "gke"}, {"gpuOperator.driver.enabled": False}
PULL = {"pullSecrets": [{"name": "ngc"}]}
OWN_TLS = {"mode": "secret", "secret": {"name": "tls", "caBundle": "Q0E="}}
ISSUED = {"mode": "cert-manager", "certManager": {"issuerType": "clusterissuer", "issuerName": "ca"}}


@pytest.mark.parametrize(
    ("settings", "name", "path", "value"),
    [
        ({}, "cert-manager", "crds", {"enabled": True, "keep": True}),
        ({}, "gpu-operator", "driver.version", "580.126.20"),
        ({}, "gpu-operator", "operator.upgradeCRD", False),
        ({}, "nim-operator", "operator.upgradeCRD", False),
        ({}, "nim-operator", "operator.image.tag", "v3.1.2"),
        (PULL, "cert-manager", "global.imagePullSecrets", [{"name": "ngc"}]),
        (PULL, "gpu-operator", "toolkit.imagePullSecrets", ["ngc"]),
        (PULL, "gpu-operator", "node-feature-discovery.imagePullSecrets", [{"name": "ngc"}]),
        (PULL, "nim-operator", "operator.image.pullSecrets", ["ngc"]),
        ({}, "nim-operator", "operator.image.pullSecrets", None),
        ({"cluster.platform": "eks"}, "cert-manager", "webhook.securePort", 10260),
        (GKE, "gpu-operator", "toolkit.installDir", None),
        (GKE | NO_DRIVER, "gpu-operator", "hostPaths.driverInstallDir", "/home/kubernetes/bin/nvidia"),
        ({"cluster.platform": "aks"}, "gpu-operator", "toolkit.enabled", None),
        ({"cluster.platform": "aks"} | NO_DRIVER, "gpu-operator", "toolkit.enabled", False),
        ({"cluster.platform": "openshift"}, "gpu-operator", "platform.openshift", True),
        ({"cluster.platform": "tkgs"}, "nim-operator", "operator.podSecurityContext.seccompProfile.type", "RuntimeDefault"),
        ({"nimOperator.logging.level": "debug"}, "nim-operator", "operator.log", {"level": "debug"}),
        ({"nimOperator.resources.limits.cpu": 2}, "nim-operator", "operator.resources.limits.cpu", 2),
        ({"nimOperator.admissionController.tls": OWN_TLS}, "nim-operator", "operator.admissionController.tls", OWN_TLS),
        ({"nimOperator.admissionController.tls": ISSUED}, "nim-operator", "operator.admissionController.tls", ISSUED),
        ({"nimOperator.replicas": 2, "nimOperator.values.operator.replicas": 3}, "nim-operator", "operator.replicas", 3),
    ],
)  # fmt: skip
def test_values(settings, name, path, value):
    assert trees.get(configs.release(name, settings).values, path) == value


def test_versions_get_the_vendors_spelling():
    plan = configs.plan({"certManager.version": " 1.20.3 ", "nimOperator.version": "v3.1.2"})
    assert [release.chart.version for release in plan.releases] == ["v1.20.3", "v26.3.3", "3.1.2"]


def test_what_is_external_is_neither_installed_nor_needed():
    plan = configs.plan({"gpuOperator.external": True})
    assert [(r.name, r.needs) for r in plan.releases] == [
        ("cert-manager", ()),
        ("nim-operator", ("cert-manager/cert-manager",)),
    ]


def test_only_gke_gets_quotas():
    assert not configs.plan().parts["gpuOperator"].objects
    quotas = [found for part in configs.plan(GKE).parts.values() for found in part.objects]
    assert [quota["metadata"]["namespace"] for quota in quotas] == ["gpu-operator", "nim-operator"]


@pytest.mark.parametrize(
    ("component", "values", "key"),
    [
        ("certManager", {"crds": {"keep": False}}, "crds.keep"),
        ("certManager", {"crds": {"keep": None}}, "crds.keep"),
        ("certManager", {"crds": None}, "crds.keep"),
        ("gpuOperator", {"operator": {"cleanupCRD": True}}, "operator.cleanupCRD"),
        ("gpuOperator", {"operator": {"cleanupCRD": "yes"}}, "operator.cleanupCRD"),
    ],
)
def test_raw_values_cannot_endanger_crds(component, values, key):
    assert configs.refusal({f"{component}.values": values}).key == f"{component}.values.{key}"


@pytest.mark.parametrize(
    ("component", "values"),
    [
        ("certManager", {"installCRDs": True}),
        ("certManager", {"crds": {"enabled": False, "keep": True}}),
        ("gpuOperator", {"operator": {"upgradeCRD": True}}),
        ("gpuOperator", {"operator": {"upgradeCRD": None}, "driver": {"enabled": "on"}}),
        ("nimOperator", {"operator": {"upgradeCRD": True}}),
    ],
)
def test_a_switch_for_what_we_do_anyway_changes_nothing(component, values):
    given, plain = (configs.plan(settings).releases for settings in ({f"{component}.values": values}, {}))
    assert [release.values for release in given] == [release.values for release in plain]


@pytest.mark.parametrize(
    ("values", "key"),
    [
        ({"driver": {"enabled": False}}, "gpuOperator.driver.version"),
        ({"driver": {"enabled": "no"}}, "gpuOperator.driver.version"),
        ({"driver": {"version": None}}, "gpuOperator.driver.version"),
        ({"driver": {"upgradePolicy": None}}, "gpuOperator.values.driver.upgradePolicy.autoUpgrade"),
    ],
)
def test_a_rollout_goes_by_the_effective_values(values, key):
    assert configs.refusal({"gpuOperator.rollout.canary": 1, "gpuOperator.values": values}).key == key


def test_the_mirror_reaches_every_chart():
    releases = configs.plan({"mirror": "mirror.example:5000/gpu"}).releases
    assert {release.chart.repository for release in releases} == {"oci://mirror.example:5000/gpu/charts"}


@pytest.mark.parametrize("version", ["v25.10.1", "v26.3.3", "v26.7.0"])
def test_the_mirror_reaches_every_image_of_the_real_values(reference, version):
    defaults = json.loads((reference / "crds/gpu-operator" / version / "values.json").read_text())
    ours = configs.release("gpu-operator", {"mirror": "mirror.example", "gpuOperator.version": version}).values
    sources = {path: leaf for path, leaf in trees.leaves(defaults) if path[-1] == "repository" and leaf}
    assert len(sources) > 15
    for path, source in sources.items():
        assert trees.get(ours, path) == source.replace("nvcr.io", "mirror.example")
