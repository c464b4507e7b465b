"""Moving a stack to another config: preview, ask, back up, write the file, update."""

import contextlib
from collections.abc import Iterator

from gpu_platform.data import trees
from gpu_platform.files import cache
from gpu_platform.problems import errors
from gpu_platform.reviews import offline

from . import _offline, backups, config_file, stack, terminal


class UpdateError(errors.PlatformError):
    """The cluster was touched, and the result is not what was wanted."""


def deploy(chosen: stack.Stack, wanted: trees.Tree, message: str, *, yes: bool, dry_run: bool, backup: bool) -> None:
    """The stack file changes only after the preview has passed and the user has agreed."""
    before = config_file._content(chosen.file)
    _apply(chosen, wanted, message, yes=yes, dry_run=dry_run, backup=backup)
    if not dry_run and config_file._content(chosen.file) != before:
        terminal.say(_done(chosen.file.name))


def _done(files: str) -> str:
    return f"Done. Commit {files}, or the next update from git will undo this."


def _apply(
    chosen: stack.Stack,
    wanted: trees.Tree,
    message: str,
    *,
    note: str | None = None,
    yes: bool,
    dry_run: bool,
    backup: bool,
    going_back: bool = False,
) -> None:
    """For a caller that has more to do before it can say "Done". `note` follows the preview, where it is seen."""
    before = config_file._content(chosen.file)
    after = chosen._config.rewritten(wanted)
    lenient = None
    if going_back and trees.get(wanted, "verify.afterUpdate"):
        # A failed check holds back Pulumi's deletions, and a sick cluster is the one that most needs to go back.
        lenient = chosen._config.rewritten(wanted, whole={"verify": wanted["verify"] | {"onFailure": "warn"}})
    with _in_place_of_file(chosen, lenient or after) as option:
        try:
            chosen.preview(option)
        except errors.PlatformError as error:
            raise errors.PlatformError(f"{error} Nothing was changed, in {chosen.file.name} either.") from None
    if note:
        terminal.say(note)
    if dry_run:
        terminal.say("Dry run; nothing was changed.")
        return
    terminal.confirm(f"{message}?", yes=yes)
    try:
        if backup:
            backups.take(chosen)
    except errors.PlatformError as error:
        raise errors.PlatformError(f"The backup failed, so nothing was changed; see --no-backup. {error}") from None
    replace_file(chosen, before, after)
    try:
        if lenient:
            with _in_place_of_file(chosen, lenient) as option:
                chosen.up(message, option)
        else:
            chosen.up(message)
    except errors.PlatformError as error:
        raise UpdateError(
            f"{error}\n{chosen.file.name} holds the new settings: mend the cause, then run `pulumi up`."
        ) from None


@contextlib.contextmanager
def _in_place_of_file(chosen: stack.Stack, content: bytes) -> Iterator[str]:
    """Yields the option that makes Pulumi read this config."""
    with cache.scratch() as scratch:
        (candidate := scratch / chosen.file.name).write_bytes(content)
        yield f"--config-file={candidate}"


def write(chosen: stack.Stack, wanted: trees.Tree, *, yes: bool, dry_run: bool) -> None:
    """Only edit the file, after the guards that need no cluster."""
    before = config_file._content(chosen.file)
    after = chosen._config.rewritten(wanted)
    with cache.scratch() as scratch:
        (candidate := scratch / chosen.file.name).write_bytes(after)
        found = offline._check(
            candidate, chosen.root, chosen.file, None, _offline.Reader(chosen.root, chosen.name).config
        )
    if refusals := [finding for finding in found if finding.severity == "error"]:
        raise errors.RefusedError(refusals)
    if not dry_run:
        terminal.confirm(f"Write {chosen.file.name}?", yes=yes)
        replace_file(chosen, before, after)
        terminal.say(f"Wrote {chosen.file.name}. Commit it for review; nothing was deployed.")


def replace_file(chosen: stack.Stack, before: bytes, after: bytes) -> None:
    if config_file._content(chosen.file) != before:
        raise errors.PlatformError(f"{chosen.file.name} was edited in the meantime. Run this again.")
    cache.write_atomically(chosen.file, after)
