# key: the values key that the chart reads. templates: beyond `workload` and `hooks`; only: instead of them.
# A CRD is in crds/ unless it is `templated`; `since` names the version that adds it, or one of its fields.
# Its `schema` goes over that of its spec from each chart version on.
# Its `bundle` is the Gateway API's version from each chart version on.
# NVCF's charts take their versions from the catalog, and need an entry here only for their traits.

cert-manager:
  versions: [v1.18.6, v1.19.6, v1.20.2, v1.20.3, v1.21.1]
  key: webhook
  templates: [extra-objects]
  values:
    webhook: {image: {repository: quay.io/jetstack/cert-manager-webhook}}
  hooks:
    startupapicheck: {events: post-install}
  crds: &cert-manager-crds
    - {kind: Certificate, plural: certificates, group: cert-manager.io, templated: true}
    - {kind: Issuer, plural: issuers, group: cert-manager.io, templated: true}
    - {kind: ClusterIssuer, plural: clusterissuers, group: cert-manager.io, templated: true, scope: Cluster}

gpu-operator:
  versions: [v25.10.0, v25.10.1, v26.3.1, v26.3.3, v26.7.0, v26.7.3]
  key: operator
  templates: [cluster-policy, nvidiadriver, gpu-configs, extra-objects]
  values:
    operator: {repository: nvcr.io/nvidia, image: gpu-operator, upgradeCRD: true}
    driver:
      {enabled: true, repository: nvcr.io/nvidia, image: driver, version: 580.105.08, usePrecompiled: false,
       manager: {repository: nvcr.io/nvidia/cloud-native, image: k8s-driver-manager},
       kernelModuleType: auto, nvidiaDriverCRD: {enabled: false, deployDefaultCR: true}}
    mig: {strategy: single}
    migManager: {enabled: true, config: {create: false, name: "", data: {}}}
    devicePlugin: {enabled: true, config: {create: false, name: "", default: "", data: {}}}
    clusterPolicy: {deployCR: true}
    gpuCluster: {deployCR: false}
    extraObjects: []
    toolkit: {enabled: true}
    hostPaths: {rootFS: /}
    daemonsets: {priorityClassName: system-node-critical}
  hooks:
    upgrade-crd: {events: pre-upgrade, switch: upgradeCRD}
  crds:
    - kind: ClusterPolicy
      plural: clusterpolicies
      group: nvidia.com
      scope: Cluster
      fields: {driver: , operator: , toolkit: , daemonsets: , mig: , migManager: , devicePlugin: , kataSandboxDevicePlugin: v26.3.0}
      schema:
        v0.0.0: {properties: {hostPaths: {type: object, properties: {rootFS: {type: string}}}}}
        v26.7.0: {properties: {hostPaths: {properties: {kubeletRootDir: {type: string}}}}}
    - {kind: NVIDIADriver, plural: nvidiadrivers, group: nvidia.com, version: v1alpha1, scope: Cluster}
    - {kind: GPUCluster, plural: gpuclusters, group: nvidia.com, version: v1alpha1, scope: Cluster, since: v26.7.0}

k8s-nim-operator:
  versions: [2.0.2, 3.0.2, 3.1.2, 3.1.4]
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
      fields:
        {image: , authSecret: , storage: , resources: , env: , expose: , annotations: , nodeSelector: , metrics: ,
         podAffinity: , multiNode: 3.0.0, priorityClassName: 3.1.0}
      schema:
        0.0.0:
          properties:
            replicas: {type: integer, default: 1}
            scale:
              type: object
              properties: {enabled: {type: boolean}, hpa: {type: object, x-kubernetes-preserve-unknown-fields: true}}
        3.0.0:
          properties: {replicas: {default: null}}
          x-kubernetes-validations:
            - rule: "!(has(self.replicas) && has(self.scale) && has(self.scale.enabled) && self.scale.enabled)"
              message: an autoscaled service takes no replicas
    - {kind: NIMCache, plural: nimcaches, group: apps.nvidia.com, version: v1alpha1}
    - {kind: NIMPipeline, plural: nimpipelines, group: apps.nvidia.com, version: v1alpha1}

gateway-helm:
  versions: [v1.5.4, v1.6.0]
  key: deployment
  hooks:
    certgen: {events: "pre-install,pre-upgrade"}
  crds:
    - {kind: GatewayClass, plural: gatewayclasses, group: gateway.networking.k8s.io, scope: Cluster, bundle: &gateway-api {v1.5.4: v1.3.0, v1.6.0: v1.4.0}}
    - {kind: Gateway, plural: gateways, group: gateway.networking.k8s.io, bundle: *gateway-api}
    - {kind: HTTPRoute, plural: httproutes, group: gateway.networking.k8s.io, bundle: *gateway-api}
    - {kind: TCPRoute, plural: tcproutes, group: gateway.networking.k8s.io, version: v1alpha2, bundle: *gateway-api}
    - {kind: ReferenceGrant, plural: referencegrants, group: gateway.networking.k8s.io, version: v1beta1, bundle: *gateway-api}
    - {kind: EnvoyProxy, plural: envoyproxies, group: gateway.envoyproxy.io, version: v1alpha1}

prometheus-operator-crds:
  only: [hooks]
  crds:
    - {kind: ServiceMonitor, plural: servicemonitors, group: monitoring.coreos.com, templated: true}
# Like the real one, it uses a ServiceMonitor though no `needs` says so.
victoria-metrics-single:
  key: server
  templates: [monitor]
  stateful: {strategy: RollingUpdate, class: persistentVolume.storageClassName}
opentelemetry-operator: {templates: [generated-key]}
nvcf-default-monitors: {only: [monitor]}

helm-nvcf-cert-manager: {crds: *cert-manager-crds}
helm-nvcf-nats: {templates: [generated-key], stateful: {strategy: RollingUpdate, class: config.jetstream.fileStore.pvc.storageClassName}}
helm-nvcf-openbao-server:
  key: openbao
  replicas: 3
  templates: [lingering-hooks, openbao-lifecycle]
  stateful: {strategy: OnDelete, class: server.dataStorage.storageClass, size: server.dataStorage.size}
  hooks:
    init: {events: post-install, weight: -5}
    migrations: {events: "post-install,post-upgrade", weight: 1}
helm-nvcf-cassandra:
  values:
    cassandra: {serviceRolePassword: ch@ng3m3, dbUser: {password: cassandra}}
  templates: [passwords]
  stateful: {strategy: RollingUpdate, class: global.defaultStorageClass, size: persistence.size}
  hooks:
    migrations: {events: "post-install,post-upgrade"}

helm-nvcf-api:
  templates: [passwords, account]
  hooks:
    account-bootstrap: {events: "post-install,post-upgrade"}
# Like the real one, it has no checksum of its ConfigMap.
helm-nvcf-vanity-gateway: {ignoresConfig: true}
helm-nvcf-api-keys: {key: apikeys}
helm-nvcf-sis: {workload: api}
helm-nvcf-ess-api: {key: ess}
helm-nvcf-invocation-service: {key: invocation}
helm-nvcf-grpc-proxy: {key: grpcproxy}
helm-nvcf-rate-limiter: {key: rateLimiter}
helm-admin-token-issuer-proxy: {templates: [route], route: api-keys}
nvcf-gateway-routes: {key: nvcfGatewayRoutes, only: [route], route: api}
nvcf-upgrade-receipt: {only: [hooks], hooks: {write: {events: "post-install,post-upgrade"}}}

nvcf-cluster-topology: {key: topology, only: [hooks]}
helm-nvca-operator:
  key: selfManaged
  templates: [backend]
  hooks:
    cleanup: {events: pre-delete}
  crds:
    - {kind: NVCFBackend, plural: nvcfbackends, group: nvcf.nvidia.io, templated: true, kept: false}
