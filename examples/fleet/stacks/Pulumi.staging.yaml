# Versions stay in the stack files, so that a change reaches staging first and `gpuctl promote` moves it on.
# `gpuctl promote --from staging --all` takes prod-east and, a day later, prod-west.
config:
  gpu-platform:cluster: {context: staging}
  gpu-platform:certManager: {version: v1.21.1, replicas: 1}
  gpu-platform:gpuOperator: {version: v26.7.3}
  gpu-platform:nimOperator: {version: "3.1.4"}
