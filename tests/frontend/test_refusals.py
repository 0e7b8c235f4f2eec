"""What cannot be lifted is refused by name, and no module gives any exception but ours."""

import random

import numpy as np
import pytest

import spvfast
from spvfast import LimitError, UnsupportedError, ValidationError, backend, frontend
from tests.frontend.lifting import SHADERS, assembled, compiled, optimized, shader
from tests.support import corpus, spirv_tools


def lift(data):
    return frontend.lift(spvfast.loads(data))


GLSL = {
    "execution model Geometry": ("geom", "layout(points) in; layout(points, max_vertices = 1) out; void main() {}"),
    "capability ShaderClockKHR": (
        "comp",
        "#extension GL_ARB_shader_clock : require\nvoid main() { put(clock2x32ARB().x); }",
    ),
    "InterpolateAtCentroid": (
        "frag",
        "layout(location = 0) in float x; void main() { gl_FragDepth = interpolateAtCentroid(x); }",
    ),
    "capability TransformFeedback": (
        "vert",
        "layout(location = 0, xfb_buffer = 0, xfb_offset = 0) out float x; void main() { x = 1; }",
    ),
    "execution mode PostDepthCoverage": (
        "frag",
        "#extension GL_ARB_post_depth_coverage : require\nlayout(post_depth_coverage) in; void main() {}",
    ),
    "built-in FragSizeEXT": (
        "frag",
        """#extension GL_EXT_fragment_invocation_density : require
        layout(location = 0) out ivec2 x; void main() { x = gl_FragSizeEXT; }""",
    ),
    "WorkgroupMemoryExplicitLayoutKHR": (
        "comp",
        "#extension GL_EXT_shared_memory_block : require\nshared A { int a; }; void main() { put(a); }",
    ),
    "behind a device address": (
        "comp",
        """#extension GL_EXT_buffer_reference : require
        layout(buffer_reference) coherent buffer A { int a; }; layout(push_constant) uniform P { A p; };
        void main() { put(p.a); }""",
    ),
    "Flat on members of a nested or arrayed varying": (
        "frag",
        """layout(location = 0) in A { flat float a; float b; } x[2]; layout(location = 0) out float y;
        void main() { y = x[1].a; }""",
    ),
    "Invariant on BuiltIn.PointSize": ("vert", "invariant gl_PointSize; void main() { gl_PointSize = 2; }"),
}


@pytest.mark.parametrize("feature", GLSL)
def test_a_feature_that_the_ir_lacks_is_named(feature):
    stage, source = GLSL[feature]
    with pytest.raises(UnsupportedError, match=feature):
        lift(compiled(source, stage))


TEST = "%test = OpULessThan %bool %id %u2"
ASSEMBLY = {
    "decoration FPRoundingMode": ["OpReturn", "", "OpDecorate %id FPRoundingMode RTZ"],
    "execution mode DenormFlushToZero": ["OpReturn", "", "OpExecutionMode %main DenormFlushToZero 32"],
    "VariablePointers": [f"{TEST} %p = OpSelect %to_word %test %out %out OpStore %p %id OpReturn"],
    "NaN with the bits 0x7f800001": [
        "%x = OpBitcast %uint %nan OpStore %out %x OpReturn",
        "%nan = OpConstant %float 0x1.000002p+128",
    ],
    "unstructured control flow": [
        f"""{TEST} OpBranchConditional %test %a %b
        %a = OpLabel OpBranch %b
        %b = OpLabel OpBranchConditional %test %a %c
        %c = OpLabel OpReturn"""
    ],
}


@pytest.mark.parametrize("feature", ASSEMBLY)
def test_what_would_change_the_results_if_it_were_dropped_is_named(feature):
    with pytest.raises(UnsupportedError, match=feature):
        lift(assembled(*ASSEMBLY[feature]))


def test_an_unused_type_that_the_ir_lacks_does_no_harm():
    assert lift(assembled("OpReturn", "%event = OpTypeEvent %empty = OpTypeStruct")).entry_points


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("OpStore %out %nothing OpReturn", r"word \d+ \(OpStore\): %\d+ is not defined"),
        ("OpStore %out %out OpReturn", "where u32 is needed"),
        ("OpBranch %u1", "is not a block of this function"),
        ("%r = OpFunctionCall %void %main OpReturn", "is recursive"),
        ("OpNop", "it needs a branch or return"),
    ],
)
def test_an_invalid_module_says_where_and_why(body, message):
    with pytest.raises(ValidationError, match=message):
        lift(assembled(body))


def nested_ifs(depth):
    opening = "".join(
        f"OpSelectionMerge %m{n} None OpBranchConditional %test %a{n} %m{n} %a{n} = OpLabel " for n in range(depth)
    )
    closing = "".join(f"OpBranch %m{n} %m{n} = OpLabel " for n in reversed(range(depth)))
    return assembled(f"{TEST} {opening} OpStore %out %id {closing} OpReturn")


def test_nesting_has_a_limit_that_the_writer_can_reach():
    spirv_tools.validate(backend.write(lift(nested_ifs(126)), backend.Options(version=(1, 3))), "vulkan1.1")
    with pytest.raises(LimitError, match="nested more than 126"):
        lift(nested_ifs(2000))


def test_a_small_module_cannot_spell_a_vast_constant():
    levels = "%t0 = OpTypeVector %uint 2 %c0 = OpConstantComposite %t0 %u1 %u2 " + " ".join(
        f"%t{n + 1} = OpTypeArray %t{n} %u2 %c{n + 1} = OpConstantComposite %t{n + 1} %c{n} %c{n}" for n in range(26)
    )
    with pytest.raises(LimitError, match="scalars"):
        lift(assembled("%x = OpCopyObject %t26 %c26 OpReturn", levels))


@pytest.mark.parametrize("name", corpus.case_names())
def test_each_case_lifts_or_is_refused(name):
    try:
        module = spvfast.loads(corpus.case(name))
        written = backend.write(frontend.lift(module), backend.Options(version=module.version))
    except spvfast.Error as error:
        assert str(error)
    else:
        spirv_tools.validate(written, "vulkan1.3", scalar_layout=True)


def damaged(module, generator):
    """The words of a module with an id, a literal or an opcode changed, or an instruction gone."""
    words, offsets = module.words.copy(), module.offsets
    for _ in range(generator.choice([1, 1, 2, 4])):
        index = generator.randrange(len(offsets) - 1)
        start, stop, choice = int(offsets[index]), int(offsets[index + 1]), generator.random()
        if choice < 0.1:
            words[start:stop] = 1 << 16
        elif choice < 0.3 or stop == start + 1:
            words[start] = (stop - start) << 16 | generator.choice(module.opcodes)
        elif module.id_mask[position := generator.randrange(start + 1, stop)]:
            words[position] = generator.choice([generator.randrange(1, module.bound), int(words[position]) + 1])
        else:
            words[position] = generator.choice([0, 1, 2, 3, 5, 12, 64, 2**31, 2**32 - 1])
    return words.astype(np.uint32)


def test_damaged_modules_are_refused_or_lift_to_valid_ones():
    generator, outcomes = random.Random(9), set()
    for path in sorted(SHADERS.glob("*.[cfv]*")):
        module = spvfast.loads(optimized(shader(path.name))).apply(spvfast.passes.StripDebug())
        for _ in range(12):
            try:
                lifted = frontend.lift(spvfast.loads(damaged(module, generator)))
                written = backend.write(lifted, backend.Options(version=(1, 6)))
            except spvfast.Error as error:
                outcomes.add(type(error))
            else:
                spirv_tools.validate(written, "vulkan1.3", scalar_layout=True)
                outcomes.add(None)
    assert outcomes >= {None, UnsupportedError, ValidationError}
