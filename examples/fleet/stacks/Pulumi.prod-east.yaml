config:
  gpu-platform:cluster: {context: prod-east}
  gpu-platform:promotion: {soak: 24h, after: [staging]}
  gpu-platform:certManager: {version: v1.21.1}
  gpu-platform:gpuOperator: {version: v26.7.3}
  gpu-platform:nimOperator: {version: "3.1.4"}
