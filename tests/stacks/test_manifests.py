"""`manifests` with the real engine and API server. The page's examples run as they are written."""

import base64
import json
import re
import shlex

import pytest

from gpu_platform.cluster import client, kinds
from gpu_platform.data import documents
from tests.support import leaks, sites

pytestmark = pytest.mark.tools
PAGE = (sites.CHECKOUT / "docs/manifests.md").read_text()
(EXAMPLE,) = re.findall(r"```yaml\n(.*?)```", PAGE, re.DOTALL)
DEPLOY, GO_BACK = (text.splitlines() for text in re.findall(r"```sh\n(.*?)```", PAGE, re.DOTALL))
FIRST, SECOND = "marker-0f-the-first-password", "marker-0f-the-second-password"
ISSUER = client.Kind("cert-manager.io/v1", "clusterissuers")
POLICY = client.Kind("networking.k8s.io/v1", "networkpolicies")
WIDGET = client.Kind("example.com/v1", "widgets")
SIZE = {"type": "object", "properties": {"size": {"type": "integer", "maximum": 9}}}
CRD = {
    "apiVersion": "apiextensions.k8s.io/v1",
    "kind": "CustomResourceDefinition",
    "metadata": {"name": "widgets.example.com"},
    "spec": {
        "group": "example.com",
        "scope": "Namespaced",
        "names": {"kind": "Widget", "plural": "widgets"},
        "versions": [
            {
                "name": "v1",
                "served": True,
                "storage": True,
                "schema": {"openAPIV3Schema": {"type": "object", "properties": {"spec": SIZE}}},
            }
        ],
    },
}
CLAIM = {"accessModes": ["ReadWriteOnce"], "storageClassName": "fast", "resources": {"requests": {"storage": "1Gi"}}}
TEXT = 'é 😀 \u007f ${HOME} {{ .x }} "quoted"\n'


def item(kind, name, namespace="team", api="v1", **rest):
    return {"apiVersion": api, "kind": kind, "metadata": {"name": name, "namespace": namespace}, **rest}


def declare(site, **entries):
    site.configure({f"manifests.{name}": entry for name, entry in entries.items()})


def as_written(site, line, **options):
    words = shlex.split(line)
    return site.run(*words, *["--yes"] * (words[1] in ("up", "rollback")), **options)


def refusals(site):
    found = site.report("diff", status=1)["findings"]
    return {(each["id"], each["key"]): each["message"] for each in found if each["severity"] == "error"}


def tokens(messages):
    return re.findall(r"add to `allow`: (\S+)", "\n".join(messages))


def uid(site, kind, name, namespace=None):
    return site.cluster.get(kind, name, namespace)["metadata"]["uid"]


def the_page(site):
    """The issuer comes in the same first update as cert-manager."""
    site.keep_only("certManager")
    site.configure({"manifests": documents.load(EXAMPLE)["gpu-platform:manifests"]})
    printed = [as_written(site, line, stdin=FIRST) for line in DEPLOY]
    assert "ClusterIssuer own: create, from manifests.issuer" in printed[1]
    assert "warning" not in printed[1] + printed[2]
    assert "NetworkPolicy team/closed: create" in printed[2]
    assert "No drift" in printed[3]
    assert site.cluster.get(ISSUER, "own")["spec"] == {"selfSigned": {}}
    assert base64.b64decode(site.cluster.get(kinds.SECRET, "login", "team")["data"]["password"]).decode() == FIRST


def refused(site):
    site.run("kubectl", "create", "configmap", "theirs", "--namespace=team", "--from-literal=a=1")
    owner = {"apiVersion": "v1", "kind": "Namespace", "name": "team", "uid": uid(site, kinds.NAMESPACE, "team")}
    made = item("ConfigMap", "made")
    made["metadata"]["ownerReferences"] = [owner]
    site.run("kubectl", "create", "-f", "-", stdin=json.dumps(made))
    helms = next(site.cluster.items(kinds.DEPLOYMENT, "cert-manager"))
    wrong = {
        "theirs": documents.load(site.run("kubectl", "get", "configmap/theirs", "-n", "team", "-o", "yaml")),
        "made": item("ConfigMap", "made"),
        "helms": item("Deployment", helms["metadata"]["name"], "cert-manager", "apps/v1", spec=helms["spec"]),
        "twice": item("ClusterIssuer", "own", "elsewhere", "cert-manager.io/v1", spec={"selfSigned": {}}),
        "unserved": item("Gadget", "a", api="example.com/v1"),
        "homeless": item("ConfigMap", "a", "nowhere"),
        "misspelt": item("ConfigMap", "b", dta={"a": "1"}),
        "crd": CRD,
        "widget": item("Widget", "a", api="example.com/v1", spec={"size": 10}),
    }
    declare(site, **wrong)
    found = refusals(site)
    assert found.keys() == {
        ("manifest-owned", "manifests.theirs"),
        ("manifest-owned", "manifests.made"),
        ("manifest-owned", "manifests.helms"),
        ("duplicate-object", "manifests.twice"),
        ("missing-api", "manifests.unserved"),
        ("rejected", "manifests.homeless.metadata.namespace"),
        ("rejected", "manifests.misspelt"),
        ("rejected", "manifests.widget.spec.size"),
    }, "\n".join(found.values())
    waivers = tokens(text for (guard, _), text in found.items() if guard == "manifest-owned")
    assert len(waivers) == 1
    declare(site, **dict.fromkeys(wrong.keys() - {"theirs", "crd"}))
    site.configure({"allow": waivers, "manifests.theirs.data.b": "2"})


def changed(site):
    """One update adds, takes over, renames an entry, replaces, and rotates a secret."""
    issuer, fast = uid(site, ISSUER, "own"), uid(site, kinds.STORAGE_CLASS, "fast")
    declare(
        site,
        issuer=None,
        renamed=documents.load(EXAMPLE)["gpu-platform:manifests"]["issuer"],
        widget=item("Widget", "a", api="example.com/v1", spec={"size": 9}),
        claim=item("PersistentVolumeClaim", "models", spec=CLAIM),
        notes=item("ConfigMap", "notes", None, data={"__text": TEXT, "dsn": {"secretRef": "teamPassword"}}),
    )
    site.configure({"manifests.fast.parameters.type": "io2", "manifests.closed.spec.policyTypes": ["Egress"]})
    site.set_secret("teamPassword", SECOND)
    printed = site.up("--diff")
    assert "spec.policyTypes[0]: Ingress -> Egress" in printed
    assert "data.password: [secret] changes" in printed
    assert "StorageClass fast: replace" in printed
    assert uid(site, ISSUER, "own") == issuer
    assert uid(site, kinds.STORAGE_CLASS, "fast") != fast
    assert site.cluster.get(WIDGET, "a", "team")["spec"] == {"size": 9}
    assert site.cluster.get(kinds.CONFIG_MAP, "theirs", "team")["data"] == {"a": "1", "b": "2"}
    assert site.cluster.get(kinds.CONFIG_MAP, "notes", "default")["data"] == {"__text": TEXT, "dsn": SECOND}
    site.configure({"allow": None})
    assert "from manifests." not in site.up("--expect-no-changes")


def drifted(site):
    site.run("kubectl", "delete", "networkpolicy", "closed", "--namespace=team")
    site.run("kubectl", "patch", "configmap", "notes", "--patch", '{"data": {"dsn": "x", "added": "y"}}')
    # What is not deployed yet is no drift.
    site.configure({"manifests.widget.spec.size": 1})
    found = site.report("drift", "--repair", "--yes")["drift"]
    assert {each["object"]: (each["deleted"], each["fields"]) for each in found} == {
        "NetworkPolicy team/closed": (True, []),
        "ConfigMap default/notes": (False, [{"path": "data.dsn", "before": "[secret]", "after": "[secret]"}]),
    }
    assert site.cluster.get(POLICY, "closed", "team")["spec"]["policyTypes"] == ["Egress"]
    assert site.cluster.get(kinds.CONFIG_MAP, "notes", "default")["data"]["dsn"] == SECOND
    site.configure({"manifests.widget.spec.size": 9})


def rolled_back(site):
    (command,) = GO_BACK
    printed = as_written(site, command, status=1)
    assert "PersistentVolumeClaim team/models is no longer declared" in printed
    # The CRD's one object goes in the same update.
    (waiver,) = set(tokens([printed]))
    site.configure({"allow": [waiver]})
    assert "ConfigMap team/theirs is no longer declared, and stays" in as_written(site, command)
    assert site.cluster.get(kinds.STORAGE_CLASS, "fast")["parameters"] == {"type": "gp3"}
    assert site.cluster.get(POLICY, "closed", "team")["spec"]["policyTypes"] == ["Ingress"]
    assert not site.cluster.get(kinds.VOLUME_CLAIM, "models", "team")
    assert not site.cluster.get(kinds.CRD, "widgets.example.com")
    assert not site.cluster.get(kinds.CONFIG_MAP, "notes", "default")
    assert "annotations" not in site.cluster.get(kinds.CONFIG_MAP, "theirs", "team")["metadata"]
    assert "manifests.fast.parameters.type" in site.gpuctl("history", "--json")
    assert not leaks.stored(site, [FIRST, SECOND])


def destroyed(site):
    assert "Secret team/login" in site.gpuctl("destroy", "--purge", "--dry-run")
    assert "Secret team/login stays in the cluster: it holds keys" in site.pulumi("destroy", "--yes", "--skip-preview")
    assert not site.cluster.get(ISSUER, "own")
    assert not site.cluster.get(POLICY, "closed", "team")
    assert site.cluster.get(kinds.SECRET, "login", "team")
    site.gpuctl("destroy", "--purge", "--yes")
    assert not site.cluster.get(kinds.SECRET, "login", "team")
    assert site.cluster.get(kinds.CONFIG_MAP, "theirs", "team")


def test_the_life_of_manifests(site):
    for stage in (the_page, refused, changed, drifted, rolled_back, destroyed):
        stage(site)


@pytest.mark.real
def test_an_issuer_comes_with_the_real_cert_manager(new_site, real_charts):
    site = new_site("site", "--charts", real_charts)
    the_page(site)
    site.up("--expect-no-changes")
    site.configure({"manifests.issuer.spec.selfSigned.crlDistributionPoints": "one"})
    assert {guard for guard, _ in refusals(site)} == {"rejected"}
    site.configure({"certManager": None, "manifests.issuer": None})
    site.up()
    assert not site.cluster.get(ISSUER, "own")
