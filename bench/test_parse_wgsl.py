"""Reading WGSL: other projects' files against naga, and how the time grows."""

import gc
from functools import partial

import pytest

from spvfast import frontend
from tests.frontend.wgsl.suite import texts
from tests.support.webgpu import compile_wgsl


def test_suite(race):
    files = list(texts().values())
    race(
        f"parse_wgsl / naga's create_shader_module, {len(files)} files",
        lambda: [frontend.parse_wgsl(text) for text in files],
        lambda: [compile_wgsl(text) for text in files],
        must=1 / 50,
        rounds=3,
    )


def joined(pattern, count):
    return "".join(pattern.replace("#", str(number)).replace("@@", str(number + 1)) for number in range(count))


SHAPES = {
    "statements": lambda n: f"fn f(v0: f32) {{ {joined('let v@@ = v# * 2 + sin(v#);', n)} }}",
    "one sum": lambda n: f"fn f(a: f32) {{ _ = a {'+ a * 2' * 3 * n}; }}",
    "conditions": lambda n: f"fn f(a: vec2i, i: i32) {{ _ = true {'&& a[i] < 2' * n}; }}",
    "else if": lambda n: f"fn f(a: i32) {{ {joined('if a == # { return; } else ', n)} {{}} }}",
    "functions in reverse": lambda n: joined("fn f#() { g# = 1; f@@(); } var<private> g#: u32;", n) + f"fn f{n}() {{}}",
    "overrides": lambda n: "override a0 = 1;" + joined("override a@@ = a# + 1; var<workgroup> w#: array<u32, a#>;", n),
    "uses of a table": lambda n: f"const t = array({'1,' * n}); fn f(i: u32) {{ {'_ = t[i];' * n} }}",
    "members": lambda n: f"struct S {{ {joined('m#: u32,', n)} }} fn f(s: S) {{ {joined('_ = s.m#;', n)} }}",
    "comments": lambda n: "/* a /* b */ */ // c\n" * 10 * n,
}


@pytest.mark.parametrize("shape", SHAPES)
def test_growth(growth, shape):
    small, large = SHAPES[shape](500), SHAPES[shape](5000)
    # Only the large text would set off a full collection, whose cost depends on all else that this process holds.
    gc.disable()
    try:
        runs = (partial(frontend.parse_wgsl, text) for text in (small, large))
        growth(f"parse_wgsl: ten times the {shape}, without garbage collection", *runs, most=14)
    finally:
        gc.enable()
