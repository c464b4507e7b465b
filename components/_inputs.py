"""Settings that a program hands over. Guards need values, so each Output in them is waited for."""

import dataclasses
import inspect
from collections.abc import Awaitable, Mapping
from typing import Any, TypeVar

import pulumi
import pydantic
from pulumi.runtime import rpc, sync_await

from gpu_platform.cluster import _kubeconfigs, client
from gpu_platform.data import late, trees
from gpu_platform.files import cache
from gpu_platform.problems import errors
from gpu_platform.settings import parsing, stack

_T = TypeVar("_T")
# Wherever the engine meets this text, it takes the value for unknown.
UNKNOWN_ACCESS = client.Access(rpc.UNKNOWN, rpc.UNKNOWN)


def wait(result: Awaitable[_T]) -> _T:
    """Block as an invoke does. A resource that is registered later, in an apply, is missed by `depends_on`."""
    return sync_await._sync_await(result)


@dataclasses.dataclass
class Inputs:
    secrets: dict[str, str] = dataclasses.field(default_factory=dict)
    # By the token that stands in for it, the key of each value that a preview does not know.
    unknown: dict[late.Token, str] = dataclasses.field(default_factory=dict)
    # Whether the kubeconfig is an Output, and so is unknown in some previews.
    has_pending_access: bool = False
    # The resources that the Outputs come from.
    sources: set[pulumi.Resource] = dataclasses.field(default_factory=set)

    def settings(self, given: Mapping[str, Any] | stack.Stack) -> stack.Stack:
        """Raise RefusedError with all that is wrong."""
        if not isinstance(given, Mapping | stack.Stack):
            raise errors.invalid(
                "settings",
                found=f"the settings are of type {type(given).__name__}",
                allowed="a mapping with the config's keys, or a `Stack`",
                next_step="Pass a mapping or a `Stack`; the Outputs go inside it.",
            )
        raw = fields_of(given)
        self._take_secrets(raw.pop("secrets", None) or {})
        settings = parsing.parse(parsing.as_pulumi_sends(self._plain(raw, ())))
        names = self.secrets | {token.name: "unknown" for token in self.unknown}
        if missing := list(parsing.check_secrets(settings, names)):
            raise errors.RefusedError(missing)
        return settings

    def access(self, kubeconfig: object, context: object) -> client.Access:
        self.has_pending_access = _is_pending(kubeconfig)
        content, is_known, _ = self._value(kubeconfig, "kubeconfig")
        name, is_named, _ = self._value(context, "cluster.context")
        return _kubeconfigs.access(content, name) if is_known and is_named else UNKNOWN_ACCESS

    def _take_secrets(self, secrets: object) -> None:
        for name, secret in secrets.items() if isinstance(secrets, Mapping) else [("", None)]:
            text, is_known, _ = self._value(secret, f"secrets.{name}")
            if not is_known:
                self.unknown[late.Token("secret", name)] = f"secrets.{name}"
            elif isinstance(text, str):
                self.secrets[name] = text
            else:
                raise _not_text(f"secrets.{name}".rstrip("."))

    def _plain(self, node: Any, path: trees.Path) -> Any:
        if _is_pending(node):
            value, is_known, is_secret = self._value(node, trees.spell(path))
            if not is_known:
                self.unknown[token := _token("secret" if is_secret else "output", path)] = trees.spell(path)
                return str(token)
            return trees.map_leaves(value, self._hidden, path) if is_secret else self._plain(value, path)
        if isinstance(node, Mapping | pydantic.BaseModel):
            return {key: self._plain(value, (*path, key)) for key, value in fields_of(node).items()}
        if isinstance(node, list | tuple):
            return [self._plain(item, (*path, index)) for index, item in enumerate(node)]
        if node is None or isinstance(node, str | int | float):
            return node
        raise errors.invalid(
            trees.spell(path),
            found=f"the value is of type {type(node).__name__}",
            allowed="text, a number, true or false, a list, a mapping, or an Output of one",
            next_step="Convert the value to one of those types.",
        )

    def _hidden(self, path: trees.Path, leaf: object) -> object:
        if leaf in (None, ""):
            return leaf
        if not isinstance(leaf, str):
            raise _not_text(trees.spell(path))
        self.secrets[(token := _token("secret", path)).name] = leaf
        return str(token)

    def _value(self, given: object, key: str) -> tuple[Any, bool, bool]:
        """Return the value, whether it is known, and whether it is secret."""
        if not _is_pending(given):
            return given, True, False
        output: pulumi.Output[Any] = pulumi.Output.from_input(given)
        self.sources |= wait(output.resources())
        is_known = wait(output.is_known())
        if not is_known and not pulumi.runtime.is_dry_run():
            raise errors.invalid(
                key,
                found="is unknown, because the resource that it comes from failed or was left out",
                next_step="Run `pulumi up` again, and include that resource.",
            )
        return wait(output.future()), is_known, wait(output.is_secret())


def fields_of(node: Mapping[str, Any] | pydantic.BaseModel) -> dict[str, Any]:
    """Return the fields under their config keys. Pydantic's own dump would reach into each Output."""
    if isinstance(node, Mapping):
        return dict(node)
    given = ((field.alias or name, name) for name, field in type(node).model_fields.items())
    return {
        key: value
        for key, name in given
        if name in node.model_fields_set and (value := getattr(node, name)) is not None
    }


def _is_pending(node: object) -> bool:
    return isinstance(node, pulumi.Output) or inspect.isawaitable(node)


def _token(kind: late.Kind, path: trees.Path) -> late.Token:
    """Short enough for a label, and the same in each run."""
    return late.Token(kind, cache.fingerprint(list(path))[:12])


def _not_text(key: str) -> errors.RefusedError:
    return errors.invalid(
        key,
        found="the value is secret and is not text, so it could not be kept out of diffs",
        next_step="Convert it to text. If it is not a secret, wrap it in pulumi.Output.unsecret.",
    )
