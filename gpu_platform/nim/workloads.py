"""NIM's custom resources as plain data."""

import dataclasses
from collections.abc import Iterator

from ..data import trees

API = "apps.nvidia.com/v1alpha1"
CRDS = {kind: f"{kind.lower()}s.apps.nvidia.com" for kind in ("NIMCache", "NIMService", "NIMPipeline")}
OURS = "gpu-platform/workload"
# The operator copies it from a service's spec to its Deployment, which shows that it has seen that spec.
REVISION = "gpu-platform/revision"
# The operator's finalizers. If it has to add one itself, it rewrites the spec as well.
_FINALIZERS = {kind: f"finalizer.{kind.lower()}.apps.nvidia.com" for kind in ("NIMService", "NIMPipeline")}


@dataclasses.dataclass(frozen=True)
class Service:
    """A NIMService, on its own or in a pipeline."""

    key: str
    namespace: str
    name: str
    spec: trees.Tree

    @property
    def id(self) -> str:
        return f"{self.namespace}/{self.name}"

    @property
    def revision(self) -> str | None:
        found: str | None = trees.get(self.spec, ["annotations", REVISION])
        return found

    @property
    def autoscaled(self) -> bool:
        return bool(trees.get(self.spec, "scale.enabled"))

    @property
    def fewest_replicas(self) -> int:
        fewest = trees.get(self.spec, "scale.hpa.minReplicas" if self.autoscaled else "replicas", 1)
        return fewest if isinstance(fewest, int) else 1

    @property
    def has_deployment(self) -> bool:
        return not self.spec.get("multiNode") and self.spec.get("inferencePlatform", "standalone") == "standalone"


@dataclasses.dataclass(frozen=True)
class Workload:
    key: str
    manifest: trees.Tree

    @property
    def kind(self) -> str:
        return str(self.manifest["kind"])

    @property
    def id(self) -> str:
        return "{namespace}/{name}".format(**self.manifest["metadata"])

    @property
    def services(self) -> list[Service]:
        return list(self._services())

    def _services(self) -> Iterator[Service]:
        namespace, spec = self.manifest["metadata"]["namespace"], self.manifest.get("spec") or {}
        if self.kind == "NIMService":
            yield Service(self.key, namespace, self.manifest["metadata"]["name"], spec)
        if self.kind == "NIMPipeline":
            for entry in trees.get(spec, "services", []):
                if trees.get(entry, "enabled") is True and isinstance(inner := entry.get("spec"), dict):
                    yield Service(f"{self.key}.services.{entry.get('name')}", namespace, str(entry.get("name")), inner)


def is_ours(resource: trees.Tree) -> bool:
    return OURS in trees.get(resource, "metadata.labels", {})
