import graphlib

import pytest

from gpu_platform._manifests import order
from gpu_platform.desired import _manifests, specs
from gpu_platform.releases import preparation

ISSUERS = [{"group": "cert-manager.io", "kind": kind} for kind in ("ClusterIssuer", "Certificate")]


def manifest(kind, name, api="v1", namespace=None, **rest):
    return _manifests.Manifest(
        name, {"apiVersion": api, "kind": kind, "metadata": {"name": name, "namespace": namespace}, **rest}
    )


def release(name, ships=(), uses=(), values=None, key=None):
    chart = specs.Chart(name=name, version="1.0.0")
    spec = specs.Release(name=name, namespace="n", chart=chart, group=None, key=key or name, values={})
    return preparation.Prepared(spec, None, values or {}, {"ships": ships, "uses": uses})


def waits(manifests, releases=()):
    found = order.waits(manifests, releases, {each.release.id: [] for each in releases})
    graphlib.TopologicalSorter(found).prepare()
    return found


ISSUER = manifest("ClusterIssuer", "own", "cert-manager.io/v1")


def test_groundwork_comes_before_releases_and_the_rest_after_them():
    storage, deployment = manifest("StorageClass", "fast", "storage.k8s.io/v1"), manifest("Deployment", "a", "apps/v1")
    assert waits([deployment, storage], [release("db")]) == {
        storage.id: [],
        "n/db": [storage.id],
        deployment.id: [storage.id, "n/db"],
    }


@pytest.mark.parametrize("user", [{"values": {"issuer": {"name": "own"}}}, {"uses": ["cert-manager.io/Certificate"]}])
def test_an_issuer_comes_between_cert_manager_and_the_release_that_needs_it(user):
    found = waits([ISSUER], [release("user", **user), release("cert-manager", ISSUERS, **user)])
    assert found == {ISSUER.id: ["n/cert-manager"], "n/user": [ISSUER.id], "n/cert-manager": []}


def test_a_release_waits_for_the_certificate_that_makes_its_secret_and_so_for_its_issuer():
    spec = {"secretName": "tls", "issuerRef": {"name": "own"}}
    certificate = manifest("Certificate", "web", "cert-manager.io/v1", spec=spec)
    found = waits([certificate, ISSUER], [release("web", values={"secret": "tls"}), release("cm", ISSUERS)])
    assert (found["n/web"], found[certificate.id], found[ISSUER.id]) == (
        [certificate.id],
        [ISSUER.id, "n/cm"],
        ["n/cm"],
    )


def test_an_object_comes_after_the_manifests_of_its_crd_and_namespace():
    spec = {"group": "example.com", "names": {"kind": "Widget"}}
    crd = manifest("CustomResourceDefinition", "widgets.example.com", "apiextensions.k8s.io/v1", spec=spec)
    home, notes = manifest("Namespace", "team"), manifest("ConfigMap", "team", namespace="team")
    found = waits([widget := manifest("Widget", "a", "example.com/v1", "team"), notes, crd, home])
    assert {crd.id, home.id} <= set(found[widget.id])
    assert (found[notes.id], found[home.id]) == ([home.id], [])


def test_a_namespace_may_come_from_a_chart():
    notes = manifest("ConfigMap", "a", namespace="made")
    assert waits([notes], [release("maker", uses=["/Namespace"])]) == {notes.id: ["n/maker"], "n/maker": []}


def test_the_gateway_never_waits_for_what_nvcf_brings_since_nvcf_waits_for_its_address():
    releases = [release("eg", values={"issuer": "own"}, key="gateway"), release("cm", ISSUERS, key="nvcf.releases.cm")]
    assert waits([ISSUER], releases)["n/eg"] == []


def test_a_webhook_comes_last_and_objects_that_name_each_other_do_not_hang():
    hook = manifest("ValidatingWebhookConfiguration", "h", "admissionregistration.k8s.io/v1")
    pair = [manifest("Service", name, spec={"x": other}) for name, other in ("ab", "ba")]
    assert waits([hook, *pair])[hook.id] == [each.id for each in pair]


def test_a_nim_waits_for_groundwork_and_for_what_it_names():
    secret, other = manifest("Secret", "login"), manifest("Service", "other")
    assert order.needed_by({"spec": {"issuer": "own"}}, [secret, other, ISSUER]) == [ISSUER.id, secret.id]
