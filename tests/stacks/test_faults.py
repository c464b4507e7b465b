"""Each fault, during an install and during an upgrade, ends converged with volumes and keys intact."""

import contextlib
import signal
import subprocess
import time

import psutil
import pytest

from gpu_platform.cluster import client, kinds
from gpu_platform.data import trees
from gpuctl.recovery import liveness
from gpuctl.sandbox import processes
from tests.support import leaks, servers

pytestmark = [pytest.mark.tools, pytest.mark.slow]
BAO, CASSANDRA, CERTS = "vault-system/openbao-server", "cassandra-system/cassandra", "cert-manager/cert-manager"
CHARTS = {"nats": "0.9.1", "cert-manager": "0.2.0", "openbao-server": "0.37.1", "cassandra": "0.26.0"}


def treasures(site):
    """Volumes and key Secrets."""
    secrets = (
        s
        for space in ("vault-system", "nats-system")
        for s in site.cluster.items(kinds.SECRET, space, fieldSelector="type=Opaque")
    )
    return site.volumes() | {(s["metadata"]["uid"], str(s["data"])) for s in secrets if any(s.get("data", {}).values())}


def converge(site, *arguments):
    """The next update works, or says how to make it work. Return what it said first."""
    site.inject()
    kept = treasures(site)
    with site.start_up(*arguments) as first:
        output = first.communicate(timeout=200)[0]
    if first.returncode:
        assert "gpuctl recover --stack dev" in output or "currently locked" in output, output
        site.gpuctl("recover", "--yes")
        site.up(*arguments)
    assert {record.status for record in site.records().values()} == {"deployed"}
    assert site.cluster.get(kinds.SECRET, "openbao-server-unseal", "vault-system")["data"]["unseal_key"]
    assert treasures(site) >= kept
    assert site.report("diff")["releases"] == []
    return output


@contextlib.contextmanager
def caught_midway(site):
    """An update that is waiting for one of OpenBao's hooks."""
    site.inject(slow_pods={f"{BAO}-init": 600, f"{BAO}-migrations": 600})
    with site.start_up() as run:

        def pending():
            return any(trees.get(job, "status.active") for job in site.cluster.items(kinds.JOB, "vault-system"))

        client.wait(pending, seconds=90, failure=lambda: "OpenBao was never reached")
        yield run


def hook_fails(site, installing):
    site.inject(failing_jobs=[f"{BAO}-{'init' if installing else 'migrations'}"])
    output = site.gpuctl("sandbox", "up", "--deploy", status=1)
    assert "failed, as a fault rule says" in output
    assert "failed, as a fault rule says" in site.pulumi("preview", fails=True)
    # A refresh erases Pulumi's memory of the failure.
    assert ("[half-installed]" in converge(site, "--refresh")) == installing


def pod_never_ready(site, installing):
    before = site.records().get(CERTS)
    site.configure({f"nvcf.releases.{name}.timeout": 4 for name in ("cassandra", "cert-manager")})
    site.inject(slow_pods={"cassandra-system/": 600, "cert-manager/": 600})
    site.up("--continue-on-error", fails=True)
    after = site.records()
    assert after[CASSANDRA].status == "failed"
    assert (
        CERTS not in after
        if installing
        else (after[CERTS].status, after[CERTS].manifest) == ("deployed", before.manifest)
    )
    site.configure({f"nvcf.releases.{name}.timeout": None for name in ("cassandra", "cert-manager")})
    assert "Refused" not in converge(site)


def chart_server_down(site, installing):
    site.env["SSL_CERT_FILE"] = str(site.root.parent / "ca.crt")
    with servers.running(servers.ChartServer(), site.root.parent) as server:
        for name, version in CHARTS.items():
            server.publish(f"helm-nvcf-{name}", version)
        site.configure({"charts": None, "nvcf.environment.global.helm.sources.url": f"https://{server.host}/charts"})
        server.down, revisions = True, site.revisions()
        assert "Cannot download" in site.up(fails=True)
        assert site.revisions() == revisions
        server.down = False
        converge(site)


def api_server_restarts(site, installing):
    with caught_midway(site) as run:
        processes.stop(site.sandbox, "kube-apiserver", grace=0)
        time.sleep(2)
        site.gpuctl("sandbox", "up")
        site.inject()
        run.communicate(timeout=120)
    converge(site)


def sigint(site, installing):
    with caught_midway(site) as run:
        run.send_signal(signal.SIGINT)
        time.sleep(1)
        site.inject()
        run.communicate(timeout=120)
        assert run.returncode
    converge(site)


def sigkill(site, installing):
    with caught_midway(site) as run:
        assert "still runs" in site.gpuctl("recover", "--yes", status=1)
        family = psutil.Process(run.pid).children(recursive=True)
        run.kill()
        run.wait(timeout=10)
        if liveness.orphans(site.root):
            assert "End them with `kill" in site.gpuctl("recover", "--yes", status=1)
        for process in family:
            with contextlib.suppress(psutil.NoSuchProcess):
                process.kill()
        psutil.wait_procs(family, timeout=3)
    assert site.records()[BAO].pending
    assert "is still running" in site.gpuctl("recover", "--yes", status=1)
    site.inject()
    site.run("kubectl", "wait", "--for=condition=Complete", "--timeout=30s", "jobs", "--all", "-n", "vault-system")
    assert not site.report("recover", "--dry-run")["applied"]
    if not installing:
        site.pulumi("cancel", "--yes")
    assert ("currently locked" if installing else "[pending-release]") in converge(site, "--refresh")
    password = site.records()[CASSANDRA].values["cassandra"]["serviceRolePassword"]
    assert not leaks.find(site, [password])


def both_phases(site, fault, change):
    fault(site, installing=True)
    site.configure(change)
    fault(site, installing=False)


@pytest.mark.parametrize(
    "fault", [hook_fails, pod_never_ready, chart_server_down, api_server_restarts, sigint, sigkill]
)
def test_a_fault(site, fault):
    site.only_nvcf_dependencies(site.sandbox.bundles / "nvcf-1.1.1/deploy/stacks/self-managed")
    both_phases(site, fault, {f"nvcf.environment.{key}.note": "new" for key in ("openbao", "cassandra", "certManager")})


def test_releases_that_helm_finished_lost_or_is_at_work_on(site):
    site.only_nvcf_dependencies(site.sandbox.bundles / "nvcf-1.1.1/deploy/stacks/self-managed")
    with caught_midway(site) as run:
        run.send_signal(signal.SIGSTOP)
        family = psutil.Process(run.pid).children(recursive=True)
        site.inject()
        client.wait(lambda: site.records()[BAO].status == "deployed", seconds=60, failure=lambda: "not deployed")
        for process in family:
            process.kill()
    site.pulumi("cancel", "--yes")
    assert "[out-of-step]" in converge(site)

    site.run("helm", "uninstall", "cert-manager", "-n", "cert-manager")
    assert "[out-of-step]" in converge(site)

    site.inject(slow_pods={"cert-manager/": 600})
    chart = site.sandbox.charts / "helm-nvcf-cert-manager-0.2.0.tgz"
    command = ["helm", "upgrade", "cert-manager", chart, "-n", "cert-manager", "--set=certManager.note=x", "--wait"]
    with subprocess.Popen(command, env=site.environment) as helm:
        try:
            client.wait(lambda: site.records()[CERTS].pending, seconds=20, failure=lambda: "not pending")
            assert "Someone's Helm may be at work" in site.gpuctl("recover", "--yes", status=1)
        finally:
            helm.kill()


@pytest.mark.real
@pytest.mark.parametrize("fault", [hook_fails, sigkill])
def test_a_fault_on_the_real_charts(new_site, real_charts, real_bundles, fault):
    site = new_site("site", "--charts", real_charts)
    site.only_nvcf_dependencies(real_bundles / "nvcf-0.8.0/self-managed")
    both_phases(site, fault, {"nvcf.environment.openbao.injector.replicas": 3})
