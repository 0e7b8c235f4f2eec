"""One object for each distinct type, so that ``is`` compares types and hashing costs nothing."""

from __future__ import annotations

import dataclasses
import threading
from typing import Any
from weakref import WeakValueDictionary

from .arena import Handle

_instances: WeakValueDictionary[object, Any] = WeakValueDictionary()
_lock = threading.Lock()


class Interned(type):
    """The metaclass of dataclasses whose constructor returns the existing instance with the same fields."""

    def __call__(cls, *args: Any, **kwargs: Any) -> Any:
        return intern(super().__call__(*args, **kwargs))


def field_values(instance: Any) -> tuple[Any, ...]:
    """The arguments that would make the dataclass ``instance`` again."""
    return tuple([getattr(instance, name) for name in instance.__match_args__])


def intern(instance: Any) -> Any:
    """The first living instance with the same fields, which is ``instance`` if there is no other."""
    key = (type(instance), *map(_key, field_values(instance)))
    with _lock:
        return _instances.setdefault(key, instance)


def _key(value: Any) -> object:
    # Addresses, because a key that held its parts would keep a recursive type alive for ever.
    # The instance holds them, so they stay unique for as long as the entry lasts.
    kind = type(value)
    if type(kind) is Interned or kind is Handle:
        return (id(value),)
    if kind is tuple:
        return tuple(map(_key, value))
    if dataclasses.is_dataclass(kind):
        return (kind, *map(_key, field_values(value)))
    return value
