"""What the components of one chart have in common."""

from collections.abc import Mapping
from typing import Any

from .. import catalog, errors, trees, versions
from ..settings import operators, stack
from . import registries, specs


def release(
    key: str, args: operators.Installable, settings: stack.Stack, ours: Mapping[str, Any], **details: Any
) -> specs.Release:
    """Values are layered: the mirror, then `ours` (dotted keys), then the user's raw values."""
    facts = catalog.page("charts")[key]
    assert args.version
    mirrored = {}
    if settings.mirror:
        for path, source in images(key, args.version).items():
            mirrored[f"{path}.repository"] = registries.image(source, settings)
    chart = specs.Chart(
        name=facts["chart"],
        version=facts["prefix"] + args.version.removeprefix("v"),
        repository=args.repository or registries.chart_repository(facts["repository"], settings),
    )
    return specs.Release(
        name=args.release_name or facts["release"],
        chart=chart,
        key=key,
        values=trees.merge(trees.nest(mirrored), trees.nest(ours), args.values),
        overrides=args.values,
        timeout=args.timeout,
        **{"group": "operators", **details},
    )


def release_ids(settings: stack.Stack, *keys: str) -> tuple[str, ...]:
    """The releases of those of these operators that the stack installs."""
    chosen = {"certManager": settings.cert_manager, "gpuOperator": settings.gpu_operator}
    return tuple(
        f"{args.namespace}/{args.release_name or catalog.page('charts')[key]['release']}"
        for key in keys
        if (args := chosen[key]) and not args.external
    )


def images(key: str, version: str) -> dict[str, str]:
    """The default image repositories of a chart, by the path in its values that holds each."""
    facts = catalog.page("charts")[key]
    found = dict(facts["images"])
    for limit, older in facts.get("imagesBefore", {}).items():
        if versions.parse(version) < versions.parse(limit):
            found |= older
    return found


def reserve(key: str, args: operators.Installable, path: str, value: Any, reason: str, advice: str) -> None:
    """Refuse a raw value that would undo something we promise."""
    found = trees.get(args.values, path, value)
    if found != value:
        raise errors.invalid(
            f"{key}.values.{path}",
            found=f"found {str(found).lower()}, {reason}",
            allowed=str(value).lower(),
            next_step=advice,
        )


def own_crds(key: str, args: operators.GpuOperator | operators.NimOperator) -> str:
    reserve(
        key,
        args,
        "operator.upgradeCRD",
        False,
        "but the chart's hook would write older CRDs over newer ones on a rollback",
        f"remove it; {key}.upgradeCRD is the switch, and is on by default",
    )
    return "upgrade" if args.upgrade_crd else "create"


def critical_pods_quota(namespace: str, settings: stack.Stack) -> tuple[trees.Tree, ...]:
    """GKE admits pods of the system priority classes only where a quota names them."""
    if settings.platform != "gke":
        return ()
    scope = {
        "scopeName": "PriorityClass",
        "operator": "In",
        "values": ["system-node-critical", "system-cluster-critical"],
    }
    return (
        {
            "apiVersion": "v1",
            "kind": "ResourceQuota",
            "metadata": {"name": "gpu-platform-critical-pods", "namespace": namespace},
            # Every GPU node runs about ten of them, so a small limit would cap the fleet.
            "spec": {"hard": {"pods": "100k"}, "scopeSelector": {"matchExpressions": [scope]}},
        },
    )
