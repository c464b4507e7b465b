"""CRDs that would lose data or go back, and a Gateway API that is not ours to change."""

from collections.abc import Iterator, Sequence

from .. import catalog
from ..cluster import _crd_decisions
from ..data import trees, versions
from ..desired import specs
from ..problems.findings import Finding
from .situation import Situation


def _decided(situation: Situation) -> Iterator[tuple[specs.Release, Sequence[_crd_decisions.Decision]]]:
    for release in situation.plan.releases:
        if situation.live and (decisions := situation.live.crd_decisions.get(release.id)):
            yield release, decisions


def stored_versions(situation: Situation) -> Iterator[Finding]:
    """Prevent a CRD that drops a version in which objects are stored, which would make them unreadable."""
    for release, decisions in _decided(situation):
        for decision in decisions:
            if not decision.lost_versions:
                continue
            defined = [version["name"] for version in decision.target["spec"]["versions"]]
            yield Finding(
                id="stored-version",
                key=f"{release.key}.version",
                found=f"the cluster has stored {decision.name} as {', '.join(decision.lost_versions)}, "
                f"and the CRD of {release.chart.version} has only {', '.join(defined)}",
                next_step=_migration(decision, defined),
            )


def _migration(decision: _crd_decisions.Decision, defined: Sequence[str]) -> str:
    name = decision.name
    storage = next(each["name"] for each in trees.get(decision.live, "spec.versions") if each.get("storage"))
    if storage not in defined:
        return (
            f"Keep the version that you have. Or save the objects with `kubectl get {name} -A -o yaml`, "
            f"run `kubectl delete crd {name}`, which deletes them, and create them again after the update."
        )
    return (
        f"Store the objects as {storage} with `kubectl get {name} -A -o yaml | kubectl replace -f -`, "
        "then run: kubectl patch "
        f"""crd {name} --subresource=status --type=merge -p '{{"status":{{"storedVersions":["{storage}"]}}}}'"""
    )


def downgrade(situation: Situation) -> Iterator[Finding]:
    """Prevent Helm from writing an older CRD over one that it takes over, which would drop objects' newer fields.

    A release's own CRDs may go back, as they do in a rollback.
    """
    for release, decisions in _decided(situation):
        evidence = situation.evidence.get(release.id)
        for decision in decisions:
            if not decision.live or decision.kept:
                continue
            have, want = (_crd_decisions.stated_version(crd or {}) for crd in (decision.live, decision.target))
            is_own = evidence and f"{_crd_decisions.KIND} {decision.name}" in evidence.before
            # A patch release changes no API.
            if have and want and not is_own and (have.major, have.minor) > (want.major, want.minor):
                yield Finding(
                    id="crd-downgrade",
                    key=f"{release.key}.version",
                    found=f"the cluster has {decision.name} of {have}, and the chart would put {want} over it. "
                    "Under an older CRD, objects lose their newer fields",
                    next_step=f"Choose a chart version that has the CRDs of {have.major}.{have.minor} or later.",
                    subject=f"{release.id}:{have}..{want}",
                )
                break


def gateway_api(situation: Situation) -> Iterator[Finding]:
    """Prevent a Gateway that could not work, because a Gateway API that others manage lacks a kind that it needs."""
    for release, decisions in _decided(situation):
        left = [each for each in decisions if each.kept and _crd_decisions.is_gateway_api(each.target)]
        needed = _needed(situation, release) if left else set()
        lacking = {}
        for decision in left:
            required = needed & _crd_decisions.served_kinds(decision.target)
            unserved = required - _crd_decisions.served_kinds(decision.live)
            if unserved:
                lacking[f"{decision.name} ({', '.join(sorted(name.split('/')[1] for name in unserved))})"] = decision
        if lacking:
            first = next(iter(lacking.values()))
            yield Finding(
                id="gateway-api",
                key=f"{release.key}.version",
                found=f"this stack needs {', '.join(lacking)}, which the cluster does not serve. "
                f"The update leaves the Gateway API alone, since {first.kept}",
                next_step="Install those CRDs in the same way as the cluster's other Gateway API CRDs. "
                f"The chart takes them from the experimental channel of {_crd_decisions.stated_version(first.target)}.",
                subject=f"{release.id}@{release.chart.version}:{','.join(each.name for each in lacking.values())}",
            )


def _needed(situation: Situation, release: specs.Release) -> set[str]:
    """Return, as `apiVersion/Kind`, what the update writes and what Envoy Gateway must be able to read."""
    facts = catalog.crds().gateway_api
    items: list[trees.Tree] = []
    for evidence in situation.evidence.values():
        items += evidence.after.values()
    for part in situation.plan.parts.values():
        items += part.resources
    known = [since for since in facts.envoy_gateway if versions.parse(since) <= versions.parse(release.chart.version)]
    envoy = facts.envoy_gateway[known[-1] if known else next(iter(facts.envoy_gateway))]
    used = {item["kind"] for item in items}
    watched = [*envoy.needs, *(name for name in envoy.reads if name.partition("/")[2] in used)]
    return {f"{item['apiVersion']}/{item['kind']}" for item in items} | {f"{facts.groups[0]}/{n}" for n in watched}


def binding_policy(situation: Situation) -> Iterator[Finding]:
    """Warn of a chart's admission policy that would stop the Gateway API's manager from writing its own CRDs."""
    policy = catalog.crds().gateway_api.policy
    for release, decisions in _decided(situation):
        evidence = situation.evidence.get(release.id)
        is_added = evidence and f"ValidatingAdmissionPolicy {policy.name}" in evidence.diff.added
        if is_added and (theirs := next((each for each in decisions if each.foreign), None)):
            yield Finding(
                id="gateway-api",
                severity="warning",
                key=f"{release.key}.values.{policy.switch}",
                found=f"the chart adds a policy that denies writes of older Gateway API CRDs, though {theirs.kept}",
                next_step=f"Set {release.key}.values.{policy.switch} to false, unless those CRDs are of 1.5 or later.",
            )


GUARDS = (stored_versions, downgrade, gateway_api, binding_policy)
