import hashlib
import shutil

import pytest

from gpu_platform.data import late, trees
from gpu_platform.files import archives, cache
from gpu_platform.nvcf import products, secrets_file
from gpu_platform.plans import control_plane
from tests.support import configs, servers

LOGIN = {"host": "nvcr.io", "username": "$oauthtoken", "password": {"secretRef": "ngc"}}
NGC = "https://helm.ngc.nvidia.com/nvidia/nvcf"
tools = pytest.mark.tools


@pytest.fixture
def base(stand_in_bundles):
    return configs.with_bundle(stand_in_bundles)


@pytest.fixture
def edited(stand_in_bundles, tmp_path):
    """A config whose bundle has this text added to its last Helmfile."""

    def edit(text):
        stack = shutil.copytree(stand_in_bundles / "nvcf-1.1.1/deploy/stacks/self-managed", tmp_path / "mine")
        with (stack / "helmfile.d/04-stage.yaml.gotmpl").open("a") as file:
            file.write(text)
        return {"gateway": {"version": "v1.5.4"}, "nvcf": {"version": "1.1.1", "bundle": str(stack)}}

    return edit


def test_without_its_bundle_a_plane_is_the_catalogs_and_incomplete():
    part = configs.plan(base=configs.PLATFORM).parts["nvcf"]
    by_name = {release.name: release for release in part.releases}
    assert not part.complete
    assert (by_name["api"].chart.version, by_name["api"].chart.repository) == ("1.35.0", NGC)
    assert set(by_name["api"].after) == {
        "nats-system/nats",
        "vault-system/openbao-server",
        "cassandra-system/cassandra",
    }
    assert not by_name.keys() & {"cert-manager", "vanity-gateway"}


@pytest.mark.parametrize(
    ("settings", "own", "third_party"),
    [
        ({}, NGC, "https://victoriametrics.github.io/helm-charts"),
        ({"nvcf.environment.global.helm.sources.url": NGC}, NGC, "https://victoriametrics.github.io/helm-charts"),
        (
            {"nvcf.environment.global.helm.sources.url": "https://own.example"},
            "https://own.example",
            "https://own.example",
        ),
        ({"mirror": "mirror.example"}, "oci://mirror.example/charts", "oci://mirror.example/charts"),
    ],
)
def test_where_charts_come_from(settings, own, third_party):
    assert configs.release("api", settings, configs.PLATFORM).chart.repository == own
    assert configs.release("victoria-metrics", settings, configs.PLATFORM).chart.repository == third_party


@pytest.mark.parametrize(
    ("settings", "key", "words"),
    [
        ({"nvcf.releases.casandra.version": "1.0.0"}, "nvcf.releases.casandra", "did you mean cassandra?"),
        ({"nvcf.environment.a": "ref+file://x"}, "nvcf.environment.a", "secretRef"),
        ({"nvcf.bundle": "http://127.0.0.1:1/a.tgz", "nvcf.version": "9.0.0"}, "nvcf.bundle", "bundleSha256"),
        ({"nvca.clusterName": "gpu.east"}, "nvca.clusterName", "no dots"),
        ({"nvca.clusterName": "a" * 33}, "nvca.clusterName", "up to 32"),
        ({"nvca.registration.clusterId": "x"}, "nvca.registration.clusterID", "capitalisation"),
    ],
)
def test_a_mistake_is_named(settings, key, words):
    finding = configs.refusal(settings, configs.PLATFORM)
    assert (finding.key, words in finding.message) == (key, True)


def test_a_product_is_identified_despite_an_override():
    charts = {entry["name"]: entry["version"] for stage in products.stages("control", "1.0.4") for entry in stage}
    assert products.identify("control", charts | {"api": "9.9.9"}) == "1.0.4"
    assert products.identify("control", dict.fromkeys(charts, "0.0.1")) is None


@tools
@pytest.mark.parametrize("version", products.known())
def test_the_stand_in_evaluates_to_the_catalogs_releases(base, version):
    chosen = {"nvcf.version": version, "nvca.version": version}
    evaluated, declared = configs.plan(chosen, base), configs.plan(chosen, configs.PLATFORM)
    assert [(r.id, r.group, r.needs, r.after) for r in evaluated.releases] == [
        (r.id, r.group, r.needs, r.after) for r in declared.releases
    ]
    assert not evaluated.parts["nvcf"].notes + evaluated.parts["nvca"].notes


@tools
def test_one_password_feeds_both_places_and_we_encode_the_logins(base):
    settings = {
        "pullSecrets": [{"name": "pull", "login": LOGIN}],
        "nvcf.functionRegistries": [LOGIN | {"username": "u"}],
    }
    values = late.fill(configs.release("api", settings, base).values, {late.Token("secret", "ngc"): "key"})
    variables = {entry["name"]: entry["value"] for entry in values["openbao"]["migrations"]["env"]}
    assert variables["DEFAULT_CASSANDRA_PASSWORD"] == str(secrets_file.SERVICE_PASSWORD)
    assert values["cassandra"]["serviceRolePassword"] == str(secrets_file.SERVICE_PASSWORD)
    assert variables["NVCF_API_SIDECARS_IMAGE_PULL_SECRET"] == "JG9hdXRodG9rZW46a2V5"
    assert values["api"]["accountBootstrap"]["registryCredentials"][0]["secret"]["value"] == "dTprZXk="


@tools
def test_overrides_win_and_text_stays_text(base):
    text = '{{ fail "x" }} $(true): é'
    settings = {
        "nvcf.environment.api": {"a": text, "b": 1},
        "nvcf.releases.api": {"version": "9.0.0", "values": {"api": {"b": 2}}},
    }
    release = configs.release("api", settings, base)
    assert (release.chart.version, release.values["api"]["a"], release.values["api"]["b"]) == ("9.0.0", text, 2)


@tools
def test_an_inline_credential_stays_out_of_the_cache(base):
    configs.plan({"nvcf.environment.api.dbPassword": "typed-marker"}, base)
    assert not [path for path in (cache.root() / "evaluations").iterdir() if "typed-marker" in path.read_text()]


@tools
def test_every_release_has_one_owner(edited):
    base = edited(
        "  - {name: novel, namespace: nvcf, chart: nvcf/novel, version: 1.0.0, labels: {release-group: new}}\n"
    )
    part = configs.plan(base=base).parts["nvcf"]
    owners = [(r.name, group) for group in control_plane.GROUPS for r in control_plane.group(part, group).releases]
    assert len(owners) == len(part.releases)
    assert {("novel", "services"), ("upgrade-receipt", "services")} <= set(owners)
    assert [(note.id, note.severity) for note in part.notes] == [("bundle-mismatch", "warning")]


@tools
@pytest.mark.parametrize(
    ("text", "feature"),
    [
        ("    hooks: [{events: [presync], command: 'true'}]\n", "hooks"),
        ("    postRenderer: cat\n", "postRenderer"),
        ("    jsonPatches: [{}]\n", "jsonPatches"),
        ("    set: [{name: a, value: b}]\n", "set"),
    ],
)
def test_helmfile_features_are_refused_by_name(edited, text, feature):
    assert f"`{feature}`" in configs.refusal({}, edited(text)).found


@tools
def test_a_downloaded_archive_is_checked_before_it_is_evaluated(stand_in_bundles):
    root = stand_in_bundles / "nvcf-1.1.1"
    archive = archives.pack({str(p.relative_to(root)): p.read_bytes() for p in root.rglob("*") if p.is_file()}, "top")
    with servers.running(servers.ChartServer()) as server:
        server.files["/nvcf.tar.gz"] = archive
        base = trees.merge(configs.PLATFORM, {"nvcf": {"bundle": f"http://{server.host}/nvcf.tar.gz"}})
        assert "SHA-256" in configs.refusal({}, base).found
        assert configs.plan({"nvcf.bundleSha256": hashlib.sha256(archive).hexdigest()}, base).parts["nvcf"].complete
