"""A stack file's merged config, for the commands that need no cluster. Only an ESC environment needs a backend."""

import dataclasses
import pathlib

from gpu_platform.data import documents, trees
from gpu_platform.problems import errors
from gpu_platform.reviews import offline
from gpu_platform.settings import parsing, stack

from . import _environments, project


@dataclasses.dataclass(frozen=True)
class Reader:
    root: pathlib.Path
    # The stack that opens environments. By default the one that the file is named after, or else the selected one.
    stack_name: str | None = None

    def config(self, file: pathlib.Path) -> trees.Tree:
        """Return the config by full key. Raise offline._UnopenedError if its environments cannot be opened."""
        document = documents.read_mapping(file, may_be_empty=True)
        if not document.get("environment"):
            return offline._merged(file, self.root)
        from . import _stack_config
        from . import stack as stacks

        parsing.raw_of(document, file)
        try:
            pulumi_stack = stacks.Stack(self.stack_name or _named_after(file))
            return _stack_config.masked(pulumi_stack._config_in(file).decrypted())
        except errors.PlatformError as error:
            reason = str(error).splitlines()[0].rstrip(".")
            raise offline._UnopenedError(
                f"{' and '.join(_environments.names(document))} cannot be opened ({reason})"
            ) from None

    def settings(self, file: pathlib.Path) -> stack.Stack:
        return parsing._parse_written(parsing.own_keys(self.config(file)))


def reader(file: pathlib.Path, stack_name: str | None) -> Reader:
    return Reader(project.root() if stack_name else project.of_config(file), stack_name)


def _named_after(file: pathlib.Path) -> str | None:
    return file.stem.removeprefix("Pulumi.") if file.stem.startswith("Pulumi.") else None
