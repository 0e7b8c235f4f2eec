"""The builder's math functions."""

from __future__ import annotations

from .._inference.operators import NUMBERS, expect_instance, kind_of
from .._nodes.enums import DerivativeAxis, DerivativeControl, MathFunction, RelationalFunction
from .._nodes.expressions import Derivative, Relational, Select
from .._nodes.types import Scalar, Type, Vector, bool_, component_count, f32, shaped
from .emitter import Emitter
from .values import Operable, Untyped, Value, has_type


class MathMethods:
    """Math, by component unless it says otherwise. A scalar goes with each component of a vector."""

    _emitter: Emitter

    def math(self, fun: MathFunction, *arguments: Operable) -> Value:
        """Any math function, by its member of the enum."""
        self._emitter.checked(expect_instance, "the function", fun, MathFunction)
        return self._emitter.math(fun, *arguments)

    def select(self, condition: Operable, accept: Operable, reject: Operable) -> Value:
        """``accept`` where ``condition`` is true, else ``reject``. Both are computed.

        A choice between Python numbers takes the type that is wanted where it is used, as each of them would.
        """
        emitter = self._emitter
        test = emitter.value(condition)
        arms = [emitter.value(arm) if isinstance(arm, Value) else arm for arm in (accept, reject)]
        ty = emitter.common_type(*arms)
        if isinstance(test.ty, Vector) and isinstance(ty, Scalar):
            ty = shaped(ty, test.ty.size)

        def choose(ty: Type) -> Value:
            return emitter.expression(Select(emitter.handle(test), *(emitter.spread(arm, ty) for arm in arms)))

        parts = [part for arm in arms for part in (arm if isinstance(arm, tuple | list) else [arm])]
        if any(map(has_type, parts)) or kind_of(ty) not in NUMBERS:
            return choose(ty)
        return Untyped.of(choose(ty), lambda scalar: choose(shaped(scalar, component_count(ty))))

    def _relational(self, fun: RelationalFunction, value: Operable) -> Value:
        argument = self._emitter.value(value)
        if argument.ty is bool_ and fun in (RelationalFunction.All, RelationalFunction.Any):
            return argument
        return self._emitter.expression(Relational(fun, self._emitter.handle(argument)))

    def _derivative(self, axis: DerivativeAxis, control: DerivativeControl, value: Operable) -> Value:
        return self._emitter.expression(Derivative(axis, control, self._emitter.operand(value, f32)))

    def all(self, x: Operable) -> Value:
        """Whether every component is true."""
        return self._relational(RelationalFunction.All, x)

    def any(self, x: Operable) -> Value:
        """Whether some component is true."""
        return self._relational(RelationalFunction.Any, x)

    def is_nan(self, x: Operable) -> Value:
        """Whether it is NaN."""
        return self._relational(RelationalFunction.IsNan, x)

    def is_inf(self, x: Operable) -> Value:
        """Whether it is infinite."""
        return self._relational(RelationalFunction.IsInf, x)

    def ddx(self, x: Operable, *, control: DerivativeControl = DerivativeControl.Any) -> Value:
        """The change from one fragment to the next across the screen."""
        return self._derivative(DerivativeAxis.X, control, x)

    def ddy(self, x: Operable, *, control: DerivativeControl = DerivativeControl.Any) -> Value:
        """The change from one fragment to the next down the screen."""
        return self._derivative(DerivativeAxis.Y, control, x)

    def fwidth(self, x: Operable, *, control: DerivativeControl = DerivativeControl.Any) -> Value:
        """``abs(ddx(x)) + abs(ddy(x))``."""
        return self._derivative(DerivativeAxis.Width, control, x)

    def abs(self, x: Operable) -> Value:
        """The magnitude."""
        return self._emitter.math(MathFunction.Abs, x)

    def sign(self, x: Operable) -> Value:
        """-1, 0 or 1."""
        return self._emitter.math(MathFunction.Sign, x)

    def min(self, x: Operable, y: Operable) -> Value:
        """The smaller."""
        return self._emitter.math(MathFunction.Min, x, y)

    def max(self, x: Operable, y: Operable) -> Value:
        """The larger."""
        return self._emitter.math(MathFunction.Max, x, y)

    def clamp(self, x: Operable, low: Operable, high: Operable) -> Value:
        """``min(max(x, low), high)``."""
        return self._emitter.math(MathFunction.Clamp, x, low, high)

    def saturate(self, x: Operable) -> Value:
        """``clamp(x, 0, 1)``."""
        return self._emitter.math(MathFunction.Saturate, x)

    def floor_mod(self, x: Operable, y: Operable) -> Value:
        """The remainder with the sign of ``y``, as Python's ``%``."""
        return self._emitter.math(MathFunction.FloorMod, x, y)

    def sin(self, x: Operable) -> Value:
        """The sine."""
        return self._emitter.math(MathFunction.Sin, x)

    def cos(self, x: Operable) -> Value:
        """The cosine."""
        return self._emitter.math(MathFunction.Cos, x)

    def tan(self, x: Operable) -> Value:
        """The tangent."""
        return self._emitter.math(MathFunction.Tan, x)

    def asin(self, x: Operable) -> Value:
        """The inverse sine."""
        return self._emitter.math(MathFunction.Asin, x)

    def acos(self, x: Operable) -> Value:
        """The inverse cosine."""
        return self._emitter.math(MathFunction.Acos, x)

    def atan(self, x: Operable) -> Value:
        """The inverse tangent."""
        return self._emitter.math(MathFunction.Atan, x)

    def atan2(self, y: Operable, x: Operable) -> Value:
        """The angle of the point (x, y)."""
        return self._emitter.math(MathFunction.Atan2, y, x)

    def sinh(self, x: Operable) -> Value:
        """The hyperbolic sine."""
        return self._emitter.math(MathFunction.Sinh, x)

    def cosh(self, x: Operable) -> Value:
        """The hyperbolic cosine."""
        return self._emitter.math(MathFunction.Cosh, x)

    def tanh(self, x: Operable) -> Value:
        """The hyperbolic tangent."""
        return self._emitter.math(MathFunction.Tanh, x)

    def asinh(self, x: Operable) -> Value:
        """The inverse hyperbolic sine."""
        return self._emitter.math(MathFunction.Asinh, x)

    def acosh(self, x: Operable) -> Value:
        """The inverse hyperbolic cosine."""
        return self._emitter.math(MathFunction.Acosh, x)

    def atanh(self, x: Operable) -> Value:
        """The inverse hyperbolic tangent."""
        return self._emitter.math(MathFunction.Atanh, x)

    def radians(self, x: Operable) -> Value:
        """Degrees as radians."""
        return self._emitter.math(MathFunction.Radians, x)

    def degrees(self, x: Operable) -> Value:
        """Radians as degrees."""
        return self._emitter.math(MathFunction.Degrees, x)

    def ceil(self, x: Operable) -> Value:
        """Rounded up."""
        return self._emitter.math(MathFunction.Ceil, x)

    def floor(self, x: Operable) -> Value:
        """Rounded down."""
        return self._emitter.math(MathFunction.Floor, x)

    def round(self, x: Operable) -> Value:
        """Rounded to the nearest whole number, halves to even."""
        return self._emitter.math(MathFunction.Round, x)

    def trunc(self, x: Operable) -> Value:
        """Rounded toward zero."""
        return self._emitter.math(MathFunction.Trunc, x)

    def fract(self, x: Operable) -> Value:
        """``x - floor(x)``."""
        return self._emitter.math(MathFunction.Fract, x)

    def modf(self, x: Operable) -> Value:
        """A struct of ``fract`` and ``whole``, each with the sign of ``x``."""
        return self._emitter.math(MathFunction.Modf, x)

    def frexp(self, x: Operable) -> Value:
        """A struct of ``fract`` and ``exp``, such that ``x`` is ``fract * 2**exp``."""
        return self._emitter.math(MathFunction.Frexp, x)

    def ldexp(self, x: Operable, exponent: Operable) -> Value:
        """``x * 2**exponent``."""
        return self._emitter.math(MathFunction.Ldexp, x, exponent)

    def exp(self, x: Operable) -> Value:
        """e to the power ``x``."""
        return self._emitter.math(MathFunction.Exp, x)

    def exp2(self, x: Operable) -> Value:
        """2 to the power ``x``."""
        return self._emitter.math(MathFunction.Exp2, x)

    def log(self, x: Operable) -> Value:
        """The natural logarithm."""
        return self._emitter.math(MathFunction.Log, x)

    def log2(self, x: Operable) -> Value:
        """The logarithm to base 2."""
        return self._emitter.math(MathFunction.Log2, x)

    def pow(self, x: Operable, y: Operable) -> Value:
        """``x ** y``. A whole Python number for ``y`` multiplies; any other is undefined for a negative ``x``."""
        return self._emitter.power(x, y)

    def sqrt(self, x: Operable) -> Value:
        """The square root."""
        return self._emitter.math(MathFunction.Sqrt, x)

    def inverse_sqrt(self, x: Operable) -> Value:
        """``1 / sqrt(x)``."""
        return self._emitter.math(MathFunction.InverseSqrt, x)

    def fma(self, a: Operable, b: Operable, c: Operable) -> Value:
        """``a * b + c``."""
        return self._emitter.math(MathFunction.Fma, a, b, c)

    def mix(self, x: Operable, y: Operable, t: Operable) -> Value:
        """``x * (1 - t) + y * t``."""
        return self._emitter.math(MathFunction.Mix, x, y, t)

    def step(self, edge: Operable, x: Operable) -> Value:
        """0 below ``edge``, else 1."""
        return self._emitter.math(MathFunction.Step, edge, x)

    def smoothstep(self, low: Operable, high: Operable, x: Operable) -> Value:
        """A smooth ramp from 0 at ``low`` to 1 at ``high``."""
        return self._emitter.math(MathFunction.SmoothStep, low, high, x)

    def dot(self, x: Operable, y: Operable) -> Value:
        """The dot product of two vectors."""
        return self._emitter.math(MathFunction.Dot, x, y)

    def cross(self, x: Operable, y: Operable) -> Value:
        """The cross product of two vectors."""
        return self._emitter.math(MathFunction.Cross, x, y)

    def outer(self, column: Operable, row: Operable) -> Value:
        """The matrix of each component of ``column`` times each of ``row``."""
        return self._emitter.math(MathFunction.Outer, column, row)

    def length(self, x: Operable) -> Value:
        """The length of a vector. For the number of its components, use ``x.size``."""
        return self._emitter.math(MathFunction.Length, x)

    def distance(self, x: Operable, y: Operable) -> Value:
        """``length(x - y)``."""
        return self._emitter.math(MathFunction.Distance, x, y)

    def normalize(self, x: Operable) -> Value:
        """``x / length(x)``."""
        return self._emitter.math(MathFunction.Normalize, x)

    def face_forward(self, normal: Operable, incident: Operable, reference: Operable) -> Value:
        """``normal`` if ``dot(reference, incident)`` is negative, else ``-normal``."""
        return self._emitter.math(MathFunction.FaceForward, normal, incident, reference)

    def reflect(self, incident: Operable, normal: Operable) -> Value:
        """The direction of the reflected ray."""
        return self._emitter.math(MathFunction.Reflect, incident, normal)

    def refract(self, incident: Operable, normal: Operable, ratio: Operable) -> Value:
        """The direction of the refracted ray, or zero if there is none."""
        return self._emitter.math(MathFunction.Refract, incident, normal, ratio)

    def transpose(self, matrix: Operable) -> Value:
        """The matrix with its rows as columns."""
        return self._emitter.math(MathFunction.Transpose, matrix)

    def determinant(self, matrix: Operable) -> Value:
        """The determinant of a square matrix."""
        return self._emitter.math(MathFunction.Determinant, matrix)

    def inverse(self, matrix: Operable) -> Value:
        """The inverse of a square matrix."""
        return self._emitter.math(MathFunction.Inverse, matrix)

    def count_one_bits(self, x: Operable) -> Value:
        """How many bits are set."""
        return self._emitter.math(MathFunction.CountOneBits, x)

    def count_leading_zeros(self, x: Operable) -> Value:
        """How many zero bits are above the highest one."""
        return self._emitter.math(MathFunction.CountLeadingZeros, x)

    def count_trailing_zeros(self, x: Operable) -> Value:
        """How many zero bits are below the lowest one."""
        return self._emitter.math(MathFunction.CountTrailingZeros, x)

    def first_leading_bit(self, x: Operable) -> Value:
        """The place of the highest one bit (zero bit, if negative), or -1."""
        return self._emitter.math(MathFunction.FirstLeadingBit, x)

    def first_trailing_bit(self, x: Operable) -> Value:
        """The place of the lowest one bit, or -1."""
        return self._emitter.math(MathFunction.FirstTrailingBit, x)

    def reverse_bits(self, x: Operable) -> Value:
        """The bits in the opposite order."""
        return self._emitter.math(MathFunction.ReverseBits, x)

    def extract_bits(self, x: Operable, offset: Operable, count: Operable) -> Value:
        """``count`` bits from ``offset``, extended by their sign if ``x`` is signed."""
        return self._emitter.math(MathFunction.ExtractBits, x, offset, count)

    def insert_bits(self, x: Operable, new: Operable, offset: Operable, count: Operable) -> Value:
        """``x`` with ``count`` bits from ``offset`` replaced by the low bits of ``new``."""
        return self._emitter.math(MathFunction.InsertBits, x, new, offset, count)

    def nmin(self, x: Operable, y: Operable) -> Value:
        """The lower float, or the other if one is NaN."""
        return self._emitter.math(MathFunction.NMin, x, y)

    def nmax(self, x: Operable, y: Operable) -> Value:
        """The higher float, or the other if one is NaN."""
        return self._emitter.math(MathFunction.NMax, x, y)

    def nclamp(self, x: Operable, low: Operable, high: Operable) -> Value:
        """``nmin(nmax(x, low), high)``."""
        return self._emitter.math(MathFunction.NClamp, x, low, high)

    def quantize_to_f16(self, x: Operable) -> Value:
        """An f32 rounded to what an f16 can hold."""
        return self._emitter.math(MathFunction.QuantizeToF16, x)
