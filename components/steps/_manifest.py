import json
from collections.abc import Mapping
from typing import cast

import pulumi

from gpu_platform._manifests import bodies, writing
from gpu_platform.cluster import client
from gpu_platform.desired import _manifests

from . import base


class _Inputs(base._Reach):
    stack: str
    identity: str
    # Both are JSON, since Pulumi would make each number a float and drop some keys.
    # `object` has tokens in place of late values, and `values` has what they stand for.
    object: str
    values: str | None


class ManifestProvider(base.RepeatableProvider[_Inputs]):
    def run(self, props: _Inputs) -> base.Props:
        writing.write(base.connect(props), bodies.Body.of_step(props))
        return {}

    def still_done(self, props: _Inputs) -> bool:
        return writing.is_done(base.connect(props), bodies.Body.of_step(props))

    def delete(self, _id: str, _props: base.Props) -> None:
        props = cast(_Inputs, _props)
        with base.plain_errors():
            # Pulumi will say that the step is deleted, whatever became of the object.
            if note := writing.remove(base.connect(props), props["stack"], props["identity"]):
                print(f"warning: {note}", flush=True)


class Manifest(base.Step, module="gpu-platform", name="Manifest"):
    """Applies one object of `manifests`. It checks who owns an existing object before it writes or deletes it."""

    def __init__(
        self,
        manifest: _manifests.Manifest,
        values: Mapping[str, pulumi.Input[str]],
        stack: str,
        access: client.Access,
        opts: pulumi.ResourceOptions | None = None,
    ) -> None:
        """`values` are those of the manifest's tokens."""
        text = pulumi.Output.json_dumps(values, sort_keys=True)
        known: pulumi.Output[str] = pulumi.Output.secret(text)
        props: _Inputs = {
            **base.access_props(access),
            "stack": stack,
            "identity": manifest.id,
            "object": json.dumps(manifest.item, sort_keys=True),
            "values": base._later(known) if values else None,
        }
        super().__init__(ManifestProvider(), manifest.id, props, opts, secret=("kubeconfig", "values"))
