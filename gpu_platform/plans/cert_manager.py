from ..desired import registries, specs
from ..settings import operators, stack
from . import single_chart

KEY = "certManager"


def plan(args: operators.CertManager, settings: stack.Stack) -> specs.Part:
    if args.external:
        return specs.Part()
    reason = "but removing a CRD deletes every Certificate and Issuer"
    single_chart.reserve(KEY, args, "crds.keep", True, reason, "Remove this value. The CRDs are always kept.")
    values = {
        "crds.enabled": True,
        "crds.keep": True,
        "replicaCount": args.replicas,
        "webhook.replicaCount": args.replicas,
        "cainjector.replicaCount": args.replicas,
        "global.imagePullSecrets": registries.pull_secret_objects(settings),
        # The default port is the kubelet's, which clashes on Fargate and on the host's network.
        "webhook.securePort": 10260 if settings.platform == "eks" else None,
        # Autopilot forbids writing to kube-system.
        "global.leaderElection.namespace": args.namespace if settings.platform == "gke" else None,
    }
    return specs.Part(releases=(single_chart.release(KEY, args, settings, values, namespace=args.namespace),))
