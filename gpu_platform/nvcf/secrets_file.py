"""What NVIDIA's users write by hand into a secrets file, made of tokens."""

from ..data import late, trees
from ..desired import registries
from ..settings import nvcf, stack

SERVICE_PASSWORD = late.Token("generated", "cassandra-service")
SUPERUSER_PASSWORD = late.Token("generated", "cassandra-superuser")


def build(args: nvcf.Nvcf, settings: stack.Stack) -> trees.Tree:
    # Cassandra makes the roles and OpenBao hands out their password, so one value feeds both.
    service_password = args.cassandra.service_password or str(SERVICE_PASSWORD)
    variables = {"DEFAULT_CASSANDRA_PASSWORD": service_password}
    if login := args.sidecar_login or next((s.login for s in settings.pull_secrets if s.login), None):
        variables["NVCF_API_SIDECARS_IMAGE_PULL_SECRET"] = registries.basic_auth(login)
    variables["ADMIN_CLIENT_ID"] = "ncp"
    return trees.nest(
        {
            "cassandra.serviceRolePassword": service_password,
            "cassandra.dbUser.password": args.cassandra.superuser_password or str(SUPERUSER_PASSWORD),
            "openbao.migrations.env": [{"name": name, "value": value} for name, value in variables.items()],
            "api.accountBootstrap.registryCredentials": list(map(_credential, args.function_registries)),
        }
    )


def _credential(registry: nvcf.FunctionRegistry) -> trees.Tree:
    name = registry.name or "-".join([*registry.host.split(".")[:2], *registry.artifact_types]).lower()
    return {
        "registryHostname": registry.host,
        "secret": {"name": name, "value": registries.basic_auth(registry)},
        "artifactTypes": list(registry.artifact_types),
        "tags": list(registry.tags),
        "description": f"{registry.host}, from gpu-platform" if registry.description is None else registry.description,
    }
