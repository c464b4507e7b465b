"""The sandbox's processes. Each is known by its id and start time, so no other is ever signalled."""

import contextlib
import os
import subprocess
import sys
import time
from collections.abc import Mapping, Sequence

import psutil

from . import layout

# In the order they start.
NAMES = ("etcd", "kube-apiserver", "kube-controller-manager", "kube-scheduler", "simulator")
# The simulator starts these, where it is given NVIDIA's own.
_OPERATORS = ("gpu-operator", "nim-operator")
# No proxy, ETCD_* or KUBE* variable of the user's may steer them.
_INHERITED = ("PATH", "HOME", "PYTHONPATH", "GOGC", "GOMAXPROCS")


def start(
    sandbox: layout.Sandbox,
    name: str,
    command: Sequence[str | os.PathLike[str]],
    variables: Mapping[str, str] | None = None,
) -> None:
    env = {key: os.environ[key] for key in _INHERITED if key in os.environ}
    with (sandbox.folder / f"{name}.log").open("ab") as log:
        child = subprocess.Popen(
            command,
            cwd=sandbox.folder,
            env={**env, **(variables or {})},
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
            start_new_session=True,
        )
    (sandbox.folder / f"{name}.pid").write_text(f"{child.pid} {_birth(psutil.Process(child.pid))}")
    child.returncode = 0  # it outlives us on purpose, so Popen need not warn


def find(sandbox: layout.Sandbox, name: str) -> psutil.Process | None:
    with contextlib.suppress(OSError, ValueError, psutil.Error):
        pid, birth = (sandbox.folder / f"{name}.pid").read_text().split()
        process = psutil.Process(int(pid))
        if abs(_birth(process) - float(birth)) < 0.05 and process.status() != psutil.STATUS_ZOMBIE:
            return process
    return None


def stop(sandbox: layout.Sandbox, name: str, grace: float = 5) -> None:
    if process := find(sandbox, name):
        with contextlib.suppress(psutil.NoSuchProcess):
            for send, seconds in ((process.terminate, grace), (process.kill, 10)):
                send()
                deadline = time.monotonic() + seconds
                while find(sandbox, name) and time.monotonic() < deadline:
                    time.sleep(0.02)
        with contextlib.suppress(ChildProcessError):
            os.waitpid(process.pid, os.WNOHANG)
    (sandbox.folder / f"{name}.pid").unlink(missing_ok=True)


def last_words(sandbox: layout.Sandbox, name: str) -> str:
    lines = (sandbox.folder / f"{name}.log").read_text(errors="replace").splitlines()
    return "\n".join(lines[-8:])


def _birth(process: psutil.Process) -> float:
    # Linux derives the start time from the boot time, which moves when the clock is set.
    return process.create_time() - (psutil.boot_time() if sys.platform == "linux" else 0)
