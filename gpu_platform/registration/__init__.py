"""Registering a GPU cluster with an NVCF control plane, without NVIDIA's CLI."""
