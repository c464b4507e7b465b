# Production's control plane, on a cluster with no GPUs. Deploy it before prod-gpu-east.
config:
  gpu-platform:cluster: {context: prod-control, platform: eks}
  gpu-platform:promotion: {soak: 24h, after: [staging]}
  gpu-platform:logins:
    - {host: helm.ngc.nvidia.com, username: $oauthtoken, password: {secretRef: ngcApiKey}}
  gpu-platform:pullSecrets:
    - name: ngc
      login: {host: nvcr.io, username: $oauthtoken, password: {secretRef: ngcApiKey}}

  gpu-platform:certManager:
    version: v1.21.1
    replicas: 2
    values:
      # NVCF's issuer logs in to OpenBao with a token for cert-manager. From v1.21 on, the chart does not allow that.
      extraObjects:
        - |
          apiVersion: rbac.authorization.k8s.io/v1
          kind: Role
          metadata: {name: nvcf-issuer-token, namespace: cert-manager}
          rules: [{apiGroups: [""], resources: [serviceaccounts/token], resourceNames: [cert-manager], verbs: [create]}]
        - |
          apiVersion: rbac.authorization.k8s.io/v1
          kind: RoleBinding
          metadata: {name: nvcf-issuer-token, namespace: cert-manager}
          roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: nvcf-issuer-token}
          subjects: [{kind: ServiceAccount, name: cert-manager, namespace: cert-manager}]
  gpu-platform:gateway: {version: v1.5.4}
  gpu-platform:nvcf:
    version: "1.1.1"
    # The account takes exactly one CONTAINER and one HELM credential, or none at all.
    functionRegistries:
      - {host: nvcr.io, username: $oauthtoken, password: {secretRef: ngcApiKey}, artifactTypes: [CONTAINER]}
      - {host: helm.ngc.nvidia.com, username: $oauthtoken, password: {secretRef: ngcApiKey}, artifactTypes: [HELM]}
    environment:
      global:
        domain: nvcf.example.com
        image: {registry: nvcr.io, repository: nvidia/nvcf}
        storageClass: gp3
        storageSize: 100Gi
        # Workers on other clusters cannot use the defaults, which are in-cluster names.
        workerEndpoints:
          nvcfServiceURL: http://api.nvcf.example.com
          nvcfGrpcServiceURL: http://api-grpc.nvcf.example.com
          nvcfNatsServiceURL: nats://nats.nvcf.example.com:4222
          essServiceURL: http://ess.nvcf.example.com
          nvctServiceURL: http://tasks.nvcf.example.com
          nvctGrpcServiceURL: http://tasks-grpc.nvcf.example.com
      # It leads each worker's callback to the pod that holds the request. Point *.workers.nvcf.example.com at it.
      workerCallbackProxy:
        enabled: true
        workerDomain: workers.nvcf.example.com
        service:
          type: LoadBalancer
          annotations:
            service.beta.kubernetes.io/aws-load-balancer-scheme: internal
            service.beta.kubernetes.io/aws-load-balancer-internal: "true"
        # A TLS Secret in `nvcf` for that wildcard, from a public CA. Without one, see "Workers' trust" in docs/nvcf.md.
        tls: {frontend: {existingSecret: workers-tls}}
      # VictoriaMetrics ignores global.storageClass.
      victoriaMetrics: {server: {persistentVolume: {storageClass: gp3}}}
      highAvailability: {mode: enforced}
      openbao:
        migrations:
          kubectlMinor: "1.36"
          issuerDiscovery: {enabled: true}
      ingress:
        gatewayApi:
          routes:
            nvcfApi: {grpc: {enabled: true}}
            nvctApi: {grpc: {enabled: true}}
            nats: {enabled: true}
            ess: {enabled: true}
