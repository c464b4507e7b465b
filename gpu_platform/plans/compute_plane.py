import dataclasses
import pathlib

from .. import catalog
from ..data import late, trees
from ..desired import specs
from ..nvcf import _trust, helmfile, planes, requests
from ..settings import nvcf, stack
from . import single_chart

OPERATOR = "nvca-operator"
CLUSTER_ID = late.Token("registration", "clusterID")
GROUP_ID = late.Token("registration", "clusterGroupID")
# Of a control plane in another stack.
CONTROL_ADDRESS = late.Token("gateway", "control-plane-address")
CONTROL_DOMAIN = late.Token("gateway", "control-plane-domain")


def plan(args: nvcf.Nvca, settings: stack.Stack, project: pathlib.Path) -> specs.Part:
    request = requests.Request("compute", args, settings, project)
    inputs = helmfile.Inputs(
        environment=requests.environment(request, {}),
        registration=trees.merge(args.registration or _registration(args), _for_agent(args)),
        variables={"CLUSTER_NAME": args.cluster_name, "NCA_ID": args.nca_id},
    )
    part = planes.plan(request, inputs)
    gpus = single_chart.release_ids(settings, "gpuOperator")
    return dataclasses.replace(
        part, releases=tuple(dataclasses.replace(r, after=(*r.after, *gpus)) for r in part.releases)
    )


def _for_agent(args: nvcf.Nvca) -> trees.Tree:
    """Return what the settings add to a registration, ours or one made elsewhere."""
    region = args.region and args.region.lower()
    # Restating the chart's default would only upgrade the release.
    has = trees.get(args.registration, "selfManaged.region", catalog.registration().agent_default)
    trust = args.trust_bundle and _trust.agent_config(args.trust_bundle, args.registration)
    return trees.nest({"selfManaged.region": None if region == has else region, "agentConfig.mergeConfig": trust})


def _registration(args: nvcf.Nvca) -> trees.Tree:
    """Return the file that NVIDIA's CLI writes. Its capitalisation differs from the API's."""
    endpoints = {
        "icmsServiceURL": "http://api.sis.svc.cluster.local:8080",
        "revalServiceURL": "http://reval.nvcf.svc.cluster.local:8080",
        "natsURL": "nats://nats.nats-system.svc.cluster.local:4222",
    }
    if args.control_plane:
        # The Gateway routes by host name, and its address may have no DNS names under it.
        endpoints = {
            "icmsServiceURL": f"http://{CONTROL_ADDRESS}",
            "icmsServiceHostHeaderOverride": f"sis.{CONTROL_DOMAIN}",
            "revalServiceURL": f"http://{CONTROL_ADDRESS}",
            "revalServiceHostHeaderOverride": f"reval.{CONTROL_DOMAIN}",
            "natsURL": f"nats://{CONTROL_ADDRESS}:4222",
            "natsHostOverride": f"nats.{CONTROL_DOMAIN}",
        }
    return {
        "clusterName": args.cluster_name,
        "clusterID": str(CLUSTER_ID),
        "clusterGroupID": str(GROUP_ID),
        "ncaID": args.nca_id,
        "region": args.region,
        "selfManaged": {"identitySource": "psat", **endpoints},
    }
