"""Putting one write to the API server, in a cluster that lacks what the update has yet to make."""

import dataclasses
import re
from collections.abc import Collection, Mapping

from .._manifests import bodies
from ..charts import surveys
from ..cluster import _crd_decisions, _helm_marks, _replies, client, discovery, observed
from ..data import trees
from . import blame, crds, probes, writes

# Where an object is tried whose own namespace does not exist yet.
_BORROWED = "default"
_POD_TEMPLATE = client.Kind("v1", "podtemplates")
_MERGE_PATCH = "application/merge-patch+json"


@dataclasses.dataclass(frozen=True, kw_only=True)
class Outlook:
    """The cluster as it is, and what the update will add before an object is written."""

    cluster: client.Client
    served: Mapping[str, discovery.Served]
    namespaces: Collection[str]
    new_namespaces: Collection[str]
    # CRDs that are new or get another schema, by `group/Kind`.
    definitions: Mapping[str, trees.Tree]
    # Names of what the update changes and admission goes by, such as webhooks, quotas and service accounts.
    gatekeepers: Collection[str]

    def attempt(self, write: writes.Write) -> _replies.Reply | observed.Resource:
        """Return the server's reply; or the object that is in the way, which Helm would refuse to take over."""
        answer = self._attempt(write)
        if write.is_applied and isinstance(answer, _replies.Reply) and answer.dropped:
            unknown = (_replies.Cause(field, "field not declared in schema") for field in answer.dropped)
            return _replies.Reply("invalid", (*(answer.causes if answer.outcome == "invalid" else ()), *unknown))
        return answer

    def _attempt(self, write: writes.Write) -> _replies.Reply | observed.Resource:
        wanted = f"{write.item.get('apiVersion')}/{write.item.get('kind')}"
        crd, entry = self.definitions.get(surveys.kind_of(write.item)), self.served.get(wanted)
        if wanted not in (_crd_decisions.served_kinds(crd) if crd else self.served):
            return self._unserved(write, crd)
        is_namespaced = entry.namespaced if entry else trees.get(crd, "spec.scope") == "Namespaced"
        place = write.namespace if is_namespaced else None
        if place and place not in self.namespaces and place not in self.new_namespaces:
            return _reply("denied", "metadata.namespace", f'there is no namespace "{place}"')
        if write.is_repeated and not self._is_there_first(write, entry, place):
            return _reply("invalid", "metadata.name", "the chart renders it twice, and Helm fails on the second")
        if crd:
            return _ratcheted(write, probes.check(self.cluster, write.body, crd))
        assert entry
        if place and place not in self.namespaces:
            reply = self._create(write, entry.kind, _BORROWED)
            # What that namespace holds and allows says nothing about the object's own.
            return dataclasses.replace(reply, outcome="unknown") if reply.outcome == "denied" else reply
        return self._send(write, entry.kind, place)

    def may_change(self, reply: _replies.Reply) -> bool:
        """Whether admission's denial rests on something that the update changes."""
        return any(re.search(rf"(?<![\w.-]){re.escape(name)}(?![\w.-])", reply.message) for name in self.gatekeepers)

    def _is_there_first(self, write: writes.Write, entry: discovery.Served | None, place: str | None) -> bool:
        """Helm patches an object that exists, however often the chart has it. We may apply a CRD before it."""
        if write.item["kind"] == _crd_decisions.KIND:
            return True
        return bool(entry and self.cluster.get(entry.kind, write.item["metadata"]["name"], place))

    def _unserved(self, write: writes.Write, crd: trees.Tree | None) -> _replies.Reply:
        group, _, kind = surveys.kind_of(write.item).partition("/")
        offered = _crd_decisions.served_kinds(crd) if crd else self.served
        others = sorted(name for name in offered if re.fullmatch(rf"({re.escape(group)}/)?\w+/{re.escape(kind)}", name))
        if not others:
            return _reply("unknown", "", "neither the cluster nor this update has the CRD")
        listed = ", ".join(name.rpartition("/")[0] for name in others)
        return _reply("invalid", "apiVersion", f"{write.item.get('apiVersion')} is not served, only {listed}")

    def _send(self, write: writes.Write, kind: client.Kind, place: str | None) -> _replies.Reply | observed.Resource:
        if write.is_applied and not write.anew:
            path, body = kind.path(place, write.item["metadata"]["name"]), _placed(write.body, place)
            return _replies.dry_run(self.cluster, "PATCH", path, body, bodies.APPLY, bodies.FORCED)
        if write.before and (reply := self._patch(write, kind, place, write.before)).outcome != "absent":
            return reply
        reply = self._create(write, kind, place)
        # A Service that exists is refused for its own ports and address before it is for its name.
        if write.anew or not (reply.outcome == "exists" or "already allocated" in reply.message):
            return reply
        if not (live := self.cluster.get(kind, write.item["metadata"]["name"], place)):
            return reply
        if not _helm_marks.are_on(live, write.owner):
            return observed.resource(write.item["kind"], live)
        return self._patch(write, kind, place, {})

    def _create(self, write: writes.Write, kind: client.Kind, place: str | None) -> _replies.Reply:
        reply = _replies.dry_run(self.cluster, "POST", kind.path(place), _placed(write.body, place))
        if write.item["kind"] == "Pod" and reply.outcome == "denied" and self.may_change(reply):
            # Its service account or class is yet to come, and a template is validated without them.
            body = _placed(write.body, place)
            template = {"metadata": body["metadata"], "template": {key: body.get(key) for key in ("metadata", "spec")}}
            return _replies.dry_run(self.cluster, "POST", _POD_TEMPLATE.path(place), template).below("template")
        if write.anew and reply.causes and all("already allocated" in cause.message for cause in reply.causes):
            return _replies.Reply("accepted")
        return reply

    def _patch(self, write: writes.Write, kind: client.Kind, place: str | None, before: trees.Tree) -> _replies.Reply:
        change = writes.patch(before and _placed(before, place), _placed(write.body, place))
        path = kind.path(place, write.item["metadata"].get("name"))
        return _replies.dry_run(self.cluster, "PATCH", path, change, _MERGE_PATCH)


def _placed(item: trees.Tree, namespace: str | None) -> trees.Tree:
    body = crds.without_descriptions(item) if item["kind"] == _crd_decisions.KIND else item
    return {**body, "metadata": {**body["metadata"], "namespace": namespace}}


def _ratcheted(write: writes.Write, reply: _replies.Reply) -> _replies.Reply:
    """The API server lets an update keep a value that a newer CRD no longer allows."""
    if not write.before or reply.outcome != "invalid":
        return reply
    places = {cause: blame.locate(write.item, cause.field) for cause in reply.causes}
    causes = tuple(cause for cause, at in places.items() if trees.get(write.item, at) != trees.get(write.before, at))
    return _replies.Reply("invalid" if causes else "accepted", causes, reply.dropped)


def _reply(outcome: _replies.Outcome, field: str, message: str) -> _replies.Reply:
    return _replies.Reply(outcome, (_replies.Cause(field, message),))
