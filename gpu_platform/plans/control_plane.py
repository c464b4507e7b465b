import dataclasses
import pathlib

from .. import late, trees
from ..nvcf import helmfile, planes, requests, secrets_file
from ..settings import nvcf, stack
from . import specs

# The group that takes whatever has none, or one that we do not know.
REST = "services"
GROUPS = ("dependencies", REST, "ingress", "observability")


def plan(args: nvcf.Nvcf, settings: stack.Stack, project: pathlib.Path) -> specs.Part:
    request = requests.Request("control", args, settings, project)
    environment = requests.environment(request, _from_gateway(settings))
    if settings.cert_manager:
        environment = trees.merge(environment, {"certManager": {"enabled": False}})
    return planes.plan(request, helmfile.Inputs(environment=environment, secrets=secrets_file.build(args, settings)))


def group(whole: specs.Part, name: str) -> specs.Part:
    """The releases that one component owns. Every release is in exactly one group."""
    owned = (r for r in whole.releases if (r.group if r.group in GROUPS else REST) == name)
    return dataclasses.replace(whole, releases=tuple(owned))


def _from_gateway(settings: stack.Stack) -> trees.Tree:
    if not (gateway := settings.gateway):
        return {}
    reference = {"name": gateway.name, "namespace": gateway.namespace}
    return {
        "global.domain": str(late.GATEWAY_ADDRESS),
        "ingress.gatewayApi.controllerNamespace": gateway.controller_namespace,
        "ingress.gatewayApi.gateways": dict.fromkeys(("shared", "grpc", "nats"), reference),
    }
