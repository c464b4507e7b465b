import importlib

import pulumi
from pulumi import dynamic

# The steps that most updates have. The official Kubernetes client and pydantic are among their imports.
_STEPS = (".namespace", "._facts", ".password_claim", ".restarts")


class StartupProvider(dynamic.ResourceProvider):
    serialize_as_secret_always = False

    def configure(self, req: dynamic.ConfigureRequest) -> None:
        # Pulumi calls this under the lock with which it loads steps.
        for name in _STEPS:
            importlib.import_module(name, __package__)


class Startup(dynamic.Resource, module="gpu-platform", name="Startup"):
    """Makes the engine start the process that runs the steps, so that it loads while the guards run.

    It is a read, and it reads nothing. No cluster is involved, and there is nothing to create or delete.
    """

    def __init__(self) -> None:
        super().__init__(StartupProvider(), "steps", {}, pulumi.ResourceOptions(id="steps"))
