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
    """Prevent a stack from relying on an `external` component that the cluster does not have."""
    if not (live := situation.live):
        return
    settings = situation.settings
    operators = catalog.hazards().operators.releases
    charts = _table.charts()
    for row, args in settings._components():
        key = row.key
        if key not in charts or not args.external:
            continue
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
                found=f"the config says that {key} is installed some other way, and the cluster has no {lacking}",
                next_step=f"Install it first, or replace {key}.external with {key}.version.",
                subject=key,
            )
    gateway = settings.gateway
    if gateway and (gateway.external or gateway.existing) and late.GATEWAY_ADDRESS not in situation.known:
        yield Finding(
            id="external-missing",
            key=f"gateway.{'external' if gateway.external else 'existing'}",
            found=f"the cluster has no Gateway {gateway.namespace}/{gateway.name} with an address",
            next_step="Set gateway.name and gateway.namespace to a Gateway "
            "that `kubectl get gateways -A` shows with an address.",
        )


def already_installed(situation: Situation) -> Iterator[Finding]:
    """Prevent a second install of something that the cluster has, since the two would fight or fail."""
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
            existing = f"the Helm release {release.id}" if taken else running[0].name
            rival = Finding(
                id="already-installed",
                key=release.key,
                found=f"{existing} is in the cluster already, and this stack did not install it",
                next_step=f"To take it over, run: gpuctl adopt --stack {situation.stack_name}"
                if taken or running[0].release
                else f"Set {external}.external to true, as `gpuctl adopt` would.",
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
    """Prevent two stacks from managing one release, where each would undo or uninstall the other's work."""
    if not situation.live:
        return
    keys = {release.id: release.key for release in situation.plan.releases}
    by_owner = collections.defaultdict(list)
    for name, owner in situation.live.elsewhere.items():
        by_owner[owner].append(name)
    recover = f"gpuctl recover --stack {situation.stack_name}"
    for owner, names in by_owner.items():
        wanted = [name for name in names if name in keys]
        more = f" and {len(names) - 1} more belong" if names[1:] else " belongs"
        whose = "another stack, which has no ledger yet" if owner == memory.UNNAMED else f"the stack {owner}"
        found = f"{(wanted or names)[0]}{more} to {whose}"
        yield Finding(
            id="other-stack",
            key=_table.component_of(keys[wanted[0]]) if wanted else "cluster",
            found=found if wanted else f"{found}, and this update would uninstall it",
            next_step="Remove the component from this config, or make it `external`. If that stack is this one under "
            "an earlier name, or is giving the release up, read docs/ledger.md and add the waiver to `allow`."
            if wanted
            else f"Before you update, run: {recover}",
            subject=memory.takeover(owner, situation._owner).partition(":")[2],
        )


def _in_the_way(release: specs.Release, found: Sequence[observed.Resource]) -> Finding:
    """Refuse a release whose objects exist without Helm's mark, and give the commands that hand them over."""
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
        found=f"{found[0].name}{more} in the cluster already, {origin}. "
        f"Helm takes over only objects that are marked as belonging to {release.id}",
        next_step=f"If nothing else manages those objects, hand them over as they are: {' && '.join(commands)}",
        subject=f"{release.id}:objects",
    )


def pull_secrets(situation: Situation) -> Iterator[Finding]:
    """Prevent overwriting someone else's pull secret, and warn of a missing one, without which pulls fail."""
    if not (live := situation.live):
        return
    ours = {release.namespace for release in situation.plan.releases}
    for index, secret in enumerate(situation.settings.pull_secrets):
        present = live.pull_secrets.get(secret.name, {})
        if secret.login and (taken := sorted(name for name in ours if present.get(name) is False)):
            yield Finding(
                id="pull-secret",
                key=f"pullSecrets[{index}].name",
                found=f"someone else made the Secret {secret.name} in {', '.join(taken)}, "
                "and this update would overwrite it",
                next_step=f"Choose another name, or remove pullSecrets[{index}].login to use their Secret.",
            )
        elif not secret.login and (missing := sorted(ours - present.keys())):
            yield Finding(
                id="pull-secret",
                severity="warning",
                key=f"pullSecrets[{index}].name",
                found=f"the Secret {secret.name} is not in {', '.join(missing)}, so image pulls there may fail",
                next_step="Unless a controller copies it there, create it yourself, "
                f"or set pullSecrets[{index}].login to have it created.",
            )


GUARDS = (external_missing, _other_stack, already_installed, pull_secrets)
