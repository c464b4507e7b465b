"""The Kubernetes API as plain dicts, with the logins and proxies that kubectl has."""

import contextlib
import dataclasses
import functools
import json
import math
import os
import re
import threading
import time
import urllib.parse
from collections.abc import Callable, Iterator, Mapping
from typing import TYPE_CHECKING, Any, TypeVar

from ..data import trees
from ..problems import errors

if TYPE_CHECKING:
    # These modules load the official client, which is slow and which some commands do not need.
    from . import _contexts, _sessions

_T = TypeVar("_T")
_REFUSAL_SECONDS = 60
PAGE = 500
_JSON = "application/json"
_METADATA_ONLY = "application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1"


@dataclasses.dataclass(frozen=True)
class Access:
    """How to reach one cluster. The current context is never used."""

    context: str
    # A path or, like the Kubernetes provider's argument, the file's content.
    kubeconfig: str | None = dataclasses.field(default=None, repr=False)

    @property
    def inline(self) -> bool:
        return any(sign in (self.kubeconfig or "") for sign in "\n{")

    @property
    def path(self) -> str:
        return os.path.expanduser(self.kubeconfig or "")  # noqa: PTH111 - it may be empty


@dataclasses.dataclass(frozen=True)
class Kind:
    api_version: str
    plural: str

    def path(self, namespace: str | None = None, name: str | None = None) -> str:
        steps = [*(["namespaces", namespace] if namespace else []), self.plural, *([name] if name else [])]
        root = "apis" if "/" in self.api_version else "api"
        return f"/{root}/{self.api_version}/" + "/".join(urllib.parse.quote(step, safe="") for step in steps)


class Client:
    def __init__(self, access: Access) -> None:
        self.access = access
        # A command that works on several stacks changes the environment between them.
        self._environment = dict(os.environ)
        self._context = self._read_context()
        self._current: _sessions.Session | None = None
        self._logging_in = threading.Lock()

    @functools.cached_property
    def api(self) -> Any:
        """The official client, for calls of your own."""
        import kubernetes

        from . import _sessions

        return kubernetes.client.ApiClient(_sessions.configuration(self._context, self._context.user))

    def address(self, path: str, query: Mapping[str, str | int]) -> tuple[str, dict[str, str]]:
        """Return a call's URL, and the headers that authenticate it."""
        return self._url(path, query), {name.lower(): value for name, value in self._session().headers.items()}

    def _url(self, path: str, query: Mapping[str, str | int | list[str]]) -> str:
        encoded = urllib.parse.urlencode(query, doseq=True, quote_via=urllib.parse.quote)
        url = f"{self._context.server}{path}"
        return f"{url}?{encoded}" if query else url

    def _read_context(self) -> "_contexts.Context":
        from . import _contexts

        content, paths = (self.access.kubeconfig, None) if self.access.inline else (None, self.access.path)
        return _contexts.find(self.access.context, content=content, paths=paths, environment=self._environment)

    def _session(self, rejected: "_sessions.Session | None" = None) -> "_sessions.Session":
        """Return the session. It is renewed if its credential has expired, or if the server has just rejected it."""
        from . import _sessions

        with self._logging_in:
            if rejected and self._current is rejected:
                # Someone may have logged in again. A context that leads elsewhere by now is not followed.
                with contextlib.suppress(errors.RefusedError):
                    if (renewed := self._read_context()).server == self._context.server:
                        self._context = renewed
                self._current = _sessions.start(self._context, self._environment, rejected)
            elif not self._current or self._current.credential.has_expired:
                self._current = _sessions.start(self._context, self._environment)
            return self._current

    def _logged_in(self, attempt: Callable[["_sessions.Session"], _T]) -> _T:
        """Make the attempt. After a 401, log in again and make one more."""
        session = self._session()
        try:
            return attempt(session)
        except errors.ClusterError as error:
            if error.status != 401:
                raise
        return attempt(self._session(rejected=session))

    def send(
        self,
        method: str,
        path: str,
        body: Any = None,
        *,
        query: Mapping[str, str | int] | None = None,
        headers: Mapping[str, str] | None = None,
        timeout: float = 60,
    ) -> Any:
        """Return the open response of a successful call, or raise ClusterError."""
        import urllib3

        from . import _sessions

        def attempt(session: _sessions.Session) -> Any:
            try:
                response = session.pools.request(
                    method,
                    self._url(path, query or {}),
                    body=None if body is None else _encoded(body),
                    headers=session.headers | {"Accept": _JSON, "Content-Type": _JSON, **(headers or {})},
                    timeout=urllib3.Timeout(connect=10, read=timeout),
                    retries=_sessions.retries(method, path),
                    preload_content=False,
                )
                if response.status < 300:
                    return response
                answer = _status_of(response)
            except urllib3.exceptions.HTTPError as error:
                raise self._unreachable(getattr(error, "reason", error)) from None
            message = f"{method} {path}: {answer['message']}"
            if response.status == 401:
                message += f". Log in again for the context {self.access.context!r}"
            raise errors.ClusterError(message, response.status, answer)

        return self._logged_in(attempt)

    def _unreachable(self, reason: object) -> errors.ClusterError:
        server = re.sub(r"//[^/]*@", "//", self._context.server)
        return errors.ClusterError(f"Cannot reach the cluster of context {self.access.context!r} at {server}: {reason}")

    def call(self, method: str, path: str, body: Any = None, **options: Any) -> Any:
        import urllib3

        try:
            return json.loads(self.send(method, path, body, **options).data)
        except (urllib3.exceptions.HTTPError, ValueError) as error:
            raise errors.ClusterError(f"{method} {path}: the answer was cut or not JSON: {error}") from None

    def _unless_absent(self, method: str, path: str, body: Any = None, **options: Any) -> Any:
        try:
            return self.call(method, path, body, **options)
        except errors.ClusterError as error:
            if error.status != 404:
                raise
            return None

    def get(self, kind: Kind, name: str, namespace: str | None = None) -> Any:
        """Return the object, or None if it or its kind does not exist."""
        return self._unless_absent("GET", kind.path(namespace, name))

    def items(
        self, kind: Kind, namespace: str | None = None, *, metadata_only: bool = False, **selectors: str
    ) -> Iterator[trees.Tree]:
        """Yield every object, reading a page at a time. A kind that does not exist yields none."""
        path, query = kind.path(namespace), {"limit": str(PAGE), **selectors}
        headers = {"Accept": _METADATA_ONLY} if metadata_only else {}
        page = self._unless_absent("GET", path, query=query, headers=headers)
        seen: set[tuple[str | None, str]] = set()
        while page:
            yield from (item for item in page["items"] or [] if not seen or _identity(item) not in seen)
            if not (rest := page["metadata"].get("continue")):
                return
            seen.update(map(_identity, page["items"] or []))
            try:
                # Half a list must not pass for a whole one, so here a 404 is an error.
                page = self.call("GET", path, query=query | {"continue": rest}, headers=headers)
            except errors.ClusterError as error:
                if error.status != 410:
                    raise
                # The pages have expired. Like client-go, ask for the whole list at once.
                page = self.call("GET", path, query=selectors, headers=headers)

    def apply(self, kind: Kind, body: trees.Tree, manager: str = "gpu-platform") -> Any:
        """Server-side apply, taking over the fields that `body` names."""
        return self.call(
            "PATCH",
            kind.path(body["metadata"].get("namespace"), body["metadata"]["name"]),
            body,
            query={"fieldManager": manager, "force": "true"},
            headers={"Content-Type": "application/apply-patch+yaml"},
        )

    def patch(self, kind: Kind, target: trees.Tree, change: trees.Tree, subresource: str = "") -> Any:
        """Merge `change` into the object that `target` names, if it still exists."""
        path = kind.path(target["metadata"].get("namespace"), target["metadata"]["name"])
        return self._unless_absent(
            "PATCH",
            f"{path}/{subresource}".rstrip("/"),
            change,
            headers={"Content-Type": "application/merge-patch+json"},
        )

    def delete(self, kind: Kind, name: str, namespace: str | None = None, **options: Any) -> None:
        self._unless_absent("DELETE", kind.path(namespace, name), options or None)


def wait(look: Callable[[], _T | None], *, seconds: float, failure: Callable[[], str]) -> _T:
    """Poll until `look` returns something, and return that. Raise PlatformError after `seconds`.

    An API server that is unreachable or busy is waited for too. So is one that begins to refuse us, for a short time,
    because that happens while it starts and while a token is being renewed.
    """
    deadline, pause = time.monotonic() + seconds, 0.05
    refusals_end = -math.inf
    while True:
        outage, is_refused = "", False
        try:
            if found := look():
                return found
        except errors.ClusterError as error:
            outage, is_refused = f" {error}", error.status in (401, 403)
            if not _may_pass(error) or (is_refused and time.monotonic() > refusals_end):
                raise
        if not is_refused:
            refusals_end = time.monotonic() + _REFUSAL_SECONDS
        if time.monotonic() > deadline:
            raise errors.PlatformError(f"Gave up after {seconds:g} seconds: {failure()}{outage}")
        time.sleep(pause)
        pause = min(pause * 1.3, 3)


def _may_pass(error: errors.ClusterError) -> bool:
    """Return whether the same call may succeed later."""
    return not error.status or error.status in (401, 403, 429) or error.status >= 500


def _identity(item: trees.Tree) -> tuple[str | None, str]:
    return item["metadata"].get("namespace"), item["metadata"]["name"]


def _encoded(body: Any) -> bytes:
    """Encode JSON that is also YAML, as a server-side apply needs. YAML has no surrogate pairs, so emoji stay raw."""
    text = json.dumps(body, ensure_ascii=False)
    return re.sub(r"[\x7f-\uffff]", lambda match: f"\\u{ord(match[0]):04x}", text).encode()


def _status_of(response: Any) -> trees.Tree:
    bare = {"message": f"status {response.status}"}
    try:
        return {**bare, **json.loads(response.data)}
    except (ValueError, TypeError):
        return bare
