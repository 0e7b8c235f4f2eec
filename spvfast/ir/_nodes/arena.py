"""Append-only lists whose items are named by typed handles."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from typing import Generic, Self, TypeVar

T = TypeVar("T")


class Handle(int, Generic[T]):
    """The place of an item in an :class:`Arena`.

    It is an ``int``, so it indexes any list that runs parallel to the arena. Only an arena makes handles,
    and it knows its own by identity: an equal number from elsewhere does not pass validation.
    """

    __slots__ = ()


class Arena(Generic[T]):
    """Items that never move or change, so that what is learned about them stays true.

    ``values`` and ``handles`` are parallel lists, for reading only.
    """

    __slots__ = ("handles", "values")

    def __init__(self, values: Iterable[T] = ()) -> None:
        self.values: list[T] = list(values)
        self.handles: list[Handle[T]] = [Handle(index) for index in range(len(self.values))]

    def append(self, value: T) -> Handle[T]:
        """Add an item and return its handle."""
        handle: Handle[T] = Handle(len(self.values))
        self.values.append(value)
        self.handles.append(handle)
        return handle

    def owns(self, handle: object) -> bool:
        """Whether this arena, or the one it was copied from, made ``handle``."""
        return type(handle) is Handle and 0 <= handle < len(self.handles) and self.handles[handle] is handle

    def copy(self, changes: Mapping[Handle[T], T] | None = None) -> Self:
        """A new arena that accepts the same handles, with the items in ``changes`` replaced."""
        other = type(self)()
        other.values = self.values.copy()
        other.handles = self.handles.copy()
        for handle, value in (changes or {}).items():
            other.values[handle] = value
        return other

    def items(self) -> Iterator[tuple[Handle[T], T]]:
        """Each handle with its item, in order."""
        return zip(self.handles, self.values, strict=True)

    def __getitem__(self, handle: int) -> T:
        return self.values[handle]

    def __iter__(self) -> Iterator[T]:
        return iter(self.values)

    def __len__(self) -> int:
        return len(self.values)

    def __repr__(self) -> str:
        return f"<{type(self).__name__} of {len(self)}>"
