import gzip

import pytest

from gpu_platform.cluster import observed
from gpu_platform.data import documents
from gpu_platform.plans import nim
from tests.support import configs, situations

ERROR, WARNING = "error", "warning"
CACHE, LLM = "nim.caches.a", "nim.services.llm"
BASE = {CACHE: {"image": "nvcr.io/nim/a:1", "size": "1Gi"}, LLM: {"image": "nvcr.io/nim/a:1", "cache": "a"}}
SCALED = {f"{LLM}.autoscale": {"minReplicas": 2, "maxReplicas": 4}}
TWO, NEW_IMAGE = {f"{LLM}.replicas": 2}, {f"{LLM}.image": "nvcr.io/nim/a:2"}


@pytest.mark.parametrize(
    ("guard", "earlier", "settings", "severity"),
    [
        ("needs-nim-operator", {}, {"nimOperator": None}, ERROR),
        ("nim-spec", {}, SCALED, None),
        ("nim-spec", {}, SCALED | TWO, ERROR),
        ("nim-spec", {}, SCALED | TWO | {"nimOperator.version": "2.0.2"}, WARNING),
        ("nim-spec", {}, {f"{LLM}.cache": "b"}, ERROR),
        ("nim-deprecated", {}, {f"{LLM}.spec.expose.ingress.enabled": True}, WARNING),
        ("nim-downtime", {}, NEW_IMAGE, WARNING),
        ("nim-downtime", {"nimOperator.version": "3.0.2"}, {}, WARNING),
        ("nim-downtime", TWO, TWO | NEW_IMAGE, None),
        ("nim-downtime", TWO, {}, None),
        ("nim-cache-change", {}, {f"{CACHE}.image": "nvcr.io/nim/a:2"}, ERROR),
        ("protected", {}, {"nim": None}, ERROR),
        ("protected", {"nim.protect": False}, {"nim": None}, None),
    ],
)
def test_a_step(guard, earlier, settings, severity):
    assert situations.severity(guard, situations.on_cluster(BASE | settings, BASE | earlier)) == severity


def test_someone_elses_service_is_not_overwritten_and_its_old_fields_are_named():
    metadata = {"name": "llm", "namespace": "nim-service"}
    theirs = observed.resource(
        "NIMService", {"kind": "NIMService", "metadata": metadata, "spec": {"podAffinity": {"a": 1}}}
    )
    now = situations.on_cluster(BASE, {"nimOperator.version": "3.0.2"}, nim=observed.Nim([theirs]))
    assert situations.severity("already-installed", now) == ERROR
    assert "NIMService nim-service/llm uses spec.podAffinity" in situations.found("nim-deprecated", now)[0].message


def live(name, spec, **metadata):
    metadata |= {"name": name, "namespace": "nim-service"}
    return observed.resource("NIMService", {"kind": "NIMService", "metadata": metadata, "spec": spec})


@pytest.mark.parametrize(("owner", "severity"), [(None, ERROR), ("other", ERROR), ("p", None)])
def test_a_pipeline_takes_over_no_service(owner, severity):
    owners = [{"kind": "NIMPipeline", "name": owner}] if owner else []
    there = live("e", {}, ownerReferences=owners, labels={"gpu-platform/workload": "true"})
    now = situations.on_cluster(BASE | {"nim.pipelines.p.services.e": BASE[LLM]}, BASE, nim=observed.Nim([there]))
    assert situations.severity("already-installed", now) == severity


@pytest.mark.parametrize(("labels", "count"), [({}, 1), ({"gpu-platform/workload": "true"}, 0)])
def test_the_old_default_of_replicas_is_for_its_owner_to_remove(labels, count):
    there = live("e", {"replicas": 1, "scale": {"enabled": True}}, labels=labels)
    now = situations.on_cluster(BASE, {"nimOperator.version": "2.0.2"}, nim=observed.Nim([there]))
    found = situations.found("resource-misfit", now)
    assert [(each.severity, "kubectl patch nimservice e" in each.message) for each in found] == [
        (WARNING, True)
    ] * count


GPU, MIG = "nvidia.com/gpu", "nvidia.com/mig-2g.20gb"


@pytest.mark.parametrize(
    ("own", "resources", "limits"),
    [
        ({}, {"limits": {"cpu": 2}}, {"cpu": 2, GPU: 1}),
        ({}, {"limits": {MIG: 1}}, {MIG: 1}),
        ({}, {"limits": {"nvidia.com/pgpu": 1}}, {"nvidia.com/pgpu": 1}),
        ({}, {"limits": {f"{GPU}.shared": 1}}, {f"{GPU}.shared": 1}),
        ({}, {"requests": {GPU: 4}}, {GPU: 4}),
        ({"gpus": 1}, {"limits": {MIG: 1}}, {MIG: 1, GPU: 1}),
    ],
)
def test_the_default_gpu_gives_way_to_the_specs_own(own, resources, limits):
    (service,) = configs.plan({LLM: BASE[LLM] | own | {"spec": {"resources": resources}}}).nim_services
    assert service.spec["resources"]["limits"] == limits


@pytest.mark.parametrize(("settings", "has_one"), [({}, False), (TWO, True), (SCALED, True)])
def test_several_replicas_get_a_budget(settings, has_one):
    (service,) = configs.plan(BASE | settings).workloads[1].services
    assert bool(nim.budget(service)) == has_one


@pytest.mark.parametrize("version", ["2.0.2", "3.0.2", "3.1.2"])
def test_against_the_real_crds(reference, version):
    schemas = {}
    for kind in ("NIMCache", "NIMService", "NIMPipeline"):
        (crd,) = documents.load_manifests(
            gzip.decompress((reference / f"crds/nim-operator/v{version}/{kind.lower()}s.yaml.gz").read_bytes())
        )
        schemas[kind] = crd["spec"]["versions"][0]["schema"]["openAPIV3Schema"]["properties"]["spec"]
    usual = BASE | {"nim.apiKey.secretRef": "k", f"{CACHE}.profiles": ["p"], f"{LLM}.env.A": 1, f"{LLM}.profile": "p"}
    usual["nim.pipelines.p.services.e"] = {"image": "a/e:1", "autoscale": {"maxReplicas": 2}}

    def found(settings):
        return [
            f"{each.key}: {each.found}"
            for each in situations.found(
                "nim-spec", situations.on_cluster(usual | settings, nim=observed.Nim([], schemas))
            )
        ]

    assert not found({})
    assert found({f"{LLM}.spec.nodeSelecter.a": "b"}) == [
        f"{LLM}.spec.nodeSelecter: the NIMService CRD of 3.1.2 says that this is not a field; did you mean nodeSelector?"
    ]
    assert found({f"{LLM}.spec.userID": "me"}) == [
        f"{LLM}.spec.userID: the NIMService CRD of 3.1.2 says that this must be of type integer"
    ]
    assert bool(found({f"{LLM}.spec.priorityClassName": "high"})) == (version != "3.1.2")
