"""`Module`, and loading one."""

from __future__ import annotations

import os

from ._native.objects.module import Instruction, ModuleBase, loads, set_module_class
from ._native.objects.operands import Id
from ._native.passes.chain import apply_passes
from ._support.files import read_file, read_stream, write_file, write_stream
from .errors import Error

TYPE_CHECKING = False  # Importing `typing` would take longer than most jobs do.
if TYPE_CHECKING:
    from collections.abc import Callable, Sequence
    from typing import Any, BinaryIO

    from ._constants import Evaluator, PythonValue
    from ._support.files import Path
    from ._support.lookups import Lookups
    from .editor import Editor
    from .enums import Decoration
    from .structure import Block, EntryPoint, Function, Sections, _Structure

__all__ = ["Id", "Instruction", "Module", "load", "loads"]


class Module(ModuleBase):
    """An immutable SPIR-V module: its words, and an index over them.

    It is a sequence of `Instruction` views and a buffer of its bytes. Modules are equal when their words are.
    """

    _known_structure: _Structure | None = None
    _known_lookups: Lookups | None = None
    _known_constants: Evaluator | None = None

    @property
    def sections(self) -> Sections:
        """The instructions, by the specification's sections and in its order."""
        return self._structure.sections(self)

    @property
    def entry_points(self) -> Sequence[EntryPoint]:
        """Its entry points, in order."""
        return self._structure.entry_points(self)

    @property
    def functions(self) -> Sequence[Function]:
        """Its functions, declarations too, in order."""
        return self._structure.functions(self)

    def function_of(self, item: int | Instruction) -> Function | None:
        """The function that holds an instruction or an id's definition, or None."""
        return self._structure.function_of(self, item)

    def block_of(self, item: int | Instruction) -> Block | None:
        """The block that holds an instruction or an id's definition, or None."""
        return self._structure.block_of(self, item)

    def name_of(self, id: int, member: int | None = None) -> str | None:
        """The debug name of an id, or of a member of that structure type, or None."""
        return self._lookups.name_of(self, id, member)

    def decorations_of(self, id: int, member: int | None = None) -> dict[Decoration | int, tuple[Any, ...]]:
        """The parameters of each decoration of an id or member, those from decoration groups too.

        The parameters of a decoration that is given several times follow one another.
        """
        return self._lookups.decorations_of(self, id, member)

    def value_of(self, id: int) -> PythonValue:
        """A constant's value: a bool, an int, a float or nested tuples. Specialization constants have their defaults.

        Anything that has no known value is a `ValidationError`.
        """
        from ._constants import Evaluator

        self._known_constants = self._known_constants or Evaluator(self)
        return self._known_constants.value(id)

    def edit(self) -> Editor:
        """An editor, whose `finish` gives a new module. This one stays as it is."""
        from .editor import Editor

        return Editor(self)

    @property
    def _structure(self) -> _Structure:
        if self._known_structure is None:
            from .structure import _Structure

            self._known_structure = _Structure(self)
        return self._known_structure

    @property
    def _lookups(self) -> Lookups:
        if self._known_lookups is None:
            from ._support.lookups import Lookups

            self._known_lookups = Lookups()
        return self._known_lookups

    def apply(self, *passes: Callable[[Module], Module]) -> Module:
        """The module that these passes, one after another, make of this one."""
        return apply_passes(self, passes)

    def save(self, target: Path | BinaryIO) -> None:
        """Write the binary to a binary file, or to a path, where it appears whole or not at all."""
        if isinstance(target, str | os.PathLike):
            write_file(target, self)
        elif hasattr(target, "write"):
            write_stream(target, self.to_bytes())
        else:
            raise TypeError(f"save() takes a path or a binary file, not {type(target).__name__}")

    def digest(self) -> str:
        """A fingerprint that is the same in every process and release, whichever tool wrote the module.

        It is the SHA-256, in hexadecimal, of the binary with its generator word set to 0.
        """
        import hashlib

        with memoryview(self) as data:
            digest = hashlib.sha256(bytes(data[:8]) + bytes(4))
            digest.update(data[12:])
        return digest.hexdigest()

    def __repr__(self) -> str:
        from .enums import Op

        major, minor = self.version
        entries = [f"{entry.operands[0]} {entry.operands[2]!r}" for entry in self.find(Op.EntryPoint)]
        shown = entries if len(entries) <= 3 else [f"{len(entries)} entry points"]
        sizes = [f"{len(self):,} instructions", f"{self.nbytes:,} bytes"]
        return f"<Module SPIR-V {major}.{minor}, {', '.join(shown + sizes)}>"


set_module_class(Module)


def load(source: Path | BinaryIO) -> Module:
    """Decode the binary at a path, or the rest of a binary file."""
    if not isinstance(source, str | os.PathLike):
        if not hasattr(source, "read"):
            raise TypeError(f"load() takes a path or a binary file, not {type(source).__name__}; loads() takes data")
        return Module(read_stream(source))
    try:
        return Module(read_file(source))
    except Error as error:
        error.add_note(f"in {os.fspath(source)!r}")
        raise
