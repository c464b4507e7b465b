import dataclasses

import pulumi
from pulumi import dynamic

from gpu_platform.cluster import client
from gpu_platform.registration import api, identity, routes
from gpu_platform.settings import nvcf
from gpu_platform.tools import programs

from . import base

# The API can change none of these.
_FIXED = ("clusterName", "region", "ncaId")
_ROUTE = ("url", "domain", "adminToken", "controlContext", "controlKubeconfig", "context", "kubeconfig")


class RegistrationProvider(dynamic.ResourceProvider):
    """Only `diff` runs in a preview, and it never calls the control plane."""

    def create(self, props: base.Props) -> dynamic.CreateResult:
        with base.plain_errors():
            who = _discover(props, {})
            record = _registrar(props).register(props["clusterName"], props["region"], who, adopt=props["adopt"])
        outputs = {"clusterId": record["clusterId"], "clusterGroupId": record["clusterGroupId"]}
        return dynamic.CreateResult(record["clusterId"], props | outputs | _noted(who))

    def diff(self, _id: str, _olds: base.Props, _news: base.Props) -> dynamic.DiffResult:
        if replaces := [key for key in _FIXED if _olds[key] != _news[key]]:
            # The new record would be refused for having the old one's keys.
            return dynamic.DiffResult(changes=True, replaces=replaces, delete_before_replace=True)
        if base._has_moved(_olds, _news) or any(_olds.get(key) != _news.get(key) for key in _ROUTE):
            return dynamic.DiffResult(changes=True)
        # The API never returns keys, so they are compared with those that we last sent.
        with base.plain_errors():
            return dynamic.DiffResult(changes=bool(_new_keys(_olds, _news)))

    def update(self, _id: str, _olds: base.Props, _news: base.Props) -> dynamic.UpdateResult:
        with base.plain_errors():
            if who := _new_keys(_olds, _news):
                _registrar(_news).rotate_keys(_id, who)
        kept = {key: _olds[key] for key in ("clusterGroupId", "identity", "sent") if key in _olds}
        return dynamic.UpdateResult(_news | kept | {"clusterId": _id} | (_noted(who) if who else {}))

    def read(self, id_: str, props: base.Props) -> dynamic.ReadResult:
        with base.plain_errors():
            return dynamic.ReadResult(id_ if _registrar(props).read(id_) else "", props)

    def delete(self, _id: str, _props: base.Props) -> None:
        with base.plain_errors():
            _registrar(_props).delete(_id)


def _discover(props: base.Props, olds: base.Props) -> identity.Identity:
    found = identity.discover(base.connect(props))
    if doubt := identity._doubt(found, olds.get("identity"), olds.get("sent")):
        programs.report(doubt)
    return found


def _new_keys(olds: base.Props, news: base.Props) -> identity.Identity | None:
    return identity._replacement(_discover(news, olds), olds["identity"], olds.get("sent"))


def _noted(who: identity.Identity) -> base.Props:
    return {"identity": who.digest, "sent": identity._record(who)}


def _registrar(props: base.Props) -> api.Registrar:
    if props.get("url"):
        route = routes.through_gateway(props["url"])
    else:
        control = client.Access(props["controlContext"], props.get("controlKubeconfig"))
        route = routes.through_api_server(client.Client(control))
    return api.Registrar(route, props["domain"], props["ncaId"], props.get("adminToken"))


@dataclasses.dataclass(frozen=True, kw_only=True)
class ControlPlane:
    domain: pulumi.Input[str]
    # Its cluster. Not needed where `nvca.registrar.url` is set.
    access: client.Access | None = None
    # Registration comes after these, and is deleted before them.
    resources: tuple[pulumi.Resource, ...] = ()


class Registration(base.Step, module="gpu-platform", name="Registration"):
    """A GPU cluster's record in the control plane."""

    clusterId: pulumi.Output[str]  # noqa: N815 - Pulumi fills these by name
    clusterGroupId: pulumi.Output[str]  # noqa: N815

    def __init__(
        self,
        args: nvcf.Nvca,
        access: client.Access,
        control: ControlPlane,
        *,
        admin_token: pulumi.Input[str] | None,
        adopt: bool,
        opts: pulumi.ResourceOptions | None = None,
    ) -> None:
        reach = base.access_props(control.access) if control.access else {}
        props = {
            **base.access_props(access),
            "clusterName": args.cluster_name,
            "region": (args.region or "").lower(),
            "ncaId": args.nca_id,
            "adopt": adopt,
            "url": args.registrar.url,
            "domain": control.domain,
            "adminToken": admin_token,
            "controlContext": reach.get("context"),
            "controlKubeconfig": reach.get("kubeconfig"),
            "clusterId": None,
            "clusterGroupId": None,
        }
        secret = ("kubeconfig", "controlKubeconfig", "adminToken", "domain")
        super().__init__(RegistrationProvider(), "registration", props, opts, secret)
