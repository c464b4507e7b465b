"""Stands in for Pulumi's random plugin, for RandomPassword alone, where that cannot be downloaded."""

import secrets
import string
import sys

from pulumi.provider.experimental import property_value, provider, server


class RandomProvider(provider.Provider):
    async def check_config(self, request: provider.CheckRequest) -> provider.CheckResponse:
        return provider.CheckResponse(inputs=request.new_inputs)

    async def diff_config(self, request: provider.DiffRequest) -> provider.DiffResponse:
        return provider.DiffResponse(changes=False)

    async def configure(self, request: provider.ConfigureRequest) -> provider.ConfigureResponse:
        return provider.ConfigureResponse(accept_secrets=True)

    async def check(self, request: provider.CheckRequest) -> provider.CheckResponse:
        return provider.CheckResponse(inputs=request.new_inputs)

    async def diff(self, request: provider.DiffRequest) -> provider.DiffResponse:
        changed = [key for key, value in request.new_inputs.items() if request.old_state.get(key) != value]
        return provider.DiffResponse(changes=bool(changed), replaces=changed)

    async def create(self, request: provider.CreateRequest) -> provider.CreateResponse:
        length = request.properties["length"].value
        assert isinstance(length, float)
        password = "".join(secrets.choice(string.ascii_letters + string.digits) for _ in range(int(length)))
        result = property_value.PropertyValue(password, is_secret=True)
        return provider.CreateResponse("none", {**request.properties, "result": result})

    async def read(self, request: provider.ReadRequest) -> provider.ReadResponse:
        return provider.ReadResponse(request.resource_id, request.properties, request.inputs)

    async def delete(self, request: provider.DeleteRequest) -> None:
        return None


if __name__ == "__main__":
    server.main(sys.argv[1:], "4.21.4", RandomProvider())
