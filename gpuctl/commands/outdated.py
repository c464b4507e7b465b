import dataclasses

from . import options


def outdated(stack: options.Stack = None, json: options.Json = False) -> None:
    """List newer versions, from each chart's repository and the catalog, with their release notes."""
    from gpu_platform.operations import updates
    from gpu_platform.plans import whole

    from .. import stack as stacks
    from .. import terminal

    space = stacks.Stack(stack).workspace()
    found = list(updates.available(space, whole.plan(space.settings, space.project)))
    if json:
        terminal.print_json({"components": [dataclasses.asdict(each) for each in found]})
        return
    for each in found:
        print(f"{each.component} {each.current}: {' -> '.join(['path', *each.path]) if each.newer else 'none newer'}")
        if each.unsupported:
            print(f"  {each.current} is past its vendor's support")
        for version in each.newer:
            print(f"  {version}  {each.notes.get(version, '')}".rstrip())
        if each.unchecked:
            print(f"  (not checked further: {each.unchecked})")
