import re

from spvfast import Op
from spvfast.cli import main
from tests.support import corpus, spirv_tools
from tests.support.tools import run_spvfast, run_tool
from tests.support.words import binary, instruction


def edges(graph):
    return set(re.findall(rb"(?m)^ *(\d+) -> (\d+)(?: \[style=(\w+)\])?;", graph))


def test_edges_are_those_of_spirv_cfg(tmp_path):
    path, styles = tmp_path / "shader.spv", set()
    for data in [corpus.case("switch-64-bit-selector"), *list(corpus.binaries().values())[::25]]:
        path.write_bytes(data)
        assert main(["cfg", str(path), "-o", str(tmp_path / "graph.dot")]) == 0
        ours = edges((tmp_path / "graph.dot").read_bytes())
        assert ours == edges(run_tool("spirv-cfg", path).stdout)
        styles |= {style for *_, style in ours}
    assert styles == {b"", b"dashed", b"dotted"}


def test_names_stay_text():
    data = spirv_tools.assemble(
        'OpEntryPoint GLCompute %1 "main" OpName %2 "\\"]; 7 -> 8 \\\\N &lt;\n\x1b\\\\"'
        " %1 = OpFunction %3 None %4 %2 = OpLabel OpReturn OpFunctionEnd"
    )
    assert run_spvfast("cfg", stdin=data).stdout.decode().splitlines()[2:5] == [
        "  subgraph cluster_1 {",
        '    label="%1 main";',
        r'    2 [label="%2 \"]; 7 -> 8 \\N &amp;lt;\\n\\x1b\\"];',
    ]


def test_a_module_without_functions_is_an_empty_graph():
    result = run_spvfast("cfg", stdin=binary(instruction(Op.Capability, 1)))
    assert result.stdout == b"digraph {\n  node [shape=box];\n}\n"
