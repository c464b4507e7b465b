"""Reading and, for the few steps that are not resources, writing the cluster."""
