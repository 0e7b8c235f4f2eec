"""Attributes: which may stand where, and the bindings of inputs and outputs that they give."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from ... import ir
from ...errors import Error
from ...ir._validation.interface import BUILT_INS, must_be_flat
from ...ir._wgsl_words import BUILT_IN_EXTENSIONS, BUILT_IN_NAMES, MESH_EXTENSION
from . import syntax
from .expressions import Expressions
from .source import Fault

BINDING_ATTRIBUTES = ("builtin", "location", "interpolate", "invariant", "blend_src", "per_primitive")
LINEAR_INDICES = {
    "global_invocation_index": ir.BuiltIn.GlobalInvocationId,
    "workgroup_index": ir.BuiltIn.WorkGroupId,
}
"""The built-ins that SPIR-V lacks, each with the id that it numbers."""

_ARGUMENT_COUNTS = {
    **dict.fromkeys(["align", "binding", "blend_src", "group", "id", "location", "size", "subgroup_size"], (1, 1)),
    **dict.fromkeys(["early_depth_test", "mesh", "payload"], (1, 1)),
    "builtin": (1, 2),
    "interpolate": (1, 2),
    "workgroup_size": (1, 3),
}
_BUILT_INS = {
    **{name: built_in for built_in, name in BUILT_IN_NAMES.items()},
    "barycentric": ir.BuiltIn.Barycentric,
    "barycentric_no_perspective": ir.BuiltIn.BarycentricNoPerspective,
}
_DEPTH_MODES = {"less": ir.EarlyDepthTest.LessEqual, "greater": ir.EarlyDepthTest.GreaterEqual}
_INTERPOLATIONS = {
    "perspective": ir.Interpolation.Perspective,
    "linear": ir.Interpolation.Linear,
    "flat": ir.Interpolation.Flat,
    "per_vertex": ir.Interpolation.PerVertex,
}
_SAMPLINGS = {sampling.name.lower(): sampling for sampling in ir.Sampling}
# Vulkan takes a flat value from the first vertex.
_FLAT_SAMPLINGS = dict.fromkeys(["first", "either"], ir.Sampling.Center)


def by_name(attributes: Sequence[syntax.Attribute], owner: str, *allowed: str) -> dict[str, syntax.Attribute]:
    """The attributes of ``owner``, checked for their names and for the number of their arguments."""
    found: dict[str, syntax.Attribute] = {}
    for attribute in attributes:
        name, at = attribute.name, attribute.at
        if name not in allowed:
            choices = f"it can have {', '.join(f'@{choice}' for choice in allowed)}" if allowed else "it can have none"
            raise Fault(at, f"{owner} cannot have @{name}; {choices}")
        if name in found and name != "diagnostic":
            raise Fault(at, f"{owner} has @{name} twice")
        least, most = _ARGUMENT_COUNTS.get(name, (0, 0))
        if not least <= len(attribute.arguments) <= most:
            count = f"{least} to {most} arguments" if least < most else ("no arguments", "one argument")[most]
            raise Fault(at, f"@{name} takes {count}")
        found[name] = attribute
    return found


class Varying(NamedTuple):
    """A parameter, result or member, with all that its attributes say about it as an input or output."""

    at: int
    name: str
    ty: ir.Type
    binding: ir.Binding | None = None
    built_in_name: str | None = None
    is_invariant: bool = False
    depth_mode: ir.EarlyDepthTest | None = None


def varying(reader: Expressions, field: syntax.Field, ty: ir.Type, found: dict[str, syntax.Attribute]) -> Varying:
    result = Varying(field.at, field.name, ty)
    try:
        if "builtin" in found:
            result = _built_in(reader, result, *found["builtin"].arguments)
        if "location" in found:
            result = result._replace(binding=_location(reader, ty, found))
    except Error as error:
        raise Fault.of(error, field.at) from None
    if "builtin" in found and "location" in found:
        raise Fault(found["location"].at, "a value cannot have both @builtin and @location")
    for name in {"interpolate", "blend_src"} & found.keys() if "location" not in found else ():
        raise Fault(found[name].at, f"@{name} needs a @location beside it")
    if "per_primitive" in found and result.binding is None:
        raise Fault(found["per_primitive"].at, "@per_primitive needs a @location beside it")
    if "invariant" in found and result.binding is not ir.BuiltIn.Position:
        raise Fault(found["invariant"].at, "@invariant needs @builtin(position) beside it")
    return result._replace(is_invariant="invariant" in found)


def _built_in(reader: Expressions, result: Varying, word: syntax.Expression, *mode: syntax.Expression) -> Varying:
    assert isinstance(word, syntax.Name)
    built_in = None if word.text in LINEAR_INDICES else reader.enumerant(word, "a built-in value", _BUILT_INS)
    if built_in in BUILT_IN_EXTENSIONS:
        reader.need(BUILT_IN_EXTENSIONS[built_in], f"@builtin({word.text})")
    if mode and built_in is not ir.BuiltIn.FragDepth:
        raise Fault(mode[0].at, "only frag_depth takes a second argument")
    depth_mode = reader.enumerant(mode[0], "a depth mode", _DEPTH_MODES) if mode else None
    return result._replace(binding=built_in, built_in_name=word.text, depth_mode=depth_mode)


def _location(reader: Expressions, ty: ir.Type, found: dict[str, syntax.Attribute]) -> ir.Location:
    number = reader.integer(found["location"].arguments[0], "the location")
    interpolation = ir.Interpolation.Flat if must_be_flat(ty) else ir.Interpolation.Perspective
    sampling, blend_src = ir.Sampling.Center, None
    if "interpolate" in found:
        kind, *place = found["interpolate"].arguments
        interpolation = reader.enumerant(kind, "an interpolation", _INTERPOLATIONS)
        choices = _FLAT_SAMPLINGS if interpolation is ir.Interpolation.Flat else _SAMPLINGS
        sampling = reader.enumerant(place[0], "a sampling for this interpolation", choices) if place else sampling
    if "blend_src" in found:
        reader.need("dual_source_blending", "@blend_src")
        blend_src = reader.integer(found["blend_src"].arguments[0], "the blend source", 0, 1)
    if "per_primitive" in found:
        reader.need(MESH_EXTENSION, "@per_primitive")
    return ir.Location(number, interpolation, sampling, blend_src=blend_src, per_primitive="per_primitive" in found)


def check_type(value: Varying) -> None:
    """Check an entry point's input or output against WGSL's rules, where those are narrower than the IR's."""
    ty, binding = value.ty, value.binding
    if isinstance(binding, ir.Location):
        if not ir.component_count(ty) and binding.interpolation is not ir.Interpolation.PerVertex:
            raise Fault(value.at, f"{ty} cannot have a @location; it must be a scalar or a vector of numbers")
    elif value.built_in_name is None:
        raise Fault(value.at, f"{f'`{value.name}`' if value.name else 'the result'} needs @builtin or @location")
    elif (needed := BUILT_INS[binding][0] if binding else ir.u32) is not ty and ir.component_count(needed):
        raise Fault(value.at, f"@builtin({value.built_in_name}) is {ty}; it must be {needed}")
