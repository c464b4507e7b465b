"""A reply in the user's terms: which setting it is about, with nothing secret in it."""

import dataclasses
import functools
import re
from collections.abc import Iterator
from typing import Any

from ..charts import rendering
from ..cluster import _replies
from ..data import late, trees
from ..diffs import _traces, masking, objects
from ..runs import workspace
from . import blame, writes

_QUOTED = re.compile(r'(?:Invalid|Unsupported|Duplicate) value: (?:"((?:[^"\\]|\\.)*)"|([^:"]*[{\[].*[}\]])(?=: |$))')
_JSON_TYPES = ("array", "boolean", "integer", "null", "number", "object", "string")
# What only repeats the object's kind, the field or its type.
_PADDING = re.compile(r'^.* cannot be handled as a \w+: |^Invalid value: "\w+": (?=.* must be of type)|\S* ?in body ')
_LONGEST = 500


@dataclasses.dataclass(frozen=True)
class Reader:
    space: workspace.Workspace
    write: writes.Write

    def objections(self, reply: _replies.Reply, *, certain: bool) -> Iterator[_replies.Objection]:
        causes = () if reply.outcome == "exists" else reply.causes
        for cause in causes:
            places = blame.suspects(self.write.item, cause)
            leaves = [leaf for place in places if isinstance(leaf := trees.get(self.write.item, place), str)]
            is_pending = writes.STAND_IN in cause.message or bool(late.find(leaves))
            leaks = self._quotes_secret(cause, reply)
            if is_pending and not leaks:
                yield self._objection("unchecked", None, "it holds a value that only the update will know")
            elif certain and not is_pending:
                path = blame.setting(self._config, self.write.item, places)
                yield self._objection("rejected", path, self._say(cause), leaks=leaks)
            else:
                yield self._objection("unchecked", None, self._say(cause), leaks=leaks)
        for field in reply.dropped:
            if path := self._raw_value(blame.locate(self.write.item, field)):
                yield self._objection("dropped", path, field)

    def _objection(
        self, verdict: _replies.Verdict, path: trees.Path | None, reason: str, *, leaks: bool = False
    ) -> _replies.Objection:
        texts = trees.spell(path) if path else self.write.key, self.write.name, reason
        key, name, reason = (late.describe(self._secrets._forms.mask_distinct(text)) for text in texts)
        return _replies.Objection(
            verdict=verdict, owner=self.write.owner, name=name, key=key, reason=reason[:_LONGEST], quotes_secret=leaks
        )

    def _quotes_secret(self, cause: _replies.Cause, reply: _replies.Reply) -> bool:
        # A patch that cannot be decoded is quoted whole, with the live object.
        if reply.outcome == "invalid" and self.write.before and not cause.field:
            return self._holds_secret or self.write.item.get("kind") == "Secret"
        return self._holds_secret and self._masked(cause, cause.message) != cause.message

    def _masked(self, cause: _replies.Cause, message: str) -> str:
        """The server's own checks name a field and put values in quotes. A policy may say anything."""
        forms = self._secrets._forms
        message = forms.mask_distinct(message)
        if not self._holds_secret:
            return message
        return forms.mask_quoted(message) if cause.field else forms.mask_words(message)

    def _raw_value(self, place: trees.Path) -> trees.Path | None:
        """The key under `values` that a chart hands through to this place, unless it is one of the chart's own."""
        change, path = self.write.change, blame.setting(self._config, self.write.item, [place])
        start = (*self.write.key.split("."), "values")
        if not change or not path or path[: len(start)] != start or path[-1:] != place[-1:]:
            return None
        is_declared = path[len(start) :] in dict(blame.nodes(change.prepared.chart.content.all_defaults))
        return None if is_declared else path

    def _say(self, cause: _replies.Cause) -> str:
        # A changed pod is answered with a diff of its whole spec.
        message = _PADDING.sub("", cause.message).partition("\n  core.PodSpec")[0]
        if quoted := _QUOTED.match(message):
            if quoted[2]:
                message = message.replace(quoted[2], "...")
            elif quoted[1] and self._may_be_secret(quoted[1]):
                message = message.replace(f'"{quoted[1]}"', late.MASK)
        return ": ".join(filter(None, [cause.field, " ".join(self._masked(cause, message).split())])).rstrip(".")

    def _may_be_secret(self, text: str) -> bool:
        """A template can turn a secret into anything, and can look one up."""
        given = self.write.change.prepared.values if self.write.change else self._settings
        is_plain = text in _JSON_TYPES or any(text in (leaf, *path[-1:]) for path, leaf in trees.leaves(given))
        return not is_plain and (self.write.item.get("kind") == "Secret" or late.holds_secret(given))

    @functools.cached_property
    def _holds_secret(self) -> bool:
        forms = self._secrets._forms
        leaves = (leaf for _, leaf in trees.leaves([self.write.item, self.write.before]))
        return any(forms.is_in(leaf) or forms.may_be_in(leaf, only_whole=self._derived is not None) for leaf in leaves)

    @functools.cached_property
    def _derived(self) -> list[str] | None:
        """Return the texts in this object that its chart makes from a secret. None if that cannot be told."""
        if not (change := self.write.change) or not late.holds_secret(change.prepared.values):
            return None
        release, values = change.prepared.release, change.prepared.values
        setting = rendering.Setting(kubernetes=self.space.kubernetes, upgrade=bool(change.history))

        def render(given: trees.Tree) -> dict[str, trees.Tree]:
            return objects.parse(rendering.render(release, change.prepared.chart, given, setting), release.namespace)

        filled, swapped = late.fill(values, change.known), _traces.with_look_alikes(values, change.known)
        traces = _traces.find(render, filled, swapped) if filled != swapped else None
        # This rendering knows less of the cluster, and may lack the object.
        return [leaf for name, _, leaf in traces or () if name == self.write.name and isinstance(leaf, str)] or None

    @functools.cached_property
    def _secrets(self) -> masking.Secrets:
        if self.write.change:
            return masking.Secrets.of(self.write.change, self._derived or ())
        return masking.Secrets(value for token, value in self.space.known.items() if token.is_secret)

    @functools.cached_property
    def _settings(self) -> trees.Tree:
        return self.space.settings.model_dump(by_alias=True, exclude_unset=True, warnings=False)

    @functools.cached_property
    def _config(self) -> dict[trees.Path, Any]:
        """Return the settings that can reach this object. An NVCF release has its own, and its plane's environment."""
        steps = tuple(self.write.key.split("."))
        found: dict[trees.Path, Any] = {}
        for root in (steps, (steps[0], "environment")):
            found |= blame.nodes(late.fill(trees.get(self._settings, root), self.space.known), root)
        return {path: value for path, value in found.items() if value is not None}
