"""What a pod would say, going by the release that it belongs to."""

from gpu_platform import trees
from gpu_platform.plans import specs

from .. import faults, layout
from ..standins import registrar
from . import openbao


class Services:
    def __init__(self, sandbox: layout.Sandbox) -> None:
        self._cluster = sandbox.connect()
        self._registrar = registrar.Registrar(sandbox.registrations)
        self._openbao = openbao.Servers(sandbox)

    def log(self, pod: trees.Tree) -> str:
        if _release(pod) == "nim-operator":
            return '{"level":"%s","msg":"simulated"}\n' % ("error" if self._broken("nim-log") else "info")
        outcome = "failed, as a fault rule says" if pod["status"]["phase"] == "Failed" else "started"
        return f"simulated pod {pod['metadata']['name']} {outcome}\n"

    def answer(self, pod: trees.Tree, request: registrar.Request) -> registrar.Reply:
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
                state = {"messages": 7 * self._broken("nats-drain")}
                stream = {"name": "requests", "config": {"storage": "memory"}, "state": state}
                return 200, {"account_details": [{"stream_detail": [stream]}]}
            case "nim-operator", "/metrics" if not self._broken("nim-metrics"):
                return 200, "# TYPE nimService_status_total gauge\n"
        return 404, "this pod has no stand-in for that"

    def _broken(self, name: str) -> bool:
        return name in faults.get(self._cluster).unhealthy


def _release(pod: trees.Tree) -> str:
    labels = trees.get(pod, "metadata.labels", {})
    return specs.role(labels.get("app.kubernetes.io/instance", ""), labels.get("app.kubernetes.io/name", ""))
