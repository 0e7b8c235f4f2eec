"""WGSL types that put every scalar of a buffer at its byte, and make atomic those that are used so."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable
from itertools import groupby, pairwise
from operator import itemgetter
from typing import NamedTuple, TypeAlias

from spvfast.errors import UnsupportedError

from .._namer import Namer
from .._nodes.enums import AddressSpace
from .._nodes.types import (
    Array,
    Atomic,
    Matrix,
    Scalar,
    Struct,
    StructMember,
    Type,
    Vector,
    f16,
    part_type,
    round_up,
    u32,
)
from .._wgsl_words import KEYWORDS
from ._output import Output, array_type, check_size
from ._places import AtomicCell, Elements, Form, Members, Rows, Scattered
from ._text import lacks

ANY_ELEMENT = -1
Paths: TypeAlias = frozenset[tuple[int, ...]]
"""The ways from a type to its atomic scalars: a member's index, or ``ANY_ELEMENT``, for each step."""


class Stored(NamedTuple):
    """A type in memory, with the size and alignment that WGSL gives it."""

    text: str
    size: int
    alignment: int
    form: Form | None = None
    is_aggregate: bool = False


class _Request(NamedTuple):
    ty: Type
    atomics: Paths
    matrix_stride: int = 0
    row_major: bool = False
    packed: bool = False
    """Whether vectors are taken apart, which lowers their alignment to that of a scalar."""
    span: int = 0
    """The size to pad it to, if it becomes a struct."""


def _by_step(paths: Paths) -> defaultdict[int, Paths]:
    """What is left of the paths that start with each step."""
    groups = groupby(sorted(paths), itemgetter(0))
    return defaultdict(frozenset, {step: frozenset(path[1:] for path in group) for step, group in groups})


class _Field(NamedTuple):
    name: str
    offset: int
    stored: Stored


class Layouts:
    """Lays out the variables of one address space."""

    def __init__(self, out: Output, space: AddressSpace) -> None:
        self._out = out
        self._is_uniform = space is AddressSpace.Uniform
        self._has_offsets = space not in (AddressSpace.WorkGroup, AddressSpace.TaskPayload)
        self._known: dict[_Request, Stored] = {}

    def of(self, ty: Type, atomics: Paths) -> Stored:
        return self._stored(_Request(ty, atomics, StructMember(None, ty).effective_matrix_stride))

    def _stored(self, request: _Request) -> Stored:
        if request not in self._known:
            check_size(request.ty)
            self._known[request] = self._lay_out(request)
        return self._known[request]

    def _lay_out(self, request: _Request) -> Stored:
        ty = request.ty
        if isinstance(ty, Atomic) or (isinstance(ty, Scalar) and request.atomics):
            return Stored(f"atomic<{ty.scalar}>", ty.byte_size, ty.alignment, AtomicCell())
        if self._has_offsets or request.atomics or not ty.is_constructible:
            if isinstance(ty, Struct):
                return self._struct(ty, request)
            if isinstance(ty, Array):
                return self._array(ty, request)
            if isinstance(ty, Matrix):
                return self._matrix(ty, request)
            if isinstance(ty, Vector) and (request.packed or request.atomics):
                return self._as_array(Array(ty.scalar, ty.size), request)
        return Stored(self._out.spell(ty), ty.byte_size, ty.alignment)

    def _as_array(self, ty: Array, request: _Request) -> Stored:
        stored = self._array(ty, request)
        return stored._replace(form=stored.form or Elements(None))

    def _matrix(self, ty: Matrix, request: _Request) -> Stored:
        held = _held(ty, request)
        if scattered := self._scatter(request, 0, "column", self._out.namer.sanitize):
            label = f"Columns_{self._out.namer.sanitize(str(held))}"
            return self._declare(label, scattered[0], request.span)._replace(form=scattered[1])
        if request.matrix_stride == held.column.alignment and not (request.packed or request.atomics):
            stored = Stored(self._out.spell(held), held.byte_size, held.alignment)
        else:
            stored = self._as_array(Array(held.column, held.columns, request.matrix_stride), request)
        return stored._replace(form=Rows(held, stored.form)) if request.row_major else stored

    def _array(self, ty: Array, request: _Request) -> Stored:
        inner, stride = request._replace(ty=ty.base, atomics=_by_step(request.atomics)[ANY_ELEMENT], span=0), ty.stride
        if not self._has_offsets:
            element = self._stored(inner)
            return Stored(array_type(element.text, ty.size), 0, 1, Elements(element.form))
        if self._is_uniform and stride % 16:
            raise _misfit(f"{ty} has a stride of {stride} bytes in a uniform buffer")
        element = self._fitted(inner._replace(span=stride * isinstance(ty.base, Struct | Matrix)), stride, stride)
        text, form = element.text, element.form and Elements(element.form)
        if round_up(element.size, element.alignment) != stride:
            label = f"Padded_{self._out.namer.sanitize(text)}"
            text, form = self._out.struct(label, [f"@size({stride}) value: {text}"]), Elements(element.form, ".value")
        count = ty.size if isinstance(ty.size, int) else 1
        return Stored(array_type(text, ty.size), stride * count, element.alignment, form, is_aggregate=True)

    def _fitted(self, request: _Request, offset: int, room: int | None) -> Stored:
        """A type that can start at ``offset`` and takes no more than ``room`` bytes."""
        for attempt in request, request._replace(packed=True):
            stored = self._stored(attempt)
            if offset % stored.alignment == 0 and (room is None or stored.size <= room):
                return stored
        raise _misfit(f"{request.ty} has {room} bytes at offset {offset}")

    def _scatter(
        self, request: _Request, offset: int, name: str, fresh: Callable[[str], str]
    ) -> tuple[list[_Field], Form] | None:
        """A member for each part of a vector or matrix, if a uniform buffer can have it neither whole nor as an array.

        WGSL does allow matrices of two rows and of f16 there, but naga misplaces or fails to compile some.
        """
        ty, stride = request.ty, request.matrix_stride
        if not (self._is_uniform and isinstance(ty, Vector | Matrix)):
            return None
        if isinstance(ty, Vector):
            held: Vector | Matrix = ty
            labels, stride = "xyzw"[: ty.size], ty.scalar.width
            is_needed = request.packed or offset % ty.alignment != 0
        else:
            held = _held(ty, request)
            labels, is_needed = "abcd"[: held.columns], held.rows == 2 or stride != held.alignment or stride < 16
        part = self.of(part_type(held), frozenset())
        if not is_needed or offset % part.alignment or stride % part.alignment:
            return None
        fields = [_Field(fresh(f"{name}_{label}"), offset + i * stride, part) for i, label in enumerate(labels)]
        form = Scattered(tuple(f".{field.name}" for field in fields))
        return fields, Rows(held, form) if request.row_major else form

    def _struct(self, ty: Struct, request: _Request) -> Stored:
        count, atomics = len(ty.members), _by_step(request.atomics)
        names = [self._out.member_name(ty, index) for index in range(count)]
        fresh, suffixes = _names_other_than(frozenset(names)), [f".{name}" for name in names]
        forms: list[Form | None] = [None] * count
        fields: list[_Field] = []
        order = sorted(range(count), key=lambda index: ty.members[index].offset * self._has_offsets)
        for index, end in zip(order, [*(ty.members[index].offset for index in order[1:]), None], strict=True):
            member = ty.members[index]
            stride = member.effective_matrix_stride
            inner = _Request(member.ty, atomics[index], stride, member.row_major, request.packed)
            if scattered := self._scatter(inner, member.offset, names[index], fresh):
                fields += scattered[0]
                suffixes[index], forms[index] = "", scattered[1]
            else:
                stored = self._member(member, inner, end) if self._has_offsets else self._stored(inner)
                fields.append(_Field(names[index], member.offset, stored))
                forms[index] = stored.form
        if self._has_offsets and fields[0].offset:
            fields.insert(0, _Field(fresh("padding"), 0, self.of(f16 if fields[0].offset % 4 else u32, frozenset())))
        stored = self._declare(ty, fields, request.span)
        is_alike = not any(forms) and len(fields) == count and order == list(range(count))
        if is_alike and self._out.spellings.setdefault(ty, stored.text) == stored.text:
            return stored
        return stored._replace(form=Members(tuple(suffixes), tuple(forms)))

    def _member(self, member: StructMember, request: _Request, end: int | None) -> Stored:
        room = None if end is None else end - member.offset
        stored = self._fitted(request, member.offset, room)
        crowded = room is not None and room < round_up(stored.size, 16)
        if self._is_uniform and stored.is_aggregate and (member.offset % 16 or crowded):
            raise _misfit(f"{member.ty} does not have whole 16-byte rows to itself in a uniform buffer")
        return stored

    def _declare(self, origin: Struct | str, fields: list[_Field], span: int) -> Stored:
        alignment = max(field.stored.alignment for field in fields)
        size = round_up(max(span, fields[-1].offset + fields[-1].stored.size), alignment)
        starts = [*((field.offset, field.stored.alignment) for field in fields), (size, alignment)]
        lines = []
        for field, ((start, _), (end, step)) in zip(fields, pairwise(starts), strict=True):
            is_short = self._has_offsets and round_up(start + field.stored.size, step) != end
            lines.append(f"@size({end - start}) " * is_short + f"{field.name}: {field.stored.text}")
        return Stored(self._out.struct(origin, lines), size, alignment, is_aggregate=True)


def _held(ty: Matrix, request: _Request) -> Matrix:
    """The column-major matrix that has the same bytes."""
    return Matrix(ty.rows, ty.columns, ty.scalar) if request.row_major else ty


def _names_other_than(taken: frozenset[str]) -> Callable[[str], str]:
    namer = Namer(keywords=KEYWORDS)

    def fresh(label: str) -> str:
        while (name := namer.name(label)) in taken:
            pass
        return name

    return fresh


def _misfit(fact: str) -> UnsupportedError:
    return lacks("way to keep this buffer layout", fact)
