"""What someone agreed to for one occasion. Rollback never restores it."""

import pydantic

from . import fields


class Consent(fields.Model):
    adopt_registration: str | None = None
    """This stack may take over the existing NVCF registration of the cluster with this name."""
    volumes_backed_up: fields.Version | None = None
    """You confirm that Cassandra's and OpenBao's volumes are backed up at this NVCF version. An update that leaves the
    version needs it."""
    callers_paused: fields.Version | None = None
    """You confirm that the callers of NVCF at this version are stopped. An upgrade step that restarts NATS needs it."""
    nodes: list[fields.Name] = pydantic.Field(default_factory=list)
    """These nodes are the maintenance window: only their driver, MIG layout or sharing may change in a paced
    rollout."""
    delete_empty_dir: bool = False
    """If true, pods with an emptyDir may be evicted from the nodes in `consent.nodes`, and lose its content. Every NIM
    has one."""
    wipe_system_disks: list[str] = pydantic.Field(default_factory=list)
    """Each entry, written `NODE@VERSION`, allows that node's system disk to be wiped to give it that cGPU version."""
