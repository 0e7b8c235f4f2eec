"""Branches, loops and switches on lavapipe, against the same logic in Python."""

import numpy as np
import pytest

from spvfast import Op, ir
from tests.support.vulkan import run_compute
from tests.support.writing import count, evaluate, names, valid_from, written

NUMBERS = np.arange(-2, 14, dtype=np.int32)


def test_if_chains():
    def compute(b, n):
        result = b.var(0)
        with b.if_(n < 0):
            result.store(-1)
        with b.elif_(n % 2 == 0), b.if_(n > 6):
            result.store(100)
        with b.else_():
            result.store(n)
        with b.if_(n == 3):
            pass
        return result.load()

    assert evaluate(compute, NUMBERS).tolist() == [-1 if n < 0 else n if n % 2 else 100 * (n > 6) for n in NUMBERS]


@pytest.mark.parametrize("bounded", [True, False])
def test_nested_loops_with_break_continue_and_continuing(bounded):
    def compute(b, n):
        total, i = b.var(0), b.var(0)
        with b.loop():
            step = i + 1
            with b.if_(i == 2):
                b.continue_()
            with b.for_range(i.load()) as j:
                b.break_if(j == 5)
                fresh = b.var(ir.i32)
                fresh += j
                total += fresh
            with b.continuing():
                i.store(step)
                b.break_if(step > n)
        return total.load()

    expected = [sum(sum(range(min(i, 5))) for i in range(max(n, 0) + 1) if i != 2) for n in NUMBERS]
    assert evaluate(compute, NUMBERS, force_loop_bounding=bounded).tolist() == expected


def test_switch_falls_through_empty_and_full_cases_and_the_default():
    cases = [
        (1, None, True),
        (2, 1, True),
        (-1, 2, False),
        (3, None, True),
        (None, 3, True),
        (4, 4, False),
        (5, None, False),
    ]

    def compute(b, n):
        trail = b.var(0)
        with b.switch(n):
            for value, digit, falls in cases:
                with b.case(value, fall_through=falls):
                    if digit:
                        trail.store(trail * 10 + digit)
        return trail.load()

    expected = {1: 12, 2: 12, -1: 2, 3: 34, 4: 4, 5: 0}
    assert evaluate(compute, NUMBERS).tolist() == [expected.get(n, 34) for n in NUMBERS]


def test_break_leaves_a_switch_and_continue_its_loop():
    def compute(b, n):
        total = b.var(0)
        with b.for_range(n) as i:
            with b.switch(i % 3):
                with b.case(0):
                    b.continue_()
                with b.default():
                    b.break_if(i > 4)
                    total += 100
            total += i
        return total.load()

    expected = [sum(i + 100 * (i <= 4) for i in range(n) if i % 3) for n in NUMBERS]
    assert evaluate(compute, NUMBERS).tolist() == expected


def test_returns_from_anywhere_and_zero_off_the_end():
    b = ir.Builder()
    data = b.storage("data", ir.Array(ir.i32))
    with b.function("classify", {"n": ir.i32}, result=ir.i32) as classify:
        (n,) = classify.arguments
        with b.if_(n < 0):
            with b.if_(n == -1):
                b.return_(7)
            with b.else_():
                b.return_(8)
            data[0] = 999
        with b.for_range(2, n) as divisor, b.if_(n % divisor == 0):
            b.return_(divisor)
    with b.compute():
        i = b.input(ir.BuiltIn.GlobalInvocationId).x
        data[i] = classify(data[i])
    found = run_compute(written(b.finish()), {0: NUMBERS}, len(NUMBERS))[0]
    assert found.tolist() == [8, 7] + [next((d for d in range(2, n) if n % d == 0), 0) for n in NUMBERS[2:]]


def test_a_load_sees_the_stores_before_it_and_not_those_before_its_use():
    def compute(b, n):
        variable = b.var(n)
        before = variable.load()
        variable.store(1000)
        return before + variable

    assert evaluate(compute, NUMBERS).tolist() == (NUMBERS + 1000).tolist()


@pytest.mark.parametrize("bounded", [True, False])
@pytest.mark.filterwarnings("ignore:.*this loop cannot end")
def test_code_that_cannot_run_is_still_valid(bounded):
    b = ir.Builder()
    data = b.storage("data", ir.i32)
    with b.compute():
        with b.loop():
            b.break_()
            data += 1
        with b.loop():
            b.break_if(data > 0)
            with b.continuing(), b.loop():
                data += 1
        with b.loop(), b.switch(data), b.default():
            b.continue_()
        data += 1
    valid_from((1, 0), b.finish(), force_loop_bounding=bounded)


def endless_loop():
    b = ir.Builder()
    data = b.storage("data", ir.u32)
    with b.compute(), b.loop():
        data += 1
    return b.finish()


@pytest.mark.parametrize("rounds", [0, 5, 70_000])
@pytest.mark.filterwarnings("ignore:.*this loop cannot end")
def test_the_loop_bound_ends_an_endless_loop(rounds):
    assert (
        run_compute(with_loop_bound(written(endless_loop(), debug=True), 0, rounds), {0: np.uint32([0])})[0] == rounds
    )


def test_the_loop_bound_borrows_from_its_high_word():
    b = ir.Builder()
    data = b.storage("data", ir.u32)
    with b.compute(), b.while_(lambda: data < 10):
        data += 1
    assert run_compute(with_loop_bound(written(b.finish(), debug=True), 1, 2), {0: np.uint32([0])})[0] == 10


def with_loop_bound(spirv, high, low):
    """The bound is 2**64 rounds, so start the counter lower."""
    counter, editor = names(spirv)["loop_bound"], spirv.edit()
    start = spirv.definition(counter.operands[-1])
    assert spirv.value_of(start.result_id) == (2**32 - 1, 2**32 - 1)
    words = [editor.constant(editor.type_int(32, 0), word) for word in (high, low)]
    editor.replace_uses(start.result_id, editor.constant_composite(start.result_type, *words))
    return editor.finish()


@pytest.mark.filterwarnings("ignore:.*this loop cannot end")
def test_loop_bounding_can_be_switched_off():
    assert count(written(endless_loop(), force_loop_bounding=False), Op.BranchConditional) == 0


@pytest.mark.filterwarnings("ignore:.*this loop cannot end")
def test_the_deepest_nesting_and_a_long_chain_need_no_deep_stack():
    b = ir.Builder()
    data = b.storage("data", ir.u32)

    def nest(depth):
        if depth:
            with b.if_(data > depth) if depth % 2 else b.loop():
                nest(depth - 1)

    with b.compute():
        value = data.load()
        for _ in range(100_000):
            value = value + value
        data.store(value)
    with b.compute("deep"):
        nest(ir.MAX_NESTING)
    module = b.finish()
    assert count(written(module, entry_point="main"), Op.IAdd) == 100_000
    assert count(written(module, entry_point="deep"), Op.LoopMerge) == ir.MAX_NESTING // 2


def test_a_long_chain_of_calls_needs_no_deep_stack():
    b = ir.Builder()
    callee = None
    for _ in range(1500):
        with b.function("link") as link:
            if callee:
                callee()
        callee = link
    with b.compute():
        callee()
    assert count(written(b.finish()), Op.Function) == 1501
