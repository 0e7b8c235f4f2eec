import numpy as np
import pytest

import spvfast
from tests.support.vulkan import Uniform, run_compute

SCALAR = "EXT_scalar_block_layout"
FIELDS = """
    float first; vec3 direction; int count; float weights[3]; vec3 points[2]; vec2 grid[2][3];
    mat3 rotation; layout(row_major) mat2x3 skew; mat4x2 wide[2]; Light sun; Light lamps[2]; dvec3 far; uint last;
"""
LIGHT = "struct Light { vec3 color; uvec2 flags; float power; };"
# Each GLSL expression, in the order in which `fill` numbers the values.
READS = [
    "first",
    *(f"direction[{i}]" for i in range(3)),
    "count",
    *(f"weights[{i}]" for i in range(3)),
    *(f"points[{i}][{j}]" for i, j in np.ndindex(2, 3)),
    *(f"grid[{i}][{j}][{k}]" for i, j, k in np.ndindex(2, 3, 2)),
    *(f"rotation[{column}][{row}]" for column, row in np.ndindex(3, 3)),
    *(f"skew[{column}][{row}]" for row, column in np.ndindex(3, 2)),
    *(f"wide[{i}][{column}][{row}]" for i, column, row in np.ndindex(2, 4, 2)),
    *(f"sun.{part}" for part in ("color.x", "color.y", "color.z", "flags.x", "flags.y", "power")),
    *(f"lamps[{i}].color[{j}]" for i, j in np.ndindex(2, 3)),
    *(f"lamps[{i}].flags[{j}]" for i, j in np.ndindex(2, 2)),
    *(f"lamps[{i}].power" for i in range(2)),
    *(f"far[{i}]" for i in range(3)),
    "last",
]


def fill(data, start=1):
    """Number every scalar, field by field."""
    if data.dtype.names is None:
        data[...] = np.arange(start, start + data.size).reshape(data.shape)
        return start + data.size
    for name in data.dtype.names:
        start = fill(data[name], start)
    return start


@pytest.mark.parametrize("storage", ["uniform", "buffer", "push"])
@pytest.mark.parametrize("layout", ["std140", "std430", "scalar"])
def test_a_shader_reads_what_was_filled_in_by_name(glsl, layout, storage):
    fields, reads = FIELDS, READS
    block = f"layout(binding = 1, {layout}) {storage}"
    if storage == "push":
        block = f"layout(push_constant, {layout}) uniform"
        fields, reads = "layout(offset = 16) " + FIELDS.partition("vec2 grid")[0], READS[:14]
    copies = "".join(f"results[{i}] = float({read});" for i, read in enumerate(reads))
    facts = glsl(
        f"{LIGHT} {block} In {{ {fields} }}; layout(binding = 0) buffer Out {{ float results[]; }};"
        f"void main() {{ {copies} }}",
        extensions=SCALAR,
    )
    data = np.zeros((), (facts.push_constants or facts.descriptors[1:])[0].dtype)
    assert fill(data) == len(reads) + 1
    results = np.zeros(len(reads), np.float32)
    raw = np.frombuffer(data.tobytes(), np.uint8)
    if storage == "push":
        out = run_compute(facts.module, {0: results}, push_constants=data.tobytes())
    else:
        out = run_compute(facts.module, {0: results, 1: Uniform(raw) if storage == "uniform" else raw})
    assert out[0].tolist() == list(range(1, len(reads) + 1))


@pytest.mark.parametrize("layout", ["std140", "std430", "scalar"])
def test_a_runtime_array_takes_the_length_asked_for(glsl, layout):
    facts = glsl(
        f"""layout(binding = 0, {layout}) buffer B {{ int count; vec3 points[]; }};
        void main() {{ count = points.length(); points[4] = points[1] + points[2]; }}""",
        extensions=SCALAR,
    )
    [buffer] = facts.descriptors
    assert buffer.dtype["points"].shape[0] == 0
    assert buffer.dtype.itemsize == buffer.size == (4 if layout == "scalar" else 16)

    def points(data):
        return data["points"] if layout == "scalar" else data["points"]["value"]

    data = np.zeros((), buffer.dtype_for(5))
    points(data)[1:3] = [[1, 2, 3], [10, 20, 30]]
    out = run_compute(facts.module, {0: np.frombuffer(data.tobytes(), np.uint8)})[0].view(data.dtype)[0]
    assert out["count"] == 5
    assert points(out)[4].tolist() == [11, 22, 33]


def test_only_padded_elements_are_wrapped(glsl):
    [block] = glsl("""struct S { float a; };
        layout(binding = 0) uniform U { mat4 m; vec4 v[2]; vec3 n; float w[2]; mat3 r; S s[2]; };
        void main() {}""").descriptors

    def padded(name, format):
        return {"names": [name], "formats": [format], "itemsize": 16}

    assert block.dtype["m"] == np.dtype(("<f4", (4, 4)))
    assert block.dtype["v"] == np.dtype(("<f4", (2, 4)))
    assert block.dtype["n"] == np.dtype(("<f4", (3,)))
    assert block.dtype["w"] == np.dtype((padded("value", "<f4"), (2,)))
    assert block.dtype["r"] == np.dtype((padded("value", ("<f4", (3,))), (3,)))
    assert block.dtype["s"] == np.dtype((padded("a", "<f4"), (2,)))


def test_numbers_of_every_width(glsl):
    [block] = glsl(
        "layout(binding = 0) buffer B { int8_t a; uint16_t b; float16_t c; int64_t d; bfloat16_t e; }; void main() {}",
        extensions="EXT_shader_explicit_arithmetic_types EXT_bfloat16",
    ).descriptors
    assert [block.dtype[name].str for name in "abcde"] == ["|i1", "<u2", "<f2", "<i8", "<u2"]


def test_unnamed_and_equally_named_members_get_fields_of_their_own(assemble):
    module = assemble("""
        OpMemberName %block 0 "x"  OpMemberName %block 1 "x"  OpMemberName %block 3 "f2"
        OpMemberDecorate %block 0 Offset 0  OpMemberDecorate %block 1 Offset 4
        OpMemberDecorate %block 2 Offset 8  OpMemberDecorate %block 3 Offset 12
        %float = OpTypeFloat 32  %block = OpTypeStruct %float %float %float %float
        %pointer = OpTypePointer PushConstant %block  %push = OpVariable %pointer PushConstant""")
    assert spvfast.reflect(module).push_constants[0].dtype.names == ("x", "f1", "f2_", "f2")


def test_a_length_needs_a_runtime_array(glsl):
    fixed, image, growing = glsl("""layout(binding = 0) buffer A { int a; }; layout(binding = 1) uniform sampler2D s;
        layout(binding = 2) buffer B { int b[]; }; void main() { b[a] = 1; }""").descriptors
    assert image.dtype is image.size is None
    for descriptor, length, message in [
        (fixed, 1, "has no runtime array"),
        (image, 1, "only a buffer"),
        (growing, -1, "cannot have -1 elements"),
        (growing, 1 << 29, "less than 2 GiB"),
    ]:
        with pytest.raises(spvfast.Error, match=message):
            descriptor.dtype_for(length)
