from collections.abc import Mapping
from typing import NotRequired

import pulumi
from pulumi import dynamic

from gpu_platform.cluster import client
from gpu_platform.operations import restarts

from . import base


class _Inputs(base._Reach):
    # Helm's revision of each release, by `namespace/name`.
    revisions: dict[str, object]
    timeout: float


class _Stored(_Inputs):
    # An output, which the next run starts from.
    seen: NotRequired[restarts.Seen]


class RestartsProvider(base.RepeatableProvider[_Stored]):
    def run(self, props: _Stored) -> base.Props:
        before = props.get("seen") or {}
        return {"seen": restarts.restart_stale(base.connect(props), props["revisions"], before, props["timeout"])}

    def update(self, _id: str, _olds: base.Props, _news: base.Props) -> dynamic.UpdateResult:
        return super().update(_id, _olds, _news | {"seen": _olds["seen"]})


class Restarts(base.Step, module="gpu-platform", name="Restarts"):
    """After these releases, restarts each Deployment of theirs whose ConfigMap alone has changed."""

    def __init__(
        self,
        name: str,
        revisions: Mapping[str, pulumi.Input[object]],
        access: client.Access,
        *,
        timeout: int,
        opts: pulumi.ResourceOptions | None = None,
    ) -> None:
        props: _Inputs = {**base.access_props(access), "revisions": dict(revisions), "timeout": timeout}
        # A ConfigMap may hold a secret, and its digest would give a weak one away.
        super().__init__(RestartsProvider(), name, props, opts, ("kubeconfig", "seen"))
