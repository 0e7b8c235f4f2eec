import json
import shutil
import subprocess

import pytest

import spvfast
from spvfast.reflection import merge
from tests.support import corpus, spirv_tools
from tests.support.tools import ROOT, run_python

SHADERS = ROOT / "examples" / "shaders"
PRINT_ALL = """
#include <stdio.h>
#include "shaders.h"
int main(void) {
    for (int i = 0; SHADERS[i].name; i++) {
        printf("%s=", SHADERS[i].name);
        for (size_t j = 0; j < SHADERS[i].size; j++) printf("%02x", ((const unsigned char *)SHADERS[i].code)[j]);
        printf("\\n");
    }
    return SLOTS[0].name == NULL;
}
"""


def ship(source, output):
    result = run_python(ROOT / "examples" / "ship.py", source, output)
    assert result.returncode == 0, result.stderr
    return json.loads((output / "manifest.json").read_text())


def test_shaders_share_slots_and_binaries_and_the_header_compiles(tmp_path):
    source, output = tmp_path / "in", tmp_path / "in" / "out"
    shutil.copytree(SHADERS, source)
    awkward = 'co"py ??! *\\ é.spv'
    (source / awkward).write_bytes(spirv_tools.optimize((SHADERS / "mesh.vert.spv").read_bytes(), "--compact-ids"))
    manifest = ship(source, output)
    assert ship(source, output) == manifest
    assert [(slot["name"], slot["set"], slot["binding"], slot["stages"]) for slot in manifest["layout"]] == [
        ("camera", 0, 0, ["VERTEX", "FRAGMENT"]),
        ("Source", 1, 0, ["COMPUTE"]),
        ("Target", 1, 1, ["COMPUTE"]),
        ("albedo", 2, 0, ["FRAGMENT"]),
    ]
    files = {name: output / shader["file"] for name, shader in manifest["shaders"].items()}
    assert files[awkward] == files["mesh.vert.spv"]
    assert len(list(output.glob("*.spv"))) == 3
    text = spirv_tools.disassemble(files["mesh.frag.spv"].read_bytes())
    assert "DescriptorSet 2" in text
    assert "OpName" not in text

    if not shutil.which("gcc"):
        pytest.skip("gcc is missing")
    (output / "main.c").write_text(PRINT_ALL)
    subprocess.run(["gcc", "-std=c99", "-pedantic", "-Wall", "-Werror", "main.c", "-o", "main"], cwd=output, check=True)
    printed = subprocess.run([output / "main"], capture_output=True, check=True).stdout.decode()
    assert printed.splitlines() == [f"{name}={file.read_bytes().hex()}" for name, file in files.items()]


def test_real_shaders_stay_valid_and_fit_the_one_layout(tmp_path):
    manifest = ship(corpus.folder() / "rust-gpu-examples", tmp_path)
    modules = [spvfast.load(path) for path in tmp_path.glob("*.spv")]
    for module in modules:
        spirv_tools.validate(module)
    layout = merge(modules)
    assert layout.conflicts == []
    slots = {(slot["set"], slot["binding"], slot["kind"]) for slot in manifest["layout"]}
    assert set() < {(b.set, b.binding, b.kind.name) for bindings in layout.sets.values() for b in bindings} <= slots


def test_a_bad_file_is_named_and_nothing_is_written(tmp_path):
    (tmp_path / "bad.spv").write_bytes(b"nothing here")
    result = run_python(ROOT / "examples" / "ship.py", tmp_path, tmp_path / "out")
    assert result.returncode == 1
    assert result.stderr.startswith(b"ship.py: 'bad.spv'")
    assert not (tmp_path / "out").exists()
