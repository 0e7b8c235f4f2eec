"""`spvfast harden`, judged by what its output does on lavapipe."""

import numpy as np
import pytest

from tests.frontend.lifting import assembled, assert_same, compiled, optimized, run, shader
from tests.support import spirv_tools
from tests.support.interface import interface
from tests.support.tools import compile_glsl, run_spvfast
from tests.support.vulkan import Storage, draw, run_compute

CANARY = 0x5AFE
STRAYS = """#version 460
    layout(binding = 0) buffer Data { int fixed_size[2]; int after; int tail[]; };
    layout(binding = 1) buffer Other { int far; int near; int zero; int seen[3]; };
    void main() {
        seen[0] = tail[far + 1];
        tail[far] = 1;
        atomicAdd(tail[far + 2], 1);
        fixed_size[near] = 2;
        seen[1] = 7 / zero;
        seen[2] = 7 % zero;
    }"""


def harden(data, *flags):
    result = run_spvfast("harden", "-o", "-", *flags, stdin=data)
    assert (result.returncode, result.stderr) == (0, b"")
    return result.stdout


def stray(data):
    """The shader's descriptor covers five words of twelve."""
    resources = {0: Storage(np.full(12, CANARY, np.int32), size=20), 1: np.int32([4, 2, 0, -1, -1, -1])}
    results = run_compute(data, resources)
    return {index: word for index, word in enumerate(results[0].tolist()) if word != CANARY}, results[1][3:].tolist()


@pytest.mark.parametrize("prepare", [bytes, optimized], ids=["plain", "optimized"])
def test_writes_that_hit_the_canaries_no_longer_do(prepare):
    data = prepare(compile_glsl(STRAYS))
    changed, seen = stray(data)
    assert changed == {2: 2, 7: 1, 9: CANARY + 1}
    assert seen[0] == CANARY
    assert stray(harden(data)) == ({}, [0, 7, 0])


def test_clamping_reaches_the_last_element_instead():
    assert stray(harden(compile_glsl(STRAYS), "--out-of-range", "clamp")) == ({1: 2, 4: 2}, [CANARY, 7, 0])


def test_a_constant_index_past_the_end_is_checked_too():
    declarations = """%pair = OpTypeArray %uint %u2 %Cells = OpTypeStruct %pair %uint
        %to_cells = OpTypePointer Workgroup %Cells %to_cell = OpTypePointer Workgroup %uint
        %cells = OpVariable %to_cells Workgroup"""
    body = """%past = OpAccessChain %to_cell %cells %u0 %u2 OpStore %past %u7
        %next = OpAccessChain %to_cell %cells %u1 %seen = OpLoad %uint %next OpStore %out %seen OpReturn"""
    assert not run_compute(harden(assembled(body, declarations)), {0: np.ones(16, np.uint32)})[0].any()


def test_workgroup_memory_starts_as_zero_and_loops_are_bounded():
    source = "shared uint tile[16]; void main() { uint n = 0; while (n < ID) n += tile[15 - ID] + 1; put(n); }"
    hardened = harden(compiled(source))
    run(compiled("shared uint tile[16]; void main() { tile[ID] = 99; barrier(); put(tile[15 - ID]); }"))
    assert run(hardened)[0][:, 0].tolist() == list(range(16))
    text = spirv_tools.disassemble(hardened)
    assert "loop_bound" in text
    assert "OpControlBarrier" in text


def test_a_sound_shader_keeps_its_results_interface_version_and_names(tmp_path):
    data, source, target = shader("composites.comp"), tmp_path / "in.spv", tmp_path / "out.spv"
    source.write_bytes(data)
    assert run_spvfast("harden", source, "-o", target).returncode == 0
    hardened = target.read_bytes()
    assert_same(run(data), run(hardened))
    assert (interface(hardened), hardened[4:8]) == (interface(data), data[4:8])
    assert b"Results" in hardened


def test_a_triangle_keeps_its_pixels():
    stages = [shader("triangle.vert"), shader("varyings.frag")]
    attributes = {0: np.float32([[-1, -1], [0, 1], [1, -0.5]]), 2: np.eye(3, dtype=np.float32)}
    before = draw(*stages, attributes=attributes)
    assert before["color"].any()
    assert_same(before, draw(*map(harden, stages), attributes=attributes))


def test_what_cannot_be_checked_is_said():
    source = """#extension GL_EXT_nonuniform_qualifier : require
        #extension GL_EXT_buffer_reference : require
        layout(buffer_reference) buffer Far { int far[]; };
        layout(binding = 2) buffer Near { Far address; } all[];
        void main() { put(all[integers[0].x].address.far[ID]); }"""
    result = run_spvfast("harden", "-o", "-", stdin=compiled(source))
    assert result.returncode == 0
    spirv_tools.validate(result.stdout, "vulkan1.2")
    assert b"array of descriptors has no length" in result.stderr
    assert b"device addresses" in result.stderr


def test_an_unsupported_shader_is_one_line_and_no_file(tmp_path):
    source, target = tmp_path / "in.spv", tmp_path / "out.spv"
    source.write_bytes(compiled("layout(points) in; layout(points, max_vertices = 1) out; void main() {}", "geom"))
    result = run_spvfast("harden", source, "-o", target)
    assert result.returncode == 1
    assert result.stderr.decode().count("\n") == 1
    assert "in.spv: entry point 'main': the IR has no execution model Geometry" in result.stderr.decode()
    assert not target.exists()
