"""Python habits that would build a shader other than the one that was meant."""

import warnings
from contextlib import nullcontext

import numpy as np
import pytest

from spvfast import ValidationError, backend, ir
from spvfast.ir import Array, f32, i32
from tests.ir.test_builder import kernel
from tests.support.vulkan import run_compute


@pytest.mark.parametrize("exponent", [0, 1, 2, 5, 6, -3, 5.0, np.int64(3)])
def test_a_whole_exponent_multiplies_so_the_base_may_be_negative(exponent):
    @kernel([[-3, 2]] * 4, ir.vec2f)
    def result(b, d):
        d[0] = d[0] ** exponent
        d[1] = b.literal((-3.0, 2.0)) ** exponent
        d[2] = b.vec(b.pow(d[2].x, exponent), b.pow(2, exponent))
        variable = b.var(d[3])
        variable **= exponent
        d[3] = variable

    assert result == [pytest.approx([(-3.0) ** exponent, 2.0**exponent])] * 4


def test_integers_have_powers_and_other_exponents_still_work():
    @kernel([-3, 16, 2], f32)
    def result(b, d):
        d[0], d[1], d[2] = (d[0].astype(i32) ** 3).astype(f32), d[1] ** 0.5, 3 ** d[2]
        with pytest.raises(ValidationError, match="i32 cannot be raised to the negative power -1"):
            b.var(2) ** -1

    assert result == pytest.approx([-27, 4, 9])


BLOCKS = {
    "if_": lambda b, n: b.if_(n > 0),
    "elif_": lambda b, n: b.elif_(n > 0),
    "else_": lambda b, n: b.else_(),
    "while_": lambda b, n: b.while_(lambda: n > 0),
    "for_range": lambda b, n: b.for_range(n),
    "loop": lambda b, n: b.loop(),
    "continuing": lambda b, n: b.continuing(),
    "switch": lambda b, n: b.switch(n),
    "case": lambda b, n: b.case(1),
    "default": lambda b, n: b.default(),
    "function": lambda b, n: b.function("helper"),
    "vertex": lambda b, n: b.vertex(),
}


@pytest.mark.parametrize("method", BLOCKS)
def test_a_block_without_with_raises_at_the_next_statement(method):
    b = ir.Builder()
    n = b.storage("n", i32)
    with b.compute():
        BLOCKS[method](b, n)
        with pytest.raises(ValidationError, match=rf"b\.{method}\(\.\.\.\) does nothing without `with`"):
            n.store(1)


def test_a_block_that_is_kept_but_never_entered_raises_at_the_end():
    b = ir.Builder()
    n = b.storage("n", i32)
    with b.compute():
        guard = b.if_(n > 0)
        n.store(1)
    with pytest.raises(ValidationError, match=r"b\.if_\(\.\.\.\) does nothing without `with`"):
        b.finish()
    del guard


def test_pythons_if_and_for_are_no_stand_ins_for_with():
    b = ir.Builder()
    with b.compute():
        with pytest.raises(ValidationError, match=r"write `with b\.if_"):
            bool(b.if_(b.var(True)))
        with pytest.raises(ValidationError, match=r"write `with b\.for_range"):
            list(b.for_range(4))


def test_a_block_may_be_entered_later_or_decorate_a_function():
    @kernel([0, 0, 0])
    def result(b, d):
        guard = b.if_(d[0] > 0)
        d[1] = 5
        with guard:
            d[1] = 6

        @b.if_(d[0] == 0)
        def count():
            d[2] += 1

        count()
        count()

    assert result == [0, 5, 2]


def rebinds_in_while(b, n, out):
    with b.while_(lambda: n < 4):
        n = n + 1
        out[0] = n


def rebinds_in_loop(b, n, out):
    with b.loop():
        b.break_if(n >= 4)
        n = n + 1


def rebinds_before_continuing(b, n, out):
    with b.loop():
        n = n + 1
        with b.continuing():
            b.break_if(n >= 4)


def counts_in_python(b, n, out):
    count = 0
    with b.while_(lambda: count < 4):
        count += 1


def reads_before_the_loop(b, n, out):
    limit = out[0]
    with b.while_(lambda: limit < 4):
        out[0] += 1


def breaks_only_the_inner_loop(b, n, out):
    with b.while_(lambda: n < 4), b.for_range(3) as i:
        b.break_if(i > 1)


@pytest.mark.parametrize(
    "mistake",
    [
        rebinds_in_while,
        rebinds_in_loop,
        rebinds_before_continuing,
        counts_in_python,
        reads_before_the_loop,
        breaks_only_the_inner_loop,
    ],
)
def test_a_loop_that_cannot_end_warns_at_the_users_line(mistake):
    b = ir.Builder()
    out = b.storage("out", Array(i32))
    with b.compute(), pytest.warns(RuntimeWarning, match="this loop cannot end") as caught:
        mistake(b, b.var(0), out)
    assert [warning.filename for warning in caught] == [__file__]


def test_loops_that_can_end_do_not_warn():
    b = ir.Builder()
    out, lock, total = b.storage("out", Array(i32)), b.storage("lock", ir.Atomic(i32)), b.private("total", i32)
    with b.function("bump", {"n": ir.Pointer(i32, ir.AddressSpace.Function)}) as bump:
        bump.arguments[0].store(total)
        total += 1
    with warnings.catch_warnings(action="error"), b.compute():
        n, flag = b.var(0), out[1] > 0
        for step in (lambda: n.store(n + 1), lambda: bump(n), b.break_, b.return_):
            with b.while_(lambda: n < 4):
                step()
        with b.while_(lambda: total < 4):
            bump(n)
        with b.while_(lambda: out[0] < 4):
            out[0] += 1
        with b.while_(lambda: lock != 0):
            pass
        with b.while_(lambda: False):
            pass
        with b.while_(lambda: True), b.if_(flag):
            b.break_if(b.atomic_add(lock, 1) > 3)
        with b.loop():
            with b.if_(flag):
                b.break_()
            with b.else_():
                b.return_()


def test_an_element_shows_what_is_written_through_it():
    @kernel([[5, 6]] * 5, ir.vec2f)
    def result(b, d):
        v = d[0]
        v.x = 1.0
        v.y += v.x
        d[0] = 0  # Not through `v`, which stays a copy.
        d[1] = v
        v.yx = (2, 3)
        v.x.store(v.x * 10)
        d[2] = v
        scalar = d[3].x
        scalar.store(8.0)
        d[4].xy = scalar

    assert result == [[30, 2], [1, 7], [30, 2], [8, 6], [8, 8]]


def test_an_element_shows_what_a_function_wrote():
    b = ir.Builder()
    d = b.storage("d", Array(f32))
    with b.function("halve", {"x": ir.Pointer(f32, ir.AddressSpace.Storage)}) as halve:
        halve.arguments[0].store(halve.arguments[0] / 2)
    with b.compute():
        first = d[0]
        halve(first)
        d[1] = first
    assert run_compute(backend.write(b.finish()), {0: np.float32([6, 0])})[0].tolist() == [3, 3]


@pytest.mark.parametrize(("flag", "expected"), [(0, [5, 6]), (1, [1, 6]), (2, [5, 2])])
def test_a_write_in_a_branch_shows_after_it(flag, expected):
    @kernel([[5, 6], [flag, 0]], ir.vec2f)
    def result(b, d):
        v = d[0]
        with b.if_(d[1].x == 2):
            d[1].y = 0
        with b.elif_(d[1].x == 1):
            v.x = 1.0
        with b.if_(d[1].x == 2):
            v.y = 2.0
        d[1] = v

    assert result == [expected, expected]


@pytest.mark.parametrize(
    ("step", "is_stale"),
    [
        (lambda d, v: setattr(v, "x", v.x + 1), True),
        (lambda d, v: (d[1].store(v), setattr(v, "y", 1.0)), True),
        (lambda d, v: (setattr(v, "x", v.y), setattr(v, "y", 1.0)), True),
        (lambda d, v: setattr(v, "x", v.y + 1), False),
        (lambda d, v: (setattr(v, "x", 1.0), setattr(v, "y", v.y + 1)), False),
    ],
)
def test_a_loop_cannot_update_what_was_read_before_it(step, is_stale):
    b = ir.Builder()
    d = b.storage("d", Array(ir.vec2f))
    refusal = pytest.raises(ValidationError, match="was read before the loop") if is_stale else nullcontext()
    with b.compute():
        v = d[0]
        with b.for_range(3), refusal:
            step(d, v)
    b.finish()
