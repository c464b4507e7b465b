"""From settings to a back end, by way of plain data that a step can store."""

from collections.abc import Callable

from ..cluster import client
from ..data import late, trees
from ..desired import registries, specs
from ..plans import gpu_operator
from ..runs import workspace
from ..settings import drivers, operators, stack
from . import _smoke_tests, ascend, cgpu, cgpu_addon, engine, nvidia

SECRET_PROPS = ("accessKeyId", "accessKeySecret", "nodePassword")
_CLASSES: dict[str, Callable[[client.Client, trees.Tree], engine.Backend]] = {
    "gpuOperator": nvidia.Nvidia,
    "ascend": ascend.Ascend,
    "cgpu": cgpu.Cgpu,
}

Args = operators.GpuOperator | drivers.Ascend | drivers.Cgpu


def configured(settings: stack.Stack) -> dict[str, Args]:
    """By config key, the components that pace their nodes."""
    found = {"gpuOperator": settings.gpu_operator, "ascend": settings.ascend, "cgpu": settings.cgpu}
    return {key: args for key, args in found.items() if args and args.rollout and not getattr(args, "external", False)}


def version(args: Args) -> str:
    return gpu_operator.driver_version(args) if isinstance(args, operators.GpuOperator) else args.version


def describe(args: Args, space: workspace.Workspace) -> trees.Tree:
    """Secrets are still tokens."""
    assert args.rollout
    consent = space.settings.consent
    policy = args.rollout.model_dump(by_alias=True, exclude={"smoke_test"})
    shared: trees.Tree = {"window": sorted(set(consent.nodes)), "policy": policy}
    if test := args.rollout.smoke_test:
        shared["smokeTest"] = {
            "image": registries._reference(test.image, space.settings),
            "command": test.command,
            "pullSecrets": registries.pull_secret_objects(space.settings) or [],
        }
    if isinstance(args, operators.GpuOperator):
        return shared | {"backend": "gpuOperator", "namespace": args.namespace, "version": version(args)}
    own = args.model_dump(by_alias=True, exclude={"rollout"})
    if isinstance(args, drivers.Ascend):
        return shared | own | {"backend": "ascend", "deleteEmptyDir": consent.delete_empty_dir}
    chart = None
    if args.cluster_type == "dedicated" and args.repository:
        wanted = specs.Chart(name=cgpu_addon.RELEASE, version=args.addon_version, repository=args.repository)
        chart = space.store.get(wanted).relative_path
    return shared | own | {"backend": "cgpu", "wipe": sorted(consent.wipe_system_disks), "chart": chart}


def make(cluster: client.Client, props: trees.Tree) -> engine.Backend:
    backend = _CLASSES[props["backend"]](cluster, props)
    return _smoke_tests.Tested(backend, cluster, props) if props.get("smokeTest") else backend


def of(args: Args, space: workspace.Workspace) -> engine.Backend:
    return make(space.cluster, late.fill(describe(args, space), space.known))
