"""`spvfast compile`."""

import argparse
from contextlib import suppress
from dataclasses import replace

from .. import backend, ir, passes
from .._support.terminal import printable
from ..enums import SourceLanguage
from ..errors import UnsupportedError
from ..frontend import parse_wgsl
from ..module import Module
from ._as import ENVIRONMENTS
from ._batch import Job, Product, Source, add_file_arguments, run_job
from ._interface_flags import spec_values
from ._io import read_input

_POLICIES = {
    "clamp": backend.BoundsCheckPolicy.Restrict,
    "zero": backend.BoundsCheckPolicy.ReadZeroSkipWrite,
    "unchecked": backend.BoundsCheckPolicy.Unchecked,
}
_VERSIONS_WITH_FEATURES = ((1, 0), (1, 3), (1, 4))
"""Subgroups need SPIR-V 1.3, and mesh shaders 1.4. Nothing in WGSL needs a later one."""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_file_arguments(parser, default="none, so it must be given", pattern="**/*.wgsl")
    parser.add_argument("-e", "--entry-point", metavar="NAME", help="write only this one; default: all of them")
    parser.add_argument(
        "--override",
        action="append",
        default=[],
        metavar="NAME=VALUE",
        help="fix an override, by name or @id; the others then take their defaults",
    )
    parser.add_argument(
        "--fix-overrides",
        action="store_true",
        help="give every override its default; without this or --override they are specialization constants",
    )
    parser.add_argument(
        "--target-env",
        choices=[name for name in ENVIRONMENTS if name.startswith(("spv", "vulkan"))],
        metavar="ENVIRONMENT",
        help="sets the version; default: the lowest that the shader allows. One of: %(choices)s",
    )
    parser.add_argument(
        "--out-of-range",
        choices=_POLICIES,
        default="clamp",
        help="clamp (the default): an index reaches the last element; zero: reads give zero and writes do nothing",
    )
    parser.add_argument("-O", dest="goal", action="store_const", const="speed", help="optimise for speed")
    parser.add_argument("-Os", dest="goal", action="store_const", const="size", help="optimise for size")
    parser.add_argument("-g", "--debug", action="store_true", help="write names, source lines and the source text")


def run(arguments: argparse.Namespace) -> int:
    values = spec_values(arguments.override)
    options = backend.Options(
        entry_point=arguments.entry_point,
        overrides=values if values or arguments.fix_overrides else None,  # type: ignore[arg-type]
        bounds_check_policies=backend.BoundsCheckPolicies.all(_POLICIES[arguments.out_of_range]),
        debug=arguments.debug,
    )
    versions = ((1, ENVIRONMENTS[arguments.target_env]),) if arguments.target_env else _VERSIONS_WITH_FEATURES
    steps: list[passes.Pass] = [passes.Optimize(arguments.goal), passes.CompactIds()] if arguments.goal else []
    return run_job(_Compile(options, versions, steps), arguments)


class _Compile(Job):
    input_suffix = ".wgsl"
    default_output = None

    def __init__(
        self, options: backend.Options, versions: tuple[tuple[int, int], ...], steps: list[passes.Pass]
    ) -> None:
        self._options, self._versions, self._steps = options, versions, steps

    def make(self, source: Source) -> Product:
        data, file = read_input(source.path), "<stdin>" if source.path == "-" else printable(source.path)
        shader, options, notes = parse_wgsl(data, file=file), self._options, []
        if not shader.entry_points:
            notes.append("warning: there is no entry point, so the module can be linked but not run")
        if options.debug:
            text = backend.DebugSource(file, data.decode("utf-8-sig"), SourceLanguage.WGSL)
            options = replace(options, debug_source=text)
        policies, unchecked = options.bounds_check_policies, backend.BoundsCheckPolicy.Unchecked
        arrays = [variable.ty for variable in shader.global_variables if isinstance(variable.ty, ir.BindingArray)]
        if policies.binding_array is not unchecked and not all(array.is_sized for array in arrays):
            options = replace(options, bounds_check_policies=replace(policies, binding_array=unchecked))
            notes.append("warning: a binding_array has no length, so the choice of descriptors is not checked")
        return Product(self._write(shader, options).apply(*self._steps).to_bytes(), notes)

    def _write(self, shader: ir.Module, options: backend.Options) -> Module:
        for version in self._versions[:-1]:
            with suppress(UnsupportedError):
                return backend.write(shader, replace(options, version=version))
        return backend.write(shader, replace(options, version=self._versions[-1]))
