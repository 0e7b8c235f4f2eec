"""Every math function on lavapipe, against numpy."""

import numpy as np
import pytest

from spvfast import Capability, ir
from tests.support.writing import assert_results, capabilities, evaluate, written

M = ir.MathFunction


def dot(x, y):
    return (x * y).sum(-1, keepdims=True)


def smoothstep(low, high, x):
    t = np.clip((x - low) / (high - low), 0, 1)
    return t * t * (3 - 2 * t)


def refract(incident, normal, ratio):
    k = 1 - ratio**2 * (1 - dot(normal, incident) ** 2)
    return np.where(k < 0, 0, ratio * incident - (ratio * dot(normal, incident) + np.sqrt(abs(k))) * normal)


# The arguments are named: x, y and z lie in -4..4, small in -0.9..0.9, and big in 1.1..4.
ANY_FLOAT = {
    M.Abs: ("x", abs),
    M.Sign: ("x", np.sign),
    M.Min: ("x y", np.minimum),
    M.Max: ("x y", np.maximum),
    M.NMin: ("x y", np.fmin),
    M.NMax: ("x y", np.fmax),
    M.Clamp: ("x small big", np.clip),
    M.NClamp: ("x small big", np.clip),
    M.Saturate: ("x", lambda x: np.clip(x, 0, 1)),
    M.FloorMod: ("x big", np.mod),
    M.Ceil: ("x", np.ceil),
    M.Floor: ("x", np.floor),
    M.Round: ("x", np.rint),
    M.Trunc: ("x", np.trunc),
    M.Fract: ("x", lambda x: x - np.floor(x)),
    M.Sqrt: ("big", np.sqrt),
    M.InverseSqrt: ("big", lambda x: x**-0.5),
    M.Fma: ("x y z", lambda x, y, z: x * y + z),
    M.Mix: ("x y small", lambda x, y, t: x + (y - x) * t),
    M.Step: ("x y", lambda edge, x: x >= edge),
    M.SmoothStep: ("small big x", smoothstep),
    M.Dot: ("x y", lambda x, y: dot(x, y)[:, 0]),
    M.Cross: ("x y", np.cross),
    M.Length: ("x", lambda x: np.linalg.norm(x, axis=1)),
    M.Distance: ("x y", lambda x, y: np.linalg.norm(x - y, axis=1)),
    M.Normalize: ("x", lambda x: x / np.sqrt(dot(x, x))),
    M.FaceForward: (
        "x y z",
        lambda normal, incident, reference: np.where(dot(reference, incident) < 0, 1, -1) * normal,
    ),
    M.Reflect: ("x small", lambda incident, normal: incident - 2 * dot(normal, incident) * normal),
    M.Outer: ("x y", lambda column, row: row[:, :, None] * column[:, None, :]),
}
SHORT_FLOAT = {
    M.Cos: ("x", np.cos),
    M.Sin: ("x", np.sin),
    M.Tan: ("small", np.tan),
    M.Cosh: ("x", np.cosh),
    M.Sinh: ("x", np.sinh),
    M.Tanh: ("x", np.tanh),
    M.Acos: ("small", np.arccos),
    M.Asin: ("small", np.arcsin),
    M.Atan: ("x", np.arctan),
    M.Atan2: ("x y", np.arctan2),
    M.Acosh: ("big", np.arccosh),
    M.Asinh: ("x", np.arcsinh),
    M.Atanh: ("small", np.arctanh),
    M.Radians: ("x", np.radians),
    M.Degrees: ("x", np.degrees),
    M.Exp: ("x", np.exp),
    M.Exp2: ("x", np.exp2),
    M.Log: ("big", np.log),
    M.Log2: ("big", np.log2),
    M.Pow: ("big small", np.power),
}
INTEGER = {
    M.Abs: ("x", abs),
    M.Min: ("x y", np.minimum),
    M.Max: ("x y", np.maximum),
    M.Clamp: ("x y z", lambda x, low, high: np.minimum(np.maximum(x, low), high)),
    M.Dot: ("x y", lambda x, y: (x * y).sum(1, dtype=x.dtype)),
}
BITS = {
    M.CountOneBits: lambda bits, _: bits.count("1"),
    M.ReverseBits: lambda bits, _: int(bits[::-1], 2),
    M.CountLeadingZeros: lambda bits, _: len(bits) - len(bits.lstrip("0")),
    M.CountTrailingZeros: lambda bits, _: len(bits) - len(bits.rstrip("0")),
    M.FirstTrailingBit: lambda bits, _: bits[::-1].find("1"),
    M.FirstLeadingBit: lambda bits, signed: len(bits.lstrip(bits[0] if signed else "0")) - 1,
}
# The type of a packed component, and the integer that stands for 1.0.
NORMALIZED = {"4x8snorm": ("i1", 127), "4x8unorm": ("u1", 255), "2x16snorm": ("i2", 32767), "2x16unorm": ("u2", 65535)}
ONE_BY_ONE = """Modf Frexp Ldexp Refract QuantizeToF16 Inverse Transpose Determinant ExtractBits InsertBits Dot4I8Packed
    Dot4U8Packed Pack2x16float Unpack2x16float Pack4xI8 Pack4xU8 Pack4xI8Clamp Pack4xU8Clamp Unpack4xI8 Unpack4xU8"""


def test_no_function_is_left_out():
    normalized = [verb + name for name in NORMALIZED for verb in ("Pack", "Unpack")]
    assert {*ANY_FLOAT, *SHORT_FLOAT, *INTEGER, *BITS, *(M[name] for name in normalized + ONE_BY_ONE.split())} == set(M)


def check_table(table, inputs, **tolerance):
    def compute(b, *values):
        named = dict(zip(inputs, values, strict=True))
        return {fun: b.math(fun, *map(named.get, arguments.split())) for fun, (arguments, _) in table.items()}

    exact = {name: array.astype(float) if array.dtype.kind == "f" else array for name, array in inputs.items()}
    expected = {fun: model(*map(exact.get, arguments.split())) for fun, (arguments, model) in table.items()}
    assert_results(evaluate(compute, *inputs.values()), expected, **tolerance)


@pytest.mark.parametrize(
    ("dtype", "table", "tolerance"),
    [
        ("float16", ANY_FLOAT | SHORT_FLOAT, 3e-2),
        ("float32", ANY_FLOAT, 1e-5),
        ("float32", SHORT_FLOAT, 5e-4),
        ("float64", ANY_FLOAT, 1e-12),
    ],
)
def test_float_functions(dtype, table, tolerance):
    random = np.random.default_rng(2)
    ranges = {"x": (-4, 4), "y": (-4, 4), "z": (-4, 4), "small": (-0.9, 0.9), "big": (1.1, 4)}
    inputs = {name: random.uniform(*ends, (8, 3)).astype(dtype) for name, ends in ranges.items()}
    inputs["x"][:2] = [0.5, 1.5, 2.5], [-0.5, -2.5, 0]
    check_table(table, inputs, rtol=tolerance, atol=tolerance)


@pytest.mark.parametrize("dtype", ["int8", "uint16", "int32", "uint32", "int64", "uint64"])
def test_integer_functions(dtype):
    random, limits = np.random.default_rng(3), np.iinfo(dtype)
    inputs = {name: random.integers(limits.min, limits.max, (8, 3), dtype) for name in "xyz"}
    inputs["x"][0] = limits.min, 0, limits.max
    check_table(INTEGER | ({M.Sign: ("x", np.sign)} if limits.min else {}), inputs)


def test_the_n_functions_ignore_nan():
    x, y = np.float32([np.nan, 2]), np.float32([1, np.nan])
    found = evaluate(lambda b, x, y: {fun: b.math(fun, x, y) for fun in (M.NMin, M.NMax)}, x, y)
    assert_results(found, {M.NMin: np.fmin(x, y), M.NMax: np.fmax(x, y)})


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_functions_of_mixed_shapes(dtype):
    random = np.random.default_rng(4)
    x, y = random.uniform(-9, 9, (2, 6, 3)).astype(dtype)
    ratio, exponent = random.uniform(0.5, 1.5, 6).astype(dtype), random.integers(-9, 9, (6, 3), np.int32)
    m = (random.uniform(-1, 1, (6, 3, 3)) + 3 * np.eye(3)).astype(dtype)

    def compute(b, x, y, ratio, exponent, m):
        return {
            **dict(zip(("fract", "whole"), b.modf(x), strict=True)),
            **dict(zip(("mantissa", "exponent"), b.frexp(x), strict=True)),
            "ldexp": b.ldexp(x, exponent),
            "mix": b.mix(x, y, ratio),
            "refract": b.refract(b.normalize(x), b.normalize(y), ratio),
            "outer": b.outer(x, y.xy),
            "inverse": b.inverse(m),
            "transpose": b.transpose(m),
            "determinant": b.determinant(m),
        }

    expected = {
        **dict(zip(("fract", "whole"), np.modf(x), strict=True)),
        **dict(zip(("mantissa", "exponent"), np.frexp(x), strict=True)),
        "ldexp": np.ldexp(x, exponent),
        "mix": x + (y - x) * ratio[:, None],
        "refract": refract(x / np.sqrt(dot(x, x)), y / np.sqrt(dot(y, y)), ratio[:, None]),
        "outer": y[:, :2, None] * x[:, None, :],
        "inverse": np.linalg.inv(m),
        "transpose": m.swapaxes(1, 2),
        "determinant": np.linalg.det(m),
    }
    assert_results(evaluate(compute, x, y, ratio, exponent, m), expected, rtol=1e-5, atol=1e-5)


@pytest.mark.parametrize("dtype", ["int32", "uint32"])
def test_bit_functions(dtype):
    words = np.uint32([0, 1, 2, 0x80000000, 0xFFFFFFFF, 0xFFFFFFFE, 0x00F0F000, 0x7FFFFFFF]).reshape(4, 2)
    found = evaluate(lambda b, x: {fun: b.math(fun, x) for fun in BITS}, words.astype(dtype))
    expected = {
        fun: np.array([[model(f"{word:032b}", dtype == "int32") for word in row] for row in words]).astype(dtype)
        for fun, model in BITS.items()
    }
    assert_results(found, expected)


@pytest.mark.parametrize("dtype", ["int32", "uint32"])
def test_bit_fields_are_clipped_to_the_word(dtype):
    fields = [(0, 0), (0, 32), (4, 8), (28, 4), (28, 9), (31, 1), (32, 5), (40, 5), (8, 2**32 - 1)]
    word, new = 0x9ABCDEF1, 0x13572468
    extracted, inserted = [], []
    for offset, length in fields:
        length = max(min(length, 32 - offset), 0)
        field, mask = word >> offset & 2**length - 1, 2**length - 1 << offset
        extracted.append(field - 2**length if dtype == "int32" and length and field >> length - 1 else field)
        inserted.append(word & ~mask | new << offset & mask)

    def compute(b, values, field):
        return {"extract": b.extract_bits(values.x, *field), "insert": b.insert_bits(values.x, values.y, *field)}

    found = evaluate(compute, np.uint32([[word, new]] * len(fields)).astype(dtype), np.uint32(fields))
    assert_results(found, {"extract": np.array(extracted).astype(dtype), "insert": np.array(inserted).astype(dtype)})


def packed(components, dtype):
    return np.ascontiguousarray(components.astype(dtype)).view(np.uint32)[:, 0]


def test_packing():
    x = np.float32([[0.25, -0.3, 1.5, -2], [1, 0, -1, 0.7], [0.1, 0.9, 0.33, -0.66]])
    whole = np.int32([[1, -2, 300, -300], [127, 128, -128, -129], [255, 256, 0, 70000]])

    def compute(b, x, whole):
        found = {name: b.math(M[f"Pack{name}"], x if name[0] == "4" else x.xy) for name in [*NORMALIZED, "2x16float"]}
        for name in ("4xI8", "4xI8Clamp", "4xU8", "4xU8Clamp"):
            found[name] = b.math(M[f"Pack{name}"], whole if "I" in name else whole.astype(ir.u32))
        return found | {"quantized": b.math(M.QuantizeToF16, x * 0.0 + 1.5 + 2**-20)}

    expected = {
        name: packed(np.rint(np.clip(x[:, : int(name[0])], -(dtype[0] == "i"), 1) * one), dtype)
        for name, (dtype, one) in NORMALIZED.items()
    }
    expected |= {"2x16float": packed(x[:, :2], "f2"), "4xI8": packed(whole, "i1"), "4xU8": packed(whole, "u1")}
    expected |= {"4xI8Clamp": packed(whole.clip(-128, 127), "i1"), "quantized": np.float32(1.5)}
    expected["4xU8Clamp"] = packed(whole.astype(np.uint32).clip(0, 255), "u1")
    assert_results(evaluate(compute, x, whole), expected)


def test_unpacking():
    words = np.uint32([0x80FF7F01, 0x3C00C200, 0x12345678, 0x80008001])
    raw = {"2x16float": "f2", "4xI8": "i1", "4xU8": "u1"}
    found = evaluate(lambda b, word: {name: b.math(M[f"Unpack{name}"], word) for name in [*NORMALIZED, *raw]}, words)
    expected = {name: np.maximum(words[:, None].view(dtype) / one, -1) for name, (dtype, one) in NORMALIZED.items()}
    assert_results(found, expected | {name: words[:, None].view(dtype) for name, dtype in raw.items()}, rtol=1e-6)


@pytest.mark.parametrize("allowed", [None, []], ids=["instruction", "polyfill"])
def test_packed_dot_products(allowed):
    x, y = np.random.default_rng(6).integers(0, 2**32, (2, 8), np.uint32)
    kinds = {M.Dot4I8Packed: "i1", M.Dot4U8Packed: "u1"}
    found = evaluate(lambda b, x, y: {fun: b.math(fun, x, y) for fun in kinds}, x, y, capabilities=allowed)
    expected = {fun: (x[:, None].view(t).astype(int) * y[:, None].view(t)).sum(1) for fun, t in kinds.items()}
    assert_results(found, expected)

    b = ir.Builder()
    data = b.storage("data", ir.u32)
    with b.compute():
        data.store(b.math(M.Dot4U8Packed, data, data))
    wanted = {Capability.DotProduct, Capability.DotProductInput4x8BitPacked} if allowed is None else set()
    assert capabilities(written(b.finish(), (1, 0), capabilities=allowed)) == wanted
