# What cannot be changed after an install, and what goes wrong without a word.

# Where NVIDIA's template puts an environment key, by release. Guards read the values, so overrides count.
forwarded:
  source: NVIDIA/nvcf, deploy/stacks/self-managed/global.yaml.gotmpl at fadc0f8, and its 1.1 wiring tests
  keys:
    global.storageClass:
      cassandra: cassandra.global.defaultStorageClass
      openbao-server: openbao.server.dataStorage.storageClass
      nats: nats.config.jetstream.fileStore.pvc.storageClassName
    global.storageSize:
      cassandra: cassandra.persistence.size
      openbao-server: openbao.server.dataStorage.size
    cassandra.replicaCount: {cassandra: cassandra.replicaCount}
    cassandra.resourcesPreset: {cassandra: cassandra.resourcesPreset}
    openbao.server.autoUnseal.enabled: {openbao-server: openbao.server.autoUnseal.enabled}
    openbao.server.ha.raft.config: {openbao-server: openbao.server.ha.raft.config}
    openbao.jwtPluginLifecycle.mode: {openbao-server: openbao.jwtPluginLifecycle.mode}
    adminIssuerProxy.gateway.enabled: {admin-issuer-proxy: adminIssuerProxy.gateway.enabled}
    addons.vanityGateway.config: {vanity-gateway: vanityGateway.config}
    addons.vanityGateway.resources: {vanity-gateway: vanityGateway.resources}
    certManager: {cert-manager: cert-manager}
    openbao.migrations.issuerDiscovery.enabled: {openbao-server: openbao.migrations.issuerDiscovery.enabled}
    api.accountBootstrap.enabled: {api: api.accountBootstrap.enabled}
    api.env: {api: api.env}
    api.remoteConfig: {api: api.remoteConfig}
    victoriaMetrics.server.persistentVolume.enabled: {victoria-metrics: server.persistentVolume.enabled}
    victoriaMetrics.server.persistentVolume.storageClass: {victoria-metrics: server.persistentVolume.storageClassName}
    victoriaMetrics.server.persistentVolume.size: {victoria-metrics: server.persistentVolume.size}
    global.workerEndpoints.nvcfServiceURL: {api: api.env.NVCF_FQDN}
    global.workerEndpoints.nvcfGrpcServiceURL: {api: api.env.NVCF_GLOBAL_FQDN_GRPC}
    global.workerEndpoints.nvcfNatsServiceURL: {api: api.env.NVCF_NATS_WORKER_URL}
    global.workerEndpoints.essServiceURL: {api: api.env.NVCF_ESS_WORKER_BASE_URL}
    global.workerEndpoints.llmRequestRouterAddress: {api: api.remoteConfig.configData.nvcf.llm-request-router.worker-address}
    global.workerEndpoints.nvctServiceURL: {nvct-api: nvctApi.env.NVCT_FQDN}
    global.workerEndpoints.nvctGrpcServiceURL: {nvct-api: nvctApi.env.NVCT_GLOBAL_FQDN_GRPC}
    global.workerEndpoints.invocationServiceURL: {invocation-service: invocation.env.WORKER_STREAM_PROPERTIES__SELF_ADDRESS}
    global.workerEndpoints.grpcProxyWorkerConnectURL: {grpc-proxy: grpcproxy.workerConnectBaseURL}
    grpcproxy.http3.enabled: {grpc-proxy: grpcproxy.http3.enabled}
    ingress.gatewayApi.routes.nats.enabled: {ingress: nvcfGatewayRoutes.routes.nats.enabled}
    ingress.gatewayApi.routes.ess.enabled: {ingress: nvcfGatewayRoutes.routes.ess.enabled}
    ingress.gatewayApi.routes.nvcfApi.grpc.enabled: {ingress: nvcfGatewayRoutes.routes.nvcfApi.grpc.enabled}
    ingress.gatewayApi.routes.nvctApi.grpc.enabled: {ingress: nvcfGatewayRoutes.routes.nvctApi.grpc.enabled}
    ingress.gatewayApi.routes.grpcWorker.enabled: {ingress: nvcfGatewayRoutes.routes.grpcWorker.enabled}
    ingress.gatewayApi.routes.llmWorker.enabled: {ingress: nvcfGatewayRoutes.routes.llmWorker.enabled}

fixed:
  source: NVIDIA/nvcf, the 0.6.1-to-1.0.1 and 1.0.4-to-1.1.1 upgrade notes and the installation guide
  keys:
    global.storageClass: &storage-class
      id: storage-change
      why: Kubernetes never changes a claim template, so the release would be left failed
      instead: To move the data, back it up and restore it into a new install.
    global.storageSize: &storage-size
      id: storage-change
      why: Kubernetes never changes a claim template, so the release would be left failed
      instead: To grow a volume, edit its PersistentVolumeClaim.
    victoriaMetrics.server.persistentVolume.storageClass: *storage-class
    victoriaMetrics.server.persistentVolume.size: *storage-size
    cassandra.replicaCount:
      id: cassandra-replicas
      why: keyspaces keep their replication factor, so logins can fail and migrations can replay
      instead: To grow Cassandra, first follow "Growing Cassandra" in docs/nvcf.md, or new members may join with no data. Then add the waiver to `allow`.
    openbao.server.autoUnseal.enabled:
      id: seal-type
      why: the seal is fixed at first install, and each restarted pod would stay sealed until quorum is lost
      instead: To change the seal, do OpenBao's seal migration by hand, and add the waiver to `allow`.

# Charts take a new value for these and do nothing with it. `variable` is an entry of the list at `path`.
credentials:
  source: NVIDIA/nvcf at fadc0f8, migrations/ and the cassandra and nvcf-api charts' scripts
  entries:
    - release: cassandra
      path: cassandra.serviceRolePassword
      key: nvcf.cassandra.servicePassword
      default: ch@ng3m3
      really: &roles run ALTER ROLE for each service role in Cassandra, and write the password to each service's entry in OpenBao
    - {release: openbao-server, path: openbao.migrations.env, variable: DEFAULT_CASSANDRA_PASSWORD, key: nvcf.cassandra.servicePassword, default: ch@ng3m3, really: *roles}
    - release: cassandra
      path: cassandra.dbUser.password
      key: nvcf.cassandra.superuserPassword
      default: cassandra
      changesOnceFromDefault: true
      really: run ALTER ROLE cassandra WITH PASSWORD in Cassandra
    - release: openbao-server
      path: openbao.migrations.env
      variable: NVCF_API_SIDECARS_IMAGE_PULL_SECRET
      key: nvcf.sidecarLogin
      really: write the new credential to the API's sidecar pull secret entry in OpenBao
    - release: api
      path: api.accountBootstrap.registryCredentials
      key: nvcf.functionRegistries
      really: change the account's registry credentials through NVCF's API

# The API checks the account's registry credentials before it looks whether the account exists.
account:
  source: NVIDIA/nvcf at fadc0f8, AccountService.java, application-ncp.yaml and the api chart's account-bootstrap.sh
  types: [CONTAINER, HELM]
  variable: NVCF_REGISTRIES_ACCOUNT_PROVISIONING_ARTIFACT_TYPES
  property: nvcf.registries.account-provisioning.artifact-types
  # The hook leaves out an entry that names one of these.
  dropped: [MODEL, RESOURCE]

# OpenBao signs for this service account alone, and cert-manager must be able to make tokens for it.
managedIssuer:
  source: NVIDIA/nvcf, deploy/helm/nvcf-pki and migrations/openbao/addons/llm; cert-manager/cert-manager pull 8931
  serviceAccount: cert-manager/cert-manager
  chartLosesTokenRole: v1.21.0

cassandra:
  source: NVIDIA/nvcf, docs/user/troubleshooting.md, and the chart at each tag
  tooSmall: [nano, micro, small, medium, large]
  # The first chart that does not wrap Bitnami's.
  leavesBitnami: 0.18.0

certManagerDigests:
  source: NVIDIA's Helmfile installation guide, for quay.io
  version: v1.20.5
  images:
    image: 62df7490e10bc668edc34d4083a5439b4b684073eb78ddadf58cf35e655d8298
    webhook.image: 85367b4b5a6662e5a05c0f2465815e2dd9e4eb1957a2123be2b20f9de5135252
    cainjector.image: d08d2695ad3714ba42a04c07f3a15fef6e1accd02716a5ac66ba1fa8f99afca6
    startupapicheck.image: edbbd82da8e9110bc2f2ee8b4a6ef0155cbc097c0dbc0b85f8b6cd2f8c96edb3
    acmesolver.image: ad8df9de893f0200eec00f288550ddd82b99f84aa4085b8dc0339758bb119fac

vanityGateway:
  source: NVIDIA's Helmfile installation guide. Its figures are examples, so they only warn
  defaultMemory: 512Mi
  # Memory used per byte of one request.
  direct: 3.5
  throughLlmGateway: 10

placeholders:
  source: NVIDIA's Helmfile installation guide and secrets template
  texts: [GATEWAY_ADDR, REPLACE_WITH_BASE64_DOCKER_CREDENTIAL, YOUR_ORG, YOUR_TEAM]

# Patterns of the field paths that the API server refuses to change.
immutable:
  source: kubernetes/kubernetes v1.34, pkg/apis/*/validation
  kinds:
    Deployment: spec\.selector
    DaemonSet: spec\.selector
    StatefulSet: spec\.(selector|serviceName|podManagementPolicy|volumeClaimTemplates)
    Job: spec\.(selector|template|completions|completionMode)
    Service: spec\.(clusterIP|loadBalancerClass)
    PersistentVolumeClaim: spec\.(accessModes|storageClassName|volumeMode|selector)
    Secret: type$
    RoleBinding: roleRef
    ClusterRoleBinding: roleRef
    StorageClass: provisioner|parameters|reclaimPolicy|volumeBindingMode
    PriorityClass: value|preemptionPolicy
    RuntimeClass: handler
    CustomResourceDefinition: spec\.(scope|group)
    GatewayClass: spec\.controllerName

# The CRDs whose objects need a release, and the label by which its operator is known, whoever installed it.
operators:
  source: each chart
  releases:
    cert-manager: {app: cert-manager, crds: [certificates.cert-manager.io, issuers.cert-manager.io, clusterissuers.cert-manager.io]}
    gpu-operator: {app: gpu-operator, crds: [clusterpolicies.nvidia.com, nvidiadrivers.nvidia.com]}
    nim-operator: {app: k8s-nim-operator, crds: [nimservices.apps.nvidia.com, nimcaches.apps.nvidia.com, nimpipelines.apps.nvidia.com]}
    eg: {app: gateway-helm, crds: []}
    grove-operator: {crds: [podcliquesets.grove.io]}
    dynamo-operator: {crds: [dynamographdeployments.nvidia.com]}
    kai-scheduler: {crds: [podgroups.scheduling.run.ai]}

# Rules that a CRD states in CEL: from that chart version on, the fields may not all be set.
exclusive:
  source: NVIDIA/k8s-nim-operator, the CRDs at v2.0.2, v3.0.2 and v3.1.2
  rules:
    - {crd: nimservices.apps.nvidia.com, since: 3.0.0, fields: [spec.replicas, spec.scale.enabled]}
    - {crd: nimservices.apps.nvidia.com, since: 3.1.0, fields: [spec.expose.ingress.enabled, spec.expose.router.ingress]}
