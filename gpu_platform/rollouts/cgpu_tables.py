"""A node against cGPU's four compatibility tables."""

import re
from collections.abc import Mapping
from typing import Literal

from .. import catalog
from ..data import trees, versions

Verdict = Literal["supported", "unsupported", "unknown"]


def judge(cgpu: str, facts: Mapping[str, str | None]) -> dict[str, Verdict]:
    """`facts` has the node's `driver`, `family`, `toolkit` and `kernel`, where they are known."""
    page = catalog.page("cgpu")
    verdicts: dict[str, Verdict] = {}
    for table, rule in {"driver": _driver, "family": _family, "toolkit": _toolkit, "kernel": _kernel}.items():
        reached = [row for row in page[table] if versions.parse(row["since"]) <= versions.parse(cgpu)]
        value = facts.get(table)
        verdicts[table] = rule(value, reached, page[table]) if value and cgpu in page["versions"] else "unknown"
    return verdicts


def _numbers(text: str) -> tuple[int, ...]:
    match = re.match(r"v?([\d.]*\d)", text)
    return tuple(int(part) for part in match[1].split(".") if part) if match else (0,)


def _driver(value: str, reached: list[trees.Tree], rows: list[trees.Tree]) -> Verdict:
    driver, series = _numbers(value), reached[-1]["series"]
    if driver[0] not in series:
        return "unsupported" if driver[0] in rows[-1]["series"] else "unknown"
    newest = series[driver[0]]
    return "supported" if not newest or (len(driver) > 1 and driver <= _numbers(newest)) else "unknown"


def _family(value: str, reached: list[trees.Tree], rows: list[trees.Tree]) -> Verdict:
    if any(value in row["adds"] for row in reached):
        return "supported"
    return "unsupported" if any(value in row["adds"] for row in rows) else "unknown"


def _toolkit(value: str, reached: list[trees.Tree], rows: list[trees.Tree]) -> Verdict:
    toolkit = _numbers(value)[:2]
    if len(toolkit) < 2 or toolkit > _numbers(rows[-1]["newest"]):
        return "unknown"
    return "supported" if toolkit <= _numbers(reached[-1]["newest"]) else "unsupported"


def _kernel(value: str, reached: list[trees.Tree], rows: list[trees.Tree]) -> Verdict:
    kernel = _numbers(value)[:2]
    if kernel[0] == reached[-1].get("excludes"):
        return "unsupported"
    return "supported" if (3, 0) <= kernel <= _numbers(reached[-1]["newest"]) else "unknown"
