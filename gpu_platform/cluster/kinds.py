"""The kinds of object that we read or write ourselves."""

from .client import Kind

CONFIG_MAP = Kind("v1", "configmaps")
NAMESPACE = Kind("v1", "namespaces")
NODE = Kind("v1", "nodes")
POD = Kind("v1", "pods")
SECRET = Kind("v1", "secrets")
SERVICE = Kind("v1", "services")
VOLUME = Kind("v1", "persistentvolumes")
VOLUME_CLAIM = Kind("v1", "persistentvolumeclaims")

CRD = Kind("apiextensions.k8s.io/v1", "customresourcedefinitions")
DEPLOYMENT = Kind("apps/v1", "deployments")
STATEFUL_SET = Kind("apps/v1", "statefulsets")
DAEMON_SET = Kind("apps/v1", "daemonsets")
CONTROLLER_REVISION = Kind("apps/v1", "controllerrevisions")
BUDGET = Kind("policy/v1", "poddisruptionbudgets")
JOB = Kind("batch/v1", "jobs")
AUTOSCALER = Kind("autoscaling/v2", "horizontalpodautoscalers")
CSI_DRIVER = Kind("storage.k8s.io/v1", "csidrivers")
STORAGE_CLASS = Kind("storage.k8s.io/v1", "storageclasses")

CLUSTER_POLICY = Kind("nvidia.com/v1", "clusterpolicies")
GPU_CLUSTER = Kind("nvidia.com/v1alpha1", "gpuclusters")
NVIDIA_DRIVER = Kind("nvidia.com/v1alpha1", "nvidiadrivers")
GATEWAY = Kind("gateway.networking.k8s.io/v1", "gateways")
GATEWAY_CLASS = Kind("gateway.networking.k8s.io/v1", "gatewayclasses")
GRPC_ROUTE = Kind("gateway.networking.k8s.io/v1", "grpcroutes")
HTTP_ROUTE = Kind("gateway.networking.k8s.io/v1", "httproutes")
TCP_ROUTE = Kind("gateway.networking.k8s.io/v1alpha2", "tcproutes")
CERTIFICATE = Kind("cert-manager.io/v1", "certificates")
NIM_SERVICE = Kind("apps.nvidia.com/v1alpha1", "nimservices")
NIM_CACHE = Kind("apps.nvidia.com/v1alpha1", "nimcaches")
NIM_PIPELINE = Kind("apps.nvidia.com/v1alpha1", "nimpipelines")
NVCF_BACKEND = Kind("nvcf.nvidia.io/v1", "nvcfbackends")

WORKLOADS = {"Deployment": DEPLOYMENT, "StatefulSet": STATEFUL_SET, "DaemonSet": DAEMON_SET}
