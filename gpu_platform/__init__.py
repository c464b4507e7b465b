"""Facts and decisions about the platform. Nothing here imports Pulumi."""
