"""The JSON Schema and the reference page, from the settings models and their fields' docstrings."""

import ast
import functools
import inspect
import itertools
import json
import sys
from collections.abc import Iterator
from typing import Any

import pydantic

from ..data import trees
from . import fields, parsing, stack

_SECRETS = {
    "type": "object",
    "description": "Each entry is an encrypted value, which other settings take as `{secretRef: NAME}`. "
    "Set one with `pulumi config set --secret --path secrets.NAME`.",
}
_KINDS = {"string": "text", "integer": "number", "boolean": "true or false", "object": "mapping"}


@functools.cache
def _docstrings(module: str) -> dict[tuple[str, str], str]:
    """Return each field's docstring on one line, by class and field. Pydantic would read them on every start."""
    found = {}
    source = inspect.getsource(sys.modules[module])
    for model in ast.parse(source).body:
        if not isinstance(model, ast.ClassDef):
            continue
        for field, after in itertools.pairwise(model.body):
            match field, after:
                case ast.AnnAssign(target=ast.Name(name)), ast.Expr(ast.Constant(str(text))):
                    found[model.name, name] = " ".join(text.split())
    return found


def _description(model: type[pydantic.BaseModel], name: str) -> str:
    bases = (base for base in model.__mro__ if issubclass(base, fields.Model))
    texts = (_docstrings(base.__module__).get((base.__name__, name)) for base in bases)
    return model.model_fields[name].description or next(filter(None, texts))


def _models(model: type[pydantic.BaseModel]) -> Iterator[type[pydantic.BaseModel]]:
    """Yield this model, and those of its fields at any depth."""
    yield model
    for field in model.model_fields.values():
        for inner in parsing._models_in(field.annotation):
            yield from _models(inner)


def _definitions() -> dict[str, trees.Tree]:
    """Return the JSON Schema of each settings model, `Stack` among them, by the model's name."""
    top = stack._model().model_json_schema(by_alias=True)
    definitions: dict[str, trees.Tree] = {"Stack": top, **top.pop("$defs")}
    for model in dict.fromkeys(_models(stack._model())):
        definitions[model.__name__].pop("title")
        for name, field in model.model_fields.items():
            entry = definitions[model.__name__]["properties"][field.alias or name]
            entry.pop("title", None)
            entry["description"] = _description(model, name)
    top["properties"]["secrets"] = _SECRETS
    return definitions


def schema() -> str:
    """Return the JSON Schema of a whole stack file, for editors. `gpuctl check` knows rules that it cannot state."""

    def with_references(node: Any) -> Any:
        if isinstance(node, list):
            return list(map(with_references, node))
        if not isinstance(node, dict) or node == fields.SECRET_REF or node.get("required") == ["secretRef"]:
            return node
        if node.get("type") in ("string", ["string", "integer"]) and "enum" not in node:
            rest = {key: value for key, value in node.items() if key != "type"}
            return rest | {"anyOf": [{"type": node["type"]}, {"$ref": "#/$defs/SecretRef"}]}
        return {key: with_references(value) for key, value in node.items()}

    definitions = with_references(_definitions())
    keys = {f"{stack.PROJECT}:{key}": entry for key, entry in definitions.pop("Stack")["properties"].items()}
    # Providers' keys are beside ours, so only our own prefix is closed.
    config = {
        "type": "object",
        "properties": keys,
        "propertyNames": {"anyOf": [{"enum": list(keys)}, {"not": {"pattern": f"^{stack.PROJECT}:"}}]},
    }
    whole = {
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "title": f"A stack file of {stack.PROJECT}",
        "type": "object",
        "properties": {"config": config},
        "$defs": definitions | {"SecretRef": fields.SECRET_REF},
    }
    return json.dumps(whole, indent=1) + "\n"


def markdown() -> str:
    """Return the reference page, with one table for each settings model."""
    definitions = _definitions()
    lines = [
        "# Configuration reference",
        "",
        "`make docs` writes this page from the settings models. [Configuration](configuration.md) has the rules.",
    ]
    order = ["Stack"]
    for name in order:  # it grows as tables name further models
        lines += ["", f"## {name}", "", "| Key | Takes | Default | Meaning |", "|---|---|---|---|"]
        for key, entry in definitions[name]["properties"].items():
            default = "required" if key in definitions[name].get("required", ()) else ""
            if entry.get("default") is not None:
                default = f"`{json.dumps(entry['default'])}`"
            lines.append(f"| `{key}` | {_takes(entry, order)} | {default} | {entry['description']} |")
    return "\n".join(lines) + "\n"


def _takes(entry: trees.Tree, order: list[str]) -> str:
    """Say what a key takes, and add each model that this names to `order`."""
    if name := entry.get("$ref", "").rpartition("/")[2]:
        if name not in order:
            order.append(name)
        return f"[{name}](#{name.lower()})"
    if choices := entry.get("anyOf"):
        return " or ".join(dict.fromkeys(_takes(each, order) for each in choices if each.get("type") != "null"))
    if "enum" in entry:
        return ", ".join(f"`{choice}`" for choice in entry["enum"])
    if entry.get("required") == ["secretRef"]:
        return "secretRef"
    if entry.get("type") == "array":
        return f"list of {_takes(entry['items'], order)}"
    if isinstance(values := entry.get("additionalProperties"), dict):
        return f"mapping of {_takes(values, order)}"
    return _KINDS.get(entry["type"] if isinstance(entry["type"], str) else "string", "number")
