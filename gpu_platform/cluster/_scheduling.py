"""The scheduler's rules for labels and taints. A rule of the wrong shape holds, since other checks report it."""

from collections.abc import Callable, Mapping
from typing import Any

from ..data import late, trees

_REQUIRED = "requiredDuringSchedulingIgnoredDuringExecution"


def entries(tree: Any, path: str) -> list[trees.Tree]:
    """Return the mappings in the list at a path, and skip anything else."""
    found = trees.get(tree, path)
    return [entry for entry in found if isinstance(entry, dict)] if isinstance(found, list) else []


def mapping(tree: Any, path: str) -> trees.Tree:
    found = trees.get(tree, path)
    return found if isinstance(found, dict) else {}


def equalities(labels: trees.Tree) -> list[trees.Tree]:
    """Return a plain label selector as a list of requirements."""
    return [{"key": key, "operator": "In", "values": [value]} for key, value in labels.items()]


def _holds(requirement: trees.Tree, labels: Mapping[str, str]) -> bool:
    value, given = labels.get(str(requirement.get("key"))), requirement.get("values")
    values = [str(v).lower() if isinstance(v, bool) else str(v) for v in given] if isinstance(given, list) else []
    if any(map(late.PATTERN.search, values)):
        return True
    match requirement.get("operator"):
        case "In":
            return value in values
        case "NotIn":
            return value not in values
        case "Exists":
            return value is not None
        case "DoesNotExist":
            return value is None
        case "Gt" | "Lt" as operator:
            try:
                difference = int(value or "") - int(values[0])
            except (ValueError, IndexError):
                return False
            return difference > 0 if operator == "Gt" else difference < 0
    return True


def selects(selector: trees.Tree, labels: Mapping[str, str]) -> bool:
    """Return whether a label selector matches these labels."""
    wanted = [*equalities(mapping(selector, "matchLabels")), *entries(selector, "matchExpressions")]
    return all(_holds(requirement, labels) for requirement in wanted)


def node_terms(pod: trees.Tree) -> list[trees.Tree]:
    return entries(pod, f"affinity.nodeAffinity.{_REQUIRED}.nodeSelectorTerms")


def node_filter(pod: trees.Tree) -> Callable[[str, Mapping[str, str], tuple[str, ...]], bool]:
    """Return a test of whether the pod may run on a node, given its name, its labels and prefixes of labels to come."""
    plain = equalities(mapping(pod, "nodeSelector"))
    terms = [(entries(term, "matchExpressions"), entries(term, "matchFields")) for term in node_terms(pod)]

    def allows(name: str, labels: Mapping[str, str], to_come: tuple[str, ...]) -> bool:
        def may_hold(requirement: trees.Tree) -> bool:
            key = str(requirement.get("key"))
            return (key.startswith(to_come) and key not in labels) or _holds(requirement, labels)

        def fits(expressions: list[trees.Tree], fields: list[trees.Tree]) -> bool:
            return all(map(may_hold, expressions)) and all(_holds(each, {"metadata.name": name}) for each in fields)

        return all(map(may_hold, plain)) and (not terms or any(fits(*term) for term in terms))

    return allows


def tolerates(pod: trees.Tree, taint: trees.Tree) -> bool:
    return taint.get("effect") == "PreferNoSchedule" or any(
        each.get("effect", "") in ("", taint.get("effect"))
        and each.get("key", "") in ("", taint["key"])
        and (each.get("operator") == "Exists" or (each.get("key") and each.get("value", "") == taint.get("value", "")))
        for each in entries(pod, "tolerations")
    )


def host_selectors(pod: trees.Tree, affinity: str) -> list[trees.Tree]:
    """Return the selectors of the pods that this one must (`podAffinity`) or must not share a node with."""
    return [
        term["labelSelector"]
        for term in entries(pod, f"affinity.{affinity}.{_REQUIRED}")
        if term.get("topologyKey") == "kubernetes.io/hostname" and isinstance(term.get("labelSelector"), dict)
    ]
