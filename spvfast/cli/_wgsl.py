"""`spvfast wgsl`."""

import argparse
import re

from .. import ir
from ..frontend import lift
from ._batch import Job, Product, Source, add_file_arguments, run_job
from ._io import load_input

_DROPS = {
    "--drop-point-size": "leave PointSize out; points are one pixel wide in WebGPU",
    "--drop-precise": "leave `precise` out; the device may then fuse float arithmetic",
    "--drop-base-vertex": "read BaseVertex and BaseInstance as 0, which is right for draws that start at 0",
}


def _sampler_move(text: str) -> tuple[tuple[int, int], tuple[int, int]]:
    if not (found := re.fullmatch("([0-9]{1,9}):([0-9]{1,9})=([0-9]{1,9}):([0-9]{1,9})", text)):
        raise argparse.ArgumentTypeError(f"cannot read {text!r}; it needs the form SET:BINDING=SET:BINDING")
    return (int(found[1]), int(found[2])), (int(found[3]), int(found[4]))


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_file_arguments(parser, default="standard output")
    parser.add_argument(
        "--sampler",
        action="append",
        default=[],
        type=_sampler_move,
        metavar="SET:BINDING=SET:BINDING",
        help="where the sampler of a combined image-sampler goes; default: after the last binding of its set",
    )
    for flag, effect in _DROPS.items():
        parser.add_argument(flag, action="store_true", help=effect)


def run(arguments: argparse.Namespace) -> int:
    return run_job(_Translate(arguments), arguments)


class _Translate(Job):
    suffix = ".wgsl"

    def __init__(self, arguments: argparse.Namespace) -> None:
        self._arguments = arguments

    def make(self, source: Source) -> Product:
        arguments, chosen = self._arguments, dict(self._arguments.sampler)
        shader = lift(load_input(source.path))
        text, report = ir.to_wgsl_with_report(
            shader,
            samplers=chosen,
            drop_point_size=arguments.drop_point_size,
            drop_precise=arguments.drop_precise,
            drop_base_vertex=arguments.drop_base_vertex,
        )
        notes = [
            f"note: the sampler of {old[0]}:{old[1]} is at {new[0]}:{new[1]}"
            for old, new in report.samplers.items()
            if old not in chosen
        ]
        notes += [
            f"note: the entry point {entry_point.name!r} is named {name!r}"
            for entry_point, name in zip(shader.entry_points, report.entry_points, strict=True)
            if name != entry_point.name
        ]
        return Product(text.encode(), notes + [f"warning: {warning}" for warning in report.warnings])
