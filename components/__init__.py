"""ComponentResources. They wire the decisions of `gpu_platform` to resources, and decide nothing."""
