"""spirv-val's flags, which `val` and `opt` share."""

import argparse

from .._validation.settings import DESCRIPTOR_LAYOUTS, LIMITS, SWITCHES, settings_for
from ..errors import Error
from ._io import UsageError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from .._native.validate.validator import Validate


def add_validator_flags(parser: argparse.ArgumentParser, *, in_full: bool = True) -> None:
    """Without `in_full`, the help shows only the environment, and refers to `spvfast val` for the rest."""

    def told(text: str) -> str:
        return text if in_full else argparse.SUPPRESS

    group = parser.add_argument_group("validation", None if in_full else "The other flags of `spvfast val` work too.")
    group.add_argument(
        "--target-env", default="spv1.6", metavar="ENV", help="such as vulkan1.3, opencl2.2 or spv1.6, the default"
    )
    group.add_argument("--strict", action="store_true", help=told("fail if there is no rule for some instruction"))
    for name, allowed in SWITCHES.items():
        group.add_argument(_flag(name), action="store_true", help=told(f"allow {allowed}"))
    for name, default in LIMITS.items():
        group.add_argument(_flag(name), type=int, metavar="N", help=told(f"default: {default}"))
    for name in DESCRIPTOR_LAYOUTS:
        text = f"of {name.partition('_')[0]} descriptors in a heap"
        group.add_argument(_flag(name), type=_size_and_alignment, metavar="SIZE:ALIGN", help=told(text))


def validator_options(arguments: argparse.Namespace) -> "dict[str, Any]":
    """The keywords for `Validate`. A wrong value, or a wrong --target-env, is a UsageError."""
    given = {name: getattr(arguments, name) for name in ["strict", *SWITCHES, *LIMITS, *DESCRIPTOR_LAYOUTS]}
    options = {name: value for name, value in given.items() if value is not None and value is not False}
    try:
        settings_for(arguments.target_env, options)
    except Error as error:
        raise UsageError(str(error)) from None
    return options


def validation_of(subject: str, arguments: argparse.Namespace) -> "Validate":
    """A pass whose error starts by saying that `subject`, such as "the input", is invalid."""
    from .._native.validate.validator import validation_of

    return validation_of(subject, arguments.target_env, validator_options(arguments))


def _flag(name: str) -> str:
    return f"--{name.replace('_', '-')}"


def _size_and_alignment(text: str) -> tuple[int, int]:
    try:
        size, alignment = map(int, text.split(":"))
    except ValueError:
        raise argparse.ArgumentTypeError(f"it needs a size and an alignment, such as 32:16, not {text!r}") from None
    return size, alignment
