import gc
import hashlib
import io
import os
import pickle
import stat

import numpy as np
import pytest

import spvfast
from spvfast import Decoration, ExecutionModel, GLSLstd450, Id, MemoryAccess, Op, passes
from tests.support.tools import ROOT, posix_only, run_python
from tests.support.words import binary, instruction

SAMPLE = ROOT / "examples" / "shaders" / "blur.comp.spv"
TEXT = """
%1 = OpExtInstImport "GLSL.std.450"
OpEntryPoint GLCompute %9 "main"
OpDecorate %4 SpecId 7
%2 = OpTypeInt 64 1
%3 = OpTypeFloat 16
%4 = OpSpecConstant %2 -5000000000
%5 = OpConstant %3 -1.5
%6 = OpSpecConstantOp %2 IAdd %4 %4
%7 = OpExtInst %3 %1 FAbs %5
%8 = OpLoad %2 %20 Aligned|MakePointerVisible 8 %4
OpSwitch %4 %21 -1 %22
"""


def test_header_fields_and_sizes():
    module = spvfast.loads(binary(instruction(Op.Nop), bound=77, version=0x00010300))
    assert (module.version, module.generator, module.bound, module.schema) == ((1, 3), 0, 77, 0)
    assert (len(module), module.nbytes, module.offsets.tolist(), module.opcodes.tolist()) == (1, 24, [5], [0])
    assert spvfast.loads(binary())


def test_operands_are_typed(assemble):
    module = assemble(TEXT, "spv1.6")
    expected = [
        ("GLSL.std.450",),
        (ExecutionModel.GLCompute, Id(9), "main"),
        (Id(4), Decoration.SpecId, 7),
        (64, 1),
        (16,),
        (-5_000_000_000,),
        (-1.5,),
        (Op.IAdd, Id(4), Id(4)),
        (Id(1), GLSLstd450.FAbs, Id(5)),
        (Id(20), MemoryAccess.Aligned | MemoryAccess.MakePointerVisible, 8, Id(4)),
        (Id(4), Id(21), -1, Id(22)),
    ]
    assert [repr(instruction.operands) for instruction in module] == list(map(repr, expected))
    assert (module[5].opcode, module[5].result_type, module[5].result_id) == (Op.SpecConstant, 2, 4)
    assert module[1].result_id is module[3].result_type is None


def test_find_definition_and_uses(assemble):
    module = assemble(TEXT)
    assert module.find(Op.TypeFloat, Op.TypeInt) == module[3:5]
    assert module.definition(np.uint32(5)) == module[6]
    assert [user.opcode for user in module.uses(4)] == [Op.Decorate, Op.SpecConstantOp, Op.Load, Op.Switch]
    assert [user.result_id for user in module.uses(3)] == [5, 7]
    for absent in (0, -1, 19, 2**32 + 4):
        assert (module.definition(absent), module.uses(absent)) == (None, [])
    with pytest.raises(IndexError):
        module[len(module)]


def test_names_that_are_not_utf8_keep_their_bytes():
    name = spvfast.loads(binary(instruction(Op.Name, 1, b"caf\xe9")))[0].operands[1]
    assert name.encode("utf-8", "surrogateescape") == b"caf\xe9"


@pytest.mark.parametrize("view", ["words", "id_mask", "offsets", "opcodes"])
def test_arrays_are_read_only_and_outlive_the_module(view):
    array = getattr(spvfast.load(SAMPLE).apply(passes.CompactIds()), view)
    expected = array.copy()
    gc.collect()
    others = [spvfast.load(SAMPLE).apply(passes.StripDebug()) for _ in range(20)]
    assert others and np.array_equal(array, expected)
    with pytest.raises(ValueError, match="WRITEABLE"):
        array.flags.writeable = True


def test_bytes_are_borrowed():
    data = SAMPLE.read_bytes()
    assert np.shares_memory(spvfast.loads(data).words, np.frombuffer(data, np.uint8))


def test_equality_hash_pickle_and_buffer():
    module = spvfast.load(SAMPLE).apply(passes.CompactIds())
    copy = pickle.loads(pickle.dumps(module))
    assert copy == module != spvfast.load(SAMPLE)
    assert len({copy, module}) == 1
    assert pickle.loads(pickle.dumps(module[3])) == module[3]
    assert bytes(module) == module.to_bytes()
    assert memoryview(module).readonly
    with pytest.raises(TypeError, match="immutable"):
        module.__init__(SAMPLE.read_bytes())


def test_a_module_that_skipped_its_constructor_is_empty():
    module = spvfast.Module.__new__(spvfast.Module)
    assert (len(module), module.bound, module.definition(1), module.uses(1)) == (0, 1, None, [])
    assert module.apply(passes.CompactIds()) == spvfast.loads(module.to_bytes())


def test_repr_says_what_the_module_is():
    assert repr(spvfast.load(SAMPLE)) == "<Module SPIR-V 1.3, GLCompute 'main', 146 instructions, 2,248 bytes>"


def test_digest_is_blind_to_the_generator_only():
    data = SAMPLE.read_bytes()
    anonymous = data[:8] + bytes(4) + data[12:]
    assert spvfast.loads(data).digest() == spvfast.loads(anonymous).digest() == hashlib.sha256(anonymous).hexdigest()


@pytest.mark.parametrize(
    "error",
    [spvfast.ParseError("bad", 7), spvfast.AssemblyError("bad", 3, 4), spvfast.LinkError("bad")],
    ids=lambda error: type(error).__name__,
)
def test_errors_pickle(error):
    copy = pickle.loads(pickle.dumps(error))
    assert isinstance(copy, ValueError)
    assert (type(copy), str(copy), vars(copy)) == (type(error), str(error), vars(error))


def test_files_and_paths_both_load_and_save(tmp_path):
    module, file = spvfast.load(io.BytesIO(SAMPLE.read_bytes())), io.BytesIO()
    module.save(file)
    module.save(str(tmp_path / "a.spv"))
    assert file.getvalue() == (tmp_path / "a.spv").read_bytes() == SAMPLE.read_bytes()


def test_mixing_up_load_and_loads_is_explained():
    with pytest.raises(TypeError, match=r"load\(\) takes a path"):
        spvfast.loads("shader.spv")
    with pytest.raises(TypeError, match=r"loads\(\) takes data"):
        spvfast.load(SAMPLE.read_bytes())
    with SAMPLE.open() as text_file, pytest.raises(TypeError, match="'rb'"):
        spvfast.load(text_file)


@posix_only
def test_save_keeps_links_and_permissions(tmp_path):
    real, link = tmp_path / "real.spv", tmp_path / "link.spv"
    real.write_bytes(b"old")
    real.chmod(0o640)
    link.symlink_to(real)
    spvfast.load(SAMPLE).save(link)
    assert link.is_symlink()
    assert (real.read_bytes(), stat.S_IMODE(real.stat().st_mode)) == (SAMPLE.read_bytes(), 0o640)


SAVE_PAST_THE_LIMIT = """
import resource, signal, sys, spvfast
module = spvfast.load(sys.argv[1])
signal.signal(signal.SIGXFSZ, getattr(signal, sys.argv[3]))
resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000))
module.save(sys.argv[2])
"""


@pytest.mark.parametrize("reaction", ["SIG_IGN", "SIG_DFL"], ids=["no room", "killed"])
@posix_only
def test_a_save_that_stops_halfway_leaves_the_old_file(tmp_path, reaction):
    target = tmp_path / "old.spv"
    target.write_bytes(b"old")
    result = run_python("-c", SAVE_PAST_THE_LIMIT, SAMPLE, target, reaction)
    assert target.read_bytes() == b"old"
    if reaction == "SIG_IGN":
        assert f"File too large: '{target}'".encode() in result.stderr
        assert os.listdir(tmp_path) == ["old.spv"]
    else:
        assert result.returncode < 0


def test_stripping_a_module_imports_nothing_heavy():
    program = """
import sys, spvfast
from spvfast import passes
spvfast.Pipeline(passes.StripDebug(), passes.CompactIds())(spvfast.load(sys.argv[1])).to_bytes()
print(*sys.modules)"""
    loaded = set(run_python("-c", program, SAMPLE).stdout.decode().split())
    assert "spvfast._native.passes.simple" in loaded
    assert not loaded & {"numpy", "spvfast.enums", "spvfast.ir", "spvfast.grammar", "dataclasses"}


@pytest.mark.parametrize("length", [3, 50_000_000])
def test_a_subclass_cannot_mislead_native_code_about_its_length(length):
    class Misleading(spvfast.Module):
        def __len__(self):
            return length

    assert Misleading(SAMPLE.read_bytes()).edit().finish().to_bytes() == SAMPLE.read_bytes()


def test_the_accessors_that_raise_instead_of_giving_none(assemble):
    module = assemble("OpCapability Shader\n%1 = OpTypeBool\n%2 = OpConstantTrue %1")
    assert (module.defining(2).id, module.defining(2).type_id) == (2, 1)
    with pytest.raises(spvfast.ValidationError, match="%3 is not defined"):
        module.defining(3)
    with pytest.raises(spvfast.ValidationError, match="word 5: OpCapability has no result"):
        _ = module[0].id
    with pytest.raises(spvfast.ValidationError, match="OpTypeBool has no result type"):
        _ = module[1].type_id
