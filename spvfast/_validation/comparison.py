"""Tell whether something that was made of valid modules is valid too."""

from collections.abc import Sequence
from functools import cache

from .._native.validate.validator import Validate, raw_findings
from ..module import Module
from ..validation import Finding, Options, diagnose
from .settings import LIMITS

# By SPIR-V's minor version: the oldest Vulkan that takes it.
_VULKANS = ("vulkan1.0", "vulkan1.1", "vulkan1.1", "vulkan1.1", "vulkan1.1spv1.4", "vulkan1.2", "vulkan1.3")
# The device is not known, so whatever some device allows is allowed.
_LENIENT: Options = {
    "skip_block_layout": True,
    "allow_localsizeid": True,
    "allow_offset_texture_operand": True,
    "allow_vulkan_32_bit_bitwise": True,
}
_LENIENT |= dict.fromkeys(LIMITS, 2**32 - 1)  # type: ignore[typeddict-item]
_LINKAGE = 5


def new_error(parts: Sequence[Module], whole: Module) -> tuple[str, Finding] | None:
    """An environment, Vulkan or SPIR-V alone, for which all the parts are valid but the whole is not, and why.

    Parts may be libraries, and so may the whole, so the capability Linkage does not count against Vulkan.
    """
    for env in (_VULKANS[min(whole.version[1], 6)], "spv1.6"):
        if _is_valid(whole, env):
            return None
        if all(_is_valid(part, env) for part in parts):
            errors = (each for each in diagnose(whole, env, **_LENIENT) if each.severity == "error")
            return env, next(each for each in errors if each.instruction != "OpCapability Linkage")
    return None


def _is_valid(module: Module, env: str) -> bool:
    findings, _, _ = raw_findings(module, _check_for(env))
    return all(
        not is_error or (text.startswith("client-capability") and arguments[0] == _LINKAGE)
        for _, is_error, text, arguments in findings
    )


@cache
def _check_for(env: str) -> Validate:
    return Validate(env, **_LENIENT)
