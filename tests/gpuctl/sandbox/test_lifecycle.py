import pathlib
import socket
import stat

import psutil
import pytest

from gpu_platform.cluster import client, kinds
from gpu_platform.problems import errors
from gpuctl.sandbox import control_plane, layout, lifecycle, processes

pytestmark = pytest.mark.tools


def working_in(folder):
    return [p for p in psutil.process_iter(["cwd"]) if (p.info["cwd"] or "").startswith(str(folder))]


def test_two_private_sandboxes_on_loopback_that_leave_nothing(new_site):
    one, two = new_site("one"), new_site("with a space")
    first, second = one.report("sandbox", "status"), two.report("sandbox", "status")
    assert first["port"] != second["port"]
    assert stat.S_IMODE(one.sandbox.folder.stat().st_mode) == 0o700
    sockets = [c for pid in first["processes"].values() for c in psutil.Process(pid).net_connections()]
    assert {c.laddr for c in sockets if c.status == "LISTEN"} == {("127.0.0.1", first["port"])}
    assert {c.raddr.ip for c in sockets if c.raddr} == {"127.0.0.1"}
    script = 'eval "$(gpuctl sandbox env)" && kubectl get nodes && helm list && pulumi stack --show-name'
    assert "gpu-node-1" in two.run("sh", "-ec", script)

    two.run("kubectl", "create", "namespace", "kept")
    two.gpuctl("sandbox", "down", "--keep-data")
    assert not two.report("sandbox", "status", status=1)["running"]
    two.gpuctl("sandbox", "up")
    assert two.cluster.get(kinds.NAMESPACE, "kept")

    two.gpuctl("sandbox", "down")
    assert not working_in(two.root)
    assert not two.sandbox.folder.exists()
    assert one.report("sandbox", "status")["running"]


def test_the_api_server_dials_nothing(site):
    """A conversion webhook gets past disabled admission plugins; the egress guard must stop it."""
    with socket.create_server(("127.0.0.1", 0)) as mock:
        schema = {"openAPIV3Schema": {"type": "object"}}
        webhook = {
            "conversionReviewVersions": ["v1"],
            "clientConfig": {"url": f"https://127.0.0.1:{mock.getsockname()[1]}"},
        }
        spec = {
            "group": "example.com",
            "scope": "Cluster",
            "names": {"kind": "Thing", "plural": "things"},
            "versions": [{"name": v, "served": True, "storage": v == "v1", "schema": schema} for v in ("v1", "v2")],
            "conversion": {"strategy": "Webhook", "webhook": webhook},
        }
        cluster = site.cluster
        cluster.call("POST", kinds.CRD.path(), {"metadata": {"name": "things.example.com"}, "spec": spec})
        site.run("kubectl", "wait", "--for=condition=Established", "--timeout=30s", "crd/things.example.com")
        thing = {"apiVersion": "example.com/v2", "kind": "Thing", "metadata": {"name": "a"}}
        with pytest.raises(errors.ClusterError, match="conversion webhook"):
            cluster.call("POST", client.Kind("example.com/v2", "things").path(), thing)
        mock.setblocking(False)
        with pytest.raises(BlockingIOError):
            mock.accept()


def test_a_failed_start_leaves_no_process(tmp_path, monkeypatch):
    commands = control_plane.commands

    def broken(port):
        found = commands(port)
        found["kube-apiserver"].append("--no-such-flag")
        return found

    monkeypatch.setattr(control_plane, "commands", broken)
    with pytest.raises(errors.PlatformError, match="no-such-flag"):
        lifecycle.up(layout.Sandbox(tmp_path / "sandbox"))
    assert not working_in(tmp_path)


def test_a_folder_or_process_that_is_not_ours_is_left_alone(tmp_path):
    sandbox = layout.Sandbox(tmp_path)
    (tmp_path / "etcd.pid").write_text(f"{psutil.Process().pid} 1.0")
    assert processes.find(sandbox, "etcd") is None
    with pytest.raises(errors.PlatformError, match="not a sandbox"):
        lifecycle.up(sandbox)
    assert not lifecycle.down(sandbox)
    assert (tmp_path / "etcd.pid").exists()


def test_real_operators_need_their_own_charts(tmp_path):
    with pytest.raises(errors.PlatformError, match="there is none of gpu-operator or k8s-nim-operator"):
        lifecycle.up(layout.Sandbox(tmp_path / "sandbox"), real_operators=tmp_path)
    assert not working_in(tmp_path)


@pytest.mark.real
@pytest.mark.operators
def test_nvidias_operators_have_no_way_out_and_leave_nothing(operated_site):
    site = operated_site
    site.keep_only("gpuOperator", "nimOperator")
    site.up()
    site.gpuctl("verify", "--wait", 60)
    operators = [each for each in working_in(site.sandbox.folder) if each.name() in ("gpu-operator", "manager")]
    assert len(operators) == 2
    for each in operators:
        routes = pathlib.Path(f"/proc/{each.pid}/net/route").read_text().splitlines()[1:]
        assert not routes
        assert pathlib.Path(f"/proc/{each.pid}/ns/net").readlink() != pathlib.Path("/proc/self/ns/net").readlink()
    site.gpuctl("sandbox", "down")
    assert not psutil.wait_procs(operators, timeout=10)[1]
