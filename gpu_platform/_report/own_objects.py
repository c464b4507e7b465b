"""What becomes of the objects that components hand to Pulumi's provider: NIM workloads, the Gateway, pull secrets."""

import collections
import json
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from .._ledger import model as ledger
from .._manifests import bodies, contents
from ..cluster import client, discovery
from ..data import late, trees
from ..desired import registries
from ..diffs import _yaml, fields, masking
from ..nim import workloads
from ..plans import nim, whole
from ..problems import errors
from . import model

# Where a spec has free text, which may once have been a secret.
_FREE_TEXT = {"annotations", "args", "command", "env", "labels", "proxy"}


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
    def __init__(
        self, cluster: client.Client, served: Mapping[str, discovery.Served], known: Mapping[late.Token, str]
    ) -> None:
        self._cluster, self._served, self._known = cluster, served, known

    def changes(self, plan: whole.Plan, declared: Sequence[ledger.Declared]) -> list[model.ObjectChange]:
        """`declared` are the objects that the stack has. Where nothing changes, it takes about one read for a kind."""
        items = list(wanted(plan))
        names = {name_of(item) for _, item in items}
        dropped = [
            {
                "apiVersion": each.api_version,
                "kind": each.kind,
                "metadata": {"name": each.name, "namespace": each.namespace},
            }
            for each in declared
            if bodies.label(each.kind, each.name, each.namespace) not in names
        ]
        live = self._read([*(item for _, item in items), *dropped])
        found = [self._change(key, item, live.get(name_of(item))) for key, item in items]
        for name in map(name_of, dropped):
            if name in live:
                # A Secret of ours is made from the config, so nothing is lost with it.
                loses = None if name.startswith("Secret ") else contents.evident(live[name])
                key = "nim" if live[name]["kind"] in workloads.CRDS else ""
                found.append(model.ObjectChange(name=name, key=key, action="delete", loses=loses))
        return [change for change in found if change]

    def _read(self, items: Sequence[trees.Tree]) -> dict[str, trees.Tree]:
        groups = collections.defaultdict(list)
        for item in items:
            # Secrets are asked for by name, since a namespace's hold Helm's records.
            name = item["metadata"]["name"] if item["kind"] == "Secret" else None
            groups[f"{item['apiVersion']}/{item['kind']}", name].append(item)
        live = {}
        for (kind, name), alike in groups.items():
            if kind not in self._served:
                continue
            namespaces = {item["metadata"].get("namespace") for item in alike}
            namespace = namespaces.pop() if len(namespaces) == 1 else None
            selector = {"fieldSelector": f"metadata.name={name}"} if name else {}
            for found in self._cluster.items(self._served[kind].kind, namespace, **selector):  # type: ignore[arg-type]
                item = {"apiVersion": alike[0]["apiVersion"], "kind": alike[0]["kind"], **found}
                live[name_of(item)] = item
        return live

    def _change(self, key: str, item: trees.Tree, live: trees.Tree | None) -> model.ObjectChange | None:
        name = name_of(item)
        if not live:
            return model.ObjectChange(name=name, key=key, action="create", content=_yaml.content(self.marked(item)))
        sent = late.fill(bodies.Body(item, "", self._known)._late, self._known)
        before, after = _body(_applied_part(live)), _body(sent)
        if before == after:
            return None
        # Only the server can tell a field that is removed from one that it fills in again.
        if result := self._tried(sent, live):
            before, after = _body(live), _body(result)
        edits = list(fields.compare(*self._masked(item, live, before, after)))
        shown = tuple(edit for edit in edits if workloads.REVISION not in edit.path)
        if not edits:
            return None
        return model.ObjectChange(name=name, key=key, action="update", fields=shown, restarts=len(shown) < len(edits))

    def marked(self, item: trees.Tree) -> trees.Tree:
        """To be shown, without the marks that we put on it."""
        plain = {key: item[key] for key in ("apiVersion", "kind")} | _body(item)
        plain = trees.map_leaves(plain, lambda path, leaf: None if path[-1] == workloads.REVISION else leaf)
        return masking.Secrets(()).hide(_without_empty_annotations(trees._without_nulls(plain)))

    def _tried(self, sent: trees.Tree, live: trees.Tree) -> trees.Tree | None:
        """The object after the provider's write, or None if the server cannot try that yet."""
        entry = _pulumis_entry(live)
        if not entry or late.find(sent):
            return None
        path = next(bodies.places(self._served, sent)).path
        query = {"fieldManager": entry["manager"], "force": "true", "dryRun": "All", "fieldValidation": "Strict"}
        try:
            return dict(self._cluster.call("PATCH", path, sent, query=query, headers={"Content-Type": bodies.APPLY}))
        except errors.ClusterError:
            return None

    def _masked(
        self, item: trees.Tree, live: trees.Tree, before: trees.Tree, after: trees.Tree
    ) -> tuple[trees.Tree, trees.Tree]:
        needed = late.find(item)
        texts = [text for token, text in self._known.items() if token.is_secret and token in needed]
        secrets = masking.Secrets(texts, [item["metadata"]["name"]])
        secret_fields = bodies.Body(item, "", self._known).secret_fields
        may_have_secrets = not _is_known_to_be_plain(live)

        def hide_new(path: trees.Path, leaf: Any) -> Any:
            return (
                masking.Hidden(leaf)
                if bodies._field(path) in secret_fields and secrets._forms.may_be_in(leaf)
                else leaf
            )

        def hide_old(path: trees.Path, leaf: Any) -> Any:
            is_free_text = isinstance(leaf, str) and path[-1] != "name" and not _FREE_TEXT.isdisjoint(path)
            is_suspect = bodies._field(path) in secret_fields or (may_have_secrets and is_free_text)
            return masking.Hidden(leaf) if is_suspect and path[-1] != "name" else leaf

        kind = {"kind": item["kind"]}
        old, new = trees.map_leaves(before, hide_old), trees.map_leaves(after, hide_new)
        return secrets.hide(kind | old), secrets.hide(kind | new)


def _body(item: trees.Tree) -> trees.Tree:
    return {key: value for key, value in item.items() if key not in ("apiVersion", "kind", "metadata", "status")}


def _without_empty_annotations(node: Any) -> Any:
    if isinstance(node, list):
        return [_without_empty_annotations(item) for item in node]
    if not isinstance(node, dict):
        return node
    return {
        key: _without_empty_annotations(value) for key, value in node.items() if (key, value) != ("annotations", {})
    }


def _pulumis_entry(live: trees.Tree) -> trees.Tree | None:
    for entry in trees.get(live, "metadata.managedFields", []):
        if entry["manager"].startswith("pulumi") and entry["operation"] == "Apply":
            return dict(entry)
    return None


def _applied_part(live: trees.Tree) -> trees.Tree:
    """The fields that Pulumi's provider has set, without the server's defaults and what others have added."""
    entry = _pulumis_entry(live)
    if not entry or live["kind"] == "Secret":
        return live
    return dict(_owned(live, entry["fieldsV1"]))


def _owned(node: Any, field_set: trees.Tree) -> Any:
    """Kubernetes writes a field as `f:NAME`, and an item of a list as `k:KEYS`. What has neither is owned whole."""
    names = {key[2:]: inner for key, inner in field_set.items() if key.startswith("f:")}
    if names and isinstance(node, dict):
        return {name: _owned(value, names[name]) for name, value in node.items() if name in names}
    keyed = [(json.loads(key[2:]), inner) for key, inner in field_set.items() if key.startswith("k:")]
    if not (keyed and isinstance(node, list)):
        return node
    items = []
    for item in node:
        items += [_owned(item, inner) for keys, inner in keyed if keys.items() <= item.items()]
    return items


def _is_known_to_be_plain(live: trees.Tree) -> bool:
    """A service's revision is a digest of its spec with secrets as tokens, so a live spec with that digest has none."""
    services = workloads.Workload("", _applied_part(live) | {key: live[key] for key in ("kind", "metadata")}).services

    def is_plain(service: workloads.Service) -> bool:
        annotations = {
            key: text for key, text in service.spec.get("annotations", {}).items() if key != workloads.REVISION
        }
        spec = _without_empty_annotations(service.spec | {"annotations": annotations})
        return bool(trees.get(nim._stamped(spec), ["annotations", workloads.REVISION]) == service.revision)

    return bool(services) and all(map(is_plain, services))
