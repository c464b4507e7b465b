"""What the GPU Operator's nodes are to have. A step's inputs hold it as JSON, so no field may be renamed."""

from collections.abc import Mapping
from typing import Literal

import pydantic

MIG, PLUGIN = "nvidia.com/mig.config", "nvidia.com/device-plugin.config"
# Our ConfigMaps. The name of each entry that we make up starts with OURS, and stands for one content for ever.
MIG_MAP, PLUGIN_MAP, OURS = "gpu-platform-mig", "gpu-platform-device-plugin", "platform-"
# Our label on the NVIDIADriver of a pool.
OF_A_POOL = "gpu-platform/pool-driver"


class _Model(pydantic.BaseModel):
    model_config = pydantic.ConfigDict(frozen=True, defer_build=True)


class Driver(_Model):
    # The name of the pool's NVIDIADriver.
    name: str
    version: str
    module_type: str = "auto"


class Pool(_Model):
    name: str
    selector: dict[str, str]
    driver: Driver | None = None
    # The node labels that set the MIG layout and the sharing.
    labels: dict[str, str] = {}

    @property
    def key(self) -> str:
        return f"gpuOperator.pools.{self.name}"

    @property
    def joining(self) -> str:
        """Advice on how a new node gets these settings from the start."""
        labels = ",".join(f"{key}={value}" for key, value in (self.selector | self.labels).items())
        return f"give the pool's node group the labels {labels}"

    def selects(self, labels: Mapping[str, str]) -> bool:
        return self.selector.items() <= labels.items()


class Configs(_Model):
    """The ConfigMap from which a node's label picks an entry."""

    # Empty where the operand mounts none of the user's or ours.
    name: str = ""
    default: str = ""
    # The entries that the config defines. The ConfigMap may have more.
    entries: dict[str, str] = {}


class Targets(_Model):
    # The GPU Operator's release, as `namespace/name`.
    release: str = ""
    pools: list[Pool] = []
    # What the operator makes driver pods from: the ClusterPolicy, or NVIDIADrivers.
    drivers: Literal["none", "policy", "resources"] = "policy"
    # Whether the chart's NVIDIADriver takes the nodes that no other selects.
    has_fallback: bool = False
    # Whether the user's values put NVIDIADrivers of their own into the release.
    has_other_drivers: bool = False
    # Whether the operator labels each node with its NVIDIADriver, and replaces a pod that is left from another.
    assigns_owners: bool = False
    # Whether a driver pod can outlast its DaemonSet, and wait for its node's turn.
    hands_over: bool = False
    upgrades_itself: bool = True
    # The MIG strategy of all nodes. Empty where each entry of the device plugin has its own.
    strategy: str = "single"
    plugin: Configs = Configs()
    mig: Configs = Configs()
    evicts_empty_dirs: bool = False

    @property
    def namespace(self) -> str:
        return self.release.partition("/")[0]

    def pool_of(self, labels: Mapping[str, str]) -> Pool | None:
        return next((pool for pool in self.pools if pool.selects(labels)), None)
