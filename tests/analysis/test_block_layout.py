"""Sizes and alignments, against the offsets that glslang chooses."""

import itertools
import random

import pytest

import spvfast
from spvfast import Op
from spvfast._native.objects.structure import member_extents
from tests.support.tools import compile_glsl

TYPES = [
    "float",
    "vec2",
    "vec3",
    "vec4",
    "double",
    "dvec3",
    "float16_t",
    "f16vec3",
    "mat2",
    "mat3x2",
    "dmat2x3",
    "Inner",
]
SHADER = """#version 450
#extension GL_EXT_scalar_block_layout : require
#extension GL_EXT_shader_explicit_arithmetic_types : require
struct Inner {{ vec2 a; float16_t b[3]; }};
layout({rules}, binding = 0) buffer Outer {{ {members} }};
void main() {{}}
"""


@pytest.mark.parametrize("rules", ["scalar", "std430", "std140"])
def test_each_member_starts_at_the_first_offset_that_the_rules_allow(rules):
    draw = random.Random(rules)
    members = [
        (draw.choice(["row_major", "column_major"]), draw.choice(TYPES), draw.choice(["", "", "[3]", "[2][2]"]))
        for _ in range(300)
    ]
    text = " ".join(f"layout({order}) {type} m{n}{lengths};" for n, (order, type, lengths) in enumerate(members))
    module = spvfast.loads(compile_glsl(SHADER.format(rules=rules, members=text)))
    extents = member_extents(module, module.find(Op.TypeStruct)[-1].result_id)
    which = 2 + ["scalar", "std430", "std140"].index(rules)
    for (_, type, lengths), (before, after) in zip(members, itertools.pairwise(extents), strict=False):
        end = before[0] + before[1]
        if lengths or "mat" in type or type == "Inner":  # Nothing goes into the padding of these.
            end += -end % before[which]
        if rules != "scalar" or type != "Inner":  # There glslang does use a struct's padding.
            assert after[0] == end + -end % after[which]
