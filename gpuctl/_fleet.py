"""A project's stacks and their order, from its files alone."""

import dataclasses
import graphlib

from gpu_platform.data import trees
from gpu_platform.problems import errors
from gpu_platform.reviews import offline
from gpu_platform.settings import _projects, parsing

from .sandbox import layout


@dataclasses.dataclass(frozen=True)
class Member:
    name: str
    # Its own, and that of its control plane. Where the files name no context, it is the stack's name.
    contexts: list[str]


def in_order(project: _projects.Project) -> list[Member]:
    """Each after its control plane and its `promotion.after`. Of the rest, those with a soak come last."""
    configs = {
        name: parsing.own_keys(offline._merged(project.stack_file(name), project.file.parent))
        for name in project.stacks()
    }
    contexts = {name: str(trees.get(config, "cluster.context", name)) for name, config in configs.items()}
    if contexts.get(layout.STACK) == layout.CONTEXT:
        del configs[layout.STACK]
    controls = {name: _short(trees.get(config, "nvca.controlPlane", "")) for name, config in configs.items()}
    earlier = {name: {controls[name], *_after(name, configs)} & configs.keys() - {name} for name in configs}
    sorter = graphlib.TopologicalSorter(earlier)
    try:
        sorter.prepare()
    except graphlib.CycleError as error:
        raise errors.invalid(
            "promotion.after",
            found=f"leads in a circle: {' -> '.join(error.args[1])}",
            allowed="an order in which a GPU cluster follows its control plane",
            next_step="remove one of those entries",
        ) from None
    ready: set[str] = set()
    members = []
    while sorter.is_active():
        ready.update(sorter.get_ready())
        ready.remove(name := min(ready, key=lambda each: (bool(trees.get(configs[each], "promotion.soak")), each)))
        sorter.done(name)
        needed = [contexts[each] for each in (name, controls[name]) if each in contexts]
        members.append(Member(name, list(dict.fromkeys(needed))))
    return members


def _after(name: str, configs: dict[str, trees.Tree]) -> list[str]:
    named = parsing.parse({"promotion": configs[name].get("promotion")}).promotion.after
    if unknown := [each for each in named if each not in configs]:
        raise errors.invalid(
            "promotion.after",
            found=f"in the stack {name} names {unknown[0]}, which has no stack file",
            allowed=", ".join(configs),
            next_step=errors.suggestion(unknown[0], configs) or "remove it",
        )
    return named


def _short(name: object) -> str:
    return str(name).rpartition("/")[2]
