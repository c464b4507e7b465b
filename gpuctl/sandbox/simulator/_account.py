"""What NVCF's API answers to the hook that makes the account."""

import base64
import json

from gpu_platform.cluster import client, kinds
from gpu_platform.data import trees


def rejection(cluster: client.Client, pod: trees.Tree) -> str | None:
    """Return the API's 400 if this pod is the account hook's and its request is invalid, or else None."""
    namespace = pod["metadata"]["namespace"]
    if "api-account-bootstrap" not in pod["metadata"]["name"]:
        return None
    secret = cluster.get(kinds.SECRET, "nvcf-api-account-bootstrap-secret", namespace)
    entries = json.loads(base64.b64decode(trees.get(secret, "data.NVCF_REGISTRY_CREDENTIALS_JSON", "")) or "[]")
    sent = []
    for entry in entries:
        names = [name.upper() for name in entry["artifactTypes"]]
        if "MODEL" not in names and "RESOURCE" not in names:
            sent += names
    variables = trees.get(cluster.get(kinds.CONFIG_MAP, "nvcf-api-env", namespace), "data", {})
    setting = variables.get("NVCF_REGISTRIES_ACCOUNT_PROVISIONING_ARTIFACT_TYPES", "CONTAINER,HELM")
    expected = {name.strip() for name in setting.split(",")}
    if sent and (missing := expected.difference(sent)):
        return f"HTTP 400: no registry credential for {', '.join(sorted(missing))}"
    return "HTTP 400: more than one registry credential for a type" if len(sent) > len(expected) else None
