"""A project's stacks and their order, from its files alone."""

import dataclasses
import graphlib
from collections.abc import Sequence

from gpu_platform.data import trees
from gpu_platform.problems import errors
from gpu_platform.reviews import offline
from gpu_platform.settings import _projects, parsing

from .sandbox import layout


@dataclasses.dataclass(frozen=True)
class Member:
    name: str
    # The kubeconfig contexts of the stack and of its control plane. Where the files name none, it is the stack's name.
    contexts: list[str]
    # Every stack that must come before it, directly or through another.
    follows: frozenset[str] = frozenset()


def in_order(project: _projects.Project) -> list[Member]:
    """Put each stack after its control plane and its `promotion.after`. Of the rest, those with a soak come last."""
    configs = {
        name: parsing.own_keys(offline._merged(project.stack_file(name), project.file.parent))
        for name in project.stacks()
    }
    contexts = {name: str(trees.get(config, "cluster.context", name)) for name, config in configs.items()}
    controls = {name: _short(trees.get(config, "nvca.controlPlane", "")) for name, config in configs.items()}
    earlier = {name: {controls[name], *_after(name, configs)} & configs.keys() - {name} for name in configs}
    sorter = graphlib.TopologicalSorter(earlier)
    try:
        sorter.prepare()
    except graphlib.CycleError as error:
        raise errors.invalid(
            "promotion.after",
            found=f"the order leads in a circle: {' -> '.join(error.args[1])}",
            allowed="an order in which a GPU cluster follows its control plane",
            next_step="Remove one of those entries.",
        ) from None
    ready: set[str] = set()
    members: dict[str, Member] = {}
    while sorter.is_active():
        ready.update(sorter.get_ready())
        ready.remove(name := min(ready, key=lambda each: (bool(trees.get(configs[each], "promotion.soak")), each)))
        sorter.done(name)
        needed = [contexts[each] for each in (name, controls[name]) if each in contexts]
        follows = frozenset(earlier[name]).union(*(members[each].follows for each in earlier[name]))
        members[name] = Member(name, list(dict.fromkeys(needed)), follows)
    if contexts.get(layout.STACK) == layout.CONTEXT:
        del members[layout.STACK]  # others may follow the sandbox's stack, and no workflow can deploy it
    return list(members.values())


def followers(members: Sequence[Member], source: str) -> list[str]:
    """The stacks that come after `source`, directly or through another."""
    return [member.name for member in members if _short(source) in member.follows]


def waves(members: Sequence[Member], groups: Sequence[Sequence[str]]) -> list[list[str]]:
    """The groups in their order, each split where one of its stacks follows another.

    Raise RefusedError if a stack comes before one that it must follow.
    """
    follows = {member.name: member.follows for member in members}
    left = [name for group in groups for name in group]

    def awaited(name: str) -> list[str]:
        return [other for other in left if _short(other) in follows.get(_short(name), ())]

    found = []
    for group in groups:
        while waiting := [name for name in group if name in left]:
            if not (wave := [name for name in waiting if not awaited(name)]):
                name = next(name for name in waiting if not set(awaited(name)) & set(waiting))
                raise errors.invalid(
                    "--to",
                    found=f"this order puts {name} before {awaited(name)[0]}, which it must follow",
                    allowed="the order that `promotion.after` and `nvca.controlPlane` give",
                    next_step=f"Name {awaited(name)[0]} first. `gpuctl stacks` prints the order.",
                )
            found.append(wave)
            left = [name for name in left if name not in wave]
    return found


def _after(name: str, configs: dict[str, trees.Tree]) -> list[str]:
    named = parsing.parse({"promotion": configs[name].get("promotion")}).promotion.after
    if unknown := [each for each in named if each not in configs]:
        raise errors.invalid(
            "promotion.after",
            found=f"the stack {name} names {unknown[0]}, which has no stack file",
            allowed=", ".join(configs),
            next_step=errors.suggestion(unknown[0], configs) or f"Remove {unknown[0]} from that list.",
        )
    return named


def _short(name: object) -> str:
    return str(name).rpartition("/")[2]
