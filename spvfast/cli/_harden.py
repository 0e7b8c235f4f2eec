"""`spvfast harden`."""

import argparse
from dataclasses import replace

from .. import backend, ir
from ..enums import Capability, Op
from ..errors import UnsupportedError
from ..frontend import lift
from ..grammar import describe
from ..module import Module
from ._batch import Job, Product, Source, add_file_arguments, run_job
from ._io import load_input

_POLICIES = {"zero": backend.BoundsCheckPolicy.ReadZeroSkipWrite, "clamp": backend.BoundsCheckPolicy.Restrict}
# Every device has ImageQuery, and every device with ray queries the second. The others are written only where the
# input computes an index too, declared or not.
_FREE = {Capability.ImageQuery, Capability.RayTraversalPrimitiveCullingKHR}
_FREE |= {each for each in Capability if each.name.endswith("ArrayDynamicIndexing")}
_LEAST_MESH_MEMORY = 28_672  # What Vulkan promises for maxMeshSharedMemorySize.
_STORAGE_BUFFER_EXTENSIONS = ("SPV_KHR_storage_buffer_storage_class", "SPV_KHR_variable_pointers")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_file_arguments(parser, default="none, so it must be given")
    parser.add_argument(
        "--out-of-range",
        choices=_POLICIES,
        default="zero",
        help="zero (the default): reads give zero and writes do nothing; clamp: both reach the last element",
    )


def run(arguments: argparse.Namespace) -> int:
    return run_job(_Harden(_POLICIES[arguments.out_of_range]), arguments)


class _Harden(Job):
    default_output = None

    def __init__(self, policy: backend.BoundsCheckPolicy) -> None:
        self._policy = policy

    def output_name(self, source: Source) -> str:
        return source.name

    def make(self, source: Source) -> Product:
        hardened, warnings = harden(load_input(source.path), self._policy)
        return Product(hardened.to_bytes(), [f"warning: {warning}" for warning in warnings])


def harden(module: Module, policy: backend.BoundsCheckPolicy) -> tuple[Module, list[str]]:
    """The module with every guard, and what its user should be told."""
    shader, warnings = lift(module), []
    policies = backend.BoundsCheckPolicies.all(policy)
    if any(
        isinstance(variable.ty, ir.BindingArray) and not variable.ty.is_sized for variable in shader.global_variables
    ):
        policies = replace(policies, binding_array=backend.BoundsCheckPolicy.Unchecked)
        warnings.append("an array of descriptors has no length, so the choice of descriptors is not checked")
    if any(ir.is_device_address(ty) for ty in ir.validate(shader).types):
        warnings.append("device addresses, and runtime-sized arrays behind them, are not checked")
    if (size := _mesh_memory(shader)) > _LEAST_MESH_MEMORY:
        warnings.append(f"the mesh's outputs now pass through workgroup memory, which takes {size} bytes in all")
    allowed, extensions = _capabilities(module) | _FREE, {each.operands[0] for each in module.find(Op.Extension)}
    options = backend.Options(
        version=module.version,
        capabilities=allowed,
        bounds_check_policies=policies,
        emit_int_div_checks=True,
        force_loop_bounding=True,
        zero_initialize_workgroup_memory=backend.WorkgroupZeroing.Polyfill,
        debug=bool(module.find(Op.Name, Op.MemberName)),
        use_storage_buffer_class=not extensions.isdisjoint(_STORAGE_BUFFER_EXTENSIONS),
    )
    try:
        return backend.write(shader, options), warnings
    except UnsupportedError:
        # Compilers leave out capabilities that no validator asks for.
        hardened, report = backend.write_with_report(shader, replace(options, capabilities=None))
    gained = ", ".join(sorted(map(str, report.capabilities - allowed)))
    return hardened, [*warnings, f"the output declares capabilities that the input does not: {gained}"]


def _mesh_memory(shader: ir.Module) -> int:
    """The most workgroup memory that any mesh stage takes."""
    variables, sizes = shader.global_variables, [0]
    for entry_point, facts in zip(shader.entry_points, ir.validate(shader).entry_points, strict=True):
        if entry_point.mesh_output is not None:
            used = [variables[handle] for handle in {entry_point.mesh_output, *facts.global_uses}]
            sizes.append(sum(variable.ty.byte_size for variable in used if variable.space is ir.AddressSpace.WorkGroup))
    return max(sizes)


def _capabilities(module: Module) -> set[Capability]:
    """Those that the module declares, and those that they imply."""
    queue = [each.operands[0] for each in module.find(Op.Capability) if isinstance(each.operands[0], Capability)]
    for capability in queue:
        queue += [implied for implied in describe(capability).capabilities if implied not in queue]
    return set(queue)
