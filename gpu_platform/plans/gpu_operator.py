from .. import trees
from ..settings import operators, site, stack
from . import registries, single_chart, specs

KEY = "gpuOperator"
_GKE_DRIVER = "/home/kubernetes/bin/nvidia"


def plan(args: operators.GpuOperator, settings: stack.Stack) -> specs.Part:
    if args.external or not args.version:
        return specs.Part()
    single_chart.reserve(KEY, args, "operator.cleanupCRD", False, "but that deletes the CRDs on uninstall", "remove it")
    values = {
        "operator.upgradeCRD": False,
        "driver.enabled": args.driver.enabled,
        "driver.version": args.driver.version,
        **_preset(settings.platform, trees.get(args.values, "driver.enabled", args.driver.enabled)),
        "node-feature-discovery.imagePullSecrets": registries.pull_secret_objects(settings),
    }
    operands = {path.split(".")[0] for path in single_chart.images(KEY, args.version)} | {"vgpuManager"}
    for operand in sorted(operands - {"node-feature-discovery"}):
        values[f"{operand}.imagePullSecrets"] = registries.pull_secret_names(settings)
    release = single_chart.release(
        KEY, args, settings, values, namespace=args.namespace, crds=single_chart.own_crds(KEY, args)
    )
    return specs.Part(
        releases=(release,),
        namespace_labels={args.namespace: {"pod-security.kubernetes.io/enforce": "privileged"}},
        objects=single_chart.critical_pods_quota(args.namespace, settings),
    )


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
