"""Settings of the Gateway that NVCF's routes attach to."""

import pydantic

from . import fields, operators


class LoadBalancer(fields.Model):
    public: bool = False
    """If true, the load balancer faces the internet. If false, the annotations of AWS, Google Cloud and Azure make it
    internal."""
    annotations: dict[str, str] = pydantic.Field(default_factory=dict)
    """The load balancer's Service gets these annotations."""


class Gateway(operators.Installable):
    """These settings describe Envoy Gateway and the Gateway. With `external`, they name an existing Gateway."""

    name: fields.Name = "nvcf-gateway"
    """The Gateway has this name. With `external` or `existing`, it names the Gateway to use."""
    namespace: fields.Label = "envoy-gateway"
    """The Gateway is in this namespace."""
    existing: bool = False
    """If true, Envoy Gateway is installed, but the Gateway is one that exists already."""
    controller_namespace: fields.Label = "envoy-gateway-system"
    """Envoy Gateway's controller runs in this namespace."""
    replicas: fields.Count = 2
    """The Gateway's Envoy proxy runs this many pods."""
    load_balancer: LoadBalancer = pydantic.Field(default_factory=LoadBalancer)
    """These settings describe the load balancer in front of the Envoy proxy."""
    llm_certificate: fields.Name | None = None
    """The listener for LLM workers uses this TLS Secret in the Gateway's namespace. If unset, it uses the one of NVCF's
    `grpcTls`."""
    upgrade_crd: bool = pydantic.Field(default=True, alias="upgradeCRD")
    """If true, the chart's CRDs are upgraded with it. If false, only the missing ones are created."""
