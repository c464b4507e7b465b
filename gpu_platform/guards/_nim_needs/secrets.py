"""Secrets, and keys of them, that a workload's pods would wait for."""

import dataclasses
from collections.abc import Iterator, Mapping

from ... import catalog
from ...cluster import _scheduling
from ...data import late, trees
from ...nim import _demands
from ...problems.findings import Finding
from ...settings import nim
from .scene import Lacks, Scene

_NGC, _HF = "NGC_API_KEY", "HF_TOKEN"
_USUAL = nim.Nim.model_fields["auth_secret"].default


@dataclasses.dataclass(frozen=True)
class _Need:
    key: str
    secret: str
    # It must have one of these, if any are named.
    keys: tuple[str, ...] = ()
    # False where the pod starts without the key, and most likely fails later.
    is_strict: bool = True


def missing_secrets(scene: Scene) -> Lacks:
    """Prevent pods that would never start, because a Secret or a key that they need is missing."""
    if not scene.supplies:
        return
    present, namespace = _present(scene), scene.namespace
    for demand in scene.starting:
        for need in _needs(scene, demand):
            if not need.secret or late.find([need.secret, *need.keys]):
                continue
            if need.secret not in present:
                yield demand, _absent(scene, need)
            elif need.keys and not present[need.secret] & {*need.keys}:
                is_ours = need.secret in scene.brought("Secret", namespace)
                finding = Finding(
                    id="nim-secret",
                    severity="error" if need.is_strict else "warning",
                    key=need.key,
                    found=f"the Secret {namespace}/{need.secret} has no key {need.keys[0]}, so "
                    + ("the pods would not start" if need.is_strict else "the download has no login"),
                    next_step=f"Name a Secret of your own that has {' or '.join(need.keys)} in the spec."
                    if is_ours
                    else f"Add {' or '.join(need.keys)} to that Secret, or name another Secret.",
                    subject=f"{namespace}/{need.secret}:{need.keys[0]}",
                )
                yield demand, finding


def _absent(scene: Scene, need: _Need) -> Finding:
    """Report a missing Secret. A pod starts once its Secret comes, so it is an error only if none is likely to."""
    assert scene.supplies
    namespace, hope = scene.namespace, None
    if maker := scene.installed(catalog.nim_needs().secrets.makers):
        hope = f"{maker} may yet make it"
    elif scene.supplies.namespace_labels is None:
        hope = "the namespace is new"
    create = f"kubectl create secret generic {need.secret} -n {namespace} --from-file={(need.keys or ('KEY',))[0]}=FILE"
    is_login = _NGC in need.keys and need.key.endswith("authSecret")
    return Finding(
        id="nim-secret",
        # NVIDIA's guides have the usual one made by hand, and it cannot be misspelt.
        severity="warning" if hope or need.secret == _USUAL else "error",
        key=need.key,
        found=f"the Secret {need.secret} is not in {namespace}{f' ({hope})' if hope else ''}, "
        "and the pods do not start until it is",
        next_step=f"Set nim.apiKey, or run: {create}" if is_login else create,
        subject=f"{namespace}/{need.secret}",
    )


def missing_pull_secrets(scene: Scene) -> Lacks:
    """Warn that NIM images may fail to pull, because none of their pull secrets exists."""
    if not scene.supplies:
        return
    present = _present(scene)
    for demand in scene.starting:
        path = f"source.{_source(demand)}.pullSecret" if demand.is_cache else "image.pullSecrets"
        given = trees.get(demand.spec, path)
        names = [name for name in (given if isinstance(given, list) else [given]) if name and isinstance(name, str)]
        if names and not present.keys() & names and not late.find(names):
            finding = Finding(
                id="pull-secret",
                severity="warning",
                key=scene.key(demand, path, shared="pullSecrets"),
                found=f"{' or '.join(names)} is not in {scene.namespace}, so NIM images are pulled without a login",
                next_step="Unless the nodes have their own login or the registry needs none, "
                "create the Secret there, or list it under `pullSecrets` with a `login`.",
            )
            yield demand, finding


def _present(scene: Scene) -> Mapping[str, frozenset[str]]:
    """Return the keys that each Secret has, once the update has made its own."""
    assert scene.supplies
    own = {each.name: frozenset([".dockerconfigjson"]) for each in scene.situation.settings.pull_secrets if each.login}
    for name, item in scene.brought("Secret", scene.namespace).items():
        own[name] = frozenset([*_scheduling.mapping(item, "data"), *_scheduling.mapping(item, "stringData")])
    return {**scene.supplies.secrets, **own}


def _source(cache: _demands.Demand) -> str:
    return next((name for name in ("hf", "dataStore") if trees.get(cache.spec, ["source", name])), "ngc")


def _needs(scene: Scene, demand: _demands.Demand) -> Iterator[_Need]:
    """Yield each Secret, with its keys, that the workload's pods read."""
    own = {str(entry.get("name")): entry for entry in _scheduling.entries(demand.spec, "env")}
    path = f"source.{_source(demand)}.authSecret" if demand.is_cache else "authSecret"
    shared = "nim.apiKey" if scene.situation.settings.nim and scene.situation.settings.nim.api_key else "nim.authSecret"
    login = _Need(scene.key(demand, path, shared=shared), demand.text(path))
    replaced: tuple[str, ...] = ()
    if demand.is_cache:
        # Its Job takes the whole Secret, whatever keys that has. A mirror or another endpoint has keys of its own.
        is_ngc = _source(demand) == "ngc" and not demand.text("source.ngc.modelEndpoint")
        keys = (_NGC,) if is_ngc and not own.keys() & {_NGC, "NIM_REPOSITORY_OVERRIDE"} else ()
        yield dataclasses.replace(login, keys=keys, is_strict=False)
    elif _is_from_hugging_face(scene, demand, str(trees.get(own, "NIM_MODEL_NAME.value"))):
        replaced = (_NGC, _HF)
        yield dataclasses.replace(login, keys=(_HF,))
    elif _NGC not in own:
        # Which images take either key shows only in their labels, in the registry.
        takes_either = not demand.is_multi_node and not scene.operator_lacks("eitherKey")
        yield dataclasses.replace(login, keys=(_NGC, _HF) if takes_either else (_NGC,))

    variables = [("env", entry) for name, entry in own.items() if name not in replaced]
    for field in ("initContainers", "sidecarContainers"):
        for container in _scheduling.entries(demand.spec, field):
            variables += [(field, entry) for entry in _scheduling.entries(container, "env")]
    for field, entry in variables:
        reference = _scheduling.mapping(entry, "valueFrom.secretKeyRef")
        if reference.keys() >= {"name", "key"} and not reference.get("optional"):
            yield _Need(scene.key(demand, field), str(reference["name"]), (str(reference["key"]),))


def _is_from_hugging_face(scene: Scene, service: _demands.Demand, model: str) -> bool:
    if service.is_multi_node or scene.operator_lacks("huggingFace"):
        return False
    cache = scene.cache_of(service)
    return late.fill(model, scene.situation.known).startswith("hf://") or bool(cache and _source(cache) != "ngc")


CHECKS = (missing_secrets, missing_pull_secrets)
