"""NVCF installed as NVIDIA's guide does it: real Helmfile, a working copy of the bundle, and a loopback registry."""

import base64
import contextlib
import json
import shutil

import yaml

from gpu_platform.cluster import kinds
from gpu_platform.data import trees
from gpu_platform.tools import programs
from tests.support import servers

PASSWORD, KEY = "marker0service0password", "marker-0f-a-registry-key"
ENCODED = base64.b64encode(f"$oauthtoken:{KEY}".encode()).decode()
SECRETS = trees.nest(
    {
        "cassandra.serviceRolePassword": PASSWORD,
        "openbao.migrations.env": [
            {"name": "DEFAULT_CASSANDRA_PASSWORD", "value": PASSWORD},
            {"name": "NVCF_API_SIDECARS_IMAGE_PULL_SECRET", "value": ENCODED},
            {"name": "ADMIN_CLIENT_ID", "value": "ncp"},
        ],
        "api.accountBootstrap.registryCredentials": [
            {
                "registryHostname": "nvcr.io",
                "secret": {"name": "ngc", "value": ENCODED},
                "artifactTypes": ["CONTAINER", "HELM"],
                "tags": [],
                "description": "NGC",
            }
        ],
    }
)
REGISTRATION = {
    "clusterName": "gpu-east",
    "clusterID": "00000000-0000-4000-8000-00000000c001",
    "clusterGroupID": "00000000-0000-4000-8000-00000000a001",
    "ncaID": "nvcf-default",
    "region": "us-east-1",
    "selfManaged": {
        "identitySource": "psat",
        "icmsServiceURL": "http://api.sis.svc.cluster.local:8080",
        "revalServiceURL": "http://reval.nvcf.svc.cluster.local:8080",
        "natsURL": "nats://nats.nats-system.svc.cluster.local:4222",
    },
}
# The real chart's source reads its image from another key than the stack writes.
CALLOUT = {"image": {"repository": "nvcr.io/nvidia/callout"}}
_DOOR = {"name": "nvcf-gateway", "namespace": "envoy-gateway"}


class WorkingCopy:
    def __init__(self, site, server, folder, version):
        self._site, self.server = site, server
        self._home = folder / "home"
        bundle = site.sandbox.bundles / f"nvcf-{version}"
        # The stand-in is laid out like NVIDIA's archive, and a real bundle is its folder of stacks.
        shutil.copytree(bundle / "deploy/stacks" if (bundle / "deploy").is_dir() else bundle, folder / "stacks")
        self.control, self.compute = folder / "stacks/self-managed", folder / "stacks/nvcf-compute-plane"
        self.environment_file = self.control / "environments/prod.yaml"
        self.secrets_file = self.control / "secrets/prod-secrets.yaml"
        self.compute_file = self.compute / "environments/prod.yaml"
        self.registration_file = self.compute / "out/gpu-east-register-values.yaml"
        shared = {
            "global.helm.sources": {"registry": server.host, "repository": "charts"},
            "global.image": {"registry": "nvcr.io", "repository": "nvidia/nvcf"},
        }
        gateways = {"controllerNamespace": "envoy-gateway-system", "gateways": {"shared": _DOOR, "grpc": _DOOR}}
        self.environment = trees.nest(shared | {"global.domain": "nvcf.example.com", "ingress.gatewayApi": gateways})
        self.configure({})
        for file, content in {
            self.secrets_file: SECRETS,
            self.compute_file: trees.nest(shared),
            self.registration_file: REGISTRATION,
            folder / "stacks/observability/environments/prod.yaml": {},
        }.items():
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_text(yaml.safe_dump(content))
        if version == "0.8.0":
            self.edit_release("nats-auth-callout-service", CALLOUT)

    def configure(self, settings):
        self.environment = trees.merge(self.environment, trees.nest(settings))
        self.environment_file.write_text(yaml.safe_dump(self.environment))

    def edit(self, old, new):
        (file,) = (file for file in (self.control / "helmfile.d").iterdir() if old in file.read_text())
        file.write_text(file.read_text().replace(old, new))

    def edit_release(self, name, values):
        """Add a last layer to the release's values, in helmfile.d."""
        start = f"  - name: {name}\n"
        (text,) = (text for file in (self.control / "helmfile.d").iterdir() if start in (text := file.read_text()))
        entry = start + text.partition(start)[2].partition("\n  - name:")[0]
        head, _, layers = entry.partition("    values:\n")
        lines = layers.splitlines(keepends=True)
        count = next((n for n, line in enumerate(lines) if not line.startswith("      ")), len(lines))
        kept = "".join(lines[:count]).rstrip("\n")
        self.edit(entry, f"{head}    values:\n{kept}\n      - {json.dumps(values)}\n{''.join(lines[count:])}")

    def forget_charts(self):
        shutil.rmtree(self._home, ignore_errors=True)

    def run(self, *command, stack=None):
        variables = {"HELMFILE_ENV": "prod", "CLUSTER_NAME": "gpu-east", "NCA_ID": "nvcf-default", "HOME": self._home}
        variables |= {"OUTPUT_DIR": self.compute / "out", "HELMFILE_UPGRADE_NOTICE_DISABLED": "true"}
        settings = [f"{name}={value}" for name, value in variables.items()]
        helmfile = [programs.find("helmfile"), *command, "--sequential-helmfiles"]
        printed = self._site.transcript
        self._site.run("env", f"--chdir={stack or self.control}", *settings, *helmfile)
        self._site.transcript = printed  # Helmfile's own output is not ours to keep clean


def gateway_quickstart(site):
    chart = site.sandbox.charts / "gateway-helm-v1.5.4.tgz"
    site.run("helm", "install", "eg", chart, "-n", "envoy-gateway-system", "--create-namespace")
    for name in ("envoy-gateway", "api-keys", "ess", "sis", "nvcf"):
        site.cluster.call("POST", kinds.NAMESPACE.path(), {"metadata": {"name": name}})
    spec = {"gatewayClassName": "eg", "listeners": [{"name": "http", "protocol": "HTTP", "port": 80}]}
    gateway = {"apiVersion": kinds.GATEWAY.api_version, "kind": "Gateway", "metadata": _DOOR, "spec": spec}
    site.cluster.apply(kinds.GATEWAY, gateway, "kubectl")


@contextlib.contextmanager
def working_copy(site, folder, version):
    folder.mkdir()
    with servers.running(servers.ChartServer(), folder) as server:
        server.publish_folder(site.sandbox.charts)
        site.env["SSL_CERT_FILE"] = str(folder / "ca.crt")
        yield WorkingCopy(site, server, folder, version)
