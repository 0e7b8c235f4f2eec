import json
import pickle

import pytest

import spvfast
from scripts import generate
from spvfast import BuiltIn, Capability, Decoration, Dim, GLSLstd450, MemoryAccess, Op, OpenCLstd, enums, grammar
from tests.support import suite
from tests.support.tools import HEADERS, ROOT, installed, run_python


def test_generated_files_are_current():
    generated = generate.generate(suite.folder() / "headers")
    stale = [str(path) for path, text in generated.items() if path.read_text("utf-8") != text]
    assert not stale, "run `python -m scripts.generate ../shared/suites/headers`"


def test_members_agree_with_the_header_that_khronos_generates():
    """It is that of SDK 1.4.350, so this also shows that every name of the first release is still there."""
    header = json.loads(installed("include/spirv/unified1/spirv.json", HEADERS).read_bytes())
    compared = 0
    for kind in header["spv"]["enum"]:
        enum = getattr(enums, kind["Name"])
        for name, value in kind["Values"].items():
            assert enum.from_str(name) == (1 << value if kind["Type"] == "Bit" else value), (kind["Name"], name)
            compared += 1
    assert compared > 2000


def traits(enum):
    members = [
        (name, member.name, member.value, repr(member), str(member)) for name, member in enum.__members__.items()
    ]
    same = [enum(member.value) is enum[name] is getattr(enum, name) for name, member in enum.__members__.items()]
    return enum.__name__, enum.__doc__, enum.__bases__, list(enum), dir(enum), members, same


def test_each_enum_is_what_python_makes_of_its_stub():
    declared = {"__name__": "spvfast.enums", "__package__": "spvfast"}
    exec((ROOT / "spvfast" / "enums.pyi").read_text("utf-8"), declared)
    assert declared["__all__"] == enums.__all__
    for name in enums.__all__:
        assert traits(getattr(enums, name)) == traits(declared[name])
    with pytest.raises(AttributeError):
        Op.Load = 1
    with pytest.raises(ValueError, match="not a valid Op"):
        Op(9)


def test_importing_one_enum_builds_no_other():
    program = "from spvfast import Dim, enums; print([name for name in enums.__all__ if name in vars(enums)])"
    assert run_python("-c", program).stdout.strip() == b"['Dim']"


def test_aliases_are_the_same_member():
    assert (len(BuiltIn), len(BuiltIn.__members__) - len(BuiltIn)) == (128, 22)
    assert BuiltIn.from_u32(4416) is BuiltIn.SubgroupEqMaskKHR is BuiltIn.from_str("SubgroupEqMaskKHR")
    assert BuiltIn.SubgroupEqMaskKHR.name == "SubgroupEqMask"


@pytest.mark.parametrize(("enum", "number"), [(BuiltIn, 2), (BuiltIn, -1), (Op, 2**40), (MemoryAccess, 1 << 30)])
def test_a_number_without_a_name_gives_none(enum, number):
    assert enum.from_u32(number) is None


def test_from_str_takes_the_grammars_spelling():
    assert Dim.from_str("2D") is Dim.Dim2D
    assert MemoryAccess.from_str("None") is MemoryAccess.NONE
    assert Op.from_str("OpLoad") is Op.Load
    assert MemoryAccess.from_str("Aligned|Volatile") == MemoryAccess.from_u32(3) == 3
    assert [BuiltIn.from_str(name) for name in ("", "position", "name")] == [None] * 3
    assert MemoryAccess.from_str("Aligned|Nope") is None


def test_members_print_as_their_names():
    assert f"{Op.Load} {Dim.Dim2D!s} {MemoryAccess(3)} {MemoryAccess.NONE}" == "Load Dim2D Volatile|Aligned NONE"


def test_values_are_always_true_and_empty_masks_are_not():
    assert BuiltIn.from_u32(0)
    assert not MemoryAccess.NONE


def test_every_enum_is_at_the_top_level_and_pickles():
    for name in enums.__all__:
        assert name in dir(spvfast)
        for member in getattr(spvfast, name):
            assert pickle.loads(pickle.dumps(member)) is member


def test_describe_gives_operands_and_requirements():
    load = grammar.describe(Op.Load)
    kinds = [(operand.kind, operand.quantifier) for operand in load.operands]
    assert kinds == [("IdResultType", ""), ("IdResult", ""), ("IdRef", ""), ("MemoryAccess", "?")]
    terminate = grammar.describe(Op.TerminateInvocation)
    assert (terminate.version, terminate.extensions) == ((1, 6), ("SPV_KHR_terminate_invocation",))
    assert terminate.capabilities == (Capability.Shader,)
    assert grammar.describe(Decoration.BufferBlock).last_version == (1, 3)
    assert grammar.describe(Op.TraceRayKHR).version is None
    assert [operand.kind for operand in grammar.describe(MemoryAccess.Aligned).operands] == ["LiteralInteger"]
    assert len(grammar.describe(GLSLstd450.FClamp).operands) == 3


def test_describe_covers_every_member_and_nothing_else():
    for name in enums.__all__:
        assert all(grammar.describe(member).value == member for member in getattr(enums, name).__members__.values())
    with pytest.raises(spvfast.Error, match="one at a time"):
        grammar.describe(MemoryAccess(3))


def test_instruction_sets_are_found_by_import_name():
    assert grammar.instruction_set("OpenCL.std") is OpenCLstd
    assert grammar.instruction_set("NonSemantic.ClspvReflection.5") is enums.NonSemanticClspvReflection
    assert grammar.instruction_set("GLSL.std.4500") is None
