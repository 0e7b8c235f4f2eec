"""What a newcomer tries first with the builder. numpy says what each must give on lavapipe."""

import gc
import inspect
import weakref

import numpy as np
import pytest

from examples.ir import saxpy
from spvfast import ValidationError, backend, ir
from tests.support.vulkan import Storage, run_compute
from tests.support.writing import assert_results, evaluate, written

WORDS = np.uint32([0, 1, 6, 255, 2**31, 2**32 - 1])
RED = ir.vec4f(1, 0, 0, 1)


def test_types_are_called_to_make_and_convert_values():
    pair = ir.struct("Pair", a=ir.u32, b=ir.f32)

    def compute(b, n):
        x = ir.f32(n & 7)
        return {
            "scalar": x,
            "mixed": ir.vec4f(n & 7, ir.vec2f(x, 2), 3),
            "splat": ir.vec3i(x),
            "converted": ir.vec2u(ir.vec2f(x)),
            "constant left": RED * x,
            "constant right": x + RED.xy,
            "folded": (ir.vec2f(1, 2) * ir.f32(3) + 1) @ ir.vec2f(x, 1),
            "table": ir.Array(ir.u32, 2)(5, 9)[n & 1],
            "matrix": ir.mat2x2f(1, 2, 3, x) @ ir.vec2f(1, 1),
            "columns": ir.mat2x2f((1, 2), (3, 4)) @ b.var(ir.vec2f(x, 0)),
            "member": pair(n, b=0.5).b + ir.f32(),
        }

    x, ones = (WORDS & 7).astype(np.float32), np.ones(len(WORDS))
    expected = {
        "scalar": x,
        "mixed": np.c_[x, x, 2 * ones, 3 * ones],
        "splat": x[:, None],
        "converted": x[:, None],
        "constant left": x[:, None] * [1, 0, 0, 1],
        "constant right": np.c_[x + 1, x],
        "folded": 4 * x + 7,
        "table": np.where(WORDS & 1, 9, 5),
        "matrix": np.c_[4 * ones, 2 + x],
        "columns": np.c_[x, 2 * x],
        "member": 0.5,
    }
    assert_results(evaluate(compute, WORDS), expected)


def test_several_indices_go_in_one_bracket():
    def compute(b, n):
        tile, matrix = b.var(ir.Array(ir.Array(ir.u32, 3), 2)), b.var(ir.mat2x2f)
        tile[1, n % 3] = n
        tile[1, 0] += 1
        matrix[1, 0] = 4.0
        return {"row": b.vec(*tile[1]), "element": tile[1, n % 3], "column": matrix[1]}

    rows = (WORDS[:, None] % 3 == np.arange(3)) * WORDS[:, None] + np.uint32([1, 0, 0])
    assert_results(evaluate(compute, WORDS), {"row": rows, "element": rows[np.arange(6), WORDS % 3], "column": [4, 0]})


def test_every_math_function_has_a_method_of_its_name():
    def spelling(name):
        return name.replace("_", "").lower()

    methods = {spelling(name): name for name in dir(ir.Builder)}
    for fun in set(ir.MathFunction) - {ir.MathFunction.Pow}:  # That one may multiply instead.
        assert f"MathFunction.{fun.name}," in inspect.getsource(getattr(ir.Builder, methods[spelling(fun.name)]))


def test_packing_methods():
    def compute(b, n):
        return {
            "bytes": b.unpack4xu8(n),
            "again": b.pack4x8unorm(b.unpack4x8unorm(n)),
            "sum": b.dot4u8_packed(n, 0x01010101),
        }

    as_bytes = WORDS.view(np.uint8).reshape(-1, 4)
    assert_results(evaluate(compute, WORDS), {"bytes": as_bytes, "again": WORDS, "sum": as_bytes.sum(1)})


def test_and_and_or_stop_as_soon_as_they_can():
    def compute(b, n):
        steps = b.var(0)

        def counted(condition):
            steps.store(steps + 1)
            return condition

        both = b.and_(n > 0, lambda: counted(n > 1), lambda: counted(n > 6))
        either = b.or_(n > 255, lambda: counted(n == 1), n == 6)
        return {"and": both, "or": either, "steps": steps.load()}

    steps = (WORDS > 0).astype(int) + (WORDS > 1) + (WORDS <= 255)
    expected = {"and": WORDS > 6, "or": (WORDS > 255) | (WORDS == 1) | (WORDS == 6), "steps": steps}
    assert_results(evaluate(compute, WORDS), expected)


def test_a_short_circuit_is_the_condition_of_a_loop_and_of_an_elif():
    b = ir.Builder()
    data = b.storage("data", ir.Array(ir.u32))
    with b.compute():
        i = b.var(0, ir.u32)
        with b.while_(lambda: b.and_(i < data.size, lambda: b.atomic_add(data[i], 1) < 9)):
            with b.if_(i == 0):
                data[i] = 10
            with b.elif_(b.or_(i == 1, lambda: b.atomic_add(data[i], 1) == 0)):
                data[i] = 20
            with b.else_():
                data[i] *= 100
            i += 1
    found = run_compute(written(b.finish()), {0: Storage(np.uint32([1, 1, 1, 1]), size=12)})[0]
    assert found.tolist() == [10, 20, 300, 1]


def test_numpy_dtypes_name_scalars():
    def compute(b, n):
        return {
            "f": n.astype(np.float32),
            "i": n.astype("int64"),
            "b": n.astype(bool),
            "bits": n.bitcast(np.dtype("i4")),
        }

    found = evaluate(compute, WORDS)
    assert [array.dtype for array in found.values()] == [np.float32, np.int64, bool, np.int32]
    assert_results(found, {"f": WORDS.astype("f4"), "i": WORDS, "b": WORDS != 0, "bits": WORDS.view("i4")})


def test_a_mask_is_its_bits_whatever_its_sign():
    def compute(b, n):
        signed = n.bitcast(ir.i32)
        return {"and": n & ~3, "top": ~(1 << 31) & n, "or": b.vec(n, n) | -2, "xor": n ^ -1, "i32": signed & 0xFF000000}

    expected = {"and": WORDS >> 2 << 2, "top": WORDS << 1 >> 1, "or": (WORDS | 2**32 - 2)[:, None], "xor": ~WORDS}
    assert_results(evaluate(compute, WORDS), expected | {"i32": (WORDS & 0xFF000000).view(np.int32)})


def test_a_choice_between_numbers_takes_the_type_that_is_wanted():
    def compute(b, n):
        sign, stored = b.select(n > 1, 1, -1), b.var(ir.u32)
        stored.store(b.select(n > 6, 7, b.select(n > 0, 8, 9)))
        return {
            "alone": sign,
            "stored": stored.load(),
            "right": ir.f32(n & 7) * sign,
            "left": sign * ir.vec2f(n & 7),
            "with a float": sign * 0.5,
            "math": b.max(n, b.select(n > 1, 2, 3)),
            "math alone": b.sqrt(b.select(n > 1, 4, 9)),
            "vector": b.vec(sign, ir.f32(n & 7)),
            "by component": ir.vec2u(n) + b.select(ir.vec2u(n) > (0, 6), 1, 0),
        }

    sign, x = np.where(WORDS > 1, 1, -1), WORDS & 7
    expected = {
        "alone": sign,
        "stored": np.select([WORDS > 6, WORDS > 0], [7, 8], 9),
        "right": x * sign,
        "left": (x * sign)[:, None],
        "with a float": sign / 2,
        "math": np.maximum(WORDS, np.where(WORDS > 1, 2, 3)),
        "math alone": np.where(WORDS > 1, 2, 3),
        "vector": np.c_[sign, x],
        "by component": WORDS[:, None] + (WORDS[:, None] > [0, 6]),
    }
    found = evaluate(compute, WORDS)
    assert_results(found, expected, rtol=1e-6)
    assert (found["alone"].dtype, found["left"].dtype) == (np.int32, np.float32)


@pytest.mark.parametrize(
    ("misuse", "message"),
    [
        (lambda b, n: ir.vec4f(1, 2, 3), r"vec4<f32> cannot be made from \(f32, f32, f32\)"),
        (lambda b, n: ir.f32(b.vec(n, n)), "f32 cannot be made from vec2<f32>"),
        (lambda b, n: ir.f32(1, 2), "cannot be made from parts"),
        (lambda b, n: ir.Sampler()(), "there are no values of type sampler"),
        (lambda b, n: n.astype(np.complex64), "neither a type of the IR nor the numpy dtype"),
        (lambda b, n: n.astype("nonsense"), "neither a type of the IR nor the numpy dtype"),
        (lambda b, n: n + -1, "-1 is out of range for u32"),
        (lambda b, n: n & 1 << 32, "out of range for u32"),
        (lambda b, n: n + b.select(n > 0, 0.5, 1), "the float 0.5 cannot be a constant of type u32"),
        (lambda b, n: b.and_(n > 0, lambda: n), "the condition is u32"),
    ],
)
def test_what_is_still_wrong_is_refused(misuse, message):
    b = ir.Builder()
    with b.compute(), pytest.raises(ValidationError, match=message):
        misuse(b, b.input(ir.BuiltIn.LocalInvocationIndex))


def test_a_module_is_freed_without_the_garbage_collector():
    gc.disable()
    try:
        module = saxpy.build()
        backend.write(module)
        watched = weakref.ref(module), weakref.ref(ir.validate(module))
        del module
        assert [each() for each in watched] == [None, None]
    finally:
        gc.enable()
