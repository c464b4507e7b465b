"""What a preview would find in a sandbox, without the seconds that Pulumi takes to start."""

from gpu_platform.reviews import review
from gpu_platform.runs import workspace
from gpu_platform.settings import parsing
from gpuctl.sandbox import layout


def of(site, config, *, own=(), secrets=None, charts=None):
    """`own` names the releases that the stack has installed."""
    place = {
        "cluster": {"context": layout.CONTEXT, "kubeconfig": str(site.sandbox.kubeconfig)},
        "charts": {"folder": str(charts or site.sandbox.charts)},
        "secrets": secrets or {},
    }
    space = workspace.Workspace(parsing.parse(place | config), secrets, site.root, "dev")
    return review.review(space, {"releases": {name: {} for name in own}})


def findings(reviewed, *ids):
    return [finding for finding in reviewed.findings if finding.id in ids]
