"""Turn an environment's name and options into the `Settings` of validate/settings.pxd."""

from __future__ import annotations

from operator import index

from .._support.named_tuple import NamedTuple
from ..errors import Error

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping
    from typing import Any, SupportsIndex

_UNIVERSAL, _VULKAN, _OPENCL, _OPENGL = range(4)
_STRICT, _EMBEDDED_PROFILE = 1 << 11, 1 << 12


class Environment(NamedTuple):
    client: int
    client_version: int
    highest_minor_version: int


ENVIRONMENTS = {
    **{f"spv1.{minor}": Environment(_UNIVERSAL, 0, minor) for minor in range(7)},
    **{f"vulkan1.{minor}": Environment(_VULKAN, 10 + minor, most) for minor, most in enumerate([0, 3, 5, 6, 6])},
    "vulkan1.1spv1.4": Environment(_VULKAN, 11, 4),
    **{
        f"opencl{version // 10}.{version % 10}{profile}": Environment(_OPENCL, version, most)
        for version, most in [(12, 0), (20, 0), (21, 0), (22, 2)]
        for profile in ("", "embedded")
    },
    **{f"opengl4.{minor}": Environment(_OPENGL, 40 + minor, 0) for minor in (0, 1, 2, 3, 5)},
}
# What each one allows. They are in the order of their bits.
SWITCHES = {
    "relax_logical_pointer": "logical pointers in variables, arguments and results",
    "relax_block_layout": "the layout of VK_KHR_relaxed_block_layout, as Vulkan 1.1 and later do anyway",
    "uniform_buffer_standard_layout": "std430 layout in uniform buffers",
    "scalar_block_layout": "scalar layout in buffers and push constants",
    "workgroup_scalar_block_layout": "scalar layout in Workgroup blocks",
    "skip_block_layout": "any offsets and strides",
    "relax_struct_store": "storing a struct through a pointer to another with the same layout",
    "allow_localsizeid": "LocalSizeId, as Vulkan 1.3 and later do anyway",
    "allow_offset_texture_operand": "the image operand Offset outside gathers",
    "allow_vulkan_32_bit_bitwise": "bit field instructions on integers of any width",
    "before_hlsl_legalization": "what HLSL compilers write before they legalize a module",
}
# The specification's universal limits.
LIMITS = {
    "max_struct_members": 16383,
    "max_struct_depth": 255,
    "max_local_variables": 524287,
    "max_global_variables": 65535,
    "max_switch_branches": 16383,
    "max_function_args": 255,
    "max_control_flow_nesting_depth": 1023,
    "max_access_chain_indexes": 255,
    "max_id_bound": 4194303,
}
DESCRIPTOR_LAYOUTS = tuple(f"{kind}_descriptor_layout" for kind in ("buffer", "image", "sampler", "tensor"))


def settings_for(env: str, options: Mapping[str, Any]) -> dict[str, object]:
    environment = environment_named(env)
    known = [*SWITCHES, *LIMITS, *DESCRIPTOR_LAYOUTS, "strict"]
    for name in options:
        if name not in known:
            raise TypeError(f"the validator has no option {name!r}{_suggestion(name, known)}")
    layouts = [_descriptor_layout(name, options.get(name)) for name in DESCRIPTOR_LAYOUTS]
    return {
        **environment._asdict(),
        "options": _option_bits(env, environment, options),
        "limits": [_count(name, options.get(name, default)) for name, default in LIMITS.items()],
        "descriptor_sizes": [size for size, _ in layouts],
        "descriptor_alignments": [alignment for _, alignment in layouts],
    }


def environment_named(env: str) -> Environment:
    if not isinstance(env, str):
        raise TypeError(f"env is a name such as 'vulkan1.3', not {type(env).__name__}")
    if env not in ENVIRONMENTS:
        hint = _suggestion(env.lower(), list(ENVIRONMENTS))
        raise Error(f"there is no environment {env!r}{hint} The environments are {', '.join(ENVIRONMENTS)}")
    return ENVIRONMENTS[env]


def _suggestion(name: str, known: list[str]) -> str:
    from difflib import get_close_matches

    return "".join(f"; did you mean {near!r}?" for near in get_close_matches(name, known, n=1)) or "."


def _option_bits(env: str, environment: Environment, options: Mapping[str, Any]) -> int:
    for name in [*SWITCHES, "strict"]:
        if options.get(name, False) not in (False, True):
            raise TypeError(f"{name} is True or False, not {options[name]!r}")
    vulkan_version = environment.client_version if environment.client == _VULKAN else 0
    implied = {
        "relax_block_layout": vulkan_version >= 11,
        "allow_localsizeid": vulkan_version >= 13,
        "relax_logical_pointer": options.get("before_hlsl_legalization"),
    }
    bits = sum(1 << bit for bit, name in enumerate(SWITCHES) if options.get(name) or implied.get(name))
    return bits | _STRICT * bool(options.get("strict")) | _EMBEDDED_PROFILE * env.endswith("embedded")


def _count(name: str, value: SupportsIndex) -> int:
    if not 0 <= index(value) < 2**32:
        raise Error(f"{name} must be from 0 to {2**32 - 1}, not {value}")
    return index(value)


def _descriptor_layout(name: str, layout: tuple[int, int] | None) -> tuple[int, int]:
    if layout is None:
        return 0, 0
    if not isinstance(layout, tuple) or len(layout) != 2:
        raise TypeError(f"{name} is a pair of a size and an alignment, not {layout!r}")
    size, alignment = (_count(name, number) for number in layout)
    if not size or alignment.bit_count() != 1:
        raise Error(f"{name} needs a size above 0 and an alignment that is a power of two, not {size} and {alignment}")
    return size, alignment
