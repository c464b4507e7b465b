"""What guards need to know of the last update and cannot read from Helm. It is the stack's `memo` output."""

from . import trees
from .nvcf import passwords
from .plans import whole


def of(plan: whole.Plan) -> trees.Tree:
    settings = plan.settings
    facts: trees.Tree = {}
    for key, plane in {"nvcf": settings.nvcf, "nvca": settings.nvca}.items():
        if plane and key in plan.parts:
            facts[f"{key}.version"] = (plane.version or "").removeprefix("v") or plan.parts[key].product
    if nvcf := settings.nvcf:
        facts["nvcf.highAvailability"] = trees.get(nvcf.environment, "highAvailability.mode")
        facts["protected"] = [release.id for release in plan.releases if release.stateful and nvcf.protect]
        generated = passwords.generated(plan.parts["nvcf"]) if nvcf.protect and "nvcf" in plan.parts else []
        facts["protectedPasswords"] = [token.name for token in generated]
    if gateway := settings.gateway:
        facts["gateway"] = {
            "name": gateway.name,
            "namespace": gateway.namespace,
            "external": gateway.external,
            "loadBalancer.public": gateway.load_balancer.public,
        }
    if (nvca := settings.nvca) and not nvca.registration:
        facts["registration"] = {
            "clusterName": nvca.cluster_name,
            "region": (nvca.region or "").lower(),
            "ncaId": nvca.nca_id,
            "controlPlane": (nvca.control_plane or "").rpartition("/")[2],
        }
    return trees.nest(facts)
