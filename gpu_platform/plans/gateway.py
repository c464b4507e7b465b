from .. import catalog
from ..data import trees
from ..desired import registries, specs
from ..problems import errors
from ..settings import gateway, stack
from . import single_chart

KEY = "gateway"
CLASS = "eg"
_API = "gateway.networking.k8s.io/v1"
_ADMITTED = {"nvcf/platform": "true"}
_ROUTE_NAMESPACES = ("api-keys", "ess", "sis", "nvcf")
_INTERNAL = {
    "eks": {
        "service.beta.kubernetes.io/aws-load-balancer-scheme": "internal",
        "service.beta.kubernetes.io/aws-load-balancer-internal": "true",
    },
    "gke": {"networking.gke.io/load-balancer-type": "Internal"},
    "aks": {"service.beta.kubernetes.io/azure-load-balancer-internal": "true"},
}
# AWS's load balancer controller is the one that must be told to face the internet.
_PUBLIC = {"service.beta.kubernetes.io/aws-load-balancer-scheme": "internet-facing"}


def plan(args: gateway.Gateway, settings: stack.Stack) -> specs.Part:
    labelled = [*(_ROUTE_NAMESPACES if settings.nvcf else ()), args.namespace]
    labels = dict.fromkeys(labelled, _ADMITTED)
    if args.external:
        return specs.Part(namespace_labels=labels)
    values = {
        "global.imageRegistry": settings.mirror,
        "global.imagePullSecrets": registries.pull_secret_objects(settings),
    }
    release = single_chart.release(
        KEY,
        args,
        settings,
        values,
        namespace=args.controller_namespace,
        group="gateway",
        crds="upgrade" if args.upgrade_crd else "create",
    )
    if args.existing:
        return specs.Part(releases=(release,), namespace_labels=labels)
    proxy_reference = {
        "group": "gateway.envoyproxy.io",
        "kind": "EnvoyProxy",
        "name": CLASS,
        "namespace": args.controller_namespace,
    }
    gateway_class = {
        "apiVersion": _API,
        "kind": "GatewayClass",
        "metadata": {"name": CLASS},
        "spec": {"controllerName": "gateway.envoyproxy.io/gatewayclass-controller", "parametersRef": proxy_reference},
    }
    own = {
        "apiVersion": _API,
        "kind": "Gateway",
        "metadata": {"name": args.name, "namespace": args.namespace},
        "spec": {"gatewayClassName": CLASS, "listeners": _listeners(args, settings)},
    }
    return specs.Part(
        releases=(release,), namespace_labels=labels, resources=(_proxy(args, settings), gateway_class, own)
    )


def _proxy(args: gateway.Gateway, settings: stack.Stack) -> trees.Tree:
    # Where the platform does not say which cloud it is on, every cloud is told.
    annotations = _INTERNAL.get(settings.platform) or trees.merge(*_INTERNAL.values())
    image = registries.image(catalog.images().envoy.repository, settings) if settings.mirror else None
    kubernetes = {
        "envoyDeployment.replicas": args.replicas,
        "envoyDeployment.container.imageRepository": image,
        "envoyDeployment.pod.imagePullSecrets": registries.pull_secret_objects(settings),
        # On the Gateway itself, load balancer annotations do nothing.
        "envoyService.annotations": (_PUBLIC if args.load_balancer.public else annotations)
        | args.load_balancer.annotations,
    }
    return {
        "apiVersion": "gateway.envoyproxy.io/v1alpha1",
        "kind": "EnvoyProxy",
        "metadata": {"name": CLASS, "namespace": args.controller_namespace},
        "spec": {"provider": {"type": "Kubernetes", "kubernetes": trees.nest(kubernetes)}},
    }


def _listeners(args: gateway.Gateway, settings: stack.Stack) -> list[trees.Tree]:
    api = _routing(settings)
    found = [
        _listener("http", "HTTP", 80),
        _listener("tcp", "TCP", 10081),
        _listener(trees.get(api, "gateways.nats.listenerName", "nats"), "TCP", 4222),
    ]
    if trees.get(api, "routes.grpcWorker.enabled"):
        found.append(_listener(trees.get(api, "routes.grpcWorker.listenerName", "worker-tcp"), "TCP", 10086))
    if not trees.get(api, "routes.llmWorker.enabled"):
        return found

    def is_served_here(key: str) -> bool:
        name = trees.get(api, f"gateways.{key}.name") or args.name
        namespace = trees.get(api, f"gateways.{key}.namespace") or args.namespace
        return bool(args.llm_certificate) or (name, namespace) == (args.name, args.namespace)

    if is_served_here("llmGrpc"):
        name = trees.get(api, "gateways.llmGrpc.listenerName") or "llm-grpc"
        tls = {"mode": "Terminate", "certificateRefs": [{"name": _llm_certificate(args, settings)}]}
        found.append(_listener(name, "HTTPS", 50071) | {"tls": tls})
    if is_served_here("llmQuic"):
        found.append(_listener(trees.get(api, "gateways.llmQuic.listenerName") or "llm-quic", "UDP", 50072))
    return found


def _routing(settings: stack.Stack) -> trees.Tree:
    """NVCF's `gateways` and `routes`, which its environment and the values of its ingress release spell alike."""
    if not settings.nvcf:
        return {}
    override = settings.nvcf.releases.get("ingress")
    layers = [
        trees.get(settings.nvcf.environment, "ingress.gatewayApi"),
        trees.get(override and override.values, "nvcfGatewayRoutes"),
    ]
    return trees.merge(*(layer for layer in layers if isinstance(layer, dict)))


def _listener(name: str, protocol: str, port: int) -> trees.Tree:
    routes = {"namespaces": {"from": "Selector", "selector": {"matchLabels": _ADMITTED}}}
    return {"name": name, "protocol": protocol, "port": port, "allowedRoutes": routes}


def _llm_certificate(args: gateway.Gateway, settings: stack.Stack) -> str:
    tls = trees.get(settings.nvcf and settings.nvcf.environment, "addons.llm.requestRouter.grpcTls")
    if secret := args.llm_certificate or (trees.get(tls, "enabled") and trees.get(tls, "secretName")):
        return str(secret)
    raise errors.invalid(
        "gateway.llmCertificate",
        found="this key is missing, though the route for LLM workers is on and its listener is HTTPS",
        allowed=f"the name of a TLS Secret in {args.namespace}",
        next_step="Name the Secret here or in nvcf.environment.addons.llm.requestRouter.grpcTls.secretName. "
        "Or name a Gateway of your own in nvcf.environment.ingress.gatewayApi.gateways.llmGrpc.",
    )
