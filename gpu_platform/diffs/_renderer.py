"""Rendering one release as its next update would, and marking what must not be shown of the result."""

import dataclasses
import re
from collections.abc import Callable, Mapping
from typing import Any

import yaml

from ..charts import _flaws, rendering, store
from ..data import late, trees
from ..problems import errors, findings
from ..releases import changes
from . import _forms, _traces, masking, objects

Objects = dict[str, trees.Tree]


class Renderer:
    def __init__(self, change: changes.Change, setting: rendering.Setting) -> None:
        self._change, self._release = change, change.prepared.release
        revision = change.history.latest.revision + 1 if change.history else 1
        self._setting = dataclasses.replace(setting, upgrade=bool(change.history), revision=revision)
        self.secrets = masking.Secrets.of(change)
        # With the secrets.
        self.values: trees.Tree = late.fill(change.prepared.values, change.known)

    def manifest(self) -> tuple[str, Objects]:
        """The text and its objects, hooks included. Raise RefusedError if the chart does not render."""
        change = self._change
        try:
            text = self._text(self.values, change.prepared.chart)
            return text, objects.parse(text, self._release.namespace)
        except (errors.ToolError, yaml.YAMLError) as error:
            if not late.holds_secret(change.prepared.values):
                raise self._unrenderable(self.secrets.scrub(str(error))) from None
            swapped = _traces.with_look_alikes(change.prepared.values, change.known)
            raise self._unrenderable(_traces.masked_failure(str(error), self.render, swapped, self.secrets)) from None

    def render(self, values: trees.Tree, chart: store.Stored | None = None) -> Objects:
        """The objects that other values would give. An error may quote a secret."""
        return objects.parse(self._text(values, chart or self._change.prepared.chart), self._release.namespace)

    def _text(self, values: trees.Tree, chart: store.Stored) -> str:
        try:
            manifest = rendering.render(self._release, chart, values, self._setting)
        except errors.ToolError:
            if self._change.history or not self._setting.access:
                raise
            # It may look up a kind that an earlier release of this update brings.
            manifest = rendering.render(self._release, chart, values, dataclasses.replace(self._setting, access=None))
        if flaws := list(_flaws.in_manifest(manifest)):
            raise errors.ToolError("; ".join(flaws))
        return manifest

    def marked(self, new: Objects) -> Objects:
        """Render again to learn which leaves are random, and which are made from a secret, by whatever route."""
        if not new:
            return new
        change = self._change
        stand_ins = {token: f"other{index}" for index, token in enumerate(late.find(change.prepared.values))}

        def volatile(leaf: Any) -> Any:
            return leaf if late.find(leaf) else masking.Volatile()

        passes: list[tuple[Mapping[late.Token, str], Callable[[Any], Any]]] = [
            ({**stand_ins, **change.known}, volatile)
        ]
        if secret := {token: text for token, text in stand_ins.items() if token.is_secret}:
            passes.append(({**change.known, **secret}, masking.Hidden))
        is_traced = True
        for known, mark in passes:
            try:
                other = self.render(late.fill(change.prepared.values, known))
            except (errors.ToolError, yaml.YAMLError):
                is_traced = False
                continue  # the chart checks that value; its own text is still hidden wherever it shows
            new = {name: masking.where_different(item, other.get(name, item), mark) for name, item in new.items()}
        return {name: self.secrets.hide(item, guess=not is_traced) for name, item in new.items()}

    def marked_as_recorded(self, old: Objects) -> Objects:
        """The same for the record's objects, where a secret has left the values or its text does not give it away."""
        if not old or not self._change.history:
            return old
        record, secrets = self._change.history.baseline, self.secrets
        recorded = changes._recorded_secrets_by_path(record)
        if all(_forms.is_distinct(text) and text == trees.get(self.values, path) for path, text in recorded.items()):
            return {name: secrets.hide(item) for name, item in old.items()}

        def swap(path: trees.Path, leaf: Any) -> Any:
            return _traces.look_alike(leaf) if path in recorded else leaf

        traces = _traces.find(self.render, record.values, trees.map_leaves(record.values, swap))
        # Another version of the chart may have used a value that this one ignores.
        guess = traces is None or record.version != self._change.prepared.chart.content.version
        return {
            name: secrets.hide(_traces.hide(name, item, traces or set()), guess=guess) for name, item in old.items()
        }

    def _unrenderable(self, reason: str) -> errors.RefusedError:
        release = self._release
        # A chart that checks the form of a value rejects its token too.
        is_pending = any(token not in self._change.known for token in late.find(reason))
        next_step = "Correct the value that the chart names."
        if is_pending:
            next_step = "Do nothing. That value is known only during the update."
        finding = findings.Finding(
            id="render",
            severity="warning" if is_pending else "error",
            key=f"{release.key}.values",
            found=f"{release.chart.name} {release.chart.version} does not render: "
            + re.sub(r"\s+", " ", late.describe(reason))[:1000],
            allowed="values that the chart's templates and schema accept",
            next_step=next_step,
        )
        return errors.RefusedError([finding])
