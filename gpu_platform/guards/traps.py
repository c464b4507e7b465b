"""Settings that every tool accepts, and that go wrong later."""

import re
from collections.abc import Iterator

from .. import catalog
from ..charts import mirroring
from ..data import credentials, quantities, trees, versions
from ..files import cache
from ..nvcf import openbao
from ..problems.findings import Finding
from ..settings import fields
from . import _values, _waivers
from .situation import Situation


def small_cassandra(situation: Situation) -> Iterator[Finding]:
    values = situation.values("cassandra")
    preset, members = trees.get(values, "cassandra.resourcesPreset"), trees.get(values, "cassandra.replicaCount", 1)
    too_small = preset in catalog.hazards().cassandra.too_small
    if too_small and str(members) not in ("0", "1") and not trees.get(values, "cassandra.resources"):
        yield Finding(
            id="cassandra-preset",
            key="nvcf.environment.cassandra.resourcesPreset",
            found=f"with {preset}, {members} members run out of memory while they migrate, leaving a dirty keyspace",
            allowed="xlarge or larger, or a single member",
            next_step="pulumi config set --path nvcf.environment.cassandra.resourcesPreset xlarge",
            subject=f"{preset}x{members}",
        )


def stale_digest(situation: Situation) -> Iterator[Finding]:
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
            found = "is the digest of another of cert-manager's images"
        elif digest == known and tag and not versions.same(str(tag), facts.version):
            found = f"is that of {facts.version}, not of {tag}"
        elif digest not in ("", known) and trees.get(old, "digest") == image["digest"] and old_tag != tag:
            found = f"stays as it was while the tag goes from {old_tag} to {tag}"
        else:
            continue
        yield Finding(
            id="stale-digest",
            key=f"{'certManager.values' if own else 'nvcf.environment.certManager'}.{path}.digest",
            found=f"{found}, and a digest wins over a tag",
            allowed="the digest of that image at that tag",
            next_step="update the digest, or remove it",
            subject=f"{path}:{tag}@{digest[:12]}",
        )


def auto_unseal(situation: Situation) -> Iterator[Finding]:
    server = trees.get(situation.values("openbao-server"), "openbao.server")
    text = re.sub(r"(?m)^\s*(#|//).*", "", str(trees.get(server, "ha.raft.config", "")))
    sealed = trees.get(server, "autoUnseal.enabled")
    needed = ["storage", "listener", *["seal"] * bool(sealed)] if text.strip() or sealed else []
    if missing := [block for block in needed if not re.search(rf'\b{block}"?\s*["{{:\w]', text)]:
        yield Finding(
            id="auto-unseal-config",
            key="nvcf.environment.openbao.server.ha.raft.config",
            found=f"has no {' or '.join(missing)} block, and it replaces OpenBao's whole configuration",
            allowed="storage and listener blocks, and with auto-unseal a seal block",
            next_step="start from the chart's own text, and add the seal to it",
            subject="+".join(missing),
        )


def recovery_keys(situation: Situation) -> Iterator[Finding]:
    if situation.live and situation.live.openbao.has_recovery_keys:
        yield Finding(
            id="recovery-keys",
            severity="warning",
            key="nvcf.environment.openbao.server.autoUnseal",
            found=f"OpenBao's recovery keys are still in the cluster, in the Secret {openbao.RECOVERY_KEYS}",
            allowed="keys that are kept offline: whoever reads them can make a root token",
            next_step=f"export it, then run: kubectl delete secret {openbao.RECOVERY_KEYS} -n {openbao.NAMESPACE}",
        )


def vanity_request_size(situation: Situation) -> Iterator[Finding]:
    facts, values = catalog.hazards().vanity_gateway, situation.values("vanity-gateway")
    key = "nvcf.environment.addons.vanityGateway.config.maxRequestSizeBytes"
    if (size := trees.get(values, "vanityGateway.config.maxRequestSizeBytes")) is None:
        return
    if not re.fullmatch("[0-9]+", str(size)) or not 0 < int(size) < 2**63:
        yield Finding(
            id="vanity-request-size",
            key=key,
            found=f"found {size!r}",
            allowed="a positive whole number of bytes; 0 does not mean unlimited",
            next_step="set one, or remove the key for 26214400",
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
            allowed="a limit that holds several such requests",
            next_step="raise addons.vanityGateway.resources.limits.memory, or lower the size",
        )


def public_routes(situation: Situation) -> Iterator[Finding]:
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
            allowed="an internal load balancer, or that route switched off; registration does not need it",
            next_step="pulumi config set --path "
            "nvcf.releases.admin-issuer-proxy.values.adminIssuerProxy.gateway.enabled false",
            subject="admin-issuer-proxy",
            at=_waivers.version("nvcf", situation),
        )
    if "nvcf-ui" in situation.wanted:
        yield Finding(
            id="public-route",
            key="nvcf.environment.addons.nvcfUi.enabled",
            found="the UI needs no login, and the Gateway is public",
            allowed="the UI behind an internal load balancer",
            next_step="switch the UI off; or put a login in front of it, then waive this",
            subject="nvcf-ui",
        )


def placeholders(situation: Situation) -> Iterator[Finding]:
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
                "domain": "remove it to use the Gateway's address, or give your DNS name",
                "image.repository": "set it to nvidia/nvcf for NGC, or set `mirror`",
            }
            yield Finding(
                id="placeholder",
                key=(name := trees.spell(place)),
                found=f"still holds {text} from NVIDIA's example",
                allowed="your own value",
                next_step=advice.get(name.partition(".global.")[2], "replace it"),
                subject=name,
            )


def foreign_images(situation: Situation) -> Iterator[Finding]:
    if not (mirror := situation.settings.mirror):
        return
    for release in situation.plan.releases:
        if elsewhere := mirroring.foreign(situation.images.get(release.id, ()), mirror):
            yield Finding(
                id="foreign-image",
                key=f"{release.key}.values",
                found=f"{release.name} would pull {', '.join(elsewhere[:5])}, past the mirror",
                allowed=f"images under {mirror}",
                next_step="set the chart's value for that image to the mirror's copy",
                subject=f"{release.id}@{cache.fingerprint(elsewhere)[:8]}",
            )


def inline_credentials(situation: Situation) -> Iterator[Finding]:
    config = situation.settings.model_dump(by_alias=True, exclude={"allow"})
    for path in (path for path in credentials.inline(config) if trees.get(config, path) != credentials._PUBLISHED):
        yield Finding(
            id="inline-credential",
            key=trees.spell(path),
            found="looks like a credential, and config is plain text in git and in history",
            allowed="{secretRef: NAME}",
            next_step="run `pulumi config set --secret --path secrets.NAME`, write {secretRef: NAME} here, "
            "and rotate it if it was ever committed",
            subject=trees.spell(path),
        )


def quoted_switches(situation: Situation) -> Iterator[Finding]:
    for release in situation.plan.releases:
        for path, leaf in trees.leaves(release.overrides):
            if fields.is_quoted_switch(path, leaf) and leaf.strip().lower() in ("false", "no", "off"):
                yield Finding(
                    id="quoted-switch",
                    severity="warning",
                    key=f"{release.key}.values.{trees.spell(path)}",
                    found=f"is the text {leaf!r} to Pulumi, and most charts take any text for on"
                    + ("" if leaf.lower() == "false" else "; it is off only if the chart has a default for it"),
                    allowed="true or false, with no quotes",
                    next_step="write one of those",
                )


def idle_keys(situation: Situation) -> Iterator[Finding]:
    for key in situation.idle:
        yield Finding(
            id="no-effect",
            severity="warning",
            key=key,
            found="changes nothing: the result is the same without it",
            allowed="any key, though this one is misspelt, not in this version, or for something that is off",
            next_step="correct it or remove it",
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
