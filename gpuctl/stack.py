"""One stack of the project, driven through Pulumi's Automation API."""

import contextlib
import json
import os
import pathlib
import sys
from collections.abc import Iterator, Mapping
from typing import Any

from pulumi import automation

from gpu_platform import errors
from gpu_platform import review as reviews
from gpu_platform import workspace as workspaces
from gpu_platform.settings import parsing
from gpu_platform.tools import programs

from . import project, terminal


class Stack:
    def __init__(
        self,
        name: str | None,
        *,
        root: pathlib.Path | None = None,
        env: Mapping[str, str] | None = None,
        create: bool = False,
    ) -> None:
        """Without a name, the selected stack. Naming one does not select it."""
        self.root = root or project.root()
        self._env = {"PULUMI_SKIP_UPDATE_CHECK": "true", **(env or {})}
        # PulumiCommand takes a program on the PATH, or in ROOT/bin alone.
        folder = str(programs.find("pulumi").parent)
        if folder not in os.environ["PATH"].split(os.pathsep)[:1]:
            os.environ["PATH"] = os.pathsep.join([folder, os.environ["PATH"]])
        with _explained():
            self._workspace = automation.LocalWorkspace(work_dir=str(self.root), env_vars=self._env)
            self.name = name or self._run("stack", "--show-name").strip()
            if create:
                automation.Stack.create_or_select(self.name, self._workspace)

    @property
    def file(self) -> pathlib.Path:
        return project.stack_file(self.root, self.name)

    def history(self, page: int, size: int) -> list[dict[str, Any]]:
        """Newest first. Unlike the SDK's own call, this never decrypts a secret."""
        return list(self._json("stack", "history", f"--page-size={size}", f"--page={page}") or [])

    def outputs(self) -> dict[str, Any]:
        return dict(self._json("stack", "output"))

    def workspace(self) -> workspaces.Workspace:
        """The stack's config, decrypted, as the program would see it."""
        config = self._json("config", "--show-secrets")
        texts = {key: entry.get("value") or "" for key, entry in config.items()}
        settings, secrets = parsing.from_pulumi(texts, [key for key, entry in config.items() if entry["secret"]])
        return workspaces.Workspace(settings, secrets, self.root, self.name)

    def review(self) -> reviews.Review:
        """What `pulumi preview` would find, without running the program."""
        space, remote = self.workspace(), None
        if space.settings.nvca and (other := space.settings.nvca.control_plane):
            if not (remote := Stack(other, root=self.root).outputs().get("controlPlane")):
                raise errors.PlatformError(f"nvca.controlPlane: the stack {other} has deployed no control plane.")
            space.learn_control_plane(remote)
        return reviews.review(space, self.outputs(), remote)

    def preview(self, config_file: pathlib.Path | None = None) -> None:
        self._stream("preview", *([f"--config-file={config_file}"] if config_file else []))

    def up(self, message: str) -> None:
        self._stream("up", "--yes", "--skip-preview", f"--message={message}")

    def _json(self, *arguments: str) -> Any:
        with _explained():
            return json.loads(self._run(*arguments, "--json", f"--stack={self.name}"))

    def _stream(self, *arguments: str) -> None:
        colour = "always" if sys.stderr.isatty() and not os.environ.get("NO_COLOR") else "never"
        options = [f"--stack={self.name}", f"--color={colour}", "--suppress-outputs", "--suppress-progress"]
        try:
            self._run(*arguments, *options, on_output=terminal.say, on_error=terminal.say)
        except automation.CommandError:
            raise errors.PlatformError(f"`pulumi {arguments[0]}` failed; the reason is above.") from None

    def _run(self, *arguments: str, **callbacks: Any) -> str:
        command = self._workspace.pulumi_command
        return command.run(list(arguments), str(self.root), self._env, **callbacks).stdout


@contextlib.contextmanager
def _explained() -> Iterator[None]:
    try:
        yield
    except automation.CommandError as error:
        reason = str(error).partition("stderr:")[2].strip().removeprefix("error: ")
        raise errors.PlatformError(
            f'Pulumi: {reason}\nCheck --stack and `pulumi login`. For the sandbox, run: eval "$(gpuctl sandbox env)"'
        ) from None
