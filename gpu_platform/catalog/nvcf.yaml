# The releases of each self-hosted NVCF product version. NVIDIA's bundle computes their values.
source: >-
  dsx-ai-factory/nvcf: docs/umbrella-inventories, the upgrade notes and artifact-lock.json, November 2026.
  Groups, needs and conditions come from the nearest readable Helmfiles, not from the release tags.

archive: https://github.com/dsx-ai-factory/nvcf/releases/download/nvcf/{version}/nvcf-{version}.tar.gz
repository: https://helm.ngc.nvidia.com/nvidia/nvcf
images: nvcr.io/nvidia/nvcf

# A product version is one entry, oldest first: the digest of its archive, its other names, and the chart version of each
# release that it has. "?" stands where no source gives one. compatibility.yaml and runbooks.yaml say how to reach it.
products:
  "1.0.1":
    also: ["1.0.2", "1.0.3"]  # published as separate stacks, with no archive
    control:
      prometheus-operator-crds: 31.0.1
      opentelemetry-operator: 0.122.0
      victoria-metrics: 0.45.0
      otel-collector: 0.2.0
      default-monitors: 0.2.0
      nats: 0.8.4
      cert-manager: 0.1.0
      openbao-server: 0.32.6
      nvcf-pki: 0.1.0
      cassandra: 0.21.3
      api: 1.27.1
      api-keys: 1.8.0
      sis: 2.4.0
      ess-api: 1.8.2
      notary-service: 1.6.0
      reval: 1.4.1
      admin-issuer-proxy: 1.5.3
      nats-auth-callout-service: 1.2.1
      nvct-api: 1.6.0
      invocation-service: 1.6.1
      grpc-proxy: 1.7.4
      ratelimiter: 1.2.1
      llm-request-router: 1.14.1
      llm-api-gateway: 1.4.3
      vanity-gateway: 0.5.0
      nvcf-ui: 1.1.2
      ingress: 1.18.2
      state-metrics: 1.0.2
      function-autoscaler: 0.5.2
      upgrade-receipt: "?"
    compute:
      kai-scheduler: v0.17.1
      nvcf-kai-topology: 0.1.0
      grove-operator: v0.1.0-alpha.12
      nvcf-grove-topology: 0.1.0
      dynamo-operator: 1.4.2
      nvca-operator: "?"

  "1.0.4":
    sha256: 980a1c53818efce5afc01b7354819578c9449ee2350a1c9762a05878840239f1
    control:
      prometheus-operator-crds: 31.0.1
      opentelemetry-operator: 0.122.0
      victoria-metrics: 0.45.0
      otel-collector: 0.2.0
      default-monitors: 0.2.0
      nats: 0.8.6
      cert-manager: 0.2.0
      openbao-server: 0.32.9
      nvcf-pki: 0.1.0
      cassandra: 0.21.4
      api: 1.27.5
      api-keys: 1.8.2
      sis: 2.4.2
      ess-api: 1.8.3
      notary-service: 1.6.1
      reval: 1.4.1
      admin-issuer-proxy: 1.5.3
      nats-auth-callout-service: 1.2.1
      nvct-api: 1.6.1
      invocation-service: 1.6.2
      grpc-proxy: 1.7.4
      ratelimiter: 1.2.1
      llm-request-router: 1.14.3
      llm-api-gateway: 1.4.3
      vanity-gateway: 0.5.0
      nvcf-ui: 1.1.4
      ingress: 1.18.3
      state-metrics: 1.0.2
      function-autoscaler: 0.5.2
      upgrade-receipt: "?"
    compute:
      kai-scheduler: v0.17.1
      nvcf-kai-topology: 0.1.0
      grove-operator: v0.1.0-alpha.12
      nvcf-grove-topology: 0.1.0
      dynamo-operator: 1.4.2
      nvca-operator: 1.28.0

  "1.1.1":
    sha256: 8f122ad03f329d62cd06eb7f3aebac3c019e4e44b0a5105b0c7b0cf20a3e2f15
    control:
      prometheus-operator-crds: 31.0.1
      opentelemetry-operator: 0.122.0
      victoria-metrics: 0.45.0
      otel-collector: 0.3.0
      default-monitors: 0.3.0
      nats: 0.9.1
      cert-manager: 0.2.0
      openbao-server: 0.37.1
      nvcf-pki: 0.2.0
      cassandra: 0.26.0
      api: 1.35.0
      api-keys: 1.9.4
      sis: 2.6.3
      ess-api: 1.11.1
      notary-service: 1.9.1
      reval: 1.6.0
      admin-issuer-proxy: 1.7.0
      nats-auth-callout-service: 1.4.2
      nvct-api: 1.11.0
      invocation-service: 1.10.0
      grpc-proxy: 1.14.0
      worker-callback-proxy: 0.1.0
      ratelimiter: 1.4.1
      llm-request-router: 1.18.2
      llm-api-gateway: 1.12.0
      vanity-gateway: 0.11.0
      nvcf-ui: 1.1.4
      event-ledger: 0.10.2
      ingress: 1.18.3
      state-metrics: 1.0.7
      function-autoscaler: 0.8.1
      upgrade-receipt: 0.1.0
    compute:
      kai-scheduler: v0.17.1
      nvcf-kai-topology: 0.1.0
      grove-operator: v0.1.0-alpha.12
      nvcf-grove-topology: 0.1.0
      dynamo-operator: 1.4.2
      nvca-operator: 1.37.1

# What holds of a release in every product version, stage by stage.
# A release is installed when all of `when` is true, or `orWhen` is, and the profile is in `profiles`.
# `repository` is the home of a third party's chart; a `bundled` chart ships inside the bundle.
control:
  stack: self-managed
  defaults:
    global: {storageClass: "", storageSize: 10Gi, image: {registry: nvcr.io, repository: nvidia/nvcf}}
    observability: {profile: control}
    victoriaMetrics: {server: {persistentVolume: {enabled: true, size: 16Gi}}}
    nats: {enabled: true}
    certManager: {enabled: true}
    openbao: {enabled: true}
    cassandra: {enabled: true, replicaCount: 3, resourcesPreset: xlarge}
    icms: {enabled: true}
    adminIssuerProxy: {enabled: true}
    rateLimiter: {enabled: true}
    stateMetrics: {enabled: true}
    ingress: {gatewayApi: {enabled: true, controllerNamespace: envoy-gateway-system}}
    addons: {eventLedger: {enabled: true}, llm: {pki: {enabled: true}}}
  stages:
    - - name: prometheus-operator-crds
        <<: &monitoring {namespace: monitoring, group: observability, profiles: [control, compute, all]}
        chart: prometheus-operator-crds
        repository: https://prometheus-community.github.io/helm-charts
        # Uninstalling it would otherwise delete every ServiceMonitor in the cluster.
        safeguard: {crds: {annotations: {helm.sh/resource-policy: keep}}}
      - name: opentelemetry-operator
        <<: *monitoring
        chart: opentelemetry-operator
        repository: https://open-telemetry.github.io/opentelemetry-helm-charts
        needs: [prometheus-operator-crds]
      - name: victoria-metrics
        <<: *monitoring
        chart: victoria-metrics-single
        repository: https://victoriametrics.github.io/helm-charts
      - name: otel-collector
        <<: *monitoring
        chart: nvcf-otel-collector
        bundled: true
        needs: [prometheus-operator-crds, opentelemetry-operator, victoria-metrics]
      - {name: default-monitors, <<: *monitoring, chart: nvcf-default-monitors, bundled: true, needs: [prometheus-operator-crds]}

    # These do not wait for the monitoring stage, which the services still do. The evidence is in NVIDIA/nvcf at fadc0f8:
    # - No chart of these five, subcharts included, names the collector, VictoriaMetrics or an OpenTelemetry kind.
    # - Their only link to it is an optional PodMonitor, ServiceMonitor or PrometheusRule. Where one is switched on, that
    #   release waits for the CRD as any other would.
    # - The OpenTelemetry operator's webhook for pods has `failurePolicy: Ignore`, and changes only pods that ask for it.
    # The other barriers stay: the services read OpenBao, Cassandra and NATS at start, and state-metrics has no public source.
    - - name: nats
        <<: &dependency
          group: dependencies
          startsBeside: [prometheus-operator-crds, opentelemetry-operator, victoria-metrics, otel-collector, default-monitors]
        namespace: nats-system
        chart: helm-nvcf-nats
        when: [nats.enabled]
        stateful: true
      - {name: cert-manager, namespace: cert-manager, <<: *dependency, chart: helm-nvcf-cert-manager, when: [certManager.enabled]}
      - {name: openbao-server, namespace: vault-system, <<: *dependency, chart: helm-nvcf-openbao-server, when: [openbao.enabled], needs: [nats], stateful: true}
      - {name: nvcf-pki, namespace: cert-manager, <<: *dependency, chart: helm-nvcf-pki, when: [addons.llm.enabled, addons.llm.pki.enabled], orWhen: workerCallbackProxy.enabled, needs: [openbao-server, cert-manager]}
      - {name: cassandra, namespace: cassandra-system, <<: *dependency, chart: helm-nvcf-cassandra, when: [cassandra.enabled], stateful: true}

    - - {name: api, <<: &service {namespace: nvcf, group: services}, chart: helm-nvcf-api, needs: [api-keys, sis, ess-api, notary-service, reval]}
      - {name: api-keys, <<: *service, namespace: api-keys, chart: helm-nvcf-api-keys}
      - {name: sis, <<: *service, namespace: sis, chart: helm-nvcf-sis, when: [icms.enabled]}
      - {name: ess-api, <<: *service, namespace: ess, chart: helm-nvcf-ess-api}
      - {name: notary-service, <<: *service, chart: helm-nvcf-notary-service}
      - {name: reval, <<: *service, chart: helm-reval}
      - {name: admin-issuer-proxy, <<: *service, namespace: api-keys, chart: helm-admin-token-issuer-proxy, when: [adminIssuerProxy.enabled]}
      - {name: nats-auth-callout-service, <<: *service, namespace: nats-system, chart: helm-nvcf-nats-auth-callout-service}
      - {name: nvct-api, <<: *service, chart: helm-nvcf-nvct-api, needs: [api, api-keys, sis, ess-api, notary-service, reval]}
      - {name: invocation-service, <<: *service, chart: helm-nvcf-invocation-service, needs: [api]}
      - {name: grpc-proxy, <<: *service, chart: helm-nvcf-grpc-proxy, needs: [api]}
      - {name: worker-callback-proxy, <<: *service, chart: helm-nvcf-worker-callback-proxy, when: [workerCallbackProxy.enabled], needs: [grpc-proxy]}
      - {name: ratelimiter, <<: *service, chart: helm-nvcf-rate-limiter, when: [rateLimiter.enabled], needs: [api]}
      - {name: llm-request-router, <<: *service, chart: helm-nvcf-llm-request-router, when: [addons.llm.enabled], needs: [api]}
      - {name: llm-api-gateway, <<: *service, chart: helm-nvcf-llm-api-gateway, when: [addons.llm.enabled], needs: [llm-request-router]}
      - {name: vanity-gateway, <<: *service, chart: helm-nvcf-vanity-gateway, when: [addons.vanityGateway.enabled], needs: [invocation-service]}
      - {name: nvcf-ui, <<: *service, namespace: nvcf-ui, chart: helm-nvcf-ui, when: [addons.nvcfUi.enabled]}
      - {name: event-ledger, <<: *service, chart: helm-nvcf-event-ledger, when: [addons.eventLedger.enabled], needs: [api-keys]}
      - {name: ingress, namespaceFrom: ingress.gatewayApi.controllerNamespace, group: ingress, chart: nvcf-gateway-routes, when: [ingress.gatewayApi.enabled], needs: [notary-service, api-keys, nvcf-ui]}

    - - {name: state-metrics, namespace: nvcf, group: observability, chart: helm-nvcf-state-metrics, when: [stateMetrics.enabled]}
      - {name: function-autoscaler, namespace: nvcf, group: observability, chart: helm-nvcf-function-autoscaler, profiles: [control, all], needs: [state-metrics]}

    - - {name: upgrade-receipt, namespace: nvcf, chart: nvcf-upgrade-receipt, bundled: true}

compute:
  stack: nvcf-compute-plane
  defaults:
    global: {image: {registry: nvcr.io, repository: nvidia/nvcf}}
    observability: {profile: compute}
    addons: {kaiScheduler: {enabled: false}, groveOperator: {enabled: false}}
  stages:
    - - {name: kai-scheduler, namespace: kai-scheduler, <<: &worker {group: workers}, chart: kai-scheduler, repository: "oci://ghcr.io/kai-scheduler/kai-scheduler", when: [addons.kaiScheduler.enabled]}
      - {name: nvcf-kai-topology, namespace: nvca-operator, <<: *worker, chart: nvcf-cluster-topology, bundled: true, when: [addons.kaiScheduler.enabled, addons.topologyAwareScheduling.enabled], needs: [kai-scheduler]}
      - {name: grove-operator, namespace: grove-system, <<: *worker, chart: grove-charts, repository: "oci://ghcr.io/ai-dynamo/grove", when: [addons.groveOperator.enabled], needs: [kai-scheduler]}
      - {name: nvcf-grove-topology, namespace: nvca-operator, <<: *worker, chart: nvcf-cluster-topology, bundled: true, when: [addons.groveOperator.enabled, addons.topologyAwareScheduling.enabled], needs: [grove-operator, nvcf-kai-topology]}
      - {name: dynamo-operator, namespace: dynamo-system, <<: *worker, chart: dynamo-platform, repository: "https://helm.ngc.nvidia.com/nvidia/ai-dynamo", when: [addons.dynamoOperator.enabled], needs: [grove-operator]}

    - - {name: nvca-operator, namespace: nvca-operator, <<: *worker, chart: helm-nvca-operator}
