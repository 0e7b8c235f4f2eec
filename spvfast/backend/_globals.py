"""Global variables and their bindings."""

from __future__ import annotations

from .. import ir
from ..enums import Capability, Decoration, StorageClass
from ..module import Id
from ._access import INTO_HANDLES, Root
from ._adjustment import AccessTypeAdjustment
from ._context import Context
from ._options import BindingTarget, WorkgroupZeroing
from ._types import Flavour


def declare_global(context: Context, handle: ir.Handle[ir.GlobalVariable], target: BindingTarget | None) -> Root:
    variable, key = context.module.global_variables[handle], ir.NameKey.GlobalVariable(handle)
    ty, space = variable.ty, variable.space
    if isinstance(ty, ir.BindingArray) and target and target.binding_array_size:
        ty = ir.BindingArray(ty.base, target.binding_array_size)
    if space is ir.AddressSpace.TaskPayload:
        context.target.require("a task payload", Capability.MeshShadingEXT)
    flavour, block = context.types.flavour_in(space, ty), context.types.blocks.get(space)
    if block:
        result = _buffer(context, ty, space, flavour, context.names.of(key))
    else:
        result = context.variable(context.types.storage_classes[space], ty, initializer(context, variable))
    context.names.give(result, key)
    _decorate(context, result, variable, target)
    policies = context.options.bounds_check_policies
    policy = policies.buffer if space in (ir.AddressSpace.Storage, ir.AddressSpace.Uniform) else policies.index
    adjustment = INTO_HANDLES if space is ir.AddressSpace.Handle else AccessTypeAdjustment.NONE
    coherence = variable.memory & (ir.MemoryDecorations.COHERENT | ir.MemoryDecorations.VOLATILE)
    return Root(
        result,
        ty,
        space,
        policy,
        flavour,
        adjustment,
        block,
        coherence,
        is_indexed_uniformly=variable.is_indexed_uniformly,
        is_simple=not (coherence or context.vulkan_memory_model or context.types.holds_widened(ty)),
        tracker=context.tracker(StorageClass.Private, ty),
    )


def initializer(context: Context, variable: ir.GlobalVariable) -> Id | None:
    zeroed_natively = context.options.zero_initialize_workgroup_memory is WorkgroupZeroing.Native
    if variable.space is ir.AddressSpace.Private or (variable.space is ir.AddressSpace.WorkGroup and zeroed_natively):
        return context.constants.initializer(variable.ty, variable.init)
    return None


def _buffer(context: Context, ty: ir.Type, space: ir.AddressSpace, flavour: Flavour, name: str) -> Id:
    builder, types, storage_class = context.builder, context.types, context.types.storage_classes[space]
    if storage_class is StorageClass.StorageBuffer:
        context.target.require_extension("SPV_KHR_storage_buffer_storage_class", (1, 3))
    types.require_narrow_access(ty, space)
    if isinstance(ty, ir.Struct | ir.BindingArray):
        block = types.id(ty, flavour, types.blocks[space])
    else:
        block = types.wrapper(ty, flavour, types.blocks[space], name)
    return builder.variable(builder.type_pointer(storage_class, block), storage_class)


def _decorate(context: Context, result: Id, variable: ir.GlobalVariable, target: BindingTarget | None) -> None:
    decorate = context.builder.decorate
    if target:
        decorate(result, Decoration.DescriptorSet, target.descriptor_set)
        decorate(result, Decoration.Binding, target.binding)
    if variable.input_attachment_index is not None:
        decorate(result, Decoration.InputAttachmentIndex, variable.input_attachment_index)
    element = variable.ty.base if isinstance(variable.ty, ir.BindingArray) else variable.ty
    access = element.access & variable.access if isinstance(element, ir.Image) else variable.access
    # The Vulkan memory model bans the last two, and has operands on each access instead.
    memory = 0 if context.vulkan_memory_model else variable.memory
    for decoration, applies in (
        (Decoration.NonReadable, not access & ir.StorageAccess.LOAD),
        (Decoration.NonWritable, not access & ir.StorageAccess.STORE),
        (Decoration.Aliased, variable.memory & ir.MemoryDecorations.ALIASED),
        (Decoration.Coherent, memory & ir.MemoryDecorations.COHERENT),
        (Decoration.Volatile, memory & ir.MemoryDecorations.VOLATILE),
    ):
        if applies:
            decorate(result, decoration)
