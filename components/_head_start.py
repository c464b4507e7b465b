"""The first moments of the stock program, in which it loads its modules while the engine starts the steps' process.

Otherwise the two would happen in turn, and each takes half a second. Keep this module's own imports light.
"""

import asyncio
import importlib

from pulumi.runtime import sync_await

from gpu_platform.data import trees

from . import _references
from .steps import _startup


def last_outputs() -> trees.Tree:
    """Call it before any other resource is registered."""

    async def ask_engine() -> trees.Tree:
        outputs = await _references.own_outputs()
        _startup.Startup()
        return outputs

    # The SDK sends requests only while the event loop runs, so the imports are made in a thread.
    loading = asyncio.to_thread(importlib.import_module, "._composition", __package__)
    outputs: trees.Tree = sync_await._sync_await(asyncio.gather(ask_engine(), loading))[0]
    return outputs
