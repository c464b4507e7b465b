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
    gh:
      - {file: gh-2.102.0-hfc2019e_0.conda, megabytes: 14, sha256: 7c7d9b68063b4a3588190fd82efba2c81a13d361250f4e09e57888ae2ea2cb6f}
    go:
      - {file: go-1.26.3-h1a1113d_0.conda, megabytes: 56, sha256: 79ca91d63d14f0eb151a6e3e199b880e277e8485083f7001321b6c3178f877da}

  # Elsewhere, the makers' own releases of the same versions. docs/team.md says how their checksums were checked.
  darwin-arm64:
    pulumi:
      - url: https://github.com/pulumi/pulumi/releases/download/v3.125.0/pulumi-v3.125.0-darwin-arm64.tar.gz
        sha256: e641d07d7e1467021b3f97e0667ad02932e418265fea833be1fc47953da613a2
        take: pulumi/*
    helm:
      - url: https://get.helm.sh/helm-v3.19.0-darwin-arm64.tar.gz
        sha256: 31513e1193da4eb4ae042eb5f98ef9aca7890cfa136f4707c8d4f70e2115bef6
        take: darwin-arm64/helm
    helmfile:
      - url: https://github.com/helmfile/helmfile/releases/download/v1.5.2/helmfile_1.5.2_darwin_arm64.tar.gz
        sha256: 55e22265177e3d21fcf5a5dfed51f7deaf9c4f6bd460f3961263ebefd428579f
        take: helmfile
    kubectl:
      - url: https://dl.k8s.io/release/v1.34.3/bin/darwin/arm64/kubectl
        sha256: e51367d2107d605f4edd7c2fb25897b0c0695a7de1a9f9d04cd6c9356b890b14
  darwin-x86_64:
    pulumi:
      - url: https://github.com/pulumi/pulumi/releases/download/v3.125.0/pulumi-v3.125.0-darwin-x64.tar.gz
        sha256: 22aa1dd729e6861bbfabeca6e68a232c022f963fe37ec14bac7c9dd6774654bf
        take: pulumi/*
    helm:
      - url: https://get.helm.sh/helm-v3.19.0-darwin-amd64.tar.gz
        sha256: 09a108c0abda42e45af172be65c49125354bf7cd178dbe10435e94540e49c7b9
        take: darwin-amd64/helm
    helmfile:
      - url: https://github.com/helmfile/helmfile/releases/download/v1.5.2/helmfile_1.5.2_darwin_amd64.tar.gz
        sha256: 1f3a84c4772ca475165b93b7da0b507808df809f41d08033627184b9e6dc75c4
        take: helmfile
    kubectl:
      - url: https://dl.k8s.io/release/v1.34.3/bin/darwin/amd64/kubectl
        sha256: 657afbd0e653c4ce3af1b5a645a4eaba282cf8eb2bcda7191ff60866e50e4d7f
  linux-aarch64:
    pulumi:
      - url: https://github.com/pulumi/pulumi/releases/download/v3.125.0/pulumi-v3.125.0-linux-arm64.tar.gz
        sha256: 296c1713a2fef64a3501dafcd19d844e51a6ec4e2ab5d4b0a6978450f7bee853
        take: pulumi/*
    helm:
      - url: https://get.helm.sh/helm-v3.19.0-linux-arm64.tar.gz
        sha256: 440cf7add0aee27ebc93fada965523c1dc2e0ab340d4348da2215737fc0d76ad
        take: linux-arm64/helm
    helmfile:
      - url: https://github.com/helmfile/helmfile/releases/download/v1.5.2/helmfile_1.5.2_linux_arm64.tar.gz
        sha256: 4488ca172141a2ad563ac99fffdd8f4761620b40e8e7878ab3fd0e436d4ec057
        take: helmfile
    kubectl:
      - url: https://dl.k8s.io/release/v1.34.3/bin/linux/arm64/kubectl
        sha256: 46913a7aa0327f6cc2e1cc2775d53c4a2af5e52f7fd8dacbfbfd098e757f19e9

# A copy on the PATH is used when its version is at least `from` and under `below`.
programs:
  pulumi: {ask: [version], from: "3.125", below: "4", beside: [pulumi-language-python]}
  # The provider embeds Helm 3.18. Helm 4 cannot render a chart whose CRDs the cluster lacks, as in a first install.
  helm: {ask: [version, --short], from: "3.18", below: "4"}
  helmfile: {ask: [--version], from: "1.5", below: "2", bare: true}
  kube-apiserver: {ask: [--version], from: "1.34", below: "1.35", beside: [kube-controller-manager, kube-scheduler]}
  kubectl: {ask: [version, --client], from: "1.33", below: "2"}
  etcd: {ask: [--version], from: "3.4", below: "4"}
  go: {ask: [version], from: "1.24.7", below: "2"}
  actionlint: {ask: [-version], from: "1.7", below: "2"}  # for tests
  gh: {ask: [--version], from: "2.40", below: "3"}  # for tests
