"""Ascend's NPU operator replaces a node's driver, with a reboot, once that node is approved."""

import json
from collections.abc import Iterator, Sequence
from typing import TypedDict

from ..cluster import client, conditions, discovery, kinds
from ..data import trees
from ..problems import errors
from ..problems.findings import Finding
from ..runs import workspace
from ..settings import drivers
from . import _driver, driver_pods, model

APPROVAL, REBOOTING = "npu.openfuyao.com/approve-reboot", "npu.openfuyao.com/reboot-required"
NODES, PODS = "openfuyao.com/npu.present", "app=npu-driver-daemonset"
# The version that we last approved the node for. The operator consumes its own annotation, so that says nothing.
_BEGUN = "gpu-platform/driver-approved"
_WHITE_LIST = client.Kind("app.alauda.io/v1alpha1", "imagewhitelists")
_REQUIRED = {
    "driver.enabled": (True, "whoever installed the host's driver owns it"),
    "driver.installMode": ("containerized", "in host mode a new version replaces nothing"),
    "driver.usePrecompiled": (True, "the vendor's procedure covers precompiled drivers alone"),
    "images.precompiledDriver.tag": ("", "a fixed tag wins over the version"),
}


class _Props(_driver.Props, TypedDict):
    namespace: str
    name: str | None
    autoUpgrade: bool
    deleteEmptyDir: bool


class Ascend(_driver.Driver[drivers.Ascend]):
    evicts = r"huawei\.com/Ascend"
    _accelerator = r"huawei\.com/Ascend"
    unpacing_key = "autoUpgrade"

    @classmethod
    def version_of(cls, args: drivers.Ascend) -> str:
        return args.version

    @classmethod
    def describe(cls, args: drivers.Ascend, space: workspace.Workspace, shared: _driver.Props) -> _Props:
        return {
            **shared,
            "namespace": args.namespace,
            "name": args.name,
            "autoUpgrade": args.auto_upgrade,
            "deleteEmptyDir": space.settings.consent.delete_empty_dir,
        }

    def __init__(self, cluster: client.Client, props: _Props) -> None:
        self._cluster, self._props, self._version = cluster, props, props["version"]
        self._pods: dict[str, driver_pods.DriverPod] = {}
        self._metadata: dict[str, trees.Tree] = {}

    def _control(self) -> tuple[client.Kind, trees.Tree]:
        """Return the NPUOperatorCtl and its kind. No public source gives its API group, so the cluster is asked."""
        served = next((s for s in discovery.served(self._cluster).values() if s.name == "NPUOperatorCtl"), None)
        found = (
            self._cluster.items(served.kind, self._props["namespace"] if served.namespaced else None) if served else ()
        )
        named = [item for item in found if self._props.get("name") in (None, item["metadata"]["name"])]
        if not served or len(named) != 1:
            raise errors.invalid(
                "ascend.name" if named else "ascend.namespace",
                found=f"the namespace {self._props['namespace']} has {len(named)} NPUOperatorCtl that fit",
                allowed="exactly one NPUOperatorCtl, of an NPU operator that is already installed",
                next_step="Run `kubectl get npuoperatorctl -A`, then set ascend.namespace and ascend.name to match.",
            )
        return served.kind, named[0]

    def nodes(self) -> list[model.Node]:
        self._pods = driver_pods.by_node(self._cluster, None, PODS)
        nodes = list(self._cluster.items(kinds.NODE, labelSelector=NODES))
        self._metadata = {node["metadata"]["name"]: node["metadata"] for node in nodes}
        return list(map(self._node, nodes))

    def _note(self, name: str, key: str) -> str | None:
        found: str | None = trees.get(self._metadata, [name, "annotations", key])
        return found

    def _node(self, node: trees.Tree) -> model.Node:
        name, available = node["metadata"]["name"], conditions.schedulable(node)
        pod, begun = self._pods.get(name), self._note(name, _BEGUN)
        version = _version(pod)
        current, rebooting = version == self._version, REBOOTING in node["metadata"]["labels"]

        def state(value: model.State, detail: str = "") -> model.Node:
            return model.Node(name, value, version, detail, available)

        if pod and current and pod.ready and available and not rebooting:
            return state("done")
        if pod and pod.unpullable and (current or begun != self._version):
            return state("failed", f"{pod.image} cannot be pulled")
        if begun or rebooting or (pod and current and not pod.ready):
            return state("working", self._note(name, "npu.openfuyao.com/reboot-reason") or "its driver is not ready")
        if not version and available:
            return state("unknown", f"{pod.image} has no tag" if pod else "it has no driver pod")
        return state("pending") if version and not current else state("idle", "it is cordoned, or has no driver pod")

    def objections(self, nodes: Sequence[model.Node]) -> Iterator[Finding]:
        spec = self._control()[1]["spec"]
        for path, (required, why) in _REQUIRED.items():
            if (found := trees.get(spec, path, required if path == "driver.enabled" else type(required)())) != required:
                yield Finding(
                    id="ascend-mode",
                    key="ascend",
                    found=f"the NPUOperatorCtl has spec.{path} {json.dumps(found)}, and {why}",
                    allowed=json.dumps(required),
                    next_step=f"Change spec.{path} by the vendor's guide, or remove `ascend` from the config.",
                )
        if all(node.state == "done" for node in nodes):
            return
        for node in nodes:
            ours = node.name in self._props["window"] or self._note(node.name, _BEGUN)
            if self._note(node.name, APPROVAL) and not ours:
                yield Finding(
                    id="ascend-approval",
                    key="consent.nodes",
                    found=f"{node.name} is outside the window, and carries an approval that would let it reboot",
                    next_step=f"Withdraw the approval: kubectl annotate node {node.name} {APPROVAL}-",
                )
        yield from self._unlisted_images()

    def _unlisted_images(self) -> Iterator[Finding]:
        lists = list(self._cluster.items(_WHITE_LIST, "cpaas-system"))
        allowed = set()
        for each in lists:
            allowed.update(trees.get(each, "spec.repoList", []))
        needed = {pod.image.replace(f":{_version(pod)}-", f":{self._version}-") for pod in self._pods.values()}
        if lists:
            for image in sorted(needed - allowed):
                yield Finding(
                    id="ascend-image",
                    key="ascend.version",
                    found=f"no ImageWhiteList has {image}, so the cluster would reject the new driver pod",
                    next_step="Mirror the image, and add it to spec.repoList of an ImageWhiteList in cpaas-system.",
                    subject=image,
                )

    def _changes(self, control: trees.Tree) -> trees.Tree:
        wanted = {
            "driver.version": self._version,
            "driver.upgradePolicy.autoUpgrade": self._props["autoUpgrade"],
            "driver.upgradePolicy.podDeletion.deleteEmptyDir": self._props["deleteEmptyDir"],
        }
        differs = any(trees.get(control["spec"], path, False) != value for path, value in wanted.items())
        return trees.nest(wanted) if differs else {}

    def _left_over(self) -> list[str]:
        """Return the nodes on which a killed run left a stale annotation, or an approval outside the window."""
        return [
            node.name
            for node in self.nodes()
            if self._note(node.name, _BEGUN)
            and (node.state == "done" or (self._note(node.name, APPROVAL) and node.name not in self._props["window"]))
        ]

    def is_prepared(self) -> bool:
        return not self._changes(self._control()[1]) and not self._left_over()

    def prepare(self) -> None:
        for name in self._left_over():
            self.end(name)
        kind, control = self._control()
        if not (changes := self._changes(control)):
            return
        self._save(control)
        # An approval from before would let its node reboot at once, past the canary.
        for name in self._metadata:
            if self._note(name, APPROVAL) and (name in self._props["window"] or self._note(name, _BEGUN)):
                driver_pods.mark(self._cluster, name, annotations={APPROVAL: None})
        unchanged = {"resourceVersion": control["metadata"]["resourceVersion"]}
        self._cluster.patch(kind, control, {"metadata": unchanged, "spec": changes})

    def _save(self, control: trees.Tree) -> None:
        metadata = control["metadata"]
        copy = {key: control[key] for key in ("apiVersion", "kind", "spec")} | {"metadata": {"name": metadata["name"]}}
        name = f"{metadata['name']}-generation-{metadata['generation']}"
        place = {
            "name": name,
            "namespace": self._props["namespace"],
            "labels": {"gpu-platform/copy-of": "npuoperatorctl"},
        }
        data = {"npuoperatorctl.json": json.dumps(copy, indent=2)}
        self._cluster.apply(
            kinds.CONFIG_MAP, {"apiVersion": "v1", "kind": "ConfigMap", "metadata": place, "data": data}
        )

    def begin(self, node: model.Node) -> None:
        pod = self._pods.get(node.name)
        consumed = self._note(node.name, _BEGUN) == self._version and REBOOTING in self._metadata[node.name]["labels"]
        # With nothing to replace, an approval would linger and allow some later reboot.
        if _version(pod) not in (None, self._version) and not consumed:
            driver_pods.mark(self._cluster, node.name, annotations={APPROVAL: "true", _BEGUN: self._version})
        elif pod and pod.unpullable:
            self._cluster.delete(kinds.POD, pod.name, pod.namespace)

    def end(self, name: str) -> None:
        rebooting = REBOOTING in trees.get(self._metadata, [name, "labels"], {})
        driver_pods.mark(
            self._cluster, name, annotations=dict.fromkeys([APPROVAL] if rebooting else [APPROVAL, _BEGUN])
        )


def _version(pod: driver_pods.DriverPod | None) -> str | None:
    """Return the version in the image's tag, or None if there is only a digest, as an admission policy may pin."""
    name = pod.image.partition("@")[0].rpartition("/")[2] if pod else ""
    return name.partition(":")[2].partition("-")[0] or None
