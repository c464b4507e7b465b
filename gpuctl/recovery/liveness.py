"""Whether a run may still be at work. A run that cannot be shown to have ended counts as running."""

import contextlib
import dataclasses
import datetime
import json
import pathlib
import socket
import urllib.parse
from collections.abc import Iterator

import psutil

from .. import project as projects


@dataclasses.dataclass(frozen=True)
class Lock:
    host: str
    pid: int
    since: datetime.datetime

    @property
    def doubt(self) -> str | None:
        """Why the lock's holder may still be alive, or None if it is known to be gone."""
        if self.host != socket.gethostname():
            return (
                f"The stack is locked by process {self.pid} on {self.host}, which cannot be seen from here. "
                "Run `gpuctl recover` on that host. Or, once you know that it is gone, run `pulumi cancel` and then "
                "`gpuctl recover` again."
            )
        with contextlib.suppress(psutil.NoSuchProcess):
            holder = psutil.Process(self.pid)
            # A process that began after the lock has only inherited the number.
            if holder.status() != psutil.STATUS_ZOMBIE and holder.create_time() <= self.since.timestamp() + 60:
                return f"The stack is locked by process {self.pid}, which still runs. Wait for it, or stop it."
        return None


def locks(backend: str, stack: str) -> Iterator[Lock]:
    """Yield the stack's locks in a local backend. Other backends enforce their locks when the state is written."""
    if backend.startswith("file://"):
        path = urllib.parse.unquote(backend.removeprefix("file://").partition("?")[0])
        folder = pathlib.Path(path).expanduser() / ".pulumi/locks/organization" / projects._name()
        for file in (folder / stack.rpartition("/")[2]).glob("*.json"):
            held = json.loads(file.read_bytes())
            yield Lock(held["hostname"], held["pid"], datetime.datetime.fromisoformat(held["timestamp"]))


def orphans(project: pathlib.Path) -> list[int]:
    """Return the process IDs of this project's providers that have outlived their engine and may still be writing."""
    found = []
    for process in psutil.process_iter(["name", "cwd", "status"]):
        with contextlib.suppress(psutil.Error):
            is_provider = (process.info["name"] or "").startswith("pulumi-resource")
            if not is_provider or process.info["cwd"] != str(project.resolve()):
                continue
            parent = process.parent()
            if not parent or parent.name() != "pulumi":
                found.append(process.pid)
    return found
