# A fleet that shares its defaults. Put this `config` in your own Pulumi.yaml.
name: gpu-platform
runtime:
  name: python
  options:
    virtualenv: .venv
stackConfigDir: stacks

# Each field has a key of its own, so a stack can set one field and keep the others.
config:
  cluster.platform: eks
  certManager.replicas: 2
  gpuOperator.driver.version: "595.91.07"
  gpuOperator.values.dcgmExporter.enabled: true
  nimOperator.admissionController.enabled: true
  verify.afterUpdate: true
