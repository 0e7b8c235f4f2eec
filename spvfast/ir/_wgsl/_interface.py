"""The inputs and outputs of an entry point. WGSL binds only scalars and vectors, so the rest is taken apart."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from itertools import count
from typing import NamedTuple

from .._namer import NameKey, Namer
from .._nodes.bindings import (
    WORKGROUP_STAGES,
    Binding,
    BuiltIn,
    EarlyDepthTest,
    Location,
    ShaderStage,
)
from .._nodes.module import EntryPoint, FunctionArgument
from .._nodes.types import Struct, Type, component_count, part_count, part_type, vec4f
from .._validation.interface import BUILT_INS
from .._wgsl_words import KEYWORDS
from ._bindings import built_in_output, interpolation, location
from ._built_ins import BuiltInInputs
from ._output import Output
from ._point_size import is_always_one
from ._scope import Scope
from ._text import Term, call, lacks, named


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
        self.built_ins = BuiltInInputs(out, entry_point, self.parameters)
        self._leaves = list(self._outputs())
        self._blends = self._check_blending()
        self._struct = self._declare_outputs() if len(self._leaves) > 1 else None

    def attributes(self) -> str:
        if self._stage in WORKGROUP_STAGES:
            return f"{self._workgroup_stage()} @workgroup_size({self.built_ins.workgroup_size()})"
        if self._entry_point.early_depth_test is not EarlyDepthTest.Force:  # The other kinds are only hints.
            return f"@{self._stage.name.lower()}"
        if any(leaf.binding is BuiltIn.FragDepth for leaf in self._leaves):
            raise lacks("depth output together with early fragment tests")
        return "@fragment @early_depth_test(force)"

    def _workgroup_stage(self) -> str:
        text, entry_point = f"@{self._stage.name.lower()}", self._entry_point
        if entry_point.mesh_output is not None:
            text += f"({self._out.names[NameKey.GlobalVariable(entry_point.mesh_output)]})"
        if entry_point.task_payload is not None:
            text += f" @payload({self._out.names[NameKey.GlobalVariable(entry_point.task_payload)]})"
        return text

    def plan_inputs(self, used: list[FunctionArgument], needs_lane: bool) -> None:
        """Look at all the arguments that are used, before any is received."""
        members = [m for a in used if a.binding is None and isinstance(a.ty, Struct) for m in a.ty.members]
        bindings = [argument.binding for argument in used] + [member.binding for member in members]
        built_ins = {binding for binding in bindings if isinstance(binding, BuiltIn)}
        self.built_ins.plan(built_ins | {BuiltIn.SubgroupInvocationId} if needs_lane else built_ins)

    def receive(self, scope: Scope, argument: FunctionArgument, name: str, is_used: bool) -> None:
        """Add the parameters that make up an argument, and define ``name`` as its value."""
        ty, binding = argument.ty, argument.binding
        if binding is None:
            assert isinstance(ty, Struct)
            members = [(self._out.member_name(ty, index), member) for index, member in enumerate(ty.members)]
            parts = [
                self._input(n, m.ty, m.binding) for n, m in members if m.binding and self._keeps(m.binding, is_used)
            ]
            value = call(self._out.spell(ty), *parts)
        elif not self._keeps(binding, is_used):
            return
        elif isinstance(binding, Location) and component_count(ty):
            value = self._parameter(name, ty, binding)
        elif isinstance(binding, BuiltIn) and _bound_type(ty, binding) is ty:
            value = self.built_ins.value(binding, name)
        else:
            value = self._input(name, ty, binding)
        if is_used and value.text != name:
            scope.let(value, name)

    def _keeps(self, binding: Binding, is_used: bool) -> bool:
        return is_used or isinstance(binding, Location) or self.built_ins.is_harmless(binding)

    def _input(self, label: str, ty: Type, binding: Binding) -> Term:
        if isinstance(binding, Location):
            return self._located_input(label, ty, _successive(binding))
        value = self.built_ins.value(binding, self._out.namer.name(label))
        return value if _bound_type(ty, binding) is ty else call(str(ty), value)

    def _located_input(self, label: str, ty: Type, locations: Iterator[Location]) -> Term:
        if component_count(ty):
            return self._parameter(self._out.namer.name(label), ty, next(locations))
        parts = (self._located_input(label, part_type(ty, i), locations) for i in range(part_count(ty) or 0))
        return call(self._out.spell(ty), *parts)

    def _parameter(self, name: str, ty: Type, binding: Location) -> Term:
        self.parameters.append(f"{self._location(ty, binding, is_input=True)} {name}: {self._out.spell(ty)}")
        return named(name)

    def _outputs(self) -> Iterator[_Leaf]:
        result, bindings = self._entry_point.function.result, []
        if result and result.binding:
            bindings = [("value", result.ty, result.binding)]
        elif result and isinstance(result.ty, Struct):
            members = enumerate(result.ty.members)
            bindings = [(self._out.member_name(result.ty, i), m.ty, m.binding) for i, m in members if m.binding]
        for source, (label, ty, binding) in enumerate(bindings):
            if binding is BuiltIn.PointSize and self._can_drop_point_size(source):
                continue
            if isinstance(binding, BuiltIn):
                bound = _bound_type(ty, binding)
                yield _Leaf(label, bound, binding, source, needs_conversion=bound is not ty)
            else:
                for (path, part), place in zip(self._paths(ty), _successive(binding), strict=False):
                    yield _Leaf(label, part, place, source, path)
        if self._stage is ShaderStage.Vertex and all(binding is not BuiltIn.Position for *_, binding in bindings):
            yield _Leaf("position", vec4f, BuiltIn.Position, None)  # WGSL insists on what was left undefined.

    def _can_drop_point_size(self, member: int) -> bool:
        """Every point is one pixel wide in WebGPU."""
        return self._out.dropped.point_size or is_always_one(self._out.module, self._entry_point.function, member)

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

    def _bind(self, ty: Type, binding: Binding) -> str:
        if isinstance(binding, Location):
            return self._location(ty, binding, is_input=False)
        return built_in_output(self._out, ty, binding, self._entry_point)

    def _location(self, ty: Type, binding: Location, is_input: bool) -> str:
        text = location(self._out, ty, binding)
        if self._stage is (ShaderStage.Fragment if is_input else ShaderStage.Vertex):
            return text + interpolation(ty, binding)
        return text + f" @blend_src({binding.blend_src or 0})" * (self._blends and not is_input)


def _successive(first: Location) -> Iterator[Location]:
    return (replace(first, location=location) for location in count(first.location))


def _bound_type(ty: Type, binding: Binding) -> Type:
    """The type that WGSL demands: its integer built-ins are unsigned."""
    return BUILT_INS[binding][0] if isinstance(binding, BuiltIn) and component_count(ty) else ty
