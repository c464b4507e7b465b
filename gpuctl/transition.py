"""Moving a stack to another config: preview, ask, back up, write the file, update."""

import contextlib
import dataclasses
from collections.abc import Iterator, Sequence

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
    target: stack.Stack,
    wanted: trees.Tree,
    message: str,
    *,
    note: str | None = None,
    yes: bool,
    dry_run: bool,
    backup: bool,
    going_back: bool = False,
) -> None:
    """Deploy without saying "Done", for a caller that has more to do. `note` is printed after the preview."""
    before = config_file._content(target.file)
    after = target._config.rewritten(wanted)
    lenient = None
    if going_back and trees.get(wanted, "verify.afterUpdate"):
        # A failed check holds back Pulumi's deletions, and a sick cluster is the one that most needs to go back.
        lenient = target._config.rewritten(wanted, whole={"verify": wanted["verify"] | {"onFailure": "warn"}})
    _preview(target, lenient or after)
    if note:
        terminal.say(note)
    if dry_run:
        terminal.say("Dry run; nothing was changed.")
        return
    terminal.confirm(f"{message}?", yes=yes)
    try:
        if backup:
            backups.take(target)
    except errors.PlatformError as error:
        raise errors.PlatformError(
            f"The backup failed, so nothing was changed (--no-backup skips it). {error}"
        ) from None
    replace_file(target, before, after)
    try:
        if lenient:
            with _in_place_of_file(target, lenient) as option:
                target.up(message, option)
        else:
            target.up(message)
    except errors.PlatformError as error:
        raise UpdateError(
            f"{error}\n{target.file.name} holds the new settings: fix the cause, then run `pulumi up`."
        ) from None


@contextlib.contextmanager
def _in_place_of_file(target: stack.Stack, content: bytes) -> Iterator[str]:
    """Yields the option that makes Pulumi read this config."""
    with cache.scratch() as scratch:
        (candidate := scratch / target.file.name).write_bytes(content)
        yield f"--config-file={candidate}"


def write(chosen: stack.Stack, wanted: trees.Tree, *, yes: bool, dry_run: bool) -> None:
    """Only edit the file, after the guards that need no cluster."""
    _write([_checked_offline(chosen, wanted)], yes=yes, dry_run=dry_run)


@dataclasses.dataclass(frozen=True)
class _FileEdit:
    stack: stack.Stack
    before: bytes
    after: bytes


def _checked_offline(target: stack.Stack, wanted: trees.Tree) -> _FileEdit:
    """Raise RefusedError unless the guards that need no cluster accept the step from the stack file to `wanted`."""
    edit = _FileEdit(target, config_file._content(target.file), target._config.rewritten(wanted))
    with cache.scratch() as scratch:
        (candidate := scratch / target.file.name).write_bytes(edit.after)
        read = _offline.Reader(target.root, target.name).config
        found = offline._check(candidate, target.root, target.file, None, read)
    if refusals := [finding for finding in found if finding.severity == "error"]:
        raise errors.RefusedError(refusals)
    return edit


def _previewed(target: stack.Stack, wanted: trees.Tree) -> _FileEdit:
    """Raise PlatformError unless a preview accepts the step from what is deployed to `wanted`."""
    edit = _FileEdit(target, config_file._content(target.file), target._config.rewritten(wanted))
    _preview(target, edit.after)
    return edit


def _preview(target: stack.Stack, content: bytes) -> None:
    with _in_place_of_file(target, content) as option:
        try:
            target.preview(option)
        except errors.PlatformError as error:
            raise errors.PlatformError(f"{error} Nothing was changed, in {target.file.name} either.") from None


def _write(edits: Sequence[_FileEdit], *, yes: bool, dry_run: bool) -> list[str]:
    """Ask once for all the files. Return the names of those that were written."""
    changes = [edit for edit in edits if edit.after != edit.before]
    for edit in edits:
        if edit not in changes:
            terminal.say(f"{edit.stack.file.name} has these settings already, so there is nothing to write.")
    if not changes:
        return []
    if dry_run:
        terminal.say("Dry run; nothing was changed.")
        return []
    names = [edit.stack.file.name for edit in changes]
    terminal.confirm(f"Write {', '.join(names)}?", yes=yes)
    for edit in changes:
        replace_file(edit.stack, edit.before, edit.after)
    terminal.say(f"Wrote {', '.join(names)}. Commit {'them' if names[1:] else 'it'} for review; nothing was deployed.")
    return names


def replace_file(chosen: stack.Stack, before: bytes, after: bytes) -> None:
    if config_file._content(chosen.file) != before:
        raise errors.PlatformError(f"{chosen.file.name} was edited in the meantime. Run this again.")
    cache.write_atomically(chosen.file, after)
