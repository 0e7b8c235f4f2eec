"""The builder's task and mesh stages."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import replace
from typing import TYPE_CHECKING, Any, TypeAlias

from .._nodes.arena import Handle
from .._nodes.bindings import Binding, BuiltIn, Location, ShaderStage
from .._nodes.enums import AddressSpace
from .._nodes.expressions import GlobalRef
from .._nodes.layout import struct
from .._nodes.meshes import mesh_output_type
from .._nodes.module import GlobalVariable
from .._nodes.types import Array, Struct, StructMember, Type
from .._validation.interface import BUILT_INS
from .._validation.module import check_mesh_output
from .functions import FunctionMethods, as_binding
from .values import Value

Members: TypeAlias = Mapping[str, BuiltIn | tuple[Binding | int, Type]]
_Size: TypeAlias = Value | int | Sequence[Value | int]


class MeshMethods(FunctionMethods):
    """Task and mesh entry points, and the globals that they work on."""

    if TYPE_CHECKING:

        def _global(self, name: str, space: AddressSpace, ty: Type, **fields: Any) -> Value: ...

    def task_payload(self, name: str, ty: Type) -> Value:
        """A variable that the workgroup of a task stage writes, and the mesh workgroups that it starts read."""
        return self._global(name, AddressSpace.TaskPayload, ty)

    def mesh_output(
        self, name: str, *, vertex: Members, primitive: Members, max_vertices: Value | int, max_primitives: Value | int
    ) -> Value:
        """The variable that a mesh stage fills: ``vertices``, ``primitives``, ``vertex_count``, ``primitive_count``.

        ``vertex`` and ``primitive`` give the members of one element by name. Each is a built-in, or a pair of a
        binding and a type, such as ``(0, vec4f)``. A primitive needs ``TriangleIndices``, ``LineIndices`` or
        ``PointIndex``.
        """
        checked = self._emitter.checked
        vertices = checked(Array, self._element("Vertex", vertex, False), self._length(max_vertices))
        primitives = checked(Array, self._element("Primitive", primitive, True), self._length(max_primitives))
        ty = mesh_output_type(vertices, primitives)
        checked(check_mesh_output, GlobalVariable(name, AddressSpace.WorkGroup, ty))
        return self._global(name, AddressSpace.WorkGroup, ty)

    def _element(self, name: str, members: Members, per_primitive: bool) -> Struct:
        bound = []
        for label, given in members.items():
            pair = (given, BUILT_INS[given][0]) if isinstance(given, BuiltIn) else given
            if not (isinstance(pair, tuple) and len(pair) == 2 and isinstance(pair[1], Type)):
                self._emitter.fail(f"the output {label!r} is {given!r}; it must be a BuiltIn, or a binding and a type")
            binding = as_binding(*pair)
            if per_primitive and isinstance(binding, Location):
                binding = replace(binding, per_primitive=True)
            bound.append(StructMember(label, pair[1], binding=binding))
        return self._emitter.checked(struct, name, bound)

    def _variable(self, role: str, value: Value | None) -> Handle[GlobalVariable] | None:
        if value is None:
            return None
        if not (isinstance(value, Value) and value._emitter is self._emitter and isinstance(value._node, GlobalRef)):
            self._emitter.fail(f"the {role} is {value!r}; it must be a global of this builder")
        return value._node.variable

    def task(
        self, name: str = "main", *, workgroup_size: _Size = 1, payload: Value | None = None
    ) -> AbstractContextManager[None]:
        """Define a task entry point. Its one output is ``MeshTaskSize``: the numbers of mesh workgroups to start."""
        size, handle = self._workgroup_size(workgroup_size), self._variable("payload", payload)
        return self._entry_point(name, ShaderStage.Task, workgroup_size=size, task_payload=handle)

    def mesh(
        self,
        name: str = "main",
        *,
        output: Value,
        workgroup_size: _Size = 1,
        payload: Value | None = None,
        invariant_position: bool = False,
    ) -> AbstractContextManager[None]:
        """Define a mesh entry point. What the :meth:`mesh_output` holds when all invocations have ended is drawn."""
        return self._entry_point(
            name,
            ShaderStage.Mesh,
            workgroup_size=self._workgroup_size(workgroup_size),
            invariant_position=invariant_position,
            mesh_output=self._variable("output", output),
            task_payload=self._variable("payload", payload),
        )
