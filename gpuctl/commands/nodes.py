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
    approve: Annotated[
        bool, typer.Option("--approve", help="Add the next batch of nodes to consent.nodes, and update the stack.")
    ] = False,
    wipe: Annotated[
        bool, typer.Option("--wipe-system-disks", help="With --approve, consent to wiping the batch's cGPU nodes.")
    ] = False,
    close: Annotated[
        bool, typer.Option("--close", help="End the maintenance window by withdrawing every consent for nodes.")
    ] = False,
    write_only: Annotated[
        bool, typer.Option("--write-only", help="Edit the stack file for a pull request, and deploy nothing.")
    ] = False,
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
        raise typer.BadParameter("give --approve or --close, not both; --wipe-system-disks needs --approve")
    pulumi_stack = stacks.Stack(stack)
    space, config = pulumi_stack.workspace(), pulumi_stack._config.raw()
    consent = space.settings.consent
    all_fleets = (
        pulumi_stack.review(space).fleets if approve else [*fleets.survey(space, {}), *fleets._unpaced(space, None)]
    )
    paced = [fleet for fleet in all_fleets if fleet._is_paced]
    if approve and not paced:
        *others, last = (key if key in _driver.standalone() else f"{key}.rollout" for key in _driver.by_key())
        raise errors.PlatformError(f"This stack paces no nodes. Set {', '.join(others)} or {last}.")
    window = set(consent.nodes)
    rows = _node_list.rows(space.cluster, all_fleets, window)
    if not json:
        evicted: dict[str, str] = {}
        for fleet in all_fleets:
            evicted |= {node: _evicted(pods) for node, pods in fleet.pods.items()}
        _print(rows, evicted)
    if not approve:
        for fleet in all_fleets:
            for objection in fleet.objections:
                terminal.say(f"{objection.severity}: {objection}")
    if approve or close:
        spent = ("nodes", "deleteEmptyDir", "wipeSystemDisks") if close else ()
        given = {key: value for key, value in (config.get("consent") or {}).items() if key not in spent}
        if approve:
            given |= _next_window(paced, consent, wipe=wipe)
        wanted = {key: value for key, value in (config | {"consent": given}).items() if key != "consent" or value}
        if write_only:
            transition.write(pulumi_stack, wanted, yes=yes, dry_run=dry_run)
        else:
            message = "Change the approved nodes" if approve else "Close the maintenance window"
            transition.deploy(pulumi_stack, wanted, message, yes=yes, dry_run=dry_run, backup=False)
        window = set(given.get("nodes", ()))
    if json:
        terminal.print_json({"nodes": rows, "window": sorted(window)})
    # Such a fleet's nodes could not be listed, which is not the same as having none.
    if not (approve or close) and any(fleet.objections and fleet._is_unread for fleet in all_fleets):
        raise typer.Exit(1)


def _print(rows: Sequence["trees.Tree"], evicted: Mapping[str, str]) -> None:
    from .. import terminal

    shown = (row | {"capacity": "\n".join(f"{name}: {n}" for name, n in row["capacity"].items())} for row in rows)
    cells = ([*(row[column] for column in _COLUMNS), evicted.get(row["name"])] for row in shown)
    terminal.print_table([*map(str.upper, _COLUMNS), "EVICTS"], cells)


def _evicted(pods: Sequence["model.Pod"]) -> str:
    lines = []
    for pod in pods:
        if not pod.evicted:
            continue
        line = pod.name
        if pod.has_empty_dir:
            line += " (emptyDir)"
        if pod.budget:
            line += f" (budget {pod.budget})"
        lines.append(line)
    return "\n".join(lines)


def _next_window(found: Sequence["model.Fleet"], consent: "consents.Consent", *, wipe: bool) -> "trees.Tree":
    from gpu_platform.problems import errors
    from gpu_platform.rollouts import _driver, model

    from .. import terminal

    names, wiped, approved = list(consent.nodes), list(consent.wipe_system_disks), []
    for fleet in found:
        driver = _driver.of(fleet)
        outside = [node.name for node in fleet.nodes if node.state != "done"]
        # A node whose version was not read counts as pending. The update changes it only if its version differs.
        unasked = {node.name for node in fleet.nodes if driver.asks_only_the_window and node.state == "unknown"}
        assumed = [dataclasses.replace(node, state="pending") if node.name in unasked else node for node in fleet.nodes]
        # Nodes that are already approved and still waiting come first.
        batch = model.waiting(fleet.nodes, names) or model.next_batch(assumed, [*names, *outside], fleet.policy)
        approved += [node.name for node in batch]
        wiped += [f"{node.name}@{fleet.target.removeprefix('v')}" for node in batch if wipe and driver.wipes_disks]
    if not approved:
        raise errors.PlatformError(
            "No node can go next: every node is done or unknown, or rollout.maxUnavailable leaves no free slot. "
            "See `gpuctl nodes`."
        )
    terminal.say(f"Next: {', '.join(approved)}")
    lists = {"nodes": [*names, *approved], "wipeSystemDisks": wiped}
    return {key: list(dict.fromkeys(entries)) for key, entries in lists.items() if entries}
