# Production's control plane, on a cluster with no GPUs. Deploy it before prod-gpu-east.
config:
  gpu-platform:cluster: {context: prod-control, platform: eks}
  gpu-platform:promotion: {soak: 24h}
  gpu-platform:logins:
    - {host: helm.ngc.nvidia.com, username: $oauthtoken, password: {secretRef: ngcApiKey}}
  gpu-platform:pullSecrets:
    - name: ngc
      login: {host: nvcr.io, username: $oauthtoken, password: {secretRef: ngcApiKey}}

  gpu-platform:certManager: {version: v1.20.3, replicas: 2}
  gpu-platform:gateway: {version: v1.5.4}
  gpu-platform:nvcf:
    version: "1.1.1"
    functionRegistries:
      - {host: nvcr.io, username: $oauthtoken, password: {secretRef: ngcApiKey}}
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
          invocationServiceURL: http://invocation.nvcf.example.com
          grpcProxyWorkerConnectURL: http://grpc.nvcf.example.com:10086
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
            grpcWorker: {enabled: true}
            nats: {enabled: true}
            ess: {enabled: true}
