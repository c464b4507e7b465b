"""Asking the API server what it would say to a write, and reading its reply."""

import dataclasses
import re
from collections.abc import Mapping
from typing import Any, Literal

from ..data import trees
from ..problems import errors
from . import client

Outcome = Literal["accepted", "exists", "absent", "invalid", "denied", "unknown"]
Verdict = Literal["rejected", "unchecked", "dropped"]

_ADMISSION = re.compile(r"admission webhook .* denied the request|ValidatingAdmissionPolicy .* denied request")
# A patch that cannot be decoded is quoted with the whole live object, secrets and all.
_QUOTED_OBJECT = re.compile(r'Invalid value: "(?:[^"\\]|\\.)*": ')
_AFTERTHOUGHT = "some validation rules were not checked"
_UNKNOWN_FIELD = re.compile(r'unknown field \\"(.*?)\\"')


@dataclasses.dataclass(frozen=True)
class Cause:
    # The field as the server spells it, or an empty string if it names none.
    field: str
    message: str


@dataclasses.dataclass(frozen=True)
class Reply:
    """The API server's reply. `invalid` concerns the object alone; `denied` comes from admission control."""

    outcome: Outcome
    causes: tuple[Cause, ...] = ()
    # Fields that the server would drop.
    dropped: tuple[str, ...] = ()

    @property
    def message(self) -> str:
        return "; ".join(cause.message for cause in self.causes)

    @property
    def by_policy(self) -> bool:
        return bool(_ADMISSION.search(self.message))

    def below(self, field: str) -> "Reply":
        """Return this reply as if it were about the object at that field."""
        causes = tuple(Cause(cause.field.removeprefix(f"{field}."), cause.message) for cause in self.causes)
        return Reply(self.outcome, causes, tuple(name.removeprefix(f"{field}.") for name in self.dropped))


@dataclasses.dataclass(frozen=True, kw_only=True)
class Objection:
    """A dry run's objection to one object. It holds no secret, so it is safe to show."""

    verdict: Verdict
    # The release that writes the object, or the config key of an object of our own.
    owner: str
    # As `Kind name`.
    name: str
    key: str
    reason: str
    # Whether the error of the update itself would quote a secret, which Pulumi would then store in the clear.
    quotes_secret: bool = False


def dry_run(
    cluster: client.Client,
    method: str,
    path: str,
    body: trees.Tree,
    content_type: str = "application/json",
    query: Mapping[str, str] | None = None,
) -> Reply:
    options = {"dryRun": "All", **(query or {})}
    try:
        response = cluster.send(method, path, _as_json(body), query=options, headers={"Content-Type": content_type})
    except errors.ClusterError as error:
        return of(error)
    response.drain_conn()
    return Reply("accepted", dropped=tuple(_UNKNOWN_FIELD.findall(response.headers.get("Warning", ""))))


def _as_json(body: trees.Tree) -> Any:
    """Turn whole floats into integers. Helm prints a large number as 1e+06, and Go sends that on as an integer."""
    return trees.map_leaves(body, lambda _, leaf: int(leaf) if isinstance(leaf, float) and leaf.is_integer() else leaf)


def of(error: errors.ClusterError) -> Reply:
    message = str(error.answer.get("message", error))
    whole = (Cause("", message),)
    if _ADMISSION.search(message) or error.status == 403:
        return Reply("denied", whole)
    if error.answer.get("reason") == "AlreadyExists":
        return Reply("exists", whole)
    if error.status == 404:
        return Reply("absent", whole)
    # Server-side apply reports a wrong type as an error of its own.
    is_invalid = error.status in (400, 413, 422) or "failed to create typed patch object" in message
    if not is_invalid or "does not support dry run" in message:
        return Reply("unknown", whole)
    causes = map(_cause, trees.get(error.answer, "details.causes", []))
    return Reply("invalid", tuple(cause for cause in causes if _AFTERTHOUGHT not in cause.message) or whole)


def _cause(entry: trees.Tree) -> Cause:
    field, message = entry.get("field", ""), entry.get("message", "")
    if field == "patch":
        return Cause("", _QUOTED_OBJECT.sub("", message, count=1))
    return Cause("" if field == "<nil>" else field, message)
