"""The running stack's config, as settings and secrets."""

import json
import pathlib

import pulumi
from pulumi.runtime import config

from gpu_platform.problems import findings
from gpu_platform.settings import _projects, _sharing, parsing, stack


def read() -> tuple[stack.Stack, dict[str, str]]:
    texts = _texts()
    project = pulumi.get_project()
    if project != stack.PROJECT:
        for key in (*stack.COMPONENTS, "consent"):
            if f"{project}:{key}" in texts:
                pulumi.log.warn(
                    f"The platform does not read {project}:{key}. If it should, name it {stack.PROJECT}:{key}."
                )
    return parsing.from_pulumi(texts, [key for key in texts if config.is_config_secret(key)])


def remarks(*, is_given_cluster: bool) -> list[findings.Finding]:
    """A program that hands over a kubeconfig may well have `kubernetes:` keys, for resources of its own."""
    texts = {key: text for key, text in _texts().items() if not (is_given_cluster and key.startswith("kubernetes:"))}
    found = _projects.above(pathlib.Path.cwd())
    return _sharing.findings({key: parsing._decode(text) for key, text in texts.items()}, found)


def _texts() -> dict[str, str]:
    # pulumi.Config cannot list keys, and a misspelt one must not pass for an absent component.
    texts = {**config.get_config_env(), **config.CONFIG.get()}
    relayed = texts.pop(_sharing.RELAYED, None)
    return texts | (json.loads(pathlib.Path(relayed).read_bytes()) if relayed else {})
