"""Helm, pointed at a cluster."""

import contextlib
from collections.abc import Sequence

from ..cluster import client
from ..files import cache
from . import programs


def run(arguments: Sequence[str], access: client.Access | None, *, stdin: str = "", timeout: float = 300) -> str:
    options = [f"--kube-context={access.context}"] if access else []
    with contextlib.ExitStack() as cleanup:
        if access and access.kubeconfig and access.inline:
            file = cleanup.enter_context(cache.scratch()) / "kubeconfig"
            file.write_text(access.kubeconfig)
            options.append(f"--kubeconfig={file}")
        elif access and access.kubeconfig:
            options.append(f"--kubeconfig={access.path}")
        return programs.run("helm", [*arguments, *options], stdin=stdin, timeout=timeout)
