"""The context managers that the builder's block methods return, which notice when nobody enters them."""

from __future__ import annotations

import weakref
from collections.abc import Callable, Generator, Iterator
from contextlib import ContextDecorator
from functools import partial, wraps
from typing import Any, Generic, NoReturn, ParamSpec, TypeVar, cast

from .recorder import Recorder

P = ParamSpec("P")
T = TypeVar("T")


class Opening(ContextDecorator, Generic[T]):
    """A block that has been asked for. Its recorder remembers it until it is entered.

    ``make`` gives a generator that opens the block, yields once, and closes it.
    """

    def __init__(self, recorder: Recorder, method: str, make: Callable[[], Iterator[T]]) -> None:
        self._recorder = recorder
        self._method = method
        self._make = make
        self._entered: list[Generator[T, None, None]] = []
        recorder.unentered[weakref.ref(self)] = method

    def __enter__(self) -> T:
        self._recorder.unentered.pop(weakref.ref(self), None)
        steps = cast("Generator[T, None, None]", self._make())
        result = next(steps)
        self._entered.append(steps)
        return result

    def __exit__(self, kind: type[BaseException] | None, *details: object) -> None:
        steps = self._entered.pop()
        if kind is None:
            next(steps, None)
        else:
            steps.close()

    def __bool__(self) -> bool:
        # `b.block() if wanted else None` may be tested for None, but `if b.if_(...)` is always a mistake.
        return self._method not in ("if_", "elif_", "while_", "case") or self._misused()

    def __iter__(self) -> NoReturn:
        self._misused()

    def _misused(self) -> NoReturn:
        self._recorder.unentered.pop(weakref.ref(self), None)
        self._recorder.fail_for_lack_of_with(self._method)


def opens_block(method: Callable[P, Iterator[T]]) -> Callable[P, Opening[T]]:
    """As ``contextmanager``, for a method of the builder that is a mistake to call without ``with``."""

    @wraps(method)
    def open_(*args: Any, **kwargs: Any) -> Opening[T]:
        return Opening(args[0]._emitter, method.__name__, partial(method, *args, **kwargs))

    return open_
