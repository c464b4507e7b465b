"""A GPU platform as Pulumi components. They wire the decisions of `gpu_platform` to resources, and decide nothing.

The wheel installs this package as `gpu_platform_components`, so its own imports are relative.
"""

import atexit
import gc
import importlib
import typing

# Imports and charts make millions of objects and hardly a cycle. Searching them for garbage, during the run and again
# at its end, took a tenth of a preview.
gc.set_threshold(200_000)
atexit.register(gc.freeze)

if typing.TYPE_CHECKING:
    from .platform import GpuPlatform
    from .target import Target
else:

    def __getattr__(name: str) -> object:
        # The process that runs the steps imports this package too, and needs neither.
        if module := {"GpuPlatform": ".platform", "Target": ".target"}.get(name):
            return getattr(importlib.import_module(module, __name__), name)
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


__all__ = ["GpuPlatform", "Target"]
