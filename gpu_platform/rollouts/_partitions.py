"""Changing a node's MIG layout and sharing.

A label does either, at once and under whatever runs there. So we cordon the node and evict its GPU pods first, and
uncordon it when it advertises what it should.
"""

import dataclasses
import functools
from collections.abc import Collection, Iterable, Sequence

from .._pools import offers, targets
from .._pools.targets import MIG, PLUGIN
from ..cluster import _pods, client, conditions, kinds
from ..data import trees
from ..problems import _wording, errors
from . import _gpu_nodes, _nvidia_nodes, _partition_nodes, _pool_configs, engine, evictions, model
from ._partition_nodes import CHANGING, MARK, MIG_STATE, RECORD, Record, Seen

_MANAGER, _PLUGIN = "nvidia-mig-manager", "nvidia-device-plugin-daemonset"
# Each of these reads the plugin's config when it starts.
_READERS = (_PLUGIN, "gpu-feature-discovery", "nvidia-device-plugin-mps-control-daemon")
_MAX_RESTARTS = 4


class Partitions(engine.Backend):
    evicts = r"nvidia\.com/(gpu|mig-)"
    _accelerator = evicts

    def __init__(self, cluster: client.Client, wanted: targets.Targets, patience: float) -> None:
        self._cluster, self._wanted, self._patience = cluster, wanted, patience
        self._namespace = wanted.namespace
        # By name, every GPU node that is in a pool or that we have changed.
        self.seen: dict[str, Seen] = {}
        # What each node of the batch is waiting for, where its labels do not show that.
        self._batch: dict[str, str] = {}
        # The nodes that we began. One that gets its old labels back is no longer ours, but must still finish.
        self._begun: set[str] = set()

    @functools.cached_property
    def in_force(self) -> targets.Targets | None:
        return _pool_configs.in_force(self._cluster, self._wanted)

    @functools.cached_property
    def _menu(self) -> offers.Menu:
        return _pool_configs.menu(self._cluster, self._wanted, self.in_force)

    def _look(self, node: trees.Tree) -> Seen:
        return _partition_nodes.look(node, self._wanted.pool_of(_gpu_nodes.labels(node)), self._menu)

    def _concerns(self, node: trees.Tree) -> bool:
        labels = _gpu_nodes.labels(node)
        is_ours = MARK in labels or any(labels.get(key, "").startswith(targets.OURS) for key in (MIG, PLUGIN))
        return bool(
            is_ours or _gpu_nodes.name(node) in self._begun or self._wanted.pool_of(labels)
        ) and _gpu_nodes.has_gpus(node)

    def judge(self, nodes: Iterable[trees.Tree]) -> list[model.Node]:
        self.seen = {_gpu_nodes.name(node): self._look(node) for node in nodes if self._concerns(node)}
        found = (
            _partition_nodes.judge(seen) for name, seen in self.seen.items() if seen.is_managed or name in self._begun
        )
        return [dataclasses.replace(n, detail=why) if (why := self._batch.get(n.name)) else n for n in found]

    def nodes(self) -> list[model.Node]:
        """Return the nodes' states for a rollout that has no holds and no window."""
        return [self._unheld(node) for node in self.judge(self._cluster.items(kinds.NODE))]

    def _unheld(self, node: model.Node) -> model.Node:
        seen = self.seen[node.name]
        if node.state == "pending" and _is_upgrading(seen):
            return dataclasses.replace(node, state="unknown", detail="the operator is changing its driver")
        # One that has its labels, and is only starting, must not hold up every update.
        return dataclasses.replace(node, state="idle") if node.state == "unknown" and not seen.lacking else node

    def _spent(self) -> list[Seen]:
        return [s for s in self.seen.values() if not s.record.stage and s.labels_to_restore != s.record.before]

    def is_prepared(self) -> bool:
        return not self._spent()

    def prepare(self) -> None:
        for seen in self._spent():
            self._note(seen, seen.record.model_copy(update={"before": seen.labels_to_restore}))
        if any(_partition_nodes.judge(seen).state != "done" for seen in self.seen.values() if seen.is_managed):
            self._await_operands()

    def _await_operands(self) -> None:
        """Wait until the operator's DaemonSets mount the right ConfigMaps, so that a restarted pod gets them."""

        def late() -> list[str]:
            found = {each["metadata"]["name"]: each for each in self._cluster.items(kinds.DAEMON_SET, self._namespace)}
            mounts = [(_MANAGER, targets.MIG_MAP, self._wanted.mig), (_PLUGIN, targets.PLUGIN_MAP, self._wanted.plugin)]
            return [
                name
                for name, ours, configs in mounts
                if name in found and _mounts(found[name], configs.name or ours) != bool(configs.name)
            ]

        advice = f"See `kubectl logs deployment/gpu-operator -n {self._namespace}`, and run `pulumi up` again."
        client.wait(
            lambda: not late(),
            seconds=self._patience,
            failure=lambda: f"the GPU Operator has not updated {' and '.join(late())}. No node was begun. {advice}",
        )

    def _doing(self, batch: Sequence[model.Node]) -> str:
        return "MIG or sharing"

    def begin(self, node: model.Node) -> None:
        seen = self.seen[node.name]
        record = seen.record
        if seen.unfit and seen.gpus.has_mig is False:
            raise errors.PlatformError(
                f"{node.name} cannot have the layout {seen.wanted.get(MIG)}: {seen.unfit}. It was left as it is, "
                "and no further node was begun. Correct the pool, and run `pulumi up`."
            )
        self._batch[node.name] = ""
        self._begun.add(node.name)
        if record.stage == "applying" and node.state == "working" and not seen.lacking:
            return
        # If a node joined with one of our labels, that value is not worth restoring.
        had = {key: seen.labels.get(key) for key in seen.lacking}
        had = {key: None if (value or "").startswith(targets.OURS) else value for key, value in had.items()}
        is_cordoned = bool(trees.get(seen.body, "spec.unschedulable"))
        is_foreign_cordon = is_cordoned and _nvidia_nodes.BEGUN not in seen.body["metadata"].get("annotations", {})
        keeps_cordon = record.keeps_cordon if record.stage else is_foreign_cordon
        begun = Record(before=had | record.before, gpus=seen.gpus.count, stage="evicting", keeps_cordon=keeps_cordon)
        self._note(seen, begun, spec={"unschedulable": True})

    def advance(self, but: Collection[str] = ()) -> None:
        for name in [name for name in self._batch if name not in but]:
            node = self._cluster.get(kinds.NODE, name)
            if node and (seen := self._look(node)).record.stage:
                self._batch[name] = self._step(seen) or ""

    def _step(self, seen: Seen) -> str | None:
        """Take the node one step further, and return what it is waiting for."""
        stage = seen.record.stage
        if seen.is_well and (stage != "applying" or self._has_plugin(seen)):
            self._finish(seen)
        elif seen.record.failure:
            pass
        elif stage == "evicting":
            return self._evict(seen)
        elif stage == "restarting":
            managers = self._pods(seen.name, _MANAGER)
            has_answered = seen.labels.get(MIG_STATE) in ("success", "failed") or MIG not in seen.labels
            if not (has_answered and any(conditions.holds(pod, "Ready") for pod in managers)):
                return "its MIG manager has not started again"
            self._relabel(seen)
        elif seen.mig_state == "success":
            for setback in map(_pods.setback, self._pods(seen.name, _PLUGIN)):
                if setback and setback.is_crash and setback.restarts >= _MAX_RESTARTS:
                    self._fail(seen, f"the device plugin fails on it: {setback}")
        return None

    def _evict(self, seen: Seen) -> str | None:
        pods = [pod for pod in evictions._on_node(self._cluster, seen.name, self.evicts) if pod.evicted]
        for pod in pods:
            if not pod.has_controller or (pod.has_empty_dir and not self._wanted.evicts_empty_dirs):
                why = "an emptyDir, and consent.deleteEmptyDir is not set" if pod.has_controller else "no controller"
                self._fail(seen, f"{pod.name} cannot be evicted: it has {why}")
                return None
        if refused := [pod.name for pod in pods if not evictions._evict(self._cluster, pod)]:
            return f"a PodDisruptionBudget blocks the eviction of {_wording.listed(refused)}"
        if pods:
            return f"{_wording.listed([pod.name for pod in pods])} has not ended"
        # The MIG manager retries a layout only when it starts, and a running one may not see a new layout yet.
        if self._wanted.mig.name if MIG in seen.lacking else seen.mig_state == "failed":
            self._delete(seen.name, _MANAGER)
            self._note(seen, seen.record.model_copy(update={"stage": "restarting"}), {MIG_STATE: None})
        else:
            self._relabel(seen)
        return None

    def _relabel(self, seen: Seen) -> None:
        # The last layout's `success` must not pass for this one's.
        self._note(seen, seen.record, seen.lacking | ({MIG_STATE: None} if MIG in seen.lacking else {}))
        if PLUGIN in seen.wanted or MIG not in seen.lacking:
            self._delete(seen.name, *_READERS)
        self._note(seen, seen.record.model_copy(update={"stage": "applying"}))

    def _has_plugin(self, seen: Seen) -> bool:
        return any(conditions.holds(pod, "Ready") for pod in self._pods(seen.name, _PLUGIN))

    def _fail(self, seen: Seen, failure: str) -> None:
        self._note(seen, seen.record.model_copy(update={"failure": failure}))

    def _finish(self, seen: Seen) -> None:
        uncordon = {} if seen.record.keeps_cordon else {"unschedulable": None}
        self._note(seen, Record(before=seen.labels_to_restore, gpus=seen.gpus.count), spec=uncordon)

    def _note(
        self, seen: Seen, record: Record, labels: trees.Tree | None = None, spec: trees.Tree | None = None
    ) -> None:
        """Patch the node in one write, so that a killed run leaves no cordon that the record does not explain."""
        mark = CHANGING if record.stage else "true" if record.before else None
        text = record.model_dump_json(exclude_defaults=True) if mark else None
        metadata = {"labels": {MARK: mark, **(labels or {})}, "annotations": {RECORD: text}}
        self._cluster.patch(kinds.NODE, seen.body, {"metadata": metadata, "spec": spec or {}})

    def _pods(self, node: str, *apps: str) -> list[trees.Tree]:
        here = {"labelSelector": f"app in ({','.join(apps)})", "fieldSelector": f"spec.nodeName={node}"}
        found = self._cluster.items(kinds.POD, self._namespace, metadata_only=False, **here)
        return [pod for pod in found if not pod["metadata"].get("deletionTimestamp")]

    def _delete(self, node: str, *apps: str) -> None:
        for pod in self._pods(node, *apps):
            self._cluster.delete(kinds.POD, pod["metadata"]["name"], self._namespace)

    def end(self, name: str) -> None:
        """Drop the node from the batch. An unfinished node stays cordoned, because its devices may not work."""
        self._batch.pop(name, None)

    def _evidence(self, name: str) -> str:
        if not (seen := self.seen.get(name)) or seen.record.stage == "evicting":
            return ""
        pods = self._pods(name, _PLUGIN if seen.mig_state == "success" else _MANAGER)
        return _pods.last_words(self._cluster, pods[0]) if pods else ""


def _mounts(daemons: trees.Tree, config_map: str) -> bool:
    volumes = trees.get(daemons, "spec.template.spec.volumes", [])
    return any(trees.get(volume, "configMap.name") == config_map for volume in volumes)


def _is_upgrading(seen: Seen) -> bool:
    stage = seen.labels.get(_nvidia_nodes.STATE) or "upgrade-done"
    return stage not in ("upgrade-done", "upgrade-failed") and seen.labels.get(_nvidia_nodes.SKIP) != "true"
