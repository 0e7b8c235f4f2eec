import pytest

import spvfast
from spvfast import Op
from spvfast.reflection import Access
from tests.support import corpus, spirv_tools, words

R, W, A, NONE = Access.READ, Access.WRITE, Access.ATOMIC, Access.NONE


def accesses(entry):
    return {descriptor.name: descriptor.access for descriptor in entry.descriptors}


@pytest.mark.parametrize("flags", [(), ("-gVS",)], ids=["plain", "debug info"])
def test_what_a_shader_does_with_each_resource(glsl, flags):
    buffers = ["read", "written", "both", "counted", "measured", "unused", "peeked", "split"]
    declarations = [f"layout(binding = {i}) buffer B{i} {{ int x; float y[]; }} {n};" for i, n in enumerate(buffers)]
    images = ["loaded", "stored", "swapped", "sized"]
    declarations += [f"layout(set = 1, binding = {i}, r32i) uniform iimage2D {n};" for i, n in enumerate(images)]
    source = """
        layout(set = 2, binding = 0) uniform texture2D sampled;
        layout(set = 2, binding = 1) uniform sampler how;
        layout(set = 2, binding = 2) uniform texture2D levels;
        float sample_it(texture2D t, sampler s) { return textureLod(sampler2D(t, s), vec2(0), 0).x; }
        int count_levels(texture2D t) { return textureQueryLevels(t); }
        void deeper() { written.x = read.x + measured.y.length() + count_levels(levels); }
        void deep() { deeper(); }
        void main() {
            deep();
            both.y[0] += sample_it(sampled, how) + atomicLoad(peeked.x, gl_ScopeWorkgroup, 0, 0);
            atomicAdd(counted.x, imageSize(sized).x);
            frexp(1.0 + both.y[1], split.x);
            imageStore(stored, ivec2(0), imageLoad(loaded, ivec2(0)));
            imageAtomicExchange(swapped, ivec2(0), 1);
        }"""
    extensions = "KHR_memory_scope_semantics EXT_samplerless_texture_functions"
    facts = glsl("".join(declarations) + source, extensions=extensions, flags=flags)
    expected = {"read": R, "written": W, "both": R | W, "counted": R | W | A, "measured": NONE, "peeked": R | A}
    expected |= {"split": W, "loaded": R, "stored": W, "swapped": R | W | A, "sized": NONE}
    assert accesses(facts.entry_point()) == expected | {"sampled": R, "how": R, "levels": NONE}
    assert [descriptor.name for descriptor in facts.descriptors if not descriptor.used] == ["unused"]


TWO_BUFFERS = """
    OpEntryPoint GLCompute %one "one"  OpEntryPoint GLCompute %two "two"
    OpName %a "a"  OpName %b "b"  OpDecorate %a Binding 0  OpDecorate %b Binding 1
    %void = OpTypeVoid  %bool = OpTypeBool  %true = OpConstantTrue %bool
    %int = OpTypeInt 32 0  %zero = OpConstant %int 0  %block = OpTypeStruct %int  %null = OpConstantNull %block
    %p = OpTypePointer StorageBuffer %block  %local = OpTypePointer Function %p  %private = OpTypePointer Private %p
    %a = OpVariable %p StorageBuffer  %b = OpVariable %p StorageBuffer  %holds_b = OpVariable %private Private %b
    %fn = OpTypeFunction %void  %fn_pp = OpTypeFunction %void %p %p  %p_fn_p = OpTypeFunction %p %p
    %imported = OpFunction %void None %fn_pp  %i1 = OpFunctionParameter %p  %i2 = OpFunctionParameter %p  OpFunctionEnd
    %copy = OpFunction %void None %fn_pp  %to = OpFunctionParameter %p  %from = OpFunctionParameter %p
    %l1 = OpLabel  OpCopyMemory %to %from  OpReturn  OpFunctionEnd
    %same = OpFunction %p None %p_fn_p  %it = OpFunctionParameter %p  %l2 = OpLabel  OpReturnValue %it  OpFunctionEnd
    %two = OpFunction %void None %fn  %l3 = OpLabel  %c = OpFunctionCall %void %copy %b %a  OpReturn  OpFunctionEnd
    %one = OpFunction %void None %fn  %l4 = OpLabel
    {}
    OpReturn  OpFunctionEnd
"""


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ("%r = OpFunctionCall %void %copy %a %b", {"a": W, "b": R}),
        ("%r = OpFunctionCall %p %same %a  OpStore %r %null", {"a": W}),
        ("%r = OpSelect %p %true %a %b  OpStore %r %null", {"a": W, "b": W}),
        ("OpBranch %next  %next = OpLabel  %r = OpPhi %p %a %l4 %r %next  %v = OpLoad %block %r", {"a": R}),
        ("%v = OpVariable %local Function  OpStore %v %a  %r = OpLoad %p %v  OpStore %r %null", {"a": W}),
        ("%v = OpVariable %local Function  OpStore %v %a", {"a": NONE}),
        ("%r = OpLoad %p %holds_b  %v = OpLoad %block %r", {"b": R}),
        ("%r = OpFunctionCall %void %imported %a %a", {"a": R | W}),
        ("%r = OpFunctionCall %void %one", {}),
    ],
    ids=["argument", "returned", "select", "phi", "local", "only kept", "initializer", "imported", "recursion"],
)
def test_pointers_are_followed_for_each_entry_point_apart(assemble, body, expected):
    facts = spvfast.reflect(assemble(TWO_BUFFERS.format(body)))
    assert accesses(facts.entry_point("one")) == expected
    assert accesses(facts.entry_point("two")) == {"a": R, "b": W}
    assert [d.access for d in facts.descriptors] == [R | expected.get("a", NONE), W | expected.get("b", NONE)]


def test_writing_through_a_buffer_reference_only_reads_the_block_that_holds_it(case):
    [push] = spvfast.reflect(case("reflect-recursive-buffer-reference")).entry_point().push_constants
    assert push.access == R


def test_on_the_corpus_access_obeys_the_declarations_and_use_is_what_spirv_opt_keeps():
    checked = 0
    for name, data in corpus.binaries().items():
        facts = spvfast.reflect(spvfast.loads(data))
        for descriptor in facts.descriptors:
            uniform = descriptor.kind.name.startswith(("UNIFORM", "SAMPLE", "COMBINED"))
            assert not (descriptor.access & W and (descriptor.read_only or uniform)), name
            assert not (descriptor.access & R and descriptor.write_only), name
        if facts.descriptors and facts.module.version < (1, 4) and not facts.module.find(Op.String):
            flags = "--strip-nonsemantic", "--eliminate-dead-functions", "--eliminate-dead-variables"
            kept = spvfast.loads(spirv_tools.optimize(data, *flags))
            assert all(d.used == bool(kept.definition(d.id)) for d in facts.descriptors), name
            checked += 1
    assert checked > 300


def test_a_deep_chain_of_calls():
    depth, first, make = 100_000, 10, words.instruction
    code = [
        make(Op.EntryPoint, 5, first, b"main"),
        make(Op.Decorate, 4, spvfast.Decoration.Binding, 0),
        make(Op.TypeStruct, 1),
        make(Op.TypePointer, 2, 12, 1),
        make(Op.Variable, 2, 4, 12),
    ]
    for id in range(first, first + 4 * depth, 4):
        last = id == first + 4 * (depth - 1)
        body = (
            make(Op.Store, id + 1, 5)
            if last
            else make(Op.FunctionCall, 6, id + 3, id + 4, 4 if id == first else id + 1)
        )
        code += [make(Op.Function, 6, id, 0, 7), make(Op.FunctionParameter, 2, id + 1), make(Op.Label, id + 2), body]
        code.append(make(Op.FunctionEnd))
    assert accesses(spvfast.reflect(spvfast.loads(words.binary(*code))).entry_point()) == {None: W}
