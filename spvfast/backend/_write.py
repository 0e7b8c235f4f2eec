"""Writing a whole module."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace

from .. import ir
from ..enums import AddressingModel, Capability, MemoryModel
from ..errors import LimitError, ValidationError
from ..module import Module
from ._bindings import assign_bindings
from ._calls import begin_clone, standalone_signature
from ._context import Context
from ._entry_points import EntryPointCode, WorkgroupSizes, globals_of
from ._external_textures import lower_external_textures
from ._function import FunctionCode, Keys
from ._globals import declare_global
from ._meshes import MeshCode, TaskCode
from ._names import embed_source
from ._options import BindingTarget, ExternalTextureBindings, Options
from ._statements import write_body
from ._target import within

_MAX_BOUND = 4_194_303
_ENTRY_POINT_CODES: dict[ir.ShaderStage, type[EntryPointCode]] = {
    ir.ShaderStage.Task: TaskCode,
    ir.ShaderStage.Mesh: MeshCode,
}


@dataclass(frozen=True, slots=True)
class Report:
    """What a host must know to run a written module."""

    capabilities: frozenset[Capability]
    extensions: frozenset[str]
    external_textures: Mapping[tuple[int, int], ExternalTextureBindings]
    """By the (group, binding) that each has in the IR."""
    names: Mapping[ir.NameKey, str] = field(repr=False)
    """With ``debug``, the Namer's table, and in it the OOB locals that the writer added."""


def write(module: ir.Module, options: Options | None = None) -> Module:
    """The module as SPIR-V that is valid for Vulkan.

    Raises ValidationError if the module is ill-formed or the options do not fit it, and UnsupportedError, naming
    the place and what it needs, if the version is too low or a capability is not allowed.
    """
    return write_with_report(module, options)[0]


def write_with_report(module: ir.Module, options: Options | None = None) -> tuple[Module, Report]:
    """As :func:`write`, and also what was declared, where external textures were bound, and the names given."""
    options = Options() if options is None else options
    if not isinstance(options, Options):
        raise ValidationError(f"the options are {options!r}; they must be a backend.Options")
    ir.validate(module)
    if options.overrides is not None:
        module = ir.substitute_overrides(module, options.overrides)
    chosen = _chosen_entry_points(module, options)
    written = _written_globals(module, chosen)
    bindings = assign_bindings(module, options, written)
    external_textures = {
        (binding.group, binding.binding): bound
        for handle in written
        if isinstance(bound := bindings.get(handle), ExternalTextureBindings)
        and (binding := module.global_variables[handle].binding)
    }
    namer = ir.Namer() if options.debug else None
    names = dict(namer.name_module(module)) if namer else {}
    lowered, targets = lower_external_textures(module, bindings, namer)
    context = Context(lowered, options, namer)
    _write_module(context, chosen, targets)
    if namer:
        names.update(_oob_local_names(namer, module, lowered))
    target = context.target
    report = Report(frozenset(target.capabilities), frozenset(target.extensions), external_textures, names)
    spirv = context.builder.finish()
    context.release()
    if spirv.bound > _MAX_BOUND:
        raise LimitError(f"the module needs {spirv.bound} ids; the limit of SPIR-V is {_MAX_BOUND}")
    return spirv, report


def _oob_local_names(namer: ir.Namer, module: ir.Module, lowered: ir.Module) -> Iterator[tuple[ir.NameKey, str]]:
    """By their keys in `module`, whose functions come last among those of `lowered`."""
    added = len(lowered.functions) - len(module.functions)
    for key, name in namer.names.items():
        if isinstance(key, ir.NameKey.EntryPointOobLocal):
            yield key, name
        elif isinstance(key, ir.NameKey.FunctionOobLocal):
            yield replace(key, function=module.functions.handles[key.function - added]), name


def _chosen_entry_points(module: ir.Module, options: Options) -> list[int] | None:
    """The entry points to write with only what they use, or None to write everything."""
    if options.entry_point is None and options.stage is None:
        return None
    chosen = [
        index
        for index, entry_point in enumerate(module.entry_points)
        if options.entry_point in (None, entry_point.name) and options.stage in (None, entry_point.stage)
    ]
    if not chosen:
        wanted = [f" named {options.entry_point!r}"] * (options.entry_point is not None)
        wanted += [f" of the {options.stage.name} stage"] if options.stage else []
        present = ", ".join(f"{entry.name!r} ({entry.stage.name})" for entry in module.entry_points) or "none"
        raise ValidationError(f"there is no entry point{''.join(wanted)}; the module has {present}")
    return chosen


def _written_globals(module: ir.Module, chosen: list[int] | None) -> list[ir.Handle[ir.GlobalVariable]]:
    if chosen is None:
        return module.global_variables.handles
    entry_points = ir.validate(module).entry_points
    return sorted(
        {handle for index in chosen for handle in globals_of(module.entry_points[index], entry_points[index])}
    )


def _uses_cooperative_matrices(info: ir.ModuleInfo, chosen: list[int] | None) -> bool:
    matrices = {ty for ty in info.types if isinstance(ty, ir.CooperativeMatrix)}
    if chosen is None or not matrices:
        return bool(matrices)
    matrices_and_pointers = matrices | {ir.Pointer(ty, ir.AddressSpace.Function) for ty in matrices}
    reached, seen = [info.entry_points[index] for index in chosen], set[int]()
    for current in reached:
        function = current.function
        declared = [*function.arguments, *function.local_variables, *filter(None, [function.result])]
        if not matrices_and_pointers.isdisjoint([*current.types, *(item.ty for item in declared)]):
            return True
        reached += [info.functions[callee] for callee in current.callees if callee not in seen]
        seen.update(current.callees)
    return False


def _write_module(context: Context, chosen: list[int] | None, targets: Mapping[int, BindingTarget]) -> None:
    module, options = context.module, context.options
    context.vulkan_memory_model = _uses_cooperative_matrices(context.info, chosen)
    if options.debug and options.debug_source:
        embed_source(context.builder, options.debug_source)
    for override in module.overrides.handles if chosen is None else ():
        with within(f"override {module.overrides[override].name or int(override)!r}"):
            context.overrides.constant(override)
    for handle in _written_globals(module, chosen):
        with within(f"global {module.global_variables[handle].name or int(handle)!r}"):
            context.globals[handle] = declare_global(context, handle, targets.get(handle))
    indices = range(len(module.entry_points)) if chosen is None else chosen
    sizes = WorkgroupSizes(context, (module.entry_points[index] for index in indices))
    for index in indices:
        code = _ENTRY_POINT_CODES.get(module.entry_points[index].stage, EntryPointCode)(context, index, sizes)
        with within(f"entry point {module.entry_points[index].name!r}", code.position):
            code.write()
        code.release()
    _write_callees(context)
    if chosen is None:
        _write_uncalled(context)
    _declare_models(context)


def _write_callees(context: Context) -> None:
    while context.unwritten:
        handle, signature = context.unwritten.pop()
        function, info = context.clones[handle][signature], context.info.functions[handle]
        code = FunctionCode(context, info, Keys.of_function(handle))
        context.names.give(function, ir.NameKey.Function(handle))
        with within(f"function {info.function.name or int(handle)!r}", code.position):
            begin_clone(code, function, signature)
            write_body(code)
        code.release()


def _write_uncalled(context: Context) -> None:
    for handle in reversed(context.module.functions.handles):
        signature = standalone_signature(context.module.functions[handle])
        if handle not in context.clones and signature is not None:
            context.clone(handle, signature)
            _write_callees(context)


def _declare_models(context: Context) -> None:
    target = context.target
    if not context.module.entry_points:
        target.require("a module without entry points", Capability.Linkage)
    if context.vulkan_memory_model:
        target.require("a cooperative matrix", Capability.VulkanMemoryModel)
    context.types.require_widened()
    has_addresses = Capability.PhysicalStorageBufferAddresses in target.capabilities
    context.builder.memory_model(
        AddressingModel.PhysicalStorageBuffer64 if has_addresses else AddressingModel.Logical,
        MemoryModel.Vulkan if context.vulkan_memory_model else MemoryModel.GLSL450,
    )
