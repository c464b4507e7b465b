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
    """Prevent a change of storage, member count or seal that would leave a data store failed or locked."""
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
                found=f"this setting changes from {old} to {new} for {', '.join(names)}, but {facts.why}",
                next_step=f"Undo the change. {facts.instead}",
                subject=f"{key}:{old}..{new}",
                spellings=(f"{facts.id}:{key}:{installed}..{new}",),
            )


def _has_volume(name: str, *both: trees.Tree) -> bool:
    """Tell whether a release has a volume with each of these values. Only VictoriaMetrics can run with none."""
    switch = catalog.hazards().forwarded.keys["victoriaMetrics.server.persistentVolume.enabled"].get(name)
    return not switch or all(trees.get(values, switch) is not False for values in both)


def _alike(old: Any, new: Any) -> bool:
    if not old or not new or str(old) == str(new):
        return bool(old) == bool(new)
    return quantities.parse(old) is not None and quantities.parse(old) == quantities.parse(new)


def _spell(value: Any) -> str:
    if value in (None, ""):
        return "unset"
    return str(value).lower() if isinstance(value, bool) else str(value)


def chart_versions(situation: Situation) -> Iterator[Finding]:
    """Prevent a chart for Cassandra, OpenBao or NATS that could not read the data on its volumes."""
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
                found=f"the chart {was.version} wraps Bitnami's and {release.chart.version} does not, "
                "so the StatefulSet and the layout on disk both differ",
                next_step="Migrate the data by hand, as deploy/helm/cassandra/docs/upgrade-from-bitnami.md "
                "in NVIDIA/nvcf describes. Then add the waiver to `allow`.",
                subject=subject,
            )


def ignored_credentials(situation: Situation) -> Iterator[Finding]:
    """Prevent a new credential that its chart would ignore, which would leave the config wrong about the real one."""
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
                found=f"this credential differs from the one that {name} was installed with, "
                "and its chart would not apply the change",
                next_step=f"Undo the change. To change the credential, {entry.really}. Then add the waiver to `allow`.",
                subject=f"{key}@{was.revision}",
            )


def service_password(situation: Situation) -> Iterator[Finding]:
    """Prevent Cassandra and OpenBao from getting different service passwords, so that no service could log in."""
    if "openbao-server" not in situation.wanted:
        return
    for_cassandra, for_openbao, *_ = catalog.hazards().credentials.entries
    server, database = situation.was("openbao-server"), situation.was("cassandra")
    differed_before = (
        server and database and for_openbao.given_by(server.values) != for_cassandra.given_by(database.values)
    )
    in_openbao = for_openbao.given_by(situation.comparable("openbao-server"))
    if "cassandra" in situation.wanted:
        differs = in_openbao != for_cassandra.given_by(situation.comparable("cassandra"))
        found = "Cassandra and OpenBao would get different service passwords, so no service could log in"
    else:
        differs = any(token.kind == "generated" for token in late.find(in_openbao))
        found = "Cassandra is not installed here, so it would not know a generated password"
    if differs:
        yield Finding(
            id="password-mismatch",
            # An adopted install may have been mended by hand, and `ignored_credentials` refuses any change.
            severity="warning" if differed_before else "error",
            key="nvcf.cassandra.servicePassword",
            found=found,
            next_step="Set nvcf.cassandra.servicePassword to a secretRef, "
            "and remove any override of that password under nvcf.releases.",
            subject="cassandra",
        )


def password_characters(situation: Situation) -> Iterator[Finding]:
    """Prevent a Cassandra password whose characters would break the scripts that use it unescaped."""
    if not (nvcf := situation.settings.nvcf) or "cassandra" not in situation.wanted or situation.was("cassandra"):
        return
    for name, given in nvcf.cassandra.model_dump(by_alias=True, exclude_none=True).items():
        if not re.fullmatch("[A-Za-z0-9]+", late.fill(given, situation.known)):
            yield Finding(
                id="password-characters",
                key=f"nvcf.cassandra.{name}",
                found="the password has characters other than letters and digits, "
                "and it goes unescaped into a URL, a CQL literal and a shell word",
                next_step=f"Choose another password, or remove nvcf.cassandra.{name} to have one generated.",
                subject=name,
            )


def generated_over_data(situation: Situation) -> Iterator[Finding]:
    """Prevent a newly generated password over existing volumes, which would lock NVCF out of its own data."""
    part = situation.plan.parts.get("nvcf")
    if not situation.live or not part or not (cassandra := passwords.cassandra(part)):
        return
    if cassandra.namespace not in situation.live.namespaces_with_volumes:
        return
    labels = situation.live.namespace_labels.get(cassandra.namespace, {})
    for token in passwords.generated(part):
        if not (situation.was("cassandra") and passwords.LABEL + token.name in labels):
            yield Finding(
                id="password-over-data",
                key=passwords.KEYS[token.name],
                found=f"no password is set, so one would be generated. The namespace {cassandra.namespace} "
                "has volumes already, and they keep the password that they were made with",
                next_step=f"Set {passwords.KEYS[token.name]} to a secretRef with that password. "
                "If the data is not needed, delete those volume claims instead.",
                subject=token.name,
            )


def high_availability(situation: Situation) -> Iterator[Finding]:
    """Prevent NVCF 1.1's new default from growing Cassandra, NATS and OpenBao when nobody chose that."""
    start, goal, nvcf = situation.product_before("control"), situation.product_after("control"), situation.settings.nvcf
    if not (nvcf and start and goal) or trees.get(nvcf.environment, "highAvailability.mode"):
        return
    was_off = versions.line(start) < (1, 1) or situation._facts.plane("nvcf").high_availability == "none"
    if was_off and versions.line(goal) >= (1, 1):
        yield Finding(
            id="high-availability",
            key="nvcf.environment.highAvailability.mode",
            found=f"no mode is set, so NVCF {goal} would switch high availability on, "
            "and grow Cassandra, NATS and OpenBao to three members",
            allowed="none, preferred or enforced",
            next_step="Choose a mode. To keep the members as they are, run: "
            "pulumi config set --path nvcf.environment.highAvailability.mode none",
            subject=f"nvcf:{start}..{goal}",
        )


def _may_stay(situation: Situation, name: str) -> bool:
    """Tell whether a release may be absent from the plan only because the bundle could not be read."""
    nvcf, part = situation.settings.nvcf, situation.plan.parts.get("nvcf")
    if not nvcf or not part or part.complete:
        return False
    left_out = name in nvcf.releases and not nvcf.releases[name].enabled
    return not left_out and products.is_enabled(products.entries("control")[name], part.environment)


def protected_removal(situation: Situation) -> Iterator[Finding]:
    """Prevent a config edit from deleting Cassandra, OpenBao, NATS or a generated password by accident."""
    for installed in situation.removed:
        if installed.id in (situation._facts.protected or ()) and not _may_stay(situation, installed.name):
            switch = catalog.nvcf().control.releases[installed.name].when[0]
            yield Finding(
                id="protected",
                key="nvcf.protect",
                found=f"{installed.id} would be removed, and nvcf.protect forbids that",
                next_step=f"Keep `nvcf` in the config, with {switch} on. To remove the release, "
                "first deploy with nvcf.protect set to false, then remove it in the next update.",
            )
    part = situation.plan.parts.get("nvcf")
    needed = {token.name for token in passwords.generated(part)} if part and part.complete else None
    for name in situation._facts.protected_passwords or ():
        if needed is not None and name not in needed:
            yield Finding(
                id="protected",
                key=passwords.KEYS[name],
                found="the generated password would be deleted, and nvcf.protect forbids that",
                next_step="First deploy with only nvcf.protect set to false. "
                "Then make this change, and set nvcf.protect back to true in the same update.",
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
