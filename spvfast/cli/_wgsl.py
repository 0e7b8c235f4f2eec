"""`spvfast wgsl`."""

import argparse
import re

from .. import ir
from ..errors import Error
from ..frontend import lift
from ._io import blaming, complain, load_input, write_output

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
    parser.add_argument("input", nargs="?", default="-", metavar="FILE", help="a binary; default: standard input")
    parser.add_argument("-o", "--output", default="-", metavar="FILE", help="default: standard output")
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
    module, chosen = load_input(arguments.input), dict(arguments.sampler)
    with blaming(arguments.input):
        shader = lift(module)
        text, report = ir.to_wgsl_with_report(
            shader,
            samplers=chosen,
            drop_point_size=arguments.drop_point_size,
            drop_precise=arguments.drop_precise,
            drop_base_vertex=arguments.drop_base_vertex,
        )
    write_output(arguments.output, text.encode())
    notes = [
        f"the sampler of {old[0]}:{old[1]} is at {new[0]}:{new[1]}"
        for old, new in report.samplers.items()
        if old not in chosen
    ]
    notes += [
        f"the entry point {entry_point.name!r} is named {name!r}"
        for entry_point, name in zip(shader.entry_points, report.entry_points, strict=True)
        if name != entry_point.name
    ]
    for note in notes:
        complain(Error(f"note: {note}"), arguments.input)
    for warning in report.warnings:
        complain(Error(f"warning: {warning}"), arguments.input)
    return 0
