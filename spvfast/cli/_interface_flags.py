"""Make the passes that change a shader's interface from the values of their `opt` flags."""

from __future__ import annotations

import argparse
import re
from collections.abc import Callable, Iterator

from .. import passes
from ..errors import Error
from ..pipeline import Pipeline
from ._io import UsageError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, TypeVar

    T = TypeVar("T")

_MOST_DIGITS = 20
_NUMBER = f"[0-9]{{1,{_MOST_DIGITS}}}"


def _pairs(values: list[str], pair: str, form: str) -> Iterator[tuple[str, str]]:
    """One value may list several, with spaces or commas between them."""
    pattern = re.compile(rf"[\s,]*{pair}(?:[\s,]+|\Z)")
    for value in values:
        at = 0
        while at < len(value) or at == 0:
            if not (found := pattern.match(value, at)):
                raise UsageError(f"cannot read {value[at:]!r}; it needs the form {form}")
            yield found[1], found[2]
            at = found.end()


def _mapping(values: list[str], pair: str, form: str, read: Callable[[str], T]) -> dict[Any, T]:
    targets: dict[object, str] = {}
    for key, target in _pairs(values, pair, form):
        if targets.setdefault(_key(key), target) != target:
            raise UsageError(f"{key} is given both {targets[_key(key)]} and {target}")
    return {key: read(target) for key, target in targets.items()}


def _key(text: str) -> Any:
    """A number, a pair of numbers or a name."""
    first, _, second = text.partition(":")
    if _is_number(first) and _is_number(second):
        return int(first), int(second)
    return int(text) if _is_number(text) else text


def _is_number(text: str) -> bool:
    return text.isascii() and text.isdigit() and len(text) <= _MOST_DIGITS


def _literal(text: str) -> object:
    if text.lower() in ("true", "false"):
        return text.lower() == "true"
    if _is_number(text) and text[0] != "0":
        return int(text)  # The usual case needs no import, and no pattern that would have to be compiled first.
    from .._support.numbers import BitPattern

    try:
        if re.fullmatch("0[xX][0-9a-fA-F]+", text):
            return BitPattern(text, 16)
        if re.fullmatch("[-+]?([1-9][0-9]*|0[xX][0-9a-fA-F]+)|0", text):
            return int(text, 0)
        number = float.fromhex(text) if "x" in text.lower() else float(text)
    except (ValueError, OverflowError):
        raise UsageError(f"{text!r} is neither a number nor true or false") from None
    if abs(number) == float("inf") and "inf" not in text.lower():
        raise UsageError(f"{text} is too large for any float")
    return number


def _usable(make: Callable[[], T]) -> T:
    try:
        return make()
    except Error as error:
        raise UsageError(str(error)) from None


def descriptor_moves(values: list[str]) -> dict[Any, Any]:
    form = "SET:BINDING=SET:BINDING, NAME=SET:BINDING or SET=SET"
    return _mapping(values, f"([^=]+)=({_NUMBER}(?::{_NUMBER})?)", form, _key)


def rebind(values: list[str], arguments: argparse.Namespace) -> passes.Pass:
    moves = descriptor_moves(values)
    return _usable(lambda: passes.Rebind(moves, missing=arguments.missing))


def switch_descriptor_set(values: list[str], _: argparse.Namespace) -> passes.Pass:
    """As in spirv-opt, one switch follows another, and a set need not be there."""
    pairs = _pairs(values, f"({_NUMBER}):({_NUMBER})", "FROM:TO")
    return _usable(lambda: Pipeline(*(passes.Rebind({int(old): int(new)}, missing="ignore") for old, new in pairs)))


def location_moves(values: list[str]) -> dict[Any, int]:
    return _mapping(values, f"([^=]+)=({_NUMBER})", "LOCATION=LOCATION or NAME=LOCATION", int)


def relocate(side: str, values: list[str], arguments: argparse.Namespace) -> passes.Pass:
    moves = location_moves(values)
    inputs, outputs = (moves, None) if side == "input" else (None, moves)
    return _usable(lambda: passes.Relocate(inputs, outputs, stage=arguments.stage, missing=arguments.missing))


def add_specialize(parser: argparse.ArgumentParser) -> None:
    """For the commands that only read a module. `spec_values` reads the flag's values."""
    parser.add_argument(
        "--specialize",
        action="append",
        default=[],
        metavar="ID:VALUE",
        help='the values of specialization constants, by SpecId or name: "1:100 radius:2.5"',
    )


def spec_values(values: list[str]) -> dict[Any, object]:
    return _mapping(values, r"([^\s,]+)[:=]([^\s,:=]+)", "SPECID:VALUE or NAME:VALUE", _literal)


def specialize(values: list[str], arguments: argparse.Namespace, *, freeze: bool) -> passes.Pass:
    given = spec_values(values)
    return _usable(lambda: passes.Specialize(given, freeze, missing=arguments.missing))


def drop_constant_branches(*_: object) -> passes.Pass:
    from ..passes._specialize import DropConstantBranches

    return DropConstantBranches()


def rename_entry_points(values: list[str], arguments: argparse.Namespace) -> passes.Pass:
    renames = []
    for value in values:
        old, separator, new = value.partition("=")
        if not separator:
            raise UsageError(f"cannot read {value!r}; it needs the form OLD=NEW")
        renames.append(passes.RenameEntryPoint(old, new, arguments.stage, missing=arguments.missing))
    return Pipeline(*renames)
