import asyncio

import pulumi

from gpu_platform.cluster import _awaited, gateways
from gpu_platform.data import late
from gpu_platform.problems import errors
from gpu_platform.settings import gateway as settings

from . import component
from . import target as targets


class Gateway(component.Component):
    """Installs Envoy Gateway and a Gateway for NVCF's routes, or uses a Gateway that exists already."""

    address: pulumi.Output[str]

    def __init__(
        self, name: str, args: settings.Gateway, target: targets.Target, opts: pulumi.ResourceOptions | None = None
    ) -> None:
        super().__init__("Gateway", name, target, opts)
        self._deploy(self._part("gateway", args))

        async def assigned(_: object) -> str:
            if pulumi.runtime.is_dry_run():
                return str(late.GATEWAY_ADDRESS)
            cluster, place, urn = target.workspace.cluster, (args.name, args.namespace), await self.urn.future()
            try:
                with self._narrator.during(urn or "", lambda _: _awaited.of_gateway(cluster, *place)):
                    return await asyncio.to_thread(gateways.await_address, cluster, *place, args.timeout)
            except errors.PlatformError as error:
                raise pulumi.RunError(str(error)) from None

        # The address always depends on the resources, because Pulumi fails a targeted update that drops a dependency.
        made = pulumi.Output.from_input([resource.id for resource in self.resources])
        current = target.workspace.known.get(late.GATEWAY_ADDRESS)
        self.address = made.apply(lambda _: current) if current else made.apply(assigned)
        target.provide({late.GATEWAY_ADDRESS: self.address})
        self._exports["gatewayAddress"] = self.address
        self._finish(address=self.address)
