"""The typing rules of statements that hold no block, shared by the builder and the validator."""

from __future__ import annotations

import re
from collections.abc import Callable
from typing import Any

from spvfast.errors import LimitError, ValidationError

from .._inference import rays
from .._inference.images import check_texel, image_of
from .._inference.operators import BOOLS, INTEGERS, NUMBERS, expect, expect_instance, expect_kind
from .._inference.typifier import Typifier, check_tile, owned, value_behind
from .._nodes import statements as s
from .._nodes.enums import (
    AddressSpace,
    AtomicFunction,
    CollectiveOperation,
    GatherMode,
    ImageClass,
    StorageAccess,
    StorageFormat,
    SubgroupOperation,
)
from .._nodes.expressions import GlobalRef, Operand
from .._nodes.layout import struct
from .._nodes.limits import MAX_PARAMETERS, MAX_TEXT_BYTES
from .._nodes.types import (
    Atomic,
    Image,
    Pointer,
    Struct,
    Type,
    bool_,
    f32,
    i32,
    i64,
    is_count,
    require,
    shaped,
    u32,
    u64,
    vec4u,
)
from .._nodes.walk import chain_root

_STORAGE, _WRITABLE = AddressSpace.Storage, (StorageAccess.READ_WRITE, StorageAccess.STORE)
_READ_ONLY_SPACES = frozenset({AddressSpace.Uniform, AddressSpace.Immediate})
GROUP_SPACES = (AddressSpace.WorkGroup, AddressSpace.TaskPayload)
_SHARED_SPACES = frozenset({AddressSpace.Storage, AddressSpace.PhysicalStorage, *GROUP_SPACES})
_FLOAT_ATOMICS = frozenset(AtomicFunction[name] for name in ("Add", "Subtract", "Exchange", "Load", "Store"))
_ATOMIC_FORMATS = (StorageFormat.R32Uint, StorageFormat.R32Sint, StorageFormat.R64Uint, StorageFormat.R64Sint)
_VOTES = (SubgroupOperation.All, SubgroupOperation.Any, SubgroupOperation.AllEqual)
_BITWISE = (SubgroupOperation.And, SubgroupOperation.Or, SubgroupOperation.Xor)
_WITHOUT_INDEX = (GatherMode.BroadcastFirst, GatherMode.QuadSwapX, GatherMode.QuadSwapY, GatherMode.QuadSwapDiagonal)


def compare_exchange_result(scalar: Type) -> Struct:
    """What a compare-exchange gives: a struct of ``old_value`` and the bool ``exchanged``."""
    return struct(f"compare_exchange_result_{scalar}", old_value=scalar, exchanged=bool_)


def check_text(role: str, text: str) -> None:
    """Check a string that goes into the binary as it is."""
    expect_instance(role, text, str)
    if re.search("[\0\ud800-\udfff]", text):
        raise ValidationError(f"{role} {text!r} holds a NUL or a lone surrogate, which SPIR-V cannot")
    if len(text.encode()) > MAX_TEXT_BYTES:
        raise LimitError(f"{role} is {len(text.encode())} bytes long; the limit is {MAX_TEXT_BYTES}")


def writable(typifier: Typifier, handle: Operand) -> Pointer:
    """The type of a pointer that is written through, which its memory must allow."""
    pointer = typifier.pointer(handle)
    if pointer.space in _READ_ONLY_SPACES:
        raise ValidationError(f"{pointer.space.name} memory cannot be written")
    if pointer.space is _STORAGE and type(root := chain_root(typifier.nodes, handle)) is GlobalRef:
        variable = typifier.module.global_variables[root.variable]
        if variable.access not in _WRITABLE:
            raise ValidationError(f"the buffer {variable.name!r} is read-only; writing needs StorageAccess.STORE")
    return pointer


def _store(typifier: Typifier, node: s.Store) -> None:
    held, value = value_behind(writable(typifier, node.pointer)), typifier.types[node.value]
    if held is not value:
        raise ValidationError(f"cannot store {value} in a place that holds {held}; they must match")


def _call(typifier: Typifier, node: s.Call) -> Type | None:
    callee = owned(typifier.module.functions, node.function, "function of this module")
    if len(node.arguments) != len(callee.arguments):
        raise ValidationError(f"{callee.name!r} takes {len(callee.arguments)} arguments, not {len(node.arguments)}")
    for index, (handle, argument) in enumerate(zip(node.arguments, callee.arguments, strict=True)):
        expect(f"argument {argument.name or index!r} of {callee.name!r}", typifier.types[handle], argument.ty)
    return callee.result.ty if callee.result else None


def _atomic_result(typifier: Typifier, node: s.AtomicOperation | s.ImageAtomic, scalar: Type) -> Type | None:
    fun = node.fun
    expect_instance("the function", fun, AtomicFunction)
    exchanges = fun is AtomicFunction.CompareExchange
    for role, handle, needed in (
        ("value", node.value, fun is not AtomicFunction.Load),
        ("compare", node.compare, exchanges),
    ):
        require((handle is not None) == needed, f"an atomic {fun.name} {'needs a' if needed else 'takes no'} {role}")
        if handle is not None:
            expect(f"the {role}", typifier.types[handle], scalar)
    return compare_exchange_result(scalar) if exchanges else None if fun is AtomicFunction.Store else scalar


def _atomic(typifier: Typifier, node: s.AtomicOperation) -> Type | None:
    pointer = typifier.pointer(node.pointer) if node.fun is AtomicFunction.Load else writable(typifier, node.pointer)
    require(pointer.space in _SHARED_SPACES, f"atomics need Storage or WorkGroup memory, not {pointer.space.name}")
    scalar = pointer.base.scalar if isinstance(pointer.base, Atomic) else pointer.base
    expect("the atomic", scalar, i32, u32, i64, u64, f32)
    result = _atomic_result(typifier, node, scalar)
    if scalar is f32:
        require(pointer.space not in GROUP_SPACES, "an f32 atomic must be in a storage buffer")
        require(node.fun in _FLOAT_ATOMICS, f"an f32 atomic has no {node.fun.name}")
    return result


def _written_image(typifier: Typifier, node: s.ImageStore | s.ImageAtomic, access: StorageAccess) -> Image:
    image = image_of(typifier.types[node.image])
    valid = image.image_class is ImageClass.Storage and access in image.access
    require(valid, f"the image is {image}; it must be a storage image with {access.name} access")
    check_texel(typifier, image, node.coordinate, node.array_index, node.sample)
    return image


def _image_store(typifier: Typifier, node: s.ImageStore) -> None:
    image = _written_image(typifier, node, StorageAccess.STORE)
    expect("the texel", typifier.types[node.value], shaped(image.scalar, 4))


def _image_atomic(typifier: Typifier, node: s.ImageAtomic) -> Type | None:
    image = _written_image(typifier, node, StorageAccess.READ_WRITE)
    require(image.format in _ATOMIC_FORMATS, f"{image} has no atomics; it must be R32 or R64, Uint or Sint")
    return _atomic_result(typifier, node, image.scalar)


def _uniform_load(typifier: Typifier, node: s.WorkGroupUniformLoad) -> Type:
    pointer = typifier.pointer(node.pointer)
    require(pointer.space is AddressSpace.WorkGroup, f"the pointer is {pointer}; it must be into WorkGroup memory")
    return value_behind(pointer)


def _ballot(typifier: Typifier, node: s.SubgroupBallot) -> Type:
    if node.predicate is not None:
        expect("the predicate", typifier.types[node.predicate], bool_)
    return vec4u


def _collective(typifier: Typifier, node: s.SubgroupCollectiveOperation) -> Type:
    expect_instance("the operation", node.op, SubgroupOperation)
    expect_instance("the collective operation", node.collective_op, CollectiveOperation)
    ty, size = typifier.types[node.argument], node.cluster_size
    reduces = node.collective_op is CollectiveOperation.Reduce
    if node.op in _VOTES:
        require(reduces and size is None, f"a subgroup {node.op.name} has no scan and no clusters")
        expect_kind("AllEqual", ty, NUMBERS | BOOLS) if node.op is _VOTES[2] else expect("the vote", ty, bool_)
        return bool_
    expect_kind(f"a subgroup {node.op.name}", ty, INTEGERS | BOOLS if node.op in _BITWISE else NUMBERS)
    if size is not None:
        valid = reduces and is_count(size, 1) and size.bit_count() == 1
        require(valid, f"the cluster size is {size!r}; it must be a power of two, and only a Reduce has one")
    return ty


def _gather(typifier: Typifier, node: s.SubgroupGather) -> Type:
    expect_instance("the mode", node.mode, GatherMode)
    ty, needed = typifier.types[node.argument], node.mode not in _WITHOUT_INDEX
    expect_kind(node.mode.name, ty, NUMBERS | BOOLS)
    require((node.index is not None) == needed, f"{node.mode.name} {'needs an' if needed else 'takes no'} index")
    if node.index is not None:
        expect("the index", typifier.types[node.index], u32)
        if node.mode is GatherMode.QuadBroadcast:
            constant = typifier.constant(node.index)
            require(constant and constant.value < 4, "the index of a QuadBroadcast must be a literal below 4")
    return ty


def _cooperative_store(typifier: Typifier, node: s.CooperativeStore) -> None:
    writable(typifier, node.pointer)
    check_tile(typifier, typifier.types[node.value], node.pointer, node.stride)


def _printf(typifier: Typifier, node: s.Printf) -> None:
    check_text("the format", node.format)
    conversions, count = node.format.replace("%%", "").count("%"), len(node.arguments)
    require(conversions == count, f"the format {node.format!r} has {conversions} conversions, but is given {count}")
    if count > MAX_PARAMETERS:
        raise LimitError(f"printf is given {count} values; the limit is {MAX_PARAMETERS}")
    for argument in node.arguments:
        expect_kind("printf", typifier.types[argument], NUMBERS | BOOLS)


def _source_line(typifier: Typifier, node: s.SourceLine) -> None:
    check_text("the file name", node.file)
    if not (is_count(node.line) and is_count(node.column)):
        raise ValidationError(f"the line and column are {node.line!r} and {node.column!r}; they must be counts")


def _barrier(typifier: Typifier, node: s.ControlBarrier | s.MemoryBarrier) -> None:
    valid = isinstance(node.flags, int) and 0 <= node.flags < 16
    require(valid, f"the flags are {node.flags!r}; they must be a Barrier")


STATEMENT_RULES: dict[type, Callable[[Typifier, Any], Type | None]] = {
    s.SourceLine: _source_line,
    s.Store: _store,
    s.Call: _call,
    s.ControlBarrier: _barrier,
    s.MemoryBarrier: _barrier,
    s.AtomicOperation: _atomic,
    s.ImageStore: _image_store,
    s.ImageAtomic: _image_atomic,
    s.WorkGroupUniformLoad: _uniform_load,
    s.SubgroupElect: lambda typifier, node: bool_,
    s.SubgroupBallot: _ballot,
    s.SubgroupCollectiveOperation: _collective,
    s.SubgroupGather: _gather,
    s.CooperativeStore: _cooperative_store,
    s.RayQueryInitialize: rays.check_initialize,
    s.RayQueryProceed: rays.check_proceed,
    s.RayQueryGenerateIntersection: rays.check_generate,
    s.RayQueryConfirmIntersection: rays.check_decision,
    s.RayQueryTerminate: rays.check_decision,
    s.Printf: _printf,
    s.Demote: lambda typifier, node: None,
}
"""For each class, the function that checks a node whose operands are sound and gives the type of its result."""
