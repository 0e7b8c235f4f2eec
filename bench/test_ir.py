"""Building, validating and writing a shader, against glslang compiling the same one."""

import numpy as np
import pytest

from bench import glslang
from spvfast import backend, ir
from tests.support.vulkan import run_compute

STATEMENTS = 2000


def glsl(statements):
    body = "".join(f"    v = v * c + d[i + {k}u];\n" for k in range(statements))
    return f"""#version 450
layout(local_size_x = 1) in;
layout(binding = 0) buffer Data {{ float d[]; }};
void main() {{
    uint i = gl_GlobalInvocationID.x;
    float c = d[0];
    float v = d[1];
{body}    d[i] = v;
}}
"""


def build(statements, *, in_variable):
    """`v` is a Python name for the latest value, as a generator would have it, or a variable that is stored to."""
    b = ir.Builder()
    d = b.storage("d", ir.Array(ir.f32))
    with b.compute():
        i = b.input(ir.BuiltIn.GlobalInvocationId).x
        c, v = d[0], d[1]
        if in_variable:
            v = b.var(v)
            for k in range(statements):
                v.store(v * c + d[i + k])
        else:
            for k in range(statements):
                v = v * c + d[i + k]
        d[i] = v
    return b.finish()


def compile_ours(statements, *, in_variable=False):
    return backend.write(build(statements, in_variable=in_variable), backend.Options(version=(1, 3))).to_bytes()


@pytest.mark.parametrize("in_variable", [False, True], ids=["values", "variable"])
def test_build_validate_write(race, in_variable):
    source = glsl(STATEMENTS)
    data = np.linspace(0.5, 2, STATEMENTS, dtype=np.float32)
    binaries = compile_ours(STATEMENTS, in_variable=in_variable), glslang.compile_compute(source)
    np.testing.assert_allclose(*(run_compute(binary, {0: data})[0] for binary in binaries), rtol=1e-6)
    race(
        f"IR: build, validate and write 2,000 statements{' on a variable' * in_variable} / glslang",
        lambda: compile_ours(STATEMENTS, in_variable=in_variable),
        lambda: glslang.compile_compute(source),
        must=1 / 3,
    )


def test_growth_of_a_rewrite(growth):
    small, large = build(STATEMENTS, in_variable=True), build(10 * STATEMENTS, in_variable=True)

    def copied(module):
        return ir.dump(ir.rewrite(module, lambda b, site: None))

    growth("IR: rewrite and dump ten times the statements", lambda: copied(small), lambda: copied(large), most=15)


def test_growth(growth):
    growth(
        "IR: ten times the statements", lambda: compile_ours(STATEMENTS), lambda: compile_ours(10 * STATEMENTS), most=12
    )
