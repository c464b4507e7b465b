# key: the values key that the chart's workload reads. templates: beyond `workload` and `hooks`.
# A CRD is in crds/ unless it is `templated`; `since` names the version that adds it, or one of its fields.

cert-manager:
  versions: [v1.18.6, v1.19.6, v1.20.2, v1.20.3, v1.21.1]
  key: webhook
  values:
    webhook: {image: {repository: quay.io/jetstack/cert-manager-webhook}}
  hooks:
    startupapicheck: {events: post-install}
  crds: &cert-manager-crds
    - {kind: Certificate, plural: certificates, group: cert-manager.io, templated: true}
    - {kind: Issuer, plural: issuers, group: cert-manager.io, templated: true}
    - {kind: ClusterIssuer, plural: clusterissuers, group: cert-manager.io, templated: true, scope: Cluster}

gpu-operator:
  versions: [v25.10.1, v26.3.3, v26.7.0]
  key: operator
  templates: [cluster-policy]
  values:
    operator: {repository: nvcr.io/nvidia, image: gpu-operator, upgradeCRD: true}
    driver: {enabled: true, repository: nvcr.io/nvidia, image: driver, version: 580.105.08}
  hooks:
    upgrade-crd: {events: pre-upgrade, switch: upgradeCRD}
  crds:
    - kind: ClusterPolicy
      plural: clusterpolicies
      group: nvidia.com
      scope: Cluster
      fields: {driver: , operator: , kataSandboxDevicePlugin: v26.3.0, hostPaths: v26.7.0}
    - {kind: NVIDIADriver, plural: nvidiadrivers, group: nvidia.com, version: v1alpha1, scope: Cluster}
    - {kind: GPUCluster, plural: gpuclusters, group: nvidia.com, version: v1alpha1, scope: Cluster, since: v26.7.0}

k8s-nim-operator:
  versions: [2.0.2, 3.0.2, 3.1.2]
  key: operator
  templates: [nim-admission]
  values:
    operator:
      image: {repository: ghcr.io/nvidia/k8s-nim-operator}
      upgradeCRD: true
      admissionController: {enabled: false, tls: {mode: cert-manager}}
  hooks:
    upgrade-crd: {events: pre-upgrade, switch: upgradeCRD}
  crds:
    - kind: NIMService
      plural: nimservices
      group: apps.nvidia.com
      version: v1alpha1
      fields: {image: , authSecret: , replicas: , scale: , storage: , multiNode: 3.0.0, priorityClassName: 3.1.0}
    - {kind: NIMCache, plural: nimcaches, group: apps.nvidia.com, version: v1alpha1}
    - {kind: NIMPipeline, plural: nimpipelines, group: apps.nvidia.com, version: v1alpha1}
