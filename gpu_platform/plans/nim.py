import re
from collections.abc import Iterator

from .. import catalog
from ..data import idle, trees
from ..desired import registries, specs
from ..files import cache
from ..nim import workloads
from ..problems import errors
from ..problems.findings import Finding
from ..settings import nim, site, stack
from . import _layers

_AUTH, _PULL = "gpu-platform-ngc-api", "gpu-platform-ngc-pull"
# A change of these leaves the pods alone.
_BESIDE_PODS = (("replicas",), ("scale",), ("metrics",), ("expose", "ingress"), ("expose", "router"))
_FOR_PULUMI = {
    # Pulumi's default, foreground, hangs on these kinds before 2.0.2.
    "pulumi.com/deletionPropagationPolicy": "background",
    # The operator comes to own the fields that it respells.
    "pulumi.com/patchForce": "true",
}
_GPU = "nvidia.com/gpu"
# Shared GPUs, MIG slices, passed-through and virtual GPUs, and other makers' accelerators.
_INSTEAD_OF_A_GPU = re.compile(r"nvidia\.com/(gpu.|pgpu|mig-|[A-Z])|aliyun\.com/gpu-|huawei\.com/Ascend")


def plan(args: nim.Nim, settings: stack.Stack) -> specs.Part:
    def workload(key: str, kind: str, name: str, spec: trees.Tree) -> workloads.Workload:
        metadata: trees.Tree = {
            "name": name,
            "namespace": args.namespace,
            "labels": {workloads.OURS: "true"},
            "annotations": _FOR_PULUMI,
        }
        if kind in workloads._FINALIZERS:
            metadata["finalizers"] = [workloads._FINALIZERS[kind]]
        manifest = {"apiVersion": workloads.API, "kind": kind, "metadata": metadata, "spec": spec}
        return workloads.Workload(f"nim.{key}.{name}", manifest)

    made = (
        *(workload("caches", "NIMCache", name, _cache(one, args, settings)) for name, one in args.caches.items()),
        *(workload("services", "NIMService", n, _service(one, args, settings)) for n, one in args.services.items()),
        *(workload("pipelines", "NIMPipeline", n, _pipeline(one, args, settings)) for n, one in args.pipelines.items()),
    )
    keys: dict[str, str] = {}
    for service in (service for each in made for service in each.services):
        if keys.setdefault(service.name, service.key) != service.key:
            raise errors.invalid(
                service.key,
                found=f"{keys[service.name]} has that name too",
                next_step="Rename one of the two services. Names must differ across pipelines too.",
            )
    return specs.Part(objects=_secrets(args), workloads=made, notes=tuple(_lost_entries(args, settings)))


def _lost_entries(args: nim.Nim, settings: stack.Stack) -> Iterator[Finding]:
    for name, model in args.caches.items():
        typed = _cache(model.model_copy(update={"spec": {}}), args, settings)
        yield from _layers.lost_entries(typed, model.spec, f"nim.caches.{name}.spec")
    services = {f"nim.services.{name}": one for name, one in args.services.items()}
    for owner, pipeline in args.pipelines.items():
        services |= {f"nim.pipelines.{owner}.services.{name}": one for name, one in pipeline.services.items()}
    typed = {"image": {"pullSecrets": _pull_secrets(args, settings)}}
    for key, one in services.items():
        yield from _layers.lost_entries(typed, one.spec, f"{key}.spec")


def budget(service: workloads.Service) -> trees.Tree | None:
    """One pod may always go, and so may any that is not ready, so a node can still be drained."""
    if service.fewest_replicas < 2 or not service.has_deployment:
        return None
    selector = {"matchLabels": {"app": service.name}}
    return {
        "apiVersion": "policy/v1",
        "kind": "PodDisruptionBudget",
        "metadata": {"name": service.name, "namespace": service.namespace},
        "spec": {"maxUnavailable": 1, "selector": selector, "unhealthyPodEvictionPolicy": "AlwaysAllow"},
    }


def _secrets(args: nim.Nim) -> tuple[trees.Tree, ...]:
    if not args.api_key:
        return ()
    registry = catalog.nim().registry
    login = site.Login(host=registry.host, username=registry.username, password=args.api_key)
    return tuple(
        {"kind": "Secret", "metadata": {"name": name, "namespace": args.namespace}, "type": kind, "stringData": data}
        for name, kind, data in (
            (_AUTH, "Opaque", {"NGC_API_KEY": args.api_key}),
            (_PULL, "kubernetes.io/dockerconfigjson", {".dockerconfigjson": registries.docker_config(login)}),
        )
    )


def _pull_secrets(args: nim.Nim, settings: stack.Stack) -> list[str]:
    own = [_PULL] if args.api_key and not settings.mirror else []
    return [*own, *(registries.pull_secret_names(settings) or ())]


def _cache(one: nim.Cache, args: nim.Nim, settings: stack.Stack) -> trees.Tree:
    source = {
        "modelPuller": one.image and registries._reference(one.image, settings),
        "authSecret": _AUTH if args.api_key else args.auth_secret,
        "pullSecret": next(iter(_pull_secrets(args, settings)), None),
        "model.profiles": one.profiles,
    }
    volume = {"create": True, "size": one.size, "storageClass": one.storage_class, "volumeAccessMode": one.access_mode}
    typed = {"source.ngc": one.image and trees.nest(source), "storage.pvc": one.size and trees.nest(volume)}
    return trees.merge(trees.nest(typed), one.spec)


def _service(one: nim.Service, args: nim.Nim, settings: stack.Stack) -> trees.Tree:
    repository, _, tag = registries._reference(one.image, settings).rpartition(":") if one.image else (None, "", None)
    scaled = one.autoscale or trees.get(one.spec, "scale.enabled")
    typed = {
        "image.repository": repository,
        "image.tag": tag,
        "image.pullSecrets": _pull_secrets(args, settings) or None,
        "authSecret": _AUTH if args.api_key else args.auth_secret,
        "storage.nimCache.name": one.cache,
        "storage.nimCache.profile": one.profile,
        "resources.limits": _gpus(one),
        "replicas": 1 if one.replicas is None and not scaled else one.replicas,
        "scale": one.autoscale and {"enabled": True, "hpa": one.autoscale.model_dump(by_alias=True)},
        "expose.service": {"type": "ClusterIP", "port": 8000},
    }
    return _stamped(trees.merge(trees.nest(typed), one.spec, _variables(one)))


def _gpus(one: nim.Service) -> trees.Tree | None:
    """Ask for one GPU by default, unless the spec asks for an accelerator in a way of its own."""
    count = one.gpus
    if "gpus" not in one.model_fields_set:
        asked = [trees.get(one.spec, ["resources", side]) for side in ("requests", "limits")]
        amounts = trees.merge(*(side for side in asked if isinstance(side, dict)))
        # Kubernetes wants a GPU's request and limit to be equal.
        count = amounts.get(_GPU, 0 if any(map(_INSTEAD_OF_A_GPU.match, amounts)) else count)
    return {_GPU: count} if count and "draResources" not in one.spec else None


def _variables(one: nim.Service) -> trees.Tree:
    """The typed ones first, so that the raw ones can refer to them."""
    raw = one.spec.get("env", [])
    if not one.env or not isinstance(raw, list):
        return {}
    taken = [trees.get(entry, "name") for entry in raw]
    return {"env": [*({"name": name, "value": value} for name, value in one.env.items() if name not in taken), *raw]}


def _stamped(spec: trees.Tree) -> trees.Tree:
    of_pods = idle.without(spec, (path for path in _BESIDE_PODS if isinstance(trees.get(spec, path[:-1]), dict)))
    return trees.merge(spec, {"annotations": {workloads.REVISION: cache.fingerprint(of_pods)[:12]}})


def _pipeline(one: nim.Pipeline, args: nim.Nim, settings: stack.Stack) -> trees.Tree:
    # The operator deletes the service of an entry that does not say `enabled: true`.
    entries = [{"name": name, "enabled": True, "spec": _service(s, args, settings)} for name, s in one.services.items()]
    raw = one.spec.get("services", [])
    for entry in raw if isinstance(raw, list) else [raw]:
        has_spec = isinstance(trees.get(entry, "spec"), dict)
        entries.append({"enabled": True, **entry, "spec": _stamped(entry["spec"])} if has_spec else entry)
    return one.spec | {"services": entries}
