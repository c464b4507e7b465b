"""Raw values over presets and typed settings."""

import pytest

from gpu_platform.data import trees
from tests.support import configs, situations

GKE = {"cluster.platform": "gke"}
PULL = {"pullSecrets": [{"name": "ngc"}]}
OWN, PRESET = {"name": "OWN", "value": "1"}, {"name": "RUNTIME_CONFIG_SOURCE", "value": "command"}
IMAGE = "nvcr.io/nim/acme/tiny:1.0.0"
OLD = {"gpuOperator.version": "v25.10.1"}


@pytest.mark.parametrize(
    ("settings", "key", "words"),
    [
        (GKE | {"gpuOperator.values.toolkit.env": [OWN]}, "gpuOperator.values.toolkit.env", "RUNTIME_CONFIG_SOURCE"),
        (GKE | {"gpuOperator.values.toolkit": {"env": None}}, "gpuOperator.values.toolkit.env", "RUNTIME_CONFIG_SOURCE"),
        (PULL | {"gpuOperator.values": {"gds": {"imagePullSecrets": []}, "gfd": {"imagePullSecrets": ["own"]}}}, "gpuOperator.values.gds.imagePullSecrets", "ngc; so do gfd.imagePullSecrets"),
        (PULL | {"certManager.values.global.imagePullSecrets": []}, "certManager.values.global.imagePullSecrets", "ngc"),
        (PULL | {"nim.services.chat": {"image": IMAGE, "spec": {"image": {"pullSecrets": ["own"]}}}}, "nim.services.chat.spec.image.pullSecrets", "ngc"),
        ({"nim.caches.one": {"image": IMAGE, "size": "1Gi", "profiles": ["a"], "spec": trees.nest({"source.ngc.model.profiles": ["b"]})}}, "nim.caches.one.spec.source.ngc.model.profiles", "its a"),
        ({"nvcf.releases.openbao-server.values.openbao.migrations.env": [OWN]}, "nvcf.releases.openbao-server.values.openbao.migrations.env", "DEFAULT_CASSANDRA_PASSWORD"),
        ({"gpuOperator.values.driver.version": "570.1"}, "gpuOperator.values.driver.version", "differs from gpuOperator.driver.version"),
        ({"gpuOperator.driver.enabled": False, "gpuOperator.values.driver.enabled": True}, "gpuOperator.values.driver.enabled", "wins"),
        ({"nimOperator.logging.level": "debug", "nimOperator.values.operator.log.level": "info"}, "nimOperator.values.operator.log.level", "nimOperator.logging"),
    ],
)  # fmt: skip
def test_what_raw_values_undo_is_named(settings, key, words):
    (finding,) = situations.found("overridden", situations.of(settings))
    assert (finding.key, finding.severity) == (key, "warning")
    assert words in finding.message


@pytest.mark.parametrize(
    "settings",
    [
        GKE | {"gpuOperator.values.toolkit.env": [OWN, PRESET]},
        PULL | {"gpuOperator.values.gfd.imagePullSecrets": ["own", "ngc"]},
        {"gpuOperator.values.toolkit.env": [OWN]},
        {"gpuOperator.values.driver": {"enabled": False, "version": "580.126.20"}},
        {"nimOperator.logging.level": "debug", "nimOperator.values.operator.log.encoder": "console"},
    ],
)
def test_raw_values_that_undo_nothing(settings):
    assert not situations.found("overridden", situations.of(settings))


def test_a_nims_variables_add_up_and_its_nulls_are_unset():
    spec = {"env": [OWN, {"name": "B", "value": "raw", "valueFrom": None}], "replicas": None, "expose": None}
    service = {"image": IMAGE, "replicas": 2, "env": {"A": "typed", "B": "typed"}, "spec": spec}
    (planned,) = configs.plan({"nim.services.chat": service}).nim_services
    assert planned.spec["env"] == [{"name": "A", "value": "typed"}, OWN, {"name": "B", "value": "raw"}]
    assert (planned.spec["replicas"], planned.spec["expose"]["service"]["port"]) == (2, 8000)


@pytest.mark.parametrize(
    ("pins", "earlier", "severity"),
    [
        ({"gpuOperator.values.operator.version": "v25.10.1"}, OLD, "error"),
        ({"gpuOperator.values.validator.version": "v25.10.1-ubi9"}, OLD, "error"),
        ({"gpuOperator.values.operator.version": "v25.10.1"}, {}, "warning"),
        ({"gpuOperator.values.operator.version": "v26.3.3"}, OLD, None),
        ({"gpuOperator.values.toolkit.version": "v1.18.0"}, OLD, "warning"),
        ({"gpuOperator.values.toolkit.version": "v1.18.0"}, {}, None),
        ({"gpuOperator.values.driver.version": "580.126.20"}, OLD, None),
        ({"certManager.values.webhook.image.tag": "v1.19.6"}, {"certManager.version": "v1.19.6"}, "error"),
        ({"nimOperator.values.operator.image.tag": "release-3.0"}, {"nimOperator.version": "3.0.2"}, "warning"),
        ({"gateway.version": "v1.6.0", "gateway.values.global.images.envoyGateway.image": "docker.io/envoyproxy/gateway:v1.5.4"}, {"gateway.version": "v1.5.4"}, "error"),
    ],
)  # fmt: skip
def test_a_pin_that_outlives_an_upgrade(pins, earlier, severity):
    assert situations.severity("old-pin", situations.of(pins, pins | earlier)) == severity


@pytest.mark.parametrize(
    ("settings", "severity"),
    [
        ({}, "warning"),
        ({"gpuOperator.values.driver.enabled": False}, None),
        ({"gpuOperator.values.driver.enabled": "off"}, None),
        ({"gpuOperator.values.driver": {"enabled": None}}, "warning"),
        ({"gpuOperator.values.driver.upgradePolicy.autoUpgrade": False}, None),
        ({"gpuOperator.driver.enabled": False, "gpuOperator.values.driver.enabled": True}, "warning"),
    ],
)
def test_an_unpaced_rollout_goes_by_the_effective_values(settings, severity):
    now = situations.of(settings, memo={"gpuOperator": {"paced": True}})
    assert situations.severity("rollout-unpaced", now) == severity
