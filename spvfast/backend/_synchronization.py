"""Atomics and barriers."""

from __future__ import annotations

from collections.abc import Callable

from .. import ir
from ..enums import Capability, MemorySemantics, Op, Scope, StorageClass
from ..module import Id
from ._access import Path, chain, resolve
from ._code import Code, sole_scalar
from ._function import FunctionCode
from ._images import coordinates, marked, texel_exists
from ._memory import atomic_operands, load

_A = ir.AtomicFunction
# For signed and unsigned integers.
_ATOMIC_OPCODES = {
    _A.Add: (Op.AtomicIAdd,) * 2,
    _A.Subtract: (Op.AtomicISub,) * 2,
    _A.And: (Op.AtomicAnd,) * 2,
    _A.ExclusiveOr: (Op.AtomicXor,) * 2,
    _A.InclusiveOr: (Op.AtomicOr,) * 2,
    _A.Min: (Op.AtomicSMin, Op.AtomicUMin),
    _A.Max: (Op.AtomicSMax, Op.AtomicUMax),
    _A.Exchange: (Op.AtomicExchange,) * 2,
    _A.Load: (Op.AtomicLoad,) * 2,
}
# Vulkan has no SubgroupMemory; what a subgroup shares is workgroup memory.
_ORDERED_MEMORY = {
    ir.Barrier.STORAGE: MemorySemantics.UniformMemory,
    ir.Barrier.WORK_GROUP: MemorySemantics.WorkgroupMemory,
    ir.Barrier.SUB_GROUP: MemorySemantics.WorkgroupMemory,
    ir.Barrier.TEXTURE: MemorySemantics.ImageMemory,
}


def atomic(code: FunctionCode, node: ir.AtomicOperation) -> None:
    path = resolve(code, code.places[node.pointer])
    _atomic(code, node, path, lambda: chain(code, path))


def image_atomic(code: FunctionCode, node: ir.ImageAtomic) -> None:
    path = resolve(code, code.places[node.image])
    image, coordinate = chain(code, path), coordinates(code, node.coordinate, node.array_index)[1]
    assert isinstance(path.ty, ir.Image)
    path.ty, path.condition = path.ty.scalar, code.both(path.condition, texel_exists(code, node, coordinate))
    pointer_type, sample = code.context.types.pointer(StorageClass.Image, path.ty), code.optional(node.sample)

    def texel() -> Id:
        pointer = code.builder.image_texel_pointer(pointer_type, image, coordinate, sample or code.u32[0])
        return marked(code, pointer, path.root.non_uniform)

    _atomic(code, node, path, texel)


def _atomic(code: FunctionCode, node: ir.AtomicOperation | ir.ImageAtomic, path: Path, point: Callable[[], Id]) -> None:
    scalar, value = sole_scalar(path.ty), code.optional(node.value)
    scope, semantics = atomic_operands(code, path.root, scalar)

    def operate() -> Id:
        if node.compare is not None:
            compare = code.ids[node.compare]
            old = code.op(Op.AtomicCompareExchange, scalar, point(), scope, semantics, semantics, value, compare)
            if node.result is None:
                return old
            exchanged = code.op(Op.IEqual, ir.bool_, old, compare)
            return code.op(Op.CompositeConstruct, code.types[node.result], old, exchanged)
        if scalar is ir.f32 and node.fun in (_A.Add, _A.Subtract):
            code.require(f"an atomic {node.fun.name} of f32", Capability.AtomicFloat32AddEXT)
            addend = value if node.fun is _A.Add else code.op(Op.FNegate, scalar, value)
            return code.op(Op.AtomicFAddEXT, scalar, point(), scope, semantics, addend)
        opcode = _ATOMIC_OPCODES[node.fun][scalar.kind is not ir.ScalarKind.Sint]
        return code.op(opcode, scalar, point(), scope, semantics, value)

    if node.result is not None:
        code.ids[node.result] = code.guarded(code.types[node.result], path.condition, operate)
        return
    with code.only_if(path.condition):
        code.emit(Op.AtomicStore, point(), scope, semantics, value) if node.fun is _A.Store else operate()


def _ordering(code: Code, flags: int) -> tuple[Id, Id, Id]:
    """The execution scope, memory scope and semantics of a barrier."""
    semantics = MemorySemantics.NONE
    for flag, memory in _ORDERED_MEMORY.items():
        if flags & flag:
            semantics |= memory | MemorySemantics.AcquireRelease
    if flags and code.context.vulkan_memory_model:
        semantics |= MemorySemantics.MakeAvailable | MemorySemantics.MakeVisible
    if flags & ir.Barrier.SUB_GROUP:
        code.context.target.require_version("a subgroup barrier", (1, 3))
    group = code.u32[Scope.Subgroup if flags & ir.Barrier.SUB_GROUP else Scope.Workgroup]
    return group, code.context.device_scope if flags & ir.Barrier.STORAGE else group, code.u32[int(semantics)]


def control_barrier(code: Code, node: ir.ControlBarrier) -> None:
    code.builder.control_barrier(*_ordering(code, node.flags))


def memory_barrier(code: Code, node: ir.MemoryBarrier) -> None:
    if node.flags:
        code.builder.memory_barrier(*_ordering(code, node.flags)[1:])


def workgroup_barrier(code: Code) -> None:
    control_barrier(code, ir.ControlBarrier(ir.Barrier.WORK_GROUP))


def workgroup_uniform_load(code: FunctionCode, node: ir.WorkGroupUniformLoad) -> None:
    workgroup_barrier(code)
    code.ids[node.result] = load(code, code.places[node.pointer])
    workgroup_barrier(code)
