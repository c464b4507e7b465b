"""Settings of node drivers, and of the pace at which they reach nodes."""

import math
import shlex
from typing import Annotated, Literal

import pydantic

from ..data import late
from . import fields

Share = Annotated[fields.VersionText, fields.matching(r"[1-9]\d*|([1-9]\d?|100)%", "a number of nodes, or 1% to 100%")]


def _words(command: str | list[str]) -> list[str]:
    if late.find(command):
        raise fields.problem("holds a secretRef", "plain words, which the pod's spec shows to all", "take it out")
    try:
        words = shlex.split(command) if isinstance(command, str) else command
    except ValueError as error:
        raise fields.problem(f"cannot be split into words ({error})", "a list of words", "give it as a list") from None
    if not words or not words[0]:
        raise fields.problem("is empty", "a program and its arguments, such as [nvidia-smi, -L]", "name one")
    return words


class SmokeTest(fields.Model):
    image: Annotated[str, fields.matching(r"\w[\w.:/-]*(@sha256:[0-9a-f]{64})?", "the name of an image")]
    """The pod's image."""
    command: Annotated[list[fields.VersionText] | str, pydantic.AfterValidator(_words)]
    """A list of words, or a line that is split into words. No shell runs it."""


class Rollout(fields.Model):
    canary: fields.Positive = 1
    """How many nodes of a window go first, and alone."""
    batch_size: fields.Positive = 1
    """How many go together after those."""
    max_unavailable: Share = "25%"
    """The most nodes out of service, for whatever reason. A share is rounded up."""
    timeout: fields.Positive = 1800
    """Seconds for each batch."""
    soak: fields.Count = 0
    """Seconds for which finished nodes must stay well before the next batch."""
    smoke_test: SmokeTest | None = None
    """A pod with one accelerator, which must succeed on each changed node before that node is done."""

    def unavailable_limit(self, nodes: int) -> int:
        number = int(self.max_unavailable.removesuffix("%"))
        return math.ceil(nodes * number / 100) if self.max_unavailable.endswith("%") else number


class Ascend(fields.Model):
    version: Annotated[fields.VersionText, fields.matching(r"\w[\w.]*", "an HDK version, such as 25.5.0 or 25.3.RC1")]
    """The driver's HDK version."""
    namespace: fields.Label = "npu-operator"
    """Where the NPUOperatorCtl is."""
    name: fields.Name | None = None
    """The NPUOperatorCtl's, if the namespace has several."""
    auto_upgrade: bool = False
    """Let the operator reboot every node by itself, with no window."""
    rollout: Rollout = pydantic.Field(default_factory=Rollout)
    """The pace."""


class Cgpu(fields.Model):
    version: fields.Version
    """The cGPU version that nodes must report."""
    addon_version: fields.VersionText
    """The version of the add-on that installs it; see the add-on's release notes."""
    cluster_id: Annotated[str, fields.matching(r"[\w-]+", "the ID of an ACK cluster")]
    """The ACK cluster."""
    cluster_type: Literal["pro", "edge-pro", "dedicated"]
    """The first two have the add-on ack-ai-installer, and the last the Helm release ack-cgpu."""
    region: Annotated[str, fields.matching(r"[\w-]+", "a region such as cn-hangzhou")]
    """The cluster's region."""
    repository: fields.Repository | None = None
    """For a dedicated cluster: where the chart ack-cgpu is."""
    driver_version: fields.VersionText | None = None
    """The NVIDIA driver that a node gets when it joins, where its pool has no label for that."""
    access_key_id: str | None = None
    """Unset: the SDK's own chain of credentials."""
    access_key_secret: fields.Credential | None = None
    """A secretRef."""
    node_password: fields.Credential | None = None
    """A secretRef to the login of a re-added node, for a pool that has no key pair."""
    endpoint: Annotated[str, fields.matching(r"https://[^\s@/]+|http://127\.0\.0\.1:\d+", "https://HOST")] | None = None
    """In place of the region's public one."""
    rollout: Rollout = pydantic.Field(default_factory=Rollout)
    """The pace."""
