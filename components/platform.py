"""A whole platform on one cluster: reviewed first, then composed.

The methods import what they need, so that `_head_start` can run before the slow imports.
"""

import importlib.util
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import pulumi

from gpu_platform.data import trees
from gpu_platform.problems import errors

from . import _head_start

if TYPE_CHECKING:
    from gpu_platform.settings import stack

_TYPE = "gpu-platform:index:GpuPlatform"


class GpuPlatform(pulumi.ComponentResource):
    """Every component that the settings name, with every guard and diff. A refusal fails the run before any write.

    The constructor waits for the Outputs that it is given and for `depends_on`, since guards need their values.
    """

    # `releases`, `memo` and `clusterUid`; and, where it has those parts, `gatewayAddress`, `controlPlane`, `clusterId`.
    outputs: dict[str, Any]
    # By `namespace/name`: chart, version, revision and status, as Helm reported them.
    releases: dict[str, dict[str, pulumi.Output[object]]]

    def __init__(
        self,
        name: str,
        settings: "Mapping[str, Any] | stack.Stack",
        opts: pulumi.ResourceOptions | None = None,
        *,
        kubeconfig: pulumi.Input[Any] | None = None,
    ) -> None:
        """`settings` has the keys of a stack's config. `kubeconfig` is text, a mapping or a path."""
        from . import _failures, _inputs, _outputs
        from . import target as targets

        with _failures.plain_errors(is_in_config=False):
            given = _inputs.Inputs()
            self._target = target = targets.Target._with(given.settings(settings), given, kubeconfig, opts, name)
            if target.settings.deployments:
                raise _no_deployments("the key is set in the program", "Use GpuPlatform.from_config, or remove it.")
            super().__init__(_TYPE, name, None, target._after(opts))
            target._put_under(self)
            previous = target._exported.get(_outputs.name_of(name))
            self._deploy(previous if isinstance(previous, dict) else {})
        pulumi.export(_outputs.name_of(name), self.outputs)

    @classmethod
    def from_config(
        cls,
        name: str = "platform",
        opts: pulumi.ResourceOptions | None = None,
        *,
        kubeconfig: pulumi.Input[Any] | None = None,
    ) -> "GpuPlatform":
        """The one platform that the stack's config describes. History, rollback and `gpuctl` work for it."""
        # The stock program has no other resources, and its state has a StackReference to itself.
        previous = _head_start.last_outputs() if opts is None and kubeconfig is None else None

        from . import _config, _failures, _inputs
        from . import target as targets

        self = cls.__new__(cls)
        with _failures.plain_errors(is_in_config=True):
            settings, secrets = _config.read()
            if settings.deployments and not importlib.util.find_spec("pulumi_pulumiservice"):
                advice = "Run `.venv/bin/pip install -r requirements.txt`, or in a checkout `make tools`."
                raise _no_deployments("the key is set, and pulumi-pulumiservice is not installed", advice)
            self._target = target = targets.Target._with(settings, _inputs.Inputs(secrets), kubeconfig, opts, None)
            target.workspace._remarks = _config.remarks(is_given_cluster=kubeconfig is not None)
            opts = target._after(opts)
            pulumi.ComponentResource.__init__(self, _TYPE, name, None, opts)
            self._stand_beside(opts)
            self._deploy(target._exported if previous is None else previous)
        if settings.deployments:
            from . import _deployments

            _deployments.declare(settings.deployments)
        for key, value in self.outputs.items():
            pulumi.export(key, value)
        return self

    @property
    def provider(self) -> pulumi.ProviderResource:
        """For resources of your own in this cluster."""
        return self._target.provider

    def _stand_beside(self, opts: pulumi.ResourceOptions) -> None:
        """Its resources stay directly under the stack, so that their URNs are the same in every project."""
        from . import _inputs

        self._target._options = pulumi.ResourceOptions(
            depends_on=opts.depends_on,
            protect=self._protect,
            transformations=opts.transformations,
            transforms=opts.transforms,
            retain_on_delete=opts.retain_on_delete,
            deleted_with=opts.deleted_with,
        )
        _inputs.wait(self.urn.future())

    def _deploy(self, previous: trees.Tree) -> None:
        from . import _composition, _outputs, _run

        target = self._target
        run = _run.Run(target, previous)
        run.begin()
        _composition.compose(target)
        self.outputs = run.end(_outputs.of(target, target._made, run.reviewed.plan, run.books))
        self.releases = self.outputs["releases"]
        # `depends_on` goes by this, and `from_config` is the parent of none of them.
        self._childResources.update(each for made in target._made.values() for each in made)
        self.register_outputs({"releases": self.releases})


def _no_deployments(found: str, next_step: str) -> errors.RefusedError:
    allowed = "this key in a stack's config, with the `deployments` extra"
    return errors.invalid("deployments", found=found, allowed=allowed, next_step=next_step)
