"""Lists of names as they read in a message."""

from collections.abc import Sequence


def first_few(names: Sequence[str], limit: int = 5) -> str:
    """Join the first `limit` names with commas, and count the others."""
    listed = ", ".join(names[:limit])
    if len(names) > limit:
        return f"{listed} and {len(names) - limit} more"
    return listed
