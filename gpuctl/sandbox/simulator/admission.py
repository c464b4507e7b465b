"""No webhook's pod runs here, so admission policies under the webhooks' names reject what they would."""

from gpu_platform.cluster import client, kinds
from gpu_platform.data import trees

from .. import faults

_API = "admissionregistration.k8s.io/v1"
_POLICY, _BINDING = (
    client.Kind(_API, plural) for plural in ("validatingadmissionpolicies", "validatingadmissionpolicybindings")
)
# By the name of its fault.
_WEBHOOKS = {
    "cert-manager-webhook": (
        "webhook.cert-manager.io",
        kinds.CERTIFICATE,
        "['commonName', 'literalSubject', 'dnsNames', 'ipAddresses', 'uris', 'emailAddresses']"
        ".exists(k, k in object.spec)",
    ),
    "nim-webhook": (
        "vnimservice-v1alpha1.kb.io",
        kinds.NIM_SERVICE,
        "object.?spec.?image.?repository.orValue('x') != ''",
    ),
}


def follow_faults(cluster: client.Client, found: trees.Tree) -> None:
    if found["metadata"]["name"] == faults.NAME:
        enforce(cluster)


def enforce(cluster: client.Client) -> None:
    broken = faults.get(cluster).unhealthy
    for fault, (name, kind, expression) in _WEBHOOKS.items():
        group = kind.api_version.partition("/")[0]
        rule = {"apiGroups": [group], "apiVersions": ["*"], "operations": ["CREATE"], "resources": [kind.plural]}
        policy = {"matchConstraints": {"resourceRules": [rule]}, "validations": [{"expression": expression}]}
        binding = {"policyName": name, "validationActions": ["Audit" if fault in broken else "Deny"]}
        for target, suffix, spec in ((_POLICY, "", policy), (_BINDING, "Binding", binding)):
            body = {
                "apiVersion": _API,
                "kind": f"ValidatingAdmissionPolicy{suffix}",
                "metadata": {"name": name},
                "spec": spec,
            }
            cluster.apply(target, body, "simulator")
