"""Facts about vendors' releases, as YAML data that names each fact's source."""

import functools
import pathlib
from typing import Any

from ..data import documents


@functools.cache
def page(name: str) -> Any:
    """The content of `<name>.yaml`. It is shared: do not change it."""
    return documents.load(pathlib.Path(__file__).with_name(f"{name}.yaml").read_bytes())
