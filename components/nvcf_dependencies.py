from collections.abc import Sequence

import pulumi
import pulumi_random

from gpu_platform.desired import specs
from gpu_platform.nvcf import openbao, passwords, runbooks
from gpu_platform.runs import _pulumi_state
from gpu_platform.settings import nvcf

from . import nvcf_group
from .steps import openbao_pods, password_claim


class NvcfDependencies(nvcf_group.NvcfGroup):
    """NATS, OpenBao and Cassandra, protected, with Cassandra's passwords unless config gives them."""

    KIND = "NvcfDependencies"
    GROUP = "dependencies"

    def _first(self, part: specs.Part, args: nvcf.Nvcf) -> Sequence[pulumi.Resource]:
        generated = {
            token: pulumi_random.RandomPassword(
                self._target._name(token.name),
                length=32,
                # They go unescaped into a URL, a CQL literal and a shell word.
                special=False,
                opts=pulumi.ResourceOptions(
                    parent=self, protect=args.protect or None, version=_pulumi_state.RANDOM_PLUGIN
                ),
            ).result
            for token in passwords.generated(part)
        }
        self._target.provide(generated)
        if not (generated and (cassandra := passwords.cassandra(part))):
            return ()
        claim = password_claim.PasswordClaim(
            cassandra.namespace,
            {token.name: password for token, password in generated.items()},
            self._target.access,
            pulumi.ResourceOptions(parent=self, depends_on=self._target.namespace(cassandra.namespace)),
        )
        return [claim]

    def _last(self, part: specs.Part, args: nvcf.Nvcf) -> Sequence[pulumi.CustomResource]:
        return [
            openbao_pods.OpenBaoPods(
                self._target.access,
                revision=self.deployed[release.id]["revision"],
                timeout=release.timeout,
                opts=pulumi.ResourceOptions(parent=self),
            )
            for release in part.releases
            if release.name == openbao.NAME and runbooks.replaces_openbao(args)
        ]
