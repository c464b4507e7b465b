"""Installs one of conda-forge's Pythons: install_python.py VERSION FOLDER."""

import asyncio
import os
import sys

import rattler


async def install(version: str, folder: str) -> None:
    channel = os.environ.get("GPU_PLATFORM_CONDA_CHANNEL", "conda-forge")
    packages = await rattler.solve([channel], [f"python={version}"], virtual_packages=rattler.VirtualPackage.detect())
    await rattler.install(packages, folder, show_progress=False)


asyncio.run(asyncio.wait_for(install(*sys.argv[1:]), timeout=900))
# rattler's threads may still touch Python objects, and would crash an interpreter that is shutting down:
# https://github.com/PyO3/pyo3-async-runtimes/issues/40
os._exit(0)
