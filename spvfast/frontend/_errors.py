"""Saying what is wrong with a module, and where."""

from __future__ import annotations

from .._support.enum_base import ValueEnum
from ..errors import Error, UnsupportedError, ValidationError
from ..grammar import describe


class Malformed(ValidationError):
    """The input is surely invalid. Any other ValidationError is a rule of the IR, which valid SPIR-V can break too."""


def spelled(kind: type[ValueEnum], number: int) -> str:
    """The grammar's name for an opcode or enumerant, or else its number."""
    member = kind.from_u32(number)
    return f"number {number}" if member is None else describe(member).name


def unsupported(feature: str) -> UnsupportedError:
    return UnsupportedError(f"the IR has no {feature}")


def unsupported_member(role: str, kind: type[ValueEnum], number: int) -> UnsupportedError:
    """The error for an opcode or enumerant. It also names the capability, by which users know the feature."""
    member = kind.from_u32(number)
    capabilities = describe(member).capabilities if member else ()
    names = [str(capability) for capability in capabilities if str(capability) not in ("Shader", "Matrix")]
    return unsupported(f"{role} {spelled(kind, number)}" + (f" (capability {' or '.join(names)})" if names else ""))


def located(error: Error, place: str) -> Error:
    """``error`` with its place in front. One that has a place keeps it: that is where the fault is."""
    if vars(error).get("has_place"):
        return error
    placed = type(error)(f"{place}: {error}")
    vars(placed)["has_place"] = True
    return placed


def public(error: Error) -> Error:
    """What the caller of ``lift`` gets."""
    if isinstance(error, Malformed):
        return ValidationError(str(error))
    if isinstance(error, ValidationError):
        return UnsupportedError(f"{error} (a rule of the IR, which this module breaks)")
    return type(error)(str(error))
