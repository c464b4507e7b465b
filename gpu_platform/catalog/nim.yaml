source: NVIDIA/k8s-nim-operator, api/apps/v1alpha1 at v3.0.2 and v3.1.2
registry: {host: nvcr.io, username: $oauthtoken}

# Fields that the 3.x CRDs mark as deprecated, and what replaces each.
deprecated:
  NIMService: {expose.ingress: expose.router, podAffinity: affinity}
  NIMCache: {certConfig: proxy, storage.hostPath: storage.pvc}
