"""The SPIR-V enums.

Each is built from the grammar's tables when it is first used, since building them all takes longer than most jobs do.
Type checkers and editors read them in enums.pyi.
"""

from ._native.grammar.tables import enum_table as _enum_table
from ._support.enum_base import build_enum as _build_enum
from ._support.enum_names import ENUM_NAMES as _ENUM_NAMES

__all__ = list(_ENUM_NAMES)


def __getattr__(name: str) -> type:
    if name not in _ENUM_NAMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    # If two threads build the same enum, both get the one that was finished first.
    return globals().setdefault(name, _build_enum(__name__, name, *_enum_table(name)))


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
