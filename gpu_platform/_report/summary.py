"""The lines that open a report: what decides approval. There is at most one for each label, and so never over 15."""

from collections.abc import Iterator, Sequence

from ..diffs import _lines, fields, releases
from ..nim import workloads
from ..problems import _wording, findings
from . import model

# Of a line's items. The sections below the summary have them all.
_MOST, _MOST_OF_RISKS = 6, 20
_VERBS = {
    "downgrade": "Downgrades",
    "upgrade": "Upgrades",
    "install": "Installs",
    "remove": "Removes",
    "update": "Updates",
}
# These say something by coming or going. Other settings come and go with their component.
_SWITCHES = ("gpuOperator.rollout", "nvcf.step", "nvcf.hold")
# What sizes a NIM, by how its field's path ends.
_OF_NIMS = {
    ".image.repository": "image",
    ".image.tag": "tag",
    '.limits["nvidia.com/gpu"]': "GPUs",
    ".replicas": "replicas",
    ".minReplicas": "minReplicas",
    ".maxReplicas": "maxReplicas",
}


def of(changes: model.Changes, found: Sequence[findings.Finding]) -> list[model.Fact]:
    facts = [model.Fact("Result", _result(changes, found))]
    if not changes:
        return facts
    nims = [change for change in changes.objects if change.name.split()[0] in workloads.CRDS]
    others = [change for change in changes.objects if change not in nims]
    listed = {label: list(_versions(changes, verb)) for verb, label in _VERBS.items()} | {
        "NIM workloads": [_of_nim(change) for change in nims],
        "Other objects": [f"{change.action} {change.name}" for change in others],
        "Settings": [_lines.of_field(edit) for edit in changes.settings if not _is_told(edit)],
        "Nodes": [_of_node(node) for node in changes.nodes],
    }
    facts += [model.Fact(label, _some(items, _MOST)) for label, items in listed.items() if items]
    evicted = [pod for node in changes.nodes for pod in node.evicts]
    permissions = [*(f"consent.{consent}" for consent in changes.consents), *changes.waivers]
    return [
        *facts,
        model.Fact("Restarts", _some(list(_restarts(changes)), _MOST) or "nothing"),
        model.Fact("Evicts", _some(evicted, _MOST) or "no pod"),
        model.Fact("Cannot be undone", _some(changes.irreversible, _MOST_OF_RISKS) or "nothing"),
        model.Fact("Consents and waivers", _some(permissions, _MOST_OF_RISKS) or "none"),
    ]


def _result(changes: model.Changes, found: Sequence[findings.Finding]) -> str:
    sizes = {"release": changes.releases, "object": changes.objects, "node": changes.nodes}
    counts = [_wording.counted(len(items), noun) for noun, items in sizes.items() if items]
    errors, warnings = ([each.id for each in found if each.severity == level] for level in ("error", "warning"))
    sentences = []
    if errors:
        sentences.append(f"The update is refused: {', '.join(dict.fromkeys(errors))}.")
    if changes:
        sentences.append(f"It would change {', '.join(counts) or 'only settings'}.")
    elif not errors:
        sentences.append("No changes.")
    if warnings:
        sentences.append(f"{_wording.counted(len(warnings), 'warning')}: {', '.join(dict.fromkeys(warnings))}.")
    return " ".join(sentences)


def _versions(changes: model.Changes, verb: str) -> Iterator[str]:
    """NVCF's own versions come before those of its charts."""
    for edit in changes.settings:
        if edit.path.endswith(".version") and _verb(edit) == verb:
            yield f"{edit.path.partition('.')[0]} {' -> '.join(filter(None, [edit.before, edit.after]))}"
    for diff in changes.releases:
        if _lines.verb(diff) == verb:
            versions = dict.fromkeys(filter(None, [diff.version_before, diff.version_after]))
            yield f"{diff.release.partition('/')[2]} {' -> '.join(versions)}"


def _verb(version: fields.Field) -> str:
    if version.before and version.after:
        return _lines.direction(version.before, version.after)
    return "install" if version.after else "remove"


def _is_told(edit: fields.Field) -> bool:
    """Whether other lines say it: as a version, or as the releases of a component that comes or goes."""
    return edit.path.endswith(".version") or (None in (edit.before, edit.after) and edit.path not in _SWITCHES)


def _of_nim(change: model.ObjectChange) -> str:
    sizes = []
    for edit in change.fields:
        for ending, label in _OF_NIMS.items():
            if edit.path.endswith(ending):
                sides = ("unset" if side is None else str(side) for side in (edit.before, edit.after))
                sizes.append(f"{label} {' -> '.join(sides)}")
    text = f"{change.action} {change.name}"
    return f"{text} ({', '.join(sizes)})" if sizes else text


def _of_node(node: model.NodeChange) -> str:
    if node.version_after and node.version_after != node.version_before:
        return f"{node.name} ({node.version_before or 'unknown'} -> {node.version_after})"
    return f"{node.name} ({'MIG or sharing' if node.devices else 'a new driver pod'})"


def _restarts(changes: model.Changes) -> Iterator[str]:
    yield from (change.name for change in changes.objects if change.restarts)
    if any(map(_changes_operands, changes.releases)):
        yield "the GPU Operator's pods on GPU nodes"
    for diff in changes.releases:
        yield from diff.restarts


def _changes_operands(diff: releases.Diff) -> bool:
    policies = [changed for changed in diff.changed if changed.name.startswith("ClusterPolicy ")]
    return any(edit.path.startswith("spec.") for changed in policies for edit in changed.fields)


def _some(items: Sequence[str], most: int) -> str:
    text = "; ".join(" ".join(item[:300].split()) + ("..." if item[300:] else "") for item in items[:most])
    return f"{text}; and {len(items) - most} more" if len(items) > most else text
