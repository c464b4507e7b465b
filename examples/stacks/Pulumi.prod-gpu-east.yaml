# One of production's GPU clusters. It registers through the context of prod-control.
config:
  gpu-platform:cluster: {context: prod-gpu-east, platform: eks}
  gpu-platform:promotion: {soak: 24h}
  gpu-platform:logins:
    - {host: helm.ngc.nvidia.com, username: $oauthtoken, password: {secretRef: ngcApiKey}}
  gpu-platform:pullSecrets:
    - name: ngc
      login: {host: nvcr.io, username: $oauthtoken, password: {secretRef: ngcApiKey}}

  gpu-platform:certManager: {version: v1.20.3, replicas: 2}
  gpu-platform:gpuOperator: {version: v26.3.3, driver: {version: "580.126.20"}}
  gpu-platform:nimOperator:
    version: "3.1.2"
    replicas: 2
    admissionController: {enabled: true}
  gpu-platform:nvca:
    version: "1.1.1"
    clusterName: gpu-east
    region: us-east-1
    controlPlane: prod-control
    environment:
      global:
        image: {registry: nvcr.io, repository: nvidia/nvcf}
