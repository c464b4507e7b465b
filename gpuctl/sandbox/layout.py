"""A sandbox's folder, and the environment that points tools at it."""

import dataclasses
import json
import os
import pathlib
import sys
from typing import Any

from gpu_platform.cluster import client
from gpu_platform.problems import errors

CONTEXT = "gpu-platform-sandbox"
STACK = "dev"
# Public: it matches the salt in Pulumi.dev.yaml.
PASSPHRASE = "sandbox"


@dataclasses.dataclass(frozen=True)
class Sandbox:
    folder: pathlib.Path

    @property
    def record(self) -> pathlib.Path:
        """The file that describes the sandbox. Only a folder that has it may be deleted by `down`."""
        return self.folder / "sandbox.json"

    @property
    def kubeconfig(self) -> pathlib.Path:
        return self.folder / "kubeconfig"

    @property
    def pulumi_home(self) -> pathlib.Path:
        return self.folder / "pulumi"

    @property
    def charts(self) -> pathlib.Path:
        return self.folder / "charts"

    @property
    def bundles(self) -> pathlib.Path:
        return self.folder / "bundles"

    @property
    def registrations(self) -> pathlib.Path:
        """The records of the registration service's stand-in."""
        return self.folder / "registrations.json"

    def facts(self) -> dict[str, Any]:
        if not self.record.is_file():
            raise errors.PlatformError(f"There is no sandbox in {self.folder}. Run `gpuctl sandbox up`.")
        return dict(json.loads(self.record.read_bytes()))

    def connect(self) -> client.Client:
        return client.Client(client.Access(CONTEXT, str(self.kubeconfig)))

    def environment(self) -> dict[str, str]:
        ours = [str(self.folder / "bin"), str(pathlib.Path(sys.executable).parent)]
        path = [*ours, *(entry for entry in os.environ["PATH"].split(os.pathsep) if entry not in ours)]
        direct = [*filter(None, os.environ.get("no_proxy", os.environ.get("NO_PROXY", "")).split(",")), "127.0.0.1"]
        return {
            "PATH": os.pathsep.join(path),
            "no_proxy": ",".join(dict.fromkeys(direct)),
            "KUBECONFIG": str(self.kubeconfig),
            "PULUMI_HOME": str(self.pulumi_home),
            "PULUMI_BACKEND_URL": (self.folder / "backend").as_uri(),
            "PULUMI_CONFIG_PASSPHRASE": PASSPHRASE,
            "PULUMI_SKIP_UPDATE_CHECK": "true",
            "PIP_DISABLE_PIP_VERSION_CHECK": "true",  # Pulumi asks pip which plugins the program needs
            "PULUMI_DISABLE_AUTOMATIC_PLUGIN_ACQUISITION": "true",
            "GPU_PLATFORM_SANDBOX": str(self.folder),
            "GPU_PLATFORM_SANDBOX_CHARTS": str(self.charts),
            "GPU_PLATFORM_SANDBOX_BUNDLES": str(self.bundles),
        }
