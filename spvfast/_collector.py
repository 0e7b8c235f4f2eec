"""Keeping Python's garbage collector from walking a large graph again and again while it grows."""

from __future__ import annotations

import gc
import threading
from collections.abc import Iterator
from contextlib import contextmanager

_NEVER = 2**31 - 1
_lock = threading.RLock()
_saved: list[int] = []


@contextmanager
def full_collections_deferred() -> Iterator[None]:
    """Put off collections of the oldest generation until the last such block, in any thread, has ended.

    IR nodes and descriptors form no cycles, yet those collections took a quarter of the time of a large shader.
    The young generations are still collected, so short-lived cycles do not pile up.
    """
    with _lock:
        young, middle, oldest = gc.get_threshold()
        _saved.append(oldest)
        gc.set_threshold(young, middle, _NEVER)
    try:
        yield
    finally:
        with _lock:
            oldest = _saved.pop()
            young, middle, current = gc.get_threshold()
            if current == _NEVER:
                gc.set_threshold(young, middle, oldest)
