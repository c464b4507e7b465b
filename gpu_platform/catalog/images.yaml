# Images that an operator launches, and that neither a rendered chart nor its default values name.
source: each chart's templates; envoyproxy/gateway, api/v1alpha1/shared_types.go

# By release. `at` and `tagAt` are paths in its values; an empty tag is the chart's appVersion.
defaults:
  opentelemetry-operator:
    - at: manager.targetAllocatorImage.repository
      tagAt: manager.targetAllocatorImage.tag
      repository: ghcr.io/open-telemetry/opentelemetry-operator/target-allocator
  nvca-operator:
    - {at: otelCollector.imageRepository, tagAt: otelCollector.imageTag, repository: &collector nvcr.io/nvidia/nvcf-byoc/nvcf-otel-collector}
    - {at: selfManaged.otelCollector.imageRepository, tagAt: selfManaged.otelCollector.imageTag, repository: *collector}
    - {at: agent.byooOtelCollector.imageRepository, tagAt: agent.byooOtelCollector.imageTag, repository: nvcr.io/nvidia/nvcf-byoc/byoo-otel-collector}

envoy:
  repository: docker.io/envoyproxy/envoy
  tags: {v1.5.4: distroless-v1.35.6, v1.6.0: distroless-v1.36.2}

# The GPU Operator adds the node's operating system to the tags of these parts of a ClusterPolicy.
perSystem: [driver, gds, gdrcopy, vgpuManager]
