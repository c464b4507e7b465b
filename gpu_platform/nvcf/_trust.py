"""The root CAs that a GPU cluster's LLM workers trust."""

import hashlib
import json

import yaml

from ..data import documents, trees


def agent_config(pem: str, registration: trees.Tree) -> str:
    """The registration's `mergeConfig` with these certificates, and their fingerprint as the agent computes it."""
    from cryptography import x509
    from cryptography.hazmat.primitives import hashes

    certificates = x509.load_pem_x509_certificates(pem.encode())
    digests = sorted({certificate.fingerprint(hashes.SHA256()).hex() for certificate in certificates})
    fingerprint = hashlib.sha256("".join(f"{line}\n" for line in ["nvcf-trust-bundle-v1", *digests]).encode())
    trust = {
        "trustMode": "bundle",
        "trustBundleFingerprint": f"sha256:{fingerprint.hexdigest()}",
        "trustBundlePem": f"{pem}\n",
    }
    return json.dumps(trees.merge(_merge_config(registration), {"workload": {"transportTLS": trust}}))


def is_chosen(values: trees.Tree) -> bool:
    """Whether values of the NVCA operator say what workers trust, or that they need not."""
    config = _merge_config(values)
    return bool(
        trees.get(config, "workload.transportTLS")
        or trees.get(config, "workload.stargateQUICInsecure")
        or trees.get(values, "operatorConfig.workload.transportTLS.trustBundle.secretKeyRef.name")
    )


def _merge_config(values: trees.Tree) -> trees.Tree:
    """It is YAML inside a string."""
    try:
        config = documents.load(str(trees.get(values, "agentConfig.mergeConfig", "")))
    except yaml.YAMLError:
        return {}
    return config if isinstance(config, dict) else {}
