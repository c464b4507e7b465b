"""The objects of `manifests` in a cluster: whose they are, what they hold, their order, and writing them."""
