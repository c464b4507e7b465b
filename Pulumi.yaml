name: gpu-platform
description: A GPU platform on Kubernetes, one stack per cluster
runtime:
  name: python
  options:
    virtualenv: .venv
