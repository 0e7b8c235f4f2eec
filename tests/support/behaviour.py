"""Whether a rewrite changes what a generated program does on lavapipe.

    for sample in samples(range(10)):
        assert difference(sample, rewrite(sample.binary)) is None, sample

The driver runs in a child process, because a wrong rewrite can make it crash or loop for ever.
"""

import multiprocessing
from dataclasses import dataclass, field
from functools import cache, cached_property, lru_cache

import numpy as np

from spvfast import backend

from . import glsl, lavapipe, programs, spirv_tools
from .tools import compile_glsl
from .vulkan import Sampler, Texture, Uniform, draw, run_compute

_SECONDS_TO_RUN = 60
_NEGATIVE_ZERO = 0x80000000
_COVERING_TRIANGLE = """#version 450
void main() { gl_Position = vec4(gl_VertexIndex == 1 ? 3 : -1, gl_VertexIndex == 2 ? 3 : -1, 0, 1); }"""


@dataclass(frozen=True)
class GlslSample:
    """A generated GLSL program, compiled by glslang with -gVS if it `has_debug_info`."""

    seed: int
    stage: str
    has_debug_info: bool
    source: str = field(repr=False)

    @cached_property
    def binary(self):
        target = "vulkan1.3" if self.seed % 2 else "vulkan1.1"
        return compile_glsl(self.source, self.stage, target, ["-gVS"] if self.has_debug_info else [])

    @property
    def specialization(self):
        """The values that it runs with. Those of a compute shader differ from the defaults."""
        return {0: np.uint32(self.seed), 1: self.seed % 3 > 0, 2: np.int32(6)} if self.stage == "comp" else {}

    def run(self, data):
        rng = np.random.default_rng(self.seed)

        def noise(*shape):
            return rng.integers(0, 2**32, shape, np.uint32) >> rng.choice(np.uint32([0, 0, 24, 30]), shape)

        resources = {
            0: noise(glsl.LANES * (glsl.WORDS + 1) + 1),
            1: np.zeros(glsl.LANES * 256, np.uint32),
            2: Uniform(noise(12)),
            3: Texture(noise(4, 4, 4)),
            4: Sampler(address="REPEAT"),
        }
        if self.stage == "comp":
            results = run_compute(data, resources, specialization=self.specialization)
        else:
            results = draw(_vertex_shader(), data, resources, size=(glsl.SIDE, glsl.SIDE), dtype=np.uint32)
        results[1][results[1] == _NEGATIVE_ZERO] = 0  # It holds floats, and Vulkan does not keep the sign of a zero.
        return {key: results[key] for key in (0, 1, "color") if key in results}


@dataclass(frozen=True)
class IrSample:
    """A program of the IR's generator, written by our back end."""

    seed: int
    has_debug_info: bool

    @cached_property
    def binary(self):
        program = _ir_program(self.seed)
        return backend.write(
            program.module, program.options(version=(1, 3 + self.seed % 4), debug=self.has_debug_info)
        ).to_bytes()

    @property
    def specialization(self):
        return _ir_program(self.seed).overrides

    def run(self, data):
        program = _ir_program(self.seed)
        options = {"push_constants": program.push_constants, "specialization": program.overrides}
        results = run_compute(data, program.resources, **options)
        return {binding: results[binding] for binding in program.expected}


@lru_cache(1)
def _ir_program(seed):
    return programs.generate(seed, 1 + seed % 2, share=0.3)


@cache
def _vertex_shader():
    return compile_glsl(_COVERING_TRIANGLE, "vert")


def sample(number):
    """Of each five numbers, two give a GLSL compute shader, two a fragment shader and one a program of the IR."""
    kind, has_debug_info = ("comp", "frag", "comp", "frag", "ir")[number % 5], number % 3 == 1
    if kind == "ir":
        return IrSample(number, has_debug_info)
    # Now and then glslang writes an invalid module, and another program takes its place.
    candidates = (GlslSample(number, kind, has_debug_info, glsl.program(number + (n << 32), kind)) for n in range(3))
    return next(it for it in candidates if spirv_tools.validation_error(it.binary, "vulkan1.3") is None)


def samples(numbers):
    return map(sample, numbers)


def _serve(connection):
    while True:
        try:
            sample, data = connection.recv()
        except EOFError:
            return
        try:
            connection.send(sample.run(data))
        except Exception as error:  # The validator or the driver refuses the module.
            connection.send(f"{type(error).__name__}: {error}")


@cache
def _driver():
    lavapipe.binding()  # Skip the test here if there is no driver.
    context = multiprocessing.get_context("spawn")
    ours, theirs = context.Pipe()
    process = context.Process(target=_serve, args=(theirs,), daemon=True)
    process.start()
    theirs.close()
    return process, ours


@lru_cache(64)
def outcome(sample, data):
    """The buffers and pixels that `data` gives on the sample's inputs, or a sentence that says why it gave none."""
    process, connection = _driver()
    connection.send((sample, data))
    try:
        if connection.poll(_SECONDS_TO_RUN):
            return connection.recv()
        failure = f"it ran for more than {_SECONDS_TO_RUN} seconds"
    except EOFError:
        failure = "the driver crashed"
    process.kill()
    process.join()
    _driver.cache_clear()
    return failure


def difference(sample, rewritten):
    """How `rewritten` is invalid or behaves differently from the sample's own binary. None if it does the same."""
    before, after = outcome(sample, sample.binary), outcome(sample, bytes(rewritten))
    assert isinstance(before, dict), f"{sample} itself does not run: {before}"
    if isinstance(after, str):
        return after
    for key, expected in before.items():
        if (wrong := np.flatnonzero(expected != after[key])).size:
            first = wrong[0]
            found = f"[{first}] is {after[key].flat[first]}, not {expected.flat[first]}"
            return f"{wrong.size} items of resource {key!r} differ: {found}"
    return None
