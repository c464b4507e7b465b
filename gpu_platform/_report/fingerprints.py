"""The fingerprint of a plan, and holding an update to one.

It is `STACK-DIGEST-HINTS`. The digest decides. The hints have a few bits for each subject that changes, which is enough
to say what differs with nothing else at hand. It is made from no secret, since it is posted in the open.
"""

import base64
import re
from collections.abc import Iterator, Mapping

from ..files import cache
from ..problems.findings import Finding
from ..reviews import _fitness
from . import model

VARIABLE = _fitness.APPROVED
_FORM = re.compile(r"([0-9a-f]{6})-([0-9a-f]{24})(?:-((?:[\w-]{8})+))?", re.ASCII)
_REVIEW_AGAIN = "Review the plan again with `gpuctl diff`, and pass the fingerprint that it prints."


def of(stack: str, digests: Mapping[str, str]) -> str:
    hints = "".join(_hint(subject) + _hint(digest) for subject, digest in sorted(digests.items()))
    return "-".join(filter(None, [_tag(stack), cache.fingerprint(stack, digests)[:24], hints]))


def _tag(stack: str) -> str:
    return cache.fingerprint(stack)[:6]


def _hint(text: str) -> str:
    return base64.urlsafe_b64encode(bytes.fromhex(cache.fingerprint(text)[:6])).decode()


def objection(report: model.Report, approved: str, unchanged: list[str]) -> Finding | None:
    """Why the update may not go ahead, if `approved` holds no fingerprint of this plan.

    `approved` may hold those of several stacks. `unchanged` are the subjects that the stack has and that do not change.
    """
    given = re.findall(r"[^\s,]+", approved)
    if report.fingerprint in given or not report.changes:
        return None
    forms = [_FORM.fullmatch(text) for text in given]
    ours = [form for form in forms if form and form[1] == _tag(report.stack)]
    if not given:
        found = "the variable is empty, so nothing is approved"
    elif not all(forms):
        found = "the variable holds text that is not a fingerprint"
    elif not ours:
        found = f"the variable holds no fingerprint of the stack {report.stack}"
    else:
        differences = list(_differences(report, ours[0][3] or "", unchanged)) or ["the fingerprint has been altered"]
        found = "the plan is not the one that was approved:\n    " + "\n    ".join(differences)
    return Finding(id="not-approved", key=VARIABLE, found=found, next_step=_REVIEW_AGAIN)


def _differences(report: model.Report, hints: str, unchanged: list[str]) -> Iterator[str]:
    approved = {hints[at : at + 4]: hints[at + 4 : at + 8] for at in range(0, len(hints), 8)}
    for subject, digest in report.digests.items():
        hint = approved.pop(_hint(subject), None)
        if hint is None:
            yield f"{subject} changes now, and did not in the approved plan"
        elif hint != _hint(digest):
            yield f"{subject} changes in another way than was approved"
    for subject in unchanged:
        if approved.pop(_hint(subject), None):
            yield f"{subject} was approved to change, and no longer does"
    if approved:
        yield f"the approved plan has changes to {len(approved)} more that the stack does not have now"
