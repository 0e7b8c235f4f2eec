"""The corpus is small, tidy and dense, and users' files are not. These are the other forms that speed is shown on."""

from functools import cache
from itertools import compress

import spvfast
from spvfast import passes
from tests.support import corpus, spirv_tools, validity
from tests.support.tools import ROOT, compile_glsl
from tests.support.words import spread_ids


def _corpus_after(*flags):
    """What spirv-opt makes of each module. It refuses a few and crashes on a few, so a child tries them first."""

    def works(data):
        try:
            return bool(spirv_tools.optimize(data, *flags))
        except spirv_tools.Rejected:
            return False

    binaries = corpus.binaries().values()
    verdicts = spirv_tools.verdicts_in_a_child([(data,) for data in binaries], works)
    return [spirv_tools.optimize(data, *flags) for data in compress(binaries, verdicts)]


@cache
def vulkan_binaries():
    """The corpus's modules under 128 KB that are valid for Vulkan."""
    small = (data for data in corpus.binaries().values() if len(data) < 128 << 10)
    return [data for data in small if validity.is_valid(data, "vulkan1.3")]


def remapped():
    """As games ship them: after spirv-remap, or spirv-opt's form of it."""
    return _corpus_after("--strip-debug", "--canonicalize-ids")


def optimised():
    """After -O, which leaves gaps."""
    return _corpus_after("-O")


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
