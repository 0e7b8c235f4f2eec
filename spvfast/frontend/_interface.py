"""Input and Output variables, taken apart into what the IR binds one by one."""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

from .. import ir
from ..enums import BuiltIn, Decoration
from ._errors import unsupported, unsupported_member
from ._source import Decorations, number
from ._types import Types

_RENAMED = {
    BuiltIn.FragCoord: "Position",
    BuiltIn.ClipDistance: "ClipDistances",
    BuiltIn.CullDistance: "CullDistances",
    BuiltIn.PrimitiveShadingRateKHR: "PrimitiveShadingRate",
    BuiltIn.ShadingRateKHR: "ShadingRate",
    BuiltIn.FragStencilRefEXT: "FragStencilRef",
    BuiltIn.SampleId: "SampleIndex",
    BuiltIn.PrimitiveId: "PrimitiveIndex",
    BuiltIn.BaryCoordKHR: "Barycentric",
    BuiltIn.BaryCoordNoPerspKHR: "BarycentricNoPerspective",
    BuiltIn.WorkgroupId: "WorkGroupId",
    BuiltIn.WorkgroupSize: "WorkGroupSize",
    BuiltIn.NumWorkgroups: "NumWorkGroups",
    BuiltIn.SubgroupLocalInvocationId: "SubgroupInvocationId",
    BuiltIn.CullPrimitiveEXT: "CullPrimitive",
    BuiltIn.PrimitivePointIndicesEXT: "PointIndex",
    BuiltIn.PrimitiveLineIndicesEXT: "LineIndices",
    BuiltIn.PrimitiveTriangleIndicesEXT: "TriangleIndices",
}
_BUILT_INS: dict[int, ir.BuiltIn] = {
    **{BuiltIn[member.name]: member for member in ir.BuiltIn if member.name in BuiltIn.__members__},
    **{built_in: ir.BuiltIn[name] for built_in, name in _RENAMED.items()},
}
_PER_PRIMITIVE = (
    *(BuiltIn.PrimitiveId, BuiltIn.Layer, BuiltIn.ViewportIndex),
    *(BuiltIn.PrimitiveShadingRateKHR, BuiltIn.CullPrimitiveEXT),
)
_INTERPOLATIONS = {
    Decoration.PerVertexKHR: ir.Interpolation.PerVertex,
    Decoration.Flat: ir.Interpolation.Flat,
    Decoration.NoPerspective: ir.Interpolation.Linear,
}
_SAMPLINGS = {Decoration.Sample: ir.Sampling.Sample, Decoration.Centroid: ir.Sampling.Centroid}
_QUALIFIERS = frozenset(
    {*_INTERPOLATIONS, *_SAMPLINGS, Decoration.BuiltIn, Decoration.Invariant}
    | {Decoration.Location, Decoration.Component, Decoration.Index, Decoration.PerPrimitiveEXT}
)


@dataclass(eq=False, slots=True)
class Varying:
    """An input or output with one binding."""

    name: str | None
    ty: ir.Type
    binding: ir.Binding
    is_input: bool
    is_invariant: bool = False
    is_per_primitive: bool = False
    private: ir.Handle[ir.GlobalVariable] | None = None
    """Its copy, once a function other than an entry point has needed it."""

    @property
    def is_wrapped(self) -> bool:
        """Whether SPIR-V has an array of one where the IR has the element."""
        return self.binding is ir.BuiltIn.SampleMask and isinstance(self.ty, ir.Array)

    @property
    def bound_type(self) -> ir.Type:
        return ir.part_type(self.ty) if self.is_wrapped else self.ty


class Split(NamedTuple):
    """A struct variable whose members are bound each on its own, such as ``gl_PerVertex``."""

    ty: ir.Struct
    members: tuple[Varying, ...]


class InterfaceReader:
    def __init__(self, types: Types) -> None:
        self._types, self._source = types, types.source
        self.inputs: dict[ir.BuiltIn, Varying] = {}
        self._location_counts: dict[ir.Type, int] = {}
        self._plain: set[int] = set()

    def variable(self, id: int, type_id: int, is_input: bool) -> Varying | Split:
        ty, decorations = self._types[type_id], self._source.decorations(id)
        members = [self._source.decorations(type_id, index) for index in range(len(getattr(ty, "members", ())))]
        if not (isinstance(ty, ir.Struct) and any(_QUALIFIERS & member.keys() for member in members)):
            self._check_plain(type_id)
            location = number(decorations, Decoration.Location)
            return self._varying(self._source.name(id), ty, decorations, location, is_input)
        varyings, location = [], number(decorations, Decoration.Location)
        for member, own, member_type in zip(ty.members, members, self._member_types(type_id), strict=True):
            self._check_plain(member_type)
            location = number(own, Decoration.Location) if Decoration.Location in own else location
            varyings.append(self._varying(member.name, member.ty, {**decorations, **own}, location, is_input))
            location = None if location is None else location + self._location_count(member.ty)
        return Split(ty, tuple(varyings))

    def _member_types(self, type_id: int) -> list[int]:
        declaration = self._source.module.definition(type_id)
        is_struct = isinstance(self._types.known.get(type_id), ir.Struct)
        return self._source.instructions[declaration.index][2:] if declaration and is_struct else []

    def _check_plain(self, type_id: int) -> None:
        """Refuse the qualifiers that a single binding for this type would lose."""
        struct = self._types.element(type_id)
        if struct not in self._plain:
            self._plain.add(struct)
            for index, member_type in enumerate(self._member_types(struct)):
                if found := _QUALIFIERS & self._source.decorations(struct, index).keys():
                    raise unsupported(f"{Decoration(min(found))} on members of a nested or arrayed varying struct")
                self._check_plain(member_type)

    def _location_count(self, ty: ir.Type) -> int:
        if ty not in self._location_counts:
            if isinstance(ty, ir.Struct):
                count = sum(self._location_count(member.ty) for member in ty.members)
            elif isinstance(ty, ir.Array | ir.Matrix):
                count = (ir.part_count(ty) or 1) * self._location_count(ir.part_type(ty))
            else:
                count = (ty.byte_size + 15) // 16
            self._location_counts[ty] = count
        return self._location_counts[ty]

    def _varying(
        self, name: str | None, ty: ir.Type, decorations: Decorations, location: int | None, is_input: bool
    ) -> Varying:
        invariant = Decoration.Invariant in decorations and not is_input
        per_primitive = Decoration.PerPrimitiveEXT in decorations
        if (built_in := number(decorations, Decoration.BuiltIn)) is not None:
            varying = Varying(
                name,
                ty,
                _built_in(built_in, ty, decorations),
                is_input,
                invariant,
                per_primitive or built_in in _PER_PRIMITIVE,
            )
            # Variables for the same built-in input are one argument.
            known = self.inputs.setdefault(_BUILT_INS[built_in], varying) if is_input else varying
            return known if known.ty is ty else varying
        if location is None:
            raise unsupported("inputs or outputs that have neither a Location nor a BuiltIn")
        # glslang leaves Flat off some blocks of integers, which cannot be anything else.
        is_flat = is_input and all(scalar.is_integer for scalar in ty.scalars)
        usual = ir.Interpolation.Flat if is_flat else ir.Interpolation.Perspective
        binding = ir.Location(
            location,
            next((mode for key, mode in _INTERPOLATIONS.items() if key in decorations), usual),
            next((mode for key, mode in _SAMPLINGS.items() if key in decorations), ir.Sampling.Center),
            component=number(decorations, Decoration.Component),
            blend_src=number(decorations, Decoration.Index),
            invariant=invariant,
            per_primitive=per_primitive,
        )
        return Varying(name, ty, binding, is_input, is_per_primitive=per_primitive)


def _built_in(built_in: int, ty: ir.Type, decorations: Decorations) -> ir.BuiltIn:
    if built_in not in _BUILT_INS:
        raise unsupported_member("built-in", BuiltIn, built_in)
    if built_in == BuiltIn.SampleMask and isinstance(ty, ir.Array) and ty.size != 1:
        raise unsupported("SampleMask of more than 32 samples")
    if found := {*_SAMPLINGS, Decoration.PerVertexKHR} & decorations.keys():
        raise unsupported(f"{min(found)} on the built-in {BuiltIn(built_in)}")
    return _BUILT_INS[built_in]
