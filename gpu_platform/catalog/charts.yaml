# Where each single-chart component lives, and which of its values name an image repository.
#
# prefix: how the vendor spells the chart's version.
# crdSwitches: values about CRDs. We see to those whatever they say, so values written for Helm may keep them.
# typed: each typed setting, and the value that it sets.
# ownImages: the values that pin an image which is released together with the chart and its CRDs.

certManager:
  source: cert-manager/cert-manager, deploy/charts/cert-manager
  release: cert-manager
  chart: cert-manager
  repository: oci://quay.io/jetstack/charts
  prefix: v
  crdSwitches: [crds.enabled, installCRDs]
  typed: {replicas: replicaCount}
  ownImages: [image.tag, webhook.image.tag, cainjector.image.tag]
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
  crdSwitches: [operator.upgradeCRD]
  typed: {driver.version: driver.version, driver.enabled: driver.enabled}
  ownImages: [operator.version, validator.version]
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
  crdSwitches: [operator.upgradeCRD]
  typed:
    replicas: operator.replicas
    logging: operator.log
    resources: operator.resources
    admissionController: operator.admissionController
  ownImages: [operator.image.tag]
  images:
    operator.image: nvcr.io/nvidia/cloud-native/k8s-nim-operator

gateway:
  source: envoyproxy/gateway, charts/gateway-helm at v1.5.4
  release: eg
  chart: gateway-helm
  repository: oci://docker.io/envoyproxy
  prefix: v
  ownImages: [deployment.envoyGateway.image.tag, global.images.envoyGateway.image]
  images: {}  # the chart takes one registry for all of them
