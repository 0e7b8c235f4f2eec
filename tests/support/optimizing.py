"""What the optimiser's tests and benchmarks share: spirv-opt's side of a comparison, and two ubershaders."""

import itertools
import random
from dataclasses import dataclass
from functools import cache

from . import corpus, spirv_tools
from .glsl.ubershader import ubershader
from .tools import compile_glsl

AS_SPIRV_OPT = {"keep_interface": "outputs", "keep_bindings": False, "keep_spec_constants": False}
_SIZED_ARRAY = "layout(set=2,binding=0) uniform Gains { vec4 gains[N_LIGHTS+1]; }; void main(){ color=gains[0];"


@dataclass
class Family:
    binary: bytes
    values: dict
    """By SpecId, the values that it can have."""

    def choices(self, count):
        rng = random.Random(0)
        return [{spec_id: rng.choice(values) for spec_id, values in self.values.items()} for _ in range(count)]

    def all_choices(self):
        return [dict(zip(self.values, row, strict=True)) for row in itertools.product(*self.values.values())]


@cache
def small_family():
    binary = compile_glsl((corpus.CASES / "glsl" / "uber.frag").read_text(), "frag")
    return Family(binary, {n: [False, True] for n in range(1, 6)} | {6: [0, 4], 7: [0, 1], 8: [0, 1, 2]})


@cache
def family_with_a_sized_array():
    """The small one, with an array whose length is a constant. Each variant of it must be checked."""
    source = (corpus.CASES / "glsl" / "uber.frag").read_text().replace("void main(){", _SIZED_ARRAY)
    return Family(compile_glsl(source, "frag"), small_family().values)


@cache
def large_family():
    uber = ubershader()
    return Family(compile_glsl(uber.fragment, "frag"), {uber.spec_ids[name]: it for name, it in uber.values.items()})


def peer_variant(binary, values, *more_flags):
    settings = " ".join(f"{spec_id}:{str(value).lower()}" for spec_id, value in values.items())
    flags = ("--freeze-spec-const", "--fold-spec-const-op-composite", "-O", *more_flags)
    return spirv_tools.optimize(binary, f"--set-spec-const-default-value={settings}", *flags)
