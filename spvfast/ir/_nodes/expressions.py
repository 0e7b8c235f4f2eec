"""Expressions: a graph without side effects, in which each node names earlier ones by handle.

``Literal``, ``ZeroValue`` and the ``...Ref`` nodes are available everywhere in their function. A ``Result`` gets its
value from one statement. Any other is computed where the ``Emit`` that covers it stands, and is in scope from there
to the end of that block.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, TypeAlias

from .arena import Handle
from .enums import (
    BinaryOperator,
    DerivativeAxis,
    DerivativeControl,
    ImageQueryKind,
    MathFunction,
    RelationalFunction,
    UnaryOperator,
)
from .frozen import quick_init
from .types import CooperativeMatrix, Type

if TYPE_CHECKING:
    from .module import Constant, GlobalVariable, LocalVariable, Override
    from .rays import RayProperty


class Expression:
    """The base of all expression nodes."""

    __slots__ = ()


Operand: TypeAlias = Handle[Expression]


@quick_init
@dataclass(frozen=True, slots=True)
class Literal(Expression):
    """A constant: a Python bool, int or float for a scalar, and a tuple of the parts' values for a composite.

    The number fits the type exactly; :func:`literal` rounds and checks. Floats may be infinite or NaN.
    Nodes compare as Python numbers do, so the literal 0.0 equals -0.0.
    """

    ty: Type
    value: Any


@dataclass(frozen=True, slots=True)
class ZeroValue(Expression):
    """The all-zero value of a constructible type."""

    ty: Type


@dataclass(frozen=True, slots=True)
class ConstantRef(Expression):
    """The value of a named constant."""

    constant: Handle[Constant]


@dataclass(frozen=True, slots=True)
class OverrideRef(Expression):
    """The value of an override."""

    override: Handle[Override]


@dataclass(frozen=True, slots=True)
class ArgumentRef(Expression):
    """The value of one of the function's arguments."""

    index: int


@dataclass(frozen=True, slots=True)
class GlobalRef(Expression):
    """A pointer to a global or, in ``AddressSpace.Handle``, the image, sampler or binding array itself."""

    variable: Handle[GlobalVariable]


@dataclass(frozen=True, slots=True)
class LocalRef(Expression):
    """A pointer to a local variable."""

    variable: Handle[LocalVariable]


@dataclass(frozen=True, slots=True)
class Result(Expression):
    """The value that a call, atomic, subgroup operation or the like gives: the ``result`` of exactly one statement."""

    ty: Type


@dataclass(frozen=True, slots=True)
class Compose(Expression):
    """A vector, matrix, array or struct from one value for each part. A vector may also take smaller vectors."""

    ty: Type
    components: tuple[Operand, ...]


@dataclass(frozen=True, slots=True)
class Splat(Expression):
    """A vector of ``size`` copies of a scalar."""

    size: int
    value: Operand


@dataclass(frozen=True, slots=True)
class Swizzle(Expression):
    """A vector of the two to four components of ``vector`` that ``pattern`` numbers."""

    vector: Operand
    pattern: tuple[int, ...]


@quick_init
@dataclass(frozen=True, slots=True)
class Access(Expression):
    """Part ``index`` (i32 or u32) of a vector, matrix, array or binding array. Of a pointer, a pointer to that part.

    A literal index must be within a known length.
    """

    base: Operand
    index: Operand


@quick_init
@dataclass(frozen=True, slots=True)
class AccessIndex(Expression):
    """As :class:`Access` with a fixed index, and also for the members of a struct."""

    base: Operand
    index: int


@quick_init
@dataclass(frozen=True, slots=True)
class Load(Expression):
    """What ``pointer`` holds at the time of the ``Emit``. An atomic gives its scalar."""

    pointer: Operand


@dataclass(frozen=True, slots=True)
class ArrayLength(Expression):
    """The u32 length of the runtime-sized array in ``Storage`` that ``pointer`` points to."""

    pointer: Operand


@dataclass(frozen=True, slots=True)
class Unary(Expression):
    """``Negate`` of signed integers or floats, ``LogicalNot`` of bools or ``BitwiseNot`` of integers, by component."""

    op: UnaryOperator
    value: Operand


@quick_init
@dataclass(frozen=True, slots=True)
class Binary(Expression):
    """An operator on two scalars or vectors of one type, by component. Nothing short-circuits.

    - Comparisons give bools. Those of floats are false for NaN, except ``NotEqual``. Bools have ``==`` and ``!=``.
    - ``And`` and ``InclusiveOr`` take integers or bools, ``ExclusiveOr`` integers, the ``Logical`` ones bools.
    - A shift's count is u32, or a vector of it, and is taken modulo the width.
    - ``Divide`` truncates and ``Modulo`` has the sign of the dividend. For integers ``x / 0`` is x and ``x % 0`` is 0.
    - Matrices and cooperative matrices have ``Add`` and ``Subtract``.
    - ``Multiply`` also takes a vector, matrix or cooperative matrix and its scalar, in either order, and is the
      linear-algebra product of a matrix with a matrix or vector, in either order.
    """

    op: BinaryOperator
    left: Operand
    right: Operand


@dataclass(frozen=True, slots=True)
class Select(Expression):
    """``accept`` where ``condition`` is true, else ``reject``. Both are always evaluated.

    The two share one constructible type, not a cooperative matrix. ``condition`` is a bool, or for vectors may be
    a bool vector of their size.
    """

    condition: Operand
    accept: Operand
    reject: Operand


@dataclass(frozen=True, slots=True)
class Derivative(Expression):
    """The screen-space derivative of an f32 scalar or vector. Fragment stage only."""

    axis: DerivativeAxis
    control: DerivativeControl
    value: Operand


@dataclass(frozen=True, slots=True)
class Relational(Expression):
    """``All`` or ``Any`` of a bool vector, giving a bool; ``IsNan`` or ``IsInf`` of floats, by component."""

    fun: RelationalFunction
    value: Operand


@dataclass(frozen=True, slots=True)
class Math(Expression):
    """A built-in function. Its arguments share one scalar or vector type, which is the result's, except that:

    - ``Mix`` may take a scalar factor, and ``Refract`` takes a scalar ratio. ``Ldexp`` takes i32 exponents.
    - ``ExtractBits`` and ``InsertBits`` end in a u32 offset and count. All bit functions are 32-bit.
    - ``Modf`` gives a struct ``{fract, whole}`` and ``Frexp`` one of ``{fract, exp}``.
    - ``Dot``, ``Length``, ``Distance`` and ``Determinant`` give a scalar; ``Outer(column, row)`` gives a matrix.
    - ``Pack...`` gives u32, which ``Unpack...`` and ``Dot4...Packed`` take.

    Trigonometry, exponentials, logarithms and ``Pow`` have no f64 form.
    """

    fun: MathFunction
    arguments: tuple[Operand, ...]


@dataclass(frozen=True, slots=True)
class As(Expression):
    """``value`` converted to ``ty``, a scalar, vector or matrix of the same shape; or with ``bitcast``, its bits.

    Floats go to integers toward zero, clamped, with NaN as 0. Integers widen by the sign of the source.
    A bitcast is between numbers or vectors of the same total size, or a device address and u64, vec2<u32> or
    another device address.
    """

    value: Operand
    ty: Type
    bitcast: bool = False


@dataclass(frozen=True, slots=True)
class ImageSample(Expression):
    """A filtered texel: a 4-vector, or an f32 from a depth image or with ``depth_ref``. A gather is a 4-vector.

    ``sampler`` is None to use a combined image-sampler's own. ``coordinate`` is f32; ``array_index``, an i32 or u32,
    is there exactly if the image has layers. The level comes from one of ``level`` (f32), ``bias`` (f32) and
    ``ddx`` with ``ddy``, or else from derivatives. Those and ``bias`` are for the fragment stage. ``min_level``
    (f32) limits any level but an exact one. ``offset`` is an i32 literal of the coordinate's shape, which only a
    gather may compute. ``gather`` is the component to take from four texels of level 0 of a 2D or cube image.

    ``clamp_to_edge`` samples level 0 of a 2D f32 image, half a texel or more from each edge, and takes no other
    option. It is the only way to sample an external texture.
    """

    image: Operand
    sampler: Operand | None
    coordinate: Operand
    array_index: Operand | None = None
    level: Operand | None = None
    bias: Operand | None = None
    ddx: Operand | None = None
    ddy: Operand | None = None
    min_level: Operand | None = None
    depth_ref: Operand | None = None
    offset: Operand | None = None
    gather: int | None = None
    clamp_to_edge: bool = False


@dataclass(frozen=True, slots=True)
class ImageLoad(Expression):
    """One texel: a 4-vector, or an f32 from a depth image. All operands but the image are i32 or u32.

    ``array_index``, ``sample`` and ``level`` are there exactly if the image has layers, samples and levels.
    A subpass input has no ``coordinate``. Of cubes only storage ones can be loaded, by (x, y, 6 * layer + face)
    and with no ``array_index``.
    """

    image: Operand
    coordinate: Operand | None
    array_index: Operand | None = None
    sample: Operand | None = None
    level: Operand | None = None


@dataclass(frozen=True, slots=True)
class ImageQuery(Expression):
    """A u32 count, or for ``Size`` one for each axis (two for a cube), at ``level`` (i32 or u32) or else level 0."""

    image: Operand
    query: ImageQueryKind
    level: Operand | None = None


@dataclass(frozen=True, slots=True)
class ImageQueryLod(Expression):
    """The mip level that a sample would use and the level of detail behind it, as vec2<f32>. Fragment stage only."""

    image: Operand
    sampler: Operand | None
    coordinate: Operand


@dataclass(frozen=True, slots=True)
class ImageResidency(Expression):
    """Whether a sparse image has in memory all the texels that ``read``, an ``ImageSample`` or ``ImageLoad``, needs."""

    read: Operand


@dataclass(frozen=True, slots=True)
class IsHelperInvocation(Expression):
    """Whether this fragment is, at the time of the ``Emit``, only a helper: from the start, or by ``Demote``."""


@dataclass(frozen=True, slots=True)
class CooperativeLoad(Expression):
    """A tile whose first element is at ``pointer``, with ``stride`` (u32) elements between columns, or rows.

    ``pointer`` is an element of an array of the matrix's scalar, in storage or workgroup memory. Compute stage only.
    """

    ty: CooperativeMatrix
    pointer: Operand
    stride: Operand
    row_major: bool = False


@dataclass(frozen=True, slots=True)
class CooperativeMultiplyAdd(Expression):
    """``a * b + c``, with the roles A, B and C and the shapes M by K, K by N and M by N. It has the type of ``c``."""

    a: Operand
    b: Operand
    c: Operand


@dataclass(frozen=True, slots=True)
class RayQueryGetIntersection(Expression):
    """The ``RayIntersection`` that a query has committed or, if not ``committed``, its candidate, at the ``Emit``.

    ``query`` points to a ``RayQuery``. What does not apply is zero: everything if there is no such intersection, and
    ``barycentrics``, ``front_face`` and a candidate's ``t`` unless it is a triangle.
    """

    query: Operand
    committed: bool


@dataclass(frozen=True, slots=True)
class RayQueryVertexPositions(Expression):
    """The corners of that intersection's triangle, as three vec3<f32>, or zeros. The query needs ``vertex_return``."""

    query: Operand
    committed: bool


@dataclass(frozen=True, slots=True)
class RayQueryGetProperty(Expression):
    """Something of a query's ray that a ``RayIntersection`` lacks. WGSL has no spelling for it.

    ``Flags`` is a u32, ``TMin`` an f32, and the origins and directions are vec3<f32>. Those in object space belong to
    the ``committed`` intersection or else the candidate. ``IsAabbOpaque`` is a bool about the candidate.
    """

    query: Operand
    property: RayProperty
    committed: bool = False


ALWAYS_AVAILABLE: frozenset[type] = frozenset(
    {Literal, ZeroValue, ConstantRef, OverrideRef, ArgumentRef, GlobalRef, LocalRef}
)
"""The classes of the expressions that need no ``Emit``. One that covers them passes over them."""
