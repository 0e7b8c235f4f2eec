"""The check of an option that goes into one word of a module."""

import operator

from ..errors import ValidationError


def word(number: object, what: str) -> int:
    """An option's value as an int. It must be an integer, numpy's too, that fits one word."""
    try:
        value = operator.index(number)  # type: ignore[arg-type]
    except TypeError:
        value = -1
    if isinstance(number, bool) or not 0 <= value < 2**32:
        raise ValidationError(f"{what} must be an integer from 0 to {2**32 - 1}, not {number!r}")
    return value
