# Everything on one cluster. Copy it beside Pulumi.yaml, then:
#   pulumi stack init staging && pulumi config set --secret --path secrets.ngcApiKey
config:
  gpu-platform:cluster: {context: staging, platform: eks}
  gpu-platform:logins:
    - {host: helm.ngc.nvidia.com, username: $oauthtoken, password: {secretRef: ngcApiKey}}
  gpu-platform:pullSecrets:
    - name: ngc
      login: {host: nvcr.io, username: $oauthtoken, password: {secretRef: ngcApiKey}}

  gpu-platform:certManager: {version: v1.21.1}
  # The GPU node group runs Ubuntu: NVIDIA has no driver image for Amazon Linux or Bottlerocket.
  gpu-platform:gpuOperator: {version: v26.7.3, driver: {version: "595.91.07"}}
  gpu-platform:nimOperator:
    version: "3.1.4"
    admissionController: {enabled: true}

  gpu-platform:gateway: {version: v1.5.4}
  gpu-platform:nvcf:
    version: "1.1.1"
    # The account takes exactly one CONTAINER and one HELM credential, or none at all.
    functionRegistries:
      - {host: nvcr.io, username: $oauthtoken, password: {secretRef: ngcApiKey}, artifactTypes: [CONTAINER]}
      - {host: helm.ngc.nvidia.com, username: $oauthtoken, password: {secretRef: ngcApiKey}, artifactTypes: [HELM]}
    environment:
      global:
        image: {registry: nvcr.io, repository: nvidia/nvcf}
        storageClass: gp3
      # VictoriaMetrics ignores global.storageClass.
      victoriaMetrics: {server: {persistentVolume: {storageClass: gp3}}}
      highAvailability: {mode: none}
      openbao:
        migrations:
          kubectlMinor: "1.36"
          issuerDiscovery: {enabled: true}
  # Model caches and Helm tasks also need the SMB CSI driver on this cluster.
  gpu-platform:nvca:
    version: "1.1.1"
    clusterName: staging
    region: us-east-1
    environment:
      global:
        image: {registry: nvcr.io, repository: nvidia/nvcf}

  gpu-platform:deployments:
    repository: example/gpu-platform
    oidc:
      # The role's maximum session duration must allow this.
      aws: {roleArn: "arn:aws:iam::111122223333:role/gpu-platform-staging", duration: 6h}
    preRunCommands:
      - aws eks update-kubeconfig --name staging --alias staging --region us-east-1
