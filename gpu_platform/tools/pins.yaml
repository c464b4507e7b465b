# conda-forge's builds are static and hold no install prefix, so unpacking them is enough.
packages:
  linux-x86_64:
    pulumi:
      - {file: pulumi-core-3.125.0-ha8f183a_0.conda, megabytes: 36, sha256: 37482b5b8b6b31e5f822fde7d46cad144c4f26160a06777fc77d4441c2cd433c}
      - {file: pulumi-sdk-python-3.125.0-ha8f183a_0.conda, megabytes: 22, sha256: 7eb2ddff2c79a037aaa7d361311f50c5bb29c3e8bd1b2931f3aa8cf0fe72b552}
    helm:
      - {file: kubernetes-helm-3.19.0-h519d9b9_0.conda, megabytes: 12, sha256: fe3c66055645592d83f85603ad03392cb1df5fa205786f6b3dd5e8548009a899}
    helmfile:
      - {file: helmfile-1.5.2-hfc2019e_0.conda, megabytes: 40, sha256: 4af62a6f581b3c221948ad513ac23d125853b5c64799b98239596853d49493ea}
    kube-apiserver:
      - {file: kubernetes-server-1.34.3-h6950dcc_0.conda, megabytes: 59, sha256: 631a0431adb3dde7c9599b4dc0f8b8b2c53d2c7bb3b1dc558f66adef0024c907}
    kubectl:
      - {file: kubernetes-client-1.34.3-h6950dcc_0.conda, megabytes: 25, sha256: 1d64241b9bc5bd6513094543b98e19ce80918b9df392cee6e001aebaafadcc8e}
    etcd:
      - {file: etcd-3.4.16-ha8f183a_0.tar.bz2, megabytes: 22, sha256: 0ecaf7feef2caa0eb0d9f7fb5054c40a54d269167020ec870f8697617361e8a4}
    actionlint:
      - {file: actionlint-1.7.12-h8bc977c_0.conda, megabytes: 2, sha256: 1fff5ee0d83045ef90104ca83f52b4c44feb4ab2036fc7903fe9733f50721209}
    go:
      - {file: go-1.26.3-h1a1113d_0.conda, megabytes: 56, sha256: 79ca91d63d14f0eb151a6e3e199b880e277e8485083f7001321b6c3178f877da}

# A copy on the PATH is used when its version is at least `from` and under `below`.
programs:
  pulumi: {ask: [version], from: "3.125", below: "4", beside: [pulumi-language-python]}
  helm: {ask: [version, --short], from: "3.18", below: "4"}  # the provider embeds Helm 3.18
  helmfile: {ask: [--version], from: "1.5", below: "2"}
  kube-apiserver: {ask: [--version], from: "1.34", below: "1.35", beside: [kube-controller-manager, kube-scheduler]}
  kubectl: {ask: [version, --client], from: "1.33", below: "1.36"}
  etcd: {ask: [--version], from: "3.4", below: "4"}
  go: {ask: [version], from: "1.24.7", below: "2"}
  actionlint: {ask: [-version], from: "1.7", below: "2"}  # for tests
