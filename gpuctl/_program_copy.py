"""A project's own `components/` and `stacks/`, as the first release of `gpuctl init` wrote them."""

import datetime
import pathlib
import re

from gpu_platform.files import cache
from gpu_platform.problems import errors

from . import _shipped, terminal

_PACKAGES = ("components", "stacks")
_FORWARDER = b'''"""A stack's state names this package until its next update. Delete it when all have had one."""

from gpu_platform_components import __path__ as __path__
'''


def is_checkout(folder: pathlib.Path) -> bool:
    return (folder / "gpu_platform").is_dir()


def exists(folder: pathlib.Path) -> bool:
    return (folder / "stacks/program.py").exists()


def renewed(folder: pathlib.Path, *, force: bool) -> dict[str, bytes]:
    """Return the files of an up-to-date copy. Without `force`, refuse to overwrite a file that differs."""
    files = _shipped.files(*_PACKAGES)
    differing = [
        name for name, data in files.items() if (folder / name).exists() and (folder / name).read_bytes() != data
    ]
    if differing and not force:
        raise errors.invalid(
            str(folder),
            found=f"the project has its own {', '.join(differing[:3])}",
            next_step="Commit the project. Then pass --thin to drop its copy of the program, or --force to renew it.",
        )
    return files


def drop(folder: pathlib.Path, main: bytes) -> dict[str, bytes]:
    """Move the copy aside, and return the files that take its place."""
    if is_checkout(folder):
        raise errors.PlatformError(f"{folder} is a checkout of gpu-platform, and its program is the source itself.")
    own = (folder / "__main__.py").read_bytes() if (folder / "__main__.py").exists() else b""
    is_stock = own.split() == _shipped.files("__main__.py")["__main__.py"].split()
    if not is_stock and re.search(rb"^\s*(from|import) +(components|stacks)\b", own, re.MULTILINE):
        raise errors.invalid(
            "__main__.py",
            found="the file is your own, and imports `components` or `stacks`",
            next_step="Import gpu_platform_components instead, as docs/library.md shows, then run this command again.",
        )
    aside = folder / f".backups/program-{datetime.datetime.now(datetime.UTC):%Y%m%dT%H%M%SZ}"
    cache.write_atomically(aside / "__main__.py", own)
    for name in _PACKAGES:
        if (folder / name).exists():
            (folder / name).rename(aside / name)
    terminal.say(f"The copy is now in {aside}. Changes that you made to it no longer apply; see `pulumi preview`.")
    return {"components/__init__.py": _FORWARDER} | ({"__main__.py": main} if is_stock else {})
