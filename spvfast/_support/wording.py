"""Pieces of error messages."""

from collections.abc import Iterable
from itertools import islice


def listing(items: Iterable[object], most: int = 32) -> str:
    """Items for an error message."""
    shown = [str(item) for item in islice(items, most + 1)]
    return ", ".join(shown[:most] + ["..."] * (len(shown) > most)) or "none"
