"""A program of your own that uses the components directly, beside resources of its own.

It replaces `__main__.py` in a project from `gpuctl init`. It runs no guard; `stacks/program.py` shows how to.
"""

import pulumi
import pulumi_kubernetes as k8s

from components import cert_manager, gpu_operator, target
from gpu_platform.runs import workspace
from gpu_platform.settings import operators, site, stack

config = pulumi.Config("example")
settings = stack.Stack(
    cluster=site.Cluster(context=config.require("context")),
    charts=site.Charts(folder=config.get("charts")),
)
cluster = target.Target(workspace.Workspace(settings))

certificates = cert_manager.CertManager("cert-manager", operators.CertManager(version="v1.20.2"), cluster)
gpus = gpu_operator.GpuOperator(
    "gpu-operator", operators.GpuOperator(version="v26.3.3", driver=operators.Driver(version="580.126.20")), cluster
)
k8s.apiextensions.CustomResource(
    "issuer",
    api_version="cert-manager.io/v1",
    kind="ClusterIssuer",
    metadata={"name": "self-signed"},
    spec={"selfSigned": {}},
    opts=pulumi.ResourceOptions(provider=cluster.provider, depends_on=[certificates]),
)
pulumi.export("releases", certificates.deployed | gpus.deployed)
