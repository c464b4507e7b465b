"""Tokens, token files and credential plugins, by client-go's rules.

The official Python client reads a token file once, hides a plugin's prompts, and goes on anonymously when it fails.
"""

import dataclasses
import datetime
import json
import math
import pathlib
import re
import subprocess
import sys
import threading
import time
from collections.abc import Mapping

from kubernetes.config import kube_config

from ..data import trees
from ..files import cache
from ..problems import errors
from . import _contexts

# Time for a person to log in with a browser.
PLUGIN_SECONDS = 300
_TOKEN_FILE_SECONDS = 60
_EXTENSION = "client.authentication.k8s.io/exec"
_CLUSTER_INFO = ("server", "tls-server-name", "insecure-skip-tls-verify", "certificate-authority-data", "proxy-url")


@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class Credential:
    token: str = ""
    # The certificate and the key are in PEM.
    certificate: str = ""
    key: str = ""
    # In seconds since 1970.
    expires: float = math.inf

    @property
    def has_expired(self) -> bool:
        return time.time() > self.expires


# A process makes several clients, and a person should be asked once.
_from_plugins: dict[str, Credential] = {}
_asking = threading.Lock()


def current(context: _contexts.Context, environment: Mapping[str, str], rejected: Credential | None) -> Credential:
    """Return the credential to use now. `rejected` is one that the server has answered with 401."""
    user = context.user
    if "tokenFile" in user:
        found = Credential(_token_in_file(context), expires=time.time() + _TOKEN_FILE_SECONDS)
    elif "exec" in user and not user.keys() & {"token", "username", "client-certificate", "client-certificate-data"}:
        name = cache.fingerprint(user["exec"], context.server, dict(environment))
        with _asking:
            kept = _from_plugins.get(name)
            if not kept or kept is rejected or kept.has_expired:
                _from_plugins[name] = _ask_plugin(context, environment)
            found = _from_plugins[name]
    else:
        found = Credential(str(user.get("token", "")).strip())
    # The HTTP library's error would quote it.
    if re.search(r"[^ -~]", found.token):
        raise context.unusable("gives a token with a line break or a letter outside ASCII in it")
    return found


def _token_in_file(context: _contexts.Context) -> str:
    path = context.user["tokenFile"]
    try:
        return pathlib.Path(path).read_text(errors="replace").strip()
    except OSError as error:
        if "token" in context.user:
            return str(context.user["token"])
        raise _no_login(context, f"its token file {path} cannot be read: {error.strerror}") from None


def _ask_plugin(context: _contexts.Context, environment: Mapping[str, str]) -> Credential:
    """Run the credential plugin. It writes to our stderr, and reads our stdin if that is a terminal."""
    plugin = context.user["exec"]
    command, mode = plugin.get("command", ""), plugin.get("interactiveMode")
    is_interactive = mode != "Never" and bool(sys.stdin and sys.stdin.isatty())
    if mode == "Always" and not is_interactive:
        raise _no_login(context, f"its plugin {command} needs a terminal, and this run has none")
    spec = {"interactive": is_interactive} | _cluster_info(context)
    request = json.dumps({"apiVersion": plugin.get("apiVersion"), "kind": "ExecCredential", "spec": spec})
    variables = {entry["name"]: str(entry.get("value", "")) for entry in plugin.get("env") or []}
    try:
        done = subprocess.run(
            [command, *map(str, plugin.get("args") or [])],
            env={**environment, **variables, "KUBERNETES_EXEC_INFO": request},
            stdin=None if is_interactive else subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            timeout=PLUGIN_SECONDS,
        )
    except subprocess.TimeoutExpired:
        raise _no_login(context, f"its plugin {command} did not finish in {PLUGIN_SECONDS:g} seconds") from None
    except OSError as error:
        hint = f". {plugin['installHint'].strip().rstrip('.')}" if plugin.get("installHint") else ""
        raise _no_login(context, f"its plugin {command} did not start: {error.strerror}{hint}") from None
    if done.returncode:
        raise _no_login(context, f"its plugin {command} exited with status {done.returncode}, after the lines above")
    if not (found := _read_answer(done.stdout, plugin.get("apiVersion"))):
        raise _no_login(context, f"its plugin {command} printed no ExecCredential of {plugin.get('apiVersion')}")
    return found


def _cluster_info(context: _contexts.Context) -> trees.Tree:
    if not context.user["exec"].get("provideClusterInfo"):
        return {}
    cluster = {key: value for key, value in context.cluster.items() if key in _CLUSTER_INFO}
    if authority := kube_config.FileOrData(context.cluster, "certificate-authority").as_data():
        cluster["certificate-authority-data"] = authority
    for extension in context.cluster.get("extensions", []):
        if extension["name"] == _EXTENSION:
            cluster["config"] = extension["extension"]
    return {"cluster": cluster}


def _read_answer(printed: bytes, api_version: str) -> Credential | None:
    try:
        answer = json.loads(printed)
        status, expiry = answer["status"], answer["status"].get("expirationTimestamp")
        found = Credential(
            token=str(status.get("token") or ""),
            certificate=str(status.get("clientCertificateData") or ""),
            key=str(status.get("clientKeyData") or ""),
            expires=datetime.datetime.fromisoformat(expiry).timestamp() if expiry else math.inf,
        )
        is_whole = (found.token or found.key) and bool(found.key) == bool(found.certificate)
        return found if is_whole and answer["apiVersion"] == api_version else None
    except (ValueError, KeyError, TypeError, AttributeError):
        return None


def _no_login(context: _contexts.Context, reason: str) -> errors.ClusterError:
    return errors.ClusterError(f"Cannot log in to the cluster of context {context.name!r}: {reason}", 401)
