"""What sets an entry point apart from other functions: its stage, and its inputs and outputs."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

from ... import ir
from ...errors import Error, UnsupportedError
from ...ir._validation.interface import BUILT_INS, InterfaceValidator
from ...ir._validation.module import check_mesh_output
from ...ir._wgsl_words import MESH_EXTENSION
from . import syntax
from .attributes import LINEAR_INDICES, Varying, check_type
from .code import Code
from .constructors import construct
from .expressions import Expressions
from .operators import binary, member
from .source import Fault
from .values import Value

STAGES = {stage.name.lower(): stage for stage in ir.ShaderStage}
STAGE_ATTRIBUTES = {
    "vertex": (),
    "fragment": ("early_depth_test",),
    "compute": ("workgroup_size", "subgroup_size"),
    "task": ("workgroup_size", "payload"),
    "mesh": ("workgroup_size", "payload"),
}
_DEPTH_TESTS = {
    "force": ir.EarlyDepthTest.Force,
    "greater_equal": ir.EarlyDepthTest.GreaterEqual,
    "less_equal": ir.EarlyDepthTest.LessEqual,
    "unchanged": ir.EarlyDepthTest.Unchanged,
}
_GRID = (ir.BuiltIn.NumWorkGroups, ir.BuiltIn.WorkGroupSize)


class Interface:
    """The inputs and outputs of an entry point. ``members`` has those of each struct."""

    def __init__(
        self,
        stage: ir.ShaderStage,
        parameters: Sequence[Varying],
        result: Varying | None,
        members: Mapping[ir.Type, Sequence[Varying]],
    ) -> None:
        self.stage, self._parameters, self._members = stage, parameters, members
        self._inputs = self._checked(parameters, "input")
        self._outputs = self._checked([result] if result else [], "output")
        self._is_flattened = any(value.binding is None for value in self._inputs)

    def _parts(self, value: Varying) -> Sequence[Varying] | None:
        return self._members.get(value.ty) if value.binding is None and value.built_in_name is None else None

    def _checked(self, values: Sequence[Varying], direction: str) -> list[Varying]:
        leaves = [leaf for value in values for leaf in self._parts(value) or [value]]
        rules = InterfaceValidator(self.stage, direction)
        for leaf in leaves:
            check_type(leaf)
            try:
                if leaf.binding is not None:
                    rules.add(leaf.name, leaf.ty, leaf.binding)
                elif (self.stage, direction) != (ir.ShaderStage.Compute, "input"):
                    raise Fault(leaf.at, f"{leaf.built_in_name} can only be a compute input")
            except Error as error:
                raise Fault.of(error, leaf.at) from None
        return leaves

    def arguments(self) -> tuple[ir.FunctionArgument, ...]:
        """The arguments in the IR. Where a linear index is computed, they are the built-ins that everything needs."""
        if not self._is_flattened:
            return tuple(ir.FunctionArgument(value.name, value.ty, value.binding) for value in self._parameters)
        used = [value.binding or LINEAR_INDICES[str(value.built_in_name)] for value in self._inputs]
        built_ins = [binding for binding in dict.fromkeys([*used, *_GRID]) if isinstance(binding, ir.BuiltIn)]
        return tuple(ir.FunctionArgument(binding.name, BUILT_INS[binding][0], binding) for binding in built_ins)

    def parameter_values(self, code: Code, arguments: Sequence[Value]) -> Sequence[Value]:
        """The value of each parameter, given those of :meth:`arguments`."""
        if not self._is_flattened:
            return arguments
        given = {argument.binding: value for argument, value in zip(code.function.arguments, arguments, strict=True)}

        def value_of(value: Varying) -> Value:
            if parts := self._parts(value):
                return construct(code, value.ty, list(map(value_of, parts)))
            return given[value.binding] if value.binding else _linear_index(code, given, str(value.built_in_name))

        return list(map(value_of, self._parameters))

    def options(
        self, reader: Expressions, node: syntax.Function, found: Mapping[str, syntax.Attribute]
    ) -> dict[str, Any]:
        """The fields of the EntryPoint that follow its function."""
        if self.stage is ir.ShaderStage.Vertex:
            if all(value.binding is not ir.BuiltIn.Position for value in self._outputs):
                raise Fault(node.at, "a vertex entry point must return a @builtin(position)")
            return {"invariant_position": any(value.is_invariant for value in self._outputs)}
        if self.stage is ir.ShaderStage.Fragment:
            self._check_blending()
            if test := found.get("early_depth_test"):
                return {"early_depth_test": reader.enumerant(test.arguments[0], "a depth test", _DEPTH_TESTS)}
            return {"early_depth_test": next((value.depth_mode for value in self._outputs if value.depth_mode), None)}
        if "subgroup_size" in found:
            message = "spvfast lacks @subgroup_size; Vulkan sets that in the pipeline"
            raise Fault(found["subgroup_size"].at, message, UnsupportedError)
        if "workgroup_size" not in found:
            raise Fault(node.at, f"a {self.stage.name.lower()} entry point needs @workgroup_size")
        sizes = [reader.length(size, "the workgroup size") for size in found["workgroup_size"].arguments]
        options: dict[str, Any] = {"workgroup_size": (*sizes, 1, 1)[:3]}
        if self.stage is not ir.ShaderStage.Compute:
            reader.need(MESH_EXTENSION, f"@{self.stage.name.lower()}")
        if "payload" in found:
            space, role = ir.AddressSpace.TaskPayload, "the name of a var<task_payload>"
            options["task_payload"] = reader.variable(found["payload"].arguments[0], space, role)
        return options | self._mesh_options(reader, found["mesh"].arguments[0]) if "mesh" in found else options

    def _mesh_options(self, reader: Expressions, name: syntax.Expression) -> dict[str, Any]:
        output = reader.variable(name, ir.AddressSpace.WorkGroup, "the name of the var<workgroup> that holds the mesh")
        variable = reader.scope.module.global_variables[output]
        try:
            check_mesh_output(variable)
        except Error as error:
            raise Fault.of(error, name.at) from None
        mesh = ir.MeshStageInfo.of(variable.ty)
        vertex = self._members[mesh.vertex_output_type]
        for value in *vertex, *self._members[mesh.primitive_output_type]:
            check_type(value)
        if all(value.binding is not ir.BuiltIn.Position for value in vertex):
            raise Fault(name.at, "the vertices of a mesh must have a @builtin(position)")
        return {"mesh_output": output, "invariant_position": any(value.is_invariant for value in vertex)}

    def _check_blending(self) -> None:
        colors = [(value, value.binding) for value in self._outputs if isinstance(value.binding, ir.Location)]
        if any(place.blend_src is not None for _, place in colors):
            places = {(place.location, place.blend_src) for _, place in colors}
            if places != {(0, 0), (0, 1)} or colors[0][0].ty is not colors[1][0].ty:
                need = "two outputs of one type at @location(0), with @blend_src(0) and @blend_src(1), and no others"
                raise Fault(colors[0][0].at, f"dual-source blending needs {need}")


def _linear_index(code: Code, given: Mapping[ir.Binding | None, Value], name: str) -> Value:
    """``x + width * (y + height * z)`` in the grid of workgroups, or of invocations."""
    point, grid = given[LINEAR_INDICES[name]], given[ir.BuiltIn.NumWorkGroups]
    if LINEAR_INDICES[name] is ir.BuiltIn.GlobalInvocationId:
        grid = binary(code, "*", grid, given[ir.BuiltIn.WorkGroupSize])
    index = member(code, point, "z")
    for axis in "yx":
        index = binary(code, "+", member(code, point, axis), binary(code, "*", member(code, grid, axis), index))
    return index
