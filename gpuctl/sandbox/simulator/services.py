"""What a pod would say, going by the release that it belongs to."""

from gpu_platform import trees

from .. import layout
from ..standins import registrar


class Services:
    def __init__(self, sandbox: layout.Sandbox) -> None:
        self._registrar = registrar.Registrar(sandbox.registrations)

    def log(self, pod: trees.Tree) -> str:
        outcome = "failed, as a fault rule says" if pod["status"]["phase"] == "Failed" else "started"
        return f"simulated pod {pod['metadata']['name']} {outcome}\n"

    def answer(self, pod: trees.Tree, request: registrar.Request) -> registrar.Reply:
        match trees.get(pod, ["metadata", "labels", "app.kubernetes.io/instance"]):
            case "admin-issuer-proxy":
                return self._registrar.answer("api-keys", request)
            case "sis":
                return self._registrar.answer("sis", request)
        return 404, "this pod has no stand-in"
