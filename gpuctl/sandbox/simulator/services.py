"""What a pod would say, going by the release that it belongs to."""

import json

from gpu_platform.cluster import kinds
from gpu_platform.data import trees
from gpu_platform.desired import specs

from .. import faults, layout
from ..standins import registrar
from . import _account, _real_operators, openbao

# On a node, the version that its host would report.
HOST_CGPU = "sandbox.invalid/host-cgpu"
# A NIM's image holds such a list, and the NIM Operator reads it from a pod's log.
_MODEL_MANIFEST = "schema_version: 2.0.0\nprofiles: [{id: simulated, tags: {llm_engine: vllm, tp: '1'}}]\n"
# The NIM Operator logs this, and tries again, while all is well.
_RETRY = {"level": "error", "msg": "Reconciler error", "controller": "nimcache", "error": 'Pod "a-pod" not found'}


class Services:
    def __init__(self, sandbox: layout.Sandbox) -> None:
        self._sandbox, self._cluster = sandbox, sandbox.connect()
        self._has_real_operators = bool(sandbox.facts().get("operators"))
        self._registrar = registrar.Registrar(sandbox.registrations)
        self._openbao = openbao.Servers(sandbox)

    def log(self, pod: trees.Tree) -> str:
        if _release(pod) == "nim-operator":
            own = _real_operators.log(self._sandbox, "nim-operator") if self._has_real_operators else json.dumps(_RETRY)
            if self._broken("nim-log"):
                return own + '\n{"level":"error","msg":"simulated"}\n'
            return own
        if "model_manifest.yaml" in str(pod["spec"]["containers"][0].get("command")):
            return _MODEL_MANIFEST
        if rejection := _account.rejection(self._cluster, pod):
            return f"{rejection}\n"
        outcome = "failed, as a fault rule says" if pod["status"]["phase"] == "Failed" else "started"
        return f"simulated pod {pod['metadata']['name']} {outcome}\n"

    def execute(self, pod: trees.Tree, command: list[str]) -> str | None:
        """Return what the command would print in the pod, or None if it would fail."""
        node = self._cluster.get(kinds.NODE, pod["spec"]["nodeName"])
        on_host = command[command.index("--") + 1 :] if command[:3] == ["nsenter", "-t", "1"] else []
        match on_host:
            case ["cat", "/proc/cgpu_km/version"]:
                return str(trees.get(node, ["metadata", "annotations", HOST_CGPU], "")) or None
            case ["nvidia-container-cli", "--version"]:
                return "cli-version: 1.13.5\nlib-version: 1.13.5"
        return None

    def answer(self, pod: trees.Tree, request: registrar.Request) -> registrar.Reply:
        if trees.get(pod, ["metadata", "labels", "app.kubernetes.io/part-of"]) == "nim-service":
            return self._nim(pod, request)
        match _release(pod), request.path:
            case "admin-issuer-proxy", _:
                return self._registrar.answer("api-keys", request)
            case "sis", _:
                return self._registrar.answer("sis", request)
            case "api", "/v2/nvcf/functions" if not self._broken("nvcf-api"):
                return (200, {"functions": []}) if self._registrar.accepts(request) else (401, "")
            case "openbao-server", _:
                return self._openbao.answer(pod, request, faults.get(self._cluster).unhealthy)
            case "nats", path if path.startswith("/jsz"):
                state = {"messages": 7 if self._broken("nats-drain") else 0}
                stream = {"name": "requests", "config": {"storage": "memory"}, "state": state}
                return 200, {"account_details": [{"stream_detail": [stream]}]}
            case "nim-operator", "/metrics" if not self._broken("nim-metrics"):
                return _real_operators.metrics("nim-operator") if self._has_real_operators else (401, "Unauthorized")
        return 404, "this pod has no stand-in for that"

    def _nim(self, pod: trees.Tree, request: registrar.Request) -> registrar.Reply:
        model = pod["metadata"]["labels"]["app"]
        match request.method, request.path:
            case "GET", "/v1/health/ready":
                return 503 if self._broken("nim-ready") else 200, {}
            case "GET", "/v1/models":
                return 200, {"data": [{"id": model}]}
            case "POST", "/v1/completions" if json.loads(request.body).get("model") == model:
                return (500, {}) if self._broken("nim-completion") else (200, {"choices": [{"text": "simulated"}]})
        return 404, {}

    def _broken(self, name: str) -> bool:
        return name in faults.get(self._cluster).unhealthy


def _release(pod: trees.Tree) -> str:
    labels = trees.get(pod, "metadata.labels", {})
    return specs.role(labels.get("app.kubernetes.io/instance", ""), labels.get("app.kubernetes.io/name", ""))
