"""Released import paths that have moved. Each gives the very module that its new path gives."""

import importlib
import importlib.machinery
import sys
import types

NEW_PATHS = {
    "archives": "files.archives",
    "cache": "files.cache",
    "changes": "releases.changes",
    "credentials": "data.credentials",
    "documents": "data.documents",
    "downloads": "files.downloads",
    "errors": "problems.errors",
    "findings": "problems.findings",
    "idle": "data.idle",
    "images.inventory": "operations.inventory",
    "images.mirroring": "charts.mirroring",
    "late": "data.late",
    "memo": "plans.memo",
    "nim.observation": "reviews.nim_observation",
    "observation": "reviews.observation",
    "offline": "reviews.offline",
    "ordering": "releases.ordering",
    "plans.registries": "desired.registries",
    "plans.specs": "desired.specs",
    "preparation": "releases.preparation",
    "quantities": "data.quantities",
    "review": "reviews.review",
    "schemas": "data.schemas",
    "trees": "data.trees",
    "upgrade_paths": "catalog.upgrade_paths",
    "versions": "data.versions",
    "workspace": "runs.workspace",
}


class Finder:
    def find_spec(self, name: str, *_: object) -> importlib.machinery.ModuleSpec | None:
        package, _dot, path = name.partition(".")
        if package != __package__ or path not in NEW_PATHS:
            return None
        return importlib.machinery.ModuleSpec(name, self)  # type: ignore[arg-type]  # importlib.abc is slow to import

    def create_module(self, _spec: importlib.machinery.ModuleSpec) -> None:
        return None

    def exec_module(self, module: types.ModuleType) -> None:
        new_path = NEW_PATHS[module.__name__.partition(".")[2]]
        sys.modules[module.__name__] = importlib.import_module(f"{__package__}.{new_path}")
