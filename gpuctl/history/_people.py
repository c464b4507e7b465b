"""Who ran each update: as Pulumi Cloud reports it, as gpuctl told Pulumi, or as the program logged it."""

import dataclasses
import datetime
from collections.abc import Mapping, Sequence

from gpu_platform._ledger import run_log
from gpu_platform.problems import errors
from gpu_platform.runs import workspace

from .. import _cloud, stack, terminal
from . import updates


@dataclasses.dataclass(frozen=True)
class People:
    # By the number of the update.
    names: dict[int, str]
    # Why a source of names could not be read.
    gaps: list[str]


def read(target: stack.Stack, history: Sequence[updates.Update], space: workspace.Workspace | None = None) -> People:
    """History must stay readable after the loss of a cluster, so a source that fails is only a gap."""
    names = {update.number: update._gpuctl_user for update in history if update._gpuctl_user}
    gaps = []
    if history and history[0]._is_from_cloud:
        try:
            names |= _cloud.requesters(target._full_name, history[0].number)
        except errors.PlatformError as error:
            gaps.append(str(error))
    if any(update.kind == "update" and update.number not in names for update in history):
        try:
            space = space or target._reading_workspace(only="cluster")
            names = matched(history, run_log.read(space.cluster, target._full_name)) | names
        except errors.PlatformError as error:
            gaps.append(terminal._one_line(error))
    return People({number: run_log.printable(name) for number, name in names.items()}, gaps)


def matched(history: Sequence[updates.Update], log: Mapping[datetime.datetime, str]) -> dict[int, str]:
    """Give each update the entry that was logged while it ran. One that guards refused has none."""
    names = {}
    unclaimed = sorted(log)
    for update in history:
        if update.kind != "update" or not update.started:
            continue
        start, end = datetime.datetime.fromisoformat(update.started), updates._end(update)
        during = [moment for moment in unclaimed if start <= moment and (end is None or moment <= end)]
        if during:
            # One update may end in the second in which the next begins.
            unclaimed.remove(during[0])
            names[update.number] = log[during[0]]
    return names
