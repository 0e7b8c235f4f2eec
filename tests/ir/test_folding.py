"""A folded constant is what the device computes from the same operands."""

import itertools
import operator

import numpy as np
import pytest

from spvfast import ValidationError, backend, ir
from tests.support.programs import data
from tests.support.vulkan import run_compute

INTEGERS = [ir.i8, ir.u16, ir.i32, ir.u32, ir.i64, ir.u64]
FLOATS = [ir.f16, ir.f32, ir.f64]


def folded_and_computed(cases):
    """Each case is a function of the builder and of operands, and those operands as (type, value)."""
    b = ir.Builder()
    literals = [[b.literal(value, ty) for ty, value in operands] for _, operands in cases]
    folded = [b.constant("c", function(b, *values)) for (function, _), values in zip(cases, literals, strict=True)]
    operands = [operand for _, operands in cases for operand in operands]
    given = ir.struct("Given", {f"m{index}": ty for index, (ty, _) in enumerate(operands)})
    found = ir.struct("Found", {f"m{index}": value.ty for index, value in enumerate(folded)})
    source, out = b.storage("given", given), b.storage("found", found)
    with b.compute():
        loaded = iter(source)
        for index, (function, own) in enumerate(cases):
            out[index] = function(b, *itertools.islice(loaded, len(own)))
    module = b.finish()
    buffers = {
        0: data.pack(given, [np.array(value, data.dtype(ty)) for ty, value in operands]),
        1: data.pack(found, data.zero(found)),
    }
    result = run_compute(backend.write(module, backend.Options(version=(1, 3))), buffers)[1]
    constants = [np.ravel(np.array(constant.value.value, object)).tolist() for constant in module.constants]
    return constants, [data.flatten(value) for value in data.view(result, found)]


def edges(ty):
    info = np.iinfo(data.dtype(ty))
    return [info.min, info.max, max(info.min, -7) or 7, max(info.min, -1)]


def test_integer_operators():
    functions = [operator.add, operator.sub, operator.mul, operator.truediv, operator.mod, operator.xor]
    functions += [
        lambda x, y: x << y.astype(ir.u32),
        lambda x, y: x >> y.astype(ir.u32),
        lambda x, y: (x < y).astype(x.ty),
    ]
    cases = [
        (lambda b, x, y, f=function: f(x, y), [(ir.Vector(4, ty), edges(ty)), (ir.Vector(4, ty), right)])
        for ty in INTEGERS
        for function in functions
        for right in ([edges(ty)[3], 0, 2, 33], [0, 3, edges(ty)[2], edges(ty)[0]])
    ]
    folded, computed = folded_and_computed(cases)
    assert folded == computed


def test_conversions():
    samples = {ty: [-np.inf, np.nan, -2.75, 60000.0] for ty in FLOATS} | {ty: edges(ty) for ty in INTEGERS}
    cases = [
        (lambda b, x, target=target: x.astype(target), [(ir.Vector(4, source), values)])
        for source, values in samples.items()
        for target in INTEGERS + [ir.f32, ir.f64] * source.is_integer
    ]
    cases += [(lambda b, x, to=to: x.astype(to), [(ty, np.inf)]) for ty in FLOATS for to in INTEGERS]
    cases += [
        (lambda b, x: x.astype(ir.f32), [(ir.i64, 2**60 + 2**36 + 1)]),
        (lambda b, x: x.bitcast(ir.u64), [(ir.vec2f, [1.5, -2.0])]),
        (lambda b, x: x.bitcast(ir.Vector(2, ir.f16)), [(ir.i32, -0x43FF_C400)]),
    ]
    folded, computed = folded_and_computed(cases)
    assert folded == computed


def test_bit_functions():
    names = "CountOneBits ReverseBits FirstTrailingBit FirstLeadingBit CountTrailingZeros CountLeadingZeros Abs"
    cases = [
        (lambda b, x, name=name: b.math(ir.MathFunction[name], x), [(ir.Vector(4, ty), values)])
        for ty in (ir.i32, ir.u32)
        for values in (edges(ty), [0, 1, 40, 2**20])
        for name in names.split()
    ]
    for ty, offset, count in itertools.product([ir.i32, ir.u32], [0, 2, 30, 40], [0, 3, 32]):
        operands = [(ir.Vector(4, ty), edges(ty)), (ir.u32, offset), (ir.u32, count)]
        cases += [
            (lambda b, x, *field: b.insert_bits(x, x.wzyx, *field), operands),
            (lambda b, *all_: b.extract_bits(*all_), operands),
        ]
    for name in "Pack4xI8", "Pack4xI8Clamp", "Pack4xU8", "Pack4xU8Clamp":
        operand = (ir.vec4i, [-300, -5, 100, 300]) if "I8" in name else (ir.vec4u, [0, 5, 200, 300])
        cases.append((lambda b, x, name=name: b.math(ir.MathFunction[name], x), [operand]))
    for name, count in ("Unpack4xI8", 1), ("Unpack4xU8", 1), ("Dot4I8Packed", 2), ("Dot4U8Packed", 2):
        cases.append((lambda b, *x, name=name: b.math(ir.MathFunction[name], *x), [(ir.u32, 0x80FF017F)] * count))
    folded, computed = folded_and_computed(cases)
    assert folded == computed


def test_float_functions():
    x, y, z = (ir.vec3f, [0.25, 0.5, 0.875]), (ir.vec3f, [1.5, 2.5, 3.25]), (ir.vec3f, [-1.5, 0.75, 2.0])
    matrix, wide = (ir.mat3x3f, [x[1], y[1], z[1]]), (ir.Matrix(2, 3), [y[1], z[1]])
    operands = {
        "Cos Cosh Sin Sinh Tan Tanh Acos Asin Atan Asinh Atanh Radians Degrees Exp Exp2 Log Log2 Sqrt": [x],
        "InverseSqrt Acosh Round Length Normalize QuantizeToF16": [y],
        "Abs Sign Saturate Ceil Floor Round Trunc Fract": [z],
        "Atan2 Min Max NMin NMax FloorMod Step Dot Cross Distance Outer Reflect": [z, x],
        "Pow": [x, z],
        "Clamp NClamp Fma Mix FaceForward": [z, x, y],
        "SmoothStep": [x, y, z],
        "Refract": [x, z, (ir.f32, 0.5)],
        "Ldexp": [z, (ir.vec3i, [-1, 0, 4])],
        "Determinant Inverse Transpose": [matrix],
        "Pack4x8snorm Pack4x8unorm": [(ir.vec4f, [-2.0, -0.3, 0.4, 2.0])],
        "Pack2x16snorm Pack2x16unorm Pack2x16float": [(ir.vec2f, [-0.25, 0.75])],
        "Unpack4x8snorm Unpack4x8unorm Unpack2x16snorm Unpack2x16unorm Unpack2x16float": [(ir.u32, 0x8000_3C80)],
    }
    cases = [
        (lambda b, *values, name=name: b.math(ir.MathFunction[name], *values), given)
        for names, given in operands.items()
        for name in names.split()
    ]
    cases += [(lambda b, p, q: p * q, pair) for pair in ([matrix, wide], [matrix, x], [x, wide], [wide, (ir.f32, 2.0)])]
    cases += [(lambda b, p, q: p % q, [z, x]), (lambda b, p, q: b.select(p < q, p, q).zx, [z, x])]
    cases += [(lambda b, p, part=part: b.modf(p)[part], [z]) for part in ("fract", "whole")]
    cases += [(lambda b, p, part=part: b.frexp(p)[part], [z]) for part in ("fract", "exp")]
    for index, (folded, computed) in enumerate(zip(*folded_and_computed(cases), strict=True)):
        tolerance = 1e-3 if isinstance(folded[0], float) else 0
        np.testing.assert_allclose(folded, computed, rtol=tolerance, atol=tolerance / 10, err_msg=f"case {index}")


def test_what_has_no_value_is_left_to_the_device():
    b = ir.Builder()
    with pytest.raises(ValidationError, match="no constant value"):
        b.sqrt(-1.0)
    with b.compute():
        b.var(b.literal(1.0) / 0.0)
    assert any(isinstance(node, ir.Binary) for node in b.finish().entry_points[0].function.expressions)


@pytest.mark.parametrize(
    ("ty", "value", "message"),
    [
        (ir.u32, -1, "out of range for u32"),
        (ir.i8, 128, "out of range for i8"),
        (ir.f16, 70000.0, "out of range for f16"),
        (ir.f64, 10**400, "out of range for f64"),
        (ir.i32, 1.5, "float 1.5 cannot be a constant of type i32"),
        (ir.f32, True, "bool True"),
        (ir.bool_, 1, "int 1"),
        (ir.f32, "1", "str '1'"),
        (ir.vec2f, [1, 2, 3], "has 2 parts, but 3"),
        (ir.Sampler(), [], "cannot be made from parts"),
    ],
)
def test_literals_must_fit(ty, value, message):
    with pytest.raises(ValidationError, match=message):
        ir.literal(ty, value)


def test_literals_are_rounded_as_numpy_rounds():
    assert ir.literal(ir.Vector(2, ir.f16), 0.1).value == (np.float16(0.1),) * 2
    assert ir.literal(ir.mat2x2f, np.eye(2) / 3).value == tuple(map(tuple, (np.eye(2) / 3).astype(np.float32).tolist()))
