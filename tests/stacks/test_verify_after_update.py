"""`verify.afterUpdate`, with the real engine, provider and API server."""

import pytest

from gpu_platform.cluster import kinds
from tests.support import leaks

pytestmark = pytest.mark.tools
KEY, NIM_OPERATOR = "marker-0f-an-ngc-key", "nim-operator/nim-operator"
ON = {"verify.afterUpdate": True, "verify.timeout": 60}
# Where a check is meant to fail, one look is enough.
AT_ONCE = {"verify.timeout": 0}


def last_update(site):
    return site.report("history")["updates"][0]


def service(name):
    return {"image": f"nvcr.io/nim/{name}:1", "gpus": 0, "spec": {"storage": {"emptyDir": {}}}}


def test_a_sick_component_fails_every_update_until_it_is_well_and_can_be_rolled_back(site):
    site.keep_only("certManager", "nimOperator")
    site.configure(ON | {"allow": ["needs-gpu-operator:nimOperator:3.0.2"]})
    output = site.up()
    assert "certManager cert-manager-webhook passed" in output
    assert "nimOperator nim-metrics passed" in output

    site.inject(unhealthy=["cert-manager-webhook", "nim-metrics"])
    site.configure(AT_ONCE | {"nimOperator.replicas": 2})
    output = site.pulumi("up", "--yes", fails=True)
    preview, _, update = output.partition("Updating (dev)")
    assert "nimOperator: releases, nim-log, nim-metrics" in preview
    assert "passed" not in preview
    assert "nimOperator nim-metrics failed: " in update
    assert "gpuctl rollback --stack dev" in update
    assert "cert-manager-webhook" not in output
    assert site.ledger().releases[NIM_OPERATOR].revision == 2

    assert "nimOperator nim-metrics failed: " in site.up(fails=True)
    assert site.revisions()[NIM_OPERATOR] == 2

    output = site.gpuctl("rollback", "--yes", "--no-backup")
    assert "back to update 1" in output
    assert "nimOperator nim-metrics failed: " in output
    assert site.revisions()[NIM_OPERATOR] == 3
    assert "onFailure" not in site.file.read_text()

    site.inject(unhealthy=["cert-manager-webhook"])
    assert "nimOperator nim-metrics passed" in site.up("--expect-no-changes")
    assert site.ledger().unverified is None
    assert "verify.afterUpdate" not in site.up("--expect-no-changes")


@pytest.mark.real
def test_nims_and_nodes_through_partial_and_killed_updates(new_site, real_charts):
    site = new_site("site", "--charts", real_charts)
    window = site.gpuctl("sandbox", "add-nodes", "nvidia").split()[:1]
    site.keep_only("certManager", "gpuOperator", "nimOperator")
    site.set_secret("ngc", KEY)
    services = {name: service(name) for name in ("chat", "solo", "old")}
    site.configure({"gpuOperator.rollout.timeout": 60, "nim": {"apiKey": {"secretRef": "ngc"}, "services": services}})
    site.up()
    site.configure(ON)
    assert "passed" not in site.up("--expect-no-changes")

    # The real operator stays notReady until the last node has the new driver.
    site.inject(unhealthy=["cluster-policy"])
    site.configure({"gpuOperator.driver.version": "595.91.07", "consent.nodes": window})
    output = site.up()
    assert "drivers passed: the window's 1 nodes are done; 3 of 4 nodes are left" in output
    assert "cluster-policy is left" in output
    assert "nim-metrics" not in output

    site.inject(unhealthy=["nim-ready"])
    site.configure(AT_ONCE | {"nim.services.chat.replicas": 2, "nim.services.new": service("new")})
    assert "nim: chat, new\n" in site.pulumi("preview")
    assert "nim chat" not in site.up("--target", "**::cert-manager/cert-manager")
    # Not sooner: Pulumi refuses a --target while something that depends on it is still to be deleted.
    site.configure({"nim.services.old": None})
    output = site.up(fails=True)
    assert "nim chat failed: /v1/health/ready answered 503" in output
    assert "nim solo" not in output
    assert last_update(site)["result"] == "failed"
    assert "nim-service/new" in site.ledger().facts.nim.services
    assert site.cluster.get(kinds.NIM_SERVICE, "old", "nim-service")

    # The checks wait for it to get well.
    site.configure(ON)
    with site.start_up() as run:
        assert any("waiting for nim chat" in line for line in run.stdout)
        site.inject()
        assert "nim chat passed" in run.communicate(timeout=120)[0]
        assert run.returncode == 0
    assert not site.cluster.get(kinds.NIM_SERVICE, "old", "nim-service")

    site.inject(slow_pods={"cert-manager/": 600})
    site.configure({"certManager.timeout": 2, "certManager.version": "v1.21.1", "nimOperator.replicas": 2})
    site.up("--continue-on-error", fails=True)
    assert "certManager" in site.ledger().unverified.marks
    site.inject(unhealthy=["nim-metrics"])
    site.configure({"certManager.timeout": None})
    with site.start_up() as run:
        assert any("waiting for nimOperator nim-metrics" in line for line in run.stdout)
        site.kill(run)
    site.gpuctl("recover", "--yes")
    site.inject()
    output = site.up()
    for check in ("certManager cert-manager-webhook", "nimOperator nim-metrics", "nim solo"):
        assert f"{check} passed" in output

    # A walk takes a step that failed its checks again, and can undo it over a cluster that stays sick.
    site.inject(unhealthy=["nim-metrics"])
    site.configure(AT_ONCE)
    upgrade = ("upgrade", "nimOperator", "--to", "3.1.2", "--yes", "--no-backup", "--wait", "0")
    site.configure({"nimOperator.version": "3.1.2"})
    site.up(fails=True)
    assert "nim-metrics failed" in site.gpuctl(*upgrade, status=1)
    assert "nimOperator is back at 3.0.2" in site.gpuctl(*upgrade, "--rollback-on-failure", status=1)

    site.configure({"verify": None})
    site.up("--expect-no-changes")
    assert site.ledger().unverified is None

    # The holds go only after the checks, which must not wait for that.
    site.inject(unhealthy=["cluster-policy"])
    site.configure(ON | {"gpuOperator.rollout": None, "gpuOperator.version": "v26.7.0", "consent.nodes": None})
    site.configure({"consent.deleteEmptyDir": True})
    assert "cluster-policy unchecked" in site.up()
    assert not leaks.find(site, [KEY])


@pytest.mark.real
def test_on_nvidias_real_stack(new_site, real_charts, real_bundles):
    site = new_site("site", "--charts", real_charts, "--bundle", real_bundles)
    site.use_real_bundle()
    site.configure(ON)
    output = site.up()
    for check in ("gpuOperator gpus", "nvcf openbao", "nvcf routes", "nvcf nvcf-api", "nvca nvca-backend"):
        assert f"{check} passed" in output
    assert "unchecked" not in output

    site.inject(unhealthy=["openbao", "nim-metrics"])
    site.configure(AT_ONCE | {"nvcf.environment.rateLimiter.replicaCount": 2})
    outputs, output = site.outputs(), site.up(fails=True)
    assert "nvcf openbao failed" in output
    assert "nim-metrics" not in output
    assert last_update(site)["result"] == "failed"
    assert site.outputs() == outputs

    site.inject()
    site.configure(ON)
    assert "nvcf openbao passed" in site.up("--expect-no-changes")
    assert "passed" not in site.up("--expect-no-changes")
