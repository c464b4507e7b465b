"""What a user's program would get from a cloud: clusters whose outputs are unknown while they have a change pending."""

import pathlib

import pulumi
from pulumi import dynamic


class Provider(dynamic.ResourceProvider):
    def create(self, props):
        made = {"kubeconfig_json": pathlib.Path(props["file"]).read_text(), "name": props["region"], "replicas": 2}
        return dynamic.CreateResult(props["region"], props | made)

    def update(self, _id, _olds, _news):
        return dynamic.UpdateResult(self.create(_news).outs)


class Cluster(dynamic.Resource):
    def __init__(self, region):
        config = pulumi.Config()
        given = {"region": region, "file": config.require(region), "size": config.get("size")}
        outputs = dict.fromkeys(["kubeconfig_json", "name", "replicas"])
        opts = pulumi.ResourceOptions(additional_secret_outputs=["kubeconfig_json"])
        super().__init__(Provider(), region, given | outputs, opts)


def __getattr__(region):
    if region not in ("east", "west"):
        raise AttributeError(region)
    return Cluster(region)
