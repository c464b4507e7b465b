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
        found = "the command holds a secretRef, which everyone could read in the pod's spec"
        raise fields.problem(found, "", "Take the secret out of the command.")
    try:
        words = shlex.split(command) if isinstance(command, str) else command
    except ValueError as error:
        found = f"the command cannot be split into words ({error})"
        raise fields.problem(found, "", "Correct its quotes, or give it as a list of words.") from None
    if not words or not words[0]:
        raise fields.problem("the command is empty", "", "Name a program and its arguments, such as [nvidia-smi, -L].")
    return words


class SmokeTest(fields.Model):
    image: Annotated[str, fields.matching(r"\w[\w.:/-]*(@sha256:[0-9a-f]{64})?", "the name of an image")]
    """The test pod runs this container image."""
    command: Annotated[list[fields.VersionText] | str, pydantic.AfterValidator(_words)]
    """The test pod runs this command. Give a list of words, or a line that is split into words; no shell runs it."""


class Rollout(fields.Model):
    canary: fields.Positive = 1
    """This many nodes of a maintenance window change first, before any other."""
    batch_size: fields.Positive = 1
    """After the canary, this many nodes change at a time."""
    max_unavailable: Share = "25%"
    """At most this many nodes may be out of service at once, for whatever reason. Give a number, or a percentage, which
    is rounded up."""
    timeout: fields.Positive = 1800
    """Each batch has this many seconds to finish, or the rollout fails."""
    soak: fields.Count = 0
    """Finished nodes must stay healthy for this many seconds before the next batch starts."""
    smoke_test: SmokeTest | None = None
    """This test runs in a pod with one accelerator on each changed node. The node is done only once the test
    succeeds."""

    def unavailable_limit(self, nodes: int) -> int:
        number = int(self.max_unavailable.removesuffix("%"))
        return math.ceil(nodes * number / 100) if self.max_unavailable.endswith("%") else number


class Ascend(fields.Model):
    version: Annotated[fields.VersionText, fields.matching(r"\w[\w.]*", "an HDK version, such as 25.5.0 or 25.3.RC1")]
    """The nodes get the Ascend driver of this HDK version."""
    namespace: fields.Label = "npu-operator"
    """The NPU operator's NPUOperatorCtl resource is in this namespace."""
    name: fields.Name | None = None
    """This is the name of the NPUOperatorCtl to change. It is needed only if the namespace has several."""
    auto_upgrade: bool = False
    """If true, the NPU operator reboots every node by itself, with no maintenance window."""
    rollout: Rollout = pydantic.Field(default_factory=Rollout)
    """These settings say how many nodes change at a time, and how long each batch soaks."""


class Cgpu(fields.Model):
    version: fields.Version
    """A node is done once it reports this cGPU version."""
    addon_version: fields.VersionText
    """The ACK add-on that installs cGPU is upgraded to this version. Its release notes say which cGPU version it
    brings."""
    cluster_id: Annotated[str, fields.matching(r"[\w-]+", "the ID of an ACK cluster")]
    """This is the ID of the ACK cluster."""
    cluster_type: Literal["pro", "edge-pro", "dedicated"]
    """This is the type of the ACK cluster. `pro` and `edge-pro` get cGPU from the add-on ack-ai-installer, and
    `dedicated` from the Helm release ack-cgpu."""
    region: Annotated[str, fields.matching(r"[\w-]+", "a region such as cn-hangzhou")]
    """The ACK cluster is in this Alibaba Cloud region."""
    repository: fields.Repository | None = None
    """A dedicated cluster gets the chart ack-cgpu from this repository."""
    driver_version: fields.VersionText | None = None
    """A node gets this NVIDIA driver version when it joins, unless a label of its node pool names one."""
    access_key_id: str | None = None
    """Calls to Alibaba Cloud use the access key with this ID. If unset, the SDK looks for credentials in its usual
    places."""
    access_key_secret: fields.Credential | None = None
    """This is a secretRef to the secret of the access key in `accessKeyId`."""
    node_password: fields.Credential | None = None
    """This is a secretRef to the login password that a node gets when it is added again. A node pool with a key pair
    needs none."""
    endpoint: Annotated[str, fields.matching(r"https://[^\s@/]+|http://127\.0\.0\.1:\d+", "https://HOST")] | None = None
    """Calls to ACK go to this endpoint instead of the region's public one."""
    rollout: Rollout = pydantic.Field(default_factory=Rollout)
    """These settings say how many nodes change at a time, and how long each batch soaks."""
