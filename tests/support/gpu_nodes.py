"""Nodes as the clouds register them, and the GPU Operator's objects that decide their drivers."""

import dataclasses

from gpu_platform.cluster import observed
from gpu_platform.data import trees
from gpu_platform.diffs import releases
from tests.support import situations

RELEASE = "gpu-operator/gpu-operator"
NFD = "feature.node.kubernetes.io/"
DRIVER = {"enabled": True, "repository": "nvcr.io/nvidia", "image": "driver", "version": "580.126.20"}
UBUNTU, AMAZON = "Ubuntu 24.04.3 LTS", "Amazon Linux 2023.9.20251208"
BOTTLEROCKET, COS = "Bottlerocket OS 1.51.0 (aws-k8s-1.35-nvidia)", "Container-Optimized OS from Google"
ON_EC2 = {"node.kubernetes.io/instance-type": "g6e.2xlarge"}


def node(os_image, labels=ON_EC2, name="gpu-1", **fields):
    return observed.Node(labels=labels, name=name, os_image=os_image, **fields)


def policy(settings=None):
    return {"kind": "ClusterPolicy", "spec": trees.merge({"driver": DRIVER}, trees.nest(settings or {}))}


def update(nodes, after=None, before=None, settings=None, **cluster):
    """An install of the operator with the objects `after`, or an upgrade from those of `before`."""
    named = [
        {f"{item['kind']} {n}": item for n, item in enumerate(items)} for items in (before or [], after or [policy()])
    ]
    evidence = releases.Evidence(releases.Diff(release=RELEASE, action="upgrade", chart="gpu-operator"), *named)
    now = situations.on_cluster(settings, {} if before else None, [evidence], nodes=nodes, **cluster)
    return dataclasses.replace(now, kubernetes="1.35")
