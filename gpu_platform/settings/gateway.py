"""Settings of the Gateway that NVCF's routes attach to."""

import pydantic

from . import fields, operators


class LoadBalancer(fields.Model):
    public: bool = False
    annotations: dict[str, str] = pydantic.Field(default_factory=dict)


class Gateway(operators.Installable):
    """With `external`, `name` and `namespace` say which existing Gateway to use."""

    name: fields.Name = "nvcf-gateway"
    namespace: fields.Label = "envoy-gateway"
    controller_namespace: fields.Label = "envoy-gateway-system"
    replicas: operators.Count = 2
    load_balancer: LoadBalancer = pydantic.Field(default_factory=LoadBalancer)
    # The TLS Secret, in `namespace`, of the listener for LLM workers.
    llm_certificate: fields.Name | None = None
    upgrade_crd: bool = pydantic.Field(default=True, alias="upgradeCRD")
