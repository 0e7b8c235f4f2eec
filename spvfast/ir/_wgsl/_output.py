"""What the parts of the printer share: names, the spelling of types, and declarations made on first need."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable
from functools import cached_property
from typing import NamedTuple

from .._namer import NameKey
from .._nodes.enums import AddressSpace, CooperativeRole
from .._nodes.module import Module
from .._nodes.rays import RayDesc, RayIntersection
from .._nodes.types import (
    AccelerationStructure,
    Array,
    CooperativeMatrix,
    Matrix,
    Pending,
    Pointer,
    RayQuery,
    Scalar,
    Struct,
    Type,
    Vector,
    f16,
    f32,
)
from .._validation.module import validate
from .._wgsl_words import RAY_EXTENSION, VERTEX_RETURN_EXTENSION
from ._names import RAY_NAMES, WgslNamer
from ._text import braced, lacks

MAX_TYPE_SIZE = 2**30
POINTER_SPACES = {AddressSpace.Function: "function", AddressSpace.Private: "private"}


class Dropped(NamedTuple):
    """What the caller allows the printer to leave out, although that can change what the shader does."""

    point_size: bool
    precise: bool
    base_vertex: bool


class Output:
    def __init__(self, module: Module, dropped: Dropped) -> None:
        self.module, self.info, self.dropped = module, validate(module), dropped
        cooperative = any(isinstance(ty, CooperativeMatrix) for ty in self.info.types)
        self.has_rays = any(isinstance(ty, RayQuery | AccelerationStructure) for ty in self.info.types)
        roles = frozenset(role.to_wgsl() for role in CooperativeRole if cooperative)
        self.namer = WgslNamer(module, roles | RAY_NAMES if self.has_rays else roles)
        self.names = self.namer.names
        self.directives: set[str] = set()
        self.structs: list[str] = []
        self.constants: list[str] = []
        self.own_variables: list[str] = []
        self.helpers: list[str] = []
        self.spellings: dict[Type, str] = {ty: str(ty) for ty in (RayDesc, RayIntersection) if self.has_rays}
        self._declared: dict[Hashable, str] = {}
        self._named_structs: set[Struct] = set()

    @cached_property
    def lane(self) -> str:
        """The variable in which an entry point leaves its index in the subgroup, for the functions that it calls."""
        return self.private_variable("subgroup_lane", "u32")

    @cached_property
    def discarded(self) -> str:
        """The variable that tells callers to stop: after WGSL's ``discard`` they would run on."""
        return self.private_variable("discarded", "bool")

    def private_variable(self, label: str, spelling: str) -> str:
        name = self.namer.name(label)
        self.own_variables.append(f"var<private> {name}: {spelling};")
        return name

    def enable(self, extension: str) -> None:
        self.directives.add(f"enable {extension};")

    def spell(self, ty: Type) -> str:
        """The WGSL type of the values of ``ty``."""
        if ty not in self.spellings:
            check_size(ty)
            self.spellings[ty] = self._spell(ty)
        return self.spellings[ty]

    def _spell(self, ty: Type) -> str:
        if isinstance(ty, Scalar | Vector | Matrix):
            if ty.scalar.is_integer and ty.scalar.width < 4:
                raise lacks(f"{ty.scalar.width * 8}-bit integers")
            if ty.scalar is f16:
                self.enable("f16")
            return str(ty)
        if isinstance(ty, Array):
            return array_type(self.spell(ty.base), ty.size)
        if isinstance(ty, Struct):
            members = [f"{self.member_name(ty, i)}: {self.spell(member.ty)}" for i, member in enumerate(ty.members)]
            return self.struct(ty, members)
        if isinstance(ty, CooperativeMatrix):
            if ty.columns != ty.rows or ty.rows not in (8, 16) or ty.scalar not in (f16, f32):
                raise lacks(f"cooperative matrices like {ty}", "they are 8x8 or 16x16, of f16 or f32")
            self.enable("wgpu_cooperative_matrix")
            return f"coop_mat{ty.columns}x{ty.rows}<{self.spell(ty.scalar)}, {ty.role.to_wgsl()}>"
        if isinstance(ty, RayQuery | AccelerationStructure):
            for extension in (RAY_EXTENSION, VERTEX_RETURN_EXTENSION)[: 1 + ty.vertex_return]:
                self.enable(extension)
            return str(ty)
        assert isinstance(ty, Pointer)
        if ty.space is AddressSpace.PhysicalStorage:
            raise lacks("device addresses")
        if ty.space not in POINTER_SPACES:
            raise lacks(f"pointer arguments into {ty.space.name} memory that naga accepts")
        if not ty.base.is_constructible:
            raise lacks(f"pointer arguments to {ty.base}")
        return f"ptr<{POINTER_SPACES[ty.space]}, {self.spell(ty.base)}>"

    def member_name(self, ty: Struct, index: int) -> str:
        return self.names[NameKey.StructMember(ty, index)]

    def part_suffix(self, ty: Type, index: int | str) -> str:
        """What picks a part of a ``ty``, by a number or by the text of an expression."""
        if isinstance(index, int) and isinstance(ty, Struct | Vector):
            return "." + (self.member_name(ty, index) if isinstance(ty, Struct) else "xyzw"[index])
        return f"[{index}]"

    def struct(self, origin: Struct | str, members: Iterable[str]) -> str:
        """The name of a struct with these members. Of those that stand for one IR struct, the first has its name."""
        key = origin, tuple(members)
        if key not in self._declared:
            name = origin if isinstance(origin, str) else self.names[NameKey.Type(origin)]
            if isinstance(origin, str) or origin in self._named_structs:
                name = self.namer.name(name)
            else:
                self._named_structs.add(origin)
            self._declared[key] = name
            self.structs.append(braced(f"struct {name}", (member + "," for member in key[1])))
        return self._declared[key]

    def helper(self, label: str, signature: str, body: Callable[[], Iterable[str]]) -> str:
        """The name of a function that WGSL does not have built in."""
        key = label, signature
        if key not in self._declared:
            self._declared[key] = name = self.namer.name(label)
            self.helpers.append(braced(f"fn {name}{signature}", body()))
        return self._declared[key]


def check_size(ty: Type) -> None:
    if ty.byte_size > MAX_TYPE_SIZE:
        raise lacks(f"types of more than {MAX_TYPE_SIZE} bytes, such as {ty}")


def array_type(element: str, size: int | Pending | None, kind: str = "array") -> str:
    if isinstance(size, Pending):
        advice = "freeze the specialization constants first"
        raise lacks("arrays sized by an override, except as a whole workgroup variable", advice)
    return f"{kind}<{element}>" if size is None else f"{kind}<{element}, {size}>"
