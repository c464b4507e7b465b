"""The components of one stack."""

from components import cert_manager, component, gpu_operator, nim_operator
from components import target as targets


def compose(target: targets.Target) -> list[component.Component]:
    settings = target.settings
    made: list[component.Component] = []
    if settings.cert_manager:
        made.append(cert_manager.CertManager("cert-manager", settings.cert_manager, target))
    if settings.gpu_operator:
        made.append(gpu_operator.GpuOperator("gpu-operator", settings.gpu_operator, target))
    if settings.nim_operator:
        made.append(nim_operator.NimOperator("nim-operator", settings.nim_operator, target))
    return made
