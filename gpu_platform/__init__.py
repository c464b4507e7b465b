"""Facts and decisions about the platform. Nothing here imports Pulumi."""

import sys
import typing

from . import _moved

sys.meta_path.append(_moved.Finder())

# Released paths, which `_moved` serves at run time.
if typing.TYPE_CHECKING:
    from .catalog import upgrade_paths
    from .data import credentials, documents, idle, late, quantities, schemas, trees, versions
    from .files import archives, cache, downloads
    from .plans import memo
    from .problems import errors, findings
    from .releases import changes, ordering, preparation
    from .reviews import observation, offline, review
    from .runs import workspace

    __all__ = [
        "archives",
        "cache",
        "changes",
        "credentials",
        "documents",
        "downloads",
        "errors",
        "findings",
        "idle",
        "late",
        "memo",
        "observation",
        "offline",
        "ordering",
        "preparation",
        "quantities",
        "review",
        "schemas",
        "trees",
        "upgrade_paths",
        "versions",
        "workspace",
    ]
