"""What becomes of the objects that components hand to Pulumi's provider: NIM workloads, the Gateway, pull secrets."""

import collections
import functools
from collections.abc import Iterator, Mapping, Sequence

from .._ledger import model as ledger
from .._manifests import bodies, contents
from ..cluster import discovery
from ..data import late, trees
from ..desired import registries
from ..diffs import _yaml, fields, masking
from ..nim import workloads
from ..plans import nim, whole
from ..problems import errors
from ..runs import _pulumi_state, workspace
from . import applied, edits, model


def wanted(plan: whole.Plan) -> Iterator[tuple[str, trees.Tree]]:
    """Each object with its config key. Secrets are tokens."""
    namespaces = {release.namespace for release in plan.releases}
    for key, part in plan.parts.items():
        items = [(key, item) for item in (*part.objects, *part.resources)]
        for workload in part.workloads:
            items.append((workload.key, workload.manifest))
            items += [(service.key, budget) for service in workload.services if (budget := nim.budget(service))]
        namespaces |= {*part.namespace_labels, *(item["metadata"].get("namespace") for _, item in items)}
        yield from ((own_key, {"apiVersion": "v1", **item}) for own_key, item in items)
    for secret in plan.settings.pull_secrets:
        if not secret.login:
            continue
        data = {".dockerconfigjson": registries.docker_config(secret.login)}
        for namespace in sorted(filter(None, namespaces)):
            head = {"apiVersion": "v1", "kind": "Secret", "metadata": {"name": secret.name, "namespace": namespace}}
            yield "pullSecrets", head | {"type": "kubernetes.io/dockerconfigjson", "stringData": data}


def name_of(item: trees.Tree) -> str:
    return bodies.label(item["kind"], item["metadata"]["name"], item["metadata"].get("namespace"))


class Observer:
    def __init__(self, space: workspace.Workspace, served: Mapping[str, discovery.Served]) -> None:
        self._space, self._served = space, served

    def changes(self, plan: whole.Plan, declared: Sequence[ledger.Declared]) -> list[model.ObjectChange]:
        """`declared` are the objects that the stack has. Where nothing changes, it takes about one read for a kind."""
        items = {name_of(item): (key, item) for key, item in wanted(plan)}
        had = {}
        for each in declared:
            place = {"name": each.name, "namespace": each.namespace}
            had[bodies.label(each.kind, each.name, each.namespace)] = {
                "apiVersion": each.api_version,
                "kind": each.kind,
                "metadata": place,
            }
        live = self._read([*had.values(), *(item for _, item in items.values())])
        found = []
        for name, (key, item) in items.items():
            if name in live:
                found.append(self._update(key, item, live[name]))
            elif not (name in had and self._is_in_state(item)):
                found.append(model.ObjectChange(name=name, key=key, action="create", content=_content(item)))
        for name in had:
            if name in live and name not in items:
                # A Secret of ours is made from the config, so nothing is lost with it.
                loses = None if live[name]["kind"] == "Secret" else contents.evident(live[name])
                found.append(model.ObjectChange(name=name, key="", action="delete", loses=loses))
        return [change for change in found if change]

    def _read(self, items: Sequence[trees.Tree]) -> dict[str, trees.Tree]:
        namespaces = collections.defaultdict(set)
        for item in items:
            # Secrets are asked for by name, since a namespace's hold Helm's records.
            selector = f"metadata.name={item['metadata']['name']}" if item["kind"] == "Secret" else ""
            namespaces[item["apiVersion"], item["kind"], selector].add(item["metadata"].get("namespace"))
        live = {}
        for (api_version, kind, selector), places in namespaces.items():
            if served := self._served.get(f"{api_version}/{kind}"):
                place = places.pop() if len(places) == 1 else None
                for found in self._space.cluster.items(served.kind, place, fieldSelector=selector):
                    item = {"apiVersion": api_version, "kind": kind, **found}
                    live[name_of(item)] = item
        return live

    def _update(self, key: str, item: trees.Tree, live: trees.Tree) -> model.ObjectChange | None:
        body = bodies.Body(item, "", self._space.known)
        sent = late.fill(body._late, self._space.known)
        before, after = _body(applied.part_of(live)), _body(sent)
        if before == after:
            return None
        # A field that someone else has changed is no longer the provider's. That is drift, which an update leaves.
        if all(edit.before is None for edit in fields.compare(before, after)) and self._is_in_state(item):
            return None
        # Only the server can tell a field that is removed from one that it fills in again.
        if result := self._tried(sent, live):
            before, after = _body(live), _body(result)
        changed = edits.between(before, after, body, lambda: self._had_no_secret(live))
        if not changed:
            return None
        shown = tuple(edit for edit in changed if workloads.REVISION not in edit.path)
        restarts = len(shown) < len(changed)
        return model.ObjectChange(name=name_of(item), key=key, action="update", fields=shown, restarts=restarts)

    def _tried(self, sent: trees.Tree, live: trees.Tree) -> trees.Tree | None:
        """The object after the provider's write, or None if the server cannot try that yet."""
        manager = applied.manager(live)
        if not manager or late.find(sent):
            return None
        path = next(bodies.places(self._served, sent)).path
        query = {"fieldManager": manager, "force": "true", "dryRun": "All", "fieldValidation": "Strict"}
        try:
            return dict(
                self._space.cluster.call("PATCH", path, sent, query=query, headers={"Content-Type": bodies.APPLY})
            )
        except errors.ClusterError:
            return None

    def _is_in_state(self, item: trees.Tree) -> bool:
        """Whether Pulumi believes that it has applied this already, and so will not write it."""
        stored = self._stored.get(name_of(item))
        return stored is not None and applied.is_stored(_body(late.fill(item, self._space.known)), _body(stored))

    def _had_no_secret(self, live: trees.Tree) -> bool:
        if edits.has_plain_services(live):
            return True
        stored = self._stored.get(name_of(live))
        return stored is not None and not applied.holds_secret(stored)

    @functools.cached_property
    def _stored(self) -> dict[str, trees.Tree]:
        space = self._space
        state = _pulumi_state.read(space._owner, space.project, space._prefix)
        return {name_of(inputs): inputs for inputs in state.objects} if state else {}


def _body(item: trees.Tree) -> trees.Tree:
    return {key: value for key, value in item.items() if key not in ("apiVersion", "kind", "metadata", "status")}


def _content(item: trees.Tree) -> str:
    return _yaml.content(masking.Secrets(()).hide(edits.unstamped({"kind": item["kind"]} | _body(item))))
