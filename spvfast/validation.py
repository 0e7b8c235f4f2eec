"""Check a module against the rules of SPIR-V and of the API that will run it."""

from __future__ import annotations

from functools import lru_cache
from typing import Literal, NamedTuple, TypedDict, Unpack

from ._native.validate.validator import Validate, findings_of
from ._support.terminal import printable
from .module import Module

__all__ = ["Finding", "Options", "SourceLine", "diagnose", "validate"]


class Options(TypedDict, total=False):
    """The validator's options. Each but `strict` is one of spirv-val's flags, and docs/validation.md lists them."""

    strict: bool
    relax_logical_pointer: bool
    relax_block_layout: bool
    uniform_buffer_standard_layout: bool
    scalar_block_layout: bool
    workgroup_scalar_block_layout: bool
    skip_block_layout: bool
    relax_struct_store: bool
    allow_localsizeid: bool
    allow_offset_texture_operand: bool
    allow_vulkan_32_bit_bitwise: bool
    before_hlsl_legalization: bool
    max_struct_members: int
    max_struct_depth: int
    max_local_variables: int
    max_global_variables: int
    max_switch_branches: int
    max_function_args: int
    max_control_flow_nesting_depth: int
    max_access_chain_indexes: int
    max_id_bound: int
    buffer_descriptor_layout: tuple[int, int]
    image_descriptor_layout: tuple[int, int]
    sampler_descriptor_layout: tuple[int, int]
    tensor_descriptor_layout: tuple[int, int]


class SourceLine(NamedTuple):
    """A place in a shader's source. `text` is None unless the module holds the source."""

    file: str
    line: int
    text: str | None


class Finding(NamedTuple):
    """A broken rule, or something for which the validator has no rule."""

    severity: Literal["error", "unchecked"]
    rule: str
    """A name that stays the same from release to release, such as "operand-type"."""
    offset: int
    """The word at which the instruction starts, or 0 for the module as a whole."""
    message: str
    vuid: str | None = None
    """Vulkan's name for the rule, in a Vulkan environment."""
    instruction: str | None = None
    """Its assembly text, with friendly names."""
    source: SourceLine | None = None
    ids: tuple[int, ...] = ()
    """Those that the message names, and then the instruction's others."""

    def __str__(self) -> str:
        place = f"word {self.offset}: " if self.offset else ""
        lines = [f"{place}{self.severity}: {self.message} [{', '.join(filter(None, [self.rule, self.vuid]))}]"]
        if self.instruction:
            lines.append(f"    {self.instruction}")
        if source := self.source:
            lines.append(f"    {source.file}:{source.line}{f': {source.text.strip()}' if source.text else ''}")
        return "\n".join(map(printable, lines))


def validate(module: Module, env: str = "spv1.6", **options: Unpack[Options]) -> None:
    """Raise `InvalidModuleError` if the module is not valid for `env`, which is a name such as "vulkan1.3"."""
    _check_for(env, **options)(module)


def diagnose(module: Module, env: str = "spv1.6", **options: Unpack[Options]) -> list[Finding]:
    """Every finding, in the module's order. The module is valid if none has the severity "error"."""
    if not isinstance(module, Module):
        raise TypeError(f"diagnose() takes a Module, not {type(module).__name__}; load() or loads() makes one")
    return findings_of(module, _check_for(env, **options))


_check_for = lru_cache(maxsize=64)(Validate)
