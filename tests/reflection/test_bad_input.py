import contextlib
import random

import numpy as np
import pytest

import spvfast
from spvfast import Decoration, Op
from spvfast.reflection import merge
from tests.support import corpus, words

BUFFER = """
    OpDecorate %9 Binding 0  OpMemberDecorate %7 0 Offset 0  OpDecorate %5 ArrayStride 16
    %1 = OpTypeFloat 32  %2 = OpTypeInt 32 1  %3 = OpTypeInt 64 0
    {}
    %7 = OpTypeStruct %5  %8 = OpTypePointer StorageBuffer %7  %9 = OpVariable %8 StorageBuffer
"""


@pytest.mark.parametrize(
    ("types", "message"),
    [
        ("", "%7 needs %5 to be a type, but it is not defined"),
        ("%5 = OpConstant %2 1", "%5 to be a type, but it comes from OpConstant"),
        ("%5 = OpTypeStruct %7", "%7 contains itself"),
        ("%5 = OpTypeRuntimeArray %5", "%5 contains itself"),
        ("%5 = OpTypeArray %1 %4", "array %5: %4 must be an integer"),
        ("%4 = OpConstant %1 2  %5 = OpTypeArray %1 %4", "array %5: %4 must be an integer"),
        ("%4 = OpConstant %2 0  %5 = OpTypeArray %1 %4", "%5 has the length 0"),
        ("%4 = OpConstant %2 -1  %5 = OpTypeArray %1 %4", "%5 has the length -1"),
        ("%4 = OpConstant %3 0xFFFFFFFFFFFF  %5 = OpTypeArray %1 %4", "%5 has the length 281474976710655"),
        ("%4 = OpConstant %2 1000000000  %5 = OpTypeArray %1 %4", "%5 takes 16,000,000,000 bytes"),
        ("%5 = OpTypeVector %1 4000000000", "%5 has 4000000000 parts"),
    ],
)
def test_a_broken_type_is_named_at_once(assemble, types, message):
    with pytest.raises(spvfast.Error, match=message):
        spvfast.reflect(assemble(BUFFER.format(types)))


@pytest.mark.parametrize(
    ("types", "message"),
    [
        ("%5 = OpTypeStruct %1", "member 0 of the struct %5 has no Offset"),
        ("%4 = OpTypeVector %1 4  %5 = OpTypeMatrix %4 4", "member 0 of the struct %7 has no MatrixStride"),
        ("%5 = OpTypeBool", "member 0 of the struct %7 has no type with a size"),
        ("%4 = OpTypeVector %3 4  %5 = OpTypeRuntimeArray %4", "%7 has the stride 16, but its elements take 32"),
        ("%5 = OpTypeMatrix %1 4", "%5 must be made of vectors"),
    ],
)
def test_a_broken_layout_is_named_when_it_is_needed(assemble, types, message):
    [descriptor] = spvfast.reflect(assemble(BUFFER.format(types))).descriptors
    with pytest.raises(spvfast.Error, match=message):
        descriptor.dtype  # noqa: B018


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("OpDecorate %2 Binding 0  %2 = OpVariable %1 Uniform", "%2 needs a pointer type, but its type %1 is not"),
        ("OpDecorate %3 Binding 0 %1 = OpTypeBool %2 = OpTypePointer Uniform %1 %3 = OpVariable %2 Uniform", "%3 has"),
        ('OpEntryPoint Vertex %1 "main"', "needs %1 to be a function"),
        ('OpEntryPoint Vertex %1 "main" %4  %1 = OpFunction %2 None %3', "needs %4 to be a variable"),
    ],
)
def test_a_broken_declaration_is_named(assemble, text, message):
    with pytest.raises(spvfast.ValidationError, match=message):
        spvfast.reflect(assemble(text)).to_dict()


def chain(depth, link, storage=12):
    """A variable whose type is the last of `depth`, each made by `link(id)` of the one before."""
    make, last = words.instruction, 9 + depth
    code = [make(Op.EntryPoint, 0, 3, b"main", 2), make(Op.Decorate, 2, Decoration.Binding, 0)]
    code += [make(Op.Decorate, 2, Decoration.Location, 0), make(Op.TypeStruct, 9)]
    code += [instruction for id in range(10, last + 1) for instruction in link(id)]
    code += [make(Op.TypePointer, 1, storage, last), make(Op.Variable, 1, 2, storage), make(Op.Function, 4, 3, 0, 5)]
    return spvfast.loads(words.binary(*code))


def struct_of(id, *members):
    offsets = [words.instruction(Op.MemberDecorate, id, index, Decoration.Offset, 0) for index in range(len(members))]
    return [*offsets, words.instruction(Op.TypeStruct, id, *members)]


def test_deep_nesting_is_refused_past_the_limit():
    [deepest] = spvfast.reflect(chain(127, lambda id: struct_of(id, id - 1))).descriptors
    assert deepest.dtype.itemsize == 0
    for depth in 128, 100_000:
        with pytest.raises(spvfast.LimitError, match=f"%{9 + depth} is nested more than 128 deep"):
            spvfast.reflect(chain(depth, lambda id: struct_of(id, id - 1)))


def test_types_that_double_at_each_level_are_not_expanded():
    facts = spvfast.reflect(chain(100, lambda id: struct_of(id, id - 1, id - 1)))
    assert len(facts.to_dict()["types"]) == 101
    with pytest.raises(spvfast.LimitError, match="%2 takes more than 4096 locations"):
        spvfast.reflect(chain(100, lambda id: struct_of(id, id - 1, id - 1), storage=1)).to_dict()


def test_a_long_chain_of_buffer_references_needs_no_stack():
    def link(id):
        return struct_of(id, id - 1) if id % 2 else [words.instruction(Op.TypePointer, id, 5349, id - 1)]

    assert len(spvfast.reflect(chain(10_000, link)).to_dict()["types"]) == 10_001


def test_damaged_modules_give_facts_or_an_error():
    generator, reflected = random.Random(7), 0
    small = [spvfast.loads(data) for data in corpus.binaries().values() if len(data) < 3000]
    for module in generator.choices(small, k=1500):
        damaged = module.words.copy()
        operands = np.setdiff1d(np.arange(5, len(damaged)), module.offsets)
        for word in generator.choices(operands, k=4):
            damaged[word] = generator.choice([generator.randrange(module.bound), generator.randrange(8), 0xFFFFFFFF])
        with contextlib.suppress(spvfast.Error):
            facts = spvfast.reflect(spvfast.loads(damaged))
            facts.to_dict()
            merge([facts], include_unused=True)
            for fact in facts.descriptors + facts.push_constants + facts.spec_constants:
                repr(fact.dtype)
            reflected += 1
    assert reflected > 200
