"""Versions, capabilities, bindings, the choice of an entry point, and debug information."""

import pickle
import re

import numpy as np
import pytest

import spvfast
from spvfast import Capability, Op, SourceLanguage, UnsupportedError, ValidationError, backend, ir
from spvfast.backend import BindingTarget, Options
from tests.support import lavapipe
from tests.support.tools import ROOT, run_python
from tests.support.vulkan import run_compute
from tests.support.writing import ENVIRONMENTS, capabilities, count, extensions, names, written


def pipeline():
    b = ir.Builder()
    light = b.uniform("light", ir.struct("Light", color=ir.vec4f, x1=ir.f32), group=1, binding=2)
    totals, gain = b.storage("totals", ir.Array(ir.f64), binding=5), b.constant("gain", 2.5)
    with b.function("shade", {"x": ir.f32}, result=ir.vec4f) as shade:
        b.return_(b.let("tinted", light.color * b.var(*shade.arguments, name="x")) * gain)
    with b.function("never called"):
        pass
    with b.fragment("main"):
        b.output(0, shade(b.input(0, ir.f32, name="a.b")), name="color")
    with b.compute("main"):
        totals[0] = 1.0
    with b.compute("π"):
        pass
    return b.finish()


@pytest.mark.parametrize("version", ENVIRONMENTS)
def test_the_header_has_the_version_and_the_report_has_what_was_declared(version):
    spirv, report = backend.write_with_report(pipeline(), Options(version=version))
    assert spirv == written(pipeline(), version)
    assert spirv.version == version
    assert report.capabilities == capabilities(spirv) | {Capability.Shader} == {Capability.Shader, Capability.Float64}
    assert (
        report.extensions
        == extensions(spirv)
        == ({"SPV_KHR_storage_buffer_storage_class"} if version < (1, 3) else set())
    )


@pytest.mark.parametrize(
    ("scalar", "where", "needed"),
    [
        (ir.i64, "private", "Int64"),
        (ir.f64, "storage", "Float64"),
        (ir.f16, "workgroup", "Float16"),
        (ir.f16, "storage", "Float16 StorageBuffer16BitAccess"),
        (ir.i16, "uniform", "Int16 UniformAndStorageBuffer16BitAccess"),
        (ir.u16, "immediate", "Int16 StoragePushConstant16"),
        (ir.u8, "storage", "Int8 StorageBuffer8BitAccess"),
        (ir.i8, "uniform", "Int8 UniformAndStorageBuffer8BitAccess"),
        (ir.u8, "immediate", "Int8 StoragePushConstant8"),
    ],
    ids=str,
)
def test_a_scalar_declares_only_what_its_memory_needs_and_each_must_be_allowed(scalar, where, needed):
    needed = {Capability[name] for name in needed.split()}
    b = ir.Builder()
    variable = getattr(b, where)("data", scalar)
    with b.compute():
        b.var(variable + 1)
    for version in ENVIRONMENTS:
        assert capabilities(written(b.finish(), version, capabilities=needed)) == needed
    for missing in needed:
        with pytest.raises(UnsupportedError, match=f"global 'data': {scalar}.* needs the capability {missing}"):
            written(b.finish(), capabilities=needed - {missing})


def test_a_feature_takes_the_first_allowed_of_its_alternatives():
    b = ir.Builder()
    with b.fragment():
        b.input(ir.BuiltIn.PrimitiveIndex)
    assert capabilities(written(b.finish())) == {Capability.Geometry}
    for allowed in Capability.Tessellation, Capability.MeshShadingEXT:
        assert capabilities(written(b.finish(), (1, 4), capabilities=[allowed])) == {allowed}
    with pytest.raises(UnsupportedError, match="PrimitiveIndex needs the capability Geometry or Tessellation or Mesh"):
        written(b.finish(), capabilities=[])


def test_a_refusal_names_the_function_the_expression_and_the_source_line():
    b = ir.Builder()
    with b.function("widen", {"x": ir.i32}, result=ir.i32) as widen, b.at("kernel.dsl", 12):
        b.return_(widen.arguments[0].astype(ir.i64).astype(ir.i32))
    with pytest.raises(UnsupportedError) as refusal:
        written(b.finish(), capabilities=[])
    assert str(refusal.value).startswith(
        "function 'widen', expression 1 (As) at kernel.dsl:12: i64 needs the capability Int64"
    )


def test_a_module_without_entry_points_is_a_library():
    b = ir.Builder()
    with b.function("first", {"texture": ir.Image(), "cell": ir.Pointer(ir.u32, ir.AddressSpace.Function)}) as first:
        first.arguments[1].store(b.image_levels(first.arguments[0]))
    spirv = written(b.finish())
    assert (count(spirv, Op.Function), capabilities(spirv)) == (1, {Capability.Linkage, Capability.ImageQuery})


def test_one_entry_point_is_written_with_only_what_it_uses():
    whole = written(pipeline(), debug=True)
    assert {"never_u0020_called", "light", "totals"} <= set(names(whole))
    assert [entry.name for entry in whole.entry_points] == ["main", "main", "π"]
    spirv = written(pipeline(), debug=True, entry_point="main", stage=ir.ShaderStage.Fragment, capabilities=[])
    assert [function.name for function in spirv.functions] == ["main", "shade"]
    assert [descriptor.name for descriptor in spvfast.reflect(spirv).descriptors] == ["light"]
    message = "no entry point named 'π' of the Vertex stage; the module has 'main' (Fragment), 'main' (Compute), 'π'"
    with pytest.raises(ValidationError, match=re.escape(message)):
        written(pipeline(), entry_point="π", stage=ir.ShaderStage.Vertex)


def test_the_binding_map_moves_resources():
    def bindings(**options):
        return [(d.set, d.binding) for d in spvfast.reflect(written(pipeline(), **options)).descriptors]

    assert bindings() == [(0, 5), (1, 2)]
    assert bindings(binding_map={(1, 2): BindingTarget(3, 4)}) == [(0, 5), (3, 4)]
    strict = {"binding_map": {ir.ResourceBinding(1, 2): (0, 0)}, "fake_missing_bindings": False}
    assert bindings(stage=ir.ShaderStage.Fragment, **strict) == [(0, 0)]
    with pytest.raises(ValidationError, match=re.escape("global 'totals' is bound at (0, 5), which binding_map lacks")):
        bindings(**strict)
    moved = written(pipeline(), stage=ir.ShaderStage.Compute, binding_map={(0, 5): (2, 1)})
    assert run_compute(moved, {(2, 1): np.zeros(1)})[2, 1] == 1


def test_names_come_from_the_namer_and_only_with_debug():
    module = pipeline()
    table, key, spirv = ir.Namer().name_module(module), ir.NameKey, written(module, debug=True)
    light = module.global_variables[0].ty
    opcodes = {
        key.Type(light): Op.TypeStruct,
        key.GlobalVariable(0): Op.Variable,
        key.Constant(0): Op.Constant,
        key.Function(0): Op.Function,
        key.FunctionArgument(0, 0): Op.FunctionParameter,
        key.FunctionLocal(0, 0): Op.Variable,
        key.EntryPoint(1): Op.Function,
        key.EntryPointArgument(0, 0): Op.Variable,
        key.EntryPointLocal(0, 0): Op.Variable,
    }
    named = names(spirv)
    assert {k: named[table[k]].opcode for k in opcodes} == opcodes
    assert {"x", "x_1", "a_u002e_b", "main_1", "u03c0_", "tinted"} <= set(named)
    assert spirv.name_of(named["Light"].result_id, 1) == table[key.StructMember(light, 1)] == "x1_"
    assert not set(written(module).opcodes) & {Op.Name, Op.MemberName, Op.String, Op.Line}


def test_lines_hold_across_blocks_and_the_source_is_embedded_whole():
    b = ir.Builder()
    data = b.storage("data", ir.u32)
    with b.compute():
        with b.at("a.dsl", 3, 7), b.if_(data > 0):
            data += 1
        with b.at("b.dsl", 9):
            data *= 2
    text = "€ source\n" * 20_000
    spirv = written(b.finish(), debug=True, debug_source=backend.DebugSource("a.dsl", text, SourceLanguage.WGSL))
    lines, current = {}, None
    for instruction in spirv:
        if instruction.opcode in (Op.Line, Op.Label):
            current = instruction.operands and (
                *spirv.definition(instruction.operands[0]).operands,
                *instruction.operands[1:],
            )
        lines[instruction.opcode] = current
    assert (lines[Op.IAdd], lines[Op.IMul]) == (("a.dsl", 3, 7), ("b.dsl", 9, 0))
    assert "".join(i.operands[-1] for i in spirv if i.opcode in (Op.Source, Op.SourceContinued)) == text


PRINTING = """
from tests.support import lavapipe, writing
import numpy as np
from spvfast import ir
from examples.vulkan_device import Device, Job
b = ir.Builder()
with b.compute():
    b.printf("%u: %v2f %d%%", b.input(ir.BuiltIn.NumWorkGroups).x, b.vec(0.5, 2.0), -3)
writing.valid_from((1, 0), b.finish())
with Device(layers=["VK_LAYER_KHRONOS_validation"]) as device, Job(device) as job:
    job.dispatch(writing.written(b.finish()).to_bytes(), {}, (1, 1, 1))
"""


def test_printf_prints_through_the_validation_layer(monkeypatch):
    settings = {"VK_LAYER_PRINTF_ENABLE": "1", "VK_LAYER_PRINTF_TO_STDOUT": "1"}
    for name, value in (lavapipe.environment() | settings).items():
        monkeypatch.setenv(name, value)
    result = run_python("-c", PRINTING, cwd=ROOT)
    assert b"1: 0.500000, 2.000000 -3%" in result.stdout, result.stderr.decode()


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: Options(version=(2, 0)), "no SPIR-V version"),
        (lambda: Options(version="1.3"), "no SPIR-V version"),
        (lambda: Options(capabilities=["Int64"]), "'Int64'; it must be of type Capability"),
        (lambda: Options(capabilities=Capability.Int64), "must be of type Collection"),
        (lambda: Options(stage="compute"), "ShaderStage"),
        (lambda: Options(binding_map={0: (0, 1)}), "a key of binding_map is 0"),
        (lambda: Options(binding_map={(0, 0): (0, -1)}), "must be an integer from 0 to 4294967295, not -1"),
        (lambda: Options(bounds_check_policies=backend.BoundsCheckPolicy.Restrict), "BoundsCheckPolicies"),
        (lambda: Options(zero_initialize_workgroup_memory=False), "WorkgroupZeroing"),
        (lambda: backend.BoundsCheckPolicies(index="restrict"), "the policy for index"),
        (lambda: BindingTarget(0, 0, 0), "binding_array_size is 0"),
        (lambda: backend.ExternalTextureBindings([(0, 1)], (0, 2)), "has three"),
        (lambda: backend.write(pipeline(), {"debug": True}), "backend.Options"),
        (lambda: backend.write(ir.Builder()), "must be of type Module"),
    ],
)
def test_wrong_options_are_named(make, message):
    with pytest.raises(spvfast.Error, match=message):
        make()


def test_options_pickle():
    options = Options(capabilities=[Capability.Int8], binding_map={(0, 1): (2, 3)}, overrides={"n": 1})
    assert pickle.loads(pickle.dumps(options)) == options


def test_options_can_key_a_cache():
    values = {"n": 1}
    cache = {Options(overrides=values, binding_map={(0, 1): (2, 3)}): "written"}
    values["n"] = 2
    as_numpy = {tuple(np.uint32([0, 1])): BindingTarget(*np.int64([2, 3]))}
    assert cache[Options(overrides={"n": 1}, binding_map=as_numpy)] == "written"
    assert Options(overrides=values, binding_map=as_numpy) not in cache
