"""From raw config to settings, with every mistake reported in one go."""

import difflib
import json
import pathlib
import re
import typing
from collections.abc import Collection, Iterator, Mapping
from typing import Any

import pydantic
import pydantic_core

from ..data import documents, late, trees
from ..problems import errors, findings
from . import _table, stack

_KINDS = {
    "model_type": "a mapping of settings",
    "dict_type": "a mapping",
    "list_type": "a list",
    "string_type": "text (put it in quotes)",
    "bool_parsing": "true or false",
    "bool_type": "true or false",
    "int_parsing": "a whole number",
    "int_type": "a whole number",
}


def own_keys(config: Mapping[str, Any]) -> trees.Tree:
    """Return our part of a stack's config, without the namespace. A key that has no namespace counts as ours."""
    own: trees.Tree = {}
    for full, value in config.items():
        namespace, _, key = str(full).rpartition(":")
        if namespace in ("", stack.PROJECT):
            if key in own:
                raise errors.invalid(key, found="this key is given twice", next_step="Remove one of the two entries.")
            own[key] = value
        elif key in _table.top_keys() and difflib.get_close_matches(namespace, [stack.PROJECT]):
            raise errors.invalid(
                full,
                found=f"this key is in the namespace {namespace}, so it would be ignored",
                next_step=f"In its place, write {stack.PROJECT}:{key}",
            )
    return own


def read_raw(path: pathlib.Path) -> trees.Tree:
    """Return our keys in a Pulumi.<stack>.yaml, with secrets still encrypted."""
    return raw_of(documents.read_mapping(path), path)


def raw_of(document: trees.Tree, path: pathlib.Path) -> trees.Tree:
    config = document.get("config")
    if not isinstance(config, dict) and (config or own_keys(document).keys() & set(_table.top_keys())):
        raise errors.invalid(
            "config",
            found=f"{path} has no `config` mapping",
            next_step="Move the settings under `config:`, as in any Pulumi stack file.",
        )
    return own_keys(as_pulumi_sends(config or {}))


def as_pulumi_sends(node: Any) -> Any:
    """Return the tree with every key as text, which is how Pulumi hands it to a program."""
    if isinstance(node, dict):
        return {key if isinstance(key, str) else json.dumps(key): as_pulumi_sends(value) for key, value in node.items()}
    return [as_pulumi_sends(item) for item in node] if isinstance(node, list) else node


def read_file(path: pathlib.Path) -> stack.Stack:
    return _parse_written(read_raw(path))


def _parse_written(raw: Mapping[str, Any]) -> stack.Stack:
    """Parse config that a person wrote, and refuse tokens in it. Only a program gets one, from `late.secret`."""
    texts = trees.leaves({key: value for key, value in raw.items() if key not in ("secrets", "allow")})
    problems = [_spells_token(path) for path, leaf in texts if _has_token(leaf)]
    try:
        settings = parse(raw)
    except errors.RefusedError as refusal:
        keys = {problem.key for problem in problems}
        raise errors.RefusedError([*problems, *(each for each in refusal.findings if each.key not in keys)]) from None
    if problems:
        raise errors.RefusedError(problems)
    return settings


def _has_token(leaf: Any) -> bool:
    return isinstance(leaf, str) and bool(late.PATTERN.search(leaf))


def _spells_token(path: trees.Path) -> findings.Finding:
    return _finding(
        path,
        "the value has text of the form late0KIND0...x, which stands for a value known later and would be replaced",
        "Change the text." if path[0] == "secrets" else "Change the text. To use a secret, write {secretRef: NAME}.",
    )


def parse(raw: Mapping[str, Any]) -> stack.Stack:
    """Return the settings, with a token for each `secretRef`, or raise RefusedError with all that is wrong."""
    problems: list[findings.Finding] = []
    prepared = {}
    for key, value in raw.items():
        if key in _table.top_keys() and value in (None, ""):
            # Taking it for absent would uninstall the component.
            next_step = "Fill in its settings. To go without the component, which uninstalls it, remove the key."
            problems.append(_finding((key,), "this key is empty", next_step))
        elif key != "secrets" and value not in (None, ""):
            prepared[key] = _with_tokens(value, (key,), problems)
    try:
        settings = stack._model().model_validate(prepared, by_alias=True, by_name=False)
    except pydantic.ValidationError as error:
        raise errors.RefusedError([*problems, *map(_explain, error.errors())]) from None
    if problems:
        raise errors.RefusedError(problems)
    return settings


def from_pulumi(texts: Mapping[str, str], encrypted: Collection[str]) -> tuple[stack.Stack, dict[str, str]]:
    """Return settings and secrets from config as Pulumi hands it out: decrypted, one text for each full key."""
    raw = own_keys({key: _decode(text) for key, text in texts.items()})
    marked = own_keys(dict.fromkeys(encrypted)).keys()
    if misplaced := sorted(marked - {"secrets"}):
        raise errors.RefusedError(_encrypted_in_place((key,)) for key in misplaced)
    secrets = raw.get("secrets") or {}
    all_text = isinstance(secrets, dict) and all(isinstance(value, str) for value in secrets.values())
    if secrets and not (marked and all_text):
        raise errors.RefusedError([_not_encrypted(("secrets",))])
    settings = _parse_written(raw)
    if missing := list(check_secrets(settings, secrets)):
        raise errors.RefusedError(missing)
    return settings, secrets


def _decode(text: str) -> Any:
    try:
        return json.loads(text) if text.startswith(("{", "[")) else text
    except ValueError:
        return text


def check_encryption(raw: Mapping[str, Any]) -> Iterator[findings.Finding]:
    """Find secrets that a stack file has in plain text. The program only learns whether any of them is encrypted."""
    secrets = raw.get("secrets")
    if not isinstance(secrets, dict) or list(secrets) == ["secure"]:
        return
    for name, value in secrets.items():
        if not isinstance(value, dict) or list(value) != ["secure"]:
            yield _not_encrypted(("secrets", name))


def _not_encrypted(path: trees.Path) -> findings.Finding:
    return _finding(
        path,
        "this value is not an encrypted text",
        "Set each secret again with `pulumi config set --secret --path secrets.NAME`.",
    )


def check_secrets(settings: stack.Stack, secrets: Mapping[str, Any]) -> Iterator[findings.Finding]:
    """Find references to secrets that the stack lacks, or that cannot be used."""
    for path, leaf in trees.leaves(settings.model_dump(by_alias=True, exclude={"allow"})):
        for token in late.find(leaf):
            if token.kind != "secret":
                continue
            if _has_token(text := secrets.get(token.name)):
                yield _spells_token(("secrets", token.name))
            elif path == ("nvca", "registrar", "adminToken") and _fits_no_header(text):
                # An HTTP client's error would quote it.
                yield _finding(
                    ("secrets", token.name),
                    "this secret is nvca.registrar.adminToken, and it has a space, a line break or a non-ASCII letter",
                    f"Set it to the token alone: pulumi config set --secret --path secrets.{token.name}",
                )
            elif not text:
                yield _finding(
                    path,
                    f"the secret {token.name!r} is missing or empty",
                    f"pulumi config set --secret --path secrets.{token.name}",
                    allowed=f"a name under `secrets` ({', '.join(sorted(secrets))})" if secrets else "",
                )


def _fits_no_header(secret: Any) -> bool:
    return isinstance(secret, str) and bool(re.search(r"[^!-~]", secret))


def _encrypted_in_place(path: trees.Path) -> findings.Finding:
    return _finding(
        path,
        "this value is encrypted in place, which hides the whole key from history and so from rollback",
        "Run `pulumi config set --secret --path secrets.NAME`, then write {secretRef: NAME} in its place.",
    )


def _with_tokens(node: Any, path: trees.Path, problems: list[findings.Finding]) -> Any:
    if isinstance(node, list):
        return [_with_tokens(item, (*path, index), problems) for index, item in enumerate(node)]
    if not isinstance(node, dict):
        return node
    if list(node) == ["secure"] and isinstance(node["secure"], str):
        problems.append(_encrypted_in_place(path))
        return late.secret("")
    # Kubernetes' own secretRef holds a mapping, and passes through.
    if list(node) == ["secretRef"] and isinstance(name := node["secretRef"], str):
        if not re.fullmatch(r"[\w-]{1,64}", name):
            next_step = "Name an entry under `secrets`. Such a name has letters, digits, - and _."
            problems.append(_finding((*path, "secretRef"), "the value is not a secret's name", next_step))
        return late.secret(name)
    return {key: _with_tokens(value, (*path, key), problems) for key, value in node.items()}


def _finding(path: trees.Path, found: str, next_step: str, *, allowed: str = "") -> findings.Finding:
    return findings.Finding(id="config", key=trees.spell(path), found=found, allowed=allowed, next_step=next_step)


def _explain(error: pydantic_core.ErrorDetails) -> findings.Finding:
    path, context = tuple(step for step in error["loc"] if step != "[key]"), error.get("ctx", {})
    match error["type"]:
        case "setting":
            place = (*path, *context["at"])
            return _finding(place, context["found"], context["next_step"], allowed=context["allowed"])
        case "extra_forbidden":
            known = _keys_at(path[:-1])
            elsewhere = next((key for key in ("values", "environment") if key in known), None)
            move = f", or move it under `{elsewhere}` if it is the vendor's" if elsewhere else ""
            advice = errors.suggestion(str(path[-1]), known) or f"Remove the key{move}."
            return _finding(path, "this is not a known key", advice, allowed=", ".join(known))
        case "missing":
            return _finding(path, "this key is missing, and it has no default", "Set it in the stack file.")
    allowed = _KINDS.get(error["type"], error["msg"].removeprefix("Input should be "))
    found = f"{_show(error['input'], path)} is not valid here"
    return _finding(path, found, "Correct the value in the stack file.", allowed=allowed)


def _show(value: Any, path: trees.Path) -> str:
    """Return a value as a finding may quote it. One that may be a credential is only described."""
    if isinstance(value, dict | list):
        return "a mapping" if isinstance(value, dict) else "a list"
    if value is not None and re.search(r"login|secret|password|registries", str(path), re.IGNORECASE):
        return "a single value"
    return json.dumps(late.describe(value), default=str)


def _keys_at(path: trees.Path) -> list[str]:
    model: type[pydantic.BaseModel] = stack._model()
    for step in path:
        for name, field in model.model_fields.items():
            if step == (field.alias or name):
                model = next(_models_in(field.annotation), model)
                break
    keys = [field.alias or name for name, field in model.model_fields.items()]
    return keys if path else [*keys, "secrets"]


def _models_in(annotation: Any) -> Iterator[type[pydantic.BaseModel]]:
    if isinstance(annotation, type) and issubclass(annotation, pydantic.BaseModel):
        yield annotation
    for argument in typing.get_args(annotation):
        yield from _models_in(argument)
