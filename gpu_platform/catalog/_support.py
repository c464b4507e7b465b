"""Which versions their vendors no longer support."""

from .. import catalog
from ..data import versions


def has_ended(key: str, version: str) -> bool:
    """Tell whether the vendor has stopped supporting a version. It is false where the catalog does not know."""
    facts = catalog.compatibility().operators.get(key)
    if not facts:
        return False
    line = versions.line(version)
    is_prescribed = facts.prescribed is not None and line == versions.line(facts.prescribed)
    return line < versions.line(facts.supported_from) and not is_prescribed
