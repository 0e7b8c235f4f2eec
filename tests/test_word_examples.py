import collections
import re
import runpy
import sys

import numpy as np

import spvfast
from examples.build_compute_shader import build
from examples.count_calls import count_calls
from examples.count_opcodes import count_opcodes
from examples.divide_by_multiplying import divide_by_multiplying
from spvfast import ExecutionModel, Op
from tests.support import corpus, spirv_tools
from tests.support.tools import ROOT, compile_glsl
from tests.support.vulkan import run_compute

EXAMPLES = ROOT / "examples"
VULKAN = ["vulkan1.0", "vulkan1.1", "vulkan1.1spv1.4", "vulkan1.2", "vulkan1.3"]


def test_opcode_counts_agree_with_the_disassembly():
    text = "".join(spirv_tools.disassemble(path.read_bytes()) for path in (EXAMPLES / "shaders").glob("*.spv"))
    expected = collections.Counter(re.findall(r"^(?:%\d+ = )?Op(\w+)", text, re.MULTILINE))
    counts = count_opcodes(EXAMPLES / "shaders")
    assert {str(opcode): count for opcode, count in counts.items()} == expected
    assert list(counts.values()) == sorted(counts.values(), reverse=True)


def test_the_built_shader_takes_square_roots():
    roots = np.arange(70, dtype=np.float32)
    assert np.allclose(run_compute(build(), {0: roots**2}, groups=2)[0], roots)


def test_only_exact_divisions_become_multiplications():
    source = "#version 450\nlayout(binding = 0) buffer B { float x[2]; }; void main() { x[0] /= -8.0; x[1] /= 3.0; }"
    module = divide_by_multiplying(spvfast.loads(compile_glsl(source)))
    assert (len(module.find(Op.FMul)), len(module.find(Op.FDiv))) == (1, 1)
    assert np.allclose(run_compute(module, {0: np.float32([4, 6])})[0], [-0.5, 2])


def test_the_counters_count(assemble):
    module = assemble(
        """
        OpCapability Shader
        OpMemoryModel Logical GLSL450
        OpEntryPoint GLCompute %main "main"
        OpExecutionMode %main LocalSize 4 1 1
        %void = OpTypeVoid
        %fn = OpTypeFunction %void
        %leaf = OpFunction %void None %fn
        %1 = OpLabel
        OpReturn
        OpFunctionEnd
        %main = OpFunction %void None %fn
        %2 = OpLabel
        %3 = OpFunctionCall %void %leaf
        %4 = OpFunctionCall %void %leaf
        OpReturn
        OpFunctionEnd""",
        "spv1.0",
    )
    counted, place = count_calls(module)
    assert run_compute(counted, {place: np.zeros(2, np.uint32)}, groups=3)[place].tolist() == [24, 12]


def test_counting_keeps_every_compute_module_of_the_corpus_valid():
    modules = {name: spvfast.loads(data) for name, data in corpus.binaries().items()}
    models = {name: {entry.execution_model for entry in module.entry_points} for name, module in modules.items()}
    compute = {name: module for name, module in modules.items() if ExecutionModel.GLCompute in models[name]}
    assert len(compute) == 112
    for name, module in compute.items():
        counted, _ = count_calls(module)
        added = len(counted.find(Op.AtomicIIncrement)) - len(module.find(Op.AtomicIIncrement))
        assert added == len(module.find(Op.Function)), name
        vulkan = next((each for each in VULKAN if not spirv_tools.validation_error(module, each)), None)
        for environment in filter(None, ["spv{}.{}".format(*module.version), vulkan]):
            assert spirv_tools.validation_error(counted, environment) is None, (name, environment)


def test_the_examples_run_as_scripts(tmp_path, monkeypatch, capsys):
    def run(name, *arguments):
        monkeypatch.setattr(sys, "argv", [name, *map(str, arguments)])
        runpy.run_path(str(EXAMPLES / name), run_name="__main__")
        return capsys.readouterr().out

    run("build_compute_shader.py", tmp_path / "built.spv")
    assert "set 1, binding 0" in run("count_calls.py", tmp_path / "built.spv", tmp_path / "counted.spv")
    assert "1  AtomicIIncrement" in run("count_opcodes.py", tmp_path)
    assert len((EXAMPLES / "count_calls.py").read_text().splitlines()) < 40
