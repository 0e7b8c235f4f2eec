"""`Module`, and loading one."""

from __future__ import annotations

import os

from ._files import read_file, read_stream, write_file
from ._native.chain import apply_passes
from ._native.module import Instruction, ModuleBase
from ._native.operands import Id
from .errors import Error

TYPE_CHECKING = False  # Importing `typing` would take longer than most jobs do.
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import BinaryIO

    from ._files import Path
    from ._native.module import Data

__all__ = ["Id", "Instruction", "Module", "load", "loads"]


class Module(ModuleBase):
    """An immutable SPIR-V module: its words, and an index over them.

    It is a sequence of `Instruction` views and a buffer of its bytes. Modules are equal when their words are.
    """

    def apply(self, *passes: Callable[[Module], Module]) -> Module:
        """The module that these passes, one after another, make of this one."""
        return apply_passes(self, passes)

    def save(self, target: Path | BinaryIO) -> None:
        """Write the binary to a binary file, or to a path, where it appears whole or not at all."""
        if isinstance(target, str | os.PathLike):
            write_file(target, self)
        else:
            target.write(self.to_bytes())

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


def loads(data: Data) -> Module:
    """Decode a binary of either byte order, held in any buffer or a ``uint32`` array."""
    return Module(data)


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
