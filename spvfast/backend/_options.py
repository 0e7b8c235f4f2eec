"""What a caller can ask of the writer."""

from __future__ import annotations

import enum
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, fields
from typing import Self

from .._support.versions import version_word
from .._support.word_option import word
from ..enums import Capability, SourceLanguage
from ..errors import ValidationError
from ..ir import ResourceBinding, ShaderStage
from ..ir._nodes.frozen import loads_older_pickles


def _expect(role: str, value: object, *kinds: type) -> None:
    if not isinstance(value, kinds):
        names = " or ".join("None" if kind is type(None) else kind.__name__ for kind in kinds)
        raise ValidationError(f"{role} is {value!r}; it must be of type {names}")


class BoundsCheckPolicy(enum.Enum):
    """What an index that is out of range does."""

    Unchecked = enum.auto()
    """Whatever the device does."""
    Restrict = enum.auto()
    """It reaches the last element. If there is none, a read gives zero and a write does nothing."""
    ReadZeroSkipWrite = enum.auto()
    """A read gives zero and a write does nothing."""


@dataclass(frozen=True, slots=True, kw_only=True)
class BoundsCheckPolicies:
    """A policy for each kind of access.

    ``buffer`` is for what lies in storage and uniform buffers or behind a device address, ``binding_array`` for the
    choice of a descriptor, ``image_load`` for texels, and ``index`` for all other arrays, matrices and vectors.
    """

    index: BoundsCheckPolicy = BoundsCheckPolicy.Unchecked
    buffer: BoundsCheckPolicy = BoundsCheckPolicy.Unchecked
    image_load: BoundsCheckPolicy = BoundsCheckPolicy.Unchecked
    binding_array: BoundsCheckPolicy = BoundsCheckPolicy.Unchecked

    def __post_init__(self) -> None:
        for kind in fields(self):
            _expect(f"the policy for {kind.name}", getattr(self, kind.name), BoundsCheckPolicy)

    @classmethod
    def all(cls, policy: BoundsCheckPolicy) -> Self:
        """One policy for every kind of access."""
        return cls(index=policy, buffer=policy, image_load=policy, binding_array=policy)


class WorkgroupZeroing(enum.Enum):
    """How workgroup memory comes to start as zero."""

    Native = enum.auto()
    """By an initializer, which needs the device feature ``shaderZeroInitializeWorkgroupMemory``."""
    Polyfill = enum.auto()
    """The first invocation stores zeros, and all wait for it."""
    NONE = enum.auto()
    """It does not."""


@dataclass(frozen=True, slots=True)
class BindingTarget:
    """Where a resource is bound. ``binding_array_size`` gives a binding array its length."""

    descriptor_set: int
    binding: int
    binding_array_size: int | None = None

    def __post_init__(self) -> None:
        object.__setattr__(self, "descriptor_set", word(self.descriptor_set, "the descriptor set"))
        object.__setattr__(self, "binding", word(self.binding, "the binding"))
        if self.binding_array_size is not None:
            object.__setattr__(self, "binding_array_size", word(self.binding_array_size, "binding_array_size"))
        if self.binding_array_size == 0:
            raise ValidationError("binding_array_size is 0; it must be at least 1")


@dataclass(frozen=True, slots=True)
class ExternalTextureBindings:
    """Where the three planes of an external texture, and the uniform buffer of its parameters, are bound."""

    planes: tuple[BindingTarget, BindingTarget, BindingTarget]
    params: BindingTarget

    def __post_init__(self) -> None:
        _expect("planes", self.planes, tuple, list)
        if len(self.planes) != 3:
            raise ValidationError(f"{len(self.planes)} planes are given; an external texture has three")
        object.__setattr__(self, "planes", tuple(map(_target, self.planes)))
        object.__setattr__(self, "params", _target(self.params))


@dataclass(frozen=True, slots=True)
class DebugSource:
    """The text that a module was compiled from, for debuggers."""

    file: str
    text: str
    language: SourceLanguage = SourceLanguage.Unknown

    def __post_init__(self) -> None:
        _expect("the file", self.file, str)
        _expect("the text", self.text, str)
        _expect("the language", self.language, SourceLanguage)


def _pair(role: str, value: object) -> tuple[int, int]:
    if not (isinstance(value, tuple | list) and len(value) == 2):
        raise ValidationError(f"{role} is {value!r}; it must be a pair (set, binding)")
    return word(value[0], f"the set in {value!r}"), word(value[1], f"the binding in {value!r}")


def _target(value: object) -> BindingTarget:
    return value if isinstance(value, BindingTarget) else BindingTarget(*_pair("a binding target", value))


def _source(key: object) -> tuple[int, int]:
    return (key.group, key.binding) if isinstance(key, ResourceBinding) else _pair("a key of binding_map", key)


@loads_older_pickles
@dataclass(frozen=True, slots=True, kw_only=True)
class Options:
    """How to write a module. The defaults suit any Vulkan device. Options can be hashed, to key a cache."""

    version: tuple[int, int] = (1, 0)
    """The SPIR-V version."""
    capabilities: Collection[Capability] | None = None
    """Those that may be declared besides ``Shader``; None allows all."""
    entry_point: str | None = None
    """Write only the entry points of this name, and what they use."""
    stage: ShaderStage | None = None
    """Write only the entry points of this stage, and what they use."""
    overrides: Mapping[int | str, bool | int | float] | None = field(default=None, hash=False)
    """Values by id or name, to substitute for the overrides. With None they become specialization constants."""
    binding_map: Mapping[tuple[int, int], BindingTarget | ExternalTextureBindings | tuple[int, int]] = field(
        default_factory=dict, hash=False
    )
    """From a resource's (group, binding) to where it is bound."""
    fake_missing_bindings: bool = True
    """Whether a resource that is not in ``binding_map`` keeps its numbers; otherwise it is an error."""

    bounds_check_policies: BoundsCheckPolicies = field(default_factory=BoundsCheckPolicies)
    emit_int_div_checks: bool = True
    """Define integer division by zero, and of the lowest number by -1."""
    force_loop_bounding: bool = True
    """End every loop after 2**64 rounds, so that no driver can take an endless one for unreachable."""
    zero_initialize_workgroup_memory: WorkgroupZeroing = WorkgroupZeroing.Polyfill

    adjust_coordinate_space: bool = False
    """Negate the Y of the position that a vertex or mesh stage gives."""
    clamp_frag_depth: bool = False
    """Clamp the depth that a fragment stage gives to 0..1."""
    force_point_size: bool = False
    """Give a point size of 1 in a vertex stage that gives none."""
    use_storage_input_output_16: bool = True
    """If false, 16-bit scalars and vectors pass between stages as 32-bit ones."""

    debug: bool = False
    """Write names and source lines."""
    label_varyings: bool = True
    """With ``debug``, name the inputs and outputs too."""
    debug_source: DebugSource | None = None
    """With ``debug``, the source text to embed."""

    use_storage_buffer_class: bool = True
    """If false, a storage buffer before SPIR-V 1.3 is a ``BufferBlock``, which needs no extension."""
    ray_query_initialization_tracking: bool = True
    """Make a step of a ray query that is out of order, or starts an unsound ray, do nothing or give zero."""

    def __post_init__(self) -> None:
        version_word(self.version)
        object.__setattr__(self, "version", tuple(self.version))
        _expect("entry_point", self.entry_point, str, type(None))
        _expect("stage", self.stage, ShaderStage, type(None))
        _expect("overrides", self.overrides, Mapping, type(None))
        if self.overrides is not None:
            object.__setattr__(self, "overrides", dict(self.overrides))
        _expect("bounds_check_policies", self.bounds_check_policies, BoundsCheckPolicies)
        _expect("zero_initialize_workgroup_memory", self.zero_initialize_workgroup_memory, WorkgroupZeroing)
        _expect("debug_source", self.debug_source, DebugSource, type(None))
        _expect("capabilities", self.capabilities, Collection, type(None))
        if self.capabilities is not None:
            for capability in self.capabilities:
                _expect("an entry of capabilities", capability, Capability)
            object.__setattr__(self, "capabilities", frozenset(self.capabilities))
        _expect("binding_map", self.binding_map, Mapping)
        targets = {
            _source(key): value if isinstance(value, ExternalTextureBindings) else _target(value)
            for key, value in self.binding_map.items()
        }
        object.__setattr__(self, "binding_map", targets)
