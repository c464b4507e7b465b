"""NIM workloads: their manifests, and whether they work."""

import typing

# Released paths, which `_moved` serves at run time.
if typing.TYPE_CHECKING:
    from ..reviews import nim_observation as observation

    __all__ = ["observation"]
