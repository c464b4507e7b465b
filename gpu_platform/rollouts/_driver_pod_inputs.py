"""Which settings the GPU Operator puts into its driver pod.

The source is `controllers/object_controls.go` of NVIDIA/gpu-operator, at v26.3.3 and v26.7.0.
"""

import re
from collections.abc import Iterator, Mapping

from ..data import trees
from ..diffs import releases

# The parts of a ClusterPolicy that are known to leave the pod alone. Any other is taken to change it.
_OTHER_OPERANDS = (
    "ccManager cdi dcgm dcgmExporter devicePlugin gfd kataManager kataSandboxDevicePlugin mig migManager "
    "nodeStatusExporter psa psp sandboxDevicePlugin toolkit validator vfioManager vgpuDeviceManager vgpuManager"
)
_BESIDE_THE_POD = re.compile(
    rf"spec\.({_OTHER_OPERANDS.replace(' ', '|')}"
    r"|daemonsets\.(updateStrategy|rollingUpdate)|driver\.upgradePolicy|hostPaths\.(driverInstallDir|kubeletRootDir)"
    r"|operator\.(?!use_ocp_driver_toolkit)\w+|sandboxWorkloads\.(defaultWorkload|mode))\b"
)
_OF_RESOURCE = re.compile(r"spec\.(?!upgradePolicy\b)")
# Each adds a container to the pod, but only while it is enabled.
_SIDECARS = ("gds", "gdrcopy")
_POLICY, _OPERATOR = "ClusterPolicy cluster-policy", "Deployment gpu-operator"


def goes_into_the_pod(field: str) -> bool:
    return field.startswith("spec.") and not _BESIDE_THE_POD.match(field)


def is_renewed(evidence: Mapping[str, releases.Evidence]) -> bool:
    return renewed_owners(evidence) != set()


def renewed_owners(evidence: Mapping[str, releases.Evidence]) -> set[str] | None:
    """Return the NVIDIADrivers whose pods an update changes, or None if it changes every driver pod."""
    owners = set()
    for each in evidence.values():
        if each.diff.chart == "gpu-operator" and each.diff.action == "upgrade":
            if changes_the_pod(each):
                return None
            for name, edits in each.changes.items():
                if name.startswith("NVIDIADriver ") and any(_OF_RESOURCE.match(edit.path) for edit in edits):
                    owners.add(name.split()[1])
    return owners


def changes_the_pod(evidence: releases.Evidence) -> bool:
    # Another build of the operator brings its own template of the pod.
    is_rebuilt = any(edit.path.endswith(".image") for edit in evidence.changes.get(_OPERATOR, ()))
    return evidence.diff.version_before != evidence.diff.version_after or is_rebuilt or any(_edits(evidence))


def _edits(evidence: releases.Evidence) -> Iterator[str]:
    policies = [side.get(_POLICY) for side in (evidence.before, evidence.after)]
    off = [f"spec.{name}" for name in _SIDECARS if not any(trees.get(p, f"spec.{name}.enabled") for p in policies)]
    edits = evidence.changes.get(_POLICY, [])
    if all(trees.get(policy, "spec.driver.useNvidiaDriverCRD") for policy in policies):
        edits = [edit for edit in edits if edit.path == "spec.hostPaths.rootFS"]
    for edit in edits:
        is_off = any(trees._is_within(edit.path, part) for part in off)
        if goes_into_the_pod(edit.path) and not is_off:
            yield edit.path


def replacing(before: trees.Tree, after: trees.Tree) -> Iterator[tuple[str, str, str]]:
    """Yield the key, old value and new value of each change for which the operator deletes its DaemonSet."""

    def is_on(values: trees.Tree, key: str) -> bool:
        return str(trees.get(values, key, key == "driver.enabled")).lower() == "true"

    switches = ["driver.enabled"]
    if is_on(after, "driver.enabled"):
        switches += ["driver.usePrecompiled", "driver.nvidiaDriverCRD.enabled"]
        if is_on(before, "platform.openshift"):
            switches.append("operator.use_ocp_driver_toolkit")
    if is_on(before, "driver.enabled"):
        for key in switches:
            if is_on(before, key) != is_on(after, key):
                yield key, str(is_on(before, key)).lower(), str(is_on(after, key)).lower()
