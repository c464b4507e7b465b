"""The GPU Operator's back end: NVIDIA's drivers, one for each pool, and with them each pool's MIG and sharing.

A node that needs both loses its pods once. We cordon it, the operator changes its driver, and then we divide its GPUs.
"""

import dataclasses
import itertools
from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import cast

from .._pools import targets
from ..cluster import client, kinds
from ..data import trees
from ..diffs import releases
from ..plans import gpu_operator
from ..problems import findings
from ..runs import workspace
from ..settings import operators
from . import (
    _driver,
    _driver_owners,
    _driver_pod_inputs,
    _gpu_nodes,
    _nvidia_nodes,
    _nvidia_operator,
    _partitions,
    _pool_configs,
    _pool_objections,
    _pool_outlook,
    driver_pods,
    model,
    nvidia,
)

# When a node's driver and its partition disagree, the first of these is its state.
_PRECEDENCE: tuple[model.State, ...] = ("failed", "working", "pending", "unknown", "idle", "done")


def targets_of(props: Mapping[str, object]) -> targets.Targets:
    """Return the pools' targets from a step's props. A stack that has never had a pool stores none."""
    text = props.get("targets")
    return targets.Targets.model_validate_json(str(text)) if text else targets.Targets(release=f"{props['namespace']}/")


class _Props(nvidia._Props):
    targets: str


class Pooled(nvidia.Nvidia):
    @classmethod
    def describe(cls, args: operators.GpuOperator, space: workspace.Workspace, shared: _driver.Props) -> nvidia._Props:
        """Return the props. Without pools they are those of a released stack, so that its step does not run again."""
        described = super().describe(args, space, shared)
        details = cls._details(args, space)
        if args.pools is None and targets_of(details).drivers == "policy":
            return described
        return cast(_Props, {**described, **details})

    @classmethod
    def _details(cls, args: operators.GpuOperator, space: workspace.Workspace) -> trees.Tree:
        return {"targets": gpu_operator._targets(args, space.settings).model_dump_json(exclude_defaults=True)}

    def __init__(self, cluster: client.Client, props: nvidia._Props) -> None:
        super().__init__(cluster, props)
        self._wanted = targets_of(props)
        self._owners = _driver_owners.Owners(cluster, self._wanted)
        self._partitions = _partitions.Partitions(cluster, self._wanted, self._patience)
        self._bodies: list[trees.Tree] = []
        # By the UID of each driver DaemonSet, its NVIDIADriver.
        self._made_by: dict[str, str] = {}
        self._of_driver: dict[str, model.Node] = {}
        self._of_partition: dict[str, model.Node] = {}

    def _list_nodes(self) -> list[trees.Tree]:
        self._made_by = self._owners.of_daemon_sets()
        # A pool's nodes count before the operator has labelled them.
        selector = "" if self._wanted.pools else "nvidia.com/gpu.present=true"
        self._bodies = list(self._cluster.items(kinds.NODE, labelSelector=selector))
        return [node for node in self._bodies if not _gpu_nodes.why_no_driver(node) and self._owner_of(node)]

    def _owner_of(self, node: trees.Tree) -> str | None:
        return self._owners.wanted(_gpu_nodes.labels(node))

    def _target(self, node: trees.Tree) -> str | None:
        pool = self._wanted.pool_of(_gpu_nodes.labels(node))
        if pool and pool.driver:
            return pool.driver.version
        is_charts = self._owner_of(node) in (_driver_owners.POLICY, "default" if self._wanted.has_fallback else "")
        return self._version if is_charts else None

    def _has_owner(self, node: trees.Tree, pod: driver_pods.DriverPod) -> bool:
        return self._made_by.get(pod._owner or "") == self._owner_of(node)

    def _is_from_target(self, node: trees.Tree, pod: driver_pods.DriverPod) -> bool:
        return self._has_owner(node, pod) and super()._is_from_target(node, pod)

    def nodes(self) -> list[model.Node]:
        self._of_driver = {node.name: node for node in super().nodes()}
        self._of_partition = {node.name: node for node in self._partitions.judge(self._bodies)}
        return [self._joined(name) for name in sorted({*self._of_driver, *self._of_partition})]

    def _joined(self, name: str) -> model.Node:
        driver, partition = self._of_driver.get(name), self._of_partition.get(name)
        seen = self._partitions.seen.get(name)
        pool = seen.pool.name if seen and seen.pool else None
        if not driver or not partition:
            return dataclasses.replace(driver or self._of_partition[name], pool=pool)
        # A wrong partition fails NVIDIA's validator, and so must be mended first.
        is_mending = (
            partition.state in ("working", "failed") and self._seen[name].has_driver and name not in self._batch
        )
        if is_mending:
            return dataclasses.replace(partition, version=driver.version)
        first = min((driver, partition), key=lambda node: _PRECEDENCE.index(node.state))
        detail = first.detail or (partition.detail if partition.state == "pending" else "")
        return dataclasses.replace(first, version=driver.version, detail=detail, pool=pool)

    def is_prepared(self) -> bool:
        if not (super().is_prepared() and self._partitions.is_prepared()):
            return False
        has_taken_pods = any(seen.driver and not seen.driver._app for seen in self._seen.values())
        return not (has_taken_pods and self._owners.returnable())

    def prepare(self) -> None:
        if self._wanted.drivers == "none":
            _nvidia_operator.await_start(self._cluster, self._namespace, self._patience)
            self.nodes()
        else:
            super().prepare()
        self._partitions.prepare()

    def _await_uptake(self) -> None:
        super()._await_uptake()
        self._owners.settle(self._patience)

    def _divides(self, name: str) -> bool:
        return name in self._of_partition and self._of_partition[name].state in ("pending", "working", "failed")

    def _replaces(self, name: str) -> bool:
        driver = self._of_driver.get(name)
        if not driver or driver.state not in ("pending", "working", "failed"):
            return False
        return not (self._divides(name) and self._seen[name].has_driver and self._seen[name].is_at_rest)

    def _doing(self, batch: Sequence[model.Node]) -> str:
        parts = []
        if any(self._replaces(node.name) for node in batch):
            parts.append(super()._doing(batch))
        if any(self._divides(node.name) for node in batch):
            parts.append(self._partitions._doing(batch))
        return " and ".join(parts)

    def begin(self, node: model.Node) -> None:
        if divides := self._divides(node.name):
            self._partitions.begin(self._of_partition[node.name])
        if self._replaces(node.name):
            if divides:
                # With this note, the operator leaves the node cordoned.
                driver_pods.mark(self._cluster, node.name, annotations={_nvidia_nodes.WAS_CORDONED: "true"})
            driver = self._of_driver[node.name]
            super().begin(dataclasses.replace(driver, available=driver.available and not divides))

    def advance(self) -> None:
        if self._batch:
            super().advance()
        states = {name: self._of_driver[name].state for name in self._batch & self._of_driver.keys()}
        self._partitions.advance(but=[name for name, state in states.items() if state != "done"])

    def end(self, name: str) -> None:
        self._partitions.end(name)
        # The operator may have finished by itself a driver that an earlier run began.
        if name in self._batch or (name in self._seen and self._seen[name].has(_nvidia_nodes.BEGUN)):
            super().end(name)

    def _evidence(self, name: str) -> str:
        return super()._evidence(name) or self._partitions._evidence(name)

    def _renewed(self, evidence: Mapping[str, releases.Evidence], nodes: Sequence[model.Node]) -> Collection[str]:
        owners = _driver_pod_inputs.renewed_owners(evidence)
        bodies = (seen.body for seen in self._seen.values())
        return {_gpu_nodes.name(node) for node in bodies if owners is None or self._owner_of(node) in owners}

    def objections(self, nodes: Sequence[model.Node]) -> Iterator[findings.Finding]:
        pods = {name: seen.driver for name, seen in self._seen.items() if seen.driver}
        # Those that no NVIDIADriver would select are not among the seen.
        if self._wanted.drivers == "resources" and not self._wanted.has_fallback:
            pods = driver_pods.by_node(self._cluster, self._namespace, _nvidia_operator.DRIVER)
        present = {name: self._made_by.get(pod._owner or "") for name, pod in pods.items()}
        return itertools.chain(
            _pool_objections.of_selectors(self._wanted, self._bodies, self._owners),
            _pool_objections.of_owners(self._wanted, self._bodies, self._owners, present),
            _pool_objections.of_gpus(self._partitions.seen.values()),
        )

    def _outlook(self) -> model.Outlook:
        gpu_nodes = list(filter(_gpu_nodes.has_gpus, self._bodies))
        unreached = {
            _gpu_nodes.name(node): _gpu_nodes.why_no_driver(node) or "no NVIDIADriver selects it"
            for node in (gpu_nodes if self._wanted.drivers != "none" else ())
            if _gpu_nodes.name(node) not in self._seen
        }
        unreached |= {node.name: node.detail for node in self._of_driver.values() if self._is_passed_over(node)}
        is_moving = any(seen.driver and not self._has_owner(seen.body, seen.driver) for seen in self._seen.values())
        is_moving |= bool(self._owners.unlabelled(gpu_nodes))
        outlook = _pool_outlook.of(self._cluster, self._wanted, gpu_nodes, self._partitions, self._of_partition)
        return dataclasses.replace(
            outlook,
            versions={name: self._target(seen.body) or "" for name, seen in self._seen.items()},
            unreached=unreached,
            needs_steps=is_moving
            or bool(outlook.divided)
            or _pool_configs.has_had_pools(self._cluster, self._namespace),
            upgrades_itself=self._wanted.upgrades_itself,
        )

    def _is_passed_over(self, node: model.Node) -> bool:
        return node.state == "idle" and not self._seen[node.name].is_current
