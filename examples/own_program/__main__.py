"""A program of your own that uses single components, beside a resource of its own. See docs/library.md."""

import pulumi
import pulumi_kubernetes as k8s

from gpu_platform.settings import operators
from gpu_platform_components import Target, cert_manager, gpu_operator

config = pulumi.Config("example")
shared = {"cluster": {"context": config.require("context")}, "charts": {"folder": config.get("charts")}}
cluster = Target.of("main", shared)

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
