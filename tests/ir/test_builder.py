import copy
import gc
import pickle
from contextlib import ExitStack

import numpy as np
import pytest

from spvfast import LimitError, ValidationError, backend, ir
from spvfast.ir import Array, f32, i32, u32
from tests.support import spirv_tools
from tests.support.vulkan import draw, run_compute

FUNCTION = ir.AddressSpace.Function


def kernel(values, ty=i32):
    """Run the decorated function as a compute shader over a buffer of `values`, and give the buffer as a list."""

    def run(body):
        b = ir.Builder()
        buffer = b.storage("buffer", Array(ty))
        with b.compute():
            body(b, buffer)
        return run_compute(
            backend.write(b.finish()), {0: np.asarray(values, np.float32 if f32 in ty.scalars else np.int32)}
        )[0].tolist()

    return run


def test_indexing_reads_at_once_so_a_swap_works():
    @kernel([[1, 2], [3, 4]], ir.vec2i)
    def result(b, d):
        d[0], d[1] = d[1], d[0]

    assert result == [[3, 4], [1, 2]]


def test_variables_are_read_at_each_use_and_loads_are_copies():
    @kernel([0] * 4)
    def result(b, d):
        v = b.var([1, 2], Array(i32, 2))
        alias, loaded = copy.copy(v), v.load()
        v[0] += 10
        count = b.var(5)
        before = b.let("before", count)
        count *= 3
        d[0], d[1], d[2], d[3] = alias[0], loaded[0], before, count

    assert result == [11, 1, 5, 15]


def test_components_and_swizzles_can_be_assigned():
    @kernel([[1, 2, 3, 4]] * 3, ir.vec4f)
    def result(b, d):
        d[0].zx = d[0].xy * 10
        d[1].a += 0.5
        d[1].rg = 7
        x, y, *_ = d[2]
        d[2] = b.vec(np.float32(2) * y, -x, abs(d[2].zw - (4, 9)))

    assert result == [[20, 2, 10, 4], [7, 7, 3, 4.5], [4, -1, 1, 5]]


def test_python_numbers_take_the_type_beside_them():
    @kernel([3] * 5, f32)
    def result(b, d):
        d[0] = 1 - d[0] / 2
        d[1] = b.clamp(7, 0, d[1])
        d[2] = b.select(d[2] > 2, 1, d[2]) + b.sqrt(4)
        d[3] = b.step(4, b.vec(d[3], 5)) @ (10, 100)
        d[4] = (7 // d[4].astype(u32) << 2).astype(f32)

    assert result == [-0.5, 3, 3, 100, 8]


def test_structs_are_made_by_position_or_name():
    pair = ir.struct("Pair", size=i32, load=i32)

    @kernel([[0, 0]] * 2, pair)
    def result(b, d):
        d[0] = b.make(pair, load=2, size=1)
        d[1] = (d[0]["load"], d[0].size)

    assert result == [[1, 2], [2, 1]]


def test_a_member_named_handle_is_the_member():
    @kernel([[1, 0], [40, 0]], ir.struct("Slot", handle=i32, size=i32))
    def result(b, d):
        d[0].size = d[d[0].handle].handle + b.let("slot", d[0]).handle

    assert result == [[1, 41], [40, 0]]


def test_matrices_take_python_vectors_and_scalar_divisors():
    @kernel([[1, 2], [3, 4]], ir.Vector(np.int64(2), f32))
    def result(b, d):
        matrix = b.make(ir.Matrix(np.int64(2), 2), d[0], +d[1])
        d[0], d[1] = np.array([10, 1]) @ matrix, (matrix / 2)[1]

    assert result == [[12, 34], [1.5, 2]]


@pytest.mark.parametrize("bounds", [(4,), (2, 9, 3), (5, 0, -2), (3, -3, -1), (2, 2), (2**31 - 4, 2**31 - 1, 2)])
@pytest.mark.parametrize("computed", [False, True])
def test_for_range_counts_as_python_does(bounds, computed):
    expected = list(range(*bounds))

    @kernel([bounds[0]] + [-9] * 7)
    def result(b, d):
        count = b.var(1)
        with b.for_range(d[0] if computed else bounds[0], *bounds[1:]) as i:
            d[count] = i.astype(i32)
            count += 1
            b.break_if(count == 8)

    assert result[1:] == expected + [-9] * (7 - len(expected))


def test_a_variable_in_a_loop_starts_again_each_round():
    @kernel([0] * 3)
    def result(b, d):
        with b.for_range(3) as i:
            zero, five = b.var(i32), b.var(5)
            zero += 1
            five += 1
            d[i] = zero + five

    assert result == [7, 7, 7]


def test_branches_and_switch():
    @kernel([0, 1, 2, 3, 4, 5])
    def result(b, d):
        with b.for_range(d.size) as i:
            with b.switch(d[i]):
                with b.case(0, 1):
                    b.continue_()
                with b.case(2, fall_through=True):
                    d[i] += 10
                with b.default():
                    d[i] += 100
            with b.if_(d[i] == 103):
                d[i] = 104
            with b.elif_(d[i] == 104):
                d[i] = -1
            with b.else_():
                d[i] *= 2

    assert result == [0, 1, 224, 104, -1, 210]


def test_a_linked_list_is_followed_by_address():
    link = ir.Pointer.forward()
    link.define(ir.struct("Node", value=u32, next=link))
    b = ir.Builder()
    head = b.immediate("head", link)
    with b.compute():
        first, total = head.load(), b.var(0, u32)
        first.next = (first.bitcast(ir.u64) + 32).bitcast(link)
        first.next.next = (first.bitcast(ir.u64) + 16).bitcast(link)
        first.next.next.next = first
        node = b.var(first)
        with b.while_(lambda: node.value != 0):
            total += node.value
            node.store(node.next)
        b.address_of(first.value).store(total)
    nodes = np.uint64([[5, 0], [0, 0], [7, 0]])
    out = run_compute(backend.write(b.finish()), {0: nodes}, push_constants=lambda address: np.uint64(address(0)))
    assert out[0][:, 0].tolist() == [12, 0, 7]


def test_outputs_are_sent_at_every_return():
    b = ir.Builder()
    with b.vertex():
        corners = b.literal([(-1, -1, 0, 1), (3, -1, 0, 1), (-1, 3, 0, 1)], Array(ir.vec4f, 3))
        b.output(ir.BuiltIn.Position, corners[b.input(ir.BuiltIn.VertexIndex)])
        b.output(0, 2)
    with b.fragment():
        x = b.input(ir.BuiltIn.Position).x
        color = b.output(0, (1.0, 1.0, 1.0, 1.0))
        with b.if_(x < 1):
            b.return_()
        with b.if_(x > 2):
            b.discard()
        color *= b.input(0, i32).astype(f32)
    module = backend.write(b.finish())
    assert draw(module, module, size=(3, 1))["color"][0, :, 0].tolist() == [1, 2, 0]


def test_bindings_are_the_lowest_free():
    b = ir.Builder()
    b.storage("a", f32, binding=1)
    b.uniform("b", f32)
    b.resource("c", ir.Sampler())
    b.storage("d", f32, group=2)
    bindings = [(variable.binding.group, variable.binding.binding) for variable in b.finish().global_variables]
    assert bindings == [(0, 1), (0, 0), (0, 2), (2, 0)]


def test_at_points_errors_and_lines_at_the_users_source():
    b = ir.Builder()
    out = b.storage("out", f32)
    b.at("wave.dsl", 3)
    with b.compute():
        with b.at("wave.dsl", 9, 4):
            with pytest.raises(ValidationError, match=r"^entry point 'main' at wave\.dsl:9:4: cannot store i32"):
                out.store(b.literal(1))
            out.store(1.0)
        out.store(2.0)
    text = spirv_tools.disassemble(backend.write(b.finish(), backend.Options(debug=True)).to_bytes())
    lines = [line.split() for line in text.splitlines()]
    before_stores = [
        [words[2:] for words in lines[:i] if words[0] == "OpLine"][-1]
        for i, words in enumerate(lines)
        if words[0] == "OpStore"
    ]
    assert before_stores == [["9", "4"], ["3", "0"]]
    assert 'OpString "wave.dsl"' in text


def test_errors_found_at_the_end_have_the_place_too():
    b = ir.Builder()
    with b.compute():
        b.at("wave.dsl", 12)
        b.ddx(b.var(f32))
    with pytest.raises(ValidationError, match=r"a derivative .* at wave\.dsl:12\) is only for the fragment stage"):
        b.finish()


class Shader:
    """A builder in the middle of a compute entry point, with one of everything to misuse."""

    def __init__(self, stack):
        b = self.b = ir.Builder()
        self.buffer = b.storage("buffer", Array(f32))
        self.source = b.storage("source", Array(u32), access=ir.StorageAccess.LOAD)
        self.sink = b.storage("sink", Array(u32), access=ir.StorageAccess.STORE)
        self.light = b.uniform("light", ir.struct("Light", color=ir.vec3f, power=f32))
        self.texture, self.sampler = b.resource("texture", ir.Image()), b.resource("sampler", ir.Sampler())
        self.video = b.resource("video", ir.Image(image_class=ir.ImageClass.External))
        with b.function("swap", dict.fromkeys("xy", ir.Pointer(f32, FUNCTION))) as self.swap:
            self.swap.arguments[0].store(self.swap.arguments[1])
        stack.enter_context(b.compute())
        self.x, self.n, self.pair = b.var(f32).load(), b.var(i32).load(), b.var(Array(f32, 2))
        self.v3, self.v4 = b.var(ir.vec3f).load(), b.var(ir.vec4f).load()

    def tile(self, columns, rows, role, scalar=f32):
        return self.b.zero(ir.CooperativeMatrix(columns, rows, scalar, ir.CooperativeRole[role]))

    def ended(self):
        with self.b.block():
            return self.x + 1


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda s: s.x + s.n, r"cannot apply \+ to f32 and i32"),
        (lambda s: s.v3 * s.v4, r"vec3<f32> and vec4<f32>"),
        (lambda s: s.b.zero(ir.mat4x4f) @ s.v3, r"mat4x4<f32> and vec3<f32>; the columns"),
        (lambda s: s.n * 0.5, "float 0.5 cannot be a constant of type i32"),
        (lambda s: s.x & s.x, "takes integers or bools"),
        (lambda s: s.n << s.n, "the count must be u32"),
        (lambda s: s.n // 2, "is for unsigned integers"),
        (lambda s: -s.source[0], "signed integers or floats, not u32"),
        (lambda s: s.x + "1", "str '1'"),
        (lambda s: s.b.select(s.x > 0, s.v3, s.v4), "accept is vec3<f32> but reject is vec4<f32>"),
        (lambda s: s.b.dot(s.v3, s.v4), r"given \(vec3<f32>, vec4<f32>\)"),
        (lambda s: s.b.sin(s.n), "f16 or f32 values, not i32"),
        (lambda s: s.b.math(ir.MathFunction.Min), "takes 2 arguments, not 0"),
        (lambda s: s.b.vec(s.x, s.n), r"vec2<f32> cannot be made from \(f32, i32\)"),
        (lambda s: s.b.vec(s.v4, 1.0), "not 5"),
        (lambda s: s.b.make(s.light.ty, power=1.0), r"needs the members \['color', 'power'\]"),
        (lambda s: s.v3.astype(ir.vec4f), "cannot convert vec3<f32> to vec4<f32>"),
        (lambda s: s.x.bitcast(ir.u64), "cannot bitcast f32 to u64"),
        (lambda s: s.v3.w, "no part 'w'"),
        (lambda s: s.light.colour, "its members are color, power"),
        (lambda s: s.pair[2], "index 2 is out of range for array<f32, 2>"),
        (lambda s: s.pair[-1], "index -1 is out of range"),
        (lambda s: s.pair[s.b.literal(1) + 1], "index 2 is out of range"),
        (lambda s: s.pair[s.x], "the index is f32; it must be i32 or u32"),
        (lambda s: s.pair[0:1], "must be an integer"),
        (lambda s: s.pair[s.n.handle], "the index is the Handle"),
        (lambda s: s.n + s.n.handle, "the Handle .* cannot be used"),
        (lambda s: s.v3 @ np.eye(3), "numpy lists a matrix by rows"),
        (lambda s: s.x[0], "f32 has no parts"),
        (lambda s: list(s.buffer), "no fixed number of parts"),
        (lambda s: s.buffer + 1, "cannot be loaded or stored whole"),
        (lambda s: s.buffer[0].store(s.n), "cannot store i32 in a place that holds f32"),
        (lambda s: s.source[0].store(1), "'source' is read-only"),
        (lambda s: s.sink[0] + 1, "write-only"),
        (lambda s: setattr(s.light, "power", 1.0), "Uniform memory cannot be written"),
        (lambda s: setattr(s.v3 * 2, "x", 1.0), "not a variable"),
        (lambda s: setattr(s.b.var(ir.vec3f), "xx", 1.0), "each component once"),
        (lambda s: bool(s.x > 0), "no truth value"),
        (lambda s: s.ended() + 1, "has ended; pass it out through b.var"),
        (lambda s: s.x + ir.Builder().literal(1.0), "another builder"),
        (lambda s: s.swap(s.pair[0]), "takes 2 arguments, not 1"),
        (lambda s: s.swap(s.pair[0], s.buffer[0]), "ptr<Storage, f32>; it must be ptr<Function, f32>"),
        (lambda s: s.b.atomic_add(s.pair[0], 1), "Storage or WorkGroup memory, not Function"),
        (lambda s: s.b.atomic_max(s.buffer[0], 1), "f32 atomic has no Max"),
        (lambda s: s.b.sample(s.texture, s.v3, sampler=s.sampler), "the coordinate is vec3<f32>; it must be vec2"),
        (lambda s: s.b.sample(s.texture, (0, 0)), "needs a sampler"),
        (lambda s: s.b.sample(s.texture, (0, 0), sampler=s.sampler, level=0, bias=1), "only one of"),
        (lambda s: s.b.sample(s.video, (0, 0), sampler=s.sampler, level=1), "takes no level"),
        (lambda s: s.b.image_load(s.texture, (0, 0), array_index=1), "takes no array_index"),
        (lambda s: s.b.image_store(s.texture, (0, 0), s.v4), "must be a storage image"),
        (lambda s: s.b.subgroup_reduce(ir.SubgroupOperation.Xor, s.x), "integers or bools, not f32"),
        (lambda s: s.b.cooperative_multiply_add(*(s.tile(8, 8, role) for role in "BAC")), "a is coop.* with role A"),
        (lambda s: s.b.cooperative_multiply_add(s.tile(16, 8, "A"), s.tile(8, 8, "B"), s.tile(8, 8, "C")), "M by K"),
        (lambda s: s.b.cooperative_store(s.tile(8, 8, "C"), s.pair[0], 8), "cannot be in Function memory"),
        (lambda s: s.b.cooperative_store(s.tile(8, 8, "C", ir.f16), s.buffer[0], 8), "is f32; it must be f16"),
        (lambda s: s.b.printf("%f and %f, 100%%", s.x), "has 2 conversions, but is given 1"),
        (lambda s: s.b.address_of(s.buffer[0]), "no device address"),
        (lambda s: s.b.if_(s.n).__enter__(), "the condition is i32; it must be bool"),
        (lambda s: s.b.else_().__enter__(), "straight after b.if_"),
        (lambda s: s.b.case(1).__enter__(), "directly in a b.switch"),
        (lambda s: s.b.while_(s.x > 0).__enter__(), "give it a function"),
        (lambda s: s.b.for_range(s.x).__enter__(), "one integer type, not f32"),
        (lambda s: s.b.function("inner").__enter__(), "cannot start inside another function"),
        (lambda s: s.b.break_(), "must be in a loop"),
        (lambda s: s.b.return_(s.x), "give it with b.output"),
        (lambda s: s.b.input(ir.BuiltIn.Position), "can only be a vertex output or fragment input"),
        (lambda s: s.b.uniform("u", Array(f32, 4)), r"global 'u': .* multiple of 16.*UniformStandard would allow"),
        (lambda s: s.b.storage("u", ir.bool_), "holds a bool"),
        (lambda s: s.b.finish(), "after the end"),
    ],
)
def test_a_mistake_raises_at_its_call_and_leaves_the_builder_sound(mistake, message):
    with ExitStack() as stack:
        shader = Shader(stack)
        with pytest.raises(ValidationError, match=message):
            mistake(shader)
    shader.b.finish()


def test_aliased_pointer_arguments_are_refused():
    with ExitStack() as stack:
        shader = Shader(stack)
        shader.b.at("a.dsl", 2)
        shader.swap(shader.pair[0], shader.pair[1])
    with pytest.raises(ValidationError, match=r"a\.dsl:2: arguments 0 and 1 of 'swap' point into the same variable"):
        shader.b.finish()


def test_recursion_is_refused():
    b = ir.Builder()
    with b.function("again") as again, pytest.raises(ValidationError, match="no recursion"):
        again()


def test_hasattr_works_on_values():
    light = ir.Builder().uniform("light", ir.struct("Light", power=f32))
    assert not hasattr(light, "colour")


def test_a_chain_of_100_000_expressions():
    b = ir.Builder()
    out = b.storage("out", u32)
    with b.compute():
        value = step = out.load()
        for _ in range(100_000):
            value = value + step
        out.store(value)
    binary = backend.write(b.finish()).to_bytes()
    assert spirv_tools.disassemble(binary).count("OpIAdd") == 100_000


@pytest.mark.parametrize("kind", ["if_", "loop", "elif_", "switch"])
@pytest.mark.filterwarnings("ignore:.*this loop cannot end")
def test_nesting_works_up_to_the_limit(kind):
    def nest(depth):
        b = ir.Builder()
        out = b.storage("out", u32)
        with b.compute(), ExitStack() as stack:
            for level in range(depth):
                if kind == "elif_":
                    with (b.elif_ if level else b.if_)(out == level):
                        out.store(0)
                elif kind == "switch":
                    stack.enter_context(b.switch(out))
                    stack.enter_context(b.case(level))
                else:
                    stack.enter_context(b.if_(out == level) if kind == "if_" else b.loop())
            out.store(1)
        return b.finish()

    spirv_tools.validate(backend.write(nest(ir.MAX_NESTING)).to_bytes(), "vulkan1.0")
    with pytest.raises(LimitError, match="nested more than 127"):
        nest(ir.MAX_NESTING + 1)


def test_a_module_survives_pickling():
    with ExitStack() as stack:
        shader = Shader(stack)
        shader.buffer[shader.n] = shader.light.power
    module = shader.b.finish()
    assert backend.write(pickle.loads(pickle.dumps(module))) == backend.write(module)


def test_the_garbage_collector_is_left_alone():
    before, b = gc.get_threshold(), ir.Builder()
    with pytest.raises(ValidationError), b.compute():
        backend.write(ir.Module())
        assert gc.isenabled() and gc.get_threshold() == before
        b.break_()
    assert gc.get_threshold() == before
