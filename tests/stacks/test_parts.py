"""Parts of a platform: one release, a restart, a rebuild, and destroying it all."""

import pytest

from gpu_platform.cluster import crds, kinds
from gpu_platform.nvcf import openbao
from tests.support import configs, sites

pytestmark = pytest.mark.tools
NATS_NOTE = "nvcf.releases.nats.values.nats.podTemplate.merge.metadata.annotations.note"
VANITY = "nvcf.releases.vanity-gateway.values.vanityGateway"


def replaces_openbaos_pods(site, change):
    site.configure(change | {"nvcf.replaceOpenBaoPods": True})
    site.inject(unhealthy=["openbao-mounts"])
    assert "services/jwt/ changed" in site.up(fails=True)
    assert site.openbao_events() == sites.ONE_AT_A_TIME[:2]
    site.inject()
    site.up()
    assert site.openbao_events() == sites.ONE_AT_A_TIME


def parts(site):
    site.keep_only("gateway", "nvcf", "nvca")
    site.configure(configs.SMALL | {"nvcf.environment.addons.vanityGateway": {"enabled": True, "image": {"tag": "1"}}})
    site.up()
    revisions, pods, kept, cluster_id = site.revisions(), site.pods(), site.volumes(), site.outputs()["clusterId"]

    # Its chart leaves the pods alone when only their ConfigMap changes.
    site.configure({f"{VANITY}.config.nvcfApiEndpoint": "http://other.invalid"})
    site.configure({"nvcf.releases.openbao-server.values.openbao.server.annotations.note": "a"})
    assert "restarts: Deployment vanity-gateway" in site.gpuctl("update", "--group", "services", "--yes")
    assert site.upgraded_since(revisions) == {"nvcf/vanity-gateway"}
    assert {name.split("-")[0] for name in pods.keys() - site.pods().keys()} == {"nvcf/vanity"}
    assert "did you mean api?" in site.gpuctl("update", "--release", "apii", status=1)
    site.configure({NATS_NOTE: "a"})
    site.inject(unhealthy=["nats-drain"])
    assert site.errors() == {"nats-drain"}
    site.configure({"nvcf.releases.nats": None})
    replaces_openbaos_pods(site, {"nvcf.protect": False})

    pods, revisions = site.pods(), site.revisions()
    site.gpuctl("rebuild", "--yes")
    stayed = {name.partition("/")[0] for name, _ in pods.items() & site.pods().items()}
    assert {"vault-system", "cassandra-system", "nats-system"} <= stayed
    assert not stayed & {"nvcf", "sis", "api-keys"}
    assert site.upgraded_since(revisions) == {"nvcf/vanity-gateway"}
    assert (site.volumes(), site.outputs()["clusterId"]) == (kept, cluster_id)

    site.run("kubectl", "create", "secret", "generic", openbao.RECOVERY_KEYS, "-n", openbao.NAMESPACE)
    site.run("kubectl", "create", "secret", "generic", "someone-elses", "-n", "sis")
    assert "[recovery-keys]" in site.up("--expect-no-changes")
    assert "Declined" in site.gpuctl("destroy", stdin="n\n", status=1)
    left = site.report("destroy", "--yes")["left"]
    assert (site.records(), site.volumes()) == ({}, kept)
    assert f"Secret vault-system/{openbao.RECOVERY_KEYS} (RECOVERY KEYS)" in left
    assert sum(name.startswith("Volume ") for name in left) == len(kept)
    site.gpuctl("destroy", "--purge", "--crds", "--yes")
    assert (site.volumes(), crds.installed(site.cluster)) == (set(), {})
    assert site.cluster.get(kinds.SECRET, "someone-elses", "sis")
    assert not site.cluster.get(kinds.NAMESPACE, "vault-system")

    site.configure({"nvcf.protect": None})
    site.up()
    assert site.records().keys() == revisions.keys()
    assert "protected" in site.gpuctl("destroy", "--yes", status=1)


@pytest.mark.slow
def test_update_rebuild_destroy_and_install_again(site):
    parts(site)


@pytest.mark.real
def test_the_same_on_the_real_stack(new_site, real_charts, real_bundles):
    site = new_site("site", "--charts", real_charts, "--bundle", real_bundles)
    site.use_real_bundle()
    parts(site)
