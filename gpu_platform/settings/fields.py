"""The base of every settings model, and the kinds of value that several of them take."""

import decimal
import os
import pathlib
import re
import typing
from typing import Annotated, Any

import pydantic
import pydantic_core
from pydantic import alias_generators

from ..data import credentials, late, trees, versions
from ..problems import errors

_LARGEST = 2**53
_EXACT = f"a number up to {_LARGEST}, or text in quotes"


class Model(pydantic.BaseModel):
    model_config = pydantic.ConfigDict(
        extra="forbid",
        frozen=True,
        alias_generator=alias_generators.to_camel,
        validate_by_name=True,
        str_strip_whitespace=True,
        hide_input_in_errors=True,
        defer_build=True,
    )

    @pydantic.model_validator(mode="before")
    @classmethod
    def _empty_means_unset(cls, given: Any) -> Any:
        """Treat a null as unset, since that is what a key reads as once the lines under it are commented out."""
        if not isinstance(given, dict):
            return {} if given is None else given
        annotations = {field.alias or name: field.annotation for name, field in cls.model_fields.items()}
        return {
            key: value
            for key, value in given.items()
            if value is not None or key not in annotations or type(None) in typing.get_args(annotations[key])
        }


def problem(found: str, allowed: str, next_step: str, *, at: trees.Path = ()) -> Exception:
    """Return the error that a validator raises. `at` leads from the validated value to the faulty part.

    The three texts become those of a finding, so `allowed` may be empty.
    """
    context = {"found": found, "allowed": allowed, "next_step": next_step, "at": at}
    template: typing.LiteralString = "{found}; allowed: {allowed}" if allowed else "{found}"
    return pydantic_core.PydanticCustomError("setting", template, context)


def unquoted(number: float, at: trees.Path = ()) -> Exception:
    """Return the error for a version that YAML has read as a number."""
    return problem(
        f"found the number {number} where text is needed, and YAML reads an unquoted 1.20 as 1.2",
        "",
        'In the stack file, write it in quotes, as in "1.20". Check that no trailing zero was already lost.',
        at=at,
    )


def _version_text(value: Any) -> Any:
    if isinstance(value, float):
        raise unquoted(value)
    # `pulumi config set --path` stores 580 as a number, and nothing is lost on the way back.
    return str(value) if type(value) is int else value


def _exact_version(text: str) -> str:
    try:
        versions.Version.parse(text.removeprefix("v"))
    except ValueError:
        raise problem(
            f"{late.describe(text)!r} is not an exact version, so a rollback could not return to it",
            "one exact version in the open, such as 1.2.3",
            "Write the full version as plain text, with no range, `latest` or secretRef.",
        ) from None
    return text


def matching(pattern: str, allowed: str) -> pydantic.AfterValidator:
    """Return a validator for text of this pattern. It refuses a secretRef, since the program must read the text."""

    def check(text: str) -> str:
        if late.find(text) or not re.fullmatch(pattern, text):
            shown = re.sub(r"[^/]*@", f"{late.MASK}@", late.describe(text))
            raise problem(f"{shown!r} is not valid here", allowed, "Correct the value.")
        return text

    return pydantic.AfterValidator(check)


def _from_secrets(value: Any) -> Any:
    if not late.holds_secret(value):
        raise problem(
            "this credential is typed into the config, which is plain text in git and in history",
            "",
            "Run `pulumi config set --secret --path secrets.NAME`, then write {secretRef: NAME} here.",
        )
    return value


def _is_inexact(leaf: Any) -> bool:
    """Tell whether a number would be rounded, since Pulumi and Helm hold every number as a float."""
    return type(leaf) in (int, float) and abs(leaf) > _LARGEST


def _unmangled(tree: trees.Tree) -> trees.Tree:
    """Refuse what Pulumi would change, or has already changed by the time the program sees it."""
    for path, leaf in trees.leaves(tree):
        if _is_inexact(leaf):
            raise problem(
                f"Pulumi and Helm would change the last digits of this number of about {decimal.Decimal(leaf):.2e}",
                _EXACT,
                "Write it in quotes in the stack file, and check that no digit was already lost.",
                at=path,
            )
        if isinstance(leaf, float) and re.search(r"(tag|version|minor)$", str(path[-1]), re.IGNORECASE):
            raise unquoted(leaf, path)
        if isinstance(leaf, str) and re.fullmatch(r"\d{4}-\d\d-\d\d [\d:.]+ [-+]\d{4} \S+", leaf):
            raise problem(
                f"Pulumi has rewritten an unquoted date as {leaf!r}",
                "",
                "Write the date again, in quotes.",
                at=path,
            )
    return tree


def _real_switches(tree: trees.Tree) -> trees.Tree:
    for path, leaf in trees.leaves(tree):
        if is_quoted_switch(path, leaf):
            raise problem(
                f"the value is the text {leaf!r}, which NVIDIA's templates take for on and its conditions for off",
                "true or false, with no quotes",
                "Write true or false, and remove the quotes.",
                at=path,
            )
    return tree


def is_quoted_switch(path: trees.Path, leaf: Any) -> bool:
    words = ("true", "false", "yes", "no", "on", "off")
    return path[-1:] == ("enabled",) and isinstance(leaf, str) and leaf.strip().lower() in words


class FromEnvironment(Model):
    """This form reads a location that differs between machines from an environment variable."""

    env: str
    """The path or URL is read from the environment variable with this name."""


def locate(location: str | FromEnvironment, key: str) -> str:
    if isinstance(location, str):
        return location
    if value := os.environ.get(location.env):
        return value
    raise errors.invalid(
        key,
        found=f"the environment variable {location.env} is not set",
        next_step=f'Export {location.env}, or write a path here. For the sandbox, run: eval "$(gpuctl sandbox env)"',
    )


def resolve(location: str, project: pathlib.Path) -> pathlib.Path:
    return project / os.path.expanduser(location)  # noqa: PTH111 - pathlib raises for an unknown ~user


def _location(value: Any) -> Any:
    if isinstance(value, dict) and list(value) == ["env"] and isinstance(value["env"], str):
        return FromEnvironment(env=value["env"])
    if isinstance(value, FromEnvironment) or (isinstance(value, str) and value and not late.find(value)):
        return value
    raise problem("the value is not a location", "", "Write a path, or {env: NAME}.")


SECRET_REF: trees.Tree = {"type": "object", "properties": {"secretRef": {"type": "string"}}, "required": ["secretRef"]}
_LABEL = r"[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?"
_HOST = r"[A-Za-z0-9][A-Za-z0-9.-]*(:\d+)?"

Count = Annotated[int, pydantic.Field(ge=0)]
Positive = Annotated[int, pydantic.Field(ge=1)]
VersionText = Annotated[
    str, pydantic.BeforeValidator(_version_text), pydantic.WithJsonSchema({"type": ["string", "integer"]})
]
Version = Annotated[VersionText, pydantic.AfterValidator(_exact_version)]
Label = Annotated[str, matching(_LABEL, "up to 63 lower-case letters, digits and inner hyphens")]
Name = Annotated[str, matching(rf"{_LABEL}(\.{_LABEL})*", "lower-case letters, digits, hyphens and dots")]
Host = Annotated[str, matching(_HOST, "a host name with an optional port, such as nvcr.io")]
Registry = Annotated[str, matching(rf"{_HOST}(/[a-z0-9._-]+)*", "HOST or HOST/PATH, with no scheme")]
Repository = Annotated[str, matching(rf"(https|oci)://{_HOST}(/[^\s@]*)?", "an https:// or oci:// address")]
Context = Annotated[str, matching(".+", "the name of a kubeconfig context")]
Kubeconfig = Annotated[str, pydantic.AfterValidator(lambda text: _from_secrets(text) if {*text} & {*"\n{"} else text)]
Credential = Annotated[str, pydantic.BeforeValidator(_from_secrets), pydantic.WithJsonSchema(SECRET_REF)]
# As a secret, Cassandra's default would be masked in all that Pulumi prints, in names and config keys too.
_CassandraPassword = Annotated[
    str,
    pydantic.BeforeValidator(lambda value: value if value == credentials._PUBLISHED else _from_secrets(value)),
    pydantic.WithJsonSchema({"anyOf": [SECRET_REF, {"enum": [credentials._PUBLISHED]}]}),
]
Location = Annotated[str | FromEnvironment, pydantic.BeforeValidator(_location)]
# Raw trees keep their text to the letter.
_Key = Annotated[str, pydantic.StringConstraints(strip_whitespace=False)]
_Raw = Annotated[dict[_Key, Any], pydantic.AfterValidator(_unmangled)]
Environment = Annotated[_Raw, pydantic.AfterValidator(_real_switches)]
Values = _Raw
# Fields of a Kubernetes object, where a null means unset, as it does to kubectl.
_Spec = Annotated[_Raw, pydantic.AfterValidator(trees._without_nulls)]
