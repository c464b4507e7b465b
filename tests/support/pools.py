"""Pools' settings, and nodes with the labels that NVIDIA's operands give them."""

from gpu_platform.plans import _pools
from gpu_platform.rollouts import _partition_nodes, _pool_configs
from tests.support import configs

GPU, H100 = "nvidia.com/gpu", "NVIDIA-H100-80GB-HBM3"
MIG, STATE, PLUGIN = "nvidia.com/mig.config", "nvidia.com/mig.config.state", "nvidia.com/device-plugin.config"


class Cluster:
    """Lists what it was given, whatever the selector. It has no single object."""

    def __init__(self, **by_plural):
        self._by_plural = by_plural

    def items(self, kind, namespace=None, **selectors):
        return iter(self._by_plural.get(kind.plural, ()))

    def get(self, kind, name, namespace=None):
        return None


def settings(more=None, **pool):
    """Those of one pool, named a."""
    return {"gpuOperator.version": "v26.7.0", "gpuOperator.pools.a": {"nodeSelector": {"pool": "a"}, **pool}} | (
        more or {}
    )


def targets(given):
    parsed = configs.plan(given).settings
    return _pools.describe(parsed.gpu_operator, parsed)


def node(name="n", labels=None, offered=None, product=H100, count=8, **fields):
    """A label that is None is left out."""
    own = {"pool": "a", f"{GPU}.present": "true", f"{GPU}.product": product, f"{GPU}.count": str(count)}
    own |= {"nvidia.com/mig.capable": "true", MIG: "all-disabled", STATE: "success"} | (labels or {})
    amounts = {key: str(value) for key, value in ({GPU: count} if offered is None else offered).items()}
    status = {"capacity": amounts, "allocatable": amounts, "conditions": [{"type": "Ready", "status": "True"}]}
    metadata = {"name": name, "labels": {key: value for key, value in own.items() if value is not None}}
    return {"metadata": metadata | fields, "spec": {}, "status": status}


def seen(given, body):
    wanted = targets(given)
    menu = _pool_configs.menu(Cluster(), wanted)
    return _partition_nodes.look(body, wanted.pool_of(body["metadata"]["labels"]), menu)
