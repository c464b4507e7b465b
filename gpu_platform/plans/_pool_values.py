"""The GPU Operator's values for its pools."""

from .._pools import targets
from ..data import trees
from ..settings import operators, pools
from . import _pools

DRIVERS = "gpuPlatform.drivers"
# The chart runs each of its `extraObjects` as a template. So a pool's NVIDIADriver starts as the one that the chart
# itself would make, and is diffed, tried and rolled back with the release. The user's text is data here, never code.
_TEMPLATE = """\
{{- $values := deepCopy .Values }}
{{- $_ := set $values.driver.nvidiaDriverCRD "deployDefaultCR" true }}
{{- $context := dict "Values" $values "Chart" .Chart "Release" .Release }}
{{- $own := include (print .Template.BasePath "/nvidiadriver.yaml") $context | fromYaml }}
{{- range $name, $driver := .Values.gpuPlatform.drivers }}
{{- $spec := ternary (omit $own.spec "default") dict $driver.inherit }}
{{- range $field, $value := $driver.spec }}{{ $_ := set $spec $field $value }}{{ end }}
{{- $metadata := dict "name" $name "labels" (dict "OF_A_POOL" "true") }}
---
{{ dict "apiVersion" $own.apiVersion "kind" $own.kind "metadata" $metadata "spec" $spec | toYaml }}
{{- end }}
""".replace("OF_A_POOL", targets.OF_A_POOL)


def over(args: operators.GpuOperator, wanted: targets.Targets, pace: trees.Tree | None) -> trees.Tree:
    """These go over the user's raw values. `pace` is the upgrade policy of a rollout, as the chart takes it."""
    values: trees.Tree = {}
    if wanted.plugin.name == targets.PLUGIN_MAP:
        # A strategy in the ClusterPolicy would win over those of the entries.
        values |= {"mig.strategy": "", "devicePlugin.config": wanted.plugin.model_dump(include={"name", "default"})}
    if wanted.mig.name == targets.MIG_MAP:
        values["migManager.config.name"] = targets.MIG_MAP
    drivers = {
        _pools.driver_name(name, pool.driver): {
            "inherit": pool.driver.inherit,
            "spec": _spec(pool, pool.driver, pace if wanted.assigns_owners else None),
        }
        for name, pool in (args.pools or {}).items()
        if pool.driver
    }
    if drivers:
        theirs = trees.get(args.values, "extraObjects")
        values[DRIVERS] = drivers
        values["extraObjects"] = [*(theirs if isinstance(theirs, list) else ()), _TEMPLATE]
        values["driver.nvidiaDriverCRD"] = {"enabled": True, "deployDefaultCR": wanted.has_fallback}
    return trees.nest(values)


def _spec(pool: pools.Pool, driver: pools.PoolDriver, pace: trees.Tree | None) -> trees.Tree:
    typed = {
        "nodeSelector": pool.node_selector,
        "version": driver.version,
        # It is immutable, so an adopted one that lacks the field must not get it.
        "usePrecompiled": driver.use_precompiled if driver.inherit else driver.use_precompiled or None,
        "kernelModuleType": driver.kernel_module_type,
    }
    spec = driver.spec | {field: value for field, value in typed.items() if value is not None}
    if pace and (not driver.inherit or "upgradePolicy" in spec):
        ours = {"podDeletion" if field == "gpuPodDeletion" else field: value for field, value in pace.items()}
        spec = trees.merge(spec, {"upgradePolicy": ours})
    return spec
