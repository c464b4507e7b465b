from . import options


def stacks(json: options.Json = False) -> None:
    """List the project's stack files in the order of deployment, each with the contexts that it needs."""
    from .. import _fleet, project, terminal

    members = _fleet.in_order(project._required())
    if json:
        terminal.print_json({"stacks": [{"name": each.name, "contexts": each.contexts} for each in members]})
    else:
        terminal.print_table(["STACK", "CONTEXTS"], ([each.name, " ".join(each.contexts)] for each in members))
