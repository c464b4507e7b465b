"""The add-on that installs cGPU on a node as it joins. Upgrading it changes no node that has joined already."""

from typing import TYPE_CHECKING

from ..cluster import client, helm_records
from ..data import versions
from ..problems import errors
from ..tools import helm

if TYPE_CHECKING:
    from . import ack, cgpu

ADDON, RELEASE = "ack-ai-installer", "ack-cgpu"


def release(cluster: client.Client) -> helm_records.Record | None:
    """Return the add-on's Helm record, which only a dedicated cluster has, or None."""
    return next((history.baseline for history in helm_records.read(cluster, [RELEASE]).values()), None)


def upgrade(cluster: client.Client, api: "ack.Ack", props: "cgpu._Props") -> None:
    wanted = props["addonVersion"]
    if (found := api.cluster_type()) != props["clusterType"]:
        raise errors.invalid(
            "cgpu.clusterType",
            found=f"found {props['clusterType']}, and ACK says that {props['clusterId']} is {found}",
            allowed="pro, edge-pro or dedicated; the vendor has no procedure for other types",
            next_step="Set cgpu.clusterType to the cluster's real type, or correct cgpu.clusterId.",
        )
    if found == "dedicated":
        if not (record := release(cluster)):
            raise errors.PlatformError(f"The release {RELEASE} is missing. Install it; no node was changed.")
        if not versions.same(record.version, wanted):
            # Without a chart, the preview has objected.
            assert props["chart"]
            arguments = ["upgrade", RELEASE, props["chart"], f"--namespace={record.namespace}"]
            helm.run(
                [*arguments, "--reset-then-reuse-values", "--atomic", "--timeout=10m"], cluster.access, timeout=1300
            )
        return
    version, state = api.addon(ADDON)
    task = api.upgrade_addon(ADDON, wanted) if version != wanted and state != "upgrading" else None

    def upgraded() -> bool:
        if task and (reason := api.outcome(task)):
            raise errors.PlatformError(f"{reason}. No node was changed.")
        return api.addon(ADDON) == (wanted, "active")

    client.wait(upgraded, seconds=900, failure=lambda: f"the add-on {ADDON} is not active at {wanted}.")
