"""The corpus is small, tidy and dense, and users' files are not. These are the other forms that speed is shown on."""

from functools import cache

import spvfast
from spvfast import passes
from tests.support import corpus, spirv_tools, validity
from tests.support.compression import survivable_binaries
from tests.support.tools import ROOT, compile_glsl
from tests.support.words import spread_ids


def _each_that_works(binaries, *flags):
    found = []
    for data in binaries:
        try:
            found.append(spirv_tools.optimize(data, *flags))
        except spirv_tools.Rejected:
            continue
    return found


@cache
def vulkan_binaries():
    """The corpus's modules under 128 KB that are valid for Vulkan."""
    small = (data for data in corpus.binaries().values() if len(data) < 128 << 10)
    return [data for data in small if validity.is_valid(data, "vulkan1.3")]


def remapped():
    """As games ship them: after spirv-remap, or spirv-opt's form of it."""
    return _each_that_works(survivable_binaries(), "--strip-debug", "--canonicalize-ids")


def optimised():
    """After -O, which leaves gaps."""
    return _each_that_works(vulkan_binaries(), "-O")


def canonical():
    return [passes.CanonicalizeIds()(spvfast.loads(data)).to_bytes() for data in corpus.binaries().values()]


def far_apart():
    """With a bound near the specification's limit, for which no table by id is small enough."""
    modules = map(spvfast.loads, corpus.binaries().values())
    return [spread_ids(module, 4_000_000 // module.bound) for module in modules]


def with_debug_info():
    sources = [*(ROOT / "examples" / "shaders").iterdir(), *(ROOT / "tests" / "cases" / "glsl").iterdir()]
    shaders = [path for path in sorted(sources) if path.suffix in (".vert", ".frag", ".comp")]
    return [compile_glsl(path.read_text(), path.suffix[1:], flags=["-gVS"]) for path in shaders] * 20


POPULATIONS = {
    "after spirv-opt --canonicalize-ids": cache(remapped),
    "after -O": cache(optimised),
    "after CanonicalizeIds": cache(canonical),
    "ids up to 4 million": cache(far_apart),
    "glslang -gVS": cache(with_debug_info),
}
