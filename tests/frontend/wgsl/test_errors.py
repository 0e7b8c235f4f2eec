"""Each error says where it is, and what was needed. In these texts, `§` marks the place."""

import pickle

import pytest

import spvfast
from spvfast import frontend
from tests.frontend.wgsl.reading import naga_accepts

GLOBALS = """
@group(0) @binding(0) var picture: texture_2d<f32>;
@group(0) @binding(1) var smoothing: sampler;
@group(0) @binding(2) var<storage> table: array<u32>;
fn bump(p: ptr<function, i32>) { *p += 1; }
"""
IN_A_FUNCTION = {
    "let a = 1 §let b = 2;": "expected `;`, found the reserved word `let`",
    "let §filter = 1;": "expected a name, found the reserved word `filter`",
    "let §__a = 1;": "cannot start with two underscores",
    "§#ifdef A": "WGSL has no preprocessor",
    "§/* /* */": "never closed",
    "let a = §012;": "cannot start with 0",
    "let a = §1e40f;": "out of range for f32",
    "let a = §1h;": "needs `enable f16;`",
    "let a = §lenght(vec2f());": "no function named `lenght`; did you mean `length`?",
    "let a = 1; let §a = 2;": "already declared",
    "let a = 1; §a = 2;": "only a `var`",
    "var v = vec2f(); §v.xy = v;": "a swizzle is a value",
    "§table[0] = 1;": "must be declared `read_write`",
    "var a: f32 = §1i;": "the value of `a` is i32; it must be f32, so convert it with f32(...)",
    "var a = 1u; _ = a §* 0.5;": "u32 and AbstractFloat cannot be brought to one type",
    "_ = vec2(1) §+ vec3(1);": "vec2<AbstractInt> and vec3<AbstractInt>",
    "var a: u32 = §-1;": "-1 is out of range for u32",
    "_ = 0x7fffffffffffffff §+ 1;": "out of range for AbstractInt",
    "_ = 1i §<< 31;": "out of range for i32",
    "var a = 1u; a = a §<< 32;": "must be below 32",
    "_ = 1 §/ 0;": "divided by zero",
    "_ = §sqrt(-1.0);": "undefined",
    "_ = §clamp(1, 2, 0);": "low bound",
    "_ = vec2f().§z;": "a vec2 has no `z`",
    "_ = array(1, 2)[§2];": "index 2 is out of range",
    "_ = §vec3f(1, 2);": "vec3<f32> cannot be made from (f32, f32)",
    "_ = §max(vec2f(), 1.0);": "max is given (vec2<f32>, f32); it needs (vec2<f32>, vec2<f32>)",
    "§sin(1.0);": "must be used",
    "var a = 1; bump(§a);": "the argument `p` of `bump` is i32; it must be ptr<function, i32>",
    "var v = vec2(1); bump(§&v.x);": "has no address",
    "_ = arrayLength(§&table[0]);": "only a runtime-sized array",
    "_ = textureSample(picture, smoothing, §vec3f());": "the coordinates of textureSample is vec3<f32>",
    "_ = §textureLoad(picture, vec2(0));": "needs the level as argument 3",
    "var a = 1; const b = §a;": "known before the shader runs",
    "const_assert §1 > 2;": "is false",
    "if §1 {}": "it must be bool",
    "§break;": "must be in a loop or a switch",
    "loop { continuing { §return; } }": "cannot leave a `continuing` block",
    "§switch 1 { case 1 {} }": "no default",
    "var a: §vec3;": "is written vec3<type>",
    "var §a: atomic<u32>;": "without atomics",
}
AT_MODULE_SCOPE = {
    "const a = b; const b = §a;": "depends on itself",
    "fn f() {} struct §f { a: u32 }": "already declared on line 1",
    "fn f() {} §enable f16;": "before all declarations",
    "fn §f() -> i32 { if true { return 1; } }": "must return i32 on every path",
    "var §a: f32;": "needs an address space",
    "var<storage> §a: f32;": "needs both @group and @binding",
    "@group(0) @binding(0) var<uniform> §a: array<f32, 2>;": "requires uniform_buffer_standard_layout",
    "var<private> a = 1; const b = §a;": "only in a function",
    "struct S { @align(§2) a: f32 }": "it must be from 4",
    "struct S { §@id(1) a: f32 }": "a member cannot have @id",
    "@id(1) override a = 1; §@id(1) override b = 1;": "another override has the id 1",
    "@compute fn §f() {}": "needs @workgroup_size",
    "@vertex fn §f() {}": "must return a @builtin(position)",
    "@fragment fn f(§a: f32) {}": "`a` needs @builtin or @location",
    "@fragment fn f(@builtin(§postion) a: vec4f) {}": "did you mean `position`?",
    "@fragment fn f(@location(0) a: f32, @location(0) §b: f32) {}": "location 0 is already taken",
    "@fragment fn f(@builtin(vertex_index) §a: u32) {}": "can only be a vertex input",
    "fn g() { §_ = dpdx(1.0); } @compute @workgroup_size(1) fn f() { g(); }": "only for the fragment stage",
    "@group(0) @binding(0) var a: sampler; @group(0) @binding(0) var §b: sampler; fn g(s: sampler) {}"
    "@fragment fn f() { _ = textureSample(t, a, 1); _ = textureSample(t, b, 1); }"
    "@group(1) @binding(0) var t: texture_1d<f32>;": "which have one binding",
}
CASES = {f"{GLOBALS}fn f() {{\n{body}\n}}": need for body, need in IN_A_FUNCTION.items()} | AT_MODULE_SCOPE


def error_of(text, kind=frontend.WgslError):
    with pytest.raises(kind) as caught:
        frontend.parse_wgsl(text, file="a.wgsl")
    return caught.value


@pytest.mark.parametrize("marked", CASES, ids=CASES.values())
def test_an_error_has_its_place_and_its_cause(marked):
    before, text = marked.partition("§")[0].split("\n"), marked.replace("§", "")
    error = error_of(text)
    assert CASES[marked] in error.message
    assert (error.line, error.column) == (len(before), len(before[-1]) + 1)
    assert not naga_accepts(text)


@pytest.mark.parametrize(
    ("text", "need"),
    [
        ("fn f() { var a = 0xffffffff; }", "out of range for i32"),
        ("fn g(a: ptr<function, i32>, b: ptr<function, i32>) { *a = *b; } fn f() { var x = 1; g(&x, &x); }", "alias"),
        ("fn f(a: i32) { loop { continue; let b = a > 1; continuing { break if b; } } }", "a `continue` can skip"),
        (
            "fn g(p: ptr<storage, u32>) {} @group(0) @binding(0) var<storage, read_write> a: u32; fn f() { g(&a); }",
            "`read`",
        ),
    ],
)
def test_what_only_the_specification_refuses(text, need):
    assert need in error_of(text).message


def test_the_caret_stands_under_the_place_and_the_error_pickles():
    error = error_of("fn f() {\r\n\tlet 朝 = 1 + true;\r\n}")
    assert str(pickle.loads(pickle.dumps(error))).splitlines() == [
        "a.wgsl:2:12: bool and AbstractInt cannot be brought to one type; convert one of them",
        "    2 |     let 朝 = 1 + true;",
        "      |                ^",
    ]
    assert len(str(error_of("const a = 1; " + " " * 9000 + "?" + " " * 9000))) < 400


def test_bytes_that_are_not_utf8():
    assert str(error_of("// caf\n// café".encode("latin-1"))).startswith("a.wgsl:2:7: the byte 0xe9 is not UTF-8")


@pytest.mark.parametrize(
    ("text", "feature"),
    [
        ("requires buffer_view;", "buffer_view"),
        ("@group(0) @binding(0) var<storage> b: buffer;", "buffer_view"),
        ("enable subgroup_size_control; @compute @workgroup_size(8) @subgroup_size(8) fn f() {}", "@subgroup_size"),
        ("override a = 1.0; override b = length(vec2(a));", "from scalars only"),
    ],
)
def test_what_is_lacking_is_named(text, feature):
    error = error_of(text, spvfast.UnsupportedError)
    assert feature in str(error) and str(error).startswith("a.wgsl:1:") and str(error).endswith("^")


NESTS = {
    "parentheses": lambda n: f"const a = {'(' * n}1{')' * n};",
    "operators": lambda n: f"const a = {'- ' * n}1;",
    "calls": lambda n: f"fn f(a: i32) {{ _ = {'abs(a + ' * n}1{')' * n}; }}",
    "indices": lambda n: f"fn f(a: vec2i) {{ _ = {'a[' * n}1{']' * n}; }}",
    "conditions": lambda n: f"fn g() -> bool {{ return true; }} fn f() {{ _ = {'g() && (' * n}g(){')' * n}; }}",
    "types": lambda n: f"alias T = {'array<' * n}f32{', 1>' * n};",
    "blocks": lambda n: f"fn f() {{ {'{' * n}{'}' * n} }}",
    "branches": lambda n: f"fn f() {{ {'if true {' * n}{'}' * n} }}",
    "loops": lambda n: f"fn f() {{ {'for (var i = 0; i < 1; i++) {' * n}{'}' * n} }}",
    "switches": lambda n: f"fn f() {{ {'switch 1 { default {' * n}{'}}' * n} }}",
    "structs": lambda n: "struct S0 { a: f32 }" + "".join(f"struct S{i + 1} {{ a: S{i} }}" for i in range(n)),
    "constants": lambda n: "const a0 = 1;" + "".join(f"const a{i + 1} = array(a{i}, a{i});" for i in range(n // 6)),
}


@pytest.mark.parametrize("nest", NESTS)
def test_deep_nesting_is_a_limit_error(nest):
    frontend.parse_wgsl(NESTS[nest](63 if nest in ("types", "structs") else 100))
    error_of(NESTS[nest](3000), spvfast.LimitError)
