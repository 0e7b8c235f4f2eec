"""Modules made from nodes by hand, as a front end makes them."""

from dataclasses import replace

import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

from examples.ir import bindless, cooperative_matmul, pointer_argument, reduce, triangle
from spvfast import Error, LimitError, ValidationError, backend, ir
from spvfast.ir import Emit, f32, i32, u32
from tests.support import spirv_tools

COMPUTE, FRAGMENT, VERTEX = ir.ShaderStage.Compute, ir.ShaderStage.Fragment, ir.ShaderStage.Vertex
FLAT = ir.Interpolation.Flat


class Parts:
    """A function's arenas: 0 points to a local f32, 1 loads it, 2 doubles that, 3 is true, 4 is an i32, 5 a Result."""

    def __init__(self):
        self.module, self.function = ir.Module(), ir.Function("shade")
        add = self.add = self.function.expressions.append
        self.place = add(ir.LocalRef(self.function.local_variables.append(ir.LocalVariable("x", f32))))
        self.load = add(ir.Load(self.place))
        self.sum = add(ir.Binary(ir.BinaryOperator.Add, self.load, self.load))
        self.true, self.one, self.result = (
            add(ir.Literal(ir.bool_, True)),
            add(ir.Literal(i32, 1)),
            add(ir.Result(ir.bool_)),
        )
        self.store = ir.Store(self.place, self.sum)

    def validate(self, body):
        self.module.functions.append(replace(self.function, body=body))
        return ir.validate(self.module)

    def only(self, node):
        handle = self.add(node)
        return [Emit(0, 5), Emit(handle, handle + 1)]

    def switch(self, *cases):
        return [ir.Switch(self.one, [ir.SwitchCase(value, (), falls) for value, falls in cases])]


@pytest.mark.parametrize(
    ("body", "message"),
    [
        (lambda p: [p.store], r"Store statement: expression 2 \(Binary\) is out of scope: no Emit"),
        (lambda p: [Emit(2, 3)], r"expression 2 \(Binary\): expression 1 \(Load\) is out of scope"),
        (lambda p: [ir.If(p.true, [Emit(1, 3)]), p.store], "its block has ended"),
        (lambda p: [ir.If(p.true, [Emit(1, 3)], [p.store])], "its block has ended"),
        (lambda p: [ir.Loop([ir.If(p.true, [ir.Continue()]), Emit(1, 3)], [p.store])], "a Continue can skip it"),
        (lambda p: [ir.Loop([ir.Break(), Emit(1, 3)], [p.store])], "out of scope"),
        (lambda p: [Emit(1, 3), Emit(2, 3)], "emitted twice"),
        (lambda p: [Emit(5, 6)], "a Result cannot be emitted"),
        (lambda p: [Emit(0, 99)], "not a range within"),
        (lambda p: [ir.If(p.result, ())], "out of scope"),
        (lambda p: [ir.SubgroupElect(p.result)] * 2, "already belongs to another statement"),
        (lambda p: [ir.SubgroupBallot(None, p.result)], "the result is bool; it must be vec4<u32>"),
        (lambda p: [ir.SubgroupElect(p.true)], "not the handle of a Result"),
        (lambda p: [Emit(1, 3), Parts().store], "not the handle of an expression of this function"),
        (lambda p: [ir.If(3, ())], "the operand 3 is not the handle"),
        (lambda p: p.only(ir.Load(Parts().place)), r"expression 6 \(Load\): the operand 0 is not the handle"),
        (lambda p: p.only(ir.LocalRef(Parts().function.local_variables.handles[0])), "local of this function"),
        (lambda p: p.only(ir.GlobalRef(0)), "global of this module"),
        (lambda p: p.only(ir.ArgumentRef(0)), "no argument 0"),
        (lambda p: p.only(ir.Literal(f32, 0.1)), "not exactly a value of f32"),
        (
            lambda p: p.only(ir.Select(p.true, p.load, p.one)),
            r"expression 6 \(Select\): accept is f32 but reject is i32",
        ),
        (lambda p: p.only(ir.Binary("+", p.load, p.load)), "must be of type BinaryOperator"),
        (lambda p: p.only(ir.Binary([], p.load, p.load)), "is malformed"),
        (lambda p: p.only("load"), "'load' is not an expression"),
        (lambda p: [p.true], "is not a statement"),
        (lambda p: [ir.SourceLine("a.dsl", 4), ir.If(p.one, ())], "If statement at a.dsl:4: the condition is i32"),
        (lambda p: [ir.Break()], "must be in a switch, or in the body of a loop"),
        (lambda p: [ir.Loop((), [ir.Continue()])], "not its continuing block"),
        (lambda p: [ir.Loop((), [ir.Loop([ir.Return()])])], "cannot be in the continuing block"),
        (lambda p: [ir.Return(p.one)], "returns i32, but the function's result is nothing"),
        (lambda p: p.switch((1, False)), "no default"),
        (lambda p: p.switch((1, False), (1, False), (None, False)), "the case 1 appears twice"),
        (lambda p: p.switch((2**31, False), (None, False)), "not a value of the selector's type"),
        (lambda p: p.switch((None, True)), "no case to fall through to"),
    ],
)
def test_ill_formed_bodies(body, message):
    parts = Parts()
    with pytest.raises(ValidationError, match=f"^function 'shade', .*{message}|^function 'shade', {message}"):
        parts.validate(body(parts))


def test_continuing_sees_what_comes_before_any_continue():
    p = Parts()
    info = p.validate([ir.Loop([Emit(1, 3), ir.If(p.true, [ir.Continue()])], [p.store], p.true)])
    assert info.functions[0].use_counts == [2, 2, 1, 2, 0, 0]


def test_recursion():
    functions = ir.Arena([ir.Function("again")])
    handle = functions.handles[0]
    module = ir.Module(functions=functions.copy({handle: ir.Function("again", body=[ir.Call(handle)])}))
    with pytest.raises(ValidationError, match="there can be no recursion"):
        ir.validate(module)


def test_deep_nesting_is_a_limit_error():
    body = ()
    for _ in range(5000):
        body = (ir.Block(body),)
    with pytest.raises(LimitError, match="nested more than 127"):
        Parts().validate(body)


def test_a_deep_call_chain():
    module, body = ir.Module(), [ir.Kill()]
    for _ in range(5000):
        body = [ir.Call(module.functions.append(ir.Function(body=body)))]
    module.entry_points.append(ir.EntryPoint("main", VERTEX, ir.Function(body=body)))
    with pytest.raises(ValidationError, match=r"entry point 'main': Kill .* only for the fragment stage"):
        ir.validate(module)


def test_the_answer_is_kept_until_the_module_grows():
    module = reduce.build()
    assert ir.validate(module) is ir.validate(module)
    module.entry_points.append(module.entry_points[0])
    with pytest.raises(ValidationError, match="another of that name and stage"):
        ir.validate(module)


def test_remembered_types_do_not_outlive_what_they_came_from():
    module = reduce.build()
    handle, variable = next(module.global_variables.items())
    changed = module.global_variables.copy({handle: replace(variable, ty=ir.Array(f32))})
    with pytest.raises(ValidationError, match="cannot store f32 in a place that holds u32"):
        ir.validate(replace(module, global_variables=changed))
    ir.validate(replace(module))


@pytest.mark.parametrize(
    ("stage", "inputs", "message"),
    [
        (FRAGMENT, [(f32, None)], "needs a BuiltIn or a Location"),
        (FRAGMENT, [(u32, ir.Location(0))], "must be Flat"),
        (FRAGMENT, [(ir.bool_, ir.Location(0, FLAT))], "cannot have a location"),
        (VERTEX, [(ir.mat3x3f, ir.Location(0)), (f32, ir.Location(2, component=3))], "location 2 is already taken"),
        (VERTEX, [(ir.Vector(3, ir.f64), ir.Location(0)), (f32, ir.Location(1))], "location 1 is already taken"),
        (VERTEX, [(ir.vec2f, ir.Location(0, component=3))], "does not fit"),
        (VERTEX, [(f32, ir.Location(0, blend_src=1))], "only for a fragment output"),
        (VERTEX, [(f32, ir.BuiltIn.VertexIndex)], "is f32; it must be u32 or i32"),
        (VERTEX, [(u32, ir.BuiltIn.VertexIndex)] * 2, "bound twice"),
        (COMPUTE, [(f32, ir.Location(0))], "has no locations"),
    ],
)
def test_ill_formed_interfaces(stage, inputs, message):
    function = ir.Function(arguments=[ir.FunctionArgument("it", *item) for item in inputs])
    with pytest.raises(ValidationError, match=f"entry point 'main': the input 'it': .*{message}"):
        ir.validate(ir.Module(entry_points=ir.Arena([ir.EntryPoint("main", stage, function)])))


@pytest.mark.parametrize(
    ("space", "ty", "fields", "message"),
    [
        ("Storage", f32, {}, "needs a ResourceBinding"),
        ("Private", f32, {"binding": ir.ResourceBinding(0, 0)}, "has no binding"),
        ("Private", ir.Atomic(u32), {}, "cannot be atomic<u32>"),
        ("WorkGroup", ir.Array(f32), {}, "cannot be array<f32>"),
        ("Handle", f32, {}, "cannot be f32"),
        ("Function", f32, {}, "cannot be f32"),
        ("Private", f32, {"init": ir.Literal(i32, 1)}, "the initial value is i32"),
        ("WorkGroup", i32, {"init": ir.Literal(i32, 1)}, "only a Private global"),
        ("Private", ir.Pointer.forward(), {}, "never given its struct"),
        ("Private", ir.Pointer(ir.bool_), {}, "holds a bool"),
        ("Private", ir.Array(f32, ir.Pending(ir.Arena([None]).handles[0])), {}, "not the handle of any override"),
        ("Handle", ir.Image(image_class=ir.ImageClass.Subpass), {"binding": ir.ResourceBinding(0, 0)}, "attachment"),
    ],
)
def test_ill_formed_globals(space, ty, fields, message):
    with pytest.raises(ValidationError, match=message):
        ir.validate(
            ir.Module(global_variables=ir.Arena([ir.GlobalVariable("g", ir.AddressSpace[space], ty, **fields)]))
        )


def test_uses_follow_calls_and_pointer_arguments():
    b = ir.Builder()
    read, written, sized, _ = (b.storage(name, ir.Array(u32)) for name in ("read", "written", "sized", "unused"))
    with b.function("copy", {"to": ir.Pointer(u32, ir.AddressSpace.Storage)}) as copy:
        copy.arguments[0].store(read[0])
    with b.compute():
        copy(written[sized.size])
    info = ir.validate(b.finish())
    assert info.functions[0].argument_uses == [ir.Use.WRITE]
    assert info.entry_points[0].global_uses == {0: ir.Use.READ, 1: ir.Use.WRITE, 2: ir.Use.QUERY}


def test_uniformity():
    b = ir.Builder()
    fixed, table = b.uniform("fixed", u32), b.storage("table", ir.Array(u32), access=ir.StorageAccess.LOAD)
    changing = b.storage("changing", ir.Array(u32))
    with b.compute():
        group, lane = b.input(ir.BuiltIn.WorkGroupId).x, b.input(ir.BuiltIn.LocalInvocationIndex)
        uniform = [value.handle for value in (fixed + 1, group, table[group], changing.size)]
        varying = [value.handle for value in (lane + fixed, table[lane], changing[0], b.var(u32).load())]
    non_uniform = ir.validate(b.finish()).entry_points[0].non_uniform
    assert [non_uniform[handle] for handle in uniform + varying] == [False] * 4 + [True] * 4


def mutated(draw, thing, junk):
    """`thing` with one field, at any depth, replaced."""
    if isinstance(thing, ir.Arena) and len(thing):
        handle = draw(st.sampled_from(thing.handles))
        return thing.copy({handle: mutated(draw, thing[handle], junk + thing.handles[:3] + thing.values[:3])})
    if type(thing) is tuple and thing:
        index = draw(st.integers(0, len(thing) - 1))
        return (*thing[:index], mutated(draw, thing[index], junk + list(thing)), *thing[index + 1 :])
    names = [] if isinstance(thing, ir.Type) else list(getattr(thing, "__match_args__", []))
    if isinstance(thing, ir.Function):
        junk, names = junk + thing.expressions.handles, names + ["body", "expressions"] * 6
    names += ["entry_points"] * 12 * isinstance(thing, ir.Module) + ["function"] * 12 * isinstance(thing, ir.EntryPoint)
    if not names or draw(st.integers(0, 19)) == 19:
        return draw(st.sampled_from(junk))
    name = draw(st.sampled_from(names))
    return replace(thing, **{name: mutated(draw, getattr(thing, name), junk)})


EXAMPLES = [example.build() for example in (bindless, cooperative_matmul, pointer_argument, reduce, triangle)]
JUNK = [None, -1, 0, 1, 10**6, 1.5, "x", (), [], f32, ir.vec2u, ir.Sampler(), ir.Break(), ir.Literal(u32, 1)] * 2


@settings(max_examples=500, phases=[Phase.generate])
@given(st.data())
def test_a_damaged_module_is_refused_or_written_validly(data):
    module = mutated(data.draw, data.draw(st.sampled_from(EXAMPLES)), JUNK)
    try:
        binary = backend.write(module, backend.Options(version=(1, 6), debug=True))
    except Error:
        return
    spirv_tools.validate(binary.to_bytes(), "vulkan1.3" if len(module.entry_points) else "spv1.6")


def test_global_uses_are_whole_along_a_long_call_chain():
    b, callee = ir.Builder(), None
    for index in range(100):
        variable = b.private(f"g{index}", ir.u32)
        with b.function(f"f{index}") as function:
            variable.store(1) if index % 2 else b.let("seen", variable)
            callee and callee()
        callee = function
    with b.compute():
        callee()
    info = ir.validate(b.finish())
    for facts, count in (info.entry_points[0], 100), (info.functions[69], 70), (info.functions[9], 10):
        assert facts.global_uses == {index: ir.Use.WRITE if index % 2 else ir.Use.READ for index in range(count)}
