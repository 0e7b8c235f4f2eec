"""Debug information: names, all of which come from the Namer, and the source text."""

from __future__ import annotations

from .. import ir
from ..builder import Builder
from ..module import Id
from ._options import DebugSource

_CHARACTERS_PER_INSTRUCTION = 65_000  # Each may take a whole word.


class Names:
    """Writes OpName and OpMemberName, or with no namer nothing."""

    def __init__(self, builder: Builder, namer: ir.Namer | None) -> None:
        self._builder = builder
        self._namer = namer
        self._named: set[Id] = set()

    def of(self, key: ir.NameKey, label: str = "unnamed") -> str:
        """The name of `key`. `label` serves for a key that the module itself does not have."""
        return self._namer.assign(key, label) if self._namer else label

    def give(self, target: Id, key: ir.NameKey, label: str = "unnamed") -> None:
        if self._namer:
            self._write(target, self._namer.assign(key, label))

    def invent(self, target: Id, label: str) -> None:
        """Name something that has no key."""
        if self._namer and target not in self._named:
            self._write(target, self._namer.name(label))

    def member(self, struct: Id, index: int, name: str) -> None:
        if self._namer:
            self._builder.member_name(struct, index, name[:_CHARACTERS_PER_INSTRUCTION])

    def _write(self, target: Id, name: str) -> None:
        # Equal constants are one id, which keeps its first name.
        if target not in self._named:
            self._named.add(target)
            self._builder.name(target, name[:_CHARACTERS_PER_INSTRUCTION])


def embed_source(builder: Builder, source: DebugSource) -> None:
    text, size = source.text, _CHARACTERS_PER_INSTRUCTION
    builder.source(source.language, 0, builder.string(source.file), text[:size])
    for start in range(size, len(text), size):
        builder.source_continued(text[start : start + size])
