"""One context of a kubeconfig, read as kubectl reads it."""

import contextlib
import dataclasses
import json
import os
import pathlib
from collections.abc import Callable, Mapping
from typing import Any

import yaml
from kubernetes.client import Configuration
from kubernetes.config import ConfigException, incluster_config

from ..data import documents, trees
from ..files import cache
from ..problems import errors

IN_CLUSTER = "in-cluster"
# A relative path in a kubeconfig that is given as content starts at the working directory.
_NO_FILE = pathlib.Path("content")
_FILES = ("certificate-authority", "client-certificate", "client-key", "tokenFile")


@dataclasses.dataclass(frozen=True, repr=False)
class Context:
    """A context's cluster and user entries, with absolute paths and no empty fields."""

    name: str
    # The kubeconfig, for messages.
    place: str
    cluster: trees.Tree
    user: trees.Tree
    # Stores a login that the legacy `auth-provider` has renewed.
    save: Callable[[], None] | None = None

    @property
    def server(self) -> str:
        server = str(self.cluster["server"]).rstrip("/")
        return server if "://" in server else f"http://{server}"

    def unusable(self, reason: str) -> errors.RefusedError:
        return _unusable(self.name, f"{self.place} {reason}")


def find(name: str, *, content: str | None, paths: str | None, environment: Mapping[str, str]) -> Context:
    """Return the context from `content`, or else from the files in `paths`, or else from those that kubectl reads."""
    place = "the secret kubeconfig" if content else paths or _default_paths(environment)
    try:
        files = {_NO_FILE: _load(content)} if content else _read(place)
        contexts = _entries(files, "context")
        _, context = contexts.get(name, (_NO_FILE, {}))
        _, cluster = _entries(files, "cluster").get(str(context.get("cluster")), (_NO_FILE, {}))
        users_file, user = _entries(files, "user").get(str(context.get("user")), (_NO_FILE, {}))
    except Exception as error:
        # A file of another shape raises many types, and their text may quote a credential.
        raise _unusable(name, f"{place} cannot be loaded ({type(error).__name__})") from None
    if name not in contexts:
        allowed = ", ".join(contexts) or "a context of that kubeconfig, which has none"
        if "KUBERNETES_SERVICE_HOST" in environment:
            allowed += f", or {IN_CLUSTER} for this pod's own login"
        raise errors.invalid(
            "cluster.context",
            found=f"found {name!r}, which is not in {place}",
            allowed=allowed,
            next_step="Correct cluster.context, or set cluster.kubeconfig to the file that has it. "
            'For the sandbox, run: eval "$(gpuctl sandbox env)"',
        )
    if "server" not in cluster:
        raise _unusable(name, f"{place} has no server for the context {name!r}")
    if not isinstance(cluster.get("insecure-skip-tls-verify", False), bool):
        raise _unusable(name, f"{place} has text in insecure-skip-tls-verify, where true or false belongs")

    def save() -> None:
        cache.write_atomically(users_file, yaml.safe_dump(files[users_file]).encode())

    return Context(name, place, cluster, user, None if content else save)


def of_pod() -> str | None:
    """Return a kubeconfig for the pod's own login, unless the user has a context of that name. It holds no secret.

    Helm and the provider get it too. Given none, they would take a workstation's current context.
    """
    pod = Configuration()
    token, authority = incluster_config.SERVICE_TOKEN_FILENAME, incluster_config.SERVICE_CERT_FILENAME
    try:
        incluster_config.InClusterConfigLoader(token, authority).load_and_set(pod)
    except (ConfigException, OSError):
        return None
    with contextlib.suppress(errors.RefusedError):
        find(IN_CLUSTER, content=None, paths=None, environment=os.environ)
        return None
    cluster = {"server": pod.host, "certificate-authority": authority}
    return json.dumps(document(IN_CLUSTER, cluster, {"tokenFile": token}))


def document(name: str, cluster: trees.Tree, user: trees.Tree) -> trees.Tree:
    """Return a kubeconfig that has only this context."""
    return {
        "apiVersion": "v1",
        "kind": "Config",
        "clusters": [{"name": name, "cluster": cluster}],
        "users": [{"name": name, "user": user}],
        "contexts": [{"name": name, "context": {"cluster": name, "user": name}}],
    }


def _default_paths(environment: Mapping[str, str]) -> str:
    return environment.get("KUBECONFIG") or str(pathlib.Path.home() / ".kube/config")


def _read(paths: str) -> dict[pathlib.Path, trees.Tree]:
    """Read the files that exist. The official client rejects an empty or UTF-16 file, and kubectl accepts both."""
    files = (pathlib.Path(path).expanduser() for path in paths.split(os.pathsep) if path)
    return {file: _load(file.read_bytes()) for file in files if file.exists()}


def _load(data: str | bytes) -> trees.Tree:
    """Parse a kubeconfig by kubectl's YAML rules, which are Helm's: `no` is false."""
    return yaml.load(data, documents._ValuesLoader) or {}


def _entries(files: Mapping[pathlib.Path, trees.Tree], kind: str) -> dict[str, tuple[pathlib.Path, trees.Tree]]:
    """Return the entries of one kind by name, each with its file. The first file that has a name wins."""
    found: dict[str, tuple[pathlib.Path, trees.Tree]] = {}
    for file, document in files.items():
        for entry in document.get(f"{kind}s") or []:
            found.setdefault(str(entry["name"]), (file, _settled(entry.get(kind) or {}, file.absolute().parent)))
    return found


def _settled(entry: Mapping[str, Any], folder: pathlib.Path) -> trees.Tree:
    """Return the entry without empty fields, and with its relative paths resolved from the file's folder."""
    settled = {key: value for key, value in entry.items() if value}
    settled |= {key: str(folder / settled[key]) for key in _FILES if key in settled}
    if "/" in trees.get(settled, "exec.command", ""):
        settled["exec"] = settled["exec"] | {"command": str(folder / settled["exec"]["command"])}
    return settled


def _unusable(name: str, found: str) -> errors.RefusedError:
    return errors.invalid(
        "cluster.kubeconfig",
        found=found,
        next_step=f"Run `kubectl --context {name} version`, and correct what it reports.",
    )
