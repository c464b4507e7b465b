from collections.abc import Mapping
from typing import cast

import pulumi

from gpu_platform.cluster import client, namespaces

from . import base


class _Inputs(base._Reach):
    name: str
    labels: Mapping[str, str]
    owner: str


class NamespaceProvider(base.RepeatableProvider[_Inputs]):
    def run(self, props: _Inputs) -> base.Props:
        namespaces.ensure(base.connect(props), props["name"], props["labels"], props["owner"])
        return {}

    def still_done(self, props: _Inputs) -> bool:
        live = namespaces.labels_of(base.connect(props), props["name"])
        return live is not None and live.items() >= props["labels"].items()


class Namespace(base.Step, module="gpu-platform", name="Namespace"):
    """Creates a namespace if it is missing, and gives it `owner`'s labels. It never deletes the namespace."""

    def __init__(
        self,
        name: str,
        access: client.Access,
        *,
        owner: str | None = None,
        labels: Mapping[str, pulumi.Input[str]] | None = None,
        opts: pulumi.ResourceOptions | None = None,
    ) -> None:
        resolved = cast(Mapping[str, str], labels or {})
        props: _Inputs = {**base.access_props(access), "name": name, "labels": resolved, "owner": owner or "stack"}
        super().__init__(NamespaceProvider(), f"{name}-labels" if owner else name, props, opts)
