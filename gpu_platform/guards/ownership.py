"""What is external must be there, and what is ours must not be someone else's."""

from collections.abc import Iterator

from .. import catalog, late
from ..findings import Finding
from .situation import Situation


def external_missing(situation: Situation) -> Iterator[Finding]:
    if not (live := situation.live):
        return
    settings = situation.settings
    operators = catalog.page("hazards")["operators"]["releases"]
    chosen = {
        "certManager": settings.cert_manager,
        "gpuOperator": settings.gpu_operator,
        "nimOperator": settings.nim_operator,
    }
    for key in (key for key, args in chosen.items() if args and args.external):
        facts = operators[catalog.page("charts")[key]["release"]]
        has_crd = facts["crds"][0] in live.crds
        lacking = f"Deployment labelled as {facts['app']}" if has_crd else f"CRD {facts['crds'][0]}"
        if not has_crd or not live.operators.get(facts["app"]):
            yield Finding(
                id="external-missing",
                # Other installers label their Deployments in other ways.
                severity="warning" if has_crd else "error",
                key=f"{key}.external",
                found=f"the cluster has no {lacking}",
                allowed="`external` for what is installed already",
                next_step=f"install it, or set {key}.version instead",
                subject=key,
            )
    if (
        (gateway := settings.gateway)
        and (gateway.external or gateway.existing)
        and late.GATEWAY_ADDRESS not in situation.known
    ):
        yield Finding(
            id="external-missing",
            key=f"gateway.{'external' if gateway.external else 'existing'}",
            found=f"the cluster has no Gateway {gateway.namespace}/{gateway.name} with an address",
            allowed="a Gateway that is programmed",
            next_step="correct gateway.name and gateway.namespace; see `kubectl get gateways -A`",
        )


def already_installed(situation: Situation) -> Iterator[Finding]:
    if not (live := situation.live):
        return
    operators = catalog.page("hazards")["operators"]["releases"]
    for release in (release for release in situation.plan.releases if not situation.was(release.role)):
        facts = operators.get(release.role, {})
        running = live.operators.get(facts.get("app", ""), [])
        rivals = [found.name for found in running]
        # Helm will not take over a CRD that is a template of its chart, as cert-manager's are.
        for name in facts.get("crds", []) if release.crds == "helm" and "app" in facts else ():
            rivals += [live.crds[name].name] if name in live.crds and live.crds[name].release != release.id else []
        taken = release.id in live.foreign_releases
        if taken or rivals:
            external = {"cert-manager": "certManager"}.get(release.name, release.key)
            yield Finding(
                id="already-installed",
                key=release.key,
                found=f"{f'the Helm release {release.id}' if taken else rivals[0]} is there, and not from this stack",
                allowed="one installer for each thing",
                next_step=f"take it over with: gpuctl adopt --stack {situation.stack_name}"
                if taken or (running and running[0].release)
                else f"set {external}.external to true, as `gpuctl adopt` would",
                subject=None if taken else release.id,
            )


def pull_secrets(situation: Situation) -> Iterator[Finding]:
    if not (live := situation.live):
        return
    ours = {release.namespace for release in situation.plan.releases}
    for index, secret in enumerate(situation.settings.pull_secrets):
        present = live.pull_secrets.get(secret.name, {})
        if secret.login and (taken := sorted(name for name in ours if present.get(name) is False)):
            yield Finding(
                id="pull-secret",
                key=f"pullSecrets[{index}].name",
                found=f"someone else made {secret.name} in {', '.join(taken)}, and we would overwrite it",
                allowed="a name of our own, or that name with no login",
                next_step="choose another name, or remove `login` to use theirs",
            )
        elif not secret.login and (missing := sorted(ours - present.keys())):
            yield Finding(
                id="pull-secret",
                severity="warning",
                key=f"pullSecrets[{index}].name",
                found=f"{secret.name} is not in {', '.join(missing)}",
                allowed="a Secret that is in each namespace, or that something copies there",
                next_step="create it there, or give it a `login` to have it created",
            )


GUARDS = (external_missing, already_installed, pull_secrets)
