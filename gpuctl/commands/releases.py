from . import options


def releases(config: options.Config = None, stack: options.Stack = None, json: options.Json = False) -> None:
    """List the Helm releases that a config declares. Needs no cluster, secret or chart."""
    from gpu_platform.data import credentials
    from gpu_platform.desired import _incomplete
    from gpu_platform.plans import whole

    from .. import _offline, terminal

    file = options.config_file(config, stack)
    reader = _offline.reader(file, stack)
    plan = whole.plan(reader.settings(file), reader.root)
    report = [
        {
            "name": release.name,
            "namespace": release.namespace,
            "chart": release.chart.name,
            "version": release.chart.version,
            "group": release.group,
            "needs": list(release.needs),
            "values": credentials.masked(release.values),
        }
        for release in plan.releases
    ]
    gaps = [
        f"{note.key}: {note.found}. Its releases are listed from the catalog, without NVIDIA's values."
        for note in _incomplete.notes(plan.parts.values())
    ]
    for gap in gaps:
        terminal.say(f"warning: {gap}")
    if json:
        terminal.print_json({"releases": report, **({"warnings": gaps} if gaps else {})})
    else:
        columns = ("name", "namespace", "chart", "version", "group")
        terminal.print_table([c.upper() for c in columns], ([row[c] for c in columns] for row in report))
