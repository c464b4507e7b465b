"""What someone agreed to for one occasion. Rollback never restores it."""

from . import fields


class Consent(fields.Model):
    adopt_registration: str | None = None
    """The name of a cluster that is already registered, and whose record this one may take over."""
    volumes_backed_up: fields.Version | None = None
    """The NVCF version whose database volumes are backed up, before a step away from it."""
    callers_paused: fields.Version | None = None
    """The NVCF version whose callers are stopped, before a step that restarts NATS."""
