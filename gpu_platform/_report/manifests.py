"""Every object that the config declares, as YAML with its secrets masked."""

from collections.abc import Collection, Iterator
from typing import Any

from ..charts import rendering
from ..data import trees
from ..diffs import _renderer, _yaml, fields, masking
from ..problems import errors
from ..releases import changes
from ..reviews import review
from ..runs import workspace
from . import own_objects


def documents(reviewed: review.Review, names: Collection[str], *, with_crds: bool) -> list[str]:
    """Of these releases, or of the whole stack. Raise RefusedError if the charts cannot be had or do not render."""
    grounds = reviewed._grounds
    if not grounds or len(grounds.decided) < len(reviewed.plan.releases):
        raise errors.RefusedError(reviewed.errors)
    decided = [change for change in grounds.decided if not names or change.prepared.release.id in names]

    def render(change: changes.Change) -> list[str]:
        return list(_of_release(change, grounds.setting, with_crds=with_crds))

    found = [document for rendered in workspace.in_parallel(render, decided) for document in rendered]
    if not names:
        own = [*own_objects.wanted(reviewed.plan), *((each.key, each.item) for each in reviewed.plan._manifests)]
        found += [_document(key, _yaml.dump(masking.Secrets(()).hide(item))) for key, item in own]
    return found


def _of_release(change: changes.Change, setting: rendering.Setting, *, with_crds: bool) -> Iterator[str]:
    prepared, renderer = change.prepared, _renderer.Renderer(change, setting)
    _, items = renderer.manifest()
    crds = {name: item for name, item in items.items() if item["kind"] == "CustomResourceDefinition"}
    if with_crds:
        for crd in (*prepared.chart.content.crds(prepared.values), *crds.values()):
            yield _document(prepared.release.id, _yaml.dump(crd))
    for item in renderer.marked({name: item for name, item in items.items() if name not in crds}).values():
        text = _yaml.dump(trees.map_leaves(item, _hide_checksum))
        # A key can hold a secret too.
        yield _document(prepared.release.id, renderer.secrets._forms.mask_distinct(text))


def _hide_checksum(path: trees.Path, leaf: Any) -> Any:
    """It may be that of a Secret which the chart looked up."""
    return masking.Hidden(leaf) if fields.is_checksum(fields.Field(trees.spell(path), None, None)) else leaf


def _document(source: str, text: str) -> str:
    return f"---\n# From {' '.join(source.split())}\n{text}"
