"""From an entry to what is sent, and whose a live object is."""

import base64

import pytest

from gpu_platform._ledger import model
from gpu_platform._manifests import bodies, owners
from gpu_platform.cluster import namespaces
from gpu_platform.data import late, trees
from tests.support import configs

STACK = "org/gpu-platform/dev"
NOTES = {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "notes"}}
KEY = late.Token("secret", "key")


def planned(entry, **more):
    return configs.plan({"manifests": {"a": entry}, **more})._manifests


def edited(settings):
    return configs.edited(NOTES, settings)


def test_what_the_server_added_is_dropped_and_a_list_is_its_items():
    notes = {"kubectl.kubernetes.io/last-applied-configuration": "{}", bodies.OWNER: "other", "mine": "yes"}
    # Pulumi has rewritten the date, which kubectl had put in quotes.
    metadata = {"uid": "1", "creationTimestamp": "2026-01-02 03:04:05 +0000 UTC", "annotations": notes}
    exported = trees.merge(NOTES, {"metadata": metadata, "status": {"phase": "Bound"}, "data": None})
    (manifest,) = planned(
        {"apiVersion": "v1", "kind": "List", "metadata": {"resourceVersion": ""}, "items": [exported]}
    )
    assert (manifest.key, manifest.item) == ("manifests.a.items[0]", edited({"metadata.annotations.mine": "yes"}))


@pytest.mark.parametrize(
    ("entry", "key"),
    [
        ("kind: ConfigMap", ""),
        (edited({"kind": None}), ".kind"),
        (edited({"apiVersion": 1}), ".apiVersion"),
        (edited({"metadata": {"name": None, "generateName": "a-"}}), ".metadata.name"),
        (edited({"metadata.name": "../secrets"}), ".metadata.name"),
        (edited({"metadata.name": {"secretRef": "key"}}), ".metadata.name"),
        (edited({"metadata.namespace": "Team A"}), ".metadata.namespace"),
        (edited({"metadata.labels": ["a"]}), ".metadata.labels"),
        ({"kind": "List", "items": [NOTES, 3]}, ".items[1].apiVersion"),
    ],
)
def test_a_malformed_entry_is_refused_by_its_key(entry, key):
    assert configs.refusal({"manifests": {"a": entry}}).key == f"manifests.a{key}"


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        ({}, "ConfigMap/notes"),
        ({"metadata.namespace": "default"}, "ConfigMap/notes"),
        ({"metadata.namespace": "team"}, "ConfigMap/team/notes"),
        ({"kind": "Namespace", "metadata.namespace": "team"}, "Namespace/notes"),
        ({"apiVersion": "example.com/v2", "metadata.name": "a::b"}, "ConfigMap.example.com/a%3A%3Ab"),
    ],
)
def test_an_identity_is_a_resources_name_and_never_changes(settings, expected):
    assert planned(edited(settings))[0].id == expected


def test_containers_come_from_the_mirror():
    (pod,) = planned(edited({"kind": "Pod", "spec.containers": [{"image": "nginx:1.27"}]}), mirror="mirror.test/a")
    assert pod.item["spec"]["containers"] == [{"image": "mirror.test/a/library/nginx:1.27"}]


def test_a_rotated_secret_is_a_change_and_leaves_no_trace_in_the_digest():
    (secret,) = planned(edited({"kind": "Secret", "stringData.key": {"secretRef": "key"}}))
    old, new = (bodies.Body(secret.item, STACK, {KEY: text}) for text in ("one", "two"))
    live = old.sent("default")
    assert (live["data"], "stringData" in live) == ({"key": base64.b64encode(b"one").decode()}, False)
    assert (old.was_written(live), new.was_written(live), new.digest) == (True, False, old.digest)


def test_a_field_that_once_held_a_secret_stays_masked():
    old = bodies.Body(edited({"data.dsn": str(KEY)}), STACK, {KEY: "hunter2"})
    new = bodies.Body(edited({"data.other": "open"}), STACK, {})
    found = new.changes(old.sent(None), new.sent(None), old.secret_fields)
    assert [(each.path, each.before, each.after) for each in found] == [
        ("data.dsn", late.MASK, None),
        ("data.other", None, "open"),
    ]


HELM = {"meta.helm.sh/release-name": "r", "meta.helm.sh/release-namespace": "n"}
RECORD = model.Manifest(api_version="v1", kind="ConfigMap", name="notes", plural="configmaps", uid="ours")
DECLARED = model.Declared(api_version="v1", kind="ConfigMap", name="notes", type="t")


@pytest.mark.parametrize(
    ("live", "expected"),
    [
        ({"metadata.annotations": {bodies.OWNER: STACK}}, None),
        ({"metadata.uid": "ours"}, None),
        ({"kind": "Namespace", "metadata.labels": namespaces.claim(STACK)}, None),
        ({"metadata.uid": "ours", "metadata.annotations": {bodies.OWNER: "o/p/s"}}, ("stack", "o/p/s")),
        ({"metadata.annotations": {bodies.OWNER: STACK, **HELM}}, ("release", "n/r")),
        ({"metadata.managedFields": [{"manager": "pulumi-kubernetes-1"}]}, ("component", STACK)),
        ({"metadata.ownerReferences": [{"kind": "Job", "name": "j"}]}, ("controller", "Job j")),
        ({"metadata.managedFields": [{"manager": "kubectl-create"}]}, ("client", "kubectl-create")),
    ],
)
def test_whose_an_object_is(live, expected):
    ledger = model.Ledger(stack=STACK, manifests={"ConfigMap/notes": RECORD}, objects=[DECLARED])
    found = owners.other(edited({"metadata.uid": "another"} | live), STACK, [ledger])
    assert found == (expected and owners.Owner(*expected))
