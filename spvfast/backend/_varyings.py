"""The Input and Output variables of an entry point."""

from __future__ import annotations

from dataclasses import dataclass

from .. import ir
from ..enums import BuiltIn, Capability, Decoration, Op, StorageClass
from ..module import Id
from ._access import UNCHECKED, Root
from ._adjustment import AccessTypeAdjustment
from ._code import Blocks, Code, with_scalar
from ._memory import load, store
from ._operators import convert
from ._types import PLAIN, VARYING

_B, _C = ir.BuiltIn, Capability

# Those that SPIR-V spells differently.
_BUILT_INS = {
    _B.ClipDistances: BuiltIn.ClipDistance,
    _B.CullDistances: BuiltIn.CullDistance,
    _B.PrimitiveShadingRate: BuiltIn.PrimitiveShadingRateKHR,
    _B.ShadingRate: BuiltIn.ShadingRateKHR,
    _B.FragStencilRef: BuiltIn.FragStencilRefEXT,
    _B.SampleIndex: BuiltIn.SampleId,
    _B.PrimitiveIndex: BuiltIn.PrimitiveId,
    _B.Barycentric: BuiltIn.BaryCoordKHR,
    _B.BarycentricNoPerspective: BuiltIn.BaryCoordNoPerspKHR,
    _B.WorkGroupId: BuiltIn.WorkgroupId,
    _B.NumWorkGroups: BuiltIn.NumWorkgroups,
    _B.SubgroupInvocationId: BuiltIn.SubgroupLocalInvocationId,
    _B.CullPrimitive: BuiltIn.CullPrimitiveEXT,
    _B.PointIndex: BuiltIn.PrimitivePointIndicesEXT,
    _B.LineIndices: BuiltIn.PrimitiveLineIndicesEXT,
    _B.TriangleIndices: BuiltIn.PrimitiveTriangleIndicesEXT,
}
# The grammar lists the alternatives of every stage and of OpenCL together, so it cannot choose.
_CAPABILITIES: dict[ir.BuiltIn, tuple[Capability, ...]] = {
    _B.ClipDistances: (_C.ClipDistance,),
    _B.CullDistances: (_C.CullDistance,),
    _B.ViewIndex: (_C.MultiView,),
    _B.DeviceIndex: (_C.DeviceGroup,),
    _B.Layer: (_C.ShaderLayer, _C.ShaderViewportIndexLayerEXT),
    _B.ViewportIndex: (_C.ShaderViewportIndex, _C.ShaderViewportIndexLayerEXT),
    _B.FragStencilRef: (_C.StencilExportEXT,),
    _B.PrimitiveIndex: (_C.Geometry, _C.Tessellation, _C.MeshShadingEXT),
    **dict.fromkeys([_B.BaseVertex, _B.BaseInstance, _B.DrawIndex], (_C.DrawParameters,)),
    **dict.fromkeys([_B.PrimitiveShadingRate, _B.ShadingRate], (_C.FragmentShadingRateKHR,)),
    **dict.fromkeys([_B.SampleIndex, _B.SamplePosition], (_C.SampleRateShading,)),
    **dict.fromkeys([_B.Barycentric, _B.BarycentricNoPerspective], (_C.FragmentBarycentricKHR,)),
    **dict.fromkeys([_B.NumSubgroups, _B.SubgroupId], (_C.GroupNonUniform,)),
    **dict.fromkeys([_B.SubgroupSize, _B.SubgroupInvocationId], (_C.GroupNonUniform, _C.SubgroupBallotKHR)),
    **dict.fromkeys(
        [_B.SubgroupEqMask, _B.SubgroupGeMask, _B.SubgroupGtMask, _B.SubgroupLeMask, _B.SubgroupLtMask],
        (_C.GroupNonUniformBallot, _C.SubgroupBallotKHR),
    ),
}
_FRAGMENT_CAPABILITIES = {_B.Layer: (_C.Geometry,), _B.ViewportIndex: (_C.MultiViewport,)}
_OF_MESH_PRIMITIVES = (_B.Layer, _B.ViewportIndex, _B.PrimitiveIndex)
_QUALIFIERS: dict[ir.Interpolation | ir.Sampling, tuple[Decoration, Capability]] = {
    ir.Interpolation.Linear: (Decoration.NoPerspective, _C.Shader),
    ir.Interpolation.Flat: (Decoration.Flat, _C.Shader),
    ir.Interpolation.PerVertex: (Decoration.PerVertexKHR, _C.FragmentBarycentricKHR),
    ir.Sampling.Centroid: (Decoration.Centroid, _C.Shader),
    ir.Sampling.Sample: (Decoration.Sample, _C.SampleRateShading),
}


@dataclass(frozen=True, slots=True)
class Varying:
    """A variable that holds an IR value of type `ty` as a `declared`. In a mesh it is an array of those."""

    root: Root
    binding: ir.Binding
    ty: ir.Type
    declared: ir.Type

    @property
    def id(self) -> Id:
        return self.root.id

    def load(self, code: Blocks) -> Id:
        value = load(code, (self.root, ()))
        if self.binding is _B.SampleMask:
            return code.op(Op.CompositeExtract, self.ty, value, 0)
        return convert(code, self.declared, self.ty, value)

    def store(self, code: Blocks, value: Id, *index: Id) -> None:
        if self.binding is _B.SampleMask:
            value = code.op(Op.CompositeConstruct, self.declared, value)
        else:
            value = convert(code, self.ty, self.declared, value)
        store(code, (self.root, index), value)


def _variable(code: Code, storage_class: StorageClass, ty: ir.Type) -> Root:
    """A new Input or Output variable. Like private memory, it has neither a layout nor memory operands."""
    types = code.context.types
    if any(scalar.width == 2 for scalar in ty.scalars):
        code.require(f"{ty} as an input or output", _C.StorageInputOutput16)
    flavour = VARYING if types.holds_widened(ty) else PLAIN
    variable = code.builder.variable(types.pointers[storage_class, ty, flavour, None], storage_class)
    adjustment = AccessTypeAdjustment.IntroducePointer(storage_class)
    return Root(variable, ty, ir.AddressSpace.Private, UNCHECKED, flavour, adjustment)


def declare_varying(
    code: Code, stage: ir.ShaderStage, storage_class: StorageClass, ty: ir.Type, binding: ir.Binding, count: int = 0
) -> Varying:
    """With a `count`, the variable is an array with an element for each vertex or primitive of a mesh."""
    declared, scalar = ty, ir.scalar_of(ty)
    if binding is _B.SampleMask:
        declared = ir.Array(ty, 1)
    elif scalar and scalar.width == 2 and not code.context.options.use_storage_input_output_16:
        declared = with_scalar(ty, ir.Scalar(scalar.kind, 4))
    root = _variable(code, storage_class, ir.Array(declared, count) if count else declared)
    variable = root.id
    is_fragment, is_input = stage is ir.ShaderStage.Fragment, storage_class is StorageClass.Input
    if isinstance(binding, ir.Location):
        _decorate_location(code, variable, binding, is_between_stages=is_fragment == is_input)
    else:
        _decorate_built_in(code, variable, binding, stage, is_input)
        if is_fragment and is_input and scalar and scalar.kind is not ir.ScalarKind.Float:
            code.builder.decorate(variable, Decoration.Flat)
    return Varying(root, binding, ty, declared)


def _decorate_built_in(code: Code, variable: Id, binding: ir.BuiltIn, stage: ir.ShaderStage, is_input: bool) -> None:
    built_in, alternatives = _BUILT_INS.get(binding) or BuiltIn[binding.name], _CAPABILITIES.get(binding, ())
    if stage is ir.ShaderStage.Mesh and binding in _OF_MESH_PRIMITIVES:
        alternatives = (_C.MeshShadingEXT,)
    elif stage is ir.ShaderStage.Fragment and is_input:
        built_in = BuiltIn.FragCoord if binding is _B.Position else built_in
        alternatives = _FRAGMENT_CAPABILITIES.get(binding, ()) + alternatives
    if alternatives:
        code.require(f"the built-in {binding.name}", *alternatives)
    code.builder.decorate(variable, Decoration.BuiltIn, built_in)
    if (
        binding is _B.HelperInvocation
        and code.context.target.version >= (1, 6)
        and not code.context.vulkan_memory_model
    ):
        code.builder.decorate(variable, Decoration.Volatile)  # Vulkan asks for it wherever a demotion could occur.


def _decorate_location(code: Code, variable: Id, binding: ir.Location, *, is_between_stages: bool) -> None:
    decorate = code.builder.decorate
    numbers = {
        Decoration.Location: binding.location,
        Decoration.Component: binding.component,
        Decoration.Index: binding.blend_src,
    }
    for decoration, number in numbers.items():
        if number is not None:
            decorate(variable, decoration, number)
    if binding.per_primitive:
        code.require("a per-primitive varying", _C.MeshShadingEXT)
        decorate(variable, Decoration.PerPrimitiveEXT)
    if binding.invariant:
        decorate(variable, Decoration.Invariant)
    for qualifier in binding.interpolation, binding.sampling:
        if is_between_stages and qualifier in _QUALIFIERS:
            decoration, capability = _QUALIFIERS[qualifier]
            code.require(repr(qualifier), capability)
            decorate(variable, decoration)
