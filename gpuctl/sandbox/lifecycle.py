"""Starting and stopping a sandbox."""

import contextlib
import json
import os
import pathlib
import shutil
import signal
import socket
import sys
import threading
from collections.abc import Callable, Iterator
from typing import Any

import filelock

from gpu_platform.cluster import client, kinds
from gpu_platform.files import cache
from gpu_platform.problems import errors
from gpu_platform.tools import programs

from . import control_plane, layout, plugins, processes
from .simulator import _real_operators, nodes
from .standins import bundles, charts

ON_PATH = ("pulumi", "helm", "kubectl")


def install_tools() -> None:
    for name in (*ON_PATH, "helmfile", "etcd", "kube-apiserver"):
        programs.find(name)
    plugins.install()


def up(
    sandbox: layout.Sandbox,
    *,
    real_charts: pathlib.Path | None = None,
    real_bundle: pathlib.Path | None = None,
    port: int | None = None,
    real_operators: pathlib.Path | None = None,
) -> None:
    """Start whatever is not running. After a failure nothing is left running."""
    if not (programs._is_pinned("kube-apiserver") or shutil.which("kube-apiserver")):
        raise errors.PlatformError(
            f"The sandbox has builds for Linux on x86-64, WSL 2 included, and this is {programs._system()}. "
            "Use a real cluster, as docs/first-cluster.md shows; `gpuctl doctor` checks that this machine is ready."
        )
    install_tools()
    _claim(sandbox)
    with _exclusive(sandbox):
        facts = sandbox.facts()
        facts["charts"] = str(real_charts.resolve()) if real_charts else facts.get("charts")
        facts["realCharts"] = charts.write(sandbox.charts, facts["charts"] and pathlib.Path(facts["charts"]))
        facts["bundle"] = str(real_bundle.resolve()) if real_bundle else facts.get("bundle")
        bundles.write(sandbox.bundles, facts["bundle"] and pathlib.Path(facts["bundle"]))
        if real_operators:
            _take_operators(sandbox, facts, real_operators.resolve())
        _link_tools(sandbox)
        if not processes.find(sandbox, "kube-apiserver"):
            facts["port"] = _free_port(port, facts.get("port"))
        if not (sandbox.folder / "tokens.csv").exists():
            control_plane.write_identity(sandbox)
        control_plane.write_configuration(sandbox, facts["port"])
        cache.write_atomically(sandbox.record, json.dumps(facts).encode())
        try:
            _start(sandbox, facts["port"])
        except BaseException:
            _stop(sandbox)
            raise


def down(sandbox: layout.Sandbox, *, keep_data: bool = False) -> bool:
    """Stop the sandbox and, unless `keep_data` is set, delete its folder. Return whether there was a sandbox."""
    if not sandbox.record.is_file():
        return False
    with _exclusive(sandbox):
        _stop(sandbox, grace=5 if keep_data else 0)
        if not keep_data:
            shutil.rmtree(sandbox.folder)
    return True


def _take_operators(sandbox: layout.Sandbox, facts: dict[str, Any], folder: pathlib.Path) -> None:
    if lacking := sorted({"gpu-operator", "k8s-nim-operator"} - set(facts["realCharts"])):
        raise errors.PlatformError(
            "--operators: the operators run only under their own charts, "
            f"and there is none of {' or '.join(lacking)}. "
            "Give --charts a folder that has them."
        )
    if trouble := _real_operators.why_unavailable():
        raise errors.PlatformError(
            f"--operators: each operator runs in its own user and network namespaces, and {trouble}. "
            "Install util-linux, and allow unprivileged user namespaces."
        )
    if facts.get("operators") != str(folder):
        facts["operators"] = str(folder)
        processes.stop(sandbox, "simulator")


def _claim(sandbox: layout.Sandbox) -> None:
    folder = sandbox.folder
    if not sandbox.record.is_file():
        # In a shell that still points at it, any run of a current Pulumi makes its home again.
        ours = sandbox.pulumi_home if os.environ.get("PULUMI_HOME") == str(sandbox.pulumi_home) else None
        if folder.exists() and (not folder.is_dir() or any(entry != ours for entry in folder.iterdir())):
            raise errors.PlatformError(
                f"{folder} holds something that is not a sandbox, and `down` would delete it. "
                "Give --dir a new or empty folder."
            )
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        sandbox.record.write_text("{}")
    folder.chmod(0o700)
    (folder / "backend").mkdir(exist_ok=True)


@contextlib.contextmanager
def _exclusive(sandbox: layout.Sandbox) -> Iterator[None]:
    with contextlib.ExitStack() as undo:
        if threading.current_thread() is threading.main_thread():
            # So that being terminated cleans up as Ctrl-C does.
            earlier = signal.signal(signal.SIGTERM, lambda *_: sys.exit(1))
            undo.callback(signal.signal, signal.SIGTERM, earlier)
        undo.enter_context(filelock.FileLock(sandbox.folder / "lock", timeout=300))
        yield


def _link_tools(sandbox: layout.Sandbox) -> None:
    # Found first: with the sandbox's PATH in force, a program is found through its link.
    found = {name: programs.find(name).resolve() for name in ON_PATH}
    (sandbox.folder / "bin").mkdir(exist_ok=True)
    for name, program in found.items():
        link = sandbox.folder / "bin" / name
        link.unlink(missing_ok=True)
        link.symlink_to(program)
    plugins.link_into(sandbox.pulumi_home)


def _free_port(requested: int | None, last: int | None) -> int:
    for wanted in [requested] if requested else [last or 0, 0]:
        with socket.socket() as probe, contextlib.suppress(OSError):
            probe.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
            probe.bind(("127.0.0.1", wanted))
            return int(probe.getsockname()[1])
    raise errors.PlatformError(f"--port: {requested} is in use. Choose another, or leave it out for a free one.")


def _start(sandbox: layout.Sandbox, port: int) -> None:
    cluster = sandbox.connect()
    accounts = client.Kind("v1", "serviceaccounts")
    ready: dict[str, Callable[[], object]] = {
        "kube-apiserver": lambda: cluster.send("GET", "/readyz").data,
        "simulator": lambda: (
            cluster.get(accounts, "default", "default") and nodes.schedulable(list(cluster.items(kinds.NODE)))
        ),
    }
    for count, (name, command) in enumerate(control_plane.commands(port).items(), start=1):
        if not processes.find(sandbox, name):
            processes.start(sandbox, name, command)
        if name in ready:
            _await(sandbox, processes.NAMES[:count], ready[name])


def _await(sandbox: layout.Sandbox, started: tuple[str, ...], ready: Callable[[], object]) -> None:
    def look() -> object:
        for name in started:
            if not processes.find(sandbox, name):
                raise errors.PlatformError(f"The sandbox's {name} exited:\n{processes.last_words(sandbox, name)}")
        return ready()

    def failure() -> str:
        return f"the sandbox's {started[-1]} is not ready:\n{processes.last_words(sandbox, started[-1])}"

    client.wait(look, seconds=90, failure=failure)


def _stop(sandbox: layout.Sandbox, grace: float = 5) -> None:
    for name in reversed(processes.NAMES):
        processes.stop(sandbox, name, grace)
    for name in processes._OPERATORS:
        processes.stop(sandbox, name, grace=0)
