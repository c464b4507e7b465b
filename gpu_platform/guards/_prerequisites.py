"""What NVCF takes for granted, and its charts do not check."""

import json
import re
from collections.abc import Iterator

from .. import catalog
from ..data import trees, versions
from ..nvcf import _account, _effective
from ..problems.findings import Finding
from . import _waivers
from .situation import Situation

_DISCOVERY = "openbao.migrations.issuerDiscovery.enabled"
_SMB = "smb.csi.k8s.io"
_METRICS_VOLUME = "victoriaMetrics.server.persistentVolume"


def account(situation: Situation) -> Iterator[Finding]:
    """Prevent registry credentials that NVCF's API would reject or drop when it creates the account."""
    if "api" not in situation.wanted:
        return
    # Not every bundle passes `api.env` on.
    is_whole = situation.plan.parts["nvcf"].complete
    request = _account.request(situation.wanted["api"].values if is_whole else situation.values("api"))
    was = situation.was("api")
    has_run = bool(was and was.deployed and _account.request(was.values) == request)
    is_left_alone = situation.live and situation.wanted["api"].id not in situation.evidence
    if not request or (has_run and is_left_alone):
        return
    facts = catalog.hazards().account
    overridden = trees.get(situation.wanted["api"].overrides, "api.accountBootstrap.registryCredentials")
    key = "nvcf.releases.api.values.api.accountBootstrap" if overridden else "nvcf.functionRegistries"
    if request.lost:
        yield Finding(
            id="account-registries",
            severity="warning",
            key=key,
            found=f"the entry for {', '.join(request.lost)} also names {' or '.join(facts.dropped)}, "
            "so the hook that makes the account drops all of it",
            next_step=f"Name only {' and '.join(facts.types)} in that entry's artifactTypes.",
        )
    if request.is_rejected:
        setting = f"nvcf.releases.api.values.api.env.{facts.variable} {','.join(request.sent)}"
        advice = f"List one entry for each of those types. Or run: pulumi config set --path {setting}"
        if len(set(request.sent)) < len(request.sent):
            advice = "Keep one entry for each type, and add the others through NVCF's API after the install."
        yield Finding(
            id="account-registries",
            # A release that is deployed with these shows that some API takes them.
            severity="warning" if has_run else "error",
            key=key,
            found=f"the account would get credentials for {', '.join(request.sent)}. "
            "NVCF's API rejects that, so the release api would fail",
            allowed=f"no credential at all, or exactly one each for {' and '.join(request.expected)}",
            next_step=advice,
            subject="+".join(request.sent),
        )


def issuer_discovery(situation: Situation) -> Iterator[Finding]:
    """Prevent an OpenBao that rejects every service's login, because it expects another token issuer."""
    clouds = [situation.settings.platform, *re.findall(r"-(eks|gke)\b", situation.kubernetes or "")]
    cloud = next((name for name in clouds if name in ("eks", "gke", "aks")), None)
    if not cloud or "openbao-server" not in situation.wanted:
        return
    part, was = situation.plan.parts["nvcf"], situation.was("openbao-server")
    if not _effective.setting(_DISCOVERY, part.environment, part.releases):
        yield Finding(
            id="issuer-discovery",
            severity="warning" if was and was.deployed and not trees.get(was.values, _DISCOVERY) else "error",
            key=f"nvcf.environment.{_DISCOVERY}",
            found="issuer discovery is off, so OpenBao would expect the default token issuer. "
            f"{cloud.upper()} has its own issuer, so no service could log in",
            next_step=f"pulumi config set --path nvcf.environment.{_DISCOVERY} true",
            subject=cloud,
        )


def issuer_account(situation: Situation) -> Iterator[Finding]:
    """Prevent an NVCF issuer that cannot log in to OpenBao, which knows cert-manager's service account by name."""
    if "nvcf-pki" not in situation.wanted:
        return
    expected = catalog.hazards().managed_issuer.service_account
    namespace, name = expected.split("/")
    own, was = situation.wanted.get("cert-manager"), situation.was("cert-manager")
    found, is_new = expected, not _has_issuer(situation)
    if own and own.key == "certManager":
        found = _service_account(own.name, own.namespace, own.values)
        is_new |= not was or found != _service_account(was.name, was.namespace, was.values)
    elif not own and situation.live:
        # Of an install that is not ours, only the namespace is known.
        places = [each.body["metadata"]["namespace"] for each in situation.live.operators.get("cert-manager", [])]
        if places and namespace not in places:
            found = f"{places[0]}/{name}"
    if found != expected:
        yield Finding(
            id="managed-issuer",
            # Without the bundle, it is not certain that the stack manages the issuer.
            severity="error" if is_new and situation.plan.parts["nvcf"].complete else "warning",
            key="certManager",
            found=f"cert-manager's service account is {found}, so NVCF's issuer could not log in to OpenBao",
            allowed=f"the service account {name} in the namespace {namespace}",
            next_step="Give cert-manager that account, or name your own issuer in nvcf.environment.addons.llm.pki.",
            subject=found,
            at=_waivers.version("nvcf", situation),
        )


def issuer_token(situation: Situation) -> Iterator[Finding]:
    """Prevent a cert-manager that cannot make tokens for NVCF's issuer, so that no certificate is renewed."""
    own, was = situation.wanted.get("cert-manager"), situation.was("cert-manager")
    if "nvcf-pki" not in situation.wanted or not own or own.key != "certManager":
        return
    # Where the installed chart lacks it too, the Role may have been made by other means.
    lacked_before = _has_issuer(situation) and was and not _makes_tokens(was.version, was.values)
    if not lacked_before and not _makes_tokens(own.chart.version, own.values):
        yield Finding(
            id="managed-issuer",
            severity="error" if situation.plan.parts["nvcf"].complete else "warning",
            key="certManager.values.extraObjects",
            found=f"the chart of cert-manager {own.chart.version} no longer lets it make tokens for itself, "
            "so NVCF's issuer could sign and renew nothing",
            next_step="Add a Role and a RoleBinding for `create` on its serviceaccounts/token, as "
            "examples/stacks/Pulumi.prod-control.yaml does. If they exist already, add the waiver to `allow`.",
            subject=f"token-role@{own.chart.version}",
        )


def _has_issuer(situation: Situation) -> bool:
    return bool((was := situation.was("nvcf-pki")) and was.deployed)


def _service_account(release: str, namespace: str, values: trees.Tree) -> str:
    """Return cert-manager's service account as `namespace/name`, by the rules of its chart."""
    app = trees.get(values, "nameOverride") or "cert-manager"
    full_name = trees.get(values, "fullnameOverride") or (release if app in release else f"{release}-{app}")
    place = trees.get(values, "clusterResourceNamespace") or trees.get(values, "namespace") or namespace
    return f"{place}/{trees.get(values, 'serviceAccount.name') or full_name}"


def _makes_tokens(version: str, values: trees.Tree) -> bool:
    since = versions.parse(catalog.hazards().managed_issuer.chart_loses_token_role)
    return versions.parse(version) < since or "serviceaccounts/token" in json.dumps(values.get("extraObjects"))


def metrics_volume(situation: Situation) -> Iterator[Finding]:
    """Warn before the install that VictoriaMetrics would get the default storage class, which cannot change later."""
    if "victoria-metrics" not in situation.wanted or situation.was("victoria-metrics"):
        return
    part = situation.plan.parts["nvcf"]
    enabled, own = (
        _effective.setting(f"{_METRICS_VOLUME}.{name}", part.environment, part.releases)
        for name in ("enabled", "storageClass")
    )
    # With no default class, `fit.storage_classes` refuses it.
    has_default = not situation.live or any(situation.live.storage_classes.values())
    if (shared := trees.get(part.environment, "global.storageClass")) and enabled and not own and has_default:
        yield Finding(
            id="storage-class",
            severity="warning",
            key=f"nvcf.environment.{_METRICS_VOLUME}.storageClass",
            found="VictoriaMetrics ignores global.storageClass, so its volume would get the cluster's default class. "
            "The class cannot be changed after the install",
            next_step=f"Set nvcf.environment.{_METRICS_VOLUME}.storageClass to {shared}.",
        )


def smb_driver(situation: Situation) -> Iterator[Finding]:
    """Warn that model caches and Helm tasks could not mount their storage without the SMB CSI driver."""
    drivers = situation.live.csi_drivers if situation.live else None
    operator = situation.wanted.get("nvca-operator")
    if drivers is None or not operator or _SMB in drivers:
        return
    if "-HelmSharedStorage" not in str(trees.get(operator.values, "selfManaged.featureGateValues")):
        yield Finding(
            id="smb-driver",
            # As in NVIDIA's own validator: plain functions run without it.
            severity="warning",
            key="nvca",
            found=f"the cluster has no CSI driver {_SMB}, so model caches and Helm tasks could not mount their storage",
            next_step="If your workloads need shared storage, "
            "install the chart of kubernetes-csi/csi-driver-smb, v1.16.0 or newer, in kube-system.",
        )


def pull_secrets(situation: Situation) -> Iterator[Finding]:
    """Warn that NVCF's pods may fail to pull, because an environment's own list drops the stack's pull secrets."""
    for key in ("nvcf", "nvca"):
        if key not in situation.plan.parts:
            continue
        listed = [leaf for _, leaf in trees.leaves(situation.environment(key, "global.imagePullSecrets"))]
        if lost := [secret.name for secret in situation.settings.pull_secrets if secret.name not in listed]:
            yield Finding(
                id="pull-secret-unused",
                severity="warning",
                key=f"{key}.environment.global.imagePullSecrets",
                found=f"this list replaces the stack's pullSecrets, so the pods of {key} go without {', '.join(lost)}",
                next_step=f"Add {', '.join(lost)} to this list, or remove the list to use the stack's pullSecrets.",
            )


GUARDS = (account, issuer_discovery, issuer_account, issuer_token, metrics_volume, smb_driver, pull_secrets)
