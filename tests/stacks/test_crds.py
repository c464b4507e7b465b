"""CRDs that are in the cluster before the stack, or that a chart needs before itself."""

import json

import pytest

from gpu_platform.charts import content
from gpu_platform.cluster import client, crds
from gpu_platform.data import trees
from gpu_platform.problems import errors
from tests.support import reviews

pytestmark = pytest.mark.tools
GROUP = "gateway.networking.k8s.io"
BUNDLE = f"{GROUP}/bundle-version"
ISSUERS = client.Kind("cert-manager.io/v1", "clusterissuers")
ISSUER = "apiVersion: cert-manager.io/v1\nkind: ClusterIssuer\nmetadata: {name: own}\nspec: {selfSigned: {}}\n"


def bundles(site):
    notes = {name: crd["metadata"].get("annotations", {}) for name, crd in crds.installed(site.cluster).items()}
    return {name.partition(".")[0]: found[BUNDLE] for name, found in notes.items() if name.endswith(GROUP)}


def apply(site, *objects, manager="kubectl"):
    options = ["--server-side", "--force-conflicts", f"--field-manager={manager}", "-f", "-"]
    site.run("kubectl", "apply", *options, stdin="\n".join(map(json.dumps, objects)))


def follow_advice(site, refusal):
    assert "external" not in refusal
    site.run("sh", "-c", next(line for line in refusal.splitlines() if "Next: " in line).partition("as they are: ")[2])


def test_the_gateway_api_is_left_to_its_keeper(site):
    def shipped(version):
        return list(content.read(site.sandbox.charts / f"gateway-helm-{version}.tgz").crds({}))

    def refusals(version):
        return reviews.of(site, {"gateway": {"version": version}}).errors

    api = {crd["spec"]["names"]["kind"]: crd for crd in shipped("v1.6.0")}
    (stored,) = api["TCPRoute"]["spec"]["versions"]
    older = {"metadata": {"annotations": {BUNDLE: "v1.0.0"}}, "spec": {"versions": [stored | {"name": "v1alpha1"}]}}
    apply(site, trees.merge(api["TCPRoute"], older))
    assert [finding.id for finding in refusals("v1.6.0")] == ["stored-version"]
    with pytest.raises(errors.PlatformError, match="v1alpha1"):
        crds.apply(site.cluster, shipped("v1.6.0"), "v1.6.0", upgrade=True)
    assert bundles(site) == {"tcproutes": "v1.0.0"}
    site.run("kubectl", "delete", "crd", f"tcproutes.{GROUP}")

    apply(site, api["GatewayClass"], api["HTTPRoute"], manager="ingress-operator")
    (refusal,) = refusals("v1.5.4")
    assert refusal.id == "gateway-api"
    assert f"gateways.{GROUP} (v1)" in refusal.found
    assert "ingress-operator manages" in refusal.found

    apply(site, api["Gateway"], api["ReferenceGrant"], manager="ingress-operator")
    theirs = bundles(site)
    site.keep_only("gateway")
    site.up()
    assert bundles(site) == theirs
    site.pulumi("preview", "--expect-no-changes")


def test_kept_crds_are_taken_over_and_a_chart_may_use_its_own(site):
    archive = site.sandbox.charts / "cert-manager-v1.20.2.tgz"
    site.run("helm", "install", "certs", archive, "--no-hooks")
    site.run("helm", "uninstall", "certs", "--wait")
    site.run("kubectl", "delete", "crd", "clusterissuers.cert-manager.io")

    site.keep_only("certManager")
    site.configure({"certManager.values.extraObjects": [ISSUER]})
    follow_advice(site, site.gpuctl("diff", status=1))
    site.up()
    assert site.cluster.get(ISSUERS, "own")


@pytest.fixture
def real_site(new_site, real_charts):
    return new_site("site", "--charts", real_charts)


@pytest.fixture
def gateway_api(real_charts):
    """Beside the charts: config/crd of kubernetes-sigs/gateway-api, in a folder for each tag."""
    if not (folder := real_charts.parent / "gateway-api").is_dir():
        pytest.skip(f"no {folder}; see docs/sandbox.md")
    return folder


@pytest.mark.real
def test_a_newer_gateway_api_stays(real_site, gateway_api):
    site = real_site
    site.keep_only("gateway")
    site.run("kubectl", "apply", "--server-side", "-f", gateway_api / "v1.4.0/standard")
    theirs = bundles(site)
    site.up()
    assert bundles(site) == {"tcproutes": "v1.3.0", "tlsroutes": "v1.3.0", "udproutes": "v1.3.0"} | theirs


@pytest.mark.real
def test_the_gateway_apis_own_policy_is_respected(real_site, gateway_api):
    site = real_site
    site.keep_only("gateway")
    site.run("kubectl", "apply", "--server-side", "-f", gateway_api / "v1.5.1/standard")
    theirs = bundles(site)
    assert "[gateway-api]" not in site.up()
    assert bundles(site) == theirs
    site.pulumi("preview", "--expect-no-changes")
    route = {"apiVersion": f"{GROUP}/v1alpha2", "kind": "TCPRoute", "metadata": {"name": "a"}, "spec": {}}
    config = {"gateway": {"version": "v1.5.4"}, "certManager": {"version": "v1.20.2", "values": {"extraObjects": [json.dumps(route)]}}}  # fmt: skip
    (refusal,) = reviews.of(site, config, own=site.records()).errors
    assert f"tcproutes.{GROUP} (v1alpha2)" in refusal.found
    assert "safe-upgrades" in refusal.found


@pytest.mark.real
def test_a_stored_version_is_named_before_any_write(real_site, gateway_api):
    site = real_site
    site.keep_only("gateway")
    site.configure({"gateway.version": "v1.6.0"})
    policies = gateway_api / f"v1.0.0/experimental/{GROUP}_backendtlspolicies.yaml"
    site.run("kubectl", "apply", "--server-side", "-f", policies)
    before = crds.installed(site.cluster).keys()
    assert f"backendtlspolicies.{GROUP} as v1alpha2" in site.up(fails=True)
    assert crds.installed(site.cluster).keys() == before


@pytest.mark.real
def test_envoy_gateway_goes_forward_and_back(real_site):
    site = real_site
    site.keep_only("gateway")
    for version, bundle in {"v1.6.0": "v1.4.0", "v1.8.3": "v1.5.1", "v1.9.0": "v1.6.1", "v1.5.4": "v1.6.1"}.items():
        site.configure({"gateway.version": version})
        output = site.up()
        assert not [guard for guard in ("unchecked", "gateway-api", "rejected") if f"[{guard}]" in output]
        assert set(bundles(site).values()) == {bundle}


@pytest.mark.real
def test_cert_managers_kept_crds_and_extra_objects(real_site):
    site = real_site
    site.keep_only("certManager")
    archive = site.sandbox.charts / "cert-manager-v1.21.1.tgz"
    site.run("helm", "install", "certs", archive, "--set=crds.enabled=true", "--no-hooks")
    site.run("helm", "uninstall", "certs", "--wait")
    refusal = site.pulumi("preview", fails=True)
    assert "[crd-downgrade]" in refusal
    follow_advice(site, refusal[refusal.index("[already-installed]") :])
    site.configure({"certManager.version": "v1.21.1"})
    site.up()

    site.pulumi("destroy", "--yes", "--skip-preview")
    site.run("kubectl", "delete", "crd", "--selector=app.kubernetes.io/name in (cert-manager)")
    site.configure({"certManager.values.extraObjects": [ISSUER.replace("{}", "true")]})
    assert "[rejected] certManager.values.extraObjects[0]" in site.pulumi("preview", fails=True)
    site.configure({"certManager.values.extraObjects": [ISSUER]})
    site.up()
    assert site.cluster.get(ISSUERS, "own")
    site.pulumi("preview", "--expect-no-changes")


@pytest.mark.real
def test_a_cluster_policy_that_its_crd_rejects(real_site):
    site = real_site
    site.keep_only("gpuOperator")
    for value in (True, "true", True):
        site.configure({"gpuOperator.values.devicePlugin.env": [{"name": "PASS_DEVICE_SPECS", "value": value}]})
        is_refused = "[rejected] gpuOperator.values.devicePlugin.env[0].value" in site.up(fails=value is True)
        assert is_refused == (value is True)
