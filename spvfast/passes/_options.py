"""Checks of the options that several passes share."""

from __future__ import annotations

from collections.abc import Mapping

from .._native.objects.module import ModuleBase
from ..errors import ValidationError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Literal, TypeAlias, TypeVar

    from ..module import Module

    Missing: TypeAlias = Literal["error", "ignore"]
    K = TypeVar("K")
    V = TypeVar("V")


def ignores_missing(missing: str) -> bool:
    if missing not in ("error", "ignore"):
        raise ValidationError(f'missing must be "error" or "ignore", not {missing!r}')
    return missing == "ignore"


def name_bytes(name: str) -> bytes:
    """A name as a module holds it."""
    if not isinstance(name, str):
        raise TypeError(f"an entry point's name is a str, not {type(name).__name__}")
    try:
        encoded = name.encode(errors="surrogateescape")
    except UnicodeEncodeError as error:
        raise ValidationError(f"the name {name!r} cannot be written in UTF-8: {error.reason}") from None
    if b"\0" in encoded:
        raise ValidationError(f"the name {name!r} holds a zero character, which would end a SPIR-V string")
    return encoded


def require_module(module: Module, step: object) -> Module:
    if not isinstance(module, ModuleBase):
        raise TypeError(f"{step!r} takes a Module, not {type(module).__name__}; load() or loads() makes one")
    return module


def copy_mapping(mapping: Mapping[K, V] | None, what: str) -> dict[K, V]:
    if mapping is not None and not isinstance(mapping, Mapping):
        raise TypeError(f"{what} must be a dict, not {type(mapping).__name__}")
    return dict(mapping or {})
