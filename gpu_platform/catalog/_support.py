"""Which versions their vendors no longer support."""

from .. import catalog
from ..data import versions


def has_ended(key: str, version: str) -> bool:
    """False also where the catalog does not know."""
    facts = catalog.page("compatibility").get(key, {})
    if "supportedFrom" not in facts:
        return False
    line = versions.line(version)
    is_prescribed = "prescribed" in facts and line == versions.line(facts["prescribed"])
    return line < versions.line(facts["supportedFrom"]) and not is_prescribed
