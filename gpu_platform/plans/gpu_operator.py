import dataclasses

from .._pools import targets
from ..data import trees
from ..desired import registries, specs
from ..problems import errors
from ..settings import drivers, operators, site, stack
from . import _layers, _pool_conflicts, _pool_values, _pools, single_chart

KEY = "gpuOperator"
_GKE_DRIVER = "/home/kubernetes/bin/nvidia"
_NEEDED_TO_PACE = {
    "driver.upgradePolicy.autoUpgrade": True,
    "gpuCluster.deployCR": False,
    "sandboxWorkloads.enabled": False,
}


def plan(args: operators.GpuOperator, settings: stack.Stack) -> specs.Part:
    if args.external or not args.version:
        return specs.Part()
    single_chart.reserve(
        KEY, args, "operator.cleanupCRD", False, "but that deletes the CRDs on uninstall", "Remove this value."
    )
    values = {
        "operator.upgradeCRD": False,
        "driver.enabled": args.driver.enabled,
        "driver.version": args.driver.version,
        **_preset(settings.platform, _pools.has_driver(args)),
        "node-feature-discovery.imagePullSecrets": registries.pull_secret_objects(settings),
    }
    wanted = _targets(args, settings)
    # With the hosts' own drivers, a rollout paces only the pools' MIG and sharing.
    paces_drivers = args.rollout and (_pools.has_driver(args) or args.pools is None)
    pace = _upgrade_policy(args, args.rollout, wanted, settings) if args.rollout and paces_drivers else None
    values["driver.upgradePolicy"] = pace
    operands = {path.split(".")[0] for path in single_chart.images(KEY, args.version)} | {"vgpuManager"}
    for operand in sorted(operands - {"node-feature-discovery"}):
        values[f"{operand}.imagePullSecrets"] = registries.pull_secret_names(settings)
    release = single_chart.release(
        KEY, args, settings, values, namespace=args.namespace, crds=single_chart.own_crds(KEY, args)
    )
    release = dataclasses.replace(release, values=trees.merge(release.values, _pool_values.over(args, wanted, pace)))
    return specs.Part(
        releases=(release,),
        namespace_labels={args.namespace: single_chart._PRIVILEGED},
        objects=single_chart.critical_pods_quota(args.namespace, settings),
    )


def _targets(args: operators.GpuOperator, settings: stack.Stack) -> targets.Targets:
    if conflicts := list(_pool_conflicts.find(args)):
        raise errors.RefusedError(conflicts)
    return _pools.describe(args, settings)


def driver_version(args: operators.GpuOperator) -> str:
    return str(_layers.effective(args.values, "driver.version", args.driver.version) or "")


def _upgrade_policy(
    args: operators.GpuOperator, rollout: drivers.Rollout, wanted: targets.Targets, settings: stack.Stack
) -> trees.Tree:
    by_resources = wanted.drivers == "resources"
    uses_charts_driver = wanted.has_fallback or not by_resources
    if not _pools.has_driver(args) or (uses_charts_driver and not driver_version(args)):
        raise errors.invalid(
            f"{KEY}.driver.version",
            found=f"{KEY}.rollout needs an exact driver version, but this key is not set or the driver is off",
            next_step=f"Set a version of the operator's own driver, or remove {KEY}.rollout.",
        )
    needed = dict(_NEEDED_TO_PACE)
    if not wanted.assigns_owners and not any(pool.driver for pool in wanted.pools):
        needed["driver.nvidiaDriverCRD.enabled"] = False
    for path, value in needed.items():
        single_chart.reserve(
            KEY,
            args,
            path,
            value,
            "so the rollout could not hold nodes back",
            f"Remove this value, or remove {KEY}.rollout.",
        )
    if not settings.consent.delete_empty_dir:
        for path in ("gpuPodDeletion", "drain"):
            setting, advice = (
                f"driver.upgradePolicy.{path}.deleteEmptyDir",
                "Set consent.deleteEmptyDir, or remove this value.",
            )
            single_chart.reserve(
                KEY, args, setting, False, "so evicted pods would lose their emptyDir without your consent", advice
            )
    # The operator would count each NVIDIADriver's nodes by themselves, and stall a batch that the rollout allows.
    limit = "100%" if by_resources else rollout.max_unavailable
    return {
        "autoUpgrade": True,
        "maxParallelUpgrades": max(rollout.canary, rollout.batch_size),
        "maxUnavailable": limit if limit.endswith("%") else int(limit),
        "gpuPodDeletion": {"deleteEmptyDir": settings.consent.delete_empty_dir},
    }


def _preset(platform: site.Platform, own_driver: bool) -> trees.Tree:
    match platform:
        case "gke":
            return {
                "toolkit.env": [{"name": "RUNTIME_CONFIG_SOURCE", "value": "file"}],
                "toolkit.installDir": None if own_driver else _GKE_DRIVER,
                "hostPaths.driverInstallDir": None if own_driver else _GKE_DRIVER,
            }
        case "aks" if not own_driver:
            return {"toolkit.enabled": False, "operator.runtimeClass": "nvidia-container-runtime"}
        case "openshift":
            # Node labels come from Red Hat's own NFD Operator there.
            return {"platform.openshift": True, "nfd.enabled": False}
    return {}
