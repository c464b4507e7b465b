from ..data import trees
from ..desired import registries, specs
from ..problems import errors
from ..settings import drivers, operators, site, stack
from . import _layers, single_chart

KEY = "gpuOperator"
_GKE_DRIVER = "/home/kubernetes/bin/nvidia"
_NEEDED_TO_PACE = {
    "driver.upgradePolicy.autoUpgrade": True,
    "driver.nvidiaDriverCRD.enabled": False,
    "sandboxWorkloads.enabled": False,
}


def plan(args: operators.GpuOperator, settings: stack.Stack) -> specs.Part:
    if args.external or not args.version:
        return specs.Part()
    single_chart.reserve(KEY, args, "operator.cleanupCRD", False, "but that deletes the CRDs on uninstall", "remove it")
    values = {
        "operator.upgradeCRD": False,
        "driver.enabled": args.driver.enabled,
        "driver.version": args.driver.version,
        **_preset(settings.platform, _has_driver(args)),
        "node-feature-discovery.imagePullSecrets": registries.pull_secret_objects(settings),
    }
    if args.rollout:
        values["driver.upgradePolicy"] = _upgrade_policy(args, args.rollout, settings)
    operands = {path.split(".")[0] for path in single_chart.images(KEY, args.version)} | {"vgpuManager"}
    for operand in sorted(operands - {"node-feature-discovery"}):
        values[f"{operand}.imagePullSecrets"] = registries.pull_secret_names(settings)
    release = single_chart.release(
        KEY, args, settings, values, namespace=args.namespace, crds=single_chart.own_crds(KEY, args)
    )
    return specs.Part(
        releases=(release,),
        namespace_labels={args.namespace: single_chart._PRIVILEGED},
        objects=single_chart.critical_pods_quota(args.namespace, settings),
    )


def driver_version(args: operators.GpuOperator) -> str:
    return str(_layers.effective(args.values, "driver.version", args.driver.version) or "")


def _has_driver(args: operators.GpuOperator) -> bool:
    """The chart writes the value out unquoted, and the operator takes a null for true."""
    return _layers.effective(args.values, "driver.enabled", args.driver.enabled) not in (False, "false")


def _upgrade_policy(args: operators.GpuOperator, rollout: drivers.Rollout, settings: stack.Stack) -> trees.Tree:
    if not driver_version(args) or not _has_driver(args):
        raise errors.invalid(
            f"{KEY}.driver.version",
            found=f"is not set or the driver is off, and {KEY}.rollout is set",
            allowed="a rollout to an exact version of the operator's own driver",
            next_step=f"set it, or remove {KEY}.rollout",
        )
    for path, value in _NEEDED_TO_PACE.items():
        single_chart.reserve(
            KEY, args, path, value, "so holds could not pace the nodes", f"remove it, or {KEY}.rollout"
        )
    for path in ("gpuPodDeletion", "drain") if not settings.consent.delete_empty_dir else ():
        setting, advice = f"driver.upgradePolicy.{path}.deleteEmptyDir", "set consent.deleteEmptyDir, or remove it"
        single_chart.reserve(KEY, args, setting, False, "so evicted pods would lose their emptyDir unasked", advice)
    limit = rollout.max_unavailable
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
