"""Settings that every tool accepts, and that go wrong later."""

import re
from collections.abc import Iterator

from .. import catalog
from ..charts import mirroring
from ..data import credentials, quantities, trees, versions
from ..files import cache
from ..nvcf import openbao
from ..problems import _wording
from ..problems.findings import Finding
from ..settings import fields
from . import _values, _waivers
from .situation import Situation


def small_cassandra(situation: Situation) -> Iterator[Finding]:
    """Prevent Cassandra's members from running out of memory in a migration, which leaves a keyspace dirty."""
    values = situation.values("cassandra")
    preset, members = trees.get(values, "cassandra.resourcesPreset"), trees.get(values, "cassandra.replicaCount", 1)
    too_small = preset in catalog.hazards().cassandra.too_small
    if too_small and str(members) not in ("0", "1") and not trees.get(values, "cassandra.resources"):
        yield Finding(
            id="cassandra-preset",
            key="nvcf.environment.cassandra.resourcesPreset",
            found=f"{members} members of the size {preset} run out of memory while they migrate, "
            "which leaves a keyspace dirty",
            allowed="xlarge or larger, or a single member",
            next_step="pulumi config set --path nvcf.environment.cassandra.resourcesPreset xlarge",
            subject=f"{preset}x{members}",
        )


def stale_digest(situation: Situation) -> Iterator[Finding]:
    """Prevent a cert-manager image digest that would silently run another image than its tag names."""
    if not (release := situation.wanted.get("cert-manager")):
        return
    facts, own = catalog.hazards().cert_manager_digests, release.key == "certManager"
    prefix, was = "" if own else "cert-manager.", situation.was("cert-manager")
    for path, known in facts.images.items():
        image = trees.get(situation.values("cert-manager"), prefix + path, {})
        digest = str(trees.get(image, "digest", "")).removeprefix("sha256:")
        tag = trees.get(image, "tag") or (release.chart.version if own else None)
        old = trees.get(was.values if was else {}, prefix + path, {})
        old_tag = trees.get(old, "tag") or (was.version if was and own else None)
        if digest in facts.images.values() and digest != known:
            found = "this digest belongs to another of cert-manager's images"
        elif digest == known and tag and not versions.same(str(tag), facts.version):
            found = f"this digest is that of {facts.version}, not of {tag}"
        elif digest not in ("", known) and trees.get(old, "digest") == image["digest"] and old_tag != tag:
            found = f"this digest stays as it was while the tag goes from {old_tag} to {tag}"
        else:
            continue
        yield Finding(
            id="stale-digest",
            key=f"{'certManager.values' if own else 'nvcf.environment.certManager'}.{path}.digest",
            found=f"{found}, and a digest wins over a tag",
            next_step="Set the digest that this image has at the new tag, or remove the digest.",
            subject=f"{path}:{tag}@{digest[:12]}",
        )


def auto_unseal(situation: Situation) -> Iterator[Finding]:
    """Prevent an OpenBao that cannot start, because a custom configuration lacks a block that it needs."""
    server = trees.get(situation.values("openbao-server"), "openbao.server")
    text = re.sub(r"(?m)^\s*(#|//).*", "", str(trees.get(server, "ha.raft.config", "")))
    sealed = trees.get(server, "autoUnseal.enabled")
    if not (text.strip() or sealed):
        return
    needed = ["storage", "listener", "seal"] if sealed else ["storage", "listener"]
    if missing := [block for block in needed if not re.search(rf'\b{block}"?\s*["{{:\w]', text)]:
        yield Finding(
            id="auto-unseal-config",
            key="nvcf.environment.openbao.server.ha.raft.config",
            found=f"this text replaces OpenBao's whole configuration, and it has no {' or '.join(missing)} block",
            next_step="Start from the text in the chart's values, which has the storage and listener blocks. "
            "For auto-unseal, add a seal block to it.",
            subject="+".join(missing),
        )


def recovery_keys(situation: Situation) -> Iterator[Finding]:
    """Warn of OpenBao's recovery keys in the cluster, since whoever reads them can make a root token."""
    if situation.live and situation.live.openbao.has_recovery_keys:
        yield Finding(
            id="recovery-keys",
            severity="warning",
            key="nvcf.environment.openbao.server.autoUnseal",
            found=f"OpenBao's recovery keys are still in the cluster, in the Secret {openbao.RECOVERY_KEYS}. "
            "Whoever reads them can make a root token",
            next_step="Store the keys offline, then run: "
            f"kubectl delete secret {openbao.RECOVERY_KEYS} -n {openbao.NAMESPACE}",
        )


def vanity_request_size(situation: Situation) -> Iterator[Finding]:
    """Prevent an invalid request size limit, and warn of one that lets a request exhaust the gateway's memory."""
    facts, values = catalog.hazards().vanity_gateway, situation.values("vanity-gateway")
    key = "nvcf.environment.addons.vanityGateway.config.maxRequestSizeBytes"
    if (size := trees.get(values, "vanityGateway.config.maxRequestSizeBytes")) is None:
        return
    if not re.fullmatch("[0-9]+", str(size)) or not 0 < int(size) < 2**63:
        yield Finding(
            id="vanity-request-size",
            key=key,
            found=f"{size!r} is not a positive whole number of bytes, and 0 does not mean unlimited",
            next_step="Set a positive number, or remove the key to get the default of 26214400.",
        )
        return
    limit = trees.get(values, "vanityGateway.resources.limits.memory", facts.default_memory)
    needed = int(size) * (facts.through_llm_gateway if "llm-api-gateway" in situation.wanted else facts.direct)
    if (available := quantities.parse(limit)) and needed > available:
        yield Finding(
            id="vanity-request-size",
            severity="warning",
            key=key,
            found=f"one request of that size can take {needed / 2**20:.0f}Mi, and the memory limit is {limit}",
            next_step="Raise nvcf.environment.addons.vanityGateway.resources.limits.memory "
            "until it holds several such requests, or lower the size.",
        )


def public_routes(situation: Situation) -> Iterator[Finding]:
    """Prevent NVCF's admin-token route or its UI, which need no login, from being opened to the internet."""
    gateway = situation.settings.gateway
    if not gateway or not (
        gateway.load_balancer.public or "internet-facing" in gateway.load_balancer.annotations.values()
    ):
        return
    admin = trees.get(situation.values("admin-issuer-proxy"), "adminIssuerProxy.gateway.enabled", True)
    if "admin-issuer-proxy" in situation.wanted and admin:
        yield Finding(
            id="public-route",
            key="gateway.loadBalancer.public",
            found="the admin-token route needs no login, so anyone on the internet could become an administrator",
            next_step="Make the load balancer internal, or switch that route off, which registration does not need: "
            "pulumi config set --path "
            "nvcf.releases.admin-issuer-proxy.values.adminIssuerProxy.gateway.enabled false",
            subject="admin-issuer-proxy",
            at=_waivers.version("nvcf", situation),
        )
    if "nvcf-ui" in situation.wanted:
        yield Finding(
            id="public-route",
            key="nvcf.environment.addons.nvcfUi.enabled",
            found="the UI needs no login, and the Gateway is public",
            next_step="Set nvcf.environment.addons.nvcfUi.enabled to false, or make the load balancer internal. "
            "If you have put a login in front of the UI, add the waiver to `allow`.",
            subject="nvcf-ui",
        )


def placeholders(situation: Situation) -> Iterator[Finding]:
    """Prevent a placeholder from NVIDIA's examples from being deployed as if it were a real value."""
    config = situation.settings.model_dump(by_alias=True, exclude={"allow"})
    for key in ("nvcf", "nvca"):
        # The bundle's own default for this is a placeholder too.
        path = "global.image.repository"
        config = trees.merge(config, trees.nest({f"{key}.environment.{path}": situation.environment(key, path)}))
    for place, leaf in trees.leaves(config):
        # Beside a `url`, the OCI fields are not read.
        unread = place[-2:-1] == ("sources",) and place[-1] != "url" and trees.get(config, (*place[:-1], "url"))
        text = next((text for text in catalog.hazards().placeholders.texts if text in str(leaf)), None)
        if text and not unread:
            advice = {
                "domain": "Set it to your DNS name, or remove it to use the Gateway's address.",
                "image.repository": "Set it to nvidia/nvcf to pull from NGC, or set `mirror`.",
            }
            name = trees.spell(place)
            yield Finding(
                id="placeholder",
                key=name,
                found=f"the value still holds the placeholder {text} from NVIDIA's example",
                next_step=advice.get(name.partition(".global.")[2], f"Replace {text} with your own value."),
                subject=name,
            )


def foreign_images(situation: Situation) -> Iterator[Finding]:
    """Prevent a chart from pulling images past the mirror, which fails in an air-gapped cluster."""
    if not (mirror := situation.settings.mirror):
        return
    for release in situation.plan.releases:
        if elsewhere := mirroring.foreign(situation.images.get(release.id, ()), mirror):
            yield Finding(
                id="foreign-image",
                key=f"{release.key}.values",
                found=f"{release.name} would pull {_wording.listed(elsewhere)} from outside the mirror",
                next_step=f"In {release.key}.values, point each of those images at its copy under {mirror}.",
                subject=f"{release.id}@{cache.fingerprint(elsewhere)[:8]}",
            )


def inline_credentials(situation: Situation) -> Iterator[Finding]:
    """Prevent a credential from being stored as plain text in git and in the stack's history."""
    config = situation.settings.model_dump(by_alias=True, exclude={"allow"})
    for path in credentials.inline(config):
        if trees.get(config, path) != credentials._PUBLISHED:
            yield _inline_credential(trees.spell(path), "here")


def _inline_credential(key: str, place: str) -> Finding:
    return Finding(
        id="inline-credential",
        key=key,
        found="this value looks like a credential, and config is plain text in git and in history",
        next_step=f"Run `pulumi config set --secret --path secrets.NAME`, and write {{secretRef: NAME}} {place}. "
        "If the credential was ever committed, rotate it.",
        subject=key,
    )


def quoted_switches(situation: Situation) -> Iterator[Finding]:
    """Warn of an `enabled` that is the text "false", which most charts take for on."""
    for release in situation.plan.releases:
        for path, leaf in trees.leaves(release.overrides):
            if fields.is_quoted_switch(path, leaf) and leaf.strip().lower() in ("false", "no", "off"):
                found = f"Pulumi reads this value as the text {leaf!r}, and most charts take any text for on"
                if leaf.lower() != "false":
                    found += ". It is off only if the chart has a default for it"
                yield Finding(
                    id="quoted-switch",
                    severity="warning",
                    key=f"{release.key}.values.{trees.spell(path)}",
                    found=found,
                    next_step="Write true or false, with no quotes.",
                )


def idle_keys(situation: Situation) -> Iterator[Finding]:
    """Warn of a key that changes nothing, so that nobody believes that it is in force."""
    for key in situation.idle:
        yield Finding(
            id="no-effect",
            severity="warning",
            key=key,
            found="this key changes nothing. It is misspelt, is not in this version, or is for a feature that is off",
            next_step="Correct the key, or remove it.",
        )


GUARDS = (
    small_cassandra,
    stale_digest,
    auto_unseal,
    recovery_keys,
    vanity_request_size,
    public_routes,
    placeholders,
    foreign_images,
    inline_credentials,
    quoted_switches,
    idle_keys,
    *_values.GUARDS,
)
