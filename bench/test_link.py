"""Linking 100 modules, from files to a file, against the spirv-link command."""

import pytest

import spvfast
from spvfast import Op, passes
from tests.support import corpus, spirv_tools
from tests.support.tools import run_spvfast, run_tool

COUNT = 100


def chained_libraries():
    """Each exports a function of 200 instructions that calls the next one's."""
    for number in range(COUNT):
        steps = "\n".join(f"%v{i + 1} = OpIMul %uint %v{i} %factor" for i in range(200))
        text = f"""
            OpCapability Shader
            OpCapability Linkage
            OpMemoryModel Logical GLSL450
            OpDecorate %own LinkageAttributes "f{number}" Export
            OpDecorate %next LinkageAttributes "f{(number + 1) % COUNT}" Import
            %uint = OpTypeInt 32 0
            %factor = OpConstant %uint {number}
            %Pair = OpTypeStruct %uint %uint
            %fn = OpTypeFunction %uint %Pair
            %next = OpFunction %uint None %fn
            %given = OpFunctionParameter %Pair
            OpFunctionEnd
            %own = OpFunction %uint None %fn
            %pair = OpFunctionParameter %Pair
            %entry = OpLabel
            %v0 = OpFunctionCall %uint %next %pair
            {steps}
            OpReturnValue %v200
            OpFunctionEnd"""
        yield spvfast.loads(spirv_tools.assemble(text, "spv1.0"))


def corpus_shaders():
    """Real fragment shaders, each under its own name."""
    modules = [spvfast.loads(data) for path, data in corpus.binaries().items() if path.endswith(".frag.spv")]
    alike = [module for module in modules if module.version == (1, 0) and not module.find(Op.TypeForwardPointer)]
    for number, module in enumerate(alike[:COUNT]):
        yield passes.RenameEntryPoint(module.entry_points[0].name, f"main{number}")(module)


@pytest.fixture(params=[chained_libraries, corpus_shaders], ids=lambda make: make.__name__.replace("_", " "))
def paths(request, tmp_path):
    paths = [tmp_path / f"{number}.spv" for number in range(COUNT)]
    for path, module in zip(paths, request.param(), strict=True):
        module.save(path)
    return paths


@pytest.mark.parametrize("how", ["link()", "spvfast link"])
def test_link(race, request, paths, tmp_path, how):
    output = tmp_path / "ours.spv"
    ours = {
        "link()": lambda: spvfast.link(paths, create_library=True).save(output),
        "spvfast link": lambda: run_spvfast("link", "--create-library", *paths, "-o", output),
    }[how]
    inputs = request.node.callspec.params["paths"].__name__.replace("_", " ")
    race(
        f"{how} / spirv-link, {COUNT} {inputs}",
        ours,
        lambda: run_tool("spirv-link", "--create-library", *paths, "-o", tmp_path / "theirs.spv"),
        must=10 if how == "link()" else None,
    )
    spirv_tools.validate(output.read_bytes())
