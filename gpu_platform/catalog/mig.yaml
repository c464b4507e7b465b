# The GPUs that have MIG. `product` matches GPU Feature Discovery's label, and the first match counts.
# `profiles` has the most instances of each profile that one GPU takes.
source: NVIDIA/gpu-operator, assets/state-mig-manager/0400_configmap.yaml at v25.10.1 to v26.7.0
models:
  - product: \bA[18]00\b.*40GB
    pciIds: ["0x20B010DE", "0x20B110DE", "0x20F110DE", "0x20F610DE"]
    profiles: {1g.5gb: 7, 1g.5gb+me: 1, 1g.10gb: 4, 2g.10gb: 3, 3g.20gb: 2, 4g.20gb: 1, 7g.40gb: 1}
  - product: \b[AH][18]00\b.*80GB|\bH[18]00(-PCIe)?$
    pciIds:
      ["0x233010DE", "0x233110DE", "0x232210DE", "0x20B210DE", "0x20B510DE", "0x20F310DE", "0x20F510DE", "0x232410DE"]
    profiles: {1g.10gb: 7, 1g.10gb+me: 1, 1g.20gb: 4, 2g.20gb: 3, 3g.40gb: 2, 4g.40gb: 1, 7g.80gb: 1}
  - product: \bA30$
    pciIds: ["0x20B710DE"]
    profiles: {1g.6gb: 4, 1g.6gb+me: 1, 2g.12gb: 2, 2g.12gb+me: 1, 4g.24gb: 1}
  - product: \bH[18]00-NVL$
    pciIds: ["0x232110DE", "0x233A10DE"]
    profiles: {1g.12gb: 7, 1g.12gb+me: 1, 1g.24gb: 4, 2g.24gb: 3, 3g.47gb: 2, 4g.47gb: 1, 7g.94gb: 1}
  - product: \bGH200-144G
    pciIds: ["0x234810DE"]
    profiles: {1g.18gb: 7, 1g.18gb+me: 1, 1g.36gb: 4, 2g.36gb: 3, 3g.72gb: 2, 4g.72gb: 1, 7g.144gb: 1}
  - product: \bGH200\b|\bH20$|\bH100\b.*96GB
    pciIds: ["0x234210DE", "0x233D10DE", "0x20B610DE", "0x232910DE"]
    profiles: {1g.12gb: 7, 1g.12gb+me: 1, 1g.24gb: 4, 2g.24gb: 3, 3g.48gb: 2, 4g.48gb: 1, 7g.96gb: 1}
  - product: \bH200\b
    pciIds: ["0x233510DE", "0x233B10DE"]
    profiles: {1g.18gb: 7, 1g.18gb+me: 1, 1g.35gb: 4, 2g.35gb: 3, 3g.71gb: 2, 4g.71gb: 1, 7g.141gb: 1}
  - product: \bB200\b
    pciIds: ["0x290110DE"]
    profiles: {1g.23gb: 7, 1g.23gb+me: 1, 1g.45gb: 4, 2g.45gb: 3, 3g.90gb: 2, 4g.90gb: 1, 7g.180gb: 1}
  # NVIDIA also lists layouts for a GB200 of 189 GB, with no PCI ID. For those, waive `pool-unfit`.
  - product: \bGB200\b
    pciIds: ["0x294110DE"]
    profiles: {1g.23gb: 7, 1g.23gb+me: 1, 1g.47gb: 4, 2g.47gb: 3, 3g.93gb: 2, 4g.93gb: 1, 7g.186gb: 1}
  - product: \bB300\b
    pciIds: ["0x318210DE"]
    profiles: {1g.34gb: 7, 1g.34gb+me: 1, 1g.67gb: 4, 2g.67gb: 3, 3g.135gb: 2, 4g.135gb: 1, 7g.269gb: 1}
  - product: \bGB300\b
    pciIds: ["0x31C210DE"]
    profiles: {1g.35gb: 7, 1g.35gb+me: 1, 1g.70gb: 4, 2g.70gb: 3, 3g.139gb: 2, 4g.139gb: 1, 7g.278gb: 1}
  - product: \bRTX-PRO-6000\b
    pciIds: ["0x2BB510DE"]
    profiles:
      {1g.24gb: 4, 1g.24gb+me: 1, 1g.24gb+gfx: 4, 1g.24gb+me.all: 1, 1g.24gb-me: 4, 2g.48gb: 2, 2g.48gb+gfx: 2,
       2g.48gb+me.all: 1, 2g.48gb-me: 2, 4g.96gb: 1, 4g.96gb+gfx: 1}
