"""A whole back end: its driver is a label on the node."""

import pydantic

from gpu_platform.cluster import conditions, kinds
from gpu_platform.rollouts import _driver, driver_pods, model
from gpu_platform.settings import drivers, fields

LABEL = "toy.example/driver"


class Settings(fields.Model):
    """The driver of toy accelerators."""

    version: fields.Version
    licence: fields.Credential | None = None
    rollout: drivers.Rollout = pydantic.Field(default_factory=drivers.Rollout)


class Toy(_driver.Driver[Settings]):
    evicts = r"toy\.example/"
    secret_props = ("licence",)
    idle_keys = ("licence",)

    @classmethod
    def version_of(cls, args):
        return args.version

    @classmethod
    def describe(cls, args, space, shared):
        return {**shared, "licence": args.licence}

    def __init__(self, cluster, props):
        self._cluster, self._version = cluster, props["version"]

    def nodes(self):
        return [self._node(node) for node in self._cluster.items(kinds.NODE, labelSelector=LABEL)]

    def _node(self, node):
        version = node["metadata"]["labels"][LABEL]
        state = "done" if version == self._version else "pending"
        return model.Node(node["metadata"]["name"], state, version, available=conditions.schedulable(node))

    def prepare(self):
        pass

    def begin(self, node):
        driver_pods.mark(self._cluster, node.name, labels={LABEL: self._version})
