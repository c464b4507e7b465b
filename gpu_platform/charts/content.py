"""A chart's files, from an archive or a folder."""

import dataclasses
import fnmatch
import functools
import json
import pathlib
from collections.abc import Iterator
from typing import Any

import yaml

from ..data import documents, trees
from ..files import archives, cache
from ..problems import errors


@dataclasses.dataclass(frozen=True)
class Content:
    files: archives.Files = dataclasses.field(repr=False)

    @functools.cached_property
    def metadata(self) -> Any:
        # As text, so that version 1.20 stays 1.20.
        return yaml.load(self.files["Chart.yaml"], yaml.CBaseLoader)

    @property
    def name(self) -> str:
        return str(self.metadata["name"])

    @property
    def version(self) -> str:
        return str(self.metadata["version"])

    @functools.cached_property
    def digest(self) -> str:
        return archives.digest(self.files)

    @functools.cached_property
    def defaults(self) -> trees.Tree:
        try:
            return documents._load_values(self.files.get("values.yaml", b"")) or {}
        except (ValueError, yaml.YAMLError) as error:
            reason = str(error).splitlines()[0]
            raise errors.FetchError(
                f"The values.yaml of {self.name} cannot be read: {reason}. Repair the chart."
            ) from None

    @property
    def _schema(self) -> Any:
        try:
            return json.loads(self.files.get("values.schema.json") or b"{}")
        except ValueError:
            raise self._damaged("values.schema.json") from None

    def _damaged(self, file: str) -> errors.FetchError:
        return errors.FetchError(f"The {file} of {self.name} {self.version} cannot be read. Repair the chart.")

    @property
    def all_defaults(self) -> trees.Tree:
        return trees.merge({key: chart.all_defaults for key, chart in self._nested()}, self.defaults)

    @functools.cached_property
    def subcharts(self) -> list["Content"]:
        found = []
        for name, data in self.files.items():
            parts = name.split("/")
            if parts[0] == "charts" and parts[2:] == ["Chart.yaml"]:
                found.append(Content(archives.below(self.files, f"charts/{parts[1]}/")))
            elif parts[0] == "charts" and len(parts) == 2 and name.endswith(".tgz"):
                with cache.scratch() as scratch:
                    (scratch / parts[1]).write_bytes(data)
                    found.append(read(scratch / parts[1]))
        return found

    def switches(self, values: trees.Tree) -> trees.Tree:
        """Return the part of `values` that switches subcharts on or off."""
        layers = []
        for entry, subchart in self._dependencies():
            layers += [trees.nest({path: _switch(values, path)}) for path in _conditions(entry)]
            layers += [{"tags": {tag: on}} for tag, on in _tags(entry, values).items()]
            key = entry.get("alias", subchart.name)
            if nested := subchart.switches(values.get(key) or {}):
                layers.append({key: nested})
        return trees.merge(*layers)

    def crds(self, values: trees.Tree) -> Iterator[trees.Tree]:
        """Yield what Helm would install from the crds/ folders of this chart and its enabled subcharts."""
        for name in sorted(self.files):
            if name.startswith("crds/") and name.endswith((".yaml", ".yml", ".json")):
                try:
                    yield from documents.load_manifests(self.files[name])
                except (ValueError, yaml.YAMLError):
                    raise self._damaged(name) from None
        values = trees.merge(self.defaults, values)
        for entry, subchart in self._dependencies():
            switches = (_switch(values, path) for path in _conditions(entry))
            tags = _tags(entry, values).values()
            if next((switch for switch in switches if switch is not None), any(tags) or not tags):
                yield from subchart.crds(values.get(entry.get("alias", subchart.name)) or {})

    def _nested(self) -> Iterator[tuple[str, "Content"]]:
        """Yield each subchart, with the key that its values are under."""
        return ((entry.get("alias", subchart.name), subchart) for entry, subchart in self._dependencies())

    def _dependencies(self) -> Iterator[tuple[trees.Tree, "Content"]]:
        declared = {entry["name"]: entry for entry in self.metadata.get("dependencies") or []}
        return ((declared.get(subchart.name, {}), subchart) for subchart in self.subcharts)


def _tags(dependency: trees.Tree, values: trees.Tree) -> dict[str, bool]:
    """Return the dependency's tags that are set. They decide where no condition does."""
    given = {tag: trees.get(values, ["tags", tag]) for tag in dependency.get("tags") or ()}
    return {tag: is_on for tag, is_on in given.items() if isinstance(is_on, bool)}


def _conditions(dependency: trees.Tree) -> list[str]:
    return str(dependency.get("condition", "")).replace(",", " ").split()


def _switch(values: trees.Tree, path: str) -> bool | None:
    value = trees.get(values, path)
    return value if isinstance(value, bool) else None


def read(path: pathlib.Path) -> Content:
    if path.is_dir():
        try:
            files = _read_folder(path)
        except OSError as error:
            raise archives._unreadable(error) from None
    else:
        packed = archives.read(path)
        files = archives.below(packed, next(iter(packed), "").split("/")[0] + "/")
    content = Content(files)
    try:
        _ = content.name, content.version
    except (KeyError, TypeError, yaml.YAMLError):
        raise errors.FetchError(f"{path} is not a chart: it needs a Chart.yaml with a name and a version.") from None
    return content


def _read_folder(folder: pathlib.Path) -> dict[str, bytes]:
    ignore = folder / ".helmignore"
    lines = ignore.read_text(errors="replace").splitlines() if ignore.is_file() else []
    patterns = [line.strip() for line in [".git/", *lines] if line.strip() and line[0] not in "#!"]

    def ignored(path: pathlib.Path) -> bool:
        for pattern in patterns:
            rooted = "/" in pattern.rstrip("/")
            subject = path.relative_to(folder).as_posix() if rooted else path.name
            if fnmatch.fnmatchcase(subject, pattern.strip("/")) and (path.is_dir() or pattern[-1] != "/"):
                return True
        return False

    files = {}
    for parent, folders, names in archives._walk(folder, follow_links=True):
        folders[:] = [name for name in folders if not ignored(pathlib.Path(parent, name))]
        for path in (pathlib.Path(parent, name) for name in names):
            if path.is_file() and not ignored(path):
                files[path.relative_to(folder).as_posix()] = path.read_bytes()
    return files
