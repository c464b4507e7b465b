"""Real readiness, beyond Helm's wait. A check returns what it saw, or raises."""

import collections
import re
from collections.abc import Callable

from ..cluster import capacity, client, conditions, kinds, logs, observed, tunnels
from ..data import late, trees
from ..desired import specs
from ..nim import readiness, workloads
from ..nvcf import openbao
from ..plans import whole
from ..problems import _wording, errors
from ..registration import api, health, routes
from ..rollouts import _driver, backends, model
from ..runs import workspace

_RESOURCE_SLICE = client.Kind("resource.k8s.io/v1", "resourceslices")
_ROUTES = (kinds.HTTP_ROUTE, kinds.GRPC_ROUTE, kinds.TCP_ROUTE)


class FailedError(Exception):
    pass


class UncheckedError(Exception):
    pass


def _is_alarming(line: str) -> bool:
    """Return whether a log line shows a fault of the operator itself. It logs every ordinary retry as an error too."""
    if re.search(r'^panic:|"level":"(panic|fatal)"|Observed a panic', line):
        return True
    is_retry = re.search(r'"controller":|["\t]controllers\.|the object has been modified', line)
    return bool(re.search(r'"level":"error"|\tERROR\t', line)) and (not is_retry or "is forbidden: User" in line)


def _described(node: model.Node) -> str:
    if node.detail:
        return f"{node.name} is {node.state} ({node.detail})"
    return f"{node.name} is {node.state}"


class Checks:
    def __init__(self, space: workspace.Workspace, plan: whole.Plan) -> None:
        self._space = space
        self._cluster = space.cluster
        self._plan = plan
        self.releases: dict[str, specs.Release] = {release.role: release for release in plan.releases}

    def cert_manager_webhook(self) -> str:
        nameless = {"secretName": "gpu-platform-probe", "issuerRef": {"name": "gpu-platform-probe"}}
        return self._rejects(kinds.CERTIFICATE, "Certificate", nameless, "webhook.cert-manager.io")

    def nim_webhook(self) -> str:
        imageless = {"authSecret": "gpu-platform-probe", "image": {"repository": "", "tag": ""}}
        return self._rejects(kinds.NIM_SERVICE, "NIMService", imageless, "vnimservice")

    def _rejects(self, kind: client.Kind, name: str, spec: trees.Tree, webhook: str) -> str:
        """Check that the webhook rejects an object that fits its CRD. It is a dry run, so nothing is stored."""
        body = {"apiVersion": kind.api_version, "kind": name, "metadata": {"name": "gpu-platform-probe"}, "spec": spec}
        try:
            self._cluster.call("POST", kind.path("default"), body, query={"dryRun": "All"})
        except errors.ClusterError as error:
            if webhook in str(error) and "denied" in str(error):
                return f"an invalid {name} is rejected"
            if "denied" in str(error):
                raise UncheckedError(f"another policy answered first: {error}") from None
            raise
        raise FailedError(f"an invalid {name} was accepted")

    def cluster_policy(self) -> str:
        kind, policies = "ClusterPolicy", list(self._cluster.items(kinds.CLUSTER_POLICY))
        if not policies and (clusters := list(self._cluster.items(kinds.GPU_CLUSTER))):
            kind, policies = "GPUCluster", clusters
        states = [trees.get(policy, "status.state") for policy in policies]
        reasons = set()
        for policy in policies:
            reasons |= {entry.get("reason") for entry in trees.get(policy, "status.conditions", [])}
        # The operator also reports `ready` when it has no node to manage.
        if idle := reasons & {"NoGPUNodes", "NFDLabelsMissing"}:
            raise FailedError(f"the {kind} reports {idle.pop()}")
        if "ready" not in states:
            raise FailedError(f"the {kind} is {states[0] if states else 'missing'}")
        return "ready"

    def gpus(self) -> str:
        counts, published = {}, self._published_gpus()
        for node in self._cluster.items(kinds.NODE, labelSelector="nvidia.com/gpu.present=true"):
            allocatable = trees.get(node, "status.allocatable", {})
            advertised = (n for what, n in capacity._devices(allocatable).items() if what.startswith("nvidia.com/"))
            counts[node["metadata"]["name"]] = int(sum(advertised)) or published[node["metadata"]["name"]]
        if empty := [name for name, count in counts.items() if not count]:
            raise FailedError(f"no GPU is allocatable on {_wording.listed(empty)}")
        if not counts:
            raise FailedError("no node is labelled as having a GPU")
        return f"{sum(counts.values())} allocatable on {len(counts)} nodes"

    def _published_gpus(self) -> collections.Counter[str]:
        """Count by node the GPUs that the DRA driver publishes. Under a GPUCluster no device plugin advertises any."""
        found = collections.Counter[str]()
        if any(self._cluster.items(kinds.GPU_CLUSTER, metadata_only=True)):
            for each in self._cluster.items(_RESOURCE_SLICE, fieldSelector="spec.driver=gpu.nvidia.com"):
                found[each["spec"].get("nodeName", "")] += len(each["spec"].get("devices") or ())
        return found

    def _pools(self, args: _driver.Settings) -> str:
        backend = backends.of(args, self._space)
        nodes = backend.nodes()
        if overlap := next((each for each in backend.objections(nodes) if each.id == "pool-overlap"), None):
            raise FailedError(f"{overlap.key}: {overlap.found}")
        members = [node for node in nodes if node.pool]
        if behind := [_described(node) for node in members if node.state not in ("done", "idle")]:
            raise FailedError(f"{_wording.listed(behind)}; see `gpuctl nodes`")
        if idle := [_described(node) for node in members if node.state == "idle"]:
            raise UncheckedError(_wording.listed(idle))
        return f"{len(members)} nodes have their pools' settings"

    def nim_log(self) -> str:
        selector = "app.kubernetes.io/name=k8s-nim-operator"
        pods = [
            pod for pod in self._cluster.items(kinds.POD, labelSelector=selector) if pod["status"]["phase"] == "Running"
        ]
        if not pods:
            raise FailedError("the NIM Operator has no running pod")
        for pod in pods:
            if bad := list(filter(_is_alarming, logs.tail(self._cluster, pod, 500, sinceSeconds=300).splitlines())):
                command = "kubectl logs {name} -n {namespace}".format(**pod["metadata"])
                raise FailedError(f"the operator logged {len(bad)} errors in five minutes; see `{command}`")
        return "the operator logged no error of its own in five minutes"

    def nim_metrics(self) -> str:
        if "nim-operator" not in self.releases:
            raise UncheckedError("the operator is external, so its metrics Service is not known")
        status, body = tunnels.request(self._cluster, self.releases["nim-operator"].id, "GET", "/metrics", headers={})
        # The chart lets no account read the metrics, and we must not send the user's login to a pod.
        if status == 401:
            return "served, to callers with a token"
        # The gauge appears with the first service.
        expected = (
            b"nimService_status_total" if any(self._cluster.items(kinds.NIM_SERVICE, metadata_only=True)) else b"# TYPE"
        )
        if status != 200 or expected not in body:
            raise FailedError(f"/metrics answered {status}, without `{expected.decode()}`")
        return "served"

    def nim_service(self, service: workloads.Service, pods: Callable[[str], trees.Tree], completion: bool) -> str:
        if trouble := readiness._trouble(self._cluster, readiness.essentials(service)):
            raise FailedError(trouble.reason)
        if service.spec.get("inferencePlatform") == "kserve":
            raise UncheckedError("KServe runs it, so its pods are not known")
        return readiness.probe(self._cluster, service, pods(service.namespace).get(service.name), complete=completion)

    def drivers(self, args: _driver.Settings) -> str:
        nodes = backends.of(args, self._space).nodes()
        if behind := [_described(node) for node in nodes if node.state != "done" and node.version]:
            raise FailedError(f"{_wording.listed(behind)}; see `gpuctl nodes`")
        if unknown := [node.name for node in nodes if node.state != "done"]:
            raise UncheckedError(f"the version on {_wording.listed(unknown)} is not known")
        return f"{len(nodes)} nodes done"

    def openbao(self) -> str:
        return f"{len(openbao.members(self._cluster))} unsealed"

    def routes(self) -> str:
        ids = {release.id for release in self.releases.values()}
        found = []
        for kind in _ROUTES:
            found += [observed.resource(kind.plural, item) for item in self._cluster.items(kind)]
        ours = [route for route in found if route.release in ids]
        for route in ours:
            # Routes of add-ons that are off have unresolved references, which is no fault.
            parents = trees.get(route.body, "status.parents", [])
            if not parents or not all(conditions.holds({"status": parent}, "Accepted") for parent in parents):
                raise FailedError(f"{route.name} is not accepted")
        if not ours:
            raise FailedError("NVCF's releases have no route in the cluster")
        return f"{len(ours)} accepted"

    def nvcf_api(self) -> str:
        settings = self._plan.settings
        token = late.fill(settings.nvca and settings.nvca.registrar.admin_token, self._space.known)
        if not token and "admin-issuer-proxy" not in self.releases:
            raise UncheckedError("admin-issuer-proxy is off, so there is no token to ask with")
        if settings.gateway:
            self._space.gateway_address(settings.gateway)
        domain = late.fill(
            trees.get(self._plan.parts["nvcf"].environment, "global.domain", "localhost"), self._space.known
        )
        caller = api.Registrar(routes.through_api_server(self._cluster), domain, "", token, pauses=())
        answer = caller.call("api", "GET", "/v2/nvcf/functions")
        if answer.status != 200 or not isinstance(functions := trees.get(answer.body, "functions"), list):
            raise FailedError(f"listing functions answered {answer.status}")
        return f"lists {len(functions)} functions"

    def nvca_backend(self) -> str:
        assert self._plan.settings.nvca
        version = trees.get(self.releases["nvca-operator"].values, "selfManaged.nvcaVersion")
        if trouble := health.trouble(self._cluster, self._plan.settings.nvca.cluster_name, version):
            raise FailedError(trouble)
        return "healthy"

    def nvca_pull_secrets(self) -> str:
        names = [
            entry["name"] for entry in trees.get(self._plan.parts["nvca"].environment, "global.imagePullSecrets", [])
        ]
        if missing := [name for name in names if not self._cluster.get(kinds.SECRET, name, "nvca-system")]:
            raise FailedError(f"{', '.join(missing)} has not reached nvca-system")
        return f"{len(names)} in nvca-system"
