"""cGPU changes on a node only when that node leaves its pool and joins it again, which wipes its system disk."""

import dataclasses
import functools
import importlib.util
import re
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, TypedDict

from ..cluster import client, conditions, kinds, tunnels
from ..data import trees, versions
from ..desired import specs
from ..problems import errors
from ..problems.findings import Finding
from ..runs import workspace
from ..settings import drivers
from . import _driver, cgpu_addon, cgpu_journal, cgpu_tables, driver_pods, model

if TYPE_CHECKING:
    from . import ack

NODES, PODS = "ack.node.gpu.schedule in (cgpu,core_mem,mps)", "name=cgpu-installer"
POOL, DRIVER = "alibabacloud.com/nodepool-id", "ack.aliyun.com/nvidia-driver-version"
# What we last read on the host. Nothing in the API says it, and a fleet cannot be asked node by node on every run.
_SEEN = "gpu-platform/cgpu-version"
_ON_HOST = ("nsenter", "-t", "1", "-i", "-p", "-n", "-u", "-m", "--")
_VERSION, _TOOLKIT = ("cat", "/proc/cgpu_km/version"), ("nvidia-container-cli", "--version")


class _Props(_driver.Props, TypedDict):
    addonVersion: str
    clusterId: str
    clusterType: str
    region: str
    repository: str | None
    driverVersion: str | None
    accessKeyId: str | None
    accessKeySecret: str | None
    nodePassword: str | None
    endpoint: str | None
    # `NODE@VERSION`, for each wipe that has consent.
    wipe: list[str]
    # The add-on's archive, for a dedicated cluster.
    chart: str | None


class Cgpu(_driver.Driver[drivers.Cgpu]):
    # Its unit is a GiB of a shared GPU's memory.
    _accelerator = r"aliyun\.com/gpu-mem$"
    secret_props = ("accessKeyId", "accessKeySecret", "nodePassword")
    version_keys = ("version", "addonVersion")
    idle_keys = (*secret_props, "endpoint")
    wipes_disks = True
    asks_only_the_window = True

    @classmethod
    def version_of(cls, args: drivers.Cgpu) -> str:
        return args.version

    @classmethod
    def describe(cls, args: drivers.Cgpu, space: workspace.Workspace, shared: _driver.Props) -> _Props:
        chart = None
        if args.cluster_type == "dedicated" and args.repository:
            wanted = specs.Chart(name=cgpu_addon.RELEASE, version=args.addon_version, repository=args.repository)
            chart = space.store.get(wanted).relative_path
        return {
            **shared,
            "addonVersion": args.addon_version,
            "clusterId": args.cluster_id,
            "clusterType": args.cluster_type,
            "region": args.region,
            "repository": args.repository,
            "driverVersion": args.driver_version,
            "accessKeyId": args.access_key_id,
            "accessKeySecret": args.access_key_secret,
            "nodePassword": args.node_password,
            "endpoint": args.endpoint,
            "wipe": sorted(space.settings.consent.wipe_system_disks),
            "chart": chart,
        }

    @classmethod
    def require_removable(cls, cluster: client.Client) -> None:
        require_none_away(cluster)

    def __init__(self, cluster: client.Client, props: _Props) -> None:
        self._cluster, self._props = cluster, props
        self._version, self._window = props["version"].removeprefix("v"), set(props["window"])
        self._nodes: dict[str, trees.Tree] = {}
        self._pods: dict[str, driver_pods.DriverPod] = {}
        self._read: dict[tuple[str, ...], str] = {}
        self._begun: set[str] = set()

    @functools.cached_property
    def _api(self) -> "ack.Ack":
        from . import ack

        return ack.Ack(self._props)

    def _on_host(self, name: str, command: Sequence[str]) -> str | None:
        """Run a command on the node's host, and return the first version number that it prints."""
        if not (pod := self._pods.get(name)) or not pod.ready:
            return None
        if (key := (pod.uid, *command)) not in self._read:
            printed = tunnels.execute(self._cluster, pod.namespace, pod.name, [*_ON_HOST, *command])
            if match := re.search(r"\d+(\.\d+)+", printed):
                self._read[key] = match[0]
        return self._read.get(key)

    def _list(self) -> None:
        self._nodes = {node["metadata"]["name"]: node for node in self._cluster.items(kinds.NODE, labelSelector=NODES)}
        self._pods = driver_pods.by_node(self._cluster, "kube-system", PODS)

    def nodes(self) -> list[model.Node]:
        self._list()
        journal = cgpu_journal.read(self._cluster)
        return [self._node(name, journal.get(name)) for name in sorted(self._nodes.keys() | journal.keys())]

    def _node(self, name: str, entry: cgpu_journal.Entry | None) -> model.Node:
        node = self._nodes.get(name)
        version, available = (
            trees.get(node, ["metadata", "annotations", _SEEN]),
            bool(node and conditions.schedulable(node)),
        )
        asked, why = name in self._window or name in self._begun, "only nodes of the window are asked"
        if entry:
            away = entry.phase == "attach" or (entry.phase == "remove" and not (node and entry.error))
            # Another try starts with a wipe, so an earlier run's failure is not taken on trust.
            must_recheck = entry.error and not away and asked and name not in self._begun
            if not must_recheck:
                detail = entry.error or f"at `{entry.phase}`"
                if entry.phase == "remove" and node and not (entry.task or entry.error or self._answers(name)):
                    detail += ", which waits for its installer pod to tell its version"
                if away:
                    detail += f"; instance {entry.instance} may be out of the pool {entry.pool}"
                return model.Node(name, "failed" if entry.error else "working", version, detail, available, owed=away)
        if asked:
            version, why = self._ask(name)
        if not version:
            return model.Node(name, "unknown", None, why, available)
        if version == self._version:
            return model.Node(name, "done" if available else "idle", version, available=available)
        return model.Node(name, "failed" if entry else "pending", version, (entry and entry.error) or "", available)

    def _answers(self, name: str) -> bool:
        return name in self._pods and self._pods[name].ready

    def _ask(self, name: str) -> tuple[str | None, str]:
        """Return the host's cGPU version, or None and the reason why it is not known."""
        if not self._answers(name):
            return None, "its installer pod is not ready" if name in self._pods else "it has no installer pod"
        try:
            version = self._on_host(name, _VERSION)
        except errors.ClusterError as error:
            return None, str(error).rstrip(".")
        return version, "" if version else f"{_VERSION[-1]} cannot be read on it"

    def objections(self, nodes: Sequence[model.Node]) -> Iterator[Finding]:
        if not importlib.util.find_spec("alibabacloud_cs20151215"):
            yield Finding(
                id="config",
                key="cgpu",
                found="the config has this key, and Alibaba Cloud's SDK is not installed",
                next_step="Install the `cgpu` extra with `.venv/bin/pip install -r requirements.txt`. "
                "In a checkout, run `make tools`.",
            )
        yield from self._addon_objections()
        due = [node for node in model.waiting(nodes, self._window) if not node.owed and node.state != "working"]
        for node in due:
            if node.state != "unknown":
                continue
            yield Finding(
                id="cgpu-node",
                key="consent.nodes",
                found=f"the version of cGPU on {node.name} is not known: {node.detail}",
                next_step=f"See `kubectl get pods -n kube-system -l {PODS} -o wide`, or take it out of the window "
                "(consent.nodes). A node that may already have the target version is never wiped.",
            )
        due = [node for node in due if node.state != "unknown"]
        if unconsented := [
            entry for node in due if (entry := f"{node.name}@{self._version}") not in self._props["wipe"]
        ]:
            yield Finding(
                id="cgpu-wipe",
                key="consent.wipeSystemDisks",
                found=f"the list lacks {', '.join(unconsented)}, and re-adding a node wipes its system disk",
                allowed="NODE@VERSION for each node of the window that is to change",
                next_step="Back up those disks, then add the entries to consent.wipeSystemDisks.",
            )
        for node in due:
            if node.name in self._nodes:
                yield from self._node_objections(node)

    def _addon_objections(self) -> Iterator[Finding]:
        if self._props["clusterType"] != "dedicated":
            return
        record, wanted = cgpu_addon.release(self._cluster), self._props["addonVersion"]
        if not record or not (versions.same(record.version, wanted) or self._props.get("chart")):
            yield Finding(
                id="cgpu-addon",
                key="cgpu.repository",
                found=f"the release {cgpu_addon.RELEASE} is {record.version if record else 'missing'}, "
                f"the config asks for {wanted}, and there is no chart to upgrade it with",
                next_step="Set cgpu.repository to a repository that has the chart. "
                "Or update the release in ACK's console, under Applications, Helm.",
            )

    def _node_objections(self, node: model.Node) -> Iterator[Finding]:
        body = self._nodes[node.name]
        labels = body["metadata"]["labels"]
        if not (_instance(body) and labels.get(POOL)):
            yield Finding(
                id="cgpu-node",
                key="consent.nodes",
                found=f"{node.name} lacks an instance ID or a node pool",
                next_step=f"See `kubectl describe node {node.name}`, or take it out of the window (consent.nodes).",
            )
            return
        kind = labels.get("node.kubernetes.io/instance-type") or labels.get("beta.kubernetes.io/instance-type", "")
        facts = {
            # Joining installs the driver anew, so the one that it has now says nothing.
            "driver": labels.get(DRIVER) or self._props.get("driverVersion"),
            "family": re.split(r"[.-]", kind.removeprefix("ecs."))[0],
            "toolkit": self._on_host(node.name, _TOOLKIT),
            "kernel": trees.get(body, "status.nodeInfo.kernelVersion"),
        }
        for table, verdict in cgpu_tables.judge(self._version, facts).items():
            if verdict != "supported":
                if facts[table]:
                    next_step = "Choose a cgpu.version that Alibaba Cloud's compatibility tables support on this node."
                elif table == "driver":
                    next_step = "Set cgpu.driverVersion to the driver that the node pool installs."
                else:
                    next_step = f"Check the node's {table} against Alibaba Cloud's compatibility table yourself."
                yield Finding(
                    id="cgpu-compatibility",
                    key="cgpu.version",
                    found=f"{node.name}: its {table}, {facts[table] or 'not known'}, is {verdict} for {self._version}",
                    next_step=next_step,
                    subject=f"{table}:{facts[table] or 'none'}@{self._version}" if verdict == "unknown" else None,
                )

    def _mended(self) -> list[str]:
        """Return the nodes that the journal lists as failed, but that have the target version after all."""
        journal = cgpu_journal.read(self._cluster)
        nodes = self.nodes() if journal else ()
        return [node.name for node in nodes if node.name in journal and node.state in ("done", "idle")]

    def is_prepared(self) -> bool:
        return not self._mended()

    def prepare(self) -> None:
        for name in self._mended():
            cgpu_journal.write(self._cluster, name, None)
        cgpu_addon.upgrade(self._cluster, self._api, self._props)
        for node in self.nodes():
            if node.state == "done" and node.name in self._window:
                driver_pods.mark(self._cluster, node.name, annotations={_SEEN: node.version})

    def begin(self, node: model.Node) -> None:
        self._begun.add(node.name)
        entry = cgpu_journal.read(self._cluster).get(node.name)
        if entry and (node.owed or not entry.error):
            entry = dataclasses.replace(entry, error=None)
        elif f"{node.name}@{self._version}" not in self._props["wipe"]:
            raise errors.PlatformError(
                f"consent.wipeSystemDisks lacks {node.name}@{self._version}. Add it, then run `pulumi up` again."
            )
        elif entry:
            entry = cgpu_journal.Entry(instance=entry.instance, pool=entry.pool)
        else:
            body = self._nodes[node.name]
            entry = cgpu_journal.Entry(instance=_instance(body), pool=body["metadata"]["labels"][POOL])
        cgpu_journal.write(self._cluster, node.name, entry)

    def advance(self) -> None:
        for name, entry in cgpu_journal.read(self._cluster).items():
            if name not in self._begun or entry.error:
                continue
            try:
                moved = self._next(name, entry)
            except errors.ClusterError as error:
                if error.status != 403 and client._may_pass(error):
                    raise
                moved = dataclasses.replace(entry, task=None, error=str(error).rstrip("."))
            if moved != entry:
                cgpu_journal.write(self._cluster, name, moved)

    def _next(self, name: str, entry: cgpu_journal.Entry) -> cgpu_journal.Entry | None:
        """Return the node's next journal entry. A run may die before it notes a call, so pool membership decides."""
        if entry.task:
            reason = self._api.outcome(entry.task)
            if reason == "" and entry.phase == "attach":
                # The pool's list may lag behind the task, and a second attach would be a second wipe.
                return dataclasses.replace(entry, phase="verify", task=None)
            return entry if reason is None else dataclasses.replace(entry, task=None, error=reason or None)
        if entry.phase == "verify":
            return self._verify(name, entry)
        member = self._api.membership(entry.pool, entry.instance)
        if entry.phase == "remove":
            if not member:
                return dataclasses.replace(entry, phase="attach")
            return entry if member == "removing" else self._remove(name, entry)
        if member:
            return dataclasses.replace(entry, phase="verify")
        return dataclasses.replace(entry, task=self._api.attach(entry.pool, entry.instance))

    def _read_afresh(self, name: str) -> str | None:
        self._list()
        if pod := self._pods.get(name):
            self._read.pop((pod.uid, *_VERSION), None)
        return self._on_host(name, _VERSION)

    def _remove(self, name: str, entry: cgpu_journal.Entry) -> cgpu_journal.Entry | None:
        """Remove the node from its pool, which starts a wipe, but only if its host reports another version now."""
        version = self._read_afresh(name)
        # With its Node gone, an earlier removal got halfway, and only finishing it brings the instance back.
        if name in self._nodes or self._cluster.get(kinds.NODE, name):
            if not version:
                return entry
            if version == self._version:
                return dataclasses.replace(entry, phase="verify")
            if f"{name}@{self._version}" not in self._props["wipe"]:
                return dataclasses.replace(entry, error=f"consent.wipeSystemDisks lacks {name}@{self._version}")
        return dataclasses.replace(entry, task=self._api.remove(entry.pool, entry.instance))

    def _verify(self, name: str, entry: cgpu_journal.Entry) -> cgpu_journal.Entry | None:
        if not (version := self._read_afresh(name)) or name not in self._nodes:
            return entry
        driver_pods.mark(self._cluster, name, annotations={_SEEN: version})
        if version != self._version:
            return dataclasses.replace(entry, error=f"it came back with cGPU {version}; check cgpu.addonVersion")
        return None if conditions.schedulable(self._nodes[name]) else entry


def _instance(node: trees.Tree) -> str:
    return str(trees.get(node, "spec.providerID", "")).rpartition(".")[2]


def require_none_away(cluster: client.Client) -> None:
    for name, entry in cgpu_journal.read(cluster).items():
        if entry.phase != "verify":
            raise errors.PlatformError(
                f"{name} (instance {entry.instance}) may be out of the pool {entry.pool}. Keep `cgpu` until an update "
                f"has brought it back; or attach it yourself and remove it from the ConfigMap {cgpu_journal.NAME}."
            )
