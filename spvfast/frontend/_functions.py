"""Functions and entry points."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace

from .. import ir
from ..enums import ExecutionMode, ExecutionModel, StorageClass
from ..ir import Operand
from ..ir._nodes.bindings import WORKGROUP_STAGES
from ._body import Draft
from ._calls import CALLS, callees
from ._composites import COMPOSITES
from ._context import Context
from ._declarations import Declarations, Instance, LiftedFunction
from ._errors import Malformed, unsupported, unsupported_member
from ._extended import EXTENDED
from ._flow import Flow
from ._handlers import Handlers
from ._images import IMAGES
from ._interface import Split, Varying
from ._memory import MEMORY, load, store
from ._mesh_outputs import MESH_MODES, MeshOutput
from ._meshes import MESHES
from ._operators import OPERATORS
from ._rays import RAYS
from ._source import SourceFunction
from ._subgroups import SUBGROUPS
from ._synchronization import SYNCHRONIZATION
from ._types import SPACES

_HANDLERS = Handlers(
    OPERATORS | COMPOSITES | MEMORY | CALLS | IMAGES | EXTENDED | SYNCHRONIZATION | SUBGROUPS | RAYS | MESHES
)
STAGES: dict[int, ir.ShaderStage] = {
    ExecutionModel.Vertex: ir.ShaderStage.Vertex,
    ExecutionModel.Fragment: ir.ShaderStage.Fragment,
    ExecutionModel.GLCompute: ir.ShaderStage.Compute,
    ExecutionModel.TaskEXT: ir.ShaderStage.Task,
    ExecutionModel.MeshEXT: ir.ShaderStage.Mesh,
}
# In order of precedence: with early tests the depth that is written counts for nothing.
_DEPTH_TESTS: dict[int, ir.EarlyDepthTest] = {
    ExecutionMode.EarlyFragmentTests: ir.EarlyDepthTest.Force,
    ExecutionMode.DepthGreater: ir.EarlyDepthTest.GreaterEqual,
    ExecutionMode.DepthLess: ir.EarlyDepthTest.LessEqual,
    ExecutionMode.DepthUnchanged: ir.EarlyDepthTest.Unchanged,
}
_MODES = {
    *_DEPTH_TESTS,
    ExecutionMode.LocalSize,
    ExecutionMode.LocalSizeId,
    ExecutionMode.OriginUpperLeft,
    ExecutionMode.DepthReplacing,
    ExecutionMode.StencilRefReplacingEXT,
}


def _name(declarations: Declarations, function: SourceFunction) -> str | None:
    """glslang appends the parameters' types, as in ``shade(vf3;f1;``."""
    return (declarations.source.name(function.id) or "").partition("(")[0] or None


def _parameter_type(declarations: Declarations, type_id: int) -> ir.Type:
    types = declarations.types
    pointer = types.pointers.get(type_id)
    if pointer is None or pointer.storage == StorageClass.PhysicalStorageBuffer:
        return types[type_id]
    if pointer.storage not in SPACES:
        raise unsupported_member("parameters that point into the storage class", StorageClass, pointer.storage)
    base, space = types[pointer.pointee], SPACES[pointer.storage]
    if (
        space is not ir.AddressSpace.Handle
        and not base.is_data
        and not isinstance(base, ir.CooperativeMatrix | ir.RayQuery)
    ):
        raise unsupported("local variables that hold images or samplers; legalize the module with spirv-opt first")
    return base if space is ir.AddressSpace.Handle else ir.Pointer(base, space)


def _callee_varyings(declarations: Declarations, instance: Instance) -> frozenset[Varying]:
    distinct = {declarations.functions[callee].varyings for callee in callees(declarations, instance)}
    return distinct.pop() if len(distinct) == 1 else frozenset().union(*distinct)


def lift_function(declarations: Declarations, instance: Instance) -> None:
    """Add a function to the module. Its callees must be there."""
    source, types, stand_ins = declarations.source, declarations.types, dict(instance.stand_ins)
    function = source.functions[instance.function]
    parameters = [source.instructions[index][1:3] for index in function.parameters]
    passed = {position: each for position, each in enumerate(parameters) if each[1] not in stand_ins}
    arguments = [ir.FunctionArgument(source.name(id), _parameter_type(declarations, ty)) for ty, id in passed.values()]
    return_type = source.instructions[function.start][1]
    result = None if return_type in types.voids else ir.FunctionResult(types[return_type])
    f = Context(declarations, instance, ir.Function(_name(declarations, function), tuple(arguments), result), _HANDLERS)
    for index, (_, id) in enumerate(passed.values()):
        f.define(id, f.add(ir.ArgumentRef(index)))
    for id, stand_in in stand_ins.items():
        f.define(id, f.meaning(stand_in))
    Flow(f, function).run()
    inherited = _callee_varyings(declarations, instance)
    varyings = inherited if f.used_varyings <= inherited else inherited | f.used_varyings
    handle = declarations.module.functions.append(f.finished())
    declarations.functions[instance] = LiftedFunction(handle, list(passed), f.argument_needs, varyings, f.ends_task)


class _EntryContext(Context):
    """Here inputs are arguments and outputs are locals, but for those that a callee needs to see as globals."""

    def __init__(self, declarations: Declarations, function: SourceFunction, interface: list[Varying]) -> None:
        super().__init__(declarations, Instance(function.id), ir.Function(_name(declarations, function)), _HANDLERS)
        self._shared = _callee_varyings(declarations, self.instance)
        self._outputs = {varying: None for varying in interface if not varying.is_input}
        self._inputs: dict[Varying, int] = {}
        self._returns: list[Draft] = []
        self.typifier.arguments = self._arguments = list[ir.FunctionArgument]()
        for varying in interface:
            if varying.is_input:
                self._argument_index(varying)
        for varying in sorted(self._shared, key=lambda varying: varying.private or 0):
            self.place(varying)

    def _argument_index(self, varying: Varying) -> int:
        if varying not in self._inputs:
            self._inputs[varying] = len(self._arguments)
            self._arguments.append(ir.FunctionArgument(varying.name, varying.bound_type, varying.binding))
        return self._inputs[varying]

    def new_place(self, varying: Varying) -> Operand:
        if not varying.is_input:
            self._outputs[varying] = None
            return super().new_place(varying) if varying in self._shared else self.local(varying.ty, varying.name)
        with self.filling(self.prologue):
            value = self.add(ir.ArgumentRef(self._argument_index(varying)))
            value = self.compose(varying.ty, [value]) if varying.is_wrapped else value
            if varying in self._shared:
                self.do(ir.Store(super().new_place(varying), value))
        return value

    def leave(self, value: int | None) -> None:
        if value is not None:
            raise Malformed("an entry point cannot return a value")
        self._returns.append(self.gap())

    def finish(self) -> tuple[ir.Function, list[Varying]]:
        """The function, and its outputs. A built-in that is merely declared must stay unwritten."""
        outputs = [
            varying
            for varying in self._outputs
            if varying in self.used_varyings
            or isinstance(varying.binding, ir.Location)
            or varying.binding is ir.BuiltIn.Position
        ]
        members = [ir.StructMember(output.name, output.bound_type, binding=output.binding) for output in outputs]
        result = None
        if len(outputs) == 1 and outputs[0].name is None:
            result = ir.FunctionResult(members[0].ty, members[0].binding)
        elif outputs:
            result = ir.FunctionResult(ir.struct(None, members))
        for gap in self._returns:
            with self.filling(gap):
                self.do(ir.Return(self._gathered(outputs, result) if result else None))
        return replace(self.finished(), arguments=tuple(self._arguments), result=result), outputs

    def _gathered(self, outputs: list[Varying], result: ir.FunctionResult) -> Operand:
        values = [self.part(load(self, output), 0) if output.is_wrapped else load(self, output) for output in outputs]
        return values[0] if result.binding else self.compose(result.ty, values)


class _TaskContext(_EntryContext):
    """A task stage returns the numbers of mesh workgroups. One that simply returns starts none."""

    def leave(self, value: int | None) -> None:
        self.end_task(self.literal(ir.vec3u, 0))

    def end_task(self, size: Operand) -> None:
        self.do(ir.Return(size))

    def unwind(self) -> None:
        self.end_task(self.add(ir.Load(self.add(self.declarations.task_end[1]))))

    def finish(self) -> tuple[ir.Function, list[Varying]]:
        return replace(super().finish()[0], result=ir.FunctionResult(ir.vec3u, ir.BuiltIn.MeshTaskSize)), []


def lift_entry_point(declarations: Declarations, index: int) -> None:
    """Add an entry point to the module. What its function calls must be there."""
    source = declarations.source
    model, id, name, *listed = source.module[index].operands
    modes = dict(source.modes.get(id, ()))
    for mode in modes:
        if mode not in _MODES and not (mode in MESH_MODES and model == ExecutionModel.MeshEXT):
            raise unsupported_member("execution mode", ExecutionMode, mode)
    stage = STAGES[model]
    context = _TaskContext if stage is ir.ShaderStage.Task else _EntryContext
    f = context(declarations, source.functions[id], _interface(declarations, listed))
    for variable in [*listed, *declarations.computed_privates]:
        if variable in declarations.initializers:
            store(f, f.meaning(variable), f.value(declarations.initializers[variable]))
    Flow(f, source.functions[id]).run()
    function, outputs = f.finish()
    variables = [declarations.variables[variable] for variable in listed]
    outputs += [varying for each in variables if isinstance(each, MeshOutput) for varying in each.places]
    invariant = [output.binding for output in outputs if output.is_invariant]
    if others := [binding for binding in invariant if binding is not ir.BuiltIn.Position]:
        raise unsupported(f"Invariant on {others[0]!r}")
    size = _workgroup_size(declarations, modes) if stage in WORKGROUP_STAGES else (1, 1, 1)
    depth_test = next((test for mode, test in _DEPTH_TESTS.items() if mode in modes), None)
    mesh, payload = declarations.meshes.variables.get(index), _payload(declarations, variables)
    declarations.module.entry_points.append(
        ir.EntryPoint(
            name, stage, function, size, depth_test, bool(invariant), mesh.variable if mesh else None, payload
        )
    )


def _payload(declarations: Declarations, listed: Iterable[object]) -> ir.Handle[ir.GlobalVariable] | None:
    handles = [each.variable for each in listed if isinstance(each, ir.GlobalRef)]
    variables = declarations.module.global_variables
    return next((handle for handle in handles if variables[handle].space is ir.AddressSpace.TaskPayload), None)


def _interface(declarations: Declarations, ids: list[int]) -> list[Varying]:
    varyings: list[Varying] = []
    for id in dict.fromkeys(ids):
        variable = declarations.variables.get(id)
        if variable is None:
            fault = Malformed(f"%{int(id)} is in its interface, but is not a global variable")
            raise declarations.types.failures.get(id, fault)
        if isinstance(variable, Varying | Split):
            varyings += variable.members if isinstance(variable, Split) else [variable]
    return varyings


def _workgroup_size(declarations: Declarations, modes: dict[int, list[int]]) -> tuple[int | ir.Pending, ...]:
    constants = declarations.constants
    if declarations.workgroup_size is not None:
        return tuple(map(constants.length, constants.constituents(declarations.workgroup_size)))
    if ExecutionMode.LocalSizeId in modes:
        return tuple(map(constants.length, modes[ExecutionMode.LocalSizeId]))
    if ExecutionMode.LocalSize not in modes:
        raise unsupported("workgroups whose size neither LocalSize, LocalSizeId nor a WorkgroupSize constant gives")
    return tuple(modes[ExecutionMode.LocalSize])
