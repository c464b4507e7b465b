"""All that a new single-chart component needs, beside its row."""

from gpu_platform.catalog import _charts
from gpu_platform.desired import specs
from gpu_platform.plans import single_chart
from gpu_platform.settings import fields, operators

CHART = _charts.Chart(
    source="helm create",
    release="toy",
    chart="toy",
    repository="oci://registry.example.com/toys",
    prefix="",
    images={"image": "docker.io/library/nginx"},
)


class Toy(operators.Installable):
    """A web server to play with."""

    namespace: fields.Label = "toys"
    """Where it runs."""
    replicas: fields.Count | None = None
    """Of its Deployment."""


def plan(args, settings):
    values = {"replicaCount": args.replicas}
    return specs.Part(releases=(single_chart.release("toy", args, settings, values, namespace=args.namespace),))


def checks(run):
    yield "plays", lambda: f"in {run.plan.settings.toy.namespace}"
