"""The builder's operations on images, shared memory, subgroups and cooperative matrices."""

from __future__ import annotations

from typing import Any

from .._inference.images import image_of
from .._nodes import expressions as e
from .._nodes import statements as s
from .._nodes.enums import (
    AtomicFunction,
    Barrier,
    CollectiveOperation,
    GatherMode,
    ImageClass,
    ImageQueryKind,
    SubgroupOperation,
)
from .._nodes.expressions import Operand
from .._nodes.types import Atomic, CooperativeMatrix, Image, f32, i32, shaped, u32
from .emitter import Emitter
from .values import Operable, Value

_LATER: Any = None
"""Stands for a statement's result, which the emitter makes once it knows the type."""


class OperationMethods:
    """Images, atomics, barriers, subgroups, cooperative matrices and printf."""

    _emitter: Emitter

    def _run(self, statement: s.Statement) -> Value:
        result: Value = self._emitter.statement(statement)
        return result

    def _image(self, image: Value) -> tuple[Operand, Image]:
        handle = self._emitter.operand(image)
        return handle, self._emitter.checked(image_of, self._emitter.types[handle])

    def sample(
        self,
        image: Value,
        coordinate: Operable,
        *,
        sampler: Value | None = None,
        array_index: Operable | None = None,
        level: Operable | None = None,
        bias: Operable | None = None,
        ddx: Operable | None = None,
        ddy: Operable | None = None,
        min_level: Operable | None = None,
        depth_ref: Operable | None = None,
        offset: Operable | None = None,
        gather: int | None = None,
        clamp_to_edge: bool = False,
    ) -> Value:
        """A filtered texel; see :class:`ImageSample`. An external texture is always clamped to its edge."""
        handle, ty = self._image(image)
        optional, point = self._emitter.optional, shaped(f32, ty.coordinates)
        node = e.ImageSample(
            handle,
            optional(sampler),
            self._emitter.operand(coordinate, point),
            optional(array_index, i32),
            optional(level, f32),
            optional(bias, f32),
            optional(ddx, point),
            optional(ddy, point),
            optional(min_level, f32),
            optional(depth_ref, f32),
            optional(offset, shaped(i32, ty.coordinates)),
            gather,
            clamp_to_edge or ty.image_class is ImageClass.External,
        )
        return self._emitter.expression(node)

    def _texel(self, coordinate: Operable | None, array_index: Operable | None) -> tuple[Any, Operand | None]:
        return self._emitter.optional(coordinate), self._emitter.optional(array_index)

    def image_load(
        self,
        image: Value,
        coordinate: Operable | None = None,
        *,
        array_index: Operable | None = None,
        sample: Operable | None = None,
        level: Operable | None = None,
    ) -> Value:
        """The texel at integer coordinates, from level 0 unless told otherwise. A subpass input takes none."""
        handle, ty = self._image(image)
        mip = self._emitter.optional(0 if level is None and ty.has_levels else level)
        texel = self._texel(coordinate, array_index)
        return self._emitter.expression(e.ImageLoad(handle, *texel, self._emitter.optional(sample), mip))

    def image_store(
        self,
        image: Value,
        coordinate: Operable,
        value: Operable,
        *,
        array_index: Operable | None = None,
        sample: Operable | None = None,
    ) -> None:
        """Write a 4-vector, or a scalar for all four components, to a texel of a storage image."""
        handle, ty = self._image(image)
        texel = self._texel(coordinate, array_index)
        color = self._emitter.spread(value, shaped(ty.scalar, 4))
        self._run(s.ImageStore(handle, *texel, color, self._emitter.optional(sample)))

    def image_atomic(
        self,
        fun: AtomicFunction,
        image: Value,
        coordinate: Operable,
        value: Operable | None = None,
        *,
        compare: Operable | None = None,
        array_index: Operable | None = None,
        sample: Operable | None = None,
    ) -> Value:
        """An atomic operation on a texel, giving what :meth:`atomic` would."""
        handle, ty = self._image(image)
        optional, texel = self._emitter.optional, self._texel(coordinate, array_index)
        new, expected = optional(value, ty.scalar), optional(compare, ty.scalar)
        return self._run(s.ImageAtomic(handle, *texel, fun, new, _LATER, expected, optional(sample)))

    def _query(self, image: Value, query: ImageQueryKind, level: Operable | None = None) -> Value:
        return self._emitter.expression(
            e.ImageQuery(self._emitter.operand(image), query, self._emitter.optional(level))
        )

    def image_size(self, image: Value, *, level: Operable | None = None) -> Value:
        """The width, height and depth, as many as the image has, in u32 texels."""
        return self._query(image, ImageQueryKind.Size, level)

    def image_levels(self, image: Value) -> Value:
        """The number of mip levels."""
        return self._query(image, ImageQueryKind.NumLevels)

    def image_layers(self, image: Value) -> Value:
        """The number of array layers."""
        return self._query(image, ImageQueryKind.NumLayers)

    def image_samples(self, image: Value) -> Value:
        """The number of samples in each texel."""
        return self._query(image, ImageQueryKind.NumSamples)

    def image_lod(self, image: Value, coordinate: Operable, *, sampler: Value | None = None) -> Value:
        """The mip level that sampling here would use, and the level of detail behind it."""
        handle, ty = self._image(image)
        point = self._emitter.operand(coordinate, shaped(f32, ty.coordinates))
        return self._emitter.expression(e.ImageQueryLod(handle, self._emitter.optional(sampler), point))

    def is_helper_invocation(self) -> Value:
        """Whether this fragment runs only for its neighbours' derivatives."""
        return self._emitter.expression(e.IsHelperInvocation())

    def atomic(
        self, fun: AtomicFunction, place: Value, value: Operable | None = None, *, compare: Operable | None = None
    ) -> Value:
        """An atomic operation on a scalar in storage or workgroup memory; see :class:`AtomicOperation`."""
        emitter = self._emitter
        pointer = emitter.pointer(place)
        held = emitter.typifier.pointer(pointer).base
        scalar = held.scalar if isinstance(held, Atomic) else held
        new, expected = emitter.optional(value, scalar), emitter.optional(compare, scalar)
        return self._run(s.AtomicOperation(pointer, fun, new, _LATER, expected))

    def atomic_add(self, place: Value, value: Operable) -> Value:
        """Add ``value``, and give what was there."""
        return self.atomic(AtomicFunction.Add, place, value)

    def atomic_sub(self, place: Value, value: Operable) -> Value:
        """Subtract ``value``, and give what was there."""
        return self.atomic(AtomicFunction.Subtract, place, value)

    def atomic_and(self, place: Value, value: Operable) -> Value:
        """Clear the bits that ``value`` lacks, and give what was there."""
        return self.atomic(AtomicFunction.And, place, value)

    def atomic_or(self, place: Value, value: Operable) -> Value:
        """Set the bits of ``value``, and give what was there."""
        return self.atomic(AtomicFunction.InclusiveOr, place, value)

    def atomic_xor(self, place: Value, value: Operable) -> Value:
        """Flip the bits of ``value``, and give what was there."""
        return self.atomic(AtomicFunction.ExclusiveOr, place, value)

    def atomic_min(self, place: Value, value: Operable) -> Value:
        """Lower it to ``value``, and give what was there."""
        return self.atomic(AtomicFunction.Min, place, value)

    def atomic_max(self, place: Value, value: Operable) -> Value:
        """Raise it to ``value``, and give what was there."""
        return self.atomic(AtomicFunction.Max, place, value)

    def atomic_exchange(self, place: Value, value: Operable) -> Value:
        """Write ``value``, and give what was there."""
        return self.atomic(AtomicFunction.Exchange, place, value)

    def atomic_compare_exchange(self, place: Value, compare: Operable, value: Operable) -> Value:
        """Write ``value`` if ``compare`` is there. The result has the members ``old_value`` and ``exchanged``."""
        return self.atomic(AtomicFunction.CompareExchange, place, value, compare=compare)

    def barrier(self, flags: Barrier = Barrier.WORK_GROUP) -> None:
        """Wait for the whole workgroup, and order the memory that ``flags`` names."""
        self._run(s.ControlBarrier(flags))

    def memory_barrier(self, flags: Barrier) -> None:
        """Order the memory that ``flags`` names, without waiting."""
        self._run(s.MemoryBarrier(flags))

    def workgroup_uniform_load(self, place: Value) -> Value:
        """Read workgroup memory between two barriers, so that every invocation gets the same value."""
        return self._run(s.WorkGroupUniformLoad(self._emitter.pointer(place), _LATER))

    def subgroup_elect(self) -> Value:
        """True in the first active invocation of the subgroup only."""
        return self._run(s.SubgroupElect(_LATER))

    def subgroup_ballot(self, predicate: Operable | None = None) -> Value:
        """A vec4<u32> with a bit for each active invocation in which ``predicate``, if any, is true."""
        return self._run(s.SubgroupBallot(self._emitter.optional(predicate), _LATER))

    def subgroup_reduce(self, op: SubgroupOperation, value: Operable, *, cluster_size: int | None = None) -> Value:
        """``op`` over ``value`` in all active invocations of the subgroup, or of each cluster."""
        argument = self._emitter.operand(value)
        return self._run(s.SubgroupCollectiveOperation(op, CollectiveOperation.Reduce, argument, _LATER, cluster_size))

    def subgroup_scan(self, op: SubgroupOperation, value: Operable, *, inclusive: bool = True) -> Value:
        """``op`` over ``value`` in the active invocations before this one and, if ``inclusive``, this one."""
        scan = CollectiveOperation.InclusiveScan if inclusive else CollectiveOperation.ExclusiveScan
        return self._run(s.SubgroupCollectiveOperation(op, scan, self._emitter.operand(value), _LATER))

    def subgroup_gather(self, mode: GatherMode, value: Operable, index: Operable | None = None) -> Value:
        """``value`` from another invocation: a broadcast, shuffle or quad operation."""
        emitter = self._emitter
        return self._run(s.SubgroupGather(mode, emitter.operand(value), emitter.optional(index, u32), _LATER))

    def cooperative_load(
        self, ty: CooperativeMatrix, first: Value, stride: Operable, *, row_major: bool = False
    ) -> Value:
        """The tile that starts at the array element ``first``, with ``stride`` elements between columns, or rows."""
        emitter = self._emitter
        return emitter.expression(
            e.CooperativeLoad(ty, emitter.pointer(first), emitter.operand(stride, u32), row_major)
        )

    def cooperative_store(self, matrix: Value, first: Value, stride: Operable, *, row_major: bool = False) -> None:
        """Write a tile where :meth:`cooperative_load` would read it."""
        emitter = self._emitter
        place, tile = emitter.pointer(first), emitter.operand(matrix)
        self._run(s.CooperativeStore(place, tile, emitter.operand(stride, u32), row_major))

    def cooperative_multiply_add(self, a: Value, b: Value, c: Value) -> Value:
        """``a * b + c`` for cooperative matrices with the roles A, B and C."""
        return self._emitter.expression(e.CooperativeMultiplyAdd(*map(self._emitter.operand, (a, b, c))))

    def printf(self, format: str, *values: Operable) -> None:
        """Print through the validation layer's debug printf, such as ``b.printf("%u: %v3f", index, position)``."""
        self._run(s.Printf(format, tuple(map(self._emitter.operand, values))))
