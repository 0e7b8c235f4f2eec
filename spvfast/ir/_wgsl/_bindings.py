"""The attributes that bind an input or an output."""

from __future__ import annotations

from .._nodes.bindings import BuiltIn, Interpolation, Location, Sampling
from .._nodes.module import EntryPoint
from .._nodes.types import Type, part_count
from .._validation.interface import must_be_flat
from .._wgsl_words import BUILT_IN_EXTENSIONS, BUILT_IN_NAMES, MESH_EXTENSION
from ._output import Output
from ._text import lacks, option

MAX_CLIP_DISTANCES = 8


def built_in_attribute(out: Output, built_in: BuiltIn) -> str:
    if built_in in BUILT_IN_EXTENSIONS:
        out.enable(BUILT_IN_EXTENSIONS[built_in])
    return f"@builtin({BUILT_IN_NAMES[built_in]})"


def built_in_output(out: Output, ty: Type, built_in: BuiltIn, entry_point: EntryPoint) -> str:
    if built_in is BuiltIn.PointSize:
        raise lacks("PointSize output other than 1", option("drop_point_size"))
    if built_in not in BUILT_IN_NAMES:
        raise lacks(f"{built_in.name} output")
    if built_in is BuiltIn.ClipDistances and (part_count(ty) or 0) > MAX_CLIP_DISTANCES:
        raise lacks(f"more than {MAX_CLIP_DISTANCES} clip distances")
    invariant = built_in is BuiltIn.Position and entry_point.invariant_position
    return built_in_attribute(out, built_in) + " @invariant" * invariant


def location(out: Output, ty: Type, binding: Location) -> str:
    absent = {
        "Component decoration": binding.component,
        "64-bit inputs or outputs": any(scalar.width == 8 for scalar in ty.scalars),
        "invariant outputs other than the position": binding.invariant,
        "per-vertex inputs": binding.interpolation is Interpolation.PerVertex,
    }
    if feature := next((feature for feature, is_needed in absent.items() if is_needed), None):
        raise lacks(feature)
    if binding.per_primitive:
        out.enable(MESH_EXTENSION)
    return f"@location({binding.location})" + " @per_primitive" * binding.per_primitive


def interpolation(ty: Type, binding: Location) -> str:
    """What follows the location of a value that passes between stages."""
    if binding.interpolation is Interpolation.Flat or must_be_flat(ty):
        return " @interpolate(flat)"
    modes = [binding.interpolation.name, *[binding.sampling.name] * (binding.sampling is not Sampling.Center)]
    return "" if modes == ["Perspective"] else f" @interpolate({', '.join(modes).lower()})"
