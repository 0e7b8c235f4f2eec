"""Task and mesh entry points.

Their invocations may return anywhere, but must hand their work on together. So the body is a function of its own, and
the entry point calls it, waits for the workgroup, and then starts the mesh workgroups or copies the mesh out.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from functools import cached_property, reduce

from .. import ir
from ..enums import Capability, Decoration, ExecutionMode, GLSLstd450, Op, StorageClass
from ..errors import UnsupportedError
from ..ir._nodes.meshes import member_bound_to
from ..module import Id
from ._access import UNCHECKED, Place, Root
from ._calls import result_type
from ._code import sole_scalar
from ._entry_points import EntryPointCode
from ._function import FunctionCode
from ._memory import load
from ._options import WorkgroupZeroing
from ._statements import write_body
from ._synchronization import workgroup_barrier

_TOPOLOGIES = {
    ir.MeshOutputTopology.Points: ExecutionMode.OutputPoints,
    ir.MeshOutputTopology.Lines: ExecutionMode.OutputLinesEXT,
    ir.MeshOutputTopology.Triangles: ExecutionMode.OutputTrianglesEXT,
}
_INDICES = [topology.value for topology in ir.MeshOutputTopology]
_COUNTS = (ir.BuiltIn.VertexCount, ir.BuiltIn.PrimitiveCount)


class _WrappedCode(EntryPointCode, ABC):
    def write(self) -> None:
        self.require(f"the {self._entry_point.stage.name.lower()} stage", Capability.MeshShadingEXT)
        function, body = self.builder.new_id(), self.builder.new_id()
        returned = result_type(self.context, self.info.function)
        self.context.names.give(function, ir.NameKey.EntryPoint(self._index))
        self.context.names.invent(body, f"{self._entry_point.name}_body")
        self.begin_function(body, returned, [])
        self._load_arguments()
        write_body(self)
        self.line = self.current = None
        self.begin_function(function, self.builder.type_void(), [])
        self._zero(self._unzeroed())
        result = self.builder.function_call(returned, body)
        workgroup_barrier(self)
        self._hand_on(function, result)
        self.builder.function_end()
        self._declare(function)

    def leave(self, value: Id | None) -> None:
        FunctionCode.leave(self, value)

    @abstractmethod
    def _hand_on(self, function: Id, result: Id) -> None:
        """End the entry point, given what its body has returned."""


class TaskCode(_WrappedCode):
    def _hand_on(self, function: Id, result: Id) -> None:
        payload, size = self._entry_point.task_payload, self.split(ir.vec3u, self.bitcast(ir.vec3u, result))
        self.end(Op.EmitMeshTasksEXT, *size, None if payload is None else self.context.globals[payload].id)


class MeshCode(_WrappedCode):
    @cached_property
    def _output(self) -> Root:
        """The writer's own indices into it are known to be in range."""
        assert self._entry_point.mesh_output is not None
        return self.context.globals[self._entry_point.mesh_output]._replace(policy=UNCHECKED)

    def _part(self, binding: ir.BuiltIn, *steps: int) -> Place:
        return self._output, (member_bound_to(self._output.ty, binding), *steps)

    def _unzeroed(self) -> list[Place]:
        """A mesh whose counts nothing sets is empty, even where other workgroup memory is not zeroed."""
        is_zeroed = self.context.options.zero_initialize_workgroup_memory is not WorkgroupZeroing.NONE
        return super()._unzeroed() + ([] if is_zeroed else list(map(self._part, _COUNTS)))

    def _hand_on(self, function: Id, result: Id) -> None:
        mesh, mode = ir.MeshStageInfo.of(self._output.ty), self.builder.execution_mode
        if not (isinstance(mesh.max_vertices, int) and isinstance(mesh.max_primitives, int)):
            raise UnsupportedError(
                "an override gives the most vertices or primitives of the mesh, which SPIR-V needs as a number; "
                "give the overrides' values in the options"
            )
        mode(function, _TOPOLOGIES[mesh.topology])
        mode(function, ExecutionMode.OutputVertices, mesh.max_vertices)
        mode(function, ExecutionMode.OutputPrimitivesEXT, mesh.max_primitives)
        vertices, primitives = (
            self.glsl(GLSLstd450.UMin, ir.u32, load(self, self._part(count)), self.u32[most])
            for count, most in zip(_COUNTS, (mesh.max_vertices, mesh.max_primitives), strict=True)
        )
        self.emit(Op.SetMeshOutputsEXT, vertices, primitives)
        self._copy(ir.BuiltIn.Vertices, mesh.vertex_output_type, mesh.max_vertices, vertices, None)
        self._copy(ir.BuiltIn.Primitives, mesh.primitive_output_type, mesh.max_primitives, primitives, vertices)
        self.end(Op.Return)

    def _copy(self, array: ir.BuiltIn, element: ir.Struct, most: int, count: Id, vertices: Id | None) -> None:
        """Share out the copying of `count` elements among the invocations. Primitives need the count of `vertices`."""
        outputs = [
            self._varying(StorageClass.Output, member.ty, member.binding, ir.NameKey.StructMember(element, index), most)
            for index, member in enumerate(element.members)
        ]
        self._outputs += outputs
        sides = [self.bitcast(ir.u32, self.context.types.length(side)) for side in self._entry_point.workgroup_size]
        invocations = reduce(lambda first, second: self.op(Op.IMul, ir.u32, first, second), sides)
        with self.counting(self.bitcast(ir.u32, self._invocation_index()), count, invocations) as index:
            for member, output in enumerate(outputs):
                value = self._adjusted(output.binding, load(self, self._part(array, index, member)))
                if vertices and output.binding in _INDICES:
                    value = self._within(output.ty, value, vertices)
                elif vertices and isinstance(output.binding, ir.BuiltIn):
                    self.builder.decorate(output.id, Decoration.PerPrimitiveEXT)
                output.store(self, value, index)

    def _within(self, ty: ir.Type, indices: Id, vertices: Id) -> Id:
        """A primitive's indices, of which one past the vertices reaches the last under either policy."""
        if self.policies.index is UNCHECKED:
            return indices
        last = self.op(Op.ISub, ir.u32, self.glsl(GLSLstd450.UMax, ir.u32, vertices, self.u32[1]), self.u32[1])
        return self.glsl(GLSLstd450.UMin, ty, indices, self.splat(ty, self.bitcast(sole_scalar(ty), last)))
