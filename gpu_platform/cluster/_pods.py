"""Why a pod does not run."""

import dataclasses
import re

from ..data import trees
from ..problems import errors
from . import client, logs

_NOT_PULLED = ("ErrImagePull", "ImagePullBackOff", "InvalidImageName", "ErrImageNeverPull")
# What a registry says when another try cannot help.
_FINAL = re.compile(r"not found|manifest unknown|unauthorized|forbidden|denied|no match for platform", re.IGNORECASE)
_LOG_LINES = 20


@dataclasses.dataclass(frozen=True)
class Setback:
    """A container that the kubelet has tried to run, and waits to try again."""

    container: str
    image: str
    reason: str
    message: str = ""
    restarts: int = 0

    @property
    def is_crash(self) -> bool:
        return self.reason == "CrashLoopBackOff"

    @property
    def is_pull(self) -> bool:
        return self.reason in _NOT_PULLED

    @property
    def lacks_image(self) -> bool:
        return self.is_pull and (self.reason in _NOT_PULLED[2:] or bool(_FINAL.search(self.message)))

    def __str__(self) -> str:
        if self.is_crash:
            return f"its container {self.container} has crashed {self.restarts + 1} times"
        what = f"{self.image} cannot be pulled" if self.is_pull else f"its container {self.container} cannot start"
        return f"{what} ({(self.message or self.reason).rstrip('.')})"


def setback(pod: trees.Tree) -> Setback | None:
    for status in _statuses(pod):
        waiting = trees.get(status, "state.waiting", {})
        if waiting.get("reason") not in (None, "ContainerCreating", "PodInitializing"):
            restarts = status.get("restartCount", 0)
            return Setback(status["name"], status["image"], waiting["reason"], waiting.get("message", ""), restarts)
    return None


def _statuses(pod: trees.Tree) -> list[trees.Tree]:
    return [*trees.get(pod, "status.initContainerStatuses", []), *trees.get(pod, "status.containerStatuses", [])]


def unscheduled(pod: trees.Tree) -> str | None:
    for entry in trees.get(pod, "status.conditions", []):
        if entry["type"] == "PodScheduled" and entry["status"] == "False":
            return f"no node takes it ({entry.get('message', '').partition(' preemption:')[0].rstrip('.')})"
    return None


def last_words(cluster: client.Client, pod: trees.Tree) -> str:
    """Return the end of the failed container's log, indented for an error, or an empty string if none has run."""
    found = setback(pod)
    if found and not found.is_crash:
        return ""
    name = f"{pod['metadata']['namespace']}/{pod['metadata']['name']}"
    try:
        lines = logs.tail(cluster, pod, _LOG_LINES, found.container if found else None).splitlines()[-_LOG_LINES:]
    except errors.ClusterError as error:
        return f"\nThe log of {name} cannot be read: {error}"
    return f"\nThe log of {name} ends:" + "".join(f"\n  {line}" for line in lines or ["(it is empty)"])
