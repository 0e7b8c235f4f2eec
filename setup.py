"""Build the Cython extensions. Metadata is in pyproject.toml."""

import json
import multiprocessing
import os
import sys
from pathlib import Path

from Cython.Build import cythonize
from setuptools import Extension, setup

sys.path.insert(0, str(Path(__file__).parent))
from scripts.codegen.tables import render_header

DIRECTIVES = {
    "language_level": 3,
    "auto_pickle": False,
    # Plain built-in functions, whose signatures `inspect` and stubtest can read.
    "binding": False,
    "embedsignature": True,
    "embedsignature.format": "clinic",
    "boundscheck": False,
    "cdivision": True,
    "wraparound": False,
}


def write_grammar_header() -> Path:
    header = Path("build/include/spirv_grammar.h")
    text = render_header(json.loads(Path("spvfast/grammar/grammar.json").read_bytes()))
    # Rewriting an unchanged header would recompile every extension.
    if not header.exists() or header.read_text() != text:
        header.parent.mkdir(parents=True, exist_ok=True)
        header.write_text(text)
    return header


def extensions() -> list[Extension]:
    header = write_grammar_header()
    # Python's own flags ask for debug information, which doubles the build time and the wheel.
    flags = [] if sys.platform == "win32" or "SPVFAST_OWN_CFLAGS" in os.environ else ["-O3", "-g0"]
    sources = [
        Extension(
            f"spvfast._native.{source.stem}",
            [source.as_posix()],
            include_dirs=[header.parent.as_posix(), source.parent.as_posix()],
            depends=[header.as_posix(), *(path.as_posix() for path in source.parent.glob(f"{source.stem}_*.h"))],
            extra_compile_args=flags,
        )
        for source in sorted(Path("src/spvfast/_native").glob("*.pyx"))
    ]
    # Where new processes are spawned rather than forked, they cannot find a setup.py that pip is running.
    workers = os.cpu_count() if multiprocessing.get_start_method() == "fork" else 0
    return cythonize(
        sources, include_path=["src"], build_dir="build/cython", compiler_directives=DIRECTIVES, nthreads=workers
    )


setup(ext_modules=extensions(), options={"build_ext": {"parallel": os.cpu_count()}})
