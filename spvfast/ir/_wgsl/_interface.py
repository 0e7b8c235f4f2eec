"""The inputs and outputs of an entry point. WGSL binds only scalars and vectors, so the rest is taken apart."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from itertools import count
from typing import NamedTuple

from .._namer import NameKey, Namer
from .._nodes.bindings import Binding, BuiltIn, EarlyDepthTest, Interpolation, Location, Sampling, ShaderStage
from .._nodes.module import EntryPoint, FunctionArgument
from .._nodes.types import Pending, Struct, Type, component_count, part_count, part_type, scalar_of, vec4f
from .._validation.interface import BUILT_INS, must_be_flat
from ._names import KEYWORDS
from ._output import Output
from ._scope import Scope
from ._text import Term, call, lacks, named

MAX_WORKGROUP_SIZE = 16384
MAX_CLIP_DISTANCES = 8
_NAMES = {
    BuiltIn.Position: "position",
    BuiltIn.ClipDistances: "clip_distances",
    BuiltIn.VertexIndex: "vertex_index",
    BuiltIn.InstanceIndex: "instance_index",
    BuiltIn.DrawIndex: "draw_index",
    BuiltIn.ViewIndex: "view_index",
    BuiltIn.FragDepth: "frag_depth",
    BuiltIn.FrontFacing: "front_facing",
    BuiltIn.SampleIndex: "sample_index",
    BuiltIn.SampleMask: "sample_mask",
    BuiltIn.PrimitiveIndex: "primitive_index",
    BuiltIn.GlobalInvocationId: "global_invocation_id",
    BuiltIn.LocalInvocationId: "local_invocation_id",
    BuiltIn.LocalInvocationIndex: "local_invocation_index",
    BuiltIn.WorkGroupId: "workgroup_id",
    BuiltIn.NumWorkGroups: "num_workgroups",
    BuiltIn.NumSubgroups: "num_subgroups",
    BuiltIn.SubgroupId: "subgroup_id",
    BuiltIn.SubgroupSize: "subgroup_size",
    BuiltIn.SubgroupInvocationId: "subgroup_invocation_id",
}
_EXTENSIONS = (BuiltIn.ClipDistances, BuiltIn.DrawIndex, BuiltIn.PrimitiveIndex)
_ABSENT_INPUTS = {
    (ShaderStage.Fragment, BuiltIn.ClipDistances),
    (ShaderStage.Vertex, BuiltIn.SubgroupSize),
    (ShaderStage.Vertex, BuiltIn.SubgroupInvocationId),
}


class _Leaf(NamedTuple):
    """An output as WGSL has it: the part at ``path`` of the IR's output numbered ``source``."""

    label: str
    ty: Type
    binding: Binding
    source: int | None
    path: str = ""
    needs_conversion: bool = False


class Interface:
    def __init__(self, out: Output, entry_point: EntryPoint) -> None:
        self._out, self._entry_point, self._stage = out, entry_point, entry_point.stage
        self.parameters: list[str] = []
        self._leaves = list(self._outputs())
        self._blends = self._check_blending()
        self._struct = self._declare_outputs() if len(self._leaves) > 1 else None

    def attributes(self) -> str:
        if self._stage is ShaderStage.Compute:
            return f"@compute @workgroup_size({', '.join(self._workgroup_size())})"
        if self._entry_point.early_depth_test is not EarlyDepthTest.Force:  # The other kinds are only hints.
            return f"@{self._stage.name.lower()}"
        if any(leaf.binding is BuiltIn.FragDepth for leaf in self._leaves):
            raise lacks("depth output together with early fragment tests")
        return "@fragment @early_depth_test(force)"

    def _workgroup_size(self) -> list[str]:
        sizes, out = self._entry_point.workgroup_size, self._out
        if any(isinstance(size, int) and size > MAX_WORKGROUP_SIZE for size in sizes):
            raise lacks(f"workgroups longer than {MAX_WORKGROUP_SIZE}")
        is_mixed = len({out.module.overrides[size.override].ty for size in sizes if isinstance(size, Pending)}) > 1
        texts = [out.names[NameKey.Override(s.override)] if isinstance(s, Pending) else str(s) for s in sizes]
        return [f"u32({text})" for text in texts] if is_mixed else texts

    def receive(self, scope: Scope, argument: FunctionArgument, name: str, is_used: bool) -> None:
        """Add the parameters that make up an argument, and define ``name`` as its value."""
        ty, binding = argument.ty, argument.binding
        if isinstance(binding, BuiltIn) and not (is_used or self._has_input(binding)):
            return
        if binding is None:
            assert isinstance(ty, Struct)
            names = [self._out.member_name(ty, index) for index in range(len(ty.members))]
            parts = [self._input(n, m.ty, m.binding) for n, m in zip(names, ty.members, strict=True) if m.binding]
            value = call(self._out.spell(ty), *parts)
        elif _bound_type(ty, binding) is ty and component_count(ty) and binding is not BuiltIn.WorkGroupSize:
            value = self._parameter(name, ty, binding)
        else:
            value = self._input(name, ty, binding)
        if is_used and value.text != name:
            scope.let(value, name)

    def _has_input(self, built_in: BuiltIn) -> bool:
        return built_in in _NAMES and (self._stage, built_in) not in _ABSENT_INPUTS

    def _input(self, label: str, ty: Type, binding: Binding) -> Term:
        if binding is BuiltIn.WorkGroupSize:
            return call(str(ty), *(call(str(scalar_of(ty)), size) for size in self._workgroup_size()))
        if isinstance(binding, Location):
            return self._located_input(label, ty, _successive(binding))
        value = self._parameter(self._out.namer.name(label), _bound_type(ty, binding), binding)
        return value if _bound_type(ty, binding) is ty else call(str(ty), value)

    def _located_input(self, label: str, ty: Type, locations: Iterator[Location]) -> Term:
        if component_count(ty):
            return self._parameter(self._out.namer.name(label), ty, next(locations))
        parts = (self._located_input(label, part_type(ty, i), locations) for i in range(part_count(ty) or 0))
        return call(self._out.spell(ty), *parts)

    def _parameter(self, name: str, ty: Type, binding: Binding) -> Term:
        if isinstance(binding, BuiltIn) and not self._has_input(binding):
            raise lacks(f"{binding.name} input in the {self._stage.name.lower()} stage")
        self.parameters.append(f"{self._bind(ty, binding, is_input=True)} {name}: {self._out.spell(ty)}")
        return named(name)

    def _outputs(self) -> Iterator[_Leaf]:
        result, bindings = self._entry_point.function.result, []
        if result and result.binding:
            bindings = [("value", result.ty, result.binding)]
        elif result and isinstance(result.ty, Struct):
            members = enumerate(result.ty.members)
            bindings = [(self._out.member_name(result.ty, i), m.ty, m.binding) for i, m in members if m.binding]
        for source, (label, ty, binding) in enumerate(bindings):
            if isinstance(binding, BuiltIn):
                bound = _bound_type(ty, binding)
                yield _Leaf(label, bound, binding, source, needs_conversion=bound is not ty)
            else:
                for (path, part), location in zip(self._paths(ty), _successive(binding), strict=False):
                    yield _Leaf(label, part, location, source, path)
        if self._stage is ShaderStage.Vertex and all(binding is not BuiltIn.Position for *_, binding in bindings):
            yield _Leaf("position", vec4f, BuiltIn.Position, None)  # WGSL insists on what was left undefined.

    def _paths(self, ty: Type) -> Iterator[tuple[str, Type]]:
        if component_count(ty):
            yield "", ty
            return
        for index in range(part_count(ty) or 0):
            step = self._out.part_suffix(ty, index)
            yield from ((step + path, part) for path, part in self._paths(part_type(ty, index)))

    def _check_blending(self) -> bool:
        colors = [(leaf.binding, leaf.ty) for leaf in self._leaves if isinstance(leaf.binding, Location)]
        if not any(location.blend_src for location, _ in colors):
            return False
        if [location.location for location, _ in colors] != [0, 0] or colors[0][1] is not colors[1][1]:
            raise lacks("dual-source blending other than of two outputs of one type at location 0")
        self._out.enable("dual_source_blending")
        return True

    def _declare_outputs(self) -> str:
        namer, result = Namer(keywords=KEYWORDS), self._entry_point.function.result
        members = [
            f"{self._bind(leaf.ty, leaf.binding)} {namer.name(leaf.label)}: {self._out.spell(leaf.ty)}"
            for leaf in self._leaves
        ]
        is_own = result and result.binding is None
        origin = result.ty if result and is_own and isinstance(result.ty, Struct) else f"{self._stage.name}Output"
        return self._out.struct(origin, members)

    @property
    def result_type(self) -> str | None:
        return self._struct or next((self._out.spell(leaf.ty) for leaf in self._leaves), None)

    @property
    def result_attributes(self) -> str:
        return "".join(self._bind(leaf.ty, leaf.binding) + " " for leaf in self._leaves if not self._struct)

    def give(self, scope: Scope, outputs: list[Term]) -> Term:
        """The value to return, from that of each of the IR's outputs."""
        for source in {leaf.source for leaf in self._leaves if leaf.path}:
            assert source is not None
            outputs[source] = scope.stable(outputs[source])
        values = []
        for leaf in self._leaves:
            value = call(str(leaf.ty)) if leaf.source is None else outputs[leaf.source]
            value = value.suffixed(leaf.path) if leaf.path else value
            values.append(call(str(leaf.ty), value) if leaf.needs_conversion else value)
        return call(self._struct, *values) if self._struct else values[0]

    def _bind(self, ty: Type, binding: Binding, *, is_input: bool = False) -> str:
        if isinstance(binding, Location):
            return self._location(ty, binding, is_input)
        if binding not in _NAMES:
            raise lacks(f"{binding.name} output")
        if binding is BuiltIn.ClipDistances and (part_count(ty) or 0) > MAX_CLIP_DISTANCES:
            raise lacks(f"more than {MAX_CLIP_DISTANCES} clip distances")
        if binding in _EXTENSIONS:
            self._out.enable(_NAMES[binding])
        invariant = binding is BuiltIn.Position and self._entry_point.invariant_position
        return f"@builtin({_NAMES[binding]})" + " @invariant" * invariant

    def _location(self, ty: Type, binding: Location, is_input: bool) -> str:
        absent = {
            "Component decoration": binding.component,
            "64-bit inputs or outputs": any(scalar.width == 8 for scalar in ty.scalars),
            "invariant outputs other than the position": binding.invariant,
            "per-vertex inputs": binding.interpolation is Interpolation.PerVertex,
        }
        if feature := next((feature for feature, is_needed in absent.items() if is_needed), None):
            raise lacks(feature)
        text = f"@location({binding.location})"
        if self._stage is not (ShaderStage.Fragment if is_input else ShaderStage.Vertex):
            return text + f" @blend_src({binding.blend_src or 0})" * (self._blends and not is_input)
        if binding.interpolation is Interpolation.Flat or must_be_flat(ty):
            return text + " @interpolate(flat)"
        modes = [binding.interpolation.name, *[binding.sampling.name] * (binding.sampling is not Sampling.Center)]
        return text if modes == ["Perspective"] else f"{text} @interpolate({', '.join(modes).lower()})"


def _successive(first: Location) -> Iterator[Location]:
    return (replace(first, location=location) for location in count(first.location))


def _bound_type(ty: Type, binding: Binding) -> Type:
    """The type that WGSL demands: its integer built-ins are unsigned."""
    return BUILT_INS[binding][0] if isinstance(binding, BuiltIn) and component_count(ty) else ty
