import base64
import dataclasses

import pytest

from gpu_platform._manifests import changes, owners
from gpu_platform.cluster import observed
from gpu_platform.guards import _manifests, verdict
from gpu_platform.reviews import _manifests as looking
from tests.support import situations


def item(kind, name="a", namespace=None, api="v1", **rest):
    return {"apiVersion": api, "kind": kind, "metadata": {"name": name, "namespace": namespace}, **rest}


def keys(guard, now):
    return [finding.key for finding in situations.found(guard, now)]


def change(action, body, **rest):
    live = body | {"metadata": body["metadata"] | {"uid": "12345678-9"}}
    return changes.Change(action=action, id="id", name=f"{body['kind']} a", sent=body, live=live, **rest)


CLAIM, CLASS = item("PersistentVolumeClaim"), item("StorageClass", "fast", api="storage.k8s.io/v1")
LOGIN = [{"name": "a", "login": {"host": "nvcr.io", "username": "u", "password": {"secretRef": "p"}}}]


@pytest.mark.parametrize(
    ("entries", "more", "expected"),
    [
        ({"a": item("Secret"), "b": item("Secret", namespace="default")}, {}, ["manifests.b"]),
        ({"a": item("Secret"), "b": item("Secret", namespace="team"), "c": item("ConfigMap")}, {}, []),
        ({"a": item("Secret", namespace="cert-manager")}, {"pullSecrets": LOGIN}, ["manifests.a"]),
        ({"a": item("Secret", namespace="team")}, {"pullSecrets": LOGIN}, []),
        ({"a": item("Namespace", "cert-manager")}, {}, []),
    ],
)
def test_an_object_has_one_place(entries, more, expected):
    assert keys("duplicate-object", situations.of({"manifests": entries, **more})) == expected


def test_an_object_of_a_component_or_a_release_is_not_declared_again():
    gateway = situations.of().plan.parts["gateway"].resources[-1]
    evidence = situations.evidence("cert-manager/cert-manager", item("ConfigMap"))
    entries = {"gateway": gateway, "notes": item("ConfigMap", namespace="cert-manager")}
    now = situations.on_cluster({"manifests": entries}, evidence=[evidence])
    assert keys("duplicate-object", now) == ["manifests.gateway", "manifests.notes"]


PEM = base64.b64encode(b"-----BEGIN EC PRIVATE KEY-----").decode()


@pytest.mark.parametrize(
    ("content", "refused"),
    [
        ({"stringData": {"password": "hunter2"}}, 1),
        ({"stringData": {"key": "hunter2"}}, 1),
        ({"data": {"identity": PEM}}, 1),
        ({"stringData": {"username": "team", "ca.crt": "text", "password": {"secretRef": "p"}}}, 0),
    ],
)
def test_a_credential_typed_into_a_secret_is_refused(content, refused):
    assert len(keys("inline-credential", situations.of({"manifests.a": item("Secret", **content)}))) == refused


def test_a_waiver_about_one_manifest_outlasts_a_change_to_another():
    one = {"manifests.version": item("Secret", stringData={"password": "hunter2"})}
    alone, beside = (
        situations.found("inline-credential", situations.of(one | more)) for more in ({}, {"manifests.b": CLAIM})
    )
    assert alone[0].token == beside[0].token


def test_with_no_cluster_a_removed_claim_is_refused_and_a_renamed_entry_is_not():
    before = {"manifests.a": CLAIM}
    assert situations.severity("manifest-data", situations.of({}, before)) == "error"
    assert not keys("manifest-data", situations.of({"manifests.b": CLAIM}, before))
    assert not keys("manifest-data", situations.of({"allow": ["manifest-data:PersistentVolumeClaim/a@1"]}, before))


@pytest.mark.parametrize(
    ("decided", "guard", "permit"),
    [
        (change("delete", CLAIM, holds="a volume"), "manifest-data", "delete"),
        (change("replace", CLAIM, fixed=("spec",), is_created=True), "manifest-replaced", "delete"),
        (change("replace", CLASS, fixed=("parameters",)), "manifest-replaced", "delete"),
        (change("update", CLAIM, owner=owners.Owner("client", "kubectl")), "manifest-owned", "take"),
        (change("update", CLAIM, owner=owners.Owner("stack", "o/p/s")), "other-stack", "take"),
    ],
)
def test_only_a_findings_own_waiver_permits_it(decided, guard, permit):
    (finding,) = situations.found(guard, situations.of(_manifests=[decided], _owner="o/p/dev"))
    for allow, expected in (([], {}), ([finding.token], {decided.uid: [permit]})):
        assert (
            _manifests.permits([decided], verdict.waive([finding], allow, report_unused=False), "o/p/dev") == expected
        )


def test_a_kind_whose_crd_goes_cannot_stay():
    spec = {"group": "example.com", "names": {"kind": "Widget"}}
    crd = change("delete", item("CustomResourceDefinition", api="apiextensions.k8s.io/v1", spec=spec))
    now = situations.on_cluster({"manifests.a": item("Widget", api="example.com/v1")}, kinds={"example.com/Widget"})
    assert not keys("missing-api", now)
    (finding,) = situations.found("missing-api", dataclasses.replace(now, _manifests=[crd]))
    assert not finding.token


def test_an_image_that_is_no_containers_must_name_the_mirror():
    database = item("Database", api="example.com/v1", spec={"image": "ghcr.io/example/database:1"})
    assert keys("foreign-image", situations.of({"mirror": "mirror.test", "manifests.a": database})) == ["manifests.a"]


def test_other_guards_count_what_manifests_bring_and_take_away():
    claim = item("PersistentVolumeClaim", spec={"storageClassName": "fast"})
    service = change("delete", item("NIMService", api="apps.nvidia.com/v1alpha1"))
    now = situations.on_cluster(
        {"nimOperator": None, "pullSecrets": [{"name": "a"}], "manifests.a": item("Secret", namespace="gpu-operator")},
        earlier={},
        evidence=[situations.evidence("gpu-operator/gpu-operator", claim)],
        pull_secrets={"a": {}},
        dependants={"nim-operator/nim-operator": [observed.resource("NIMService", service.live)]},
    )
    counted = dataclasses.replace(now, live=looking.counted(now.live, now.plan, [change("create", CLASS), service]))
    for guard in ("storage-class", "operator-in-use"):
        assert (situations.severity(guard, now), situations.severity(guard, counted)) == ("error", None)
    assert ["gpu-operator" in situations.found("pull-secret", each)[0].found for each in (now, counted)] == [
        True,
        False,
    ]
