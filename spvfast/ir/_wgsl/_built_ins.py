"""The built-in inputs of an entry point: those that WGSL has, and those that follow from them."""

from __future__ import annotations

import math

from .._namer import NameKey
from .._nodes.bindings import BuiltIn, ShaderStage
from .._nodes.module import EntryPoint
from .._nodes.types import Pending
from .._validation.interface import BUILT_INS
from .._wgsl_words import BUILT_IN_NAMES
from ._bindings import built_in_attribute
from ._output import Output
from ._text import Term, binary, call, lacks, named, option

MAX_WORKGROUP_SIZE = 16384
_ABSENT_INPUTS = {
    (ShaderStage.Fragment, BuiltIn.ClipDistances),
    (ShaderStage.Vertex, BuiltIn.SubgroupSize),
    (ShaderStage.Vertex, BuiltIn.SubgroupInvocationId),
}
_BASES = (BuiltIn.BaseVertex, BuiltIn.BaseInstance)
_MASKS = {
    BuiltIn.SubgroupEqMask: ("lane", "lane + 1u"),
    BuiltIn.SubgroupGeMask: ("lane", "size"),
    BuiltIn.SubgroupGtMask: ("lane + 1u", "size"),
    BuiltIn.SubgroupLeMask: ("0u", "lane + 1u"),
    BuiltIn.SubgroupLtMask: ("0u", "lane"),
}
"""The first lane of each mask, and the lane after its last."""
_NEED_ONE_DIMENSION = frozenset({BuiltIn.SubgroupId, BuiltIn.SubgroupInvocationId, *_MASKS})
_LANE_MASK = (
    "let starts = vec4<u32>(0u, 32u, 64u, 96u);",
    "let low = max(vec4<u32>(first), starts) - starts;",
    "let high = max(vec4<u32>(end), starts) - starts;",
    "let ones = vec4<u32>(0xffffffffu);",
    "let from_low = select(ones << low, vec4<u32>(), low > vec4<u32>(31u));",
    "return from_low & ~select(ones << high, vec4<u32>(), high > vec4<u32>(31u));",
)


class BuiltInInputs:
    """Adds a parameter to ``parameters`` for each built-in that is first asked for."""

    def __init__(self, out: Output, entry_point: EntryPoint, parameters: list[str]) -> None:
        self._out, self._entry_point, self._parameters = out, entry_point, parameters
        self._known: dict[BuiltIn, Term] = {}
        self._is_flattened = False

    def plan(self, used: set[BuiltIn]) -> None:
        """naga has no subgroup ids in a workgroup of several rows, so that becomes one row of as many invocations."""
        self._is_flattened = bool(used & _NEED_ONE_DIMENSION) and self._entry_point.workgroup_size[1:] != (1, 1)

    def workgroup_size(self) -> str:
        """The arguments of the attribute."""
        sizes, out = self._entry_point.workgroup_size, self._out
        numbers = [size for size in sizes if isinstance(size, int)]
        if (math.prod(numbers) if self._is_flattened else max(numbers, default=1)) > MAX_WORKGROUP_SIZE:
            raise lacks(f"workgroups longer than {MAX_WORKGROUP_SIZE}")
        if self._is_flattened:
            return " * ".join(self._sizes(as_u32=True))
        is_mixed = len({out.module.overrides[size.override].ty for size in sizes if isinstance(size, Pending)}) > 1
        return ", ".join(self._sizes(as_u32=is_mixed))

    def _sizes(self, *, as_u32: bool) -> list[str]:
        texts = []
        for size in self._entry_point.workgroup_size:
            if isinstance(size, Pending):
                name = self._out.names[NameKey.Override(size.override)]
                texts.append(f"u32({name})" if as_u32 else name)
            else:
                texts.append(f"{size}u" if as_u32 else str(size))
        return texts

    def is_given(self, built_in: BuiltIn) -> bool:
        """Whether WGSL gives it to this entry point as it is."""
        if self._is_flattened and built_in in (BuiltIn.LocalInvocationId, BuiltIn.GlobalInvocationId):
            return False
        return built_in in BUILT_IN_NAMES and (self._entry_point.stage, built_in) not in _ABSENT_INPUTS

    def is_harmless(self, built_in: BuiltIn) -> bool:
        """Whether it can be declared although it is not used."""
        return self.is_given(built_in) and built_in not in _NEED_ONE_DIMENSION

    def value(self, built_in: BuiltIn, name: str | None = None) -> Term:
        """The built-in, with its usual type. A parameter that is made for it gets ``name``."""
        if not self.is_given(built_in):
            return self._derived(built_in)
        if built_in not in self._known:
            name = name or self._out.namer.name(BUILT_IN_NAMES[built_in])
            self._parameters.append(f"{built_in_attribute(self._out, built_in)} {name}: {BUILT_INS[built_in][0]}")
            self._known[built_in] = named(name)
        return self._known[built_in]

    def _derived(self, built_in: BuiltIn) -> Term:
        if built_in is BuiltIn.WorkGroupSize:
            return call("vec3<u32>", *self._sizes(as_u32=True))
        if built_in is BuiltIn.LocalInvocationId:
            index, (x, y, _) = self.value(BuiltIn.LocalInvocationIndex), self._sizes(as_u32=True)
            return call("vec3<u32>", f"{index} % {x}", f"{index} / {x} % {y}", f"{index} / {x} / {y}")
        if built_in is BuiltIn.GlobalInvocationId:
            corner = binary(self.value(BuiltIn.WorkGroupId), "*", self.value(BuiltIn.WorkGroupSize))
            return binary(corner, "+", self.value(BuiltIn.LocalInvocationId))
        if built_in in _BASES and self._out.dropped.base_vertex:
            return call(self._out.helper("no_base", "() -> u32", lambda: ["return 0u;"]))
        if built_in in _MASKS and self.is_given(BuiltIn.SubgroupInvocationId):
            return self._mask(*_MASKS[built_in])
        advice = option("drop_base_vertex") if built_in in _BASES else ""
        raise lacks(f"{built_in.name} input in the {self._entry_point.stage.name.lower()} stage", advice)

    def _mask(self, first: str, end: str) -> Term:
        lane = self.value(BuiltIn.SubgroupInvocationId).text
        end = self.value(BuiltIn.SubgroupSize).text if end == "size" else end.replace("lane", lane)
        function = self._out.helper("lane_mask", "(first: u32, end: u32) -> vec4<u32>", lambda: _LANE_MASK)
        return call(function, first.replace("lane", lane), end)
