"""The files and command lines of etcd and the Kubernetes control plane. Paths are relative to the sandbox."""

import json
import os
import secrets
import sys

from gpu_platform.tools import programs

from . import certificates, layout

EGRESS_SOCKET = "egress.sock"
# etcd has no login here, so it listens on sockets in the owner-only folder, not on ports.
_ETCD_CLIENT, _ETCD_PEER = "unix://localhost:1", "unix://localhost:2"


def write_identity(sandbox: layout.Sandbox) -> None:
    certificates.write(sandbox.folder)
    (sandbox.folder / "tokens.csv").write_text(f"{secrets.token_hex(24)},admin,admin,system:masters\n")


def write_configuration(sandbox: layout.Sandbox, port: int) -> None:
    token = (sandbox.folder / "tokens.csv").read_text().split(",")[0]
    server = {"server": f"https://127.0.0.1:{port}", "certificate-authority": str(sandbox.folder / "ca.crt")}
    name = layout.CONTEXT
    kubeconfig = {
        "apiVersion": "v1",
        "kind": "Config",
        "current-context": name,
        "clusters": [{"name": name, "cluster": server}],
        "users": [{"name": name, "user": {"token": token}}],
        "contexts": [{"name": name, "context": {"cluster": name, "user": name}}],
    }
    sandbox.kubeconfig.touch(mode=0o600)
    sandbox.kubeconfig.write_text(json.dumps(kubeconfig, indent=2))

    # The egress guard. Whatever the API server would dial (webhooks, kubelets, services) goes to this
    # socket, and nothing behind it ever dials.
    connection = {"proxyProtocol": "HTTPConnect", "transport": {"uds": {"udsName": EGRESS_SOCKET}}}
    egress = {
        "apiVersion": "apiserver.k8s.io/v1beta1",
        "kind": "EgressSelectorConfiguration",
        "egressSelections": [{"name": name, "connection": connection} for name in ("cluster", "controlplane")],
    }
    (sandbox.folder / "egress.json").write_text(json.dumps(egress))


def commands(port: int) -> dict[str, list[str | os.PathLike[str]]]:
    server = programs.find("kube-apiserver")
    as_client = ["--kubeconfig=kubeconfig", "--secure-port=0", "--leader-elect=false"]
    as_client += ["--kube-api-qps=200", "--kube-api-burst=400"]
    as_client += ["--feature-gates=WatchListClient=false"]  # etcd 3.4 cannot serve streaming lists
    return {
        "etcd": [
            programs.find("etcd"),
            "--data-dir=etcd",
            f"--listen-client-urls={_ETCD_CLIENT}",
            f"--advertise-client-urls={_ETCD_CLIENT}",
            f"--listen-peer-urls={_ETCD_PEER}",
            f"--initial-advertise-peer-urls={_ETCD_PEER}",
            f"--initial-cluster=default={_ETCD_PEER}",
        ],
        "kube-apiserver": [
            server,
            f"--etcd-servers={_ETCD_CLIENT}",
            "--bind-address=127.0.0.1",
            f"--secure-port={port}",
            "--advertise-address=127.0.0.1",
            "--endpoint-reconciler-type=none",
            "--service-cluster-ip-range=127.96.0.0/16",
            "--tls-cert-file=server.crt",
            "--tls-private-key-file=server.key",
            "--token-auth-file=tokens.csv",
            "--authorization-mode=RBAC",
            "--anonymous-auth=false",
            "--allow-privileged=true",
            "--profiling=false",
            "--service-account-issuer=https://kubernetes.default.svc.cluster.local",
            "--service-account-key-file=accounts.key",
            "--service-account-signing-key-file=accounts.key",
            # No webhook's pod runs here, and several of them fail closed.
            "--disable-admission-plugins=MutatingAdmissionWebhook,ValidatingAdmissionWebhook",
            "--egress-selector-config-file=egress.json",
        ],
        "kube-controller-manager": [
            server.with_name("kube-controller-manager"),
            *as_client,
            "--root-ca-file=ca.crt",
            "--service-account-private-key-file=accounts.key",
            "--pvclaimbinder-sync-period=1s",
            "--node-monitor-grace-period=8760h",  # simulated nodes send no heartbeats
            "--flex-volume-plugin-dir=flex",
            "--controllers=*,-persistentvolume-attach-detach-controller",
        ],
        "kube-scheduler": [server.with_name("kube-scheduler"), *as_client],
        "simulator": [sys.executable, "-m", "gpuctl.sandbox.simulator"],
    }
