"""The running stack's config, as settings and secrets."""

import json
from typing import Any

from pulumi.runtime import config

from gpu_platform import errors
from gpu_platform.settings import parsing, stack


def read() -> tuple[stack.Stack, dict[str, str]]:
    # pulumi.Config cannot list keys, and a misspelt one must not pass for an absent component.
    texts = {**config.get_config_env(), **config.CONFIG.get()}
    raw = parsing.own_keys({key: _decode(text) for key, text in texts.items()})
    encrypted = {key for key in raw if config.is_config_secret(f"{stack.PROJECT}:{key}")}
    if misplaced := sorted(encrypted - {"secrets"}):
        raise errors.RefusedError(parsing.encrypted_in_place((key,)) for key in misplaced)
    secrets = raw.get("secrets") or {}
    if secrets and not (
        "secrets" in encrypted
        and isinstance(secrets, dict)
        and all(isinstance(value, str) for value in secrets.values())
    ):
        raise errors.invalid(
            "secrets",
            found="holds something that is not an encrypted text",
            allowed="one encrypted value for each name",
            next_step="set each again with `pulumi config set --secret --path secrets.NAME`",
        )
    settings = parsing.parse(raw)
    if missing := list(parsing.check_secrets(settings, secrets)):
        raise errors.RefusedError(missing)
    return settings, secrets


def _decode(text: str) -> Any:
    try:
        return json.loads(text) if text.startswith(("{", "[")) else text
    except ValueError:
        return text
