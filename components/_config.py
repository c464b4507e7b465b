"""The running stack's config, as settings and secrets."""

import pulumi
from pulumi.runtime import config

from gpu_platform.settings import parsing, stack


def read() -> tuple[stack.Stack, dict[str, str]]:
    # pulumi.Config cannot list keys, and a misspelt one must not pass for an absent component.
    texts = {**config.get_config_env(), **config.CONFIG.get()}
    project = pulumi.get_project()
    for key in (*stack.COMPONENTS, "consent") if project != stack.PROJECT else ():
        if f"{project}:{key}" in texts:
            pulumi.log.warn(f"The platform does not read {project}:{key}. If it should, name it {stack.PROJECT}:{key}.")
    return parsing.from_pulumi(texts, [key for key in texts if config.is_config_secret(key)])
