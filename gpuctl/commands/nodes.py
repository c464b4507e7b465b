import dataclasses
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Annotated

import typer

from . import options

if TYPE_CHECKING:
    from gpu_platform.data import trees
    from gpu_platform.rollouts import model
    from gpu_platform.settings import consent as consents

_COLUMNS = "name component pool model version target layout capacity state approved detail".split()  # noqa: SIM905


def nodes(
    stack: options.Stack = None,
    approve: Annotated[bool, typer.Option("--approve", help="Add the next batch to the window, and update.")] = False,
    wipe: Annotated[
        bool, typer.Option("--wipe-system-disks", help="With --approve: the batch's cGPU nodes may be wiped.")
    ] = False,
    close: Annotated[bool, typer.Option("--close", help="End the window: withdraw every consent to nodes.")] = False,
    write_only: Annotated[bool, typer.Option("--write-only", help="Only edit the file, for a pull request.")] = False,
    yes: options.Yes = False,
    dry_run: options.DryRun = False,
    json: options.Json = False,
) -> None:
    """Show each accelerator node with its pool, driver, layout and capacity, or approve the next batch."""
    from gpu_platform.operations import _node_list
    from gpu_platform.problems import errors
    from gpu_platform.rollouts import _driver, fleets

    from .. import stack as stacks
    from .. import terminal, transition

    if (approve and close) or (wipe and not approve):
        raise typer.BadParameter("give --approve, with --wipe-system-disks if need be, or --close")
    chosen = stacks.Stack(stack)
    space, config = chosen.workspace(), chosen._config.raw()
    consent = space.settings.consent
    every = chosen.review(space).fleets if approve else [*fleets.survey(space, {}), *fleets._unpaced(space, None)]
    found = [fleet for fleet in every if fleet._is_paced]
    if approve and not found:
        *others, last = (key if key in _driver.standalone() else f"{key}.rollout" for key in _driver.by_key())
        raise errors.PlatformError(f"This stack paces no nodes. Set {', '.join(others)} or {last}.")
    window = set(consent.nodes)
    rows = _node_list.rows(space.cluster, every, window)
    if not json:
        _print(rows, {node: _evicted(pods) for fleet in every for node, pods in fleet.pods.items()})
    for objection in (objection for fleet in every for objection in fleet.objections if not approve):
        terminal.say(f"{objection.severity}: {objection}")
    if approve or close:
        spent = ("nodes", "deleteEmptyDir", "wipeSystemDisks") if close else ()
        given = {key: value for key, value in (config.get("consent") or {}).items() if key not in spent}
        given |= _next_window(found, consent, wipe=wipe) if approve else {}
        wanted = {key: value for key, value in (config | {"consent": given}).items() if key != "consent" or value}
        if write_only:
            transition.write(chosen, wanted, yes=yes, dry_run=dry_run)
        else:
            message = "Change the approved nodes" if approve else "Close the maintenance window"
            transition.deploy(chosen, wanted, message, yes=yes, dry_run=dry_run, backup=False)
        window = set(given.get("nodes", ()))
    if json:
        terminal.print_json({"nodes": rows, "window": sorted(window)})
    # Such a fleet's nodes could not be listed, which is not the same as having none.
    if not (approve or close) and any(fleet.objections and fleet._is_unread for fleet in every):
        raise typer.Exit(1)


def _print(rows: Sequence["trees.Tree"], evicted: Mapping[str, str]) -> None:
    from .. import terminal

    shown = (row | {"capacity": "\n".join(f"{name}: {n}" for name, n in row["capacity"].items())} for row in rows)
    cells = ([*(row[column] for column in _COLUMNS), evicted.get(row["name"])] for row in shown)
    terminal.print_table([*map(str.upper, _COLUMNS), "EVICTS"], cells)


def _evicted(pods: Sequence["model.Pod"]) -> str:
    return "\n".join(
        pod.name + " (emptyDir)" * pod.has_empty_dir + f" (budget {pod.budget})" * bool(pod.budget)
        for pod in pods
        if pod.evicted
    )


def _next_window(found: Sequence["model.Fleet"], consent: "consents.Consent", *, wipe: bool) -> "trees.Tree":
    from gpu_platform.problems import errors
    from gpu_platform.rollouts import _driver, model

    from .. import terminal

    names, wiped, chosen = list(consent.nodes), list(consent.wipe_system_disks), []
    for fleet in found:
        driver = _driver.of(fleet)
        outside = [node.name for node in fleet.nodes if node.state != "done"]
        # Such a node is taken for pending. The update changes it only if its version turns out to differ.
        unasked = {node.name for node in fleet.nodes if driver.asks_only_the_window and node.state == "unknown"}
        hoped = [dataclasses.replace(node, state="pending") if node.name in unasked else node for node in fleet.nodes]
        # What is approved already comes first.
        batch = model.waiting(fleet.nodes, names) or model.next_batch(hoped, [*names, *outside], fleet.policy)
        chosen += [node.name for node in batch]
        wiped += [f"{node.name}@{fleet.target.removeprefix('v')}" for node in batch if wipe and driver.wipes_disks]
    if not chosen:
        raise errors.PlatformError(
            "No node can go next: all are done or unknown, or no slot is free. See `gpuctl nodes`."
        )
    terminal.say(f"Next: {', '.join(chosen)}")
    lists = {"nodes": [*names, *chosen], "wipeSystemDisks": wiped}
    return {key: list(dict.fromkeys(entries)) for key, entries in lists.items() if entries}
