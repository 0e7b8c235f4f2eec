"""The objects that stand for expressions while a shader is built. Operators live here, never on nodes."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import reduce
from operator import getitem
from typing import TYPE_CHECKING, Any, TypeAlias

from .._inference.operators import kind_of
from .._nodes.enums import BinaryOperator, MathFunction, ScalarKind, UnaryOperator
from .._nodes.expressions import ArrayLength, As, Expression, Operand, Unary
from .._nodes.literals import INTEGER_RANGES
from .._nodes.types import (
    Array,
    Matrix,
    Pointer,
    Scalar,
    Struct,
    Type,
    Vector,
    bool_,
    component_count,
    f32,
    i32,
    part_count,
    scalar_of,
    shaped,
    u32,
)

if TYPE_CHECKING:
    from numpy.typing import DTypeLike

    from .emitter import Emitter

Operable: TypeAlias = "Value | bool | int | float | Sequence[Any]"
"""What a builder takes as an operand. Python numbers, and sequences of operands, get the type that is needed."""

_Index: TypeAlias = "Value | int | str"
PYTHON_TYPES: dict[type, Scalar] = {bool: bool_, int: i32, float: f32}
_DTYPE_KINDS = {"b": ScalarKind.Bool, "i": ScalarKind.Sint, "u": ScalarKind.Uint, "f": ScalarKind.Float}
_ADD, _SUBTRACT, _MULTIPLY = BinaryOperator.Add, BinaryOperator.Subtract, BinaryOperator.Multiply
_B = BinaryOperator


class Scope:
    """The extent of a block. ``owner`` is its emitter while it is open, and None after."""

    __slots__ = ("owner",)

    def __init__(self, owner: Emitter | None) -> None:
        self.owner = owner


class Value:
    """An expression of type ``ty``. Only a :class:`Builder` makes these.

    The operators are the shader's: integer ``/`` truncates and ``%`` has the sign of the dividend. A scalar goes with
    each component of a vector. ``**`` with a whole Python number multiplies, so the base may be negative.
    Use ``&``, ``|`` and ``~`` on bools. Components, swizzles and members are attributes; ``value["size"]`` reaches a
    member whose name is taken.
    """

    __slots__ = ("_emitter", "_handle", "_node", "_place", "_scope", "ty")
    __array_ufunc__ = None
    __hash__ = None  # type: ignore[assignment]

    def __init__(self, emitter: Emitter, scope: Scope, handle: Operand, ty: Type) -> None:
        self._emitter = emitter
        self._scope = scope
        self._handle = handle
        self.ty = ty
        # The node of a literal, constant, override or global, from which any function can make its own expression.
        self._node: Expression | None = None
        # The pointer that it was loaded from by indexing, so that it can still be written, or passed by pointer.
        self._place: Operand | None = None

    if TYPE_CHECKING:

        def __getattr__(self, name: str) -> Value: ...
        def __setattr__(self, name: str, value: Any) -> None: ...

    @property
    def handle(self) -> Any:
        """Its expression in the function being built; for a :class:`Place`, that of its pointer.

        As with ``size``, a member of that name comes first.
        """
        return self["handle"] if self._has_member("handle") else self._emitter.handle(self)

    def _has_member(self, name: str) -> bool:
        ty = self.ty.base if isinstance(self.ty, Pointer) else self.ty
        return isinstance(ty, Struct) and name in ty.member_indices

    @property
    def size(self) -> Value:
        """The u32 number of elements, columns or components. That of a runtime-sized array is read from its buffer."""
        emitter, ty = self._emitter, self.ty
        if isinstance(ty, Struct) or self._has_member("size"):
            return self["size"]
        if isinstance(ty, Array) and ty.size is None:
            return emitter.expression(ArrayLength(emitter.pointer(self)))
        return emitter.length(ty).astype(u32)

    def load(self) -> Value:
        """What the variable, element or device address holds now, as a value that later stores do not change."""
        return self._emitter.load(self._emitter.pointer(self))

    def store(self, value: Operable) -> None:
        """Write ``value`` to the variable, element or device address."""
        self._emitter.store(self._emitter.pointer(self), value)
        if self._place is not None and type(self.ty) is not Pointer:
            self._emitter.elements.reread(self)

    def _named_type(self, ty: Type | DTypeLike) -> Type:
        if isinstance(ty, Type):
            return ty
        if isinstance(ty, type) and ty in PYTHON_TYPES:
            return PYTHON_TYPES[ty]
        import numpy as np

        with suppress(TypeError, ValueError, KeyError):
            if ty is not None:
                return Scalar(_DTYPE_KINDS[np.dtype(ty).kind], np.dtype(ty).itemsize)
        self._emitter.fail(f"{ty!r} is neither a type of the IR nor the numpy dtype of one of its scalars")

    def astype(self, ty: Type | DTypeLike) -> Value:
        """Converted to ``ty``. A scalar type, or its numpy dtype, converts each component."""
        value, ty = self._emitter.value(self), self._named_type(ty)
        if isinstance(ty, Scalar) and isinstance(value.ty, Matrix):
            ty = self._emitter.checked(Matrix, value.ty.columns, value.ty.rows, ty)
        elif isinstance(ty, Scalar):
            ty = shaped(ty, component_count(value.ty) or 1)
        return value if ty is value.ty else self._emitter.expression(As(self._emitter.handle(value), ty))

    def bitcast(self, ty: Type | DTypeLike) -> Value:
        """The same bits as a ``ty``. A scalar type as wide as a vector's components applies to each."""
        value, ty = self._emitter.value(self), self._named_type(ty)
        if isinstance(ty, Scalar) and isinstance(value.ty, Vector) and ty.width == value.ty.scalar.width:
            ty = shaped(ty, value.ty.size)
        return self._emitter.expression(As(self._emitter.handle(value), ty, bitcast=True))

    def __getitem__(self, index: _Index | tuple[_Index, ...]) -> Value:
        return reduce(getitem, index, self) if type(index) is tuple else self._emitter.part(self, index)

    def __setitem__(self, index: _Index | tuple[_Index, ...], value: Operable) -> None:
        if type(index) is not tuple:
            self._emitter.store_part(self, index, value)
        elif index:
            self[index[:-1]][index[-1]] = value
        else:
            self.store(value)

    def __iter__(self) -> Iterator[Value]:
        count = part_count(self.ty)
        if count is None:
            self._emitter.fail(f"{self.ty} has no fixed number of parts to unpack; use b.for_range")
        return (self[index] for index in range(count))

    def __bool__(self) -> bool:
        self._emitter.fail(
            f"a shader's {self.ty} has no truth value in Python; use `with b.if_(...)` or b.select, "
            "and &, | and ~ in place of and, or and not"
        )

    def __copy__(self) -> Value:
        return self

    def __deepcopy__(self, memo: object) -> Value:
        return self

    def __repr__(self) -> str:
        return f"<{'Place' if isinstance(self, Place) else 'Value'} {self.ty}>"

    def _unary(self, op: UnaryOperator) -> Value:
        return self._emitter.expression(Unary(op, self._emitter.operand(self)))

    def __neg__(self) -> Value:
        return self * -1.0 if isinstance(self.ty, Matrix) else self._unary(UnaryOperator.Negate)

    def __invert__(self) -> Value:
        is_bool = kind_of(self.ty) is ScalarKind.Bool
        return self._unary(UnaryOperator.LogicalNot if is_bool else UnaryOperator.BitwiseNot)

    def __abs__(self) -> Value:
        return self._emitter.math(MathFunction.Abs, self)

    def __pow__(self, other: Operable) -> Value:
        return self._emitter.power(self, other)

    def __rpow__(self, other: Operable) -> Value:
        return self._emitter.math(MathFunction.Pow, other, self)

    def __pos__(self) -> Value:
        return self._emitter.value(self)

    def _factor(self, other: Any) -> Value:
        if getattr(type(other), "ndim", None) is not None and other.ndim > 1:
            self._emitter.fail("numpy lists a matrix by rows, a shader by columns; use b.literal(array.T, a Matrix)")
        return self._emitter.value(other, self.ty.scalar if isinstance(self.ty, Vector | Matrix) else None)

    def __matmul__(self, other: Operable) -> Value:
        other = self._factor(other)
        both_vectors = isinstance(self.ty, Vector) and isinstance(other.ty, Vector)
        return self._emitter.math(MathFunction.Dot, self, other) if both_vectors else self * other

    def __rmatmul__(self, other: Operable) -> Value:
        return self._factor(other) @ self

    def __floordiv__(self, other: Operable) -> Value:
        return self._unsigned() / other

    def __rfloordiv__(self, other: Operable) -> Value:
        return other / self._unsigned()

    def _unsigned(self) -> Value:
        if kind_of(self.ty) is not ScalarKind.Uint:
            self._emitter.fail(
                f"// is for unsigned integers, not {self.ty}; a shader's / truncates, and b.floor rounds"
            )
        return self

    def _xor(self) -> BinaryOperator:
        return _B.NotEqual if kind_of(self.ty) is ScalarKind.Bool else _B.ExclusiveOr

    def _bits(self, other: Any) -> Any:
        """A Python int as the bits that it would be in this value's type, so that ``& ~3`` works on a u32."""
        if isinstance(other, tuple | list):
            return tuple(map(self._bits, other))
        values = INTEGER_RANGES.get(scalar_of(self.ty) or self.ty)
        if isinstance(other, bool) or not isinstance(other, int) or values is None:
            return other
        modulus = values.stop - values.start
        return (other - values.start) % modulus + values.start if -modulus <= other < modulus else other

    def __add__(self, other: Operable) -> Value:
        return self._emitter.binary(_ADD, self, other)

    def __radd__(self, other: Operable) -> Value:
        return self._emitter.binary(_ADD, other, self)

    def __sub__(self, other: Operable) -> Value:
        return self._emitter.binary(_SUBTRACT, self, other)

    def __rsub__(self, other: Operable) -> Value:
        return self._emitter.binary(_SUBTRACT, other, self)

    def __mul__(self, other: Operable) -> Value:
        return self._emitter.binary(_MULTIPLY, self, other)

    def __rmul__(self, other: Operable) -> Value:
        return self._emitter.binary(_MULTIPLY, other, self)

    def __truediv__(self, other: Operable) -> Value:
        if isinstance(self.ty, Matrix) and (divisor := self._factor(other)).ty is self.ty.scalar:
            return self._emitter.compose(self.ty, [column / divisor for column in +self])
        return self._emitter.binary(_B.Divide, self, other)

    def __rtruediv__(self, other: Operable) -> Value:
        return self._emitter.binary(_B.Divide, other, self)

    def __mod__(self, other: Operable) -> Value:
        return self._emitter.binary(_B.Modulo, self, other)

    def __rmod__(self, other: Operable) -> Value:
        return self._emitter.binary(_B.Modulo, other, self)

    def __and__(self, other: Operable) -> Value:
        return self._emitter.binary(_B.And, self, self._bits(other))

    def __rand__(self, other: Operable) -> Value:
        return self._emitter.binary(_B.And, self._bits(other), self)

    def __or__(self, other: Operable) -> Value:
        return self._emitter.binary(_B.InclusiveOr, self, self._bits(other))

    def __ror__(self, other: Operable) -> Value:
        return self._emitter.binary(_B.InclusiveOr, self._bits(other), self)

    def __xor__(self, other: Operable) -> Value:
        return self._emitter.binary(self._xor(), self, self._bits(other))

    def __rxor__(self, other: Operable) -> Value:
        return self._emitter.binary(self._xor(), self._bits(other), self)

    def __lshift__(self, other: Operable) -> Value:
        return self._emitter.binary(_B.ShiftLeft, self, other)

    def __rlshift__(self, other: Operable) -> Value:
        return self._emitter.binary(_B.ShiftLeft, other, self)

    def __rshift__(self, other: Operable) -> Value:
        return self._emitter.binary(_B.ShiftRight, self, other)

    def __rrshift__(self, other: Operable) -> Value:
        return self._emitter.binary(_B.ShiftRight, other, self)

    def __eq__(self, other: Operable) -> Value:  # type: ignore[override]
        return self._emitter.binary(_B.Equal, self, other)

    def __ne__(self, other: Operable) -> Value:  # type: ignore[override]
        return self._emitter.binary(_B.NotEqual, self, other)

    def __lt__(self, other: Operable) -> Value:
        return self._emitter.binary(_B.Less, self, other)

    def __le__(self, other: Operable) -> Value:
        return self._emitter.binary(_B.LessEqual, self, other)

    def __gt__(self, other: Operable) -> Value:
        return self._emitter.binary(_B.Greater, self, other)

    def __ge__(self, other: Operable) -> Value:
        return self._emitter.binary(_B.GreaterEqual, self, other)


class Composite(Value):
    """A value with parts. It is a class of its own because these two hooks slow every attribute of an object."""

    __slots__ = ()

    def __getattr__(self, name: str) -> Value:
        if name.startswith("__") or name in Value.__slots__:
            raise AttributeError(name)
        return self._emitter.part(self, name)

    def __setattr__(self, name: str, value: Any) -> None:
        if name in Value.__slots__ and name != "ty":
            object.__setattr__(self, name, value)
        else:
            self._emitter.store_part(self, name, value)


class Untyped(Composite):
    """A choice between Python numbers. Like them it takes the type that is wanted, and has ``ty`` where none is."""

    __slots__ = ("_remake",)
    _remake: Callable[[Scalar], Value]

    @classmethod
    def of(cls, usual: Value, remake: Callable[[Scalar], Value]) -> Untyped:
        """``usual``, with a function that makes it again for another scalar."""
        untyped = cls.__new__(cls)
        for name in Value.__slots__:
            object.__setattr__(untyped, name, getattr(usual, name))
        object.__setattr__(untyped, "_remake", remake)
        return untyped

    def _with_scalar(self, scalar: Scalar) -> Value:
        return self if scalar_of(self.ty) is scalar else self._remake(scalar)


def has_type(operand: object) -> bool:
    """Whether an operand has a type of its own, and does not take the one that is wanted."""
    return isinstance(operand, Value) and type(operand) is not Untyped


class Place(Composite):
    """A variable, or an array, struct or matrix within one. It is read each time that it is used as a value.

    Write it with ``store``, ``+=`` and the like, or by assigning to an element or member. Indexing down to a scalar,
    vector or device address reads it there and then, as indexing a numpy array down to a number does.
    """

    __slots__ = ()

    def _update(self, value: Value) -> Value:
        self.store(value)
        return self

    def __iadd__(self, other: Operable) -> Value:
        return self._update(self + other)

    def __isub__(self, other: Operable) -> Value:
        return self._update(self - other)

    def __imul__(self, other: Operable) -> Value:
        return self._update(self * other)

    def __itruediv__(self, other: Operable) -> Value:
        return self._update(self / other)

    def __ifloordiv__(self, other: Operable) -> Value:
        return self._update(self // other)

    def __imod__(self, other: Operable) -> Value:
        return self._update(self % other)

    def __ipow__(self, other: Operable) -> Value:
        return self._update(self**other)

    def __imatmul__(self, other: Operable) -> Value:
        return self._update(self @ other)

    def __iand__(self, other: Operable) -> Value:
        return self._update(self & other)

    def __ior__(self, other: Operable) -> Value:
        return self._update(self | other)

    def __ixor__(self, other: Operable) -> Value:
        return self._update(self ^ other)

    def __ilshift__(self, other: Operable) -> Value:
        return self._update(self << other)

    def __irshift__(self, other: Operable) -> Value:
        return self._update(self >> other)
