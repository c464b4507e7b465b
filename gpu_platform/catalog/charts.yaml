# Where each single-chart component lives, and which of its values name an image repository.
# `prefix` is how the vendor spells the chart's version.

certManager:
  source: cert-manager/cert-manager, deploy/charts/cert-manager
  release: cert-manager
  chart: cert-manager
  repository: oci://quay.io/jetstack/charts
  prefix: v
  images:
    image: quay.io/jetstack/cert-manager-controller
    webhook.image: quay.io/jetstack/cert-manager-webhook
    cainjector.image: quay.io/jetstack/cert-manager-cainjector
    acmesolver.image: quay.io/jetstack/cert-manager-acmesolver
    startupapicheck.image: quay.io/jetstack/cert-manager-startupapicheck

gpuOperator:
  source: NVIDIA/gpu-operator, deployments/gpu-operator at v24.9.2 to v26.7.0
  release: gpu-operator
  chart: gpu-operator
  repository: https://helm.ngc.nvidia.com/nvidia
  prefix: v
  images:
    operator: nvcr.io/nvidia
    validator: nvcr.io/nvidia
    driver: nvcr.io/nvidia
    driver.manager: nvcr.io/nvidia/cloud-native
    toolkit: nvcr.io/nvidia/k8s
    devicePlugin: nvcr.io/nvidia
    dcgm: nvcr.io/nvidia/cloud-native
    dcgmExporter: nvcr.io/nvidia/k8s
    gfd: nvcr.io/nvidia
    migManager: nvcr.io/nvidia/cloud-native
    nodeStatusExporter: nvcr.io/nvidia
    gds: nvcr.io/nvidia/cloud-native
    gdrcopy: nvcr.io/nvidia/cloud-native
    vgpuManager.driverManager: nvcr.io/nvidia/cloud-native
    vgpuDeviceManager: nvcr.io/nvidia/cloud-native
    vfioManager: nvcr.io/nvidia/cloud-native
    vfioManager.driverManager: nvcr.io/nvidia/cloud-native
    sandboxDevicePlugin: nvcr.io/nvidia
    kataSandboxDevicePlugin: nvcr.io/nvidia/cloud-native
    ccManager: nvcr.io/nvidia/cloud-native
    draDriver: nvcr.io/nvidia
    node-feature-discovery.image: registry.k8s.io/nfd/node-feature-discovery
  # What differs in charts below a version.
  imagesBefore:
    "26.3":
      operator.initContainer: nvcr.io/nvidia
      kataManager: nvcr.io/nvidia/cloud-native
      vfioManager: nvcr.io/nvidia
    "25.10":
      validator: nvcr.io/nvidia/cloud-native
      nodeStatusExporter: nvcr.io/nvidia/cloud-native

nimOperator:
  source: NVIDIA/k8s-nim-operator, deployments/helm/k8s-nim-operator
  release: nim-operator
  chart: k8s-nim-operator
  repository: https://helm.ngc.nvidia.com/nvidia
  prefix: ""
  images:
    operator.image: nvcr.io/nvidia/cloud-native/k8s-nim-operator

gateway:
  source: envoyproxy/gateway, charts/gateway-helm at v1.5.4
  release: eg
  chart: gateway-helm
  repository: oci://docker.io/envoyproxy
  prefix: v
  images: {}  # the chart takes one registry for all of them
