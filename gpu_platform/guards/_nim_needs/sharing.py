"""Volumes that the pods which mount them cannot all have at once."""

import collections
from collections.abc import Sequence

from ...cluster import _scheduling
from ...nim import _demands
from ...problems import _wording
from ...problems.findings import Finding
from . import placement, volumes
from . import room as rooms
from .scene import Lacks, Scene

_Users = Sequence[_demands.Demand]
# Why the pods would not all run, and whether that is certain.
_Trouble = tuple[str, bool] | None


def unshared(scene: Scene) -> Lacks:
    """Prevent pods from waiting forever for a volume that only one pod or one node can mount."""
    claims, provisioners = volumes.claims(scene), volumes.provisioners(scene)
    room = rooms.Room(scene) if scene.supplies else None
    for name, users in _users(scene).items():
        claim, most = claims.get(name), sum(user.most_pods for user in users)
        ours = [user for user in users if user.key.startswith("nim.") and not scene.deployed.runs(user)]
        if not claim or not ours or most < 2 or {"ReadWriteMany", "ReadOnlyMany"} & {*claim.modes}:
            continue
        trouble: _Trouble = None
        if "ReadWriteOncePod" in claim.modes:
            mode, trouble = "ReadWriteOncePod", ("only one can", sum(user.fewest_pods for user in users) > 1)
        elif "ReadWriteOnce" in claim.modes:
            mode, trouble = "ReadWriteOnce", _on_one_node(room, users, provisioners.get(claim.storage_class))
        if not trouble:
            continue
        reason, is_certain = trouble
        blamed = min(ours, key=lambda user: (scene.keeps(user), -user.most_pods))
        names = _wording.listed(user.name for user in users)
        count = f"up to {most}" if any(user.most_pods > user.fewest_pods for user in users) else most
        what = f"the volume of the cache {blamed.cache}" if blamed.cache else f"the volume claim {name}"
        finding = Finding(
            id="nim-unshared-volume",
            severity="error" if is_certain else "warning",
            key=scene.key(blamed, "storage.nimCache", "cache") if blamed.cache else scene.key(blamed, "storage.pvc"),
            found=f"{what} is {mode}, {count} pods of {names} would mount it, and {reason}",
            next_step="Use a cache or a claim that is ReadWriteMany. "
            "An existing one cannot change its access mode, so add a new one.",
            subject=f"{scene.namespace}/{name}:{most}",
        )
        yield blamed, finding


def _users(scene: Scene) -> dict[str, list[_demands.Demand]]:
    """Return the services that will mount each claim, other people's included. A cache's Job has ended by then."""
    ours = {*(each.id for each in scene.services), *scene.situation._facts.workloads.services}
    live = scene.deployed.demands.values()
    others = [each for each in live if not each.is_cache and each.namespace == scene.namespace and each.id not in ours]
    users = collections.defaultdict(list)
    for service in (*scene.services, *others):
        if service.most_pods and (claim := (scene.cache_of(service) or service).claim):
            users[claim].append(service)
    return users


def _on_one_node(room: rooms.Room | None, users: _Users, provisioner: str | None) -> _Trouble:
    """Say why the pods of these services may not all run on one node, and whether that is certain."""
    is_enforced = not volumes.is_one_of("files", provisioner)
    is_spread = any(user.group_size > 1 for user in users)
    for user in users:
        if any(_selects(user, "podAntiAffinity", other) for other in _beside(user, users)):
            return "their anti-affinity keeps them on different nodes", is_enforced
    if not room:
        return ("a multi-node service is meant for several nodes", False) if is_spread else None

    first, *others = {user.shape: room.usable(user) for user in users}.values()
    common = [first[name] for name in sorted(set(first).intersection(*others))]
    fewest, most = _devices(users, "fewest_pods"), _devices(users, "most_pods")
    if not any(rooms.holds(room.offered(node), fewest) for node in common):
        hope = next(filter(None, (room.hope(node, fewest) for node in common)), None) or room.growth
        reason = f"no node that they may all use has {placement.spell(fewest)}" if fewest else "no node suits them all"
        return (f"{reason}. However, {hope}", False) if hope and not is_spread else (reason, is_enforced)
    if not any(rooms.holds(room.offered(node), most) for node in common):
        return f"at their most, no node that they may all use has {placement.spell(most)}", False

    is_held = volumes.is_one_of("local", provisioner) or all(_stays_with_others(user, users) for user in users)
    if len(set(first).union(*others)) > 1 and is_enforced and not is_held:
        return "nothing keeps the scheduler from putting them on different nodes, where only the first starts", False
    return None


def _devices(users: _Users, count: str) -> dict[str, float]:
    total: dict[str, float] = collections.defaultdict(float)
    for user in users:
        for name, amount in user.devices.items():
            total[name] += amount * getattr(user, count)
    return {name: amount for name, amount in total.items() if amount}


def _beside(user: _demands.Demand, users: _Users) -> _Users:
    """Return the services whose pods always run beside one of this service's, if it has an affinity."""
    if "affinity" not in user.placement:
        return []
    return [other for other in users if other is not user or user.fewest_pods > 1]


def _stays_with_others(user: _demands.Demand, users: _Users) -> bool:
    """Tell whether a service follows the others' pods, or is the one pod that they follow."""
    if any(_selects(user, "podAffinity", other) for other in users):
        return True
    return user.most_pods == 1 and all(_selects(other, "podAffinity", user) for other in users if other is not user)


def _selects(user: _demands.Demand, affinity: str, other: _demands.Demand) -> bool:
    if not (selectors := _scheduling.host_selectors(user.placement, affinity)):
        return False
    labels = dict.fromkeys(("app", "app.kubernetes.io/name", "app.kubernetes.io/instance"), other.name)
    labels |= {"app.kubernetes.io/part-of": "nim-service", **_scheduling.mapping(other.spec, "labels")}
    return any(_scheduling.selects(selector, labels) for selector in selectors)


CHECKS = (unshared,)
