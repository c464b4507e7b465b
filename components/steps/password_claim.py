from collections.abc import Mapping

import pulumi

from gpu_platform.cluster import client
from gpu_platform.nvcf import passwords

from . import base


class _Inputs(base._Reach):
    namespace: str
    # The mark of each password, by the password's name.
    marks: dict[str, str]


class PasswordClaimProvider(base.RepeatableProvider[_Inputs]):
    def run(self, props: _Inputs) -> base.Props:
        passwords.claim(base.connect(props), props["namespace"], props["marks"])
        return {}


class PasswordClaim(base.Step, module="gpu-platform", name="PasswordClaim"):
    """Ties generated passwords to Cassandra's volumes, so that new ones are never put over old data."""

    def __init__(
        self,
        namespace: str,
        generated: Mapping[str, pulumi.Output[str]],
        access: client.Access,
        opts: pulumi.ResourceOptions | None = None,
    ) -> None:
        marks = {
            name: base._later(pulumi.Output.unsecret(base._or_unknown(password).apply(passwords.mark)))
            for name, password in generated.items()
        }
        props: _Inputs = {**base.access_props(access), "namespace": namespace, "marks": marks}
        super().__init__(PasswordClaimProvider(), namespace, props, opts)
