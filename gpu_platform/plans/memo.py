"""What guards need to know of the last update and cannot read from Helm. It is the stack's `memo` output."""

from ..data import trees
from ..files import cache
from ..nvcf import passwords
from . import whole


def declared_version(plan: whole.Plan, key: str) -> str | None:
    plane = plan.settings.nvcf if key == "nvcf" else plan.settings.nvca
    if not plane or key not in plan.parts:
        return None
    return (plane.version or "").removeprefix("v") or plan.parts[key].product


def of(plan: whole.Plan) -> trees.Tree:
    settings = plan.settings
    facts: trees.Tree = {f"{key}.version": declared_version(plan, key) for key in ("nvcf", "nvca")}
    if nvcf := settings.nvcf:
        if nvcf.previous:
            facts["nvcf.upgrade"] = {"to": facts["nvcf.version"], "step": nvcf.step}
            facts["nvcf.version"] = nvcf.previous.version.removeprefix("v")
        facts["nvcf.held"] = nvcf.hold and nvcf.hold.version.removeprefix("v")
        facts["nvcf.highAvailability"] = trees.get(nvcf.environment, "highAvailability.mode")
        facts["protected"] = [release.id for release in plan.releases if release.stateful and nvcf.protect]
        generated = passwords.generated(plan.parts["nvcf"]) if nvcf.protect and "nvcf" in plan.parts else []
        facts["protectedPasswords"] = [token.name for token in generated]
    if settings.nim:
        facts["nim"] = {
            "protect": settings.nim.protect,
            "caches": {
                w.id: cache.fingerprint(w.manifest["spec"])[:12] for w in plan.workloads if w.kind == "NIMCache"
            },
            "services": {service.id: service.revision for service in plan.nim_services},
        }
    if settings.gpu_operator and settings.gpu_operator.rollout:
        facts["gpuOperator.paced"] = True
    if gateway := settings.gateway:
        facts["gateway"] = {
            "name": gateway.name,
            "namespace": gateway.namespace,
            "external": gateway.external or gateway.existing,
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
