"""What NIM workloads need, read from a real API server before anything is deployed."""

import json

import pytest

pytestmark = pytest.mark.tools
KEY, SPACE, IMAGE = "marker-0f-a-key-in-the-cluster", "nim-service", "nvcr.io/nim/meta/llama:1.8"
NIM = {
    "authSecret": "login",
    "caches": {"llama": {"image": IMAGE, "size": "1Gi", "storageClass": "fast"}},
    "services": {
        "large": {"image": IMAGE, "cache": "llama", "gpus": 16},
        "pair": {"image": IMAGE, "replicas": 2, "spec": {"storage": {"pvc": {"name": "models"}}}},
    },
}


def create(site, *items):
    site.run("kubectl", "create", "-f", "-", stdin=json.dumps({"apiVersion": "v1", "kind": "List", "items": items}))


def item(kind, name, namespace=SPACE, **rest):
    return {"apiVersion": "v1", "kind": kind, "metadata": {"name": name, "namespace": namespace}, **rest}


def claim(name, mode):
    return item("PersistentVolumeClaim", name, spec={"accessModes": [mode], "resources": {"requests": {"storage": 1}}})


def findings(site, status):
    found = site.report("diff", status=status)["findings"]
    return {(each["id"], each["key"], each["severity"]) for each in found if each["key"].startswith("nim.")}


def needs(site):
    site.keep_only("gpuOperator", "nimOperator")
    site.configure({"nim": NIM})
    secret = item("Secret", "login", stringData={"key": KEY})
    create(site, item("Namespace", SPACE, None), secret, claim("models", "ReadWriteOncePod"))
    assert findings(site, 1) == {
        ("storage-class", "nim.caches.llama.storageClass", "error"),
        ("nim-no-node", "nim.services.large.gpus", "error"),
        ("nim-unshared-volume", "nim.services.pair.spec.storage.pvc", "error"),
        ("nim-secret", "nim.authSecret", "error"),
        ("nim-secret", "nim.authSecret", "warning"),
    }

    create(
        site,
        item("StorageClass", "fast", None, apiVersion="storage.k8s.io/v1", provisioner="sandbox.invalid/volumes"),
        item("ConfigMap", "cluster-autoscaler-status", "kube-system"),
        item("Secret", "ngc", stringData={"NGC_API_KEY": KEY}),
        claim("shared", "ReadWriteMany"),
    )
    site.configure({"nim.authSecret": "ngc", "nim.services.pair.spec.storage.pvc.name": "shared"})
    assert findings(site, 0) == {("nim-no-node", "nim.services.large.gpus", "warning")}
    assert KEY not in site.transcript


def test_what_is_missing_is_refused_until_it_is_there(site):
    needs(site)


@pytest.mark.real
def test_what_is_missing_on_the_real_crds(new_site, real_charts):
    needs(new_site("site", "--charts", real_charts))
