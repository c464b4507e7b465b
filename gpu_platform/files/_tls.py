"""TLS that accepts the certificates which Go's programs accept."""

import ssl


def like_go(tls: ssl.SSLContext) -> ssl.SSLContext:
    # From 3.13 on, Python demands key identifiers, which older EKS and GKE clusters and company proxies lack.
    tls.verify_flags = (tls.verify_flags & ~ssl.VERIFY_X509_STRICT) | ssl.VERIFY_X509_PARTIAL_CHAIN
    return tls
