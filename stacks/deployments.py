"""The stack's own Pulumi Deployments settings. This module needs the `deployments` extra."""

from components._deployments import declare

__all__ = ["declare"]
