"""One run's view of the project and the cluster. Everything is fetched or read once."""

import concurrent.futures
import dataclasses
import functools
import os
import pathlib
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import TypeVar

from .._ledger import memory, storage
from ..charts import store
from ..cluster import client, gateways, helm_records, kinds
from ..data import late, trees
from ..desired import specs
from ..plans import compute_plane, control_plane
from ..problems import errors, findings
from ..releases import changes, preparation
from ..settings import gateway, nvcf, stack

_T = TypeVar("_T")
_R = TypeVar("_R")
# It is in the description so that it lasts: a change of `atomic` alone would upgrade the release.
_NOT_ATOMIC = " atomic=false"


class Workspace:
    def __init__(
        self,
        settings: stack.Stack,
        secrets: Mapping[str, str] | None = None,
        project: pathlib.Path | None = None,
        stack_name: str = "",
        *,
        owner: str = "",
    ) -> None:
        """`owner` is the stack as ORGANIZATION/PROJECT/NAME, which is how its ledger names it."""
        self.settings = settings
        self.stack = stack_name
        self._owner = owner or stack_name
        # Whether this run is an update, and not a preview.
        self._is_applying = False
        # False for a project's older copy of the program, which would ignore the keys that came after it.
        self._has_current_program = False
        # What the names of its resources start with, where a program has several platforms.
        self._prefix = ""
        # For a config that names no context: the kubeconfig that the program was given.
        self._given_access: Callable[[], client.Access | None] = lambda: None
        # Releases to install that are known to have no object in the cluster.
        self._vacant: set[str] = set()
        # The name that the stack is known to have registered, whatever Pulumi's state says.
        self._registered: str | None = None
        # The stack's last outputs, for commands that run no review.
        self._outputs: Callable[[], trees.Tree] = dict
        # What is amiss in how the stack's config was put together.
        self._remarks: list[findings.Finding] = []
        self.project = project or pathlib.Path.cwd()
        # The late values that exist before anything is registered.
        self.known = {late.Token("secret", name): value for name, value in (secrets or {}).items()}
        self.histories: dict[str, helm_records.History] = {}
        # Releases that the last update had and Helm has not.
        self.vanished: set[str] = set()
        # By release, what tells its last install from earlier ones.
        self._last_installs: dict[str, str] = {}
        self._names_read: set[str] = set()
        self._prepared: dict[str, preparation.Prepared] = {}
        self._control_plane: tuple[nvcf.Nvcf, specs.Part] | None = None
        self.store = store.Store(self.project, settings, self.known)

    @functools.cached_property
    def access(self) -> client.Access:
        if (cluster := self.settings.cluster) and cluster.context:
            from ..cluster import _contexts

            context, kubeconfig = late.fill([cluster.context, cluster.kubeconfig], self.known)
            if context == _contexts.IN_CLUSTER and not kubeconfig:
                kubeconfig = _contexts.of_pod()
            return client.Access(context, kubeconfig)
        if given := self._given_access():
            return given
        raise errors.invalid(
            "cluster.context",
            found="this key is missing",
            allowed="a context of your kubeconfig; the current one is never assumed",
            next_step="pulumi config set --path cluster.context NAME",
        )

    @functools.cached_property
    def cluster(self) -> client.Client:
        return client.Client(self.access)

    @functools.cached_property
    def kubernetes(self) -> str:
        return str(self.cluster.call("GET", "/version")["gitVersion"])

    @functools.cached_property
    def cluster_uid(self) -> str:
        return str(self.cluster.get(kinds.NAMESPACE, "kube-system")["metadata"]["uid"])

    def learn_control_plane(self, described: trees.Tree) -> None:
        """Take the address and the domain from the `controlPlane` output of another stack."""
        self.known[compute_plane.CONTROL_ADDRESS] = described["address"]
        self.known[compute_plane.CONTROL_DOMAIN] = described["domain"]

    def control_plane(self, args: nvcf.Nvcf) -> specs.Part:
        """Four components share it."""
        if not self._control_plane or self._control_plane[0] != args:
            self._control_plane = args, control_plane.plan(args, self.settings, self.project)
        return self._control_plane[1]

    def gateway_address(self, args: gateway.Gateway) -> str | None:
        """Read the address from the cluster on every run, since state would miss a replaced load balancer."""
        if late.GATEWAY_ADDRESS not in self.known and (
            found := gateways.address(self.cluster, args.name, args.namespace)
        ):
            self.known[late.GATEWAY_ADDRESS] = found
        return self.known.get(late.GATEWAY_ADDRESS)

    def read_histories(self, names: Iterable[str]) -> None:
        unread = set(names) - self._names_read
        self.histories |= helm_records.read(self.cluster, unread)
        self._names_read |= unread

    def forget_histories(self) -> None:
        self.histories, self._names_read = {}, set()

    def prepare(self, releases: Sequence[specs.Release]) -> list[preparation.Prepared]:
        """Fetch the charts. Raise RefusedError naming all that cannot be had."""
        missing = [
            release
            for release in releases
            if release.id not in self._prepared or self._prepared[release.id].release != release
        ]
        self._prepared |= {done.release.id: done for done in in_parallel(self._prepare, missing)}
        return [self._prepared[release.id] for release in releases]

    def decide(self, releases: Sequence[specs.Release]) -> list[changes.Change]:
        if self.settings.gateway:
            self.gateway_address(self.settings.gateway)
        self.read_histories(release.name for release in releases)
        return [self._decide(prepared) for prepared in self.prepare(releases)]

    def _decide(self, prepared: preparation.Prepared) -> changes.Change:
        release = prepared.release
        change = changes.decide(
            prepared,
            self.histories.get(release.id),
            self.known,
            vanished=release.id in self.vanished,
            _last_install=self._last_installs.get(release.id, ""),
        )
        if change.action == "install" and not release.stateful and release.id not in self._vacant:
            return dataclasses.replace(change, description=change.description + _NOT_ATOMIC)
        return change

    def _recall(self) -> memory.Memory:
        return memory.recall(storage.read_all(self.cluster), self._owner, self._outputs())

    def _prepare(self, release: specs.Release) -> preparation.Prepared:
        try:
            chart = self.store.get(release.chart)
        except errors.FetchError as error:
            raise errors.RefusedError(
                [
                    findings.Finding(
                        id="chart",
                        key=f"{release.key}.version",
                        found=str(error).rstrip("."),
                        next_step="Correct that, then run `pulumi preview` again.",
                    )
                ]
            ) from None
        return preparation.prepare(release, chart, self.kubernetes, self.settings.mirror)


def _is_atomic(change: changes.Change) -> bool:
    """Whether Helm undoes a failure. It undoes an install by uninstalling, objects that were there before included."""
    # Data may already be migrated when a stateful release fails, so that one stays as it is.
    return not change.prepared.release.stateful and not change.description.endswith(_NOT_ATOMIC)


def in_parallel(work: Callable[[_T], _R], items: Sequence[_T]) -> list[_R]:
    """Map `work` over the items in threads. If some are refused, raise all their findings together."""
    with concurrent.futures.ThreadPoolExecutor(max(4, os.cpu_count() or 1)) as pool:
        futures = [pool.submit(work, item) for item in items]
    failures = [future.exception() for future in futures]
    refusals = [failure for failure in failures if isinstance(failure, errors.RefusedError)]
    if refusals:
        raise errors.RefusedError(dict.fromkeys(found for refusal in refusals for found in refusal.findings))
    return [future.result() for future in futures]
