"""Changes that Cassandra, OpenBao and NATS cannot take, or cannot take back."""

import re
from collections.abc import Iterator
from typing import Any

from .. import catalog
from ..data import late, quantities, trees, versions
from ..nvcf import passwords, products
from ..problems.findings import Finding
from . import _quotes
from .situation import Situation


def fixed_settings(situation: Situation) -> Iterator[Finding]:
    page = catalog.hazards()
    for key, facts in page.fixed.keys.items():
        moves: dict[tuple[str, str], list[str]] = {}
        for name, path in page.forwarded.keys[key].items():
            if name in situation.wanted and (was := situation.was(name)):
                old, new = trees.get(was.values, path), trees.get(situation.comparable(name), path)
                if not _alike(old, new) and _has_volume(name, was.values, situation.comparable(name)):
                    moves.setdefault((_spell(old), _spell(new)), []).append(name)
        for (installed, wanted), names in moves.items():
            new = _quotes.value(wanted, situation, situation.wanted[names[0]])
            # What a secret replaces may have been one too.
            old = late.MASK if new == late.MASK and installed != "unset" else installed
            yield Finding(
                id=facts.id,
                key=f"nvcf.environment.{key}",
                found=f"changes from {old} to {new} for {', '.join(names)}, but {facts.why}",
                allowed=f"{old}, as installed",
                next_step=f"put it back; {facts.instead}",
                subject=f"{key}:{old}..{new}",
                spellings=(f"{facts.id}:{key}:{installed}..{new}",),
            )


def _has_volume(name: str, *both: trees.Tree) -> bool:
    """VictoriaMetrics alone can run with no volume."""
    switch = catalog.hazards().forwarded.keys["victoriaMetrics.server.persistentVolume.enabled"].get(name)
    return not switch or all(trees.get(values, switch) is not False for values in both)


def _alike(old: Any, new: Any) -> bool:
    if not old or not new or str(old) == str(new):
        return bool(old) == bool(new)
    return quantities.parse(old) is not None and quantities.parse(old) == quantities.parse(new)


def _spell(value: Any) -> str:
    return "unset" if value in (None, "") else str(value).lower() if isinstance(value, bool) else str(value)


def chart_versions(situation: Situation) -> Iterator[Finding]:
    boundary = versions.parse(catalog.hazards().cassandra.leaves_bitnami)
    for release in situation.plan.releases:
        if not release.stateful or not (was := situation.was(release.name)):
            continue
        old, new = versions.parse(was.version), versions.parse(release.chart.version)
        subject = f"{release.name}:{was.version}..{release.chart.version}"
        if new < old:
            yield Finding(
                id="stateful-downgrade",
                key=f"{release.key}.version",
                found=f"{release.name} would go from {was.version} back to {release.chart.version}, "
                "which may not read the data that the newer one wrote",
                allowed=f"{was.version} or newer",
                next_step=f"pulumi config set --path {release.key}.version {was.version}",
                subject=subject,
            )
        elif release.name == "cassandra" and old < boundary <= new:
            yield Finding(
                id="cassandra-bitnami",
                key=f"{release.key}.version",
                found=f"{was.version} wraps Bitnami's chart and {release.chart.version} does not: "
                "the StatefulSet and the layout on disk both differ",
                allowed="this step, once the data has been migrated by hand",
                next_step="follow deploy/helm/cassandra/docs/upgrade-from-bitnami.md in NVIDIA/nvcf, then waive this",
                subject=subject,
            )


def ignored_credentials(situation: Situation) -> Iterator[Finding]:
    reported = set()
    for entry in catalog.hazards().credentials.entries:
        name, key = entry.release, entry.key
        if name not in situation.wanted or not (was := situation.was(name)) or not was.deployed or key in reported:
            continue
        old, new = entry.given_by(was.values), entry.given_by(situation.comparable(name))
        # With a cluster, a token left over is a generated password, and `generated_over_data` judges that.
        undecided = situation.live and late.find(new)
        from_default = entry.changes_once_from_default and old == entry.default
        if old != new and not undecided and not from_default:
            reported.add(key)
            yield Finding(
                id="credential-ignored",
                key=key,
                found=f"differs from what {name} was installed with, and its chart would not apply the change",
                allowed="the installed value, or a new one that is in force already",
                next_step=f"put it back; to change it, {entry.really}, then waive this",
                subject=f"{key}@{was.revision}",
            )


def service_password(situation: Situation) -> Iterator[Finding]:
    if "openbao-server" not in situation.wanted:
        return
    for_cassandra, for_openbao, *_ = catalog.hazards().credentials.entries
    server, database = situation.was("openbao-server"), situation.was("cassandra")
    was_so = server and database and (for_openbao.given_by(server.values) != for_cassandra.given_by(database.values))
    given_out = for_openbao.given_by(situation.comparable("openbao-server"))
    if "cassandra" in situation.wanted:
        problem = given_out != for_cassandra.given_by(situation.comparable("cassandra"))
        found = "Cassandra and OpenBao would get different service passwords, so no service could log in"
    else:
        problem = any(token.kind == "generated" for token in late.find(given_out))
        found = "Cassandra is not installed here, so it would not know a generated password"
    if problem:
        yield Finding(
            id="password-mismatch",
            # An adopted install may have been mended by hand, and `ignored_credentials` refuses any change.
            severity="warning" if was_so else "error",
            key="nvcf.cassandra.servicePassword",
            found=found,
            allowed="one password for both, from this key",
            next_step="set it with a secretRef, and remove any override of either under nvcf.releases",
            subject="cassandra",
        )


def password_characters(situation: Situation) -> Iterator[Finding]:
    if not (nvcf := situation.settings.nvcf) or "cassandra" not in situation.wanted or situation.was("cassandra"):
        return
    for name, given in nvcf.cassandra.model_dump(by_alias=True, exclude_none=True).items():
        if not re.fullmatch("[A-Za-z0-9]+", late.fill(given, situation.known)):
            yield Finding(
                id="password-characters",
                key=f"nvcf.cassandra.{name}",
                found="holds other characters, and goes unescaped into a URL, a CQL literal and a shell word",
                allowed="letters and digits",
                next_step="choose another, or remove the key to have one generated",
                subject=name,
            )


def generated_over_data(situation: Situation) -> Iterator[Finding]:
    part = situation.plan.parts.get("nvcf")
    if not situation.live or not part or not (cassandra := passwords.cassandra(part)):
        return
    labels = situation.live.namespace_labels.get(cassandra.namespace, {})
    for token in passwords.generated(part) if cassandra.namespace in situation.live.namespaces_with_volumes else ():
        if not (situation.was("cassandra") and passwords.LABEL + token.name in labels):
            yield Finding(
                id="password-over-data",
                key=passwords.KEYS[token.name],
                found=f"is not set, but {cassandra.namespace} has volumes, which keep the password they were made with",
                allowed="that password, or a generated one on empty volumes",
                next_step="set it with a secretRef; or, if the data is not needed, delete those volume claims",
                subject=token.name,
            )


def high_availability(situation: Situation) -> Iterator[Finding]:
    start, goal, nvcf = situation.product_before("control"), situation.product_after("control"), situation.settings.nvcf
    if not (nvcf and start and goal) or trees.get(nvcf.environment, "highAvailability.mode"):
        return
    was_off = versions.line(start) < (1, 1) or situation._facts.plane("nvcf").high_availability == "none"
    if was_off and versions.line(goal) >= (1, 1):
        yield Finding(
            id="high-availability",
            key="nvcf.environment.highAvailability.mode",
            found=f"is not set, so {goal} would switch it on and grow Cassandra, NATS and OpenBao to three members",
            allowed="none, preferred or enforced, chosen on purpose",
            next_step="pulumi config set --path nvcf.environment.highAvailability.mode none",
            subject=f"nvcf:{start}..{goal}",
        )


def _may_stay(situation: Situation, name: str) -> bool:
    """Without its bundle, a plan lacks every release of a version that is not in the catalog. Switches still tell."""
    nvcf, part = situation.settings.nvcf, situation.plan.parts.get("nvcf")
    if not nvcf or not part or part.complete:
        return False
    left_out = name in nvcf.releases and not nvcf.releases[name].enabled
    return not left_out and products.is_enabled(products.entries("control")[name], part.environment)


def protected_removal(situation: Situation) -> Iterator[Finding]:
    for installed in situation.removed:
        if installed.id in (situation._facts.protected or ()) and not _may_stay(situation, installed.name):
            switch = catalog.nvcf().control.releases[installed.name].when[0]
            yield Finding(
                id="protected",
                key="nvcf.protect",
                found=f"{installed.id} would be removed, and it is protected",
                allowed="its removal after an update with `protect: false`",
                next_step=f"keep nvcf with {switch} on; or deploy nvcf.protect false first, then remove it",
            )
    part = situation.plan.parts.get("nvcf")
    needed = {token.name for token in passwords.generated(part)} if part and part.complete else None
    for name in situation._facts.protected_passwords or ():
        if needed is not None and name not in needed:
            yield Finding(
                id="protected",
                key=passwords.KEYS[name],
                found="the generated password would be deleted, and it is protected",
                allowed="a password of your own, after an update with `protect: false`",
                next_step="deploy nvcf.protect false first; switch it back on together with this change",
            )


GUARDS = (
    fixed_settings,
    chart_versions,
    ignored_credentials,
    service_password,
    password_characters,
    generated_over_data,
    high_availability,
    protected_removal,
)
