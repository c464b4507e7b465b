"""Checking an object against a CRD that the cluster does not have yet.

The API server validates the defaults in a CRD's schema as it would an object, rules in CEL included. So we dry-run
a CRD with that schema, whose default is the object. Only pruning, defaulting and the check for duplicates are ours.
"""

import dataclasses
from collections.abc import Sequence
from typing import Any

from ..cluster import _replies, client, kinds
from ..data import trees

_GROUP = "dry-run.gpu-platform.invalid"
_DEFAULT = ".properties[object].default"
_EMBEDDED = "x-kubernetes-embedded-resource"
_RULES = "x-kubernetes-validations"
_IDENTITY = {"apiVersion": {"type": "string"}, "kind": {"type": "string"}, "metadata": {"type": "object"}}
# A list's keys need their defaults, so they go with them.
_UNNEEDED = ("description", "example", "default", "x-kubernetes-list-type", "x-kubernetes-list-map-keys", _RULES)


def check(cluster: client.Client, item: trees.Tree, crd: trees.Tree) -> _replies.Reply:
    """`crd` serves the object's version."""
    version = next(each for each in crd["spec"]["versions"] if each["name"] == item["apiVersion"].partition("/")[2])
    schema = trees.merge({"properties": _IDENTITY}, trees.get(version, "schema.openAPIV3Schema", {}), {_EMBEDDED: True})
    if trees.get(version, "subresources.status") is not None:
        item = {key: value for key, value in item.items() if key != "status"}
    decoder = _Decoder()
    stored = decoder.decode(item, schema, ())
    reply = _replies.dry_run(cluster, "POST", kinds.CRD.path(), _probe(_slim(schema, [stored]) | {"default": stored}))
    own = [cause for cause in reply.causes if _DEFAULT in cause.field]
    if causes := (*decoder.duplicates, *(_within(cause) for cause in own if "unknown fields" not in cause.message)):
        return _replies.Reply("invalid", causes, tuple(decoder.dropped))
    if len(own) < len(reply.causes):
        return _replies.Reply("unknown", reply.causes)
    return _replies.Reply("accepted", dropped=tuple(decoder.dropped))


def _probe(schema: trees.Tree) -> trees.Tree:
    root = {"type": "object", "properties": {"object": schema}}
    return {
        "apiVersion": kinds.CRD.api_version,
        "kind": "CustomResourceDefinition",
        "metadata": {"name": f"probes.{_GROUP}"},
        "spec": {
            "group": _GROUP,
            "scope": "Cluster",
            "names": {"kind": "Probe", "plural": "probes"},
            "versions": [{"name": "v1", "served": True, "storage": True, "schema": {"openAPIV3Schema": root}}],
        },
    }


def _within(cause: _replies.Cause) -> _replies.Cause:
    return _replies.Cause(cause.field.partition(_DEFAULT)[2].lstrip("."), cause.message)


@dataclasses.dataclass
class _Decoder:
    """Does to an object what the API server does before it validates one."""

    dropped: list[str] = dataclasses.field(default_factory=list)
    duplicates: list[_replies.Cause] = dataclasses.field(default_factory=list)

    def decode(self, value: Any, schema: trees.Tree, path: trees.Path) -> Any:
        if isinstance(value, list) and "items" in schema:
            items = [self.decode(item, schema["items"], (*path, index)) for index, item in enumerate(value)]
            self._find_duplicates(items, schema, path)
            return items
        if not isinstance(value, dict) or schema.get("type") != "object":
            return value
        known, others = schema.get("properties", {}), schema.get("additionalProperties")
        result = {}
        for name in dict.fromkeys([*value, *known]):
            child, rule = value.get(name), known.get(name, others)
            if name in _IDENTITY and name in value and schema.get(_EMBEDDED):
                result[name] = child
            elif not isinstance(rule, dict):
                if others or schema.get("x-kubernetes-preserve-unknown-fields"):
                    result[name] = child
                else:
                    self.dropped.append(".".join(map(str, (*path, name))))
            elif child is not None or (name in value and rule.get("nullable")):
                result[name] = self.decode(child, rule, (*path, name))
            elif "default" in rule:
                result[name] = self.decode(rule["default"], rule, (*path, name))
        return result

    def _find_duplicates(self, items: list[Any], schema: trees.Tree, path: trees.Path) -> None:
        if schema.get("x-kubernetes-list-type") in ("map", "set"):
            keys = schema.get("x-kubernetes-list-map-keys")
            identities = [[trees.get(item, [key]) for key in keys] if keys else item for item in items]
            for index, identity in enumerate(identities):
                if identity in identities[:index]:
                    self.duplicates.append(_replies.Cause(trees.spell((*path, index)), "Duplicate value"))


def _slim(schema: trees.Tree, values: Sequence[Any], *, referred_to: bool = False) -> trees.Tree:
    """Return the part of a schema that bears on these values. Compiling all its rules would take the server long."""
    slim = {key: value for key, value in schema.items() if key not in _UNNEEDED}
    # A rule about a change does not apply to a new object.
    if values and (rules := [rule for rule in schema.get(_RULES, []) if "oldSelf" not in rule["rule"]]):
        slim[_RULES] = rules
    referred_to = referred_to or any(key in slim for key in (_RULES, "allOf", "anyOf", "oneOf", "not"))
    mappings = [value for value in values if isinstance(value, dict)]
    if "properties" in schema:
        children = {name: [each[name] for each in mappings if name in each] for name in schema["properties"]}
        slim["properties"] = {
            name: _slim(schema["properties"][name], found, referred_to=referred_to)
            for name, found in children.items()
            if found or referred_to or schema.get(_EMBEDDED)
        }
    if isinstance(others := schema.get("additionalProperties"), dict):
        entries = [entry for each in mappings for entry in each.values()]
        slim["additionalProperties"] = _slim(others, entries, referred_to=referred_to)
    if "items" in schema:
        items = [item for value in values if isinstance(value, list) for item in value]
        slim["items"] = _slim(schema["items"], items, referred_to=referred_to)
    return slim
