# yaml-language-server: $schema=stack.schema.json
# The sandbox's stack. Its passphrase is public, so keep real secrets out of it.
encryptionsalt: v1:QAT1Ml5STfU=:v1:cnM9vthzuNRxVCAV:qkW/BQkxc9uUu/9yF0ONj2gRbSyRLQ==
config:
  gpu-platform:certManager:
    version: v1.20.2
  gpu-platform:charts:
    folder:
      env: GPU_PLATFORM_SANDBOX_CHARTS
  gpu-platform:cluster:
    context: gpu-platform-sandbox
  gpu-platform:gateway:
    version: v1.5.4
  gpu-platform:gpuOperator:
    driver:
      version: 580.126.20
    version: v26.3.3
  gpu-platform:nimOperator:
    version: 3.0.2
  gpu-platform:nvca:
    bundle:
      env: GPU_PLATFORM_SANDBOX_BUNDLES
    clusterName: sandbox
    region: us-east-1
    version: 1.1.1
  gpu-platform:nvcf:
    bundle:
      env: GPU_PLATFORM_SANDBOX_BUNDLES
    environment:
      highAvailability:
        mode: none
    version: 1.1.1
