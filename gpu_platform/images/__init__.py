"""Container images: finding them in charts, pointing them at a mirror, and asking the mirror for them."""

import typing

# Released paths, which `_moved` serves at run time.
if typing.TYPE_CHECKING:
    from ..charts import mirroring
    from ..operations import inventory

    __all__ = ["inventory", "mirroring"]
