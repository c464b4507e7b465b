"""One stack of the project, driven through Pulumi's Automation API."""

import contextlib
import functools
import json
import os
import pathlib
import sys
from typing import Any

from pulumi import automation

from gpu_platform._ledger import exports, model, run_log, storage
from gpu_platform._manifests import bodies
from gpu_platform.cluster import client, helm_records
from gpu_platform.data import late, trees
from gpu_platform.files import cache
from gpu_platform.guards import failures
from gpu_platform.nvcf import runbooks
from gpu_platform.plans import whole
from gpu_platform.problems import errors
from gpu_platform.reviews import observation, offline
from gpu_platform.reviews import review as reviews
from gpu_platform.runs import _ledger_updates as ledger_updates
from gpu_platform.runs import _pulumi_state
from gpu_platform.runs import workspace as workspaces
from gpu_platform.settings import _projects, _sharing, parsing
from gpu_platform.settings import stack as stack_settings
from gpu_platform.tools import programs

from . import _environments, _pulumi, _stack_config, config_file, project, state, terminal
from .history import updates

_SHOW_NAME = ("stack", "--show-name", "--fully-qualify-stack-names")


def every() -> list["Stack"]:
    with _pulumi.explained():
        entries = json.loads(_pulumi.run("stack", "ls", "--json"))
    stacks = [Stack(entry["name"]) for entry in entries]
    for each, entry in zip(stacks, entries, strict=True):
        each._is_new = not entry.get("lastUpdate") and not entry.get("resourceCount")
    return stacks


def _listed() -> list["Stack"]:
    """Like `every`, with the full names filled in. Pulumi is asked for one of each organization."""
    stacks = every()
    by_organization: dict[str, Stack] = {}
    for each in stacks:
        organization, _, short = each.name.rpartition("/")
        if organization in by_organization:
            each._full_name = _completed(short, by_organization[organization])
            continue
        with contextlib.suppress(errors.PlatformError):
            if each._full_name:
                by_organization[organization] = each
    return stacks


def create_or_select(name: str) -> "Stack":
    with _pulumi.explained():
        _pulumi.run("stack", "select", "--create", name)
    return Stack(name)


class Stack:
    def __init__(self, name: str | None) -> None:
        """Without a name, the selected stack. Naming one does not select it."""
        self.root = project.root()
        self.name = name or self._selected()
        # Whether the backend's listing has shown that it was never updated, and so has no history and no output.
        self._is_new = False

    def _selected(self) -> str:
        """Its short name, unless Pulumi would take that for a stack of the user's default organization."""
        with _pulumi.explained():
            self._full_name = _pulumi.run(*_SHOW_NAME).strip()
        organization, short = self._full_name.partition("/")[0], self._full_name.rpartition("/")[2]
        # A backend of your own has this one organization, or none.
        if organization == "organization" or "/" not in self._full_name:
            return short
        with contextlib.suppress(errors.PlatformError):
            if Stack(short)._full_name == self._full_name:
                return short
        return f"{organization}/{short}"

    @property
    def file(self) -> pathlib.Path:
        return project.stack_file(self.root, self.name)

    def _is(self, other: "Stack") -> bool:
        """Whether the two names stand for one stack."""
        if self.name.rpartition("/")[2] != other.name.rpartition("/")[2]:
            return False
        return self.name == other.name or self._full_name == other._full_name

    @property
    def _config(self) -> _stack_config.StackConfig:
        return self._config_in(self.file)

    def _config_in(self, file: pathlib.Path) -> _stack_config.StackConfig:
        """The config that the stack would have with this as its file."""
        return _stack_config.StackConfig(file.absolute(), project._required(), functools.partial(self._json, "config"))

    @functools.cached_property
    def _full_name(self) -> str:
        """The name as ORGANIZATION/PROJECT/NAME."""
        with _pulumi.explained():
            return _pulumi.run(*_SHOW_NAME, f"--stack={self.name}").strip()

    @functools.cached_property
    def _given_access(self) -> client.Access | None:
        """The kubeconfig that a program of the user's own handed to its platform."""
        return state._access(self._export_with_secrets())

    def _export_with_secrets(self) -> trees.Tree:
        with _pulumi.explained():
            return dict(json.loads(_pulumi.run("stack", "export", "--show-secrets", f"--stack={self.name}")))

    def _manifests(self, space: workspaces.Workspace) -> list[bodies.Body]:
        """The objects of `manifests` as they were last applied. Each comes after those that it needs."""
        ledger = storage.read(space.cluster, space._owner)
        steps = _pulumi_state.manifest_steps(self._export_with_secrets()) if ledger and ledger.manifests else []
        return [bodies.Body.of_step(step | {"values": state._revealed(step.get("values"))}) for step in steps]

    def _memo(self) -> model.Facts:
        """The facts that are in force, by the stack's ledger."""
        past = self._holdings(self.workspace()).memory
        if not past.has_facts:
            raise errors.RefusedError([failures._spoilt(self.name)])
        return past.own.facts

    def _exported_memo(self) -> model.Facts:
        """The facts in the outputs, for a stack whose cluster may be out of reach. They never lead its ledger."""
        if not (facts := self._exports().facts):
            raise errors.RefusedError([failures._spoilt(self.name)])
        return facts

    def _holdings(self, space: workspaces.Workspace) -> observation.Holdings:
        return observation.holdings(space, whole.attempt(space.settings, self.root)[0], space._outputs())

    def _is_in_force(self, config: trees.Tree) -> bool:
        """Whether the cluster is as the update with this config left it. A killed run may be in no history."""
        if late.MASK in config.values():
            return False
        today = {key: value for key, value in self._config.raw().items() if key in ("cluster", "allow")}
        space = self.workspace(config | today)
        held = self._holdings(space)
        last_begun = held.memory.own.config
        if last_begun and last_begun != ledger_updates.digest(space.settings):
            return False
        claims = held.memory.own.releases
        revisions = {name: space.histories[name].latest.revision for name in held.own}
        return revisions == {name: claims[name].revision for name in held.memory.listed}

    def _unverified(self) -> set[str]:
        """The components that have failed the checks of `verify.afterUpdate`, and not passed them since."""
        ledger = storage.read(self.workspace().cluster, self._full_name)
        return set(ledger.unverified.failed) if ledger and ledger.unverified else set()

    def history(self, page: int, size: int) -> list[trees.Tree]:
        """Newest first. Unlike the SDK's own call, this never decrypts a secret."""
        return list(self._json("stack", "history", f"--page-size={size}", f"--page={page}") or [])

    def last_good_config(self) -> trees.Tree | None:
        return updates.last_good_config(updates.read(self.history))

    def outputs(self) -> trees.Tree:
        return dict(self._json("stack", "output"))

    def _exports(self) -> exports.Outputs:
        return exports.read(self.outputs())

    def releases(self) -> set[str]:
        """The releases of the last update that succeeded."""
        return set(self._exports().listed)

    def records(self, space: workspaces.Workspace) -> dict[str, helm_records.Record]:
        """For each release that the stack has deployed, in whatever kind of update, the revision in force."""
        held = self._holdings(space)
        names = [name for name, each in held.own.items() if each.deployed or name in held.memory.listed]
        return {name: space.histories[name].baseline for name in names}

    def workspace(self, config: trees.Tree | None = None) -> workspaces.Workspace:
        """The stack's config, decrypted, as the program would see it; or another config, with its secrets."""
        entries = self._config.decrypted()
        remarks = _sharing.findings(_stack_config.masked(entries), _projects.at(self.root)) if config is None else []
        if config is not None:
            entries = {key: entry for key, entry in entries.items() if key == f"{stack_settings.PROJECT}:secrets"}
        texts = {key: entry.get("value") or "" for key, entry in entries.items()}
        settings, secrets = parsing.from_pulumi(texts, [key for key, entry in entries.items() if entry["secret"]])
        space = self._workspace_of(settings if config is None else parsing.parse(config), secrets)
        space._remarks = remarks
        return space

    def _reading_workspace(self, only: str | None = None) -> workspaces.Workspace:
        """A workspace for looking at the cluster, with all settings or with the one key `only`.

        Deriving a passphrase's key is slow, so Pulumi is asked only where the way to the cluster needs a secret or
        an ESC environment.
        """
        # Where the files alone are refused, Pulumi has the last word.
        with contextlib.suppress(errors.RefusedError):
            config = parsing.own_keys(offline._merged(self.file, self.root)) if self.file.exists() else {}
            if config and not self._has_environment and not _holds_secret(config.get("cluster")):
                _environments.enter({})
                return self._workspace_of(parsing._parse_written({only: config.get(only)} if only else config), {})
        return self.workspace({only: self._config.raw().get(only)} if only else None)

    @functools.cached_property
    def _has_environment(self) -> bool:
        return bool(config_file._document(self.file).get("environment"))

    def _workspace_of(self, settings: stack_settings.Stack, secrets: dict[str, str]) -> workspaces.Workspace:
        space = workspaces.Workspace(settings, secrets, self.root, self.name, owner=self._full_name)
        space._outputs = functools.cache(self.outputs)
        space._given_access = lambda: self._given_access
        return space

    def review(self, space: workspaces.Workspace | None = None, outputs: trees.Tree | None = None) -> reviews.Review:
        """What `pulumi preview` would find, without running the program."""
        space, remote = space or self.workspace(), None
        # Only a run of the program can tell whether it is an older copy.
        space._has_current_program = True
        if space.settings.nvca and (other := space.settings.nvca.control_plane):
            if not isinstance(remote := _named(other, self).outputs().get("controlPlane"), dict):
                raise errors.PlatformError(
                    f"nvca.controlPlane: the stack {other} has deployed no control plane, or failed in its last update."
                )
            space.learn_control_plane(remote)
        others = {name: _named(name, self).outputs() for name in runbooks.stacks_to_read(space.settings.nvcf)}
        return reviews.review(space, outputs or self.outputs(), remote, others)

    def preview(self, *options: str) -> None:
        self._stream("preview", *options)

    def destroy(self, *options: str) -> None:
        self._stream("destroy", "--yes", "--skip-preview", _signature(), *options)

    def up(self, message: str, *options: str) -> None:
        try:
            self._stream("up", "--yes", "--skip-preview", f"--message={message}", _signature(), *options)
        except errors.PlatformError as failure:
            left = []
            with contextlib.suppress(errors.PlatformError):
                aftermath = ("failed-hook", "half-installed", "leftover-hook", "pending-release")
                left = [str(finding) for finding in self.review().findings if finding.id in aftermath]
            raise errors.PlatformError("\n".join([str(failure), *left])) from None

    def backend(self) -> str:
        return _pulumi.backend()

    def export(self) -> trees.Tree:
        with _pulumi.explained():
            return dict(json.loads(_pulumi.run("stack", "export", f"--stack={self.name}")))

    def replace_state(self, state: trees.Tree) -> None:
        with cache.scratch() as scratch, _pulumi.explained():
            (scratch / "state.json").write_text(json.dumps(state))
            _pulumi.run("stack", "import", f"--stack={self.name}", f"--file={scratch / 'state.json'}")

    def _started_state(self) -> trees.Tree:
        """The exported state, able to hold secrets."""
        if state._can_hold_secrets(exported := self.export()):
            return exported
        # A refresh of no resources runs no program, and writes a state that knows the stack's secrets provider.
        with _pulumi.explained():
            _pulumi.run("refresh", "--yes", "--skip-preview", "--message=Start the state", f"--stack={self.name}")
        return self.export()

    def cancel(self) -> None:
        with _pulumi.explained():
            _pulumi.run("cancel", "--yes", f"--stack={self.name}")

    def config(self, file: pathlib.Path, *arguments: str, stdin: str = "") -> str:
        """`pulumi config` on another file. The Automation API would put a secret in the argument list."""
        options = [f"--stack={self.name}", f"--config-file={file}", "--non-interactive"]
        with _environments.left():
            env = os.environ | _pulumi.QUIET
        return programs.run("pulumi", ["config", *arguments, *options], stdin=stdin, env=env, cwd=self.root)

    def _json(self, *arguments: str) -> Any:
        with _pulumi.explained():
            return json.loads(_pulumi.query(*arguments, "--json", f"--stack={self.name}"))

    def _stream(self, *arguments: str) -> None:
        colour = "always" if terminal.wants_colour(sys.stderr) else "never"
        options = [f"--stack={self.name}", f"--color={colour}", "--suppress-outputs", "--suppress-progress"]
        try:
            _pulumi.run(*arguments, *options, on_output=terminal.say, on_error=terminal.say)
        except automation.CommandError:
            raise errors.PlatformError(f"`pulumi {arguments[0]}` failed; the reason is above.") from None


def _holds_secret(settings: object) -> bool:
    return any(path[-1:] in [("secretRef",), ("secure",)] for path, _ in trees.leaves(settings))


def _signature() -> str:
    """The option that puts the user's name into the stack's history. The Automation API names its callers with it."""
    return f"--exec-agent={updates._agent(run_log.current_user())}"


def _completed(name: str, beside: Stack) -> str:
    """The full name that the program gives to a stack which the config of `beside` names."""
    # A file backend of the old layout has neither organizations nor projects.
    *own, _ = beside._full_name.split("/")
    *given, alone = name.split("/")
    return "/".join([*given, *own[len(given) :], alone]) if own else alone


def _named(name: str, beside: Stack) -> Stack:
    """Pulumi completes a short name with the user's default organization, which need not be that of `beside`."""
    return Stack(_completed(name, beside) if "/" in beside.name else name)
