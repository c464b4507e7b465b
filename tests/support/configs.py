"""Configs to start from."""

import pathlib

import pytest

from gpu_platform.data import trees
from gpu_platform.plans import whole
from gpu_platform.problems import errors
from gpu_platform.settings import parsing

OPERATORS = {
    "cluster": {"context": "test"},
    "certManager": {"version": "v1.20.3"},
    "gpuOperator": {"version": "v26.3.3", "driver": {"version": "580.126.20"}},
    "nimOperator": {"version": "3.1.2"},
}

# With no bundle at hand, its releases are the catalog's: enough for most guards, and no program is run.
PLATFORM = OPERATORS | {
    "gateway": {"version": "v1.5.4"},
    "nvcf": {"version": "1.1.1", "bundle": "absent"},
    "nvca": {"version": "1.1.1", "bundle": "absent", "clusterName": "gpu-east", "region": "us-east-1"},
}

# What a control plane needs for GPU clusters elsewhere.
REACHABLE = {
    **{
        f"nvcf.environment.ingress.gatewayApi.routes.{route}.enabled": True
        for route in ("nats", "ess", "nvcfApi.grpc", "nvctApi.grpc")
    },
    "nvcf.environment.global.workerEndpoints": {
        f"{name}ServiceURL": f"https://{name.lower()}.nvcf.example.com"
        for name in ("nvcf", "nvcfGrpc", "nvcfNats", "ess", "nvct", "nvctGrpc", "invocation")
    },
}


# The fewest releases that still make a control plane, for scenarios that update it many times.
SMALL = {"nvcf.environment.observability.profile": "disabled"} | {
    f"nvcf.releases.{name}.enabled": False
    for name in (
        *("cert-manager", "ess-api", "notary-service", "reval", "nats-auth-callout-service", "nvct-api"),
        *("invocation-service", "grpc-proxy", "ratelimiter", "state-metrics"),
    )
}


def with_bundle(folder):
    return trees.merge(PLATFORM, {"nvcf": {"bundle": str(folder)}, "nvca": {"bundle": str(folder)}})


def edited(config, settings):
    """A copy with dotted keys set; None removes one."""
    config = trees.merge(config, trees.nest(settings))
    for dotted in (key for key, value in settings.items() if value is None):
        *parents, last = dotted.split(".")
        trees.get(config, parents, {}).pop(last, None)
    return config


def plan(settings=None, base=OPERATORS):
    return whole.plan(parsing.parse(edited(base, settings or {})), pathlib.Path.cwd())


def release(name, settings=None, base=OPERATORS):
    return next(release for release in plan(settings, base).releases if release.name == name)


def refusal(settings, base=OPERATORS):
    """The one finding that refuses these settings."""
    with pytest.raises(errors.RefusedError) as refused:
        plan(settings, base)
    (finding,) = refused.value.findings
    return finding
