"""From settings to what should be in the cluster. No chart, cluster or secret is needed for that."""

import typing

# Released paths, which `_moved` serves at run time.
if typing.TYPE_CHECKING:
    from ..desired import registries, specs

    __all__ = ["registries", "specs"]
