"""The results of the checks so far. A check that fails never stops the others."""

import dataclasses
from collections.abc import Callable
from typing import Literal, TypeVar

from gpu_platform.problems import errors
from gpu_platform.problems.findings import Finding

_T = TypeVar("_T")
_RETRY = "fix that, then run `gpuctl doctor` again"


@dataclasses.dataclass(frozen=True)
class Result:
    check: str
    outcome: Literal["passed", "failed", "unchecked"]
    detail: str
    next_step: str = ""


class Results(list[Result]):
    def passed(self, check: str, detail: str) -> None:
        self.append(Result(check, "passed", detail))

    def failed(self, check: str, detail: str, next_step: str) -> None:
        self.append(Result(check, "failed", detail, next_step))

    def unchecked(self, reason: str, *checks: str) -> None:
        self.extend(Result(check, "unchecked", f"it needs {reason}", _RETRY) for check in checks)

    def refused(self, check: str, finding: Finding) -> None:
        detail = f"{finding.key}: {finding.found}"
        if finding.allowed:
            detail += f". Allowed: {finding.allowed}"
        self.failed(check, detail, finding.next_step)

    def attempt(self, check: str, work: Callable[[], _T], next_step: str = "") -> _T | None:
        """Return the result of `work`, or record its failure and return None.

        Without a `next_step`, the last line of the error is used as the next step.
        """
        try:
            return work()
        except errors.RefusedError as refusal:
            for finding in refusal.findings:
                self.refused(check, finding)
        except (errors.PlatformError, OSError) as error:
            detail, _, advice = (str(error), "", next_step) if next_step else str(error).rpartition("\n")
            self.failed(check, detail or advice, advice if detail else _RETRY)
        return None
