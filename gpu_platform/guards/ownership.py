"""What is external must be there, and what is ours must not be someone else's."""

import collections
import shlex
from collections.abc import Iterator, Sequence

from .. import catalog
from .._ledger import memory
from ..cluster import observed
from ..data import late
from ..desired import specs
from ..problems.findings import Finding
from ..settings import _table
from . import _waivers
from .situation import Situation


def external_missing(situation: Situation) -> Iterator[Finding]:
    if not (live := situation.live):
        return
    settings = situation.settings
    operators = catalog.hazards().operators.releases
    charts = _table.charts()
    for key in (row.key for row, args in settings._components() if row.key in charts and args.external):
        if not (facts := operators.get(charts[key].release)) or not facts.crds:
            continue
        has_crd = facts.crds[0] in live.crds
        lacking = f"Deployment labelled as {facts.app}" if has_crd else f"CRD {facts.crds[0]}"
        if not has_crd or not live.operators.get(facts.app or ""):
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
    operators = catalog.hazards().operators.releases
    for release in situation.plan.releases:
        if release.id in live.elsewhere:
            continue
        is_new = not situation.was(release.role)
        facts = operators.get(release.role) if is_new else None
        running = live.operators.get(facts.app, []) if facts and facts.app else []
        # Ours, whose Helm record someone has deleted, is installed again over its own objects.
        running = [each for each in running if not (each.release == release.id and release.id in live.claimed)]
        taken = is_new and release.id in live.foreign_releases
        if taken or running:
            external = {"cert-manager": "certManager"}.get(release.name, release.key)
            rival = Finding(
                id="already-installed",
                key=release.key,
                found=f"{f'the Helm release {release.id}' if taken else running[0].name} is there, "
                "and not from this stack",
                allowed="one installer for each thing",
                next_step=f"take it over with: gpuctl adopt --stack {situation.stack_name}"
                if taken or running[0].release
                else f"set {external}.external to true, as `gpuctl adopt` would",
                subject=None if taken else release.id,
            )
            yield rival
            if not _waivers.is_asked_for(rival, situation):
                continue
        # Helm will not take over a CRD that is a template of its chart, as cert-manager's are.
        names = facts.crds if release.crds == "helm" and facts and facts.app else ()
        kept = [live.crds[name] for name in names if name in live.crds and live.crds[name].release != release.id]
        if in_the_way := live.taken.get(release.id) or kept:
            yield _in_the_way(release, in_the_way)


def _other_stack(situation: Situation) -> Iterator[Finding]:
    keys = {release.id: release.key for release in situation.plan.releases}
    by_owner = collections.defaultdict(list)
    for name, owner in (situation.live.elsewhere if situation.live else {}).items():
        by_owner[owner].append(name)
    recover = f"gpuctl recover --stack {situation.stack_name}"
    for owner, names in by_owner.items():
        wanted = [name for name in names if name in keys]
        more = f" and {len(names) - 1} more belong" if names[1:] else " belongs"
        whose = "another stack, which has no ledger yet" if owner == memory.UNNAMED else f"the stack {owner}"
        yield Finding(
            id="other-stack",
            key=_table.component_of(keys[wanted[0]]) if wanted else "cluster",
            found=f"{(wanted or names)[0]}{more} to {whose}",
            allowed="one stack for each release",
            next_step="remove it from this config, or make it `external`. If that stack is this one by an earlier "
            "name, or is to give it up, waive this, and see docs/ledger.md"
            if wanted
            else f"this update would uninstall it; first run: {recover}",
            subject=memory.takeover(owner, situation._owner).partition(":")[2],
        )


def _in_the_way(release: specs.Release, found: Sequence[observed.Resource]) -> Finding:
    by_place = collections.defaultdict(list)
    for resource in found:
        kind, _, qualified = resource.name.partition(" ")
        namespace, _, name = qualified.rpartition("/")
        # Alone, the name of a custom kind may mean another group's.
        group = resource.body.get("apiVersion", "").rpartition("/")[0]
        kind = "crd" if kind in ("CRD", "CustomResourceDefinition") else f"{kind.lower()}.{group}".rstrip(".")
        by_place[namespace].append(f"{kind}/{name}")
    marks = f"meta.helm.sh/release-name={release.name} meta.helm.sh/release-namespace={release.namespace}"
    commands = []
    for namespace, names in by_place.items():
        targets = shlex.join([*([f"--namespace={namespace}"] if namespace else []), *names])
        commands.append(f"kubectl annotate --overwrite {targets} {marks}")
        commands.append(f"kubectl label --overwrite {targets} app.kubernetes.io/managed-by=Helm")
    more = f" and {len(found) - 1} more are" if found[1:] else " is"
    origin = f"from the Helm release {found[0].release}" if found[0].release else "made without Helm"
    return Finding(
        id="already-installed",
        key=release.key,
        found=f"{found[0].name}{more} there, {origin}, and Helm takes over only what is marked as {release.id}'s",
        allowed="objects that are absent, or have that mark",
        next_step=f"if nothing else manages them any more, hand them over as they are: {' && '.join(commands)}",
        subject=f"{release.id}:objects",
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


GUARDS = (external_missing, _other_stack, already_installed, pull_secrets)
