import pytest

from tests.support.corpus import case
from tests.support.tools import ROOT, compile_glsl, run_spvfast
from tests.support.webgpu import compile_wgsl, make_pipelines

FRAGMENT = ROOT / "examples" / "shaders" / "mesh.frag.spv"


def test_prints_the_shader_and_says_where_its_sampler_went():
    result = run_spvfast("wgsl", FRAGMENT)
    compile_wgsl(result.stdout.decode())
    assert b"@group(1) @binding(1) var albedo_sampler: sampler;" in result.stdout
    assert result.stderr.endswith(b"mesh.frag.spv: note: the sampler of 1:0 is at 1:1\n")


def test_a_sampler_goes_where_it_is_told(tmp_path):
    result = run_spvfast("wgsl", "--sampler", "1:0=2:7", "-o", tmp_path / "out.wgsl", stdin=FRAGMENT.read_bytes())
    assert (result.returncode, result.stdout, result.stderr) == (0, b"", b"")
    assert "@group(2) @binding(7) var albedo_sampler" in (tmp_path / "out.wgsl").read_text()


@pytest.mark.parametrize(("move", "code", "cause"), [("1=2", 2, b"SET:BINDING=SET:BINDING"), ("1:0=0:0", 1, b"in use")])
def test_a_bad_place_for_a_sampler(move, code, cause):
    result = run_spvfast("wgsl", FRAGMENT, "--sampler", move)
    assert result.returncode == code
    assert cause in result.stderr


def test_what_wgsl_lacks_is_named_and_nothing_is_written(tmp_path):
    data = compile_glsl("#version 450\nvoid main() { gl_PointSize = 2; }", "vert")
    result = run_spvfast("wgsl", "-o", tmp_path / "out.wgsl", stdin=data)
    assert result.returncode == 1
    assert result.stderr.startswith(b"spvfast: <stdin>: entry point 'main': WGSL has no PointSize output other than 1")
    assert b"--drop-point-size" in result.stderr
    assert not list(tmp_path.iterdir())


def test_the_drop_flags_accept_a_loss():
    body = "precise float x = (gl_VertexIndex - gl_BaseVertex) * 3.0 + 1; gl_Position.x = gl_PointSize = x;"
    data = compile_glsl(f"#version 460\nvoid main() {{ {body} }}", "vert")
    flags = ["--drop-point-size", "--drop-precise", "--drop-base-vertex"]
    make_pipelines(run_spvfast("wgsl", *flags, stdin=data).stdout.decode())
    for flag in flags:
        assert flag.encode() in run_spvfast("wgsl", *set(flags) - {flag}, stdin=data).stderr


def test_a_warning_goes_to_standard_error():
    result = run_spvfast("wgsl", stdin=case("wgsl-device-scope-barrier"))
    assert result.returncode == 0
    assert result.stderr.startswith(b"spvfast: <stdin>: warning: entry point 'main': WGSL's storageBarrier")
