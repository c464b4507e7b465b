"""A real Kubernetes control plane on loopback, with simulated nodes and a file backend.

It proves order, hooks, API validity and recovery. No container runs in it.
"""
