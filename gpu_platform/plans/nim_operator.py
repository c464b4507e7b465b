from ..data import trees
from ..desired import registries, specs
from ..settings import fields, operators, stack
from . import single_chart

KEY = "nimOperator"


def plan(args: operators.NimOperator, settings: stack.Stack) -> specs.Part:
    if args.external or not args.version:
        return specs.Part()
    repository = single_chart.images(KEY, args.version)["operator.image"]
    values = {
        "operator.upgradeCRD": False,
        # The chart in git names a moving development tag, which no rollback could restore.
        "operator.image.repository": registries.image(repository, settings),
        "operator.image.tag": "v" + args.version.removeprefix("v"),
        "operator.image.pullSecrets": registries.pull_secret_names(settings),
        "operator.replicas": args.replicas,
        "operator.log": _as_values(args.logging),
        "operator.resources": _as_values(args.resources),
        "operator.admissionController": _as_values(args.admission_controller),
    }
    if settings.platform == "tkgs":
        values["operator.podSecurityContext.seccompProfile.type"] = "RuntimeDefault"
    needs = single_chart.release_ids(settings, "certManager", "gpuOperator")
    release = single_chart.release(
        KEY, args, settings, values, namespace=args.namespace, needs=needs, crds=single_chart.own_crds(KEY, args)
    )
    return specs.Part(releases=(release,), objects=single_chart.critical_pods_quota(args.namespace, settings))


def _as_values(block: fields.Model | None) -> trees.Tree | None:
    return block.model_dump(by_alias=True, exclude_none=True) if block else None
