"""Operators that do not fit the cluster, each other, or their settings."""

from collections.abc import Iterator

from .. import catalog
from ..catalog import _compatibility, _support
from ..data import trees, versions
from ..desired import specs
from ..problems.findings import Finding
from ..settings import pools
from .situation import Situation


def _with_facts(situation: Situation) -> Iterator[tuple[specs.Release, _compatibility.OperatorVersions]]:
    page = catalog.compatibility().operators
    return ((release, page[release.key]) for release in situation.plan.releases if release.key in page)


def unknown_version(situation: Situation) -> Iterator[Finding]:
    """Warn of a version that the catalog lacks, so that nobody takes the other guards' silence for approval."""
    for release, facts in _with_facts(situation):
        if not facts.line_of(release.chart.version):
            yield Finding(
                id="unknown-version",
                severity="warning",
                key=f"{release.key}.version",
                found=f"the catalog does not know {release.chart.version}, so its compatibility is not checked. "
                f"The catalog knows the lines {', '.join(facts.lines)}",
                next_step=f"Check in the vendor's release notes that {release.chart.version} supports your cluster.",
            )


def _end_of_support(situation: Situation) -> Iterator[Finding]:
    """Warn of an operator version that gets no more security fixes."""
    for release, facts in _with_facts(situation):
        if _support.has_ended(release.key, release.chart.version):
            goal = facts.lines[facts.supported_from].last
            yield Finding(
                id="end-of-support",
                severity="warning",
                key=f"{release.key}.version",
                found=f"{release.chart.version} gets no more security fixes, since its vendor supports only "
                f"{facts.supported_from} and newer",
                next_step=f"Set {release.key}.version to {goal} or newer. "
                f"On a deployed stack, run `gpuctl upgrade {release.key} --to {goal}`.",
            )


def kubernetes_range(situation: Situation) -> Iterator[Finding]:
    """Prevent an operator from being deployed on a Kubernetes version that its vendor does not support."""
    if not situation.kubernetes:
        return
    cluster = versions.line(situation.kubernetes)
    beyond_catalog = cluster > versions.line(catalog.compatibility().newest_kubernetes)
    for release, facts in _with_facts(situation):
        if not (line := facts.line_of(release.chart.version)):
            continue
        lowest, highest = line.kubernetes
        too_new = highest is not None and cluster > versions.line(highest)
        if not too_new and cluster >= versions.line(lowest):
            continue
        installed = situation.was(release.role)
        direction = None
        if installed:
            direction = versions.parse(release.chart.version).compare(versions.parse(installed.version))
        # Staying put must not block a repair, nor may the steps towards a supported version be blocked.
        is_excused = direction == 0 or (direction == 1 and too_new)
        is_uncertain = beyond_catalog or facts.inferred or cluster == versions.line(line.partly or "0.0")
        fitting = [
            other.last
            for other in facts.lines.values()
            if versions.line(other.kubernetes[0]) <= cluster <= versions.line(other.kubernetes[1] or "9.0")
        ]
        if fitting:
            next_step = f"Set {release.key}.version to {' or '.join(fitting)}."
        elif beyond_catalog:
            next_step = "Check the vendor's own support table, which may be newer than the catalog's copy."
        else:
            next_step = "Use a cluster whose Kubernetes version is in that range."
        yield Finding(
            id="kubernetes-range",
            severity="warning" if is_excused or is_uncertain else "error",
            key=f"{release.key}.version",
            found=f"{release.chart.version} is not listed for Kubernetes {cluster[0]}.{cluster[1]}",
            allowed=f"Kubernetes {lowest} to {highest}" if highest else f"Kubernetes {lowest} or newer",
            next_step=next_step,
            subject=f"{release.key}:{release.chart.version}@{cluster[0]}.{cluster[1]}",
        )


def too_new_setting(situation: Situation) -> Iterator[Finding]:
    """Prevent a setting from being silently ignored by a chart that is older than the setting."""
    for release, facts in _with_facts(situation):
        for path, since in facts.values_since.items():
            value = trees.get(release.values, path)
            # A newer chart's values.yaml, pasted whole, repeats its defaults.
            is_asked_for = value and value != facts.value_defaults.get(path)
            if is_asked_for and versions.parse(release.chart.version) < versions.parse(since):
                typed = {"operator.log": "logging"}.get(path, path.removeprefix("operator."))
                raw = trees.get(release.overrides, path)
                yield Finding(
                    id="setting-too-new",
                    key=f"{release.key}.values.{path}" if raw else f"{release.key}.{typed}",
                    found=f"the chart {release.chart.version} has no `{path}`, and would silently ignore it",
                    next_step=f"Raise {release.key}.version to {since} or newer, or remove the setting.",
                    subject=f"{release.key}:{path}@{release.chart.version}",
                )


def nim_needs_gpu_operator(situation: Situation) -> Iterator[Finding]:
    """Prevent a NIM Operator whose pods would get no GPUs, because the GPU Operator is missing or too old."""
    nim, gpu = situation.wanted.get("nim-operator"), situation.settings.gpu_operator
    oldest = catalog.compatibility().operators["nimOperator"].gpu_operator_since
    assert oldest
    if nim and (not gpu or (gpu.version and versions.parse(gpu.version) < versions.parse(oldest))):
        yield Finding(
            id="needs-gpu-operator",
            severity="warning" if gpu and versions.parse(nim.chart.version).major > 1 else "error",
            key="gpuOperator",
            found=f"the NIM Operator needs the GPU Operator {oldest} or newer, "
            f"and this stack has {gpu.version if gpu else 'none'}",
            next_step="Set gpuOperator.version, or set gpuOperator.external to true if it is installed some other way.",
            subject=f"nimOperator:{nim.chart.version}",
        )


def admission_certificate(situation: Situation) -> Iterator[Finding]:
    """Prevent a NIM admission webhook with no certificate, which would reject every NIM resource."""
    admission = trees.get(situation.values("nim-operator"), "operator.admissionController", {})
    if not trees.get(admission, "enabled"):
        return
    if trees.get(admission, "tls.mode") == "secret":
        has_certificate = trees.get(admission, "tls.secret.name") and trees.get(admission, "tls.secret.caBundle")
    else:
        has_certificate = situation.settings.cert_manager or "cert-manager" in situation.wanted
    if not has_certificate:
        yield Finding(
            id="admission-certificate",
            key="nimOperator.admissionController",
            found="the admission controller is on with no certificate, so it would reject every NIM resource",
            next_step="Set certManager.version, or certManager.external if cert-manager is installed already. "
            "To use your own certificate, set mode to secret, secret.name and secret.caBundle "
            "under nimOperator.admissionController.tls.",
        )


def _has_charts_driver(values: trees.Tree) -> bool:
    """Tell whether `driver.version` reaches any node. The operator takes a null for `enabled` as true."""
    resources = trees.get(values, "driver.nvidiaDriverCRD")
    by_own_resources = trees.get(resources, "enabled") and not trees.get(resources, "deployDefaultCR", True)
    return bool(trees.get(values, "driver.enabled", True)) and not by_own_resources


def driver(situation: Situation) -> Iterator[Finding]:
    """Prevent a driver version that names no image, and warn of one that is unpinned or that NVIDIA does not list."""
    release = situation.wanted.get("gpu-operator")
    if not release or not _has_charts_driver(release.values):
        return
    pinned = str(trees.get(release.values, "driver.version", ""))
    is_raw = any(path == ("driver", "version") for path, _ in trees.leaves(release.overrides))
    key = "gpuOperator.values.driver.version" if is_raw else "gpuOperator.driver.version"
    if not pinned:
        yield Finding(
            id="driver-unpinned",
            severity="warning",
            key=key,
            found="no driver version is pinned, so each chart version brings its own driver to every GPU node",
            next_step=f"Set {key} to the version that the nodes should run. "
            "If the nodes bring their own driver, set gpuOperator.driver.enabled to false.",
        )
    elif trees.get(release.values, "driver.usePrecompiled") is True and not pools._is_branch(pinned):
        yield Finding(
            id="precompiled-version",
            key=key,
            found=f"{pinned} is a full version, and a precompiled driver's image is named by its branch alone",
            next_step=f'Set {key} to "{pinned.partition(".")[0]}".',
            subject=pinned,
        )
    else:
        yield from _unlisted(key, pinned, release.chart.version)


def _pool_drivers(situation: Situation) -> Iterator[Finding]:
    """Warn of a pool's driver that NVIDIA has not tested with this GPU Operator."""
    args, release = situation.settings.gpu_operator, situation.wanted.get("gpu-operator")
    if not (args and args.pools and release):
        return
    for name, pool in args.pools.items():
        if pool.driver:
            yield from _unlisted(f"gpuOperator.pools.{name}.driver.version", pool.driver.version, release.chart.version)


def _unlisted(key: str, pinned: str, operator: str) -> Iterator[Finding]:
    line = catalog.compatibility().operators["gpuOperator"].line_of(operator)
    if line and line.drivers and (branch := pinned.split(".")[0]).isdecimal() and int(branch) not in line.drivers:
        yield Finding(
            id="driver-unlisted",
            severity="warning",
            key=key,
            found=f"the driver branch {branch} is not listed for the GPU Operator {operator}",
            allowed=f"the branches {', '.join(map(str, line.drivers))}, and any that NVIDIA has added since",
            next_step=f"Look for the branch {branch} on NVIDIA's platform support page, or choose a listed one.",
        )


GUARDS = (
    unknown_version,
    _end_of_support,
    kubernetes_range,
    too_new_setting,
    nim_needs_gpu_operator,
    admission_certificate,
    driver,
    _pool_drivers,
)
