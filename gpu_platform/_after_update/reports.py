"""What a preview and an update say of their checks."""

from collections.abc import Collection, Iterable, Mapping, Sequence

from ..operations import verification
from ..plans import whole
from . import rounds

# Where to look, by check. A NIM service's check has the service's name.
_LOOK = {
    "releases": "gpuctl status --stack {stack}",
    "cert-manager-webhook": "kubectl get pods -A -l app.kubernetes.io/name=webhook",
    "cluster-policy": "kubectl describe clusterpolicy",
    "gpus": "kubectl describe nodes -l nvidia.com/gpu.present=true",
    "drivers": "gpuctl nodes --stack {stack}",
    "openbao": "kubectl get pods -n vault-system",
    "routes": "kubectl describe httproutes,grpcroutes,tcproutes -A",
    "nvcf-api": "kubectl get pods -n nvcf",
    "nvca-backend": "kubectl describe nvcfbackends -A",
    "nvca-pull-secrets": "kubectl get secrets -n nvca-system",
    **dict.fromkeys(
        ("nim-log", "nim-metrics", "nim-webhook"), "kubectl get pods -A -l app.kubernetes.io/name=k8s-nim-operator"
    ),
}


def intended(checks: Iterable[tuple[str, str]], failed: Mapping[str, Collection[str]], seconds: int) -> str:
    by_component: dict[str, list[str]] = {}
    for key, name in checks:
        label = f"{name} (failed last time)" if name in failed.get(key, ()) else name
        by_component.setdefault(key, []).append(label)
    if not by_component:
        return "verify.afterUpdate: this update changes nothing that has a check."
    lines = [f"  {key}: {', '.join(names)}" for key, names in by_component.items()]
    return "\n".join([f"verify.afterUpdate: this update ends with these checks, for up to {seconds} seconds:", *lines])


def seen(made: rounds.Round) -> str:
    """Return the report of the checks that passed or were left for later. It is empty if there are none."""
    lines = [_line(result) for result in made.having("passed")]
    lines += [f"  {key} {name} is left: {reason}" for (key, name), reason in made.left.items()]
    return "\n".join(["verify.afterUpdate:", *lines]) if lines else ""


def unchecked(results: Sequence[verification.Result], stack: str) -> str:
    heading = "verify.afterUpdate: these checks could not be made, so they have not passed."
    advice = f"Next: fix the causes above, then run `gpuctl verify --stack {stack}`."
    return "\n".join([heading, *map(_line, results), advice])


def postponed(keys: Iterable[str]) -> str:
    return (
        f"verify.afterUpdate: {', '.join(keys)} was not checked, because a part of it failed or was left out. "
        "The next whole `pulumi up` checks it."
    )


def failure(results: Sequence[verification.Result], plan: whole.Plan, stack: str) -> str:
    verify, nim = plan.settings.verify, plan.settings.nim
    lines = [f"verify.afterUpdate: the changes are deployed, and these checks fail after {verify.timeout} seconds."]
    for result in results:
        look = _LOOK.get(result.check, "gpuctl status --stack {stack}").format(stack=stack)
        if nim and result.component == "nim":
            look = f"kubectl describe nimservice {result.check} -n {nim.namespace}"
        lines += [_line(result), f"    See: {look}"]
    advice = (
        "Next: fix the cause and run `pulumi up`, which checks them again. If they need longer, raise verify.timeout."
    )
    if verify.on_failure == "fail":
        advice += f" To go back: gpuctl rollback --stack {stack}"
    return "\n".join([*lines, advice])


def _line(result: verification.Result) -> str:
    return f"  {result.component} {result.check} {result.outcome}: {result.detail}"
