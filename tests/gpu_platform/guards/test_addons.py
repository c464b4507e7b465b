import dataclasses

import pytest

from gpu_platform.cluster import observed
from gpu_platform.diffs import releases
from gpu_platform.guards import verdict
from tests.support import situations

AGENT = {"repository": "oci://registry.example.com/charts", "version": "1.2.0"}
KAI = {"nvca.environment.addons.kaiScheduler.enabled": True}
PROMETHEUS = {"addons.kube-prometheus-stack.version": "88.5.3"}
LWS = {"addons.lws.version": "0.10.0"}
SETS = "leaderworkersets.leaderworkerset.x-k8s.io"


def added(now, without):
    return {(each.id, each.key) for each in set(verdict.judge(now)) - set(verdict.judge(without))}


@pytest.mark.parametrize(
    "name", ["api", "nats", "cassandra", "openbao-server", "ingress", "eg", "nim-operator", "nvcf"]
)
def test_a_built_ins_name_draws_none_of_its_guards(name):
    own = {f"addons.{name}": AGENT | {"chart": "mine", "namespace": "mine"}}
    older = {f"addons.{name}": own[f"addons.{name}"] | {"version": "9.0.0"}}
    assert added(situations.of(own), situations.of()) == set()
    assert added(situations.of(own, older), situations.of({}, {})) == set()
    assert added(situations.of({}, own), situations.of({}, {})) == {("unchecked", f"addons.{name}")}


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"addons.certs": AGENT | {"chart": "cert-manager"}}, "set certManager in its place"),
        (KAI | {"addons.kai-scheduler": {"version": "0.17.0", "namespace": "kai"}}, "nvca.releases.kai-scheduler"),
        (PROMETHEUS, "Set addons.kube-prometheus-stack.values.crds.enabled to false"),
        (
            {"addons.dra-driver-nvidia-gpu.version": "0.4.0", "gpuOperator.values.gpuCluster.deployCR": True},
            "GPUCluster",
        ),
        ({"addons.kai-scheduler.version": "0.17.0"}, None),
        (PROMETHEUS | {"addons.kube-prometheus-stack.values.crds.enabled": False}, None),
        ({"addons.a": AGENT | {"chart": "redis"}, "addons.b": AGENT | {"chart": "redis"}}, None),
    ],
)
def test_repeating_a_built_in(settings, words):
    found = situations.found("repeats-built-in", situations.of(settings))
    assert [words in str(each) for each in found] == [True] * bool(words)


@pytest.mark.parametrize(("is_owned", "severity"), [(True, "error"), (False, None)])
def test_a_crd_of_two_releases_is_refused_if_one_owns_it(is_owned, severity):
    crds = {"a/a": {"x.example.com": False}, "cert-manager/cert-manager": {"x.example.com": is_owned}}
    assert situations.severity("repeats-built-in", situations.of({"addons.a": AGENT}, _crds=crds)) == severity


def test_a_waiver_lasts_for_the_add_ons_own_version():
    (finding,) = situations.found("repeats-built-in", situations.of(PROMETHEUS | LWS))
    assert finding.token.endswith("@88.5.3")


def test_an_unknown_chart_needs_a_source():
    assert situations.severity("chart", situations.of({"addons.a.version": "1.0.0"})) == "error"
    assert not situations.found("chart", situations.of({"addons.a.version": "1.0.0", "charts.folder": "charts"}))


@pytest.mark.parametrize(
    ("after", "expected"),
    [
        ({"a": AGENT | {"namespace": "other"}}, {("namespace-change", "addons.a.namespace")}),
        ({"a": AGENT | {"releaseName": "other"}}, {("namespace-change", "addons.a.releaseName")}),
        ({"a": AGENT | {"chart": "other"}}, {("chart-change", "addons.a.chart")}),
        ({"b": AGENT | {"chart": "a", "namespace": "a", "releaseName": "a"}}, set()),
    ],
)
def test_moving_and_renaming(after, expected):
    assert added(situations.of({"addons": after}, {"addons.a": AGENT}), situations.of({}, {})) == expected


def test_a_release_does_not_pass_between_a_bundle_and_an_add_on():
    own = {"addons.kai-scheduler.version": "0.17.1"}
    assert situations.severity("duplicate-release", situations.of(own, KAI)) == "error"
    assert situations.severity("duplicate-release", situations.of(KAI, own)) == "error"


@pytest.mark.parametrize(
    ("item", "severity"),
    [
        ({"kind": "PersistentVolumeClaim"}, "error"),
        ({"kind": "StatefulSet", "spec": {"volumeClaimTemplates": [{}]}}, None),
        (
            {
                "kind": "StatefulSet",
                "spec": {
                    "volumeClaimTemplates": [{}],
                    "persistentVolumeClaimRetentionPolicy": {"whenDeleted": "Delete"},
                },
            },
            "error",
        ),
    ],
)
def test_an_upgrade_that_deletes_a_volume(item, severity):
    evidence = situations.evidence("lws-system/lws", None, item, removed=(f"{item['kind']} a",))
    assert situations.severity("data-loss", situations.on_cluster(LWS, LWS, [evidence])) == severity


@pytest.mark.parametrize(
    ("notes", "users", "shipped", "severity"),
    [
        ({}, [observed.Resource(name="LeaderWorkerSet a/b")], {}, "error"),
        ({}, [], {SETS: False}, "error"),
        ({}, [], {}, None),
        ({"helm.sh/resource-policy": "keep"}, [observed.Resource(name="LeaderWorkerSet a/b")], {SETS: False}, None),
    ],
)
def test_an_upgrade_that_deletes_a_crd(notes, users, shipped, severity):
    evidence = situations.evidence("lws-system/lws", None, removed=(f"CustomResourceDefinition {SETS}",))
    crds = {SETS: observed.Resource(name=SETS, body={"metadata": {"annotations": notes}})}
    now = situations.on_cluster(LWS, LWS, [evidence], crds=crds, dependants={"lws-system/lws": users})
    assert situations.severity("data-loss", dataclasses.replace(now, _crds={"lws-system/lws": shipped})) == severity


@pytest.mark.parametrize(("runs", "restarts", "warns"), [(True, (), True), (False, (), False), (True, ("a",), False)])
def test_what_the_nim_operator_would_miss(runs, restarts, warns):
    diff = releases.Diff(release="nim-operator/nim-operator", action="upgrade", chart="c", restarts=restarts)
    evidence = releases.Evidence(diff, {}, {"a": {"kind": "Deployment", "apiVersion": "apps/v1"}})
    operators = {"k8s-nim-operator": [observed.Resource(name="Deployment nim/operator")] * runs}
    now = situations.on_cluster(LWS, {}, [evidence], operators=operators)
    found = situations.found("nim-operator-restart", dataclasses.replace(now, _crds={"lws-system/lws": {SETS: False}}))
    assert [each.next_step.partition("run: ")[2] for each in found] == [
        "kubectl rollout restart deployment/operator -n nim"
    ] * warns
