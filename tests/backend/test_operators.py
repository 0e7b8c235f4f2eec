"""Every operator and conversion on lavapipe, against numpy and Python's integers, at the edges of each type."""

import itertools
import math
import operator
from dataclasses import replace

import numpy as np
import pytest

from spvfast import Decoration, Op, ir
from tests.support.writing import assert_results, count, decorated, dtype_of, evaluate, scalar_type, written

INTEGERS = ["int8", "uint8", "int16", "uint16", "int32", "uint32", "int64", "uint64"]
FLOATS = ["float16", "float32", "float64"]
COMPARISONS = {name: getattr(operator, name) for name in ("eq", "ne", "lt", "le", "gt", "ge")}
ARITHMETIC = {name: getattr(operator, name) for name in ("add", "sub", "mul")}
BITWISE = {name: getattr(operator, name) for name in ("and_", "or_", "xor")}

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")


def edges(dtype):
    if dtype in FLOATS:
        return np.array([0.0, -0.0, 1.0, -1.5, 7.25, -1000.0, np.inf, -np.inf, np.nan], dtype)
    low, high = np.iinfo(dtype).min, np.iinfo(dtype).max
    return np.array([v for v in (low, low + 1, -7, -2, -1, 0, 1, 2, 7, high - 1, high) if v >= low], dtype)


def pairs(values, width):
    """Every pair of the values, as two arrays of scalars or vectors."""
    left, right = (side.ravel() for side in np.meshgrid(values, values))
    return [np.resize(side, (len(side), width)) if width > 1 else side for side in (left, right)]


def quotient(x, y, dtype):
    if y == 0 or (x == np.iinfo(dtype).min and y == -1):
        return x
    return abs(x) // abs(y) * (1 if (x < 0) == (y < 0) else -1)


def each(function, dtype, *arrays):
    results = [function(*items) for items in zip(*(array.ravel().tolist() for array in arrays), strict=True)]
    return np.array(results, dtype).reshape(arrays[0].shape)


@pytest.mark.parametrize(("dtype", "width"), [*zip(INTEGERS, itertools.cycle([1, 3, 2])), ("int32", 1), ("uint32", 4)])
def test_integer_operators(dtype, width):
    left, right = pairs(edges(dtype), width)
    bits, counts = 8 * left.itemsize, np.resize(np.uint32([0, 1, 7, 8, 16, 31, 32, 33, 64, 65, 2**32 - 1]), left.shape)
    common = ARITHMETIC | BITWISE | COMPARISONS | {"invert": lambda x, _: ~x}
    common |= {"negate": lambda x, _: -x} if left.dtype.kind == "i" else {}

    def compute(b, x, y, n):
        guarded = {"div": x / y, "rem": x % y, "floor_mod": b.floor_mod(x, y), "shl": x << n, "shr": x >> n}
        return {name: function(x, y) for name, function in common.items()} | guarded

    expected = {name: function(left, right) for name, function in common.items()} | {
        "div": each(lambda x, y: quotient(x, y, dtype), dtype, left, right),
        "rem": each(lambda x, y: y and (0 if y == -1 else x - y * quotient(x, y, dtype)), dtype, left, right),
        "floor_mod": each(lambda x, y: y and x % y, dtype, left, right),
        "shl": left << (counts % bits).astype(dtype),
        "shr": left >> (counts % bits).astype(dtype),
    }
    assert_results(evaluate(compute, left, right, counts), expected)


def test_constant_divisors_and_counts_are_guarded_where_they_must_be():
    x = edges("int32")

    def compute(b, x):
        return {"zero": x / 0, "minus one": x / -1, "three": x % 3, "lanes": b.vec(x, x) / (2, 0), "far": x << 33}

    expected = {"zero": x, "minus one": -x, "three": np.fmod(x, 3), "far": x << 1}
    assert_results(evaluate(compute, x), expected | {"lanes": np.stack([(x / 2).astype(np.int32), x], axis=1)})


def test_guards_are_left_out_where_they_cannot_matter_or_are_switched_off():
    def build(compute):
        b = ir.Builder()
        data = b.storage("data", ir.vec2i)
        with b.compute():
            data[0] = compute(data[0], data[1])
        return b.finish()

    assert count(written(build(operator.truediv)), Op.Select) == 1
    assert count(written(build(operator.truediv), emit_int_div_checks=False), Op.Select) == 0
    assert count(written(build(lambda x, _: x / 3)), Op.Select) == 0
    # lavapipe masks shift counts and defines OpSRem by itself, so results cannot show these two.
    assert count(written(build(lambda x, y: x << y.astype(ir.u32))), Op.BitwiseAnd) == 1
    assert count(written(build(lambda x, _: x << 3)), Op.BitwiseAnd) == 0
    assert count(written(build(operator.mod)), Op.SRem) == 0


@pytest.mark.parametrize(("dtype", "width"), [("float16", 2), ("float32", 1), ("float32", 4), ("float64", 3)])
def test_float_operators(dtype, width):
    left, right = pairs(edges(dtype), width)
    common = ARITHMETIC | COMPARISONS | {"div": operator.truediv, "negate": lambda x, _: -x}

    def compute(b, x, y):
        return {name: function(x, y) for name, function in common.items()} | {"nan": b.is_nan(x), "inf": b.is_inf(x)}

    expected = {name: function(left, right) for name, function in common.items()}
    expected |= {"nan": np.isnan(left), "inf": np.isinf(left)}
    assert_results(evaluate(compute, left, right), expected, rtol=2 * np.finfo(dtype).eps)


@pytest.mark.parametrize("dtype", FLOATS)
def test_float_remainders_take_the_sign_of_the_dividend_or_the_divisor(dtype):
    left, right = pairs(np.array([7.5, -7.5, 2.0, -2.0, 0.75], dtype), 1)
    found = evaluate(lambda b, x, y: {"rem": x % y, "mod": b.floor_mod(x, y)}, left, right)
    assert_results(found, {"rem": np.fmod(left, right), "mod": np.mod(left, right)})


@pytest.mark.parametrize("width", [1, 3])
def test_bool_operators(width):
    left, right = pairs(np.array([False, True]), width)
    common = BITWISE | {"eq": operator.eq, "ne": operator.ne, "not": lambda x, _: ~x}
    found = evaluate(lambda b, x, y: {name: function(x, y) for name, function in common.items()}, left, right)
    assert_results(found, {name: function(left, right) for name, function in common.items()})


@pytest.mark.parametrize("version", [(1, 0), (1, 4)])
def test_select_all_and_any(version):
    masks = np.array(list(itertools.product([False, True], repeat=2)))
    x = np.arange(16, dtype=np.float32).reshape(4, 2, 2)
    pair = ir.struct("Pair", first=ir.f32, rest=ir.Array(ir.vec2f, 2))

    def compute(b, mask, m):
        structs = [b.make(pair, m[i][0], b.make(pair.members[1].ty, m[i], -m[i])) for i in range(2)]
        return {
            "lanes": b.select(mask, m[0], m[1]),
            "vector": b.select(mask.x, m[0], m[1]),
            "matrix": b.select(mask.x, m, m * 2.0),
            "struct": b.select(mask.x, *structs).rest[1],
            "all": b.all(mask),
            "any": b.any(mask),
        }

    vector = np.where(masks[:, :1], x[:, 0], x[:, 1])
    expected = {"lanes": np.where(masks, x[:, 0], x[:, 1]), "vector": vector, "struct": -vector}
    expected |= {"matrix": np.where(masks[:, :1, None], x, 2 * x), "all": masks.all(1), "any": masks.any(1)}
    assert_results(evaluate(compute, masks, x, version=version), expected)


@pytest.mark.parametrize("dtype", FLOATS)
def test_products_and_matrix_arithmetic(dtype):
    random = np.random.default_rng(1)
    m, n, v, s = (random.integers(-5, 6, (3, *shape)).astype(dtype) for shape in ((3, 2), (4, 3), (3,), ()))

    def compute(b, m, n, v, s):
        whole = v.astype(ir.i32)
        return {
            "m v": m * v,
            "v n": v * n,
            "m n": m * n,
            "scaled": (m * s + s * m) - m,
            "v s": v * s + s * v,
            "integers": whole * s.astype(ir.i32) + s.astype(ir.i32) * whole,
            "converted": m.astype(ir.f32),
            "swizzled": b.vec(v.zx, s, v.y),
        }

    expected = {
        "m v": np.einsum("kcr,kc->kr", m, v),
        "v n": np.einsum("kr,kcr->kc", v, n),
        "m n": np.einsum("kjr,kcj->kcr", m, n),
        "scaled": 2 * m * s[:, None, None] - m,
        "v s": 2 * v * s[:, None],
        "integers": (2 * v * s[:, None]).astype(np.int32),
        "converted": m,
        "swizzled": np.column_stack([v[:, 2], v[:, 0], s, v[:, 1]]),
    }
    assert_results(evaluate(compute, m, n, v, s), expected)


@pytest.mark.parametrize("dtype", [*INTEGERS, "bool"])
def test_integers_convert_by_the_sign_of_the_source(dtype):
    x = np.array([False, True]) if dtype == "bool" else edges(dtype)
    targets = [*INTEGERS, "float32", "float64", "bool"]
    found = evaluate(lambda b, x: {target: x.astype(scalar_type(target)) for target in targets}, x)
    assert_results(found, {target: x.astype(target) for target in targets})


def saturated(value, source, target):
    """Toward zero, within the widest range whose ends both types can hold, and NaN as 0."""
    low, high = np.iinfo(target).min, np.iinfo(target).max
    top = np.array(min(high, float(np.finfo(source).max)), source)
    top = np.nextafter(top, top.dtype.type(0)) if int(top) > high else top
    return 0 if math.isnan(value) else int(min(max(value, low, float(np.finfo(source).min)), float(top)))


@pytest.mark.parametrize("dtype", FLOATS)
def test_floats_saturate_into_integers(dtype):
    powers = [sign * 2.0**bits for bits in (7, 8, 15, 16, 31, 32, 63, 64, 100) for sign in (1, -1)]
    x = np.array([*edges(dtype), 0.99, -0.99, 127.5, *powers], dtype).reshape(-1, 2)
    targets = [*INTEGERS, *FLOATS, "bool"]
    found = evaluate(lambda b, x: {target: x.astype(scalar_type(target)) for target in targets}, x)
    expected = {target: x.astype(target) for target in [*FLOATS, "bool"]}
    for target in INTEGERS:
        expected[target] = each(lambda value, target=target: saturated(value, dtype, target), target, x)
    assert_results(found, expected, rtol=1e-3 if dtype != "float16" else 0)


def test_the_ends_of_the_f32_ranges():
    found = evaluate(lambda b, x: {t: x.astype(t) for t in (ir.i32, ir.u32, ir.i64, ir.u64)}, np.float32([1e30, -1e30]))
    assert [array.tolist() for array in found.values()] == [
        [2147483520, -2147483648],
        [4294967040, 0],
        [2**63 - 2**39, -(2**63)],
        [2**64 - 2**40, 0],
    ]


def test_bitcasts_keep_the_bytes():
    x = np.uint32([[0x3F800000, 0xC0490FDB], [1, 0x40000000]])
    targets = [ir.vec2f, ir.vec2i, ir.vec2u, ir.u64, ir.f64, ir.Vector(4, ir.i16)]
    found = evaluate(lambda b, x: {ty: x.bitcast(ty) for ty in targets}, x)
    assert {ty: array.tobytes() for ty, array in found.items()} == dict.fromkeys(targets, x.tobytes())


def test_literals_keep_their_bits():
    values = [(ir.f32, -0.0), (ir.f32, 0.0), (ir.f16, 65504.0), (ir.f64, 5e-324), (ir.f32, -math.inf), (ir.i8, -128)]
    values += [(ir.i16, -2), (ir.i64, -(2**63)), (ir.u64, 2**64 - 1), (ir.u8, 255), (ir.bool_, True)]
    found = evaluate(lambda b, _: {i: b.literal(v, ty) for i, (ty, v) in enumerate(values)}, np.uint32([0]))
    assert [array.tobytes() for array in found.values()] == [np.array(v, dtype_of(ty)).tobytes() for ty, v in values]


def test_a_precise_function_forbids_contracting_its_float_arithmetic():
    b = ir.Builder()
    data = b.storage("data", ir.vec2f)
    with b.compute():
        data[(data[0].astype(ir.u32) + 1) & 1] = b.fma(data[0] * data[1] + 1.0, 2.0, b.sqrt(data[1]))
    module = b.finish()
    assert not decorated(written(module), Decoration.NoContraction)
    (entry,) = module.entry_points
    precise = replace(module, entry_points=ir.Arena([replace(entry, function=replace(entry.function, precise=True))]))
    assert [i.opcode for i in decorated(written(precise), Decoration.NoContraction)] == [Op.FMul, Op.FAdd, Op.ExtInst]
