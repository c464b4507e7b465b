"""Faults for the sandbox to simulate. The rules live in a ConfigMap, so tests and kubectl can both set them."""

import dataclasses
import json

from gpu_platform.cluster import client, kinds
from gpu_platform.data import documents, trees

NAMESPACE, NAME = "kube-system", "sandbox-faults"


@dataclasses.dataclass(frozen=True)
class Faults:
    """The rules in force. A pod or a Job is named by a prefix of its `namespace/name`."""

    failing_jobs: list[str] = dataclasses.field(default_factory=list)
    # Seconds from a pod's creation until it is ready, or done.
    slow_pods: dict[str, float] = dataclasses.field(default_factory=dict)
    # Parts of the names of images that cannot be pulled.
    unpullable: list[str] = dataclasses.field(default_factory=list)
    # The checks of `gpuctl verify` that are to fail, and other trouble, by name.
    unhealthy: list[str] = dataclasses.field(default_factory=list)
    # Parts of the names of images that exit as soon as they start.
    crashing: list[str] = dataclasses.field(default_factory=list)
    # Parts of the names of driver images that start, and then fail NVIDIA's validator.
    invalid_drivers: list[str] = dataclasses.field(default_factory=list)
    # Jobs whose first pod fails, once in the sandbox's life.
    flaky_jobs: list[str] = dataclasses.field(default_factory=list)
    # The line that a pod's log ends with.
    log_lines: dict[str, str] = dataclasses.field(default_factory=dict)


def put(cluster: client.Client, faults: Faults) -> None:
    data = {key: json.dumps(value) for key, value in dataclasses.asdict(faults).items()}
    metadata = {"name": NAME, "namespace": NAMESPACE}
    cluster.apply(kinds.CONFIG_MAP, {"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata, "data": data})


def get(cluster: client.Client) -> Faults:
    data = trees.get(cluster.get(kinds.CONFIG_MAP, NAME, NAMESPACE), "data", {})
    return Faults(**{key: documents.load(text) for key, text in data.items()})
