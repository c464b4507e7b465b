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
STORAGE_CLASS = Kind("storage.k8s.io/v1", "storageclasses")

CLUSTER_POLICY = Kind("nvidia.com/v1", "clusterpolicies")
GATEWAY = Kind("gateway.networking.k8s.io/v1", "gateways")
GATEWAY_CLASS = Kind("gateway.networking.k8s.io/v1", "gatewayclasses")
NVCF_BACKEND = Kind("nvcf.nvidia.io/v1", "nvcfbackends")

WORKLOADS = {"Deployment": DEPLOYMENT, "StatefulSet": STATEFUL_SET, "DaemonSet": DAEMON_SET}
