import pickle
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from spvfast import ValidationError, ir
from spvfast.ir import ExternalTextureNameKey, NameKey, Namer

VIDEO = ir.Image(image_class=ir.ImageClass.External)


def test_labels_become_unique_identifiers():
    namer = Namer()
    names = {
        "x": "x",
        "x_": "x_1",
        "x1": "x1_",
        "__x": "_x",
        "1___x": "_x_1",
        "x_1": "x_1_",
        "a.b": "a_u002e_b",
        "vec4<f32>": "vec4_f32_",
        "é": "u00e9_",
        "a_😀b": "a_u1f600_b",
        "42": "unnamed",
        "": "unnamed_1",
    }
    assert {label: namer.name(label) for label in names} == names


def test_reserved_words_and_prefixes():
    namer = Namer(
        keywords=["if"], keywords_case_insensitive=["Main"], builtin_identifiers=["min"], reserved_prefixes=["gl_"]
    )
    labels = ["if", "if", "If", "MAIN", "min", "gl_x"]
    assert [namer.name(label) for label in labels] == ["if_", "if_1", "If", "MAIN_", "min_", "gen_gl_x"]


@given(st.lists(st.lists(st.sampled_from("x_1<.é\0"), max_size=4).map("".join)))
def test_names_never_collide(labels):
    names = list(map(Namer(keywords=["x"]).name, labels))
    assert len(set(names)) == len(names)
    assert all(re.fullmatch(r"[A-Za-z_]\w*", name, re.ASCII) and "__" not in name for name in names)


def test_keys_are_equal_by_variant_and_fields():
    keys = [
        *(getattr(NameKey, name)(0) for name in ("Constant", "Override", "GlobalVariable", "Function", "EntryPoint")),
        *(getattr(NameKey, name)(0, 1) for name in ("FunctionArgument", "FunctionLocal", "EntryPointArgument")),
        NameKey.EntryPointLocal(0, 1),
        NameKey.EntryPointLocal(1, 0),
        NameKey.Type(ir.f32),
        NameKey.StructMember(ir.struct("S", x=ir.f32), 0),
        NameKey.FunctionOobLocal(0, ir.f32),
        NameKey.EntryPointOobLocal(0, ir.f32),
        NameKey.ExternalTextureGlobalVariable(0, ExternalTextureNameKey.Plane(0)),
        NameKey.ExternalTextureGlobalVariable(0, ExternalTextureNameKey.Params),
        NameKey.ExternalTextureFunctionArgument(0, 0, ExternalTextureNameKey.Params),
    ]
    assert all(isinstance(key, NameKey) for key in keys)
    assert len({*keys, *pickle.loads(pickle.dumps(keys))}) == len(keys)
    with pytest.raises(ValidationError, match="not 3"):
        ExternalTextureNameKey.Plane(3)


def test_a_module_shares_one_namespace_but_members_have_their_own():
    b = ir.Builder()
    ty = ir.struct("x", x=ir.f32, min=ir.f32)
    b.storage("x", ty)
    b.resource("tex", VIDEO)
    b.constant("x", 1.0)
    b.override(None, ir.f32, 1.0)
    with b.function("x", {"x": ir.f32, "frame": VIDEO}):
        b.var(ir.f32)
    with b.vertex("x"):
        b.input(0, ir.f32)
        b.output(0, 1.0, name="x")
        b.output(ir.BuiltIn.Position, ir.vec4f)
    module = b.finish()
    namer = Namer(builtin_identifiers=["min"])
    names = namer.name_module(module)
    in_order = [
        NameKey.Type(ty),
        NameKey.EntryPoint(0),
        NameKey.EntryPointLocal(0, 0),
        NameKey.Function(0),
        NameKey.FunctionArgument(0, 0),
        NameKey.GlobalVariable(0),
        NameKey.Constant(0),
    ]
    assert [names[key] for key in in_order] == ["x", "x_1", "x_2", "x_3", "x_4", "x_5", "x_6"]
    assert [names[NameKey.StructMember(ty, index)] for index in range(2)] == ["x", "min"]
    assert names[NameKey.Type(module.entry_points[0].function.result.ty)] == "VertexOutput"
    unnamed = NameKey.EntryPointArgument(0, 0), NameKey.FunctionLocal(0, 0), NameKey.Override(0)
    assert [names[key] for key in unnamed] == ["param", "local", "override_type"]
    parts = [names[NameKey.ExternalTextureGlobalVariable(1, part)] for part in ExternalTextureNameKey]
    assert parts == ["tex_plane0_", "tex_plane1_", "tex_plane2_", "tex_params"]
    assert names[NameKey.ExternalTextureFunctionArgument(0, 1, ExternalTextureNameKey.Params)] == "frame_params"
    oob = NameKey.FunctionOobLocal(0, ir.f32)
    assert oob not in names
    assert namer.assign(oob, "oob") == namer.assign(oob, "oob") == names[oob] == "oob"


def test_a_numbered_name_is_no_keyword_either():
    namer = Namer(keywords=["x_1"])
    assert [namer.name("x"), namer.name("x")] == ["x", "x_2"]


@pytest.mark.parametrize(
    "mistake", [lambda: Namer(keywords="if"), lambda: Namer().name(None), lambda: ExternalTextureNameKey.Plane(1.0)]
)
def test_mistakes(mistake):
    with pytest.raises(ValidationError):
        mistake()


def test_keys_read_as_they_are_written():
    key = NameKey.ExternalTextureGlobalVariable(0, ExternalTextureNameKey.Plane(1))
    assert repr(key) == "NameKey.ExternalTextureGlobalVariable(variable=0, part=ExternalTextureNameKey.Plane(1))"
    assert type(key).__name__ == "ExternalTextureGlobalVariable"
