"""`ir.dump` shows all of a module, whatever is wrong with it."""

import random
import re
from dataclasses import fields, replace

import pytest

from examples.ir import saxpy
from spvfast import ir
from tests.ir.test_rewrite import modules_of_every_kind

ARENAS = ("global_variables", "entry_points")


def with_function(**contents):
    module = ir.Module()
    module.functions.append(ir.Function("f", **contents))
    return module


def test_a_kernel_reads_as_it_was_built():
    text = re.sub(r"%\d+", "%", ir.dump(saxpy.build()))
    assert "global g1.x: array<f32> (Storage, binding=(0, 0), access=LOAD)" in text
    assert "entry_point(Compute, workgroup_size=(64, 1, 1)) 'main'(a0.GlobalInvocationId: vec3<u32>" in text
    assert "    %: bool = % < %\n    if %:\n" in text
    assert "        %: ptr<Storage, f32> = g2.y[%]\n        Store(%, %)\n" in text


def test_every_expression_and_statement_of_a_valid_module_is_shown():
    for module in modules_of_every_kind():
        text = ir.dump(module)
        assert not re.search("Invalid|Never computed|foreign|: \\? =", text)
        statements = [each for function in module.all_functions() for each in ir.walk(function.body)]
        for kind, pattern in (ir.Store, r"Store\("), (ir.Loop, "loop:"), (ir.If, "if "):
            assert len(re.findall(f"^ +{pattern}", text, re.MULTILINE)) == sum(type(s) is kind for s in statements)


def test_a_wrong_type_shows_where_inference_stopped():
    arena = ir.ExpressionArena()
    one, half = arena.append(ir.Literal(ir.u32, 1)), arena.append(ir.Literal(ir.f32, 0.5))
    fine = arena.append(ir.Unary(ir.UnaryOperator.Negate, half))
    wrong = arena.append(ir.Binary(ir.BinaryOperator.Add, one, fine))
    assert ir.dump(with_function(expressions=arena, body=[ir.Emit(wrong, wrong + 1), ir.Return(9)])).splitlines() == [
        "function f0.f():",
        "    %3: ? = u32(1) + %2",
        "    Return(value=<foreign 9>)",
        "    # Never computed: %2: f32 = -f32(0.5)",
        "",
        "# Invalid: function 'f', expression 3 (Binary): cannot apply + to u32 and f32; they must match",
    ]


def test_nesting_past_every_limit_is_shown():
    body = (ir.Kill(),)
    for _ in range(3000):
        body = (ir.Block(body),)
    assert ir.dump(with_function(body=body)).count("block:") == 3000


def test_a_recursive_struct_is_shown_once():
    link = ir.Pointer.forward()
    link.define(ir.struct("Node", next=link))
    b = ir.Builder()
    b.immediate("head", link)
    assert ir.dump(b.finish()).count("struct s0.Node (8 bytes):\n    m0.next: ptr<PhysicalStorage, s0.Node>\n") == 1


def test_names_stay_text():
    b = ir.Builder()
    b.private("a\x1b[2J\nb", ir.struct("S\x07", x=ir.f32))
    with b.compute(), b.at("f\x1b", 1):
        b.barrier()
    assert all(line.isprintable() for line in ir.dump(b.finish()).splitlines())


def test_no_damage_makes_it_raise():
    generator, junk = random.Random(3), [None, -1, 10**6, "x", 1.5, (None,), [], ir.f32, ir.Kill(), ir.Handle(2)]

    def damaged(item):
        chosen = [field.name for field in fields(item)]
        return replace(item, **{generator.choice(chosen): generator.choice(junk)}) if chosen else None

    def with_damage(arena):
        handle = generator.choice(arena.handles)
        return arena.copy({handle: damaged(arena[handle])})

    module = saxpy.build()
    entry, invalid = module.entry_points[0], 0
    for _ in range(150):
        function = entry.function
        functions = [
            damaged(function),
            replace(function, expressions=with_damage(function.expressions)),
            replace(function, body=[damaged(each) if generator.random() < 0.4 else each for each in function.body]),
        ]
        variants = [replace(module, entry_points=ir.Arena([replace(entry, function=each)])) for each in functions]
        variants += [replace(module, **{name: with_damage(getattr(module, name))}) for name in ARENAS]
        invalid += sum("# Invalid" in ir.dump(variant) for variant in [*variants, damaged(module)])
    assert invalid > 500


def test_it_takes_only_the_ir():
    with pytest.raises(TypeError, match=r"takes an ir\.Module"):
        ir.dump(b"")
