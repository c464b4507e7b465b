import importlib

import pulumi
from pulumi import dynamic

# What nearly every update's steps need. The official Kubernetes client and pydantic are among their imports.
_MODULES = ("cluster._sessions", "_ledger.storage", "nvcf.passwords", "operations.restarts")


class StartupProvider(dynamic.ResourceProvider):
    serialize_as_secret_always = False

    def configure(self, req: dynamic.ConfigureRequest) -> None:
        # Pulumi loads no other step's provider meanwhile, so no two threads import the same module.
        for name in _MODULES:
            importlib.import_module(f"gpu_platform.{name}")


class Startup(dynamic.Resource, module="gpu-platform", name="Startup"):
    """Makes the engine start the process that runs the steps, so that it loads while the guards run.

    It is a read, and it reads nothing. No cluster is involved, and there is nothing to create or delete.
    """

    def __init__(self) -> None:
        super().__init__(StartupProvider(), "steps", {}, pulumi.ResourceOptions(id="steps"))
