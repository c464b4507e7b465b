import dataclasses
import pathlib
from collections.abc import Callable

from ..data import late, trees
from ..desired import specs
from ..nvcf import helmfile, planes, requests, runbooks, secrets_file
from ..settings import nvcf, stack

# The group that takes whatever has none, or one that we do not know.
REST = "services"
GROUPS = ("dependencies", REST, "ingress", "observability")


def plan(args: nvcf.Nvcf, settings: stack.Stack, project: pathlib.Path) -> specs.Part:
    """During a runbook, and after a rollback, some releases come from another version's bundle."""

    def evaluate(plane: nvcf.Plane, forced: trees.Tree, place: str = "") -> specs.Part:
        request = requests.Request("control", plane, settings, project, place)
        environment = trees.merge(requests.environment(request, _from_gateway(plane, settings)), forced)
        if settings.cert_manager:
            environment = trees.merge(environment, {"certManager": {"enabled": False}})
        inputs = helmfile.Inputs(environment=environment, secrets=secrets_file.build(args, settings))
        return planes.plan(request, inputs)

    if args.previous and (taken := runbooks.chosen(args)):
        runbook, step = taken
        part = _blend(
            evaluate(args, trees.merge(*(done.environment for done in runbook.through(step.name)))),
            evaluate(_plane(args, args.previous), {}, ".previous"),
            lambda release: not runbook.has_moved(release, step.name),
        )
    else:
        part = evaluate(args, {})
    if args.hold:
        part = _blend(part, evaluate(_plane(args, args.hold), {}, ".hold"), lambda release: release.stateful)
    return part


def _plane(args: nvcf.Nvcf, other: nvcf.OtherVersion) -> nvcf.Plane:
    given = {name: value for name, value in other if value is not None}
    return args.model_copy(update={"bundle_sha256": None, **given})


def _blend(part: specs.Part, other: specs.Part, from_other: Callable[[specs.Release], bool]) -> specs.Part:
    """The order stays that of `part`, since two bundles' orders may contradict each other."""
    theirs = {release.name: release for release in other.releases}
    releases = []
    for release in part.releases:
        counterpart = theirs.pop(release.name, None)
        if not from_other(release):
            releases.append(release)
        elif counterpart:
            releases.append(dataclasses.replace(counterpart, needs=release.needs, after=release.after))
    releases += filter(from_other, theirs.values())
    return dataclasses.replace(
        part, releases=tuple(releases), notes=part.notes + other.notes, complete=part.complete and other.complete
    )


def group(whole: specs.Part, name: str) -> specs.Part:
    """Return the releases that one component owns. Every release is in exactly one group."""
    owned = (r for r in whole.releases if (r.group if r.group in GROUPS else REST) == name)
    return dataclasses.replace(whole, releases=tuple(owned))


def _from_gateway(plane: nvcf.Plane, settings: stack.Stack) -> trees.Tree:
    if not (gateway := settings.gateway):
        return {}
    reference = {"name": gateway.name, "namespace": gateway.namespace}
    defaults = {
        "global.domain": str(late.GATEWAY_ADDRESS),
        "ingress.gatewayApi.controllerNamespace": gateway.controller_namespace,
        "ingress.gatewayApi.gateways": dict.fromkeys(("shared", "grpc", "nats"), reference),
    }
    api = trees.get(plane.environment, "ingress.gatewayApi")
    if trees.get(api, "routes.llmWorker.enabled"):
        defaults["ingress.gatewayApi.routes.llmWorker.backend.namespace"] = "nvcf"
        for key, listener in {"llmGrpc": "llm-grpc", "llmQuic": "llm-quic"}.items():
            if not trees.get(api, f"gateways.{key}.name"):
                defaults[f"ingress.gatewayApi.gateways.{key}"] = reference | {"listenerName": listener}
    return defaults
