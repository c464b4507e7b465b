"""The Kubernetes API as plain dicts, over the official client's configuration and connections."""

import dataclasses
import json
import os
import pathlib
import re
import time
import urllib.parse
from collections.abc import Callable, Iterator, Mapping
from typing import Any, TypeVar

from ..data import documents, trees
from ..problems import errors

_T = TypeVar("_T")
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
        self.api = _connect(access)

    def address(self, path: str, query: Mapping[str, str | int]) -> tuple[str, dict[str, str]]:
        """A call's URL, and the headers that log it in."""
        _, url, headers, _, _ = self.api.param_serialize(
            "GET", path, query_params=list(query.items()), auth_settings=["BearerToken"]
        )
        return url, headers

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

        url, login = self.address(path, query or {})
        try:
            response = self.api.rest_client.pool_manager.request(
                method,
                url,
                body=None if body is None else _encoded(body),
                headers={**login, "Accept": _JSON, "Content-Type": _JSON, **(headers or {})},
                timeout=urllib3.Timeout(connect=10, read=timeout),
                retries=urllib3.Retry(total=2, backoff_factor=0.2, redirect=False, raise_on_status=False),
                preload_content=False,
            )
        except urllib3.exceptions.HTTPError as error:
            raise errors.ClusterError(
                f"Cannot reach the cluster of context {self.access.context!r} at "
                f"{self.api.configuration.host}: {getattr(error, 'reason', error)}"
            ) from None
        if response.status >= 300:
            answer = _status_of(response)
            raise errors.ClusterError(f"{method} {path}: {answer['message']}", response.status, answer)
        return response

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
        """The object, or None if it or its kind does not exist."""
        return self._unless_absent("GET", kind.path(namespace, name))

    def items(
        self, kind: Kind, namespace: str | None = None, *, metadata_only: bool = False, **selectors: str
    ) -> Iterator[trees.Tree]:
        """Every object, a page at a time. A kind that does not exist has none."""
        query: dict[str, str | int] = {"limit": PAGE, **selectors}
        headers = {"Accept": _METADATA_ONLY} if metadata_only else {}
        page = self._unless_absent("GET", kind.path(namespace), query=query, headers=headers)
        while page:
            yield from page["items"] or []
            if not page["metadata"].get("continue"):
                return
            # Half a list must not pass for a whole one, so here a 404 is an error.
            query["continue"] = page["metadata"]["continue"]
            page = self.call("GET", kind.path(namespace), query=query, headers=headers)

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
    """Poll until `look` returns something. An API server that is briefly away is waited for too."""
    deadline = time.monotonic() + seconds
    pause = 0.05
    while True:
        outage = ""
        try:
            if found := look():
                return found
        except errors.ClusterError as error:
            if error.status and error.status < 500:
                raise
            outage = f" {error}"
        if time.monotonic() > deadline:
            raise errors.PlatformError(f"Gave up after {seconds:g} seconds: {failure()}{outage}")
        time.sleep(pause)
        pause = min(pause * 1.3, 3)


def _encoded(body: Any) -> bytes:
    """JSON that is YAML too, as a server-side apply reads it. YAML has no surrogate pairs, so an emoji stays raw."""
    text = json.dumps(body, ensure_ascii=False)
    return re.sub(r"[\x7f-\uffff]", lambda match: f"\\u{ord(match[0]):04x}", text).encode()


def _status_of(response: Any) -> trees.Tree:
    bare = {"message": f"status {response.status}"}
    try:
        return {**bare, **json.loads(response.data)}
    except (ValueError, TypeError):
        return bare


def _connect(access: Access) -> Any:
    import kubernetes
    from kubernetes.config import kube_config

    place = "the secret kubeconfig" if access.inline else access.kubeconfig
    place = place or os.environ.get("KUBECONFIG") or str(pathlib.Path.home() / ".kube/config")
    try:
        content = documents.load(access.kubeconfig or "") if access.inline else None
        merged = content or kube_config.KubeConfigMerger(place).config
        names = [entry["name"] for entry in merged["contexts"]] if merged else []
        if access.context in names:
            configuration = kubernetes.client.Configuration()
            kube_config.KubeConfigLoader(merged, active_context=access.context, config_base_path=None).load_and_set(
                configuration
            )
            return kubernetes.client.ApiClient(configuration)
    except Exception as error:
        # The loader raises many types, and their text may quote a credential.
        raise errors.invalid(
            "cluster.kubeconfig",
            found=f"{place} cannot be loaded ({type(error).__name__})",
            allowed="a kubeconfig that kubectl accepts",
            next_step=f"see what `kubectl --context {access.context} version` says",
        ) from None
    raise errors.invalid(
        "cluster.context",
        found=f"found {access.context!r}, which is not in {place}",
        allowed=", ".join(names) or "a context of that kubeconfig, which has none",
        next_step='correct it or set cluster.kubeconfig; for the sandbox, run: eval "$(gpuctl sandbox env)"',
    )
