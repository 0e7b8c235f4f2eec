"""A whole module as WGSL."""

from __future__ import annotations

import warnings
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass

from spvfast.errors import LimitError, UnsupportedError, ValidationError

from .._namer import NameKey
from .._nodes.bindings import WORKGROUP_STAGES, ResourceBinding, ShaderStage
from .._nodes.enums import MemoryDecorations
from .._nodes.module import Module
from .._nodes.types import is_count
from .._validation.analysis import Use
from ._declarations import Declarations
from ._function import FunctionPrinter
from ._interface import Interface
from ._meshes import declare_mesh_output
from ._output import Dropped, Output
from ._rays import reads_unfinished_ray
from ._text import lacks
from ._usage import Trait


@dataclass(frozen=True)
class WgslReport:
    """What a host must know of the WGSL that the module does not tell it."""

    samplers: Mapping[tuple[int, int], tuple[int, int]]
    """For the (group, binding) of each image that had a sampler with it, the (group, binding) of that sampler."""
    entry_points: tuple[str, ...]
    """The name of each entry point, in the module's order. One changes only if WGSL forbids it or it is taken."""
    warnings: tuple[str, ...] = ()
    """Where the WGSL promises less than the module does, in words."""


def to_wgsl(
    module: Module,
    *,
    samplers: Mapping[tuple[int, int], tuple[int, int]] | None = None,
    drop_point_size: bool = False,
    drop_precise: bool = False,
    drop_base_vertex: bool = False,
) -> str:
    """The module as WGSL, with the byte layout of every buffer kept.

    A combined image-sampler becomes an image at its binding and a sampler at the one that ``samplers`` gives for it,
    or else after the last binding of its group; :func:`to_wgsl_with_report` tells which.
    Raises UnsupportedError, naming the feature, if WGSL cannot express the module. The ``drop_`` options accept the
    loss of three such features: ``drop_base_vertex`` reads ``BaseVertex`` and ``BaseInstance`` as 0.
    """
    text, report = _print(module, samplers, Dropped(drop_point_size, drop_precise, drop_base_vertex))
    for message in report.warnings:
        warnings.warn(message, RuntimeWarning, stacklevel=2)
    return text


def to_wgsl_with_report(
    module: Module,
    *,
    samplers: Mapping[tuple[int, int], tuple[int, int]] | None = None,
    drop_point_size: bool = False,
    drop_precise: bool = False,
    drop_base_vertex: bool = False,
) -> tuple[str, WgslReport]:
    """As :func:`to_wgsl`, and also a report, which holds the warnings that are then not issued."""
    return _print(module, samplers, Dropped(drop_point_size, drop_precise, drop_base_vertex))


def _print(
    module: Module, samplers: Mapping[tuple[int, int], tuple[int, int]] | None, dropped: Dropped
) -> tuple[str, WgslReport]:
    out = Output(module, dropped)
    for entry_point in module.entry_points:
        if entry_point.mesh_output is not None:
            with _within(f"entry point {entry_point.name!r}"):
                declare_mesh_output(out, entry_point)
    declarations = Declarations(out, {_binding(old): _binding(new) for old, new in (samplers or {}).items()})
    functions = [*_functions(declarations), *_entry_points(declarations)]
    groups = (
        sorted(out.directives, key=lambda line: (not line.startswith("enable"), line)),
        *([struct] for struct in out.structs),
        out.constants,
        declarations.overrides,
        declarations.globals.lines + out.own_variables,
        *([function] for function in out.helpers + functions),
    )
    report = WgslReport(
        {(old.group, old.binding): (new.group, new.binding) for old, new in declarations.globals.samplers.items()},
        tuple(out.names[NameKey.EntryPoint(index)] for index in range(len(module.entry_points))),
        (*_barrier_warnings(declarations), *_ray_warnings(out)),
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
            for variant in declarations.usage.variants[info]:
                yield FunctionPrinter(declarations, info, handle, variant).text()


def _entry_points(declarations: Declarations) -> Iterator[str]:
    out = declarations.out
    for index, (entry_point, info) in enumerate(zip(out.module.entry_points, out.info.entry_points, strict=True)):
        with _within(f"entry point {entry_point.name!r}"):
            declarations.globals.check_distinct(info.global_uses)
            traits = declarations.usage.traits[info]
            if entry_point.mesh_output is not None and declarations.usage.atomics[entry_point.mesh_output]:
                raise lacks("atomics on the output of a mesh")
            if entry_point.stage is ShaderStage.Vertex and Trait.USES_SUBGROUP in traits:
                raise lacks("subgroup operations in the vertex stage")
            if entry_point.stage not in WORKGROUP_STAGES and Trait.WAITS_FOR_SUBGROUP in traits:
                raise lacks("barriers outside the compute stage")
            yield FunctionPrinter(declarations, info, index, interface=Interface(out, entry_point)).text()


def _ray_warnings(out: Output) -> Iterator[str]:
    for function in filter(reads_unfinished_ray, out.module.all_functions() if out.has_rays else ()):
        yield f"{function.name!r} reads the committed intersection of an unfinished ray, which naga gives as zero"


def _barrier_warnings(declarations: Declarations) -> Iterator[str]:
    """A barrier on buffers orders them for other workgroups too, which only atomics or coherent memory can notice."""
    module = declarations.out.module
    for entry_point, info in zip(module.entry_points, declarations.out.info.entry_points, strict=True):
        if Trait.ORDERS_BUFFERS not in declarations.usage.traits[info]:
            continue
        for handle, use in info.global_uses.items():
            variable = module.global_variables[handle]
            is_coherent = variable.memory & (MemoryDecorations.COHERENT | MemoryDecorations.VOLATILE)
            if variable.binding and (Use.ATOMIC in use or is_coherent):
                name = declarations.out.names[NameKey.GlobalVariable(handle)]
                yield (
                    f"entry point {entry_point.name!r}: WGSL's storageBarrier orders memory only within a workgroup; "
                    f"if workgroups signal to each other through {name!r}, they may see its writes out of order"
                )
                break
