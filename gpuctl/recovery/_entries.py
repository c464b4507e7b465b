"""Putting back into an exported state what the cluster shows to be the stack's, and taking out what is gone."""

import copy
import json
import uuid
from collections.abc import Callable, Mapping

from gpu_platform._ledger import model
from gpu_platform.data import trees
from gpu_platform.nvcf import passwords
from gpu_platform.runs import _pulumi_state

from .. import state

PASSWORD = "random:index/randomPassword:RandomPassword"
PASSWORD_CLAIM = "pulumi-python:dynamic/gpu-platform:PasswordClaim"
_PASSWORD_PARENT = "gpu-platform:index:NvcfDependencies"
# As in `components.nvcf_dependencies`, and as the provider fills them in. A difference would replace the password.
_PASSWORD_INPUTS = {"length": 32, "special": False}
_PASSWORD_OUTPUTS = {
    "__meta": json.dumps({"schema_version": "3"}, separators=(",", ":")),
    "id": "none",
    **dict.fromkeys(("lower", "upper", "number", "numeric"), True),
    **dict.fromkeys(("minLower", "minUpper", "minNumeric", "minSpecial"), 0),
}


def resources(exported: trees.Tree) -> list[trees.Tree]:
    return list(trees.get(exported, "deployment.resources", []))


def is_in_cluster(entry: trees.Tree) -> bool:
    """Return whether the entry is a release or an object that the stack's own Kubernetes provider manages."""
    return f"::{state._PROVIDER}::cluster::" in entry.get("provider", "")


def objects(exported: trees.Tree) -> list[model.Declared]:
    found = []
    for entry in filter(is_in_cluster, resources(exported)):
        _, version, kind = entry["type"].split(":")
        namespace, _, name = entry.get("id", "").rpartition("/")
        if name and entry["type"] != state._RELEASE:
            place = {"api_version": version.removeprefix("core/"), "namespace": namespace or None}
            kinds = entry["urn"].split("::")[2]
            found.append(model.Declared(**place, kind=kind, name=name, type=kinds, protect=bool(entry.get("protect"))))
    return found


def is_object(entry: trees.Tree, declared: model.Declared) -> bool:
    return bool(entry["urn"].split("::")[2] == declared.type and entry.get("id") == declared.id)


def without(exported: trees.Tree, unwanted: Callable[[trees.Tree], bool]) -> trees.Tree:
    result = copy.deepcopy(exported)
    result["deployment"]["resources"] = [entry for entry in resources(result) if not unwanted(entry)]
    return state.mended(result, add=(), drop=())


def with_objects(exported: trees.Tree, taken: Mapping[model.Declared, str | None]) -> trees.Tree:
    """Return the state with a bare entry for each object, which the next update fills in.

    `taken` maps each object to its field manager.
    """
    result = without(exported, lambda entry: any(is_object(entry, each) for each in taken))
    provider = next(entry for entry in resources(result) if entry["urn"].endswith(f"::{state._PROVIDER}::cluster"))
    for each, manager in taken.items():
        metadata = trees.nest({"name": each.name, "namespace": each.namespace})
        inputs = {"apiVersion": each.api_version, "kind": each.kind, "metadata": metadata}
        # Under another manager, the provider would conflict with the fields that it set before.
        outputs = inputs | trees.nest({"__fieldManager": manager})
        _add(result, each.type, each.id, provider, id=each.id, inputs=inputs, outputs=outputs, protect=each.protect)
    return result


def lacking_passwords(exported: trees.Tree, deployed: Mapping[str, str]) -> dict[str, str]:
    """Return the deployed passwords that the state lacks or holds wrongly, going by the marks that it keeps."""
    names = {state._name(entry) for entry in resources(exported) if entry["type"] == PASSWORD}
    marks: dict[str, str] = next((e["inputs"]["marks"] for e in resources(exported) if e["type"] == PASSWORD_CLAIM), {})
    return {
        name: text
        for name, text in deployed.items()
        if name not in names or marks.get(name, passwords.mark(text)) != passwords.mark(text)
    }


def with_passwords(exported: trees.Tree, given: Mapping[str, str], *, protect: bool) -> trees.Tree:
    if not given:
        return exported
    result = without(
        exported, lambda e: e["type"] == PASSWORD_CLAIM or (e["type"] == PASSWORD and state._name(e) in given)
    )
    about = {"version": (version := _pulumi_state.RANDOM_PLUGIN)}
    name = f"default_{version.replace('.', '_')}"
    provider = next((each for each in resources(result) if each["urn"].endswith(f":providers:random::{name}")), None)
    if not provider:
        provider = _add(
            result, "pulumi:providers:random", name, None, id=str(uuid.uuid4()), inputs=about, outputs=about
        )
    for name, text in given.items():
        outputs = _PASSWORD_INPUTS | _PASSWORD_OUTPUTS | {"result": state._secret(text)}
        fields = {"id": "none", "inputs": _PASSWORD_INPUTS, "outputs": outputs, "protect": protect}
        _add(result, f"{_PASSWORD_PARENT}${PASSWORD}", name, provider, **fields)
    return result


def root(exported: trees.Tree) -> trees.Tree:
    return next(entry for entry in resources(exported) if entry["type"] == state._STACK)


def _add(exported: trees.Tree, kinds: str, name: str, provider: trees.Tree | None, **fields: object) -> trees.Tree:
    stack = root(exported)["urn"]
    entry = {"urn": "::".join([*stack.split("::")[:2], kinds, name]), "type": kinds.rpartition("$")[2], "custom": True}
    links = {"parent": stack, "provider": f"{provider['urn']}::{provider['id']}"} if provider else {}
    exported["deployment"]["resources"].append(made := entry | links | fields)
    return made
