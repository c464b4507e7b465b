"""What someone agreed to for one occasion. Rollback never restores it."""

import pydantic

from . import fields


class Consent(fields.Model):
    adopt_registration: str | None = None
    """The name of a cluster that is already registered, and whose record this one may take over."""
    volumes_backed_up: fields.Version | None = None
    """The NVCF version whose database volumes are backed up, before a step away from it."""
    callers_paused: fields.Version | None = None
    """The NVCF version whose callers are stopped, before a step that restarts NATS."""
    nodes: list[fields.Name] = pydantic.Field(default_factory=list)
    """The nodes whose driver, MIG layout or sharing may change in this maintenance window."""
    delete_empty_dir: bool = False
    """Pods with an emptyDir may be evicted from those nodes, and lose it. Every NIM has one."""
    wipe_system_disks: list[str] = pydantic.Field(default_factory=list)
    """`NODE@VERSION` for each node whose system disk may be wiped to give it that cGPU version."""
