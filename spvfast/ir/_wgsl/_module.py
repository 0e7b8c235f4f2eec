"""A whole module as WGSL."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass

from spvfast.errors import LimitError, UnsupportedError, ValidationError

from .._namer import NameKey
from .._nodes.bindings import ResourceBinding, ShaderStage
from .._nodes.module import Module
from .._nodes.types import is_count
from ._declarations import Declarations
from ._function import FunctionPrinter
from ._interface import Interface
from ._output import Output
from ._text import lacks


@dataclass(frozen=True)
class WgslReport:
    """What a host must know of the WGSL that the module does not tell it."""

    samplers: Mapping[tuple[int, int], tuple[int, int]]
    """For the (group, binding) of each image that had a sampler with it, the (group, binding) of that sampler."""
    entry_points: tuple[str, ...]
    """The name of each entry point, in the module's order. One changes only if WGSL forbids it or it is taken."""


def to_wgsl(module: Module, *, samplers: Mapping[tuple[int, int], tuple[int, int]] | None = None) -> str:
    """The module as WGSL, with the byte layout of every buffer kept.

    A combined image-sampler becomes an image at its binding and a sampler at the one that ``samplers`` gives for it,
    or else after the last binding of its group; :func:`to_wgsl_with_report` tells which.
    Raises UnsupportedError, naming the feature, if WGSL cannot express the module.
    """
    return to_wgsl_with_report(module, samplers=samplers)[0]


def to_wgsl_with_report(
    module: Module, *, samplers: Mapping[tuple[int, int], tuple[int, int]] | None = None
) -> tuple[str, WgslReport]:
    """As :func:`to_wgsl`, and also the bindings of the samplers and the names of the entry points."""
    out = Output(module)
    declarations = Declarations(out, {_binding(old): _binding(new) for old, new in (samplers or {}).items()})
    functions = [*_functions(declarations), *_entry_points(declarations)]
    groups = (
        sorted(out.directives, key=lambda line: (not line.startswith("enable"), line)),
        *([struct] for struct in out.structs),
        out.constants,
        declarations.overrides,
        declarations.globals.lines,
        *([function] for function in out.helpers + functions),
    )
    report = WgslReport(
        {(old.group, old.binding): (new.group, new.binding) for old, new in declarations.globals.samplers.items()},
        tuple(out.names[NameKey.EntryPoint(index)] for index in range(len(module.entry_points))),
    )
    return "\n".join("\n".join(group) + "\n" for group in groups if group), report


def _binding(pair: tuple[int, int]) -> ResourceBinding:
    if not (isinstance(pair, tuple) and len(pair) == 2 and all(map(is_count, pair))):
        raise ValidationError(f"samplers has {pair!r}; its keys and values must be (group, binding)")
    return ResourceBinding(*pair)


@contextmanager
def _within(place: str) -> Iterator[None]:
    try:
        yield
    except (UnsupportedError, LimitError) as error:
        raise type(error)(f"{place}: {error}") from None


def _functions(declarations: Declarations) -> Iterator[str]:
    out = declarations.out
    for (handle, function), info in zip(out.module.functions.items(), out.info.functions, strict=True):
        with _within(f"function {function.name or int(handle)!r}"):
            yield FunctionPrinter(declarations, info, handle).text()


def _entry_points(declarations: Declarations) -> Iterator[str]:
    out = declarations.out
    for index, (entry_point, info) in enumerate(zip(out.module.entry_points, out.info.entry_points, strict=True)):
        with _within(f"entry point {entry_point.name!r}"):
            declarations.globals.check_distinct(info.global_uses)
            yield FunctionPrinter(declarations, info, index, Interface(out, entry_point)).text()
            if entry_point.stage is ShaderStage.Vertex and info in declarations.subgroup_users:
                raise lacks("subgroup operations in the vertex stage")
            if entry_point.stage is not ShaderStage.Compute and info in declarations.subgroup_waiters:
                raise lacks("barriers outside the compute stage")
