"""Our own shaders do the same on lavapipe before and after the round trip."""

import random

import numpy as np
import pytest
from hypothesis import given, settings

from spvfast import backend
from tests.frontend.lifting import SHADERS, assert_same, compiled, optimized, round_trip, run, shader
from tests.support.interface import interface
from tests.support.programs import FEATURES, programs
from tests.support.vulkan import Sampler, StorageImage, TexelBuffer, Texture, Uniform, draw, run_compute

plain_and_optimized = pytest.mark.parametrize("prepare", [bytes, optimized], ids=["plain", "optimized"])


def noise(*shape):
    return np.random.default_rng(shape).random(shape, np.float32)


TEXTURES = {
    2: Texture([noise(4, 4, 4), noise(2, 2, 4)], Sampler("LINEAR", "REPEAT")),
    5: Texture(noise(4, 4, 1), Sampler(compare="LESS"), format="D32_SFLOAT"),
}
OPTIONS = {
    "layouts.comp": {
        "resources": {2: Uniform(noise(64)), 3: noise(128), 4: [noise(40), noise(48)], 5: noise(32)},
        "push_constants": lambda address: np.uint64([0, address(5)]),
    },
    "images.comp": {
        "resources": {
            **TEXTURES,
            3: Texture(noise(3, 4, 4, 4), view="2D_ARRAY"),
            4: Sampler("LINEAR"),
            6: TexelBuffer(noise(16, 4)),
            7: StorageImage(noise(4, 4, 4)),
            8: StorageImage(np.full((4, 4, 1), 5, np.int32)),
            9: Texture(noise(6, 2, 2, 4), Sampler(), view="CUBE"),
            10: [Texture(noise(size, 2, 4), Sampler()) for size in (2, 3)],
        }
    },
}


@plain_and_optimized
@pytest.mark.parametrize("name", sorted(path.name for path in SHADERS.glob("*.comp")))
def test_a_compute_shader_gives_the_same_buffers(name, prepare):
    data, options = prepare(shader(name)), OPTIONS.get(name, {})
    before, lifted = run(data, **options), round_trip(data)
    assert before[0][:, :5].any(axis=1).all(), "every invocation should have written something"
    assert_same(before, run(lifted, **options))
    assert interface(lifted) == interface(data)


@plain_and_optimized
def test_specialization_constants_can_still_be_given(prepare):
    data, values = prepare(shader("specialized.comp")), {0: np.int32(6), 1: np.float32(-3), 2: True}
    before = run(data, specialization=values)
    assert (before[0] != run(data)[0]).any()
    assert_same(before, run(round_trip(data), specialization=values))


def test_a_specialized_workgroup_size_sizes_shared_memory():
    data = compiled("""
        layout(local_size_x_id = 3) in;
        shared uint tile[gl_WorkGroupSize.x * 2];
        void main() { tile[ID * 2] = ID + 1; barrier(); put(tile[tile.length() - 2]); }""")
    results = run(round_trip(data), specialization={3: np.uint32(5)})[0]
    assert results[:, 0].tolist() == [5] * 5 + [0] * 11


@plain_and_optimized
@pytest.mark.parametrize("name", sorted(path.name for path in SHADERS.glob("*.frag")))
def test_a_triangle_keeps_its_pixels(name, prepare):
    stages = [prepare(shader(stage)) for stage in ("triangle.vert", name)]
    attributes = {0: np.float32([[-1, -0.9], [-0.2, 1], [0.9, -0.6]]), 2: noise(3, 3)}
    before = draw(*stages, TEXTURES, attributes=attributes)
    assert 20 < before["color"].any(axis=2).sum() < 200
    lifted = [round_trip(stage) for stage in stages]
    assert_same(before, draw(*lifted, TEXTURES, attributes=attributes))
    assert_same(before, draw(stages[0], lifted[1], TEXTURES, attributes=attributes))
    assert list(map(interface, lifted)) == list(map(interface, stages))


class RandomControlFlow:
    """GLSL that nests every kind of statement and jump, and stirs three variables on the way."""

    def __init__(self, seed):
        self.random, self.counters = random.Random(seed), 0

    def source(self):
        """It is kept small, since lavapipe inlines and unrolls everything, and then takes minutes."""
        helper = f"int f0(int x, inout int y) {{ int z = 1; {self.block(1, 0)} return x ^ z; }}"
        body = "".join(self.statement(3, 1, ("return x + y;",), nests=True) for _ in range(2))
        main = "void main() { int y = integers[ID].y; put(f1(integers[ID].x, y)); put(y); }"
        return f"{helper} int f1(int x, inout int y) {{ int z = 2; {body} put(z); return x; }} {main}"

    def condition(self):
        simple = f"({self.random.choice('xyz')} >> {self.random.randrange(8)} & 1) == 0"
        return self.random.choice([simple, simple, f"{simple} && (z += 3) > x", f"{simple} || ++y < x"])

    def block(self, depth, callees, jumps=("return x + y;",)):
        return " ".join(self.statement(depth, callees, jumps) for _ in range(self.random.randint(1, 2)))

    def statement(self, depth, callees, jumps, nests=False):
        def inner(*more):
            ending = self.random.choice(["", "", self.random.choice(jumps + more)])
            return f"{self.block(depth - 1, callees, jumps + more)} {ending}"

        a, b, c = self.random.sample("xyz", 3)
        self.counters += 1
        i, choice = f"i{self.counters}", self.random.randrange(4 * nests, 10 if depth else 4)
        if choice < 4:
            return [
                f"{a} = {a} * 31 + {b};",
                f"{{ int t = {a}; {a} = {b}; {b} = t + 1; }}",
                f"if ({self.condition()}) {self.random.choice(jumps)}",
                f"{a} += f{self.random.randrange(callees)}({b}, {c});" if callees else f"{a} ^= {c} >> 3;",
            ][choice]
        if choice < 6:
            return f"if ({self.condition()}) {{ {inner()} }}" + (f" else {{ {inner()} }}" if choice == 5 else "")
        if choice < 8:
            labels = self.random.sample(["case 0:", "case 1:", "case 2: case 4:", "default:"], 3)
            return f"switch ({a} & 7) {{ {' '.join(f'{label} {inner(*BREAK)}' for label in labels)} }}"
        body = inner(*BREAK, "continue;")
        if choice == 8:
            return f"for (int {i} = {a} & 3; {i} < 4; {i}++, {b} += {c}) {{ {body} }}"
        return f"{{ int {i} = 0; do {{ {body} }} while (++{i} < (ID & 3) && ({self.condition()})); }}"


BREAK = ("break;", "break;")


@pytest.mark.parametrize("seed", range(8))
def test_random_control_flow_gives_the_same_buffers(seed):
    data = compiled(RandomControlFlow(seed).source())
    before = run(data)
    assert_same(before, run(round_trip(data)))
    assert_same(before, run(round_trip(optimized(data))))


@settings(max_examples=5)
@given(programs(FEATURES, policy="Unchecked"))
def test_what_the_writer_made_of_a_generated_program_lifts_to_the_same_program(program):
    written = backend.write(program.module, program.options(version=(1, 5)))
    lifted, constants = round_trip(written.to_bytes()), program.push_constants
    program.check(run_compute(lifted, program.resources, push_constants=constants, specialization=program.overrides))
