"""Editing an exported Pulumi state. Its secrets stay encrypted throughout."""

import copy
import itertools
import json
import uuid
from collections.abc import Collection, Mapping

from gpu_platform.cluster import client
from gpu_platform.data import trees
from gpu_platform.runs import _pulumi_state

from . import project as projects

_RELEASE = _pulumi_state.RELEASE
_STACK = _pulumi_state._STACK
_PROVIDER = _pulumi_state.PROVIDER


def _name(resource: trees.Tree) -> str:
    return str(resource["urn"].rpartition("::")[2])


def _secret(value: trees.Tree | str) -> trees.Tree:
    """Mark a value as Pulumi marks a secret. Pulumi encrypts the plaintext on import."""
    return {"4dabf18193072939515e22adb298388d": "1b47061264138c4ac30d75fd1eb44270", "plaintext": json.dumps(value)}


def _bare(release: str) -> trees.Tree:
    """An entry that no config matches, so the next update upgrades the release and fills it in.

    A refresh before then reads the release's values. Without a secret `__inputs` that has secret `values`, the
    provider would store them in the clear.
    """
    namespace, _, name = release.partition("/")
    inputs = {"namespace": namespace, "name": name, "chart": "unknown", "values": _secret({})}
    return {"id": release, "inputs": inputs, "outputs": inputs | {"__inputs": _secret(inputs)}}


def releases(state: trees.Tree) -> set[str]:
    return set(_pulumi_state.of(state).releases)


def pending(state: trees.Tree) -> list[trees.Tree]:
    return list(trees.get(state, "deployment.pending_operations", []))


def pending_creates(state: trees.Tree) -> dict[str, trees.Tree]:
    return {
        _name(entry["resource"]): entry["resource"]
        for entry in pending(state)
        if _pulumi_state.is_release(entry["resource"]) and entry["type"] == "creating"
    }


def describe(operation: trees.Tree) -> str:
    return f"{operation['type']} {operation['resource']['type'].rpartition(':')[2]} {_name(operation['resource'])}"


def mended(state: trees.Tree, *, add: Collection[str], drop: Collection[str]) -> trees.Tree:
    """Return the state without pending operations, and with these releases added or dropped."""
    result = copy.deepcopy(state)
    deployment = result["deployment"] = result["deployment"] or {}
    resources = [r for r in deployment.get("resources") or [] if not (_pulumi_state.is_release(r) and _name(r) in drop)]
    for name, created in pending_creates(result).items():
        if name in add:
            resources.append(created | _bare(name))
    urns = {resource["urn"] for resource in resources}
    for resource in resources:
        lists = [resource.get("dependencies"), *(resource.get("propertyDependencies") or {}).values()]
        for needed in filter(None, lists):
            needed[:] = [urn for urn in needed if urn in urns]
    deployment["resources"] = resources
    deployment.pop("pending_operations", None)
    return result


def is_empty(state: trees.Tree) -> bool:
    return not trees.get(state, "deployment.resources")


def _can_hold_secrets(state: trees.Tree) -> bool:
    """Older versions of Pulumi give a new stack no state at all, and crash on importing a secret into it."""
    return bool(trees.get(state, "deployment.secrets_providers"))


def protected(state: trees.Tree) -> list[str]:
    return [_name(found) for found in trees.get(state, "deployment.resources", []) if found.get("protect")]


def with_adopted(
    state: trees.Tree, stack: str, access: client.Access, adopted: Mapping[str, bool], outputs: trees.Tree
) -> trees.Tree:
    """Add a bare entry for each release, protected or not. `pulumi import` would store its passwords in the clear."""
    result = copy.deepcopy(state)
    resources = result["deployment"]["resources"] = result["deployment"].get("resources") or []
    stack, project = stack.rpartition("/")[2], projects._name()

    def entry(kind: str, name: str, **fields: object) -> trees.Tree:
        urn = f"urn:pulumi:{stack}::{project}::{kind}::{name}"
        if not (found := next((each for each in resources if each["urn"] == urn), None)):
            resources.append(found := {"urn": urn, "type": kind, "custom": kind != _STACK, **fields})
        return found

    root = entry(_STACK, f"{project}-{stack}")
    root["outputs"] = trees.merge(root.get("outputs") or {}, outputs)
    plugin = _pulumi_state.KUBERNETES_PLUGIN
    # As in `components.target`. With another identifier, the first update would replace every release.
    inputs = {"context": access.context, "clusterIdentifier": "gpu-platform", "version": plugin}
    inputs["kubeconfig"] = "" if access.inline else access.kubeconfig or ""
    provider = entry(_PROVIDER, "cluster", id=str(uuid.uuid4()), inputs=inputs, outputs=inputs, parent=root["urn"])
    for name, protect in adopted.items():
        links = {"parent": root["urn"], "provider": f"{provider['urn']}::{provider['id']}"}
        entry(_RELEASE, name, protect=protect, **_bare(name), **links)
    return result


def _platform_alone(state: trees.Tree) -> trees.Tree:
    """The part of a state that is the platform, without the provider that tells gpuctl the cluster."""

    def is_ours(entry: trees.Tree) -> bool:
        return "gpu-platform:" in entry["urn"].split("::")[2] or f"::{_PROVIDER}::cluster::" in entry.get(
            "provider", ""
        )

    return {"deployment": {"resources": list(filter(is_ours, trees.get(state, "deployment.resources", [])))}}


def _access(state: trees.Tree) -> client.Access | None:
    """What the program last gave its provider. The state must have been exported with its secrets shown."""
    for entry in trees.get(state, "deployment.resources", []):
        if entry["urn"].endswith(f"::{_PROVIDER}::cluster"):
            context, kubeconfig = (_revealed(entry["inputs"].get(name)) for name in ("context", "kubeconfig"))
            return client.Access(context, kubeconfig) if kubeconfig else None
    return None


def _with_login(state: trees.Tree, shown: trees.Tree, today: client.Access) -> trees.Tree:
    """Put today's kubeconfig in place of each older one for that server. `shown` is the state with its secrets."""
    from gpu_platform.cluster import _stored_logins

    result = copy.deepcopy(state)
    entries, readable = (trees.get(each, "deployment.resources", []) for each in (result, shown))
    for entry, plain in zip(entries, readable, strict=True):
        if not (entry["urn"].endswith(f"::{_PROVIDER}::cluster") or "/gpu-platform:" in entry["type"]):
            continue
        for side, key in itertools.product(("inputs", "outputs"), ("kubeconfig", "controlKubeconfig")):
            stored = client.Access(today.context, _revealed(trees.get(plain, [side, key])))
            if _stored_logins.is_renewal(stored, today):
                entry[side][key] = _secret(today.kubeconfig or "")
    return result


def _revealed(value: trees.Tree | str | None) -> str:
    return str(json.loads(value["plaintext"]) if isinstance(value, dict) else value or "")
