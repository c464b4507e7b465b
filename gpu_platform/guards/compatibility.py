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
    for release, facts in _with_facts(situation):
        if not facts.line_of(release.chart.version):
            yield Finding(
                id="unknown-version",
                severity="warning",
                key=f"{release.key}.version",
                found=f"the catalog does not know {release.chart.version}, so its compatibility is not checked",
                allowed=f"any version; the catalog knows the lines {', '.join(facts.lines)}",
                next_step="read the vendor's release notes for it",
            )


def _end_of_support(situation: Situation) -> Iterator[Finding]:
    for release, facts in _with_facts(situation):
        if _support.has_ended(release.key, release.chart.version):
            goal = facts.lines[facts.supported_from].last
            yield Finding(
                id="end-of-support",
                severity="warning",
                key=f"{release.key}.version",
                found=f"{release.chart.version} is past its vendor's support, and gets no more security fixes",
                allowed=f"any version; the vendor supports {facts.supported_from} and newer",
                next_step=f"use {goal} or newer; on a deployed stack, `gpuctl upgrade {release.key} --to {goal}`",
            )


def kubernetes_range(situation: Situation) -> Iterator[Finding]:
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
        was = situation.was(release.role)
        moved = versions.parse(release.chart.version).compare(versions.parse(was.version)) if was else None
        # Staying put must not block a repair, nor may the steps towards a supported version be blocked.
        excused = moved == 0 or (moved == 1 and too_new)
        doubtful = beyond_catalog or facts.inferred or cluster == versions.line(line.partly or "0.0")
        fitting = [
            other.last
            for other in facts.lines.values()
            if versions.line(other.kubernetes[0]) <= cluster <= versions.line(other.kubernetes[1] or "9.0")
        ]
        if fitting:
            advice = f"use {' or '.join(fitting)}"
        elif beyond_catalog:
            advice = "check the vendor's own table, which may be newer than the catalog's copy"
        else:
            advice = "use a Kubernetes version in that range"
        yield Finding(
            id="kubernetes-range",
            severity="warning" if excused or doubtful else "error",
            key=f"{release.key}.version",
            found=f"{release.chart.version} is not listed for Kubernetes {cluster[0]}.{cluster[1]}",
            allowed=f"Kubernetes {lowest} {f'to {highest}' if highest else 'or newer'}",
            next_step=advice,
            subject=f"{release.key}:{release.chart.version}@{cluster[0]}.{cluster[1]}",
        )


def too_new_setting(situation: Situation) -> Iterator[Finding]:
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
                    found=f"the chart {release.chart.version} has no `{path}`, and would ignore it without a word",
                    allowed=f"this setting from {since} on",
                    next_step=f"raise {release.key}.version, or remove the setting",
                    subject=f"{release.key}:{path}@{release.chart.version}",
                )


def nim_needs_gpu_operator(situation: Situation) -> Iterator[Finding]:
    nim, gpu = situation.wanted.get("nim-operator"), situation.settings.gpu_operator
    floor = catalog.compatibility().operators["nimOperator"].gpu_operator_since
    assert floor
    if nim and (not gpu or (gpu.version and versions.parse(gpu.version) < versions.parse(floor))):
        yield Finding(
            id="needs-gpu-operator",
            severity="warning" if gpu and versions.parse(nim.chart.version).major > 1 else "error",
            key="gpuOperator",
            found=f"the NIM Operator is set, and the GPU Operator is {gpu.version if gpu else 'not'}",
            allowed=f"the GPU Operator, {floor} or newer",
            next_step="set gpuOperator.version, or gpuOperator.external if it is installed some other way",
            subject=f"nimOperator:{nim.chart.version}",
        )


def admission_certificate(situation: Situation) -> Iterator[Finding]:
    admission = trees.get(situation.values("nim-operator"), "operator.admissionController", {})
    if not trees.get(admission, "enabled"):
        return
    if trees.get(admission, "tls.mode") == "secret":
        fits = trees.get(admission, "tls.secret.name") and trees.get(admission, "tls.secret.caBundle")
    else:
        fits = situation.settings.cert_manager or "cert-manager" in situation.wanted
    if not fits:
        yield Finding(
            id="admission-certificate",
            key="nimOperator.admissionController",
            found="the admission controller is on with no certificate, so it would reject every NIM resource",
            allowed="cert-manager, or tls.mode secret with tls.secret.name and tls.secret.caBundle",
            next_step="set certManager (`external: true` if it is there already), or name the secret",
        )


def _has_charts_driver(values: trees.Tree) -> bool:
    """Whether `driver.version` reaches any node. The operator takes a null for `enabled` as true."""
    resources = trees.get(values, "driver.nvidiaDriverCRD")
    by_own_resources = trees.get(resources, "enabled") and not trees.get(resources, "deployDefaultCR", True)
    return bool(trees.get(values, "driver.enabled", True)) and not by_own_resources


def driver(situation: Situation) -> Iterator[Finding]:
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
            found="is not set, so each chart version brings its own driver to every GPU node",
            allowed="an exact driver version, or driver.enabled false",
            next_step="set it to the version that the nodes should run",
        )
    elif trees.get(release.values, "driver.usePrecompiled") is True and not pools._is_branch(pinned):
        yield Finding(
            id="precompiled-version",
            key=key,
            found=f"found {pinned}, and a precompiled driver's image is named by its branch alone",
            allowed="a branch, such as 580",
            next_step=f'set it to "{pinned.partition(".")[0]}"',
            subject=pinned,
        )
    else:
        yield from _unlisted(key, pinned, release.chart.version)


def _pool_drivers(situation: Situation) -> Iterator[Finding]:
    args, release = situation.settings.gpu_operator, situation.wanted.get("gpu-operator")
    for name, pool in (args.pools or {}).items() if args else ():
        if release and pool.driver:
            yield from _unlisted(f"gpuOperator.pools.{name}.driver.version", pool.driver.version, release.chart.version)


def _unlisted(key: str, pinned: str, operator: str) -> Iterator[Finding]:
    line = catalog.compatibility().operators["gpuOperator"].line_of(operator)
    if line and line.drivers and (branch := pinned.split(".")[0]).isdecimal() and int(branch) not in line.drivers:
        yield Finding(
            id="driver-unlisted",
            severity="warning",
            key=key,
            found=f"branch {branch} is not listed for the GPU Operator {operator}",
            allowed=f"the branches {', '.join(map(str, line.drivers))}, and any that NVIDIA has added since",
            next_step="check NVIDIA's platform support page",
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
