import pytest

from gpu_platform.data import late, trees
from tests.support import configs

ROUTES = "nvcf.environment.ingress.gatewayApi.routes"
GATEWAYS = "nvcf.environment.ingress.gatewayApi.gateways"
LLM = {f"{ROUTES}.llmWorker.enabled": True}
OWN = {"name": "own", "namespace": "edge"}
GRPC_TLS = {"nvcf.environment.addons.llm.requestRouter.grpcTls": {"enabled": True, "secretName": "llm-tls"}}


def resource(kind, settings):
    return next(r for r in configs.plan(settings, configs.PLATFORM).parts["gateway"].resources if r["kind"] == kind)


@pytest.mark.parametrize(
    ("settings", "extra"),
    [
        ({}, {}),
        ({f"{ROUTES}.grpcWorker": {"enabled": True, "listenerName": "workers"}}, {"workers": 10086}),
        (
            {f"{ROUTES}.llmWorker.enabled": True, "gateway.llmCertificate": "tls"},
            {"llm-grpc": 50071, "llm-quic": 50072},
        ),
        (LLM | GRPC_TLS, {"llm-grpc": 50071, "llm-quic": 50072}),
        (LLM | {f"{GATEWAYS}.llmGrpc": OWN, f"{GATEWAYS}.llmQuic": OWN}, {}),
        (LLM | {f"{GATEWAYS}.llmGrpc": OWN, f"{GATEWAYS}.llmQuic.listenerName": "quic"}, {"quic": 50072}),
        ({"nvcf.releases.ingress.values.nvcfGatewayRoutes.routes.grpcWorker.enabled": True}, {"worker-tcp": 10086}),
    ],
)
def test_listeners_follow_the_routes(settings, extra):
    listeners = {entry["name"]: entry["port"] for entry in resource("Gateway", settings)["spec"]["listeners"]}
    assert listeners == {"http": 80, "tcp": 10081, "nats": 4222} | extra


def test_the_llm_listener_needs_a_certificate():
    assert configs.refusal({f"{ROUTES}.llmWorker.enabled": True}, configs.PLATFORM).key == "gateway.llmCertificate"


@pytest.mark.parametrize("platform", ["generic", "eks", "gke", "aks", "openshift"])
@pytest.mark.parametrize("public", [False, True])
def test_the_load_balancer_is_internal_unless_asked(platform, public):
    proxy = resource("EnvoyProxy", {"cluster.platform": platform, "gateway.loadBalancer.public": public})
    assert ("internal" in str(trees.get(proxy, "spec.provider.kubernetes.envoyService.annotations")).lower()) != public


def test_an_existing_gateway_only_lends_its_name_and_address():
    plan = configs.plan({"gateway": {"external": True, "name": "edge"}}, configs.PLATFORM)
    assert plan.parts["gateway"].releases + plan.parts["gateway"].resources == ()
    environment = plan.parts["nvcf"].environment
    assert trees.get(environment, "ingress.gatewayApi.gateways.shared.name") == "edge"
    assert environment["global"]["domain"] == str(late.GATEWAY_ADDRESS)


def test_the_users_domain_wins():
    part = configs.plan({"nvcf.environment.global.domain": "nvcf.example.com"}, configs.PLATFORM).parts["nvcf"]
    assert part.environment["global"]["domain"] == "nvcf.example.com"


@pytest.mark.tools
def test_the_bundle_is_told_of_the_llm_listeners(stand_in_bundles):
    plan = configs.plan(LLM | GRPC_TLS, configs.with_bundle(stand_in_bundles))
    listeners = {entry["name"]: entry for entry in plan.parts["gateway"].resources[-1]["spec"]["listeners"]}
    gateways = trees.get(plan.parts["nvcf"].environment, "ingress.gatewayApi.gateways")
    assert listeners[gateways["llmGrpc"]["listenerName"]]["tls"]["certificateRefs"] == [{"name": "llm-tls"}]
    assert listeners[gateways["llmQuic"]["listenerName"]]["protocol"] == "UDP"


def test_what_nvidias_base_file_leaves_blank_is_filled_in():
    blank = {
        f"{GATEWAYS}.shared": {"name": "", "namespace": ""},
        "nvcf.environment.ingress.gatewayApi.controllerNamespace": "",
    }
    assert (
        configs.plan(blank, configs.PLATFORM).parts["nvcf"].environment
        == configs.plan({}, configs.PLATFORM).parts["nvcf"].environment
    )
