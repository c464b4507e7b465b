"""Alibaba Cloud's API for ACK, through its own SDK, which is the `cgpu` extra."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from alibabacloud_credentials import client as credentials
from alibabacloud_cs20151215 import client, models
from alibabacloud_tea_openapi import utils_models

from ..problems import errors

if TYPE_CHECKING:
    from . import cgpu


class Ack:
    """A client for one ACK cluster. A failed call raises ClusterError, with no status if it may have arrived."""

    def __init__(self, props: "cgpu._Props") -> None:
        protocol, _, host = (props.get("endpoint") or f"https://cs.{props['region']}.aliyuncs.com").partition("://")
        login = {"access_key_id": props.get("accessKeyId"), "access_key_secret": props.get("accessKeySecret")}
        config = utils_models.Config(
            **(login if all(login.values()) else {"credential": credentials.Client()}),
            region_id=props["region"],
            endpoint=host,
            protocol=protocol,
            connect_timeout=10_000,
            read_timeout=60_000,
        )
        self._sdk, self._cluster, self._password = client.Client(config), props["clusterId"], props.get("nodePassword")

    def cluster_type(self) -> str:
        found = _call(self._sdk.describe_cluster_detail, self._cluster)
        if found.cluster_type == "Kubernetes":
            return "dedicated"
        is_pro = found.cluster_type == "ManagedKubernetes" and (found.cluster_spec or "").startswith("ack.pro")
        known = {"Default": "pro", "Edge": "edge-pro"}.get(found.profile or "Default") if is_pro else None
        return known or f"{found.cluster_type} {found.profile} {found.cluster_spec}"

    def addon(self, name: str) -> tuple[str, str]:
        """Return the add-on's version and state."""
        found = _call(self._sdk.get_cluster_addon_instance, self._cluster, name)
        return found.version, found.state

    def upgrade_addon(self, name: str, version: str) -> str | None:
        entry = models.UpgradeClusterAddonsRequestBody(component_name=name, next_version=version)
        request = models.UpgradeClusterAddonsRequest(body=[entry])
        task: str | None = _call(self._sdk.upgrade_cluster_addons, self._cluster, request).task_id
        return task

    def membership(self, pool: str, instance: str) -> str | None:
        """Return the instance's state in the pool, or None if it is not in the pool."""
        request = models.DescribeClusterNodesRequest(instance_ids=instance)
        nodes = _call(self._sdk.describe_cluster_nodes, self._cluster, request).nodes or []
        return next((str(n.state) for n in nodes if (n.instance_id, n.nodepool_id) == (instance, pool)), None)

    def remove(self, pool: str, instance: str) -> str:
        # With release_node, the instance would be destroyed.
        request = models.RemoveNodePoolNodesRequest(instance_ids=[instance], drain_node=True, release_node=False)
        return str(_call(self._sdk.remove_node_pool_nodes, self._cluster, pool, request).task_id)

    def attach(self, pool: str, instance: str) -> str:
        # With format_disk, a data disk would be wiped too.
        request = models.AttachInstancesToNodePoolRequest(
            instances=[instance], keep_instance_name=True, format_disk=False, password=self._password
        )
        return str(_call(self._sdk.attach_instances_to_node_pool, self._cluster, pool, request).task_id)

    def outcome(self, task: str) -> str | None:
        """Return None while the task runs, an empty string once it has succeeded, or else why it failed."""
        found = _call(self._sdk.describe_task_info, task)
        if found.state in ("fail", "failed"):
            return f"ACK's task {task} failed: {found.error.message if found.error else 'no reason given'}"
        return "" if found.state == "success" else None


def _call(method: Callable[..., Any], *arguments: Any) -> Any:
    try:
        return method(*arguments).body
    except Exception as error:
        # The SDK raises many types, and the text of some holds the signed request.
        status, code = getattr(error, "status_code", None), getattr(error, "code", None) or type(error).__name__
        transient = status == 429 or str(code).startswith("Throttling")
        raise errors.ClusterError(f"ACK's {method.__name__} failed: {code}.", None if transient else status) from None
