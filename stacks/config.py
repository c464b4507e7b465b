"""The running stack's config, as settings and secrets."""

from components._config import read

__all__ = ["read"]
