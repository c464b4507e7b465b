"""The least edit of a stack's own config that gives it a wanted config, when it inherits some of that."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

from gpu_platform.data import trees
from gpu_platform.problems import errors
from gpu_platform.problems.findings import Finding
from gpu_platform.settings import _projects, parsing, stack

from .history import updates

# What the program would get if the stack file held this.
Merge = Callable[[trees.Tree], trees.Tree]


def own_config(
    own: trees.Tree, wanted: trees.Tree, merge: Merge, project: _projects.Project, environments: Sequence[str]
) -> trees.Tree:
    """Raise RefusedError if it would take a copy of shared values, or could not put a shared one out of force."""
    current, inherited = merge(own), merge({})
    result: trees.Tree = _edited(own, current, wanted)
    for key in inherited.keys() & result.keys():
        # Back to the shared value, without copying its fields.
        if wanted[key] == inherited[key] and not _paths(result[key]) <= _paths(own.get(key)):
            del result[key]
    reached = current if result == own else merge(result)
    dropped = (path for path in _dropped(current, wanted, ()) if _has(current, path))
    if stays := [path for path in dropped if _has(reached, path) or not _has(own, path)]:
        raise errors.RefusedError(_not_ours(path, inherited, project, environments) for path in stays)
    if hiding := [key for key in wanted if key in inherited and reached.get(key) != wanted[key]]:
        edits = (edit.key for key in hiding for edit in updates.edits(current.get(key), wanted[key], (key,)))
        raise errors.RefusedError(_would_hide(key, project) for key in edits)
    return result


def _edited(own: Any, current: Any, wanted: Any) -> Any:
    """Apply the differences between `current` and `wanted` to `own`."""
    if not (isinstance(current, dict) and isinstance(wanted, dict)):
        return wanted
    kept = own if isinstance(own, dict) else {}
    edited = {key: value for key, value in kept.items() if key in wanted}
    for key, value in wanted.items():
        if key not in current or current[key] != value:
            edited[key] = _edited(kept.get(key), current.get(key), value)
            # Nothing of the stack's own is left there.
            if edited[key] == {} and value:
                del edited[key]
    return edited


def _dropped(current: Any, wanted: Any, path: trees.Path) -> Iterator[trees.Path]:
    if isinstance(current, dict) and isinstance(wanted, dict):
        for key, value in current.items():
            yield from _dropped(value, wanted[key], (*path, key)) if key in wanted else [(*path, key)]


def _has(tree: trees.Tree, path: trees.Path) -> bool:
    return trees.get(tree, path) is not None


def _paths(tree: Any) -> set[trees.Path]:
    return {path for path, _ in trees.leaves(tree)}


def _in_project(key: str, project: _projects.Project) -> str | None:
    """The entry of the project's file that has this setting, or a part of it."""
    for default in project.defaults:
        entry = trees.spell((str(default.path[0]).removeprefix(f"{stack.PROJECT}:"), *default.path[1:]))
        if trees._is_within(key, entry) or trees._is_within(entry, key):
            return entry
    return None


def _not_ours(
    path: trees.Path, inherited: trees.Tree, project: _projects.Project, environments: Sequence[str]
) -> Finding:
    is_the_projects = trees.get(inherited, path) == trees.get(parsing.own_keys(project.merged({})), path)
    place = project.file.name if is_the_projects or not environments else " or ".join(environments)
    return Finding(
        id="config",
        key=trees.spell(path),
        found=f"comes from {place}, so this stack's file cannot take it away",
        next_step="Remove it there, or move it into the stacks that are to keep it. Then run this again.",
    )


def _would_hide(key: str, project: _projects.Project) -> Finding:
    whole = _in_project(key, project) or key
    return Finding(
        id="config",
        key=key,
        found=f"is part of {whole} in {project.file.name}, and a value in the stack file would hide the rest of that",
        next_step=f"Change it there, for every stack that shares it. Or give each field of {whole} a key of its own "
        f"there, such as `{key}: ...`. Then run this again.",
    )
