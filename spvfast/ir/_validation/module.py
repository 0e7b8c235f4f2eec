"""Validation of a module: what it declares, then each function."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace

from spvfast.errors import LimitError, ValidationError

from .._inference.operators import expect, expect_instance
from .._inference.typifier import Typifier, owned
from .._nodes import expressions as e
from .._nodes.arena import Arena
from .._nodes.bindings import WORKGROUP_STAGES, BuiltIn, EarlyDepthTest, ResourceBinding, ShaderStage
from .._nodes.enums import AddressSpace, BlockLayout, ImageClass, StorageAccess
from .._nodes.layout import LayoutRules, is_device_address, required_layout
from .._nodes.limits import MAX_GLOBALS, MAX_LOCALS, MAX_PARAMETERS
from .._nodes.literals import check_literal
from .._nodes.meshes import MeshStageInfo
from .._nodes.module import (
    Constant,
    EntryPoint,
    ExpressionArena,
    Function,
    FunctionArgument,
    FunctionResult,
    GlobalVariable,
    LocalVariable,
    Module,
    Override,
)
from .._nodes.types import (
    HANDLE_TYPES,
    Array,
    BindingArray,
    Image,
    Pending,
    Pointer,
    RayQuery,
    Scalar,
    Type,
    i32,
    is_count,
    require,
    u32,
)
from .._nodes.walk import module_types, operands
from .analysis import FunctionInfo, ModuleInfo, Use
from .body import BodyValidator
from .interface import InterfaceValidator
from .statement_rules import check_text

_BUFFER_SPACES = (AddressSpace.Uniform, AddressSpace.Storage, AddressSpace.Immediate)
_BOUND_SPACES = (AddressSpace.Uniform, AddressSpace.Storage, AddressSpace.Handle)
OVERRIDE_NODES = (e.Literal, e.OverrideRef, e.Unary, e.Binary, e.Select, e.As, e.Math)


def validate(module: Module) -> ModuleInfo:
    """Check every rule, and return the types and uses that were found on the way.

    Raises ValidationError, naming the function, the expression and the rule, or LimitError.
    The answer is kept with the module, so asking again costs nothing until the module grows.
    """
    expect_instance("the module", module, Module)
    sizes, info = vars(module).get("_validated", (None, None))
    if not isinstance(info, ModuleInfo) or sizes != _sizes(module):
        # The facts refer to a twin that shares the arenas. A cycle would keep the module until a full collection.
        info = _validate(replace(module))
        vars(module)["_validated"] = _sizes(module), info
    return info


def _sizes(module: Module) -> list[int]:
    """All that can change in a module: how much has been appended to each arena."""
    sizes = [len(arena) for arena in vars(module).values() if isinstance(arena, Arena)]
    return sizes + [len(arena) for f in module.all_functions() for arena in (f.expressions, f.local_variables)]


@contextmanager
def _within(place: str) -> Iterator[None]:
    try:
        yield
    except ValidationError as error:
        raise ValidationError(f"{place}: {error}") from None
    except LimitError as error:
        raise LimitError(f"{place}: {error}") from None


def _check_items(what: str, items: Iterable[object], kind: type) -> None:
    """Check that each item is a ``kind`` with a sound name."""
    for index, item in enumerate(items):
        if not (isinstance(item, kind) and isinstance(getattr(item, "name", None), str | None)):
            raise ValidationError(f"{what} {index} is {item!r}; it must be a {kind.__name__}, named by a str or None")


def _label(what: str, name: str | None, index: int) -> str:
    return f"{what} {name or int(index)!r}"


def _validate(module: Module) -> ModuleInfo:
    global_types = _check_declarations(module)
    functions: list[FunctionInfo] = []
    for handle, function in module.functions.items():
        functions.append(_check_function(module, function, _label("function", function.name, handle), functions))
    entry_points = []
    seen = set()
    for entry_point in module.entry_points:
        place = f"entry point {entry_point.name!r}"
        entry_points.append(_check_function(module, entry_point.function, place, functions, is_entry_point=True))
        with _within(place):
            _check_entry_point(module, entry_point, entry_points[-1])
            require((entry_point.name, entry_point.stage) not in seen, "there is another of that name and stage")
        seen.add((entry_point.name, entry_point.stage))
    types = module_types(module, *(info.types for info in functions + entry_points), global_types)
    _check_types(module, types)
    return ModuleInfo(tuple(functions), tuple(entry_points), global_types, types)


def _check_declarations(module: Module) -> list[Type]:
    """Check all but the functions' insides, and return the types of the global expressions."""
    expect_instance("the block layout", module.block_layout, BlockLayout)
    expect_instance("global_expressions", module.global_expressions, ExpressionArena)
    for name in "constants", "overrides", "global_variables", "functions", "entry_points":
        expect_instance(name, getattr(module, name), Arena)
    _check_items("constant", module.constants, Constant)
    _check_items("override", module.overrides, Override)
    _check_items("global", module.global_variables, GlobalVariable)
    _check_items("function", module.functions, Function)
    _check_items("entry point", module.entry_points, EntryPoint)
    if len(module.global_variables) > MAX_GLOBALS:
        raise LimitError(f"the module has {len(module.global_variables)} globals; the limit is {MAX_GLOBALS}")
    for index, constant in enumerate(module.constants):
        with _within(_label("constant", constant.name, index)):
            expect_instance("the value", constant.value, e.Literal)
            check_literal(constant.value)
    for index, variable in enumerate(module.global_variables):
        with _within(_label("global", variable.name, index)):
            check_global(variable, module.block_layout)
    return _check_overrides(module)


def _check_overrides(module: Module) -> list[Type]:
    with _within("global expressions"):
        types = Typifier(module).types
    last_override: list[int] = []
    for index, node in enumerate(module.global_expressions):
        if not (isinstance(node, OVERRIDE_NODES) and isinstance(types[index], Scalar)):
            raise ValidationError(f"global expression {index} ({type(node).__name__}) cannot be part of an override")
        inherited = max((last_override[operand] for operand in operands(node)), default=-1)
        last_override.append(node.override if isinstance(node, e.OverrideRef) else inherited)
    for index, override in enumerate(module.overrides):
        with _within(_label("override", override.name, index)):
            expect_instance("the type", override.ty, Scalar)
            require(override.id is None or is_count(override.id), f"the id is {override.id!r}; it must be a count")
            if override.init is not None:
                owned(module.global_expressions, override.init, "global expression of this module")
                expect("the default", types[override.init], override.ty)
                require(last_override[override.init] < index, "its default may use only earlier overrides")
    return types


def _check_init(variable: GlobalVariable | LocalVariable) -> None:
    if variable.init is not None:
        expect_instance("the initial value", variable.init, e.Literal)
        expect("the initial value", check_literal(variable.init), variable.ty)


def check_global(variable: GlobalVariable, layout: BlockLayout) -> None:
    """Check one global variable."""
    space, ty = variable.space, variable.ty
    expect_instance("the space", space, AddressSpace)
    expect_instance("the type", ty, Type)
    in_array = isinstance(ty, BindingArray) and space in _BOUND_SPACES
    element = ty.base if isinstance(ty, BindingArray) and in_array else ty
    allowed = {
        AddressSpace.Handle: isinstance(element, HANDLE_TYPES),
        AddressSpace.Storage: element.is_data,
        AddressSpace.WorkGroup: element.is_data and element.is_sized,
        AddressSpace.TaskPayload: element.is_data and element.is_sized,
        AddressSpace.Private: (element.is_data and element.is_constructible) or isinstance(element, RayQuery),
        AddressSpace.Function: False,
        AddressSpace.PhysicalStorage: False,
    }.get(space, element.is_data and element.is_constructible)
    require(allowed, f"a global in {space.name} memory cannot be {ty}")
    if space in _BUFFER_SPACES:
        _check_layout(element, space, layout)
    if space in _BOUND_SPACES:
        binding = variable.binding
        valid = isinstance(binding, ResourceBinding) and is_count(binding.group) and is_count(binding.binding)
        require(valid, f"its binding is {binding!r}; it needs a ResourceBinding of two counts")
    else:
        require(variable.binding is None, f"a global in {space.name} memory has no binding")
    require(variable.init is None or space is AddressSpace.Private, "only a Private global has an initial value")
    _check_init(variable)
    _check_qualifiers(variable, element.image_class if isinstance(element, Image) else None)


def _check_qualifiers(variable: GlobalVariable, image_class: ImageClass | None) -> None:
    access, memory = variable.access, variable.memory
    is_storage = variable.space is AddressSpace.Storage or image_class is ImageClass.Storage
    if access not in (range(4) if is_storage else [StorageAccess.READ_WRITE]):
        raise ValidationError(f"its access is {access!r}; only a Storage global or storage image has a StorageAccess")
    is_shared = is_storage or variable.space in (AddressSpace.Uniform, AddressSpace.WorkGroup)
    if memory not in (range(8) if is_shared else [0]):
        raise ValidationError(
            f"its memory is {memory!r}; only buffers, storage images and workgroup memory have MemoryDecorations"
        )
    index = variable.input_attachment_index
    valid = is_count(index) if image_class is ImageClass.Subpass else index is None
    require(valid, f"its input_attachment_index is {index!r}; a subpass input, and nothing else, has one")


def _check_layout(ty: Type, space: AddressSpace, layout: BlockLayout) -> None:
    if fault := LayoutRules(layout, space).fault(ty):
        needed = required_layout(ty, space)
        hint = "" if needed is None else f" (BlockLayout.{needed.name} would allow it)"
        raise ValidationError(f"in {space.name} memory, {fault}{hint}")


def _check_pending(module: Module, size: object) -> None:
    if isinstance(size, Pending):
        expect(
            "the override that gives a size",
            owned(module.overrides, size.override, "override of this module").ty,
            i32,
            u32,
        )


def _check_types(module: Module, types: tuple[Type, ...]) -> None:
    addressed = LayoutRules(module.block_layout, AddressSpace.PhysicalStorage)
    for ty in types:
        if isinstance(ty, Array | BindingArray) and isinstance(ty.size, Pending):
            with _within(f"type {ty}"):
                _check_pending(module, ty.size)
        elif isinstance(ty, Pointer) and is_device_address(ty) and ty.is_data:
            with _within(f"type {ty}"):
                require(ty.is_defined, "a forward pointer was never given its struct; call its define()")
                if addressed.fault(ty.base):
                    _check_layout(ty.base, ty.space, module.block_layout)


def check_argument(argument: FunctionArgument) -> None:
    """Check that a function can take an argument of this type."""
    ty = argument.ty
    logical = isinstance(ty, Pointer) and not is_device_address(ty) and not isinstance(ty.base, BindingArray)
    if not (logical or isinstance(ty, HANDLE_TYPES) or (isinstance(ty, Type) and ty.is_constructible)):
        raise ValidationError(f"the argument {argument.name!r} is {ty!r}, which cannot be passed")


def check_local(variable: LocalVariable) -> None:
    """Check one local variable."""
    if not (isinstance(variable.ty, Type) and (variable.ty.is_constructible or isinstance(variable.ty, RayQuery))):
        raise ValidationError(f"the local {variable.name!r} is {variable.ty!r}, which a local cannot hold")
    _check_init(variable)


def check_result(result: FunctionResult) -> None:
    """Check that a function can return this."""
    expect_instance("the result", result, FunctionResult)
    require(isinstance(result.ty, Type) and result.ty.is_constructible, f"{result.ty!r} cannot be returned")


def _check_signature(function: Function, is_entry_point: bool) -> None:
    expect_instance("the function", function, Function)
    expect_instance("its expressions", function.expressions, ExpressionArena)
    expect_instance("its local variables", function.local_variables, Arena)
    expect_instance("its arguments", function.arguments, tuple)
    _check_items("argument", function.arguments, FunctionArgument)
    _check_items("local", function.local_variables, LocalVariable)
    if len(function.arguments) > MAX_PARAMETERS and not is_entry_point:
        raise LimitError(f"it has {len(function.arguments)} arguments; the limit is {MAX_PARAMETERS}")
    if len(function.local_variables) > MAX_LOCALS:
        raise LimitError(f"it has {len(function.local_variables)} locals; the limit is {MAX_LOCALS}")
    for argument in function.arguments:
        check_argument(argument)
    for variable in function.local_variables:
        check_local(variable)
    if function.result is not None:
        check_result(function.result)
    bound = any(argument.binding for argument in function.arguments) or (function.result and function.result.binding)
    require(is_entry_point or not bound, "only an entry point's arguments and result have bindings")
    expect_instance("its precise expressions", function.precise_expressions, frozenset)
    for handle in function.precise_expressions:
        owned(function.expressions, handle, "precise expression of this function")
    expect_instance("named_expressions", function.named_expressions, Mapping)
    for handle, name in function.named_expressions.items():
        owned(function.expressions, handle, "named expression of this function")
        expect_instance("the name of an expression", name, str)


def _check_function(
    module: Module, function: Function, place: str, earlier: list[FunctionInfo], *, is_entry_point: bool = False
) -> FunctionInfo:
    with _within(place):
        _check_signature(function, is_entry_point)
    validator = BodyValidator(module, function, earlier)
    try:
        return validator.run()
    except (ValidationError, LimitError) as error:
        raise type(error)(f"{place}{validator.place}: {error}") from None


def _check_entry_point(module: Module, entry_point: EntryPoint, info: FunctionInfo) -> None:
    stage, function, size = entry_point.stage, entry_point.function, entry_point.workgroup_size
    check_text("the name", entry_point.name)
    expect_instance("the stage", stage, ShaderStage)
    if stage in info.barred_stages:
        raise ValidationError(info.barred_stages[stage])
    valid = type(size) is tuple and len(size) == 3 and all(isinstance(n, Pending) or is_count(n, 1) for n in size)
    require(valid, f"the workgroup size is {size!r}; it must be three counts of at least 1")
    require(
        stage in WORKGROUP_STAGES or size == (1, 1, 1), "only the compute, task and mesh stages have a workgroup size"
    )
    for length in size:
        _check_pending(module, length)
    if entry_point.early_depth_test is not None:
        expect_instance("early_depth_test", entry_point.early_depth_test, EarlyDepthTest)
        require(stage is ShaderStage.Fragment, "only the fragment stage has an early depth test")
    InterfaceValidator(stage, "input").add_all(function.arguments)
    InterfaceValidator(stage, "output").add_all([function.result] if function.result else [])
    variables = [module.global_variables[handle] for handle in info.global_uses]
    immediates = [variable.name for variable in variables if variable.space is AddressSpace.Immediate]
    require(len(immediates) < 2, f"it uses the Immediate globals {immediates}; it can use only one")
    _check_payload(module, entry_point, info)
    if stage is ShaderStage.Task:
        valid = function.result is not None and function.result.binding is BuiltIn.MeshTaskSize
        require(valid, "a task stage must return the built-in MeshTaskSize")
    require(
        (entry_point.mesh_output is not None) == (stage is ShaderStage.Mesh), "exactly the mesh stage has a mesh_output"
    )
    if entry_point.mesh_output is not None:
        check_mesh_output(owned(module.global_variables, entry_point.mesh_output, "global of this module"))


def check_mesh_output(variable: GlobalVariable) -> None:
    """Check the variable in which a mesh stage leaves its mesh."""
    space = variable.space
    require(space is AddressSpace.WorkGroup, f"a mesh's output is in {space.name} memory; it must be in WorkGroup")
    InterfaceValidator(ShaderStage.Mesh, "output").add_mesh(MeshStageInfo.of(variable.ty))


def _check_payload(module: Module, entry_point: EntryPoint, info: FunctionInfo) -> None:
    variables, payload = module.global_variables, entry_point.task_payload
    if payload is not None:
        require(entry_point.stage in (ShaderStage.Task, ShaderStage.Mesh), "only task and mesh stages have a payload")
        space = owned(variables, payload, "global of this module").space
        require(space is AddressSpace.TaskPayload, f"its payload is in {space.name} memory; it must be in TaskPayload")
    for handle, use in info.global_uses.items():
        if variables[handle].space is AddressSpace.TaskPayload:
            name = variables[handle].name
            require(handle == payload, f"it uses the payload {name!r}, which is not its task_payload")
            may_write = entry_point.stage is ShaderStage.Task
            require(may_write or not use & (Use.WRITE | Use.ATOMIC), f"a mesh stage can only read the payload {name!r}")
