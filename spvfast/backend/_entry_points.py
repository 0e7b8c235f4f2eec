"""Entry points: arguments and results become variables, and memory that has no initializer is zeroed."""

from __future__ import annotations

from collections.abc import Iterable
from functools import reduce

from .. import ir
from ..enums import BuiltIn, Decoration, ExecutionMode, ExecutionModel, GLSLstd450, Op, StorageClass
from ..errors import LimitError
from ..ir._nodes.bindings import WORKGROUP_STAGES
from ..module import Id
from ._access import Place, Root, Steps
from ._context import Context
from ._function import FunctionCode, Keys
from ._globals import initializer
from ._memory import store
from ._options import WorkgroupZeroing
from ._statements import write_body
from ._synchronization import workgroup_barrier
from ._types import Memo
from ._varyings import Varying, declare_varying

_MAX_INTERFACE = 49_000  # With the longest name, as many ids as one instruction has room for.
_MODELS = {
    ir.ShaderStage.Vertex: ExecutionModel.Vertex,
    ir.ShaderStage.Fragment: ExecutionModel.Fragment,
    ir.ShaderStage.Compute: ExecutionModel.GLCompute,
    ir.ShaderStage.Task: ExecutionModel.TaskEXT,
    ir.ShaderStage.Mesh: ExecutionModel.MeshEXT,
}
_DEPTH_MODES = {
    ir.EarlyDepthTest.Force: ExecutionMode.EarlyFragmentTests,
    ir.EarlyDepthTest.GreaterEqual: ExecutionMode.DepthGreater,
    ir.EarlyDepthTest.LessEqual: ExecutionMode.DepthLess,
    ir.EarlyDepthTest.Unchanged: ExecutionMode.DepthUnchanged,
}
_OUTPUT_MODES: dict[ir.Binding, ExecutionMode] = {
    ir.BuiltIn.FragDepth: ExecutionMode.DepthReplacing,
    ir.BuiltIn.FragStencilRef: ExecutionMode.StencilRefReplacingEXT,
}
_Size = tuple[int | ir.Pending, ...]


def globals_of(entry_point: ir.EntryPoint, info: ir.FunctionInfo) -> list[ir.Handle[ir.GlobalVariable]]:
    """Those that its code uses, and those that it has without using them."""
    declared = [handle for handle in (entry_point.mesh_output, entry_point.task_payload) if handle is not None]
    return list(dict.fromkeys([*info.global_uses, *declared]))


class WorkgroupSizes:
    """The constants for workgroup sizes. Before SPIR-V 1.6, overrides can set only one size for the whole module."""

    def __init__(self, context: Context, entry_points: Iterable[ir.EntryPoint]) -> None:
        self._context = context
        self._sizes = {entry.workgroup_size for entry in entry_points if entry.stage in WORKGROUP_STAGES}
        self._is_decorated = False
        self.vectors: Memo[tuple[_Size, ir.Type], Id] = Memo(lambda key: self._vector(*key))

    def _sides(self, size: _Size, scalar: ir.Type) -> list[Id]:
        overrides, literal = self._context.overrides, self._context.constants.literal
        return [
            overrides.code.bitcast(scalar, overrides.size(side))
            if isinstance(side, ir.Pending)
            else literal(scalar, side)
            for side in size
        ]

    def _vector(self, size: _Size, ty: ir.Type) -> Id:
        if all(isinstance(side, int) for side in size):
            return self._context.constants.literal(ty, size)
        sides = self._sides(size, ir.part_type(ty))
        return self._context.builder.spec_constant_composite(self._context.types.plain[ty], *sides)

    def declare(self, function: Id, size: _Size) -> None:
        builder, target = self._context.builder, self._context.target
        is_fixed = all(isinstance(side, int) for side in size)
        if not is_fixed and (target.version >= (1, 6) or len(self._sizes) > 1):
            target.require_version("a workgroup size from overrides, beside another workgroup size,", (1, 6))
            builder.execution_mode_id(function, ExecutionMode.LocalSizeId, *self._sides(size, ir.u32))
            return
        builder.execution_mode(function, ExecutionMode.LocalSize, *(n if isinstance(n, int) else n.count for n in size))
        if not is_fixed and not self._is_decorated:
            builder.decorate(self.vectors[size, ir.vec3u], Decoration.BuiltIn, BuiltIn.WorkgroupSize)
            self._is_decorated = True


class EntryPointCode(FunctionCode):
    def __init__(self, context: Context, index: int, sizes: WorkgroupSizes) -> None:
        super().__init__(context, context.info.entry_points[index], Keys.of_entry_point(index))
        self._index = index
        self._entry_point = context.module.entry_points[index]
        self._sizes = sizes
        self._inputs: list[Varying] = []
        self._outputs: list[Varying] = []
        self._added_outputs: list[Varying] = []

    def write(self) -> None:
        function, declared = self.builder.new_id(), self.info.function
        self.context.names.give(function, ir.NameKey.EntryPoint(self._index))
        self.begin_function(function, self.builder.type_void(), [])
        self._load_arguments()
        if declared.result:
            self._declare_outputs(declared.result)
        self._force_point_size()
        self._zero(self._unzeroed())
        self._declare(function)
        write_body(self)

    def _load_arguments(self) -> None:
        self.arguments += [self._argument(*each) for each in enumerate(self.info.function.arguments)]

    def _varying(
        self,
        storage_class: StorageClass,
        ty: ir.Type,
        binding: ir.Binding | None,
        key: ir.NameKey | None = None,
        count: int = 0,
    ) -> Varying:
        assert binding is not None
        varying = declare_varying(self, self._entry_point.stage, storage_class, ty, binding, count)
        if (
            binding is ir.BuiltIn.Position
            and storage_class is StorageClass.Output
            and self._entry_point.invariant_position
        ):
            self.builder.decorate(varying.id, Decoration.Invariant)
        if self.context.options.label_varyings:
            if key is None:
                self.context.names.invent(varying.id, binding.name if isinstance(binding, ir.BuiltIn) else "output")
            else:
                self.context.names.give(varying.id, key)
        return varying

    def _input(self, ty: ir.Type, binding: ir.Binding | None, key: ir.NameKey | None = None) -> Id:
        if binding is ir.BuiltIn.WorkGroupSize:
            return self._sizes.vectors[self._entry_point.workgroup_size, ty]
        self._inputs.append(self._varying(StorageClass.Input, ty, binding, key))
        return self._inputs[-1].load(self)

    def _argument(self, index: int, argument: ir.FunctionArgument) -> Id:
        ty = argument.ty
        if argument.binding is not None or not isinstance(ty, ir.Struct):
            return self._input(ty, argument.binding, self.keys.argument(index))
        members = [self._input(m.ty, m.binding, ir.NameKey.StructMember(ty, i)) for i, m in enumerate(ty.members)]
        value = self.op(Op.CompositeConstruct, ty, *members)
        self.context.names.give(value, self.keys.argument(index))
        return value

    def _declare_outputs(self, result: ir.FunctionResult) -> None:
        ty = result.ty
        if result.binding is not None or not isinstance(ty, ir.Struct):
            self._outputs.append(self._varying(StorageClass.Output, ty, result.binding))
        else:
            for index, member in enumerate(ty.members):
                key = ir.NameKey.StructMember(ty, index)
                self._outputs.append(self._varying(StorageClass.Output, member.ty, member.binding, key))

    def _force_point_size(self) -> None:
        is_wanted = self.context.options.force_point_size and self._entry_point.stage is ir.ShaderStage.Vertex
        if is_wanted and all(output.binding is not ir.BuiltIn.PointSize for output in self._outputs):
            self._added_outputs.append(self._varying(StorageClass.Output, ir.f32, ir.BuiltIn.PointSize))
            self._added_outputs[-1].store(self, self.constant(ir.f32, 1.0))

    def _unzeroed(self) -> list[Place]:
        """What must start as zero, and has no initializer that sees to it."""
        context, spaces = self.context, [ir.AddressSpace.Private]
        if context.options.zero_initialize_workgroup_memory is not WorkgroupZeroing.NONE:
            spaces.append(ir.AddressSpace.WorkGroup)
            spaces += [ir.AddressSpace.TaskPayload] if self._entry_point.stage is ir.ShaderStage.Task else []
        variables = {
            handle: context.module.global_variables[handle] for handle in globals_of(self._entry_point, self.info)
        }
        return [
            (context.globals[handle], ())
            for handle, variable in variables.items()
            if variable.space in spaces and variable.ty.is_data and initializer(context, variable) is None
        ]

    def _zero(self, places: list[Place]) -> None:
        def clear(root: Root, steps: Steps) -> None:
            store(self, (root, steps), self.zero(reduce(ir.part_type, steps, root.ty)))

        shared = [place for place in places if place[0].space is not ir.AddressSpace.Private]
        for root, steps in places:
            if root.space is ir.AddressSpace.Private:
                clear(root, steps)
        if shared:
            with self.only_if(self.op(Op.IEqual, ir.bool_, self._invocation_index(), self.u32[0])):
                for root, steps in shared:
                    clear(root, steps)
            workgroup_barrier(self)

    def _invocation_index(self) -> Id:
        for varying in self._inputs:
            if varying.binding is ir.BuiltIn.LocalInvocationIndex:
                return varying.load(self)
        return self._input(ir.u32, ir.BuiltIn.LocalInvocationIndex)

    def _declare(self, function: Id) -> None:
        entry_point, builder = self._entry_point, self.builder
        interface = [varying.id for varying in self._inputs + self._outputs + self._added_outputs]
        if self.context.target.version >= (1, 4):
            roots = [self.context.globals[handle] for handle in globals_of(entry_point, self.info)]
            interface += [variable for root in roots for variable in (root.id, root.tracker) if variable]
        if len(interface) > _MAX_INTERFACE:
            raise LimitError(f"it uses {len(interface)} globals; from SPIR-V 1.4 the limit is {_MAX_INTERFACE}")
        builder.entry_point(_MODELS[entry_point.stage], function, entry_point.name, *interface)
        if entry_point.stage in WORKGROUP_STAGES:
            self._sizes.declare(function, entry_point.workgroup_size)
        elif entry_point.stage is ir.ShaderStage.Fragment:
            depth_test = entry_point.early_depth_test and _DEPTH_MODES[entry_point.early_depth_test]
            of_outputs = [_OUTPUT_MODES.get(output.binding) for output in self._outputs]
            for mode in filter(None, [ExecutionMode.OriginUpperLeft, depth_test, *of_outputs]):
                builder.execution_mode(function, mode)

    def leave(self, value: Id | None) -> None:
        result = self.info.function.result
        if result is not None and value is not None:
            parts = self.split(result.ty, value) if result.binding is None else [value]
            for output, part in zip(self._outputs, parts, strict=True):
                output.store(self, self._adjusted(output.binding, part))
        self.end(Op.Return)

    def _adjusted(self, binding: ir.Binding, value: Id) -> Id:
        options = self.context.options
        if binding is ir.BuiltIn.Position and options.adjust_coordinate_space:
            flipped = self.op(Op.FNegate, ir.f32, self.op(Op.CompositeExtract, ir.f32, value, 1))
            return self.op(Op.CompositeInsert, ir.vec4f, flipped, value, 1)
        if binding is ir.BuiltIn.FragDepth and options.clamp_frag_depth:
            return self.glsl(GLSLstd450.FClamp, ir.f32, value, self.constant(ir.f32, 0.0), self.constant(ir.f32, 1.0))
        return value
