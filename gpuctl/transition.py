"""Moving a stack to another config: preview, ask, write the file, update."""

from gpu_platform import cache, errors, trees

from . import config_file, stack, terminal


def deploy(chosen: stack.Stack, wanted: trees.Tree, message: str, *, yes: bool, dry_run: bool) -> None:
    """The stack file changes only after the preview has passed and the user has agreed."""
    before = chosen.file.read_bytes()
    after = config_file.rewritten(chosen.file, wanted)
    with cache.scratch() as scratch:
        candidate = scratch / chosen.file.name
        candidate.write_bytes(after)
        try:
            chosen.preview(candidate)
        except errors.PlatformError as error:
            raise errors.PlatformError(f"{error} Nothing was changed, in {chosen.file.name} either.") from None
    if dry_run:
        terminal.say("Dry run; nothing was changed.")
        return
    terminal.confirm(f"{message}?", yes=yes)
    if chosen.file.read_bytes() != before:
        raise errors.PlatformError(f"{chosen.file.name} was edited since the preview. Run this again.")
    cache.write_atomically(chosen.file, after)
    try:
        chosen.up(message)
    except errors.PlatformError as error:
        raise errors.PlatformError(
            f"{error} {chosen.file.name} holds the new settings: mend the cause, then run `pulumi up`."
        ) from None
    if after != before:
        terminal.say(f"Done. Commit {chosen.file.name}, or the next update from git will undo this.")
