# The usual neighbours of the GPU Operator, by the name of their chart. An add-on of one needs only its version.
#
# prefix: how the repository spells the version.
# values: what the chart needs here. `besideGpuOperator` is added where the stack has one. Texts may hold {version}.
# pullSecrets: the values that take `pullSecrets`, as a list of `objects` or of `names`.
# privileged: its pods use the host. criticalPods: they ask for a system priority class.
# before: the components that look for it only when they start.
# brings: charts whose work it does too, each with the value that switches that off.
# crds: those that Helm's record does not show, since they are a subchart's.

network-operator:
  source: Mellanox/network-operator, README.md and deployment/network-operator at v26.4.1; NVIDIA/aicr, recipes
  repository: https://helm.ngc.nvidia.com/nvidia
  namespace: nvidia-network-operator
  notes: https://github.com/Mellanox/network-operator/releases/tag/v{version}
  privileged: true
  criticalPods: true
  # Its own hook would write older CRDs over newer ones on a rollback.
  values: {upgradeCRDs: false}
  # A cluster takes one Node Feature Discovery.
  besideGpuOperator: {nfd: {enabled: false}}
  pullSecrets: {imagePullSecrets: names}

dra-driver-nvidia-gpu:
  source: kubernetes-sigs/dra-driver-nvidia-gpu, docs and deployments/helm at v0.4.0
  repository: oci://registry.k8s.io/dra-driver-nvidia/charts
  namespace: dra-driver-nvidia-gpu
  notes: https://github.com/kubernetes-sigs/dra-driver-nvidia-gpu/releases/tag/v{version}
  <<: &dra
    isDraDriver: true
    privileged: true
    criticalPods: true
    before: [nimOperator]
    pullSecrets: {imagePullSecrets: objects}

# The same driver, under the name that it had before 0.4.0.
nvidia-dra-driver-gpu:
  source: NVIDIA/k8s-dra-driver-gpu, deployments/helm at v25.12.0; NVIDIA/aicr, recipes
  repository: https://helm.ngc.nvidia.com/nvidia
  namespace: nvidia-dra-driver-gpu
  notes: https://github.com/NVIDIA/k8s-dra-driver-gpu/releases/tag/v{version}
  <<: *dra
  # The chart asks for a control plane node, and a managed cluster shows none.
  values:
    controller:
      affinity:
        nodeAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
            nodeSelectorTerms: [{matchExpressions: [{key: kubernetes.io/os, operator: NotIn, values: [windows]}]}]

lws:
  source: kubernetes-sigs/lws, charts/lws and site/content/en/docs/installation at v0.7.0 and v0.10.0
  repository: oci://registry.k8s.io/lws/charts
  namespace: lws-system
  notes: https://github.com/kubernetes-sigs/lws/releases/tag/v{version}
  # The chart in git names a moving tag, which no rollback could restore.
  values: {image: {manager: {tag: "v{version}"}}}
  before: [nimOperator]
  pullSecrets: {imagePullSecrets: objects}

kai-scheduler:
  source: kai-scheduler/KAI-Scheduler, README.md, deployments and the release workflow up to v0.17.0
  repository: oci://ghcr.io/kai-scheduler/kai-scheduler
  # The project moved, and each line's earlier patches stayed behind.
  formerRepository: {address: "oci://ghcr.io/nvidia/kai-scheduler", through: [0.9.15, 0.12.17, 0.13.0]}
  prefix: v
  namespace: kai-scheduler
  notes: https://github.com/kai-scheduler/KAI-Scheduler/releases/tag/v{version}
  pullSecrets: {global.imagePullSecrets: objects}

kueue:
  source: kubernetes-sigs/kueue, charts/kueue and hack/helm-chart-package.sh at v0.19.2
  repository: oci://registry.k8s.io/kueue/charts
  namespace: kueue-system
  notes: https://github.com/kubernetes-sigs/kueue/releases/tag/v{version}
  pullSecrets: {controllerManager.imagePullSecrets: objects}

kube-prometheus-stack:
  source: prometheus-community/helm-charts, charts/kube-prometheus-stack at 88.5.3
  repository: https://prometheus-community.github.io/helm-charts
  namespace: monitoring
  notes: https://github.com/prometheus-community/helm-charts/releases/tag/kube-prometheus-stack-{version}
  privileged: true
  # Prometheus would otherwise pass over the monitors of every other release, DCGM's and NIM's among them.
  values:
    prometheus:
      prometheusSpec: {serviceMonitorSelectorNilUsesHelmValues: false, podMonitorSelectorNilUsesHelmValues: false}
  pullSecrets: {global.imagePullSecrets: objects}
  brings: {prometheus-operator-crds: crds.enabled}
  crds: [prometheuses.monitoring.coreos.com, alertmanagers.monitoring.coreos.com, thanosrulers.monitoring.coreos.com]

prometheus-adapter:
  source: prometheus-community/helm-charts, charts/prometheus-adapter at 5.3.0
  repository: https://prometheus-community.github.io/helm-charts
  namespace: monitoring
  notes: https://github.com/prometheus-community/helm-charts/releases/tag/prometheus-adapter-{version}
  # The Prometheus Operator makes this Service, whatever the release is called.
  server: {chart: kube-prometheus-stack, at: prometheus.url, address: "http://prometheus-operated.{namespace}.svc"}
  pullSecrets: {image.pullSecrets: names}
