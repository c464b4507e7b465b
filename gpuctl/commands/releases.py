from . import options


def releases(config: options.Config = None, stack: options.Stack = None, json: options.Json = False) -> None:
    """List the Helm releases that a config declares. Needs no cluster, secret or chart."""
    from gpu_platform import late
    from gpu_platform.plans import whole
    from gpu_platform.settings import parsing

    from .. import project, terminal

    file = options.config_file(config, stack)
    plan = whole.plan(parsing.read_file(file), project.of_config(file))
    report = [
        {
            "name": release.name,
            "namespace": release.namespace,
            "chart": release.chart.name,
            "version": release.chart.version,
            "group": release.group,
            "needs": list(release.needs),
            "values": late.describe(release.values),
        }
        for release in plan.releases
    ]
    if json:
        terminal.print_json({"releases": report})
    else:
        columns = ("name", "namespace", "chart", "version", "group")
        terminal.print_table([c.upper() for c in columns], ([row[c] for c in columns] for row in report))
