"""spvpack.h, as an engine uses it."""

import re
import struct
import subprocess
from pathlib import Path

import pytest

import spvfast
from spvfast import pack
from tests.pack import by_the_book
from tests.support import corpus
from tests.support.tools import ROOT, installed, run_spvfast

HERE = Path(__file__).parent
WARNINGS = ["-Wall", "-Wextra", "-Wconversion", "-Wshadow", "-Wcast-qual", "-pedantic", "-Werror"]
SANITIZERS = ["-fsanitize=address,undefined", "-fno-sanitize-recover=all"]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """It holds the header that the command prints."""
    folder = tmp_path_factory.mktemp("c")
    (folder / "spvpack.h").write_bytes(run_spvfast("pack", "--c-reader").stdout)
    return folder


def compile_c(folder, *arguments):
    include, library = installed("include/zstd.h").parent, installed("lib/libzstd.so")
    linking = [] if "-c" in arguments else [library, f"-Wl,-rpath,{library.parent}"]
    subprocess.run([*arguments, *WARNINGS, "-I.", "-isystem", include, *linking], cwd=folder, check=True)


@pytest.fixture(scope="module")
def read_all(folder):
    compile_c(folder, "gcc", "-std=c99", *SANITIZERS, HERE / "read_all.c", "-o", "read_all")

    def run(data, *name):
        (folder / "input").write_bytes(data)
        return subprocess.run([folder / "read_all", folder / "input", *name], capture_output=True)

    return run


def printed(binaries):
    return b"".join(
        name.encode() + struct.pack("<xI", len(data) // 4) + data for name, data in sorted(binaries.items())
    )


def test_it_reads_the_whole_corpus(read_all, solid):
    data = pack.to_bytes({name: spvfast.loads(data) for name, data in corpus.binaries().items()}, solid, level=3)
    result = read_all(data)
    assert (result.returncode, result.stderr) == (0, b"")
    assert result.stdout == printed(corpus.binaries())


def test_it_finds_a_module_by_name(read_all, shaders, solid):
    data = pack.to_bytes(shaders, solid) + b"an archive's padding"
    assert read_all(data, "mesh.frag.spv").stdout == shaders["mesh.frag.spv"].to_bytes()
    assert read_all(data, "mesh.frag").stderr == b"the pack has no such module"


def test_it_says_what_is_wrong(read_all, shaders):
    good = pack.to_bytes(shaders)
    huge = by_the_book.container([], bytes.fromhex("28b52ffd a4 00000040 010000"))
    for data, message in [
        (b"", "the data is not a pack"),
        (good[:-1], "the pack is truncated"),
        (good[:-1] + bytes([good[-1] ^ 1]), "the pack is damaged"),
        (by_the_book.container([], version=2), "the pack needs a newer reader"),
        (huge, "the pack claims a size that is past the reader's limit"),
    ]:
        assert read_all(data).stderr.decode() == message


@pytest.mark.parametrize("compiler", ["gcc -xc -std=c99 -O2", "g++ -xc++ -std=c++11 -Wno-missing-field-initializers"])
def test_the_manuals_example_compiles_without_warnings(folder, compiler):
    [example] = re.findall(r"```c\n(.*?)```", (ROOT / "docs" / "pack.md").read_text(), re.DOTALL)
    (folder / "example.c").write_text(example)
    compile_c(folder, *compiler.split(), "-c", "example.c")
