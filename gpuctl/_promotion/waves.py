"""One run of `gpuctl promote`. It reads the stacks anew before each wave, so a second run resumes."""

import dataclasses
import datetime
import time
from collections.abc import Collection, Sequence

from gpu_platform.problems import errors

from .. import _walks, stack, terminal, transition
from ..commands import history as history_command
from ..history import updates
from . import gates, targets


@dataclasses.dataclass(frozen=True, kw_only=True)
class Options:
    write_only: bool = False
    allow_unchecked: bool = False
    allow_rolled_back: Collection[str] = ()
    wait_for_soak: bool = False
    # How long each stack has to verify after its update.
    verify_seconds: int = 300
    backup: bool = True
    yes: bool = False
    dry_run: bool = False


class Promotion:
    def __init__(self, source: stack.Stack, waves: Sequence[Sequence[stack.Stack]], options: Options) -> None:
        self._source, self._waves, self._options = source, waves, options
        # One target is one update, which is taken even if it has the versions, and which its own `verify` judges.
        self._is_single = sum(map(len, waves)) == 1
        self._walk = _walks.Walk(yes=options.yes, dry_run=options.dry_run, backup=options.backup)
        self._verified: set[str] = set()
        # By stack: the edits that it needed when the run began, and how far it has got by now.
        self.edits: dict[str, list[updates.Edit]] = {}
        self.progress: dict[str, targets.Progress] = {}

    def run(self) -> None:
        """Take every wave. With `write_only` or `dry_run`, take only the next."""
        with self._walk.reported():
            while True:
                try:
                    if not self._take_next_wave():
                        return
                except gates.SoakingError as soaking:
                    if not self._options.wait_for_soak or self._options.dry_run:
                        raise
                    terminal.say(f"Waiting for the soak to end, at {soaking.until:%Y-%m-%d %H:%M:%S %Z}.")
                    time.sleep(max(0, (soaking.until - _now()).total_seconds()))

    def _take_next_wave(self) -> bool:
        """Return whether another wave may follow."""
        source = self._verify(self._source, updates.read(self._source.history))
        waves = self._read_targets(source)
        number = next((n for n, wave in enumerate(waves) if not all(map(self._is_done, wave))), None)
        if number is None:
            self._verify_once([target for wave in waves for target in wave])
            terminal.say(f"Every stack runs the versions of {source.name}.")
            return False
        unfinished = [target for wave in waves[number:] for target in wave if not self._is_done(target)]
        targets.require_no_rollback(unfinished, self._options.allow_rolled_back)

        # An earlier run may have been cut off between an update and its checks.
        older = [target for wave in waves[: max(0, number - 1)] for target in wave]
        self._verify_once([*older, *filter(self._is_done, waves[number])])
        previous = [self._verify(target.stack, target.history) for target in waves[number - 1]] if number else []
        due = [target for target in waves[number] if not self._is_done(target)]
        due.sort(key=lambda target: not target.has_failed)
        gates.require_soaked([source, *previous], max(target.soak for target in due), _now())

        if not self._is_single:
            terminal.say(f"Wave {number + 1} of {len(waves)}: {', '.join(target.name for target in due)}")
        if self._options.write_only:
            self._write(due)
            return False
        for target in due:
            self._deploy(target)
        return not (self._is_single or self._options.dry_run)

    def _read_targets(self, source: gates.Verified) -> list[list[targets.Target]]:
        waves = [[targets.read(each, source) for each in wave] for wave in self._waves]
        for wave in waves:
            for target in wave:
                is_regression = self.progress.get(target.name) == "deployed" and target.progress != "deployed"
                if is_regression and not self._is_single:
                    raise errors.PlatformError(
                        f"{target.name} no longer has the versions of {source.name}: one of the two changed during "
                        "this run. See `gpuctl history` of both, then run this again."
                    )
                self.edits.setdefault(target.name, target.edits)
                self.progress[target.name] = target.progress
        return waves

    def _is_done(self, target: targets.Target) -> bool:
        return target.progress == "deployed" and not self._is_single

    def _verify(self, target: stack.Stack, past: Sequence[updates.Update]) -> gates.Verified:
        found = gates.verified(target, past, allow_unchecked=self._options.allow_unchecked)
        self._verified.add(target.name)
        return found

    def _verify_once(self, deployed: Sequence[targets.Target]) -> None:
        for target in deployed:
            if target.name not in self._verified:
                self._verify(target.stack, target.history)

    def _describe(self, target: targets.Target) -> None:
        lines = history_command.describe([edit for edit in target.edits if not edit.key.startswith("chartDigests")])
        lines.append(f"{len(target.wanted['chartDigests'])} charts pinned")
        terminal.say("\n  ".join([f"From {self._source.name} to {target.name}:", *lines]))

    def _write(self, due: Sequence[targets.Target]) -> None:
        """No file is written unless guards accept them all."""
        edits = []
        for target in due:
            if target.has_failed and not self._is_single:
                raise errors.PlatformError(
                    f"The update of {target.name} to these versions failed, so the promotion stops there. "
                    f"See `gpuctl history --stack {target.name}`, then deploy it again or roll it back."
                )
            self._describe(target)
            edits.append(transition._checked_offline(target.stack, target.wanted))
        written = transition._write(edits, yes=self._options.yes, dry_run=self._options.dry_run)
        self.progress |= {target.name: "written" for target in due if target.stack.file.name in written}
        if not self._is_single and not self._options.dry_run:
            terminal.say("Run this again once this wave is deployed.")

    def _deploy(self, target: targets.Target) -> None:
        self._describe(target)
        try:
            self._walk.step(target.stack, target.wanted, f"Promote {self._source.name}")
            if self._options.dry_run:
                return
            self.progress[target.name] = "deployed"
            if not self._is_single:
                _walks.verify(target.stack, target.name, self._options.verify_seconds)
        except errors.PlatformError as error:
            if self._is_single:
                raise
            raise errors.PlatformError(
                f"{error}\nThe promotion stopped at {target.name}. Running it again resumes there."
            ) from None


def _now() -> datetime.datetime:
    return datetime.datetime.now(datetime.UTC)
