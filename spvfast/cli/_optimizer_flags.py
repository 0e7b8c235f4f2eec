"""spirv-opt's optimisation flags, in terms of the optimiser's stages."""

import argparse
from collections.abc import Iterator

from .. import passes
from ._arguments import words_in
from ._io import UsageError

RECIPES = {
    "-O": "optimise for speed; the input is validated first, unless --skip-validation is given",
    "-Os": "the same, but never trade size for speed",
    "--legalize-hlsl": "as -O, but inline far more, and do not validate: it is for what DXC makes with -fcgl",
}

# Flags that follow one another become one pass, which runs all their stages together.
STAGE_FLAGS = {
    "--wrap-opkill": ["inline"],
    "--merge-return": ["inline"],
    "--inline-entry-points-exhaustive": ["inline"],
    "--inline-entry-points-opaque": ["inline"],
    "--private-to-local": ["localize"],
    "--scalar-replacement": ["scalarize"],
    "--convert-local-access-chains": ["promote"],
    "--eliminate-local-single-block": ["promote"],
    "--eliminate-local-single-store": ["promote"],
    "--eliminate-local-multi-store": ["promote"],
    "--ssa-rewrite": ["promote"],
    "--copy-propagate-arrays": ["promote"],
    "--ccp": ["simplify"],
    "--simplify-instructions": ["simplify"],
    "--redundancy-elimination": ["simplify"],
    "--local-redundancy-elimination": ["simplify"],
    "--combine-access-chains": ["simplify"],
    "--eliminate-insert-extract": ["simplify"],
    "--reduce-load-size": ["simplify"],
    "--eliminate-dead-code-aggressive": ["eliminate"],
    "--eliminate-dead-inserts": ["eliminate"],
    "--vector-dce": ["eliminate"],
    "--merge-blocks": ["merge-blocks"],
    "--cfg-cleanup": ["merge-blocks"],
    "--if-conversion": ["convert-ifs"],
    "--loop-unroll": ["unroll", "simplify"],
    "--unify-const": ["unify-constants"],
    "--eliminate-dead-members": ["trim-members"],
}

# spirv-opt's flags that we lack, by how they start.
_NEAREST = {
    "--graphics-robust-access": "`spvfast harden` adds bounds checks",
    "--loop-": "--loop-unroll unrolls the loops that are marked for it",
    "--strength-reduction": "--simplify-instructions applies the algebraic rules",
    "--eliminate-dead-input": "spvfast.trim_stages() and `spvfast bake` remove what the next stage does not read",
    "--eliminate-dead-output": "spvfast.trim_stages() and `spvfast bake` remove what the next stage does not read",
    "--descriptor-": "--rebind moves descriptors",
    "--replace-desc-": "--rebind moves descriptors",
    "--resolve-binding-conflicts": "--rebind moves descriptors, and `spvfast check` finds conflicts",
    "--split-combined-image-sampler": "`spvfast wgsl` splits them, for WGSL",
    "--convert-to-sampled-image": "--rebind moves descriptors",
    "--fix-": "--legalize-hlsl inlines calls and turns variables into values",
    "--legalize-": "--legalize-hlsl inlines calls and turns variables into values",
    "--max-id-bound": "--compact-ids makes the bound as low as it can be",
    "--print-all": "`spvfast diff` shows what a pass has changed",
}
_DEEPEST_CONFIG = 8


def is_optimizer_flag(flag: str) -> bool:
    return flag in RECIPES or flag in STAGE_FLAGS


def validates_input(arguments: argparse.Namespace) -> bool:
    """What is still to be legalized is not valid yet."""
    flags = {flag for flag, _ in arguments.passes}
    return bool(flags & {"-O", "-Os"}) and "--legalize-hlsl" not in flags and not arguments.skip_validation


def nearest_feature(flag: str) -> str:
    """What to say of a flag of spirv-opt that we lack."""
    found = (feature for start, feature in _NEAREST.items() if flag.startswith(start))
    return next(found, "-O runs all of the optimiser, and Module.edit() is for rewrites of your own")


def optimizer_for(flags: list[str], arguments: argparse.Namespace) -> passes.Pass:
    """As spirv-opt does, it removes unused inputs, descriptors and specialization constants unless told not to."""
    from ..passes._optimize import usual_stages

    goal = "size" if "-Os" in flags and "-O" not in flags else "speed"
    keep_bindings = bool(arguments.keep_bindings)
    stages = {stage for flag in flags for stage in STAGE_FLAGS.get(flag) or usual_stages(goal, keep_bindings)}
    return passes.Optimize(
        "size" if goal == "size" else "speed",
        "outputs" if arguments.keep_interface is None else arguments.keep_interface,
        keep_bindings,
        bool(arguments.keep_spec_constants),
        stages=stages | ({"legalize"} if "--legalize-hlsl" in flags else set()),
    )


def respell(words: list[str], depth: int = 0) -> Iterator[str]:
    """Read -Oconfig=FILE, and drop the thresholds that two flags may have: the optimiser chooses its own."""
    for position, word in enumerate(words):
        flag, _, value = word.partition("=")
        if word == "--":
            yield from words[position:]
            return
        if flag != "-Oconfig":
            yield flag if flag in ("--scalar-replacement", "--reduce-load-size") else word
        elif not value:
            raise UsageError("-Oconfig needs a file of flags: -Oconfig=FILE")
        elif depth == _DEEPEST_CONFIG:
            raise UsageError(f"{word} includes itself")
        else:
            yield from respell(words_in(value, comments=True), depth + 1)
