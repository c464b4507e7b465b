"""NVCF: its versions are ours to declare; its values are NVIDIA's to compute."""
