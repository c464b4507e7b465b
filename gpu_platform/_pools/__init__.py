"""GPU node pools: what each is to have, and what its nodes would then offer. Nothing here reads a cluster."""
