"""Build the Cython extensions. Metadata is in pyproject.toml."""

import gc
import json
import multiprocessing
import os
import sys
from pathlib import Path

from Cython.Build import cythonize
from setuptools import Extension, setup
from setuptools.command.build_ext import build_ext

sys.path.insert(0, str(Path(__file__).parent))
from scripts.codegen.constants import render_constants
from scripts.codegen.rules import render_rules
from scripts.codegen.tables import render_header

SOURCES = Path("src")
PACK_READER = Path("spvfast/pack/spvpack.h")
VALIDATOR = SOURCES / "spvfast/_native/validate"
GENERATED = Path("build/include")
GRAMMAR_HEADER, RULES_HEADER = GENERATED / "spirv_grammar.h", GENERATED / "validation_rules.h"
HEADERS = {"tables": [GRAMMAR_HEADER], "validator": [RULES_HEADER], "codec": [PACK_READER]}
DIRECTIVES = {
    "language_level": 3,
    "auto_pickle": False,
    "freethreading_compatible": True,
    # Plain built-in functions, whose signatures `inspect` and stubtest can read.
    "binding": False,
    "embedsignature": True,
    "embedsignature.format": "clinic",
    "boundscheck": False,
    "cdivision": True,
    "wraparound": False,
    "emit_code_comments": False,
}
# Kernels need two parts of -O3: vectors, and loops of a fixed, short length written out. The rest only slows the build.
USUAL_OPTIMISATION = ["-O2", "-ftree-vectorize", "-fpeel-loops"]
# By folder or file. Every job runs through the loops of `binary`. The others spend most of their time in Python.
OPTIMISATION = {"binary": ["-O3"], "build": ["-O1"], "grammar": ["-O1"], "structure": ["-O1"], "spelling": ["-O1"]}
# These are thousands of small tests, which gain nothing from vectors.
OPTIMISATION |= {"validate": ["-O2", "-fpeel-loops"], "optimize": ["-O2"]}


def compiler_flags(source: Path) -> list[str]:
    if sys.platform == "win32":
        return []
    # Cython calls every function of a .pxd file inline, and writes conversions for structs that it then does not use.
    # The validator's generated rules put every condition in brackets.
    flags = ["-Wno-attributes", "-Wno-unused-function", "-Wno-parentheses-equality"]
    if "SPVFAST_OWN_CFLAGS" in os.environ:
        return flags
    # Python's own flags ask for debug information, which doubles the build time and the wheel.
    return [*flags, "-g0", *(OPTIMISATION.get(source.stem) or OPTIMISATION.get(source.parent.name, USUAL_OPTIMISATION))]


def extension(source: Path) -> Extension:
    return Extension(
        ".".join(source.relative_to(SOURCES).with_suffix("").parts),
        [source.as_posix()],
        include_dirs=[GENERATED.as_posix(), SOURCES.as_posix(), PACK_READER.parent.as_posix()],
        depends=[path.as_posix() for path in [*HEADERS.get(source.stem, []), *source.parent.glob("*.h")]],
        extra_compile_args=compiler_flags(source),
    )


def write_generated_files() -> None:
    grammar = json.loads(Path("spvfast/grammar/grammar.json").read_bytes())
    texts = {
        GRAMMAR_HEADER: render_header(grammar),
        RULES_HEADER: render_rules(grammar, VALIDATOR),
        GENERATED / "spvfast/_native/grammar/enums.pxd": render_constants(grammar, SOURCES),
    }
    for path, text in texts.items():
        # Rewriting an unchanged file would recompile what depends on it.
        if not path.exists() or path.read_text() != text:
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(text)


def translate_to_c(extensions: list[Extension]) -> None:
    # Where new processes are spawned rather than forked, they cannot find a setup.py that pip is running.
    workers = os.cpu_count() if multiprocessing.get_start_method() == "fork" else 0
    gc.set_threshold(1_000_000)  # At the usual threshold, collecting takes half of Cython's time.
    translated = cythonize(
        extensions,
        include_path=[SOURCES.as_posix(), GENERATED.as_posix()],
        build_dir="build/cython",
        compiler_directives=DIRECTIVES,
        nthreads=workers,
    )
    for original, result in zip(extensions, translated, strict=True):
        original.sources = result.sources


class BuildExtensions(build_ext):
    """pip runs this file three times, and only the run that builds should pay for generating C."""

    def run(self) -> None:
        write_generated_files()
        translate_to_c(self.extensions)
        super().run()


setup(
    # In this order the validator, which takes longest to compile, starts first.
    ext_modules=[extension(source) for source in sorted(SOURCES.rglob("*.pyx"), reverse=True)],
    cmdclass={"build_ext": BuildExtensions},
    options={"build_ext": {"parallel": os.cpu_count()}},
)
