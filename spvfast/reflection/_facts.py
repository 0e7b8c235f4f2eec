"""`reflect`, and what it returns."""

from __future__ import annotations

from collections.abc import Mapping
from enum import Enum
from functools import cached_property
from typing import Any

from .._support.stages import execution_model
from .._support.wording import listing
from ..enums import Op, StorageClass
from ..errors import ValidationError
from ..module import Module
from ._entry_points import EntryPoint
from ._resources import Block, Descriptor, blocks_of, descriptors_of
from ._source import Source, checked_values
from ._specialization import SpecConstant, SpecializationInfo, spec_constants_of, specialization_info
from ._vulkan import ShaderStage


class Reflection:
    """The facts about one module under one specialization. `descriptors` is there at once, the rest on first use."""

    def __init__(self, module: Module, spec_values: Mapping[Any, object] | None = None) -> None:
        if not isinstance(module, Module):
            raise TypeError(f"reflect() takes a Module, not {type(module).__name__}; load() or loads() makes one")
        self._source = source = Source(module, spec_values)
        if spec_values:
            source.constants.declared.encode(spec_values)  # A wrong key or value is reported now.
        for variable in source.unusual_ids:
            source.types.of_variable(variable)  # A broken type is reported now.
        self.descriptors: list[Descriptor] = descriptors_of(source)

    @property
    def module(self) -> Module:
        """The module that these facts are about."""
        return self._source.module

    @cached_property
    def push_constants(self) -> list[Block]:
        """Every block of push constants. An entry point uses at most one, unless they are in different banks."""
        return blocks_of(self._source, StorageClass.PushConstant)

    @cached_property
    def shader_records(self) -> list[Block]:
        """The blocks that ray-tracing stages read from the shader binding table."""
        return blocks_of(self._source, StorageClass.ShaderRecordBufferKHR)

    @cached_property
    def spec_constants(self) -> list[SpecConstant]:
        """One for each SpecId, in their order."""
        return spec_constants_of(self._source)

    @cached_property
    def entry_points(self) -> list[EntryPoint]:
        """Its entry points, in the module's order."""
        return [EntryPoint(self._source, declaration) for declaration in self.module.find(Op.EntryPoint)]

    def entry_point(self, name: str | None = None, *, stage: int | str | Enum | None = None) -> EntryPoint:
        """The only entry point that has this name and stage. Either may be left open.

        `stage` is an ExecutionModel, its name, or a ShaderStage.
        """
        found = self.entry_points if name is None else self._entry_points_by_name.get(name, [])
        if isinstance(stage, ShaderStage):
            found = [entry for entry in found if entry.stage_flag & stage]
        elif stage is not None:
            model = stage if type(stage) is int else execution_model(stage)
            found = [entry for entry in found if entry.stage == model]
        if len(found) != 1:
            known = listing(f"{entry.name!r} ({entry.stage})" for entry in self.entry_points)
            raise ValidationError(f"{len(found)} entry points match name={name!r}, stage={stage}; there are: {known}")
        return found[0]

    @cached_property
    def _entry_points_by_name(self) -> dict[str, list[EntryPoint]]:
        found: dict[str, list[EntryPoint]] = {}
        for entry in self.entry_points:
            found.setdefault(entry.name, []).append(entry)
        return found

    def specialization_info(self, values: Mapping[Any, object] | None = None) -> SpecializationInfo:
        """The map entries and bytes that set constants, by SpecId or name. The default is `reflect`'s `spec_values`."""
        given = (self._source.spec_values or {}) if values is None else checked_values(values)
        return specialization_info(self._source, given)

    def to_dict(self) -> dict[str, Any]:
        """All the facts as plain data, which `spvfast reflect --json` prints."""
        from ._plain_data import plain_data

        return plain_data(self)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Reflection) and self._source == other._source

    def __hash__(self) -> int:
        return hash(self._source)

    def __reduce__(self) -> tuple[Any, ...]:
        return Reflection, (self.module, self._source.spec_values)

    def __repr__(self) -> str:
        return f"<Reflection of {self.module!r}, {len(self.descriptors)} descriptors>"


def reflect(module: Module, spec_values: Mapping[Any, object] | None = None) -> Reflection:
    """A module's interface, with its specialization constants set to `spec_values`, by SpecId or name."""
    return Reflection(module, spec_values)
