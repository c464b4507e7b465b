"""Lists and counts, as a message spells them."""

from collections.abc import Iterable


def listed(names: Iterable[str], most: int = 5) -> str:
    """Join the first `most` names with commas, and say how many more there are."""
    every = list(names)
    shown = ", ".join(every[:most])
    return f"{shown} and {len(every) - most} more" if len(every) > most else shown


def counted(number: int, noun: str) -> str:
    """Return "1 pod" or "2 pods". The noun must take a regular plural."""
    return f"{number} {noun}" if number == 1 else f"{number} {noun}s"
