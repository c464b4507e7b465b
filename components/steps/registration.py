import dataclasses
from typing import NotRequired, TypedDict, cast

import pulumi
from pulumi import dynamic

from gpu_platform.cluster import client
from gpu_platform.registration import api, identity, routes
from gpu_platform.settings import nvcf
from gpu_platform.tools import programs

from . import base

# The API cannot change these, so a change replaces the registration.
_FIXED = ("clusterName", "region", "ncaId")
_ROUTE = ("url", "domain", "adminToken", "controlContext", "controlKubeconfig", "context", "kubeconfig")


class _Inputs(base._Reach, TypedDict):
    clusterName: str
    region: str
    ncaId: str
    adopt: bool
    # How to reach the control plane: through its gateway, or else through its cluster's API server.
    url: str | None
    domain: str
    adminToken: str | None
    controlContext: str | None
    controlKubeconfig: str | None
    # Outputs.
    clusterId: str | None
    clusterGroupId: str | None


class _Noted(TypedDict):
    """Outputs that say which keys the control plane has. Older state lacks `sent`."""

    identity: str
    sent: NotRequired[identity._Sent]


class RegistrationProvider(dynamic.ResourceProvider):
    """Only `diff` runs in a preview, and it never calls the control plane."""

    def create(self, props: base.Props) -> dynamic.CreateResult:
        inputs = cast(_Inputs, props)
        with base.plain_errors():
            who = _discover(inputs, None)
            record = _registrar(inputs).register(inputs["clusterName"], inputs["region"], who, adopt=inputs["adopt"])
        outputs = {"clusterId": record["clusterId"], "clusterGroupId": record["clusterGroupId"]}
        return dynamic.CreateResult(record["clusterId"], {**props, **outputs, **_noted(who)})

    def diff(self, _id: str, _olds: base.Props, _news: base.Props) -> dynamic.DiffResult:
        if replaces := [key for key in _FIXED if _olds[key] != _news[key]]:
            # The new record would be refused for having the old one's keys.
            return dynamic.DiffResult(changes=True, replaces=replaces, delete_before_replace=True)
        if base._has_moved(_olds, _news) or any(_olds.get(key) != _news.get(key) for key in _ROUTE):
            return dynamic.DiffResult(changes=True)
        # The API never returns keys, so they are compared with those that we last sent.
        with base.plain_errors():
            return dynamic.DiffResult(changes=bool(_new_keys(cast(_Noted, _olds), cast(_Inputs, _news))))

    def update(self, _id: str, _olds: base.Props, _news: base.Props) -> dynamic.UpdateResult:
        with base.plain_errors():
            if who := _new_keys(cast(_Noted, _olds), cast(_Inputs, _news)):
                _registrar(cast(_Inputs, _news)).rotate_keys(_id, who)
        kept = {key: _olds[key] for key in ("clusterGroupId", "identity", "sent") if key in _olds}
        return dynamic.UpdateResult(_news | kept | {"clusterId": _id} | (dict(_noted(who)) if who else {}))

    def read(self, id_: str, props: base.Props) -> dynamic.ReadResult:
        with base.plain_errors():
            return dynamic.ReadResult(id_ if _registrar(cast(_Inputs, props)).read(id_) else "", props)

    def delete(self, _id: str, _props: base.Props) -> None:
        with base.plain_errors():
            _registrar(cast(_Inputs, _props)).delete(_id)


def _discover(props: _Inputs, olds: _Noted | None) -> identity.Identity:
    found = identity.discover(base.connect(props))
    digest, sent = (olds.get("identity"), olds.get("sent")) if olds else (None, None)
    if warning := identity._doubt(found, digest, sent):
        programs.report(warning)
    return found


def _new_keys(olds: _Noted, news: _Inputs) -> identity.Identity | None:
    return identity._replacement(_discover(news, olds), olds["identity"], olds.get("sent"))


def _noted(who: identity.Identity) -> _Noted:
    return {"identity": who.digest, "sent": identity._record(who)}


def _registrar(props: _Inputs) -> api.Registrar:
    if url := props.get("url"):
        route = routes.through_gateway(url)
    else:
        assert props["controlContext"]
        control = client.Access(props["controlContext"], props.get("controlKubeconfig"))
        route = routes.through_api_server(base._client(base._renewed(control)))
    return api.Registrar(route, props["domain"], props["ncaId"], props.get("adminToken"))


@dataclasses.dataclass(frozen=True, kw_only=True)
class ControlPlane:
    domain: pulumi.Input[str]
    # How to reach its cluster. It is not needed where `nvca.registrar.url` is set.
    access: client.Access | None = None
    # Registration comes after these, and is deleted before them.
    resources: tuple[pulumi.Resource, ...] = ()


class Registration(base.Step, module="gpu-platform", name="Registration"):
    """Registers a GPU cluster with the control plane, and keeps its keys there up to date."""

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
        reach = base.access_props(control.access) if control.access else None
        props: _Inputs = {
            **base.access_props(access),
            "clusterName": args.cluster_name,
            "region": (args.region or "").lower(),
            "ncaId": args.nca_id,
            "adopt": adopt,
            "url": args.registrar.url,
            "domain": cast(str, control.domain),
            "adminToken": cast(str | None, admin_token),
            "controlContext": reach["context"] if reach else None,
            "controlKubeconfig": reach["kubeconfig"] if reach else None,
            "clusterId": None,
            "clusterGroupId": None,
        }
        secret = ("kubeconfig", "controlKubeconfig", "adminToken", "domain")
        super().__init__(RegistrationProvider(), "registration", props, opts, secret)
