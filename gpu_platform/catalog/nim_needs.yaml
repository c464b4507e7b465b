# What NIM workloads need of a cluster.

operator:
  source: NVIDIA/k8s-nim-operator, api/apps/v1alpha1, internal/controller and manifests at v2.0.2, v3.0.2 and v3.1.2
  # The first version that does each of these.
  since:
    # A service keeps its model in `emptyDir` or `hostPath`. The CRD of 2.x has `hostPath`, and its controller ignores it.
    localStorage: 3.0.0
    # A service on one node with a model from Hugging Face takes HF_TOKEN in place of NGC_API_KEY.
    huggingFace: 3.0.0
    # A service on one node takes either key, if its image has a certain label.
    eitherKey: 3.1.0
    # It notices KServe's CRD while it runs.
    findsKServe: 3.1.2
  # The newest version that is known to write a service's nodeSelector into YAML without quotes.
  unquotedSelectors: 3.1.2
  # The version of an external operator, by the newest of these fields that its NIMService has.
  fields: {priorityClassName: 3.1.2, multiNode: 3.0.0, image: 2.0.0}
  # The version of resource.k8s.io that it speaks, newest first.
  dra:
    - {since: 3.1.0, api: v1, kubernetes: "1.34"}
    - {since: 3.0.0, api: v1beta2, kubernetes: "1.33"}
  deviceClass: gpu.nvidia.com
  # Where a cache with no nodeSelector downloads.
  cacheNodes: feature.node.kubernetes.io/pci-10de.present
  # What defines each kind that a feature needs. `crd` marks those that the operator looks for only when it starts.
  kinds:
    leaderworkerset.x-k8s.io/LeaderWorkerSet: {from: LeaderWorkerSet, addon: lws, crd: leaderworkersets.leaderworkerset.x-k8s.io}
    serving.kserve.io/InferenceService: {from: KServe, crd: inferenceservices.serving.kserve.io, until: findsKServe}
    resource.nvidia.com/ComputeDomain: {from: NVIDIA's DRA driver, addon: dra-driver-nvidia-gpu, crd: computedomains.resource.nvidia.com}
    monitoring.coreos.com/ServiceMonitor: {from: the Prometheus Operator, addon: kube-prometheus-stack}
    gateway.networking.k8s.io/HTTPRoute: {from: "the Gateway API, as `gateway` does"}
    gateway.networking.k8s.io/GRPCRoute: {from: "the Gateway API, as `gateway` does"}
    inference.networking.k8s.io/InferencePool: {from: the Gateway API Inference Extension}

# The rest is inferred from the names that these products use. A match never refuses: it warns, or spares a refusal.
nodes:
  # Platforms whose node pools may be at zero, and a label of their nodes. They also let a pod tolerate a taint that
  # is named after a device which it asks for.
  managed: {eks: eks.amazonaws.com/, gke: cloud.google.com/gke-nodepool, aks: kubernetes.azure.com/}
  # By the group of a CRD that each has.
  autoscalers: {karpenter.sh: Karpenter, autoscaling.openshift.io: OpenShift's autoscaler}
  # Labels that the GPU Operator's parts write.
  discovered: [nvidia.com/, feature.node.kubernetes.io/]
  # Taints that go by themselves.
  passing: 'node(\.cloudprovider)?\.kubernetes\.io/.*|karpenter\.sh/.*|.*ClusterAutoscaler|.*/agent-not-ready|(startup|status|ignore)-taint\..*'

secrets:
  # By the group of a CRD that each has, controllers that make Secrets.
  makers:
    external-secrets.io: External Secrets
    bitnami.com: Sealed Secrets
    secrets.hashicorp.com: the Vault Secrets Operator
    secrets-store.csi.x-k8s.io: the Secrets Store CSI driver

# Patterns of provisioners.
volumes:
  # Disks, which give no file system to several nodes.
  disks: 'ebs\.csi\..*|pd\.csi\.storage\.gke\.io|disk\.csi\.azure\.com|kubernetes\.io/(aws-ebs|gce-pd|azure-disk)'
  # Volumes of one node, to which the scheduler sends all their pods.
  local: '.*(local|hostpath|topolvm|no-provisioner).*'
  # File servers, which mostly do not hold a ReadWriteOnce volume to one node.
  files: '.*(nfs|efs|smb|cephfs|file).*'
