"""The stack's config as typed settings."""
