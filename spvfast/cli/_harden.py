"""`spvfast harden`."""

import argparse

from .. import backend, ir
from ..enums import Op
from ..errors import Error
from ..frontend import lift
from ._io import blaming, complain, load_input, write_output

_POLICIES = {"zero": backend.BoundsCheckPolicy.ReadZeroSkipWrite, "clamp": backend.BoundsCheckPolicy.Restrict}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("input", nargs="?", default="-", metavar="FILE", help="a binary; default: standard input")
    parser.add_argument("-o", "--output", required=True, metavar="FILE", help="- for standard output")
    parser.add_argument(
        "--out-of-range",
        choices=_POLICIES,
        default="zero",
        help="zero (the default): reads give zero and writes do nothing; clamp: both reach the last element",
    )


def run(arguments: argparse.Namespace) -> int:
    module = load_input(arguments.input)
    with blaming(arguments.input):
        shader, policy = lift(module), _POLICIES[arguments.out_of_range]
        endless = [v for v in shader.global_variables if isinstance(v.ty, ir.BindingArray) and v.ty.size is None]
        policies = backend.BoundsCheckPolicies(
            index=policy,
            buffer=policy,
            image_load=policy,
            binding_array=backend.BoundsCheckPolicy.Unchecked if endless else policy,
        )
        options = backend.Options(
            version=module.version,
            bounds_check_policies=policies,
            emit_int_div_checks=True,
            force_loop_bounding=True,
            zero_initialize_workgroup_memory=backend.WorkgroupZeroing.Polyfill,
            debug=bool(module.find(Op.Name, Op.MemberName)),
        )
        hardened = backend.write(shader, options)
    write_output(arguments.output, hardened.to_bytes())
    if endless:
        _warn(arguments.input, "an array of descriptors has no length, so the choice of descriptors is not checked")
    if any(ir.is_device_address(ty) for ty in ir.validate(shader).types):
        _warn(arguments.input, "device addresses, and runtime-sized arrays behind them, are not checked")
    return 0


def _warn(path: str, message: str) -> None:
    complain(Error(f"warning: {message}"), path)
