# What each cGPU version supports. A row holds from its `since` up to the next row's.
# What no row names is unknown; what only a later row names is unsupported.
source: Alibaba Cloud, "Upgrade the cGPU version on a node", its four compatibility tables

# Those that all four tables list. The gaps are the vendor's.
versions: [
  0.8.13, 0.8.17, 1.0.3, 1.0.5, 1.0.6, 1.0.7, 1.0.8, 1.0.9, 1.0.10, 1.5.2, 1.5.3, 1.5.5, 1.5.6, 1.5.7, 1.5.8, 1.5.9,
  1.5.10, 1.5.11, 1.5.12, 1.5.13, 1.5.15, 1.5.16, 1.5.17, 1.5.18, 1.5.19, 1.5.20,
]

# By series, the newest driver, or ~ for any.
driver:
  - {since: 0.8.13, series: {460: ~, 470: 470.161.03}}
  - {since: 1.0.5, series: {460: ~, 470: 470.161.03, 510: 510.108.03, 515: 515.86.01, 525: 525.89.03}}
  - {since: 1.5.7, series: {460: ~, 470: ~, 510: ~, 515: ~, 525: ~, 535: ~, 550: ~, 560: ~, 565: ~, 570: ~, 575: ~}}

family:
  - {since: 0.8.13, adds: [gn6i, gn6e, gn6v, gn6t, ebmgn6i, ebmgn6t, ebmgn6e]}
  - {since: 1.0.3, adds: [gn7i, gn7, gn7e, ebmgn7i, ebmgn7e]}
  - {since: 1.5.7, adds: [gn8t, ebmgn8t, gn8is, gn8v, ebmgn8is, ebmgn8v]}
  - {since: 1.5.9, adds: [gn8ia, ebmgn8ia]}
  - {since: 1.5.19, adds: [ebmgn9t]}

# Toolkits and kernels are compared by major and minor.
toolkit:
  - {since: 0.8.13, newest: "1.10"}
  - {since: 1.0.10, newest: "1.17"}

# From 3.0 on. The vendor's 5.1 may be a clipped 5.10; it is taken as written. Only `excludes` is unsupported.
kernel:
  - {since: 0.8.13, newest: "4.999", excludes: 5}
  - {since: 0.8.17, newest: "5.0"}
  - {since: 1.0.3, newest: "5.1"}
  - {since: 1.5.8, newest: "5.10"}
  - {since: 1.5.9, newest: "5.15"}
