"""Whatever loads gives a module that loads again, or a spvfast.Error."""

import contextlib
import random

import pytest

import spvfast
from spvfast import passes
from tests.support import corpus
from tests.support.tools import ROOT, compile_glsl

STEPS = [
    passes.Specialize({0: 1, 3: 2, 4: False}, missing="ignore"),
    passes.Specialize({0: 0, 1: 1, 4: True}, freeze=True, missing="ignore"),
    passes.Specialize(freeze="all"),
    passes.Rebind({0: 2, 1: 3, "other": (5, 5)}, missing="ignore"),
    passes.Relocate({0: 7, "uv": 9}, {1: 8}, missing="ignore"),
    passes.RenameEntryPoint("main", "another", missing="ignore"),
    passes.FlattenDecorations(),
    passes.TrimCapabilities(),
]
BRANCHING = """#version 450
layout(local_size_x_id = 3) in;
layout(constant_id = 0) const int N = 2;
layout(constant_id = 4) const bool ON = true;
layout(constant_id = 5) const float LEVEL = 1.0;
layout(binding = 0) buffer Data { int some[N + 1]; int x; };
void main() {
    while (ON && ++x < 9) switch (N) { case 0: x /= ivec2(N, 1).yx.x; case 2: if (LEVEL > 0.0) break; default: return; }
}"""
CASES = ["rebind-through-decoration-group", "set-spec-constants-of-every-width", "spec-constant-op-literal-operands"]


def damaged(module, rng):
    """Mostly ids swapped for other ids, since other changes seldom load."""
    words = module.words.copy()
    for _ in range(rng.randrange(1, 4)):
        at = rng.randrange(5, len(words))
        if at in module.offsets:
            words[at] = words[at] & 0xFFFF0000 | rng.choice(module.opcodes)
        else:
            words[at] = rng.randrange(1, module.bound) if module.id_mask[at] else rng.choice([0, 1, 2, 64, 2**32 - 1])
    return words


@pytest.mark.parametrize("name", [*CASES, "branching", "mesh.vert"])
def test_damaged_modules(name, rounds=150):
    if name in CASES:
        module = spvfast.loads(corpus.case(name))
    else:
        module = spvfast.loads(
            compile_glsl(BRANCHING) if name == "branching" else (ROOT / f"examples/shaders/{name}.spv").read_bytes()
        )
    rng, results = random.Random(name), []
    for _ in range(rounds):
        words = damaged(module, rng)
        for step in STEPS:
            with contextlib.suppress(spvfast.Error):
                results.append(step(spvfast.loads(words)))
    assert len(results) > rounds
    assert all(spvfast.loads(result.to_bytes()) == result for result in results)
