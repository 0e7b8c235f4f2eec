"""Passes of one's own: `ir.rewrite`, and a builder that opens a module. lavapipe and numpy are the judges."""

import numpy as np
import pytest

import spvfast
from spvfast import Decoration, ValidationError, backend, frontend, ir
from tests.frontend.lifting import SHADERS, compiled, optimized, run, shader
from tests.frontend.test_refusals import nested_ifs
from tests.support.programs import generate
from tests.support.tools import ROOT, run_python
from tests.support.vulkan import run_compute
from tests.support.writing import decorated, names, written

NUMBERS = np.arange(1, 9, dtype=np.uint32)


def lifted(data):
    return frontend.lift(spvfast.loads(data))


def kernel():
    """Each number becomes 3 * n + 1, by way of a function, an atomic and a loop."""
    b = ir.Builder()
    data = b.storage("data", ir.Array(ir.u32), binding=0)
    with b.function("triple", {"n": ir.u32}, result=ir.u32) as triple:
        total = b.var(ir.u32)
        with b.for_range(3):
            total += triple.arguments[0]
        b.return_(b.let("tripled", total))
    with b.compute(workgroup_size=8):
        i = b.input(ir.BuiltIn.LocalInvocationIndex)
        data[i] = triple(data[i])
        b.atomic_add(data[i], b.override("step", ir.u32, 1))
    return b.finish()


def results(module):
    return run_compute(written(module), {0: NUMBERS})[0].tolist()


def modules_of_every_kind():
    for path in sorted(SHADERS.glob("*.[cfv]*")):
        yield lifted(optimized(shader(path.name)))
    for seed in range(5):
        yield generate(seed, 2).module


def test_a_visitor_that_does_nothing_changes_nothing():
    options = backend.Options(version=(1, 6), debug=True)
    for module in modules_of_every_kind():
        once = ir.rewrite(module, lambda b, site: None)
        before, after = (backend.write(each, options) for each in (module, once))
        # The copy lacks what nothing used, which the writer leaves out only in part.
        assert not (np.bincount(after.opcodes, minlength=7000) > np.bincount(before.opcodes, minlength=7000)).any()
        for opcode in spvfast.Op.Store, spvfast.Op.FunctionCall, spvfast.Op.Label:
            assert len(after.find(opcode)) == len(before.find(opcode))


@pytest.mark.parametrize("seed", range(3))
def test_generated_programs_keep_their_results_when_every_node_is_wrapped(seed):
    def wrap(b, site):
        if isinstance(site.node, ir.Store | ir.If | ir.Loop | ir.Switch):
            with b.if_(b.var(True)):
                site.keep()
        elif isinstance(site.node, ir.Binary | ir.Call) and site.ty is not None:
            return b.var(site.keep())
        return None

    program = generate(seed, 2)
    binary, given = backend.write(ir.rewrite(program.module, wrap), program.options(version=(1, 6))), program.resources
    program.check(run_compute(binary, given, push_constants=program.push_constants, specialization=program.overrides))


def test_an_expression_is_replaced():
    def square(b, site):
        if isinstance(site.node, ir.Binary) and site.info.function.name == "triple" and site.ty is ir.u32:
            right = site.info.function.expressions[site.node.right]
            if isinstance(right, ir.ArgumentRef):
                return site.value(site.node.left) + site.value(site.node.right) ** 2
        return None

    module = kernel()
    assert results(ir.rewrite(module, square)) == (3 * NUMBERS**2 + 1).tolist()
    assert results(module) == (3 * NUMBERS + 1).tolist()


def test_a_leaf_is_replaced_by_a_number_or_by_computed_code():
    def fix(b, site):
        return 5 if isinstance(site.node, ir.OverrideRef) else None

    def vary(b, site):
        return b.input(ir.BuiltIn.GlobalInvocationId).x * 100 if isinstance(site.node, ir.OverrideRef) else None

    assert results(ir.rewrite(kernel(), fix)) == (3 * NUMBERS + 5).tolist()
    assert results(ir.rewrite(kernel(), vary)) == (3 * NUMBERS + 100 * np.arange(8)).tolist()


def test_statements_are_changed_guarded_removed_and_replaced():
    def visit(b, site):
        node = site.node
        if isinstance(node, ir.AtomicOperation):
            site.remove()
        elif isinstance(node, ir.Call):
            return site.keep(arguments=[site.value(node.arguments[0]) + 1]) + 1000
        elif isinstance(node, ir.Store) and site.entry_point:
            with b.if_(b.input(ir.BuiltIn.LocalInvocationIndex) < 4):
                site.keep(value=site.value(node.value) * 2)
        return None

    assert results(ir.rewrite(kernel(), visit)) == [*(2 * (3 * NUMBERS[:4] + 1003)), *NUMBERS[4:]]


def test_a_pointer_is_replaced_by_another_element():
    def mirror(b, site):
        if isinstance(site.node, ir.Access):
            return site.value(site.node.base)[7 - site.value(site.node.index)]
        return None

    assert results(ir.rewrite(kernel(), mirror)) == (3 * NUMBERS + 1).tolist()
    assert "u32(7) - " in ir.dump(ir.rewrite(kernel(), mirror))


def test_old_code_can_call_new_functions_that_call_old_ones():
    module = kernel()
    builder = ir.Builder(module)
    with builder.function("half", {"n": ir.u32}, result=ir.u32) as half:
        builder.return_(half.arguments[0] >> 1)
    with builder.function("twice", {"n": ir.u32}, result=ir.u32) as twice:
        builder.return_(builder.lookup("triple")(builder.lookup("triple")(twice.arguments[0])))

    def visit(b, site):
        if isinstance(site.node, ir.Return) and not site.entry_point:
            site.keep(value=half(site.value(site.node.value)))
        return twice(site.value(site.node.arguments[0])) if isinstance(site.node, ir.Call) else None

    assert results(ir.rewrite(module, visit, builder=builder)) == (3 * (3 * NUMBERS // 2) // 2 + 1).tolist()


def test_an_entry_point_can_be_left_early_with_its_result():
    b = ir.Builder()
    with b.fragment():
        b.output(0, b.input(ir.BuiltIn.Position))

    def visit(b, site):
        if isinstance(site.node, ir.Return):
            with b.if_(b.input(ir.BuiltIn.Position).x < 1):
                b.return_((1, 0, 0, 1))

    rewritten = ir.rewrite(b.finish(), visit)
    assert len(rewritten.entry_points[0].function.arguments) == 1
    assert len(written(rewritten).find(spvfast.Op.Return)) == 2


def test_names_lines_and_precision_follow_their_expressions():
    module = lifted(compiled("void main() { precise float x = reals[ID].x * reals[ID].y; put(x); }"))

    def swap(b, site):
        is_product = isinstance(site.node, ir.Binary) and site.ty is ir.f32
        return site.value(site.node.right) * site.value(site.node.left) if is_product else None

    (product,) = decorated(written(ir.rewrite(module, swap), (1, 5)), Decoration.NoContraction)
    assert product.opcode == spvfast.Op.FMul
    assert "tripled" in names(written(ir.rewrite(kernel(), lambda b, site: None), debug=True))
    b = ir.Builder()
    with b.compute(), b.at("wave.dsl", 12):
        b.barrier()
    with pytest.raises(ValidationError, match=r"entry point 'main' at wave\.dsl:12: the visitor returns 1"):
        ir.rewrite(b.finish(), lambda b, site: 1)


def test_the_deepest_nesting_is_rewritten():
    def visit(b, site):
        if isinstance(site.node, ir.If):
            with site.at_start():
                b.barrier()

    assert len(written(ir.rewrite(lifted(nested_ifs(126)), visit)).find(spvfast.Op.ControlBarrier)) == 126


def calling(b, site):
    return b.lookup("triple")(1) if isinstance(site.node, ir.Literal) else None


@pytest.mark.parametrize(
    ("kind", "visit", "message"),
    [
        (ir.Load, lambda b, site: b.literal(1.5), "the replacement for a Load is f32; it must be u32"),
        (ir.Call, lambda b, site: site.remove(), "the value of this Call is used"),
        (ir.Store, lambda b, site: site.keep(target=1), "a Store has no field 'target'"),
        (ir.Store, lambda b, site: site.keep(value=b.literal(1.5)), "cannot store f32"),
        (ir.Store, lambda b, site: site.at_start().__enter__(), "has no block 0"),
        (ir.Store, lambda b, site: site.value(0), "is not the handle of an expression"),
        (ir.AtomicOperation, lambda b, site: b.output(0, 1.0), "cannot add to an entry point"),
        (ir.Literal, calling, "makes 'triple' recursive"),
    ],
)
def test_a_wrong_visitor_is_told_why(kind, visit, message):
    with pytest.raises(ValidationError, match=message):
        ir.rewrite(kernel(), lambda b, site: visit(b, site) if isinstance(site.node, kind) else None)


def test_the_builder_must_have_opened_the_module():
    with pytest.raises(ValidationError, match="has not opened this module"):
        ir.rewrite(kernel(), lambda b, site: None, builder=ir.Builder(kernel()))


def test_new_code_calls_a_lifted_function_and_leaves_the_original_alone():
    module = lifted(compiled("uint square(uint a) { return a * a + 1; } void main() { put(square(3u)); }"))
    b, count = ir.Builder(module), len(module.global_variables)
    extra = b.storage("extra", ir.u32)
    with b.compute("other"):
        extra.store(b.lookup("square")(b.var(7, ir.u32)))
        b.lookup((0, 0)).results[0, 1] = b.lookup("cursor") + 4
    found = run(written(b.finish(), (1, 5)), {2: np.uint32([0])}, entry_point="other")
    assert (found[2].tolist(), found[0][0, :2].tolist()) == ([50], [0, 4])
    assert (len(module.global_variables), len(module.entry_points)) == (count, 1)


def test_lookup_takes_handles_and_says_what_it_cannot_find():
    module = kernel()
    b = ir.Builder(module)
    assert b.lookup(module.overrides.handles[0]).ty is ir.u32
    assert b.lookup(module.functions.handles[0]).name == "triple"
    b.override("data", ir.u32)
    assert b.finish().overrides[1].id == 1
    for key, message in ("tripel", "did you mean 'triple'"), ("data", "2 things for 'data'"), ((3, 3), "nothing for"):
        with pytest.raises(ValidationError, match=message):
            b.lookup(key)


def test_the_example_counts_the_rounds_of_every_loop(tmp_path):
    script, source, target = ROOT / "examples" / "count_rounds.py", tmp_path / "in.spv", tmp_path / "out.spv"
    code = """uint sum(uint n) { uint total = 0; do total += n; while (--n > 0); return total; }
        void main() { uint i = 0; do put(sum(ID + 1)); while (++i < 3); }"""
    source.write_bytes(compiled(code))
    assert run_python(script, source, target, check=True).stdout.split() == [b"2", b"loops"]
    found = run(target.read_bytes(), {(7, 0): np.zeros(2, np.uint32)})
    assert found[7, 0].tolist() == [3 * sum(range(1, 17)), 3 * 16]
    assert found[0].tolist() == run(source.read_bytes())[0].tolist()
    assert len(script.read_text().splitlines()) < 25
