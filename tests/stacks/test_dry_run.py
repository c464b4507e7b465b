"""A preview passes if and only if Helm's update works: both are run, on one real API server."""

import itertools
import json
import subprocess

import pytest

from gpu_platform.cluster import client, kinds
from gpu_platform.data import documents, trees
from gpu_platform.files import archives
from gpu_platform.tools import programs
from tests.support import reviews, sites

pytestmark = pytest.mark.tools
VALUES = "certManager.values.objects"
TEMPLATE = b"""
{{- range .Values.objects }}
---
{{ if kindIs "string" . }}{{ tpl . $ }}{{ else }}{{ toYaml . }}{{ end }}
{{- end }}
"""
WIDGETS = """
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: widgets.GROUP}
spec:
  group: GROUP
  scope: Namespaced
  names: {kind: Widget, plural: widgets}
  versions:
    - name: v1
      served: true
      storage: true
      subresources: {status: {}}
      schema:
        openAPIV3Schema:
          type: object
          x-kubernetes-validations: [{rule: "self.metadata.name != 'reserved'", message: that name is reserved}]
          properties:
            status: {type: object, properties: {ready: {type: boolean}}}
            spec:
              type: object
              required: [size]
              x-kubernetes-validations:
                - {rule: "!has(self.replicas) || self.replicas <= self.size", message: too many replicas}
                - {rule: "self.size > oldSelf.size || self.size == 3", message: it only grows}
              properties:
                size: {type: integer, default: 3}
                replicas: {type: integer, minimum: 1}
                description: {type: string, pattern: '^\\p{Ll}+$'}
                port: {x-kubernetes-int-or-string: true, anyOf: [{type: integer}, {type: string}]}
                since: {type: string, format: date-time}
                labels: {type: object, additionalProperties: {type: string}}
                free: {type: object, x-kubernetes-preserve-unknown-fields: true}
                env:
                  type: array
                  x-kubernetes-list-type: map
                  x-kubernetes-list-map-keys: [name]
                  items: {type: object, required: [name], properties: {name: {type: string}, value: {type: string}}}
"""
_numbers = itertools.count()


@pytest.fixture(scope="module")
def shared(tmp_path_factory):
    site = sites.Site(tmp_path_factory.mktemp("dry-run") / "site")
    try:
        site.gpuctl("sandbox", "up")
        yield site
    finally:
        site.gpuctl("sandbox", "down")


class Release:
    """A chart that renders its values as they are, in a namespace of its own."""

    def __init__(self, site, folder):
        self.site, self.folder, self.name = site, folder, f"case-{next(_numbers)}"
        self.group = f"{self.name}.example.com"
        self.crd = documents.load(WIDGETS.replace("GROUP", self.group))
        self.pack()

    def pack(self, **more):
        files = {
            "Chart.yaml": b"{apiVersion: v2, name: cert-manager, version: v1.20.2}",
            "templates/all.yaml": TEMPLATE,
        }
        archives.write(files | more, self.folder / "source")
        programs.run("helm", ["package", self.folder / "source", "--destination", self.folder / "charts"])

    def preview(self, *objects, values=None, secrets=None, **config):
        settings = {
            "version": "v1.20.2",
            "namespace": self.name,
            "values": {"objects": list(objects), **(values or {})},
        }
        own = [f"{self.name}/cert-manager"]
        reviewed = reviews.of(
            self.site, {"certManager": settings, **config}, own=own, secrets=secrets, charts=self.folder / "charts"
        )
        return reviews.findings(
            reviewed,
            "rejected",
            "unchecked",
            "render",
            "already-installed",
            "misspelt-key",
            "stored-version",
            "crd-downgrade",
            "immutable-field",
        )

    def helm_takes(self, *objects):
        command = ["helm", "upgrade", "--install", "cert-manager", self.folder / "charts/cert-manager-v1.20.2.tgz"]
        command += ["--namespace", self.name, "--create-namespace", "--values=-"]
        values = json.dumps({"objects": objects}).encode()
        return not subprocess.run(
            command, env=self.site.environment, input=values, capture_output=True, timeout=60
        ).returncode

    def kubectl(self, *objects):
        self.site.run("kubectl", "apply", "--server-side", "-f", "-", stdin="\n".join(map(json.dumps, objects)))

    def widget(self, spec, name="w"):
        return {"apiVersion": f"{self.group}/v1", "kind": "Widget", "metadata": {"name": name}, "spec": spec}


@pytest.fixture
def release(shared, tmp_path):
    return Release(shared, tmp_path)


def plain(kind, api="v1", name="a", **rest):
    return trees.merge({"apiVersion": api, "kind": kind, "metadata": {"name": name}}, rest)


def deployment(container=None, **spec):
    pod = {
        "metadata": {"labels": {"app": "a"}},
        "spec": {"containers": [{"name": "c", "image": "i", **(container or {})}]},
    }
    return plain(
        "Deployment",
        "apps/v1",
        spec={"replicas": 0, "selector": {"matchLabels": {"app": "a"}}, "template": pod, **spec},
    )


def service(**spec):
    return plain("Service", spec={"ports": [{"port": 80}], **spec})


def hook(item):
    return trees.merge(item, {"metadata": {"annotations": {"helm.sh/hook": "pre-install,pre-upgrade"}}})


CONTAINER = "[0].spec.template.spec.containers[0]"
SECRET = plain("Secret", stringData={"key": "one"}, immutable=True)
# Each has what is installed, what is wanted, and the key that is blamed if Helm fails.
UPDATES = {
    "a wrong type": ([], [deployment({"env": [{"name": "A", "value": "a"}, {"name": "B", "value": True}]})], f"{CONTAINER}.env[1].value"),
    "a wrong type in a patch": ([deployment()], [deployment({"ports": [{"containerPort": "http"}]})], f"{CONTAINER}.ports[0].containerPort"),
    "no quantity": ([], [deployment({"resources": {"limits": {"cpu": 1, "memory": "2GB"}}})], f"{CONTAINER}.resources.limits.memory"),
    "a bad label": ([], [plain("ConfigMap", metadata={"labels": {"a.b/c": "no spaces"}})], '[0].metadata.labels["a.b/c"]'),
    "a bad hook": ([], [hook(plain("ConfigMap", name="Not_A_Name"))], "[0].metadata.name"),
    "a version that is gone": ([], [plain("PodDisruptionBudget", "policy/v1beta1")], "[0].apiVersion"),
    "a namespace that nobody makes": ([], [plain("ConfigMap", metadata={"namespace": "nowhere"})], "[0].metadata.namespace"),
    "a fixed field that the catalog lacks": ([plain("IngressClass", "networking.k8s.io/v1", spec={"controller": "a.b/one"})], [plain("IngressClass", "networking.k8s.io/v1", spec={"controller": "a.b/two"})], "[0].spec.controller"),
    "an object twice in an install": ([], [service(), service()], "[0].metadata.name"),
    "an object twice in an upgrade": ([service()], [plain("ConfigMap"), plain("ConfigMap"), service()], "[0].metadata.name"),
    "an old object twice": ([service()], [service(), service()], None),
    "a hook twice": ([], [hook(SECRET), hook(SECRET)], None),
    "a namespace that the chart makes": ([], [plain("Namespace", name="made"), plain("ConfigMap", metadata={"namespace": "made"})], None),
    "nulls and large numbers": ([], ["{apiVersion: v1, kind: ResourceQuota, metadata: {name: a, labels: null}}", deployment(revisionHistoryLimit=1000000), json.dumps(deployment(minReadySeconds=7, progressDeadlineSeconds=1)).replace('"a"', '"b"').replace(": 1}", ": 1e+06}")], None),
    "a pod with a new service account": ([], [plain("ServiceAccount"), plain("Pod", spec={"serviceAccountName": "a", "containers": [{"name": "c", "image": "i"}]})], None),
    "a hook that is made anew": ([hook(SECRET)], [hook(SECRET | {"stringData": {"key": "two"}})], None),
    "another strategy": ([deployment()], [deployment(strategy={"type": "Recreate"})], None),
    "another kind of probe": ([deployment({"livenessProbe": {"tcpSocket": {"port": 1}}})], [deployment({"livenessProbe": {"exec": {"command": ["x"]}}})], None),
    "a service that gives up its node port": ([service(type="NodePort")], [service(type="ClusterIP")], None),
}  # fmt: skip


@pytest.mark.parametrize(("before", "after", "blamed"), UPDATES.values(), ids=UPDATES)
def test_the_preview_agrees_with_helm(release, before, after, blamed):
    assert not before or release.helm_takes(*before)
    found = release.preview(*after)
    assert [(finding.id, finding.key) for finding in found] == ([("rejected", VALUES + blamed)] if blamed else [])
    assert release.helm_takes(*after) == (not blamed)


# Each has a spec, and the key that is blamed if the CRD rejects it.
SPECS = [
    ({"env": [{"name": "A", "value": True}]}, ".env[0].value"),
    ({"env": [{"name": "A"}, {"name": "A", "value": "again"}]}, ".env[1]"),
    ({"env": [{"value": "nameless"}]}, ".env[0]"),
    ({"replicas": 0}, ".replicas"),
    ({"replicas": 4}, ""),
    ({"description": "Upper"}, ".description"),
    ({"since": "yesterday"}, ".since"),
    ({"labels": {"a.b": 1}}, '.labels["a.b"]'),
    ({"labels": ["a"]}, ".labels"),
    ({"size": 5, "replicas": 5, "description": "élan", "port": "http", "free": {"any": [{"thing": 1}]}}, None),
]


def test_a_kind_that_is_not_served_yet_is_judged_as_it_will_be(release):
    release.pack(**{"crds/widgets.yaml": json.dumps(release.crd).encode()})
    lenient = json.dumps(release.widget({"size": None, "replicas": None, "unknown": 1}) | {"status": {"ready": "no"}})
    cases = [(release.widget(spec), None if key is None else f"{VALUES}[0].spec{key}") for spec, key in SPECS]
    cases += [(release.widget({}, "reserved"), "certManager"), (lenient, None)]
    for is_served in (False, True):
        for item, blamed in cases:
            assert [finding.key for finding in release.preview(item)] == ([blamed] if blamed else []), (item, is_served)
        (typo,) = release.preview(release.widget({"env": [{"name": "A", "valeu": "a"}]}))
        assert (typo.id, typo.severity, typo.key) == ("misspelt-key", "warning", f"{VALUES}[0].spec.env[0].valeu")
        assert not any(name.startswith("probes.") for name in release.site.run("kubectl", "get", "crd").split())
        release.kubectl(release.crd)


def test_a_changed_crd_judges_what_changes_and_keeps_its_stored_versions(release):
    def crd(version="v1", note="v1.0.0", **replicas):
        text = json.dumps(release.crd).replace('"minimum": 1', json.dumps(replicas or {"minimum": 1})[1:-1])
        return trees.merge(
            json.loads(text.replace('"name": "v1"', f'"name": "{version}"')),
            {"metadata": {"labels": {"app.kubernetes.io/version": note}}},
        )

    assert release.helm_takes(crd())
    assert release.helm_takes(crd(), release.widget({"replicas": 1}))
    assert not release.preview(crd(minimum=2), release.widget({"replicas": 1, "port": 1}))
    (found,) = release.preview(crd(maximum=1), release.widget({"replicas": 2}))
    assert found.key == f"{VALUES}[1].spec.replicas"
    (found,) = release.preview(crd(minimum="one"))
    assert found.id == "rejected"
    (found,) = release.preview(crd("v2"))
    assert (found.id, found.token) == ("stored-version", None)
    assert "as v1, and the CRD of v1.20.2 has only v2" in found.found
    assert not release.helm_takes(crd("v2"))


def test_the_advice_on_a_stored_version_works(release):
    (old,) = release.crd["spec"]["versions"]
    both, new = (
        trees.merge(release.crd, {"spec": {"versions": listed}})
        for listed in ([old | {"storage": False}, old | {"name": "v2"}], [old | {"name": "v2"}])
    )
    assert release.helm_takes(release.crd)
    release.kubectl(release.widget({}))
    assert release.helm_takes(both)
    (found,) = release.preview(new)
    release.site.run("sh", "-c", f"{found.next_step.split('`')[1]} && {found.next_step.partition('then run: ')[2]}")
    assert not release.preview(new)
    assert release.helm_takes(new)


def test_an_object_in_the_way_is_named_and_the_advice_works(release):
    assert release.helm_takes()
    theirs = service(type="NodePort", ports=[{"port": 80, "nodePort": 30999}])
    release.kubectl(trees.merge(theirs, {"metadata": {"namespace": release.name}}))
    (found,) = release.preview(theirs)
    assert (found.id, found.found.split(" is ")[0]) == ("already-installed", f"Service {release.name}/a")
    assert not release.helm_takes(theirs)
    release.site.run("sh", "-c", found.next_step.partition(": ")[2])
    assert not release.preview(theirs)
    assert release.helm_takes(theirs)


def test_a_policy_refuses_unless_the_update_changes_it(release):
    api = "admissionregistration.k8s.io/v1"
    rule = {"apiGroups": [""], "apiVersions": ["v1"], "operations": ["CREATE"], "resources": ["configmaps"]}
    check = {"expression": f"object.metadata.name != '{release.name}'", "message": "not that name"}
    policy = plain(
        "ValidatingAdmissionPolicy",
        api,
        release.name,
        spec={"matchConstraints": {"resourceRules": [rule]}, "validations": [check]},
    )
    binding = plain(
        "ValidatingAdmissionPolicyBinding",
        api,
        release.name,
        spec={"policyName": release.name, "validationActions": ["Deny"]},
    )
    item = plain("ConfigMap", name=release.name)
    assert release.helm_takes(policy, binding)
    (found,) = client.wait(lambda: release.preview(policy, binding, item), seconds=30, failure=lambda: "no denial")
    assert (found.id, found.severity) == ("rejected", "error")
    assert "not that name" in found.found
    (waived,) = release.preview(policy, binding, item, allow=[found.token])
    assert (waived.id, waived.severity) == ("rejected", "warning")
    (found,) = release.preview(policy, item)
    assert (found.id, found.severity) == ("unchecked", "warning")


def test_a_fixed_field_is_reported_once_and_its_waiver_holds(release):
    assert release.helm_takes(SECRET)
    changed = SECRET | {"stringData": {"key": "two"}}
    (found,) = release.preview(changed)
    assert found.id == "immutable-field"
    assert [finding.severity for finding in release.preview(changed, allow=[found.token])] == ["warning"]


def test_no_secret_is_quoted(release):
    assert release.helm_takes(plain("ConfigMap", data={"deployed": "marker-deployed"}))
    given = {"values": {"key": {"secretRef": "key"}}, "secrets": {"key": "marker secret"}}
    labelled = "{apiVersion: v1, kind: ConfigMap, metadata: {name: b, labels: {a: '{{ .Values.key }}', b: '{{ upper .Values.key }}'}}}"
    found = release.preview(labelled, plain("ConfigMap", data={"deployed": "marker-deployed", "port": 80}), **given)
    assert {finding.id for finding in found} == {"rejected"}
    assert f"{VALUES}[1].data.port" in [finding.key for finding in found]
    assert "marker" not in str(found).lower()


@pytest.mark.parametrize(
    ("document", "named"),
    [
        (
            "{kind: ConfigMap, metadata: {name: a}}",
            "the ConfigMap a has no apiVersion in cert-manager/templates/all.yaml",
        ),
        ("{apiVersion: v1, metadata: {name: a}}", "the document a has no kind"),
        (
            "{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition}",
            "the CustomResourceDefinition has no name",
        ),
        ("{apiVersion: v1, kind: List, items: [text]}", "a document is not a mapping"),
        ("{}", "has no apiVersion and no kind and no name"),
        ("[a, b]", "templates/all.yaml"),
    ],
)
def test_a_document_that_is_no_object_is_named(release, document, named):
    (found,) = release.preview(document)
    assert (found.id, found.severity) == ("render", "error")
    assert named in found.found
    assert not release.helm_takes(document)


def test_only_what_changes_is_sent_and_all_of_it_as_a_dry_run(release, monkeypatch):
    objects = [deployment(), service(), plain("ConfigMap")]
    assert release.helm_takes(*objects)
    sent, send = [], client.Client.send

    def recorded(self, method, path, body=None, **options):
        if method != "GET" and "selfsubjectaccessreviews" not in path:
            sent.append((method, path, options["query"]["dryRun"]))
        return send(self, method, path, body, **options)

    monkeypatch.setattr(client.Client, "send", recorded)
    assert not release.preview(deployment(replicas=2), *objects[1:])
    assert sent == [("PATCH", kinds.DEPLOYMENT.path(release.name, "a"), "All")]
    assert release.site.cluster.get(kinds.DEPLOYMENT, "a", release.name)["spec"]["replicas"] == 0
