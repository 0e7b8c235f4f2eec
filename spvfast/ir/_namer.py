"""Names that are unique and are legal identifiers, for everything in a module."""

from __future__ import annotations

import enum
import re
from collections.abc import Iterable
from dataclasses import dataclass
from typing import TYPE_CHECKING, ClassVar

from spvfast.errors import ValidationError

from ._nodes import module as _module
from ._nodes import types as _types
from ._nodes.enums import ImageClass
from ._validation.module import validate

if TYPE_CHECKING:
    from ._nodes.arena import Handle


class ExternalTextureNameKey(enum.Enum):
    """One of the four parts that an external texture is lowered to: ``Plane(0)`` to ``Plane(2)``, and ``Params``."""

    Plane0 = "_plane0"
    Plane1 = "_plane1"
    Plane2 = "_plane2"
    Params = "_params"

    @classmethod
    def Plane(cls, index: int) -> ExternalTextureNameKey:
        """The key of plane 0, 1 or 2."""
        if _types.plain_int(index) not in range(3) or isinstance(index, float):
            raise ValidationError(f"an external texture has planes 0, 1 and 2, not {index!r}")
        return list(cls)[index]

    def __repr__(self) -> str:
        return f"ExternalTextureNameKey.{'Params' if self.name == 'Params' else f'Plane({self.name[-1]})'}"

    @property
    def suffix(self) -> str:
        """What is added to the texture's name."""
        return self.value


class NameKey:
    """Something that has a name: ``NameKey.GlobalVariable(handle)``, ``NameKey.StructMember(ty, 2)`` and so on.

    Keys are hashable, and equal if their variants and fields are. A type, being interned, is its own handle.
    An entry point is given by its place in the module's list.
    """

    __slots__ = ()

    Constant: ClassVar[type[_Constant]]
    Override: ClassVar[type[_Override]]
    GlobalVariable: ClassVar[type[_GlobalVariable]]
    Type: ClassVar[type[_Type]]
    StructMember: ClassVar[type[_StructMember]]
    Function: ClassVar[type[_Function]]
    FunctionArgument: ClassVar[type[_FunctionArgument]]
    FunctionLocal: ClassVar[type[_FunctionLocal]]
    FunctionOobLocal: ClassVar[type[_FunctionOobLocal]]
    EntryPoint: ClassVar[type[_EntryPoint]]
    EntryPointArgument: ClassVar[type[_EntryPointArgument]]
    EntryPointLocal: ClassVar[type[_EntryPointLocal]]
    EntryPointOobLocal: ClassVar[type[_EntryPointOobLocal]]
    ExternalTextureGlobalVariable: ClassVar[type[_ExternalTextureGlobalVariable]]
    ExternalTextureFunctionArgument: ClassVar[type[_ExternalTextureFunctionArgument]]

    def __init_subclass__(cls) -> None:
        if cls.__module__ == __name__:
            variant = cls.__name__.removeprefix("_")
            cls.__name__, cls.__qualname__ = variant, f"NameKey.{variant}"
            setattr(NameKey, variant, cls)


@dataclass(frozen=True, slots=True)
class _Constant(NameKey):
    """A constant of the module."""

    constant: Handle[_module.Constant]


@dataclass(frozen=True, slots=True)
class _Override(NameKey):
    """An override."""

    override: Handle[_module.Override]


@dataclass(frozen=True, slots=True)
class _GlobalVariable(NameKey):
    """A global variable."""

    variable: Handle[_module.GlobalVariable]


@dataclass(frozen=True, slots=True)
class _Type(NameKey):
    """A type."""

    ty: _types.Type


@dataclass(frozen=True, slots=True)
class _StructMember(NameKey):
    """A member of a struct, by its position."""

    ty: _types.Type
    index: int


@dataclass(frozen=True, slots=True)
class _Function(NameKey):
    """A function."""

    function: Handle[_module.Function]


@dataclass(frozen=True, slots=True)
class _FunctionArgument(NameKey):
    """An argument of a function, by its position."""

    function: Handle[_module.Function]
    index: int


@dataclass(frozen=True, slots=True)
class _FunctionLocal(NameKey):
    """A local variable of a function."""

    function: Handle[_module.Function]
    local: Handle[_module.LocalVariable]


@dataclass(frozen=True, slots=True)
class _FunctionOobLocal(NameKey):
    """The variable that a function passes to a callee in place of part of a local. There is one for each type."""

    function: Handle[_module.Function]
    ty: _types.Type


@dataclass(frozen=True, slots=True)
class _EntryPoint(NameKey):
    """An entry point."""

    entry_point: int


@dataclass(frozen=True, slots=True)
class _EntryPointArgument(NameKey):
    """An argument of an entry point, by its position."""

    entry_point: int
    index: int


@dataclass(frozen=True, slots=True)
class _EntryPointLocal(NameKey):
    """A local variable of an entry point."""

    entry_point: int
    local: Handle[_module.LocalVariable]


@dataclass(frozen=True, slots=True)
class _EntryPointOobLocal(NameKey):
    """The same as `FunctionOobLocal`, in an entry point."""

    entry_point: int
    ty: _types.Type


@dataclass(frozen=True, slots=True)
class _ExternalTextureGlobalVariable(NameKey):
    """One part of a global that is an external texture."""

    variable: Handle[_module.GlobalVariable]
    part: ExternalTextureNameKey


@dataclass(frozen=True, slots=True)
class _ExternalTextureFunctionArgument(NameKey):
    """One part of an argument that is an external texture."""

    function: Handle[_module.Function]
    index: int
    part: ExternalTextureNameKey


def _escape(match: re.Match[str]) -> str:
    return "_" if match[0] in ":<>," else f"{'_' if match.start() else ''}u{ord(match[0]):04x}_"


def _is_external(ty: _types.Type) -> bool:
    return isinstance(ty, _types.Image) and ty.image_class is ImageClass.External


class Namer:
    """Gives out identifiers from one namespace. ``names`` is the table of those given to keys.

    A name that would be one of ``keywords``, of ``keywords_case_insensitive`` or (except for a member) of
    ``builtin_identifiers`` gets a trailing underscore; one that starts with a reserved prefix gets ``gen_`` before it.
    """

    def __init__(
        self,
        *,
        keywords: Iterable[str] = (),
        keywords_case_insensitive: Iterable[str] = (),
        builtin_identifiers: Iterable[str] = (),
        reserved_prefixes: Iterable[str] = (),
    ) -> None:
        if any(
            isinstance(w, str) for w in (keywords, keywords_case_insensitive, builtin_identifiers, reserved_prefixes)
        ):
            raise ValidationError("a Namer takes collections of words, such as keywords=['if'], and not one str")
        self.names: dict[NameKey, str] = {}
        self._keywords = frozenset(keywords)
        self._folded_keywords = frozenset(keyword.lower() for keyword in keywords_case_insensitive)
        self._builtins = frozenset(builtin_identifiers)
        self._prefixes = tuple(reserved_prefixes)
        self._counts: dict[str, int] = {}

    def sanitize(self, label: str) -> str:
        """``label`` in ASCII letters, digits and single underscores. It is not yet unique."""
        if not isinstance(label, str):
            raise ValidationError(f"the label is {label!r}; it must be a str")
        base = re.sub("[^A-Za-z0-9_]", _escape, label.lstrip("0123456789"))
        base = re.sub("__+", "_", base).rstrip("_") or "unnamed"
        return "gen_" + base if base.startswith(self._prefixes) else base

    def name(self, label: str) -> str:
        """A new identifier, as near to ``label`` as it can be."""
        return self._unique(label, self._counts, self._builtins)

    def _unique(self, label: str, counts: dict[str, int], builtins: frozenset[str]) -> str:
        base = self.sanitize(label)

        def is_reserved(name: str) -> bool:
            return name in self._keywords or name in builtins or name.lower() in self._folded_keywords

        while True:
            counts[base] = count = counts.get(base, -1) + 1
            # With the underscore, a label that ends in a digit cannot collide with a numbered name.
            name = f"{base}_{count}" if count else base + "_" * (base[-1].isdigit() or is_reserved(base))
            if not is_reserved(name):
                return name

    def assign(self, key: NameKey, label: str) -> str:
        """The name of ``key``, made from ``label`` if it has none yet."""
        if key not in self.names:
            self.names[key] = self.name(label)
        return self.names[key]

    def name_module(self, module: _module.Module) -> dict[NameKey, str]:
        """Name the types, entry points, functions, globals, constants and overrides, in that order."""
        self._name_types(module)
        for index, entry_point in enumerate(module.entry_points):
            self.assign(NameKey.EntryPoint(index), entry_point.name)
            for position, argument in enumerate(entry_point.function.arguments):
                self.assign(NameKey.EntryPointArgument(index, position), argument.name or "param")
            for local, variable in entry_point.function.local_variables.items():
                self.assign(NameKey.EntryPointLocal(index, local), variable.name or "local")
        for handle, function in module.functions.items():
            self._name_function(handle, function)
        self._name_globals(module)
        return self.names

    def _name_types(self, module: _module.Module) -> None:
        outputs = {ep.function.result.ty: f"{ep.stage.name}Output" for ep in module.entry_points if ep.function.result}
        for ty in validate(module).types:
            if not isinstance(ty, _types.Struct):
                self.assign(NameKey.Type(ty), "type")
                continue
            self.assign(NameKey.Type(ty), ty.name or outputs.get(ty, "type"))
            counts: dict[str, int] = {}
            for index, member in enumerate(ty.members):
                self.names[NameKey.StructMember(ty, index)] = self._unique(member.name or "member", counts, frozenset())

    def _name_function(self, handle: Handle[_module.Function], function: _module.Function) -> None:
        self.assign(NameKey.Function(handle), function.name or "function")
        for index, argument in enumerate(function.arguments):
            label = argument.name or "param"
            self.assign(NameKey.FunctionArgument(handle, index), label)
            for part in ExternalTextureNameKey if _is_external(argument.ty) else ():
                self.assign(NameKey.ExternalTextureFunctionArgument(handle, index, part), label + part.suffix)
        for local, variable in function.local_variables.items():
            self.assign(NameKey.FunctionLocal(handle, local), variable.name or "local")

    def _name_globals(self, module: _module.Module) -> None:
        for handle, variable in module.global_variables.items():
            label = variable.name or "global"
            self.assign(NameKey.GlobalVariable(handle), label)
            for part in ExternalTextureNameKey if _is_external(variable.ty) else ():
                self.assign(NameKey.ExternalTextureGlobalVariable(handle, part), label + part.suffix)
        for index, constant in module.constants.items():
            self.assign(NameKey.Constant(index), constant.name or f"const_{self.names[NameKey.Type(constant.ty)]}")
        for place, override in module.overrides.items():
            self.assign(NameKey.Override(place), override.name or f"override_{self.names[NameKey.Type(override.ty)]}")
