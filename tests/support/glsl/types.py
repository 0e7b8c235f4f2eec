"""The types of generated programs."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Type:
    """`kind` is the scalar type of a scalar or vector, or else "matrix", "array" or "struct"."""

    name: str
    kind: str
    parts: tuple = ()

    def __str__(self):
        return self.name

    @property
    def size(self):
        return len(self.parts) or 1

    @property
    def is_plain(self):
        return self.kind in _PREFIXES

    def holds(self, other):
        return self == other or any(part.holds(other) for part in set(self.parts))


_PREFIXES = {"uint": "u", "int": "i", "float": "", "bool": "b"}


def vector(kind, size):
    """A vector of one component is the scalar."""
    scalar = Type(kind, kind)
    return scalar if size == 1 else Type(f"{_PREFIXES[kind]}vec{size}", kind, (scalar,) * size)


def matrix(columns, rows):
    return Type(f"mat{columns}x{rows}", "matrix", (vector("float", rows),) * columns)


def array(element, length):
    base, bracket, inner = element.name.partition("[")
    return Type(f"{base}[{length}]{bracket}{inner}", "array", (element,) * length)


UINT, INT, FLOAT, BOOL = (vector(kind, 1) for kind in _PREFIXES)
