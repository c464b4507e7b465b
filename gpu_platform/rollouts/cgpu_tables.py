"""A node against cGPU's four compatibility tables."""

import re
from collections.abc import Callable, Mapping, Sequence
from typing import Literal, TypeVar

from .. import catalog
from ..catalog import _drivers
from ..data import versions

Verdict = Literal["supported", "unsupported", "unknown"]
_Row = TypeVar("_Row", bound=_drivers.CgpuRow)


def judge(cgpu: str, facts: Mapping[str, str | None]) -> dict[str, Verdict]:
    """Return each table's verdict. `facts` has the node's `driver`, `family`, `toolkit` and `kernel`, where known."""
    page = catalog.cgpu()

    def verdict(
        table: str, rows: Sequence[_Row], rule: Callable[[str, list[_Row], Sequence[_Row]], Verdict]
    ) -> Verdict:
        reached = [row for row in rows if versions.parse(row.since) <= versions.parse(cgpu)]
        value = facts.get(table)
        return rule(value, reached, rows) if value and cgpu in page.versions else "unknown"

    return {
        "driver": verdict("driver", page.driver, _driver),
        "family": verdict("family", page.family, _family),
        "toolkit": verdict("toolkit", page.toolkit, _toolkit),
        "kernel": verdict("kernel", page.kernel, _kernel),
    }


def _numbers(text: str) -> tuple[int, ...]:
    match = re.match(r"v?([\d.]*\d)", text)
    return tuple(int(part) for part in match[1].split(".") if part) if match else (0,)


def _driver(value: str, reached: Sequence[_drivers.DriverRow], rows: Sequence[_drivers.DriverRow]) -> Verdict:
    driver, series = _numbers(value), reached[-1].series
    if driver[0] not in series:
        return "unsupported" if driver[0] in rows[-1].series else "unknown"
    newest = series[driver[0]]
    return "supported" if not newest or (len(driver) > 1 and driver <= _numbers(newest)) else "unknown"


def _family(value: str, reached: Sequence[_drivers.FamilyRow], rows: Sequence[_drivers.FamilyRow]) -> Verdict:
    if any(value in row.adds for row in reached):
        return "supported"
    return "unsupported" if any(value in row.adds for row in rows) else "unknown"


def _toolkit(value: str, reached: Sequence[_drivers.ToolkitRow], rows: Sequence[_drivers.ToolkitRow]) -> Verdict:
    toolkit = _numbers(value)[:2]
    if len(toolkit) < 2 or toolkit > _numbers(rows[-1].newest):
        return "unknown"
    return "supported" if toolkit <= _numbers(reached[-1].newest) else "unsupported"


def _kernel(value: str, reached: Sequence[_drivers.KernelRow], rows: Sequence[_drivers.KernelRow]) -> Verdict:
    kernel = _numbers(value)[:2]
    if kernel[0] == reached[-1].excludes:
        return "unsupported"
    return "supported" if (3, 0) <= kernel <= _numbers(reached[-1].newest) else "unknown"
