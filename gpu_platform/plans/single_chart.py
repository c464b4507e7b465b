"""What the components of one chart have in common."""

from collections.abc import Mapping
from typing import Any

from ..data import idle, trees, versions
from ..desired import registries, specs
from ..problems import errors
from ..settings import _table, operators, stack
from . import _layers

_PRIVILEGED = {"pod-security.kubernetes.io/enforce": "privileged"}


def release(
    key: str, args: operators.Installable, settings: stack.Stack, ours: Mapping[str, Any], **details: Any
) -> specs.Release:
    """Values are layered: the mirror, then `ours` (dotted keys), then the user's raw values."""
    facts = _table.charts()[key]
    assert args.version
    mirrored = {}
    if settings.mirror:
        for path, source in images(key, args.version).items():
            mirrored[f"{path}.repository"] = registries.image(source, settings)
    chart = specs.Chart(
        name=facts.chart,
        version=facts.prefix + args.version.removeprefix("v"),
        repository=args.repository or registries.chart_repository(facts.repository, settings),
    )
    underlay = trees.merge(trees.nest(mirrored), trees.nest(ours))
    raw = _layers.with_switches(args.values, underlay)
    switches = (tuple(path.split(".")) for path in facts.crd_switches)
    overrides = idle.without(raw, (path for path in switches if _asks_otherwise(raw, underlay, path)))
    return specs.Release(
        name=args.release_name or facts.release,
        chart=chart,
        key=key,
        values=trees.merge(underlay, overrides),
        overrides=overrides,
        underlay=underlay,
        timeout=args.timeout,
        **{"group": "operators", **details},
    )


def _asks_otherwise(raw: trees.Tree, underlay: trees.Tree, path: trees.Path) -> bool:
    return path in idle.settings(raw) and trees.get(raw, path) != trees.get(underlay, path, False)


def release_ids(settings: stack.Stack, *keys: str) -> tuple[str, ...]:
    """Return the releases of those of these operators that the stack installs."""
    configured = {row.key: args for row, args in settings._components()}
    return tuple(
        f"{args.namespace}/{args.release_name or _table.charts()[key].release}"
        for key in keys
        if (args := configured.get(key)) and not args.external
    )


def images(key: str, version: str) -> dict[str, str]:
    """Return the default image repositories of a chart, by the path in its values that holds each."""
    facts = _table.charts()[key]
    found = dict(facts.images)
    for limit, older in facts.images_before.items():
        if versions.parse(version) < versions.parse(limit):
            found |= older
    return found


def reserve(key: str, args: operators.Installable, path: str, value: Any, reason: str, advice: str) -> None:
    """Refuse a raw value that would undo something we promise."""
    found = _layers.effective(args.values, path, value)
    # To a template, a null is false.
    if (found or False) != value:
        raise errors.invalid(
            f"{key}.values.{path}",
            found=f"the value is {'null' if found is None else str(found).lower()}, {reason}",
            allowed=str(value).lower(),
            next_step=advice,
        )


def own_crds(key: str, args: operators.GpuOperator | operators.NimOperator) -> str:
    """The chart's own hook stays off: it would write older CRDs over newer ones on a rollback."""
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
