"""One run of the program."""

import pulumi

from components import platform


async def run() -> pulumi.Inputs:
    return platform.GpuPlatform.from_config("platform").outputs
