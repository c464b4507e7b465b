"""NIM workloads: their manifests, and whether they work."""
