"""The outputs of this stack's last update, and of other stacks."""

from components._references import control_plane, gpu_stacks, own_outputs

__all__ = ["control_plane", "gpu_stacks", "own_outputs"]
