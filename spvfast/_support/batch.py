"""Spread a chain of passes over workers, in chunks, and hand the results back in order."""

import operator
import os
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from contextlib import closing
from functools import partial
from itertools import islice
from typing import TYPE_CHECKING, TypeAlias, TypeVar

from .._native.passes.chain import all_native, run_batch
from ..errors import Error
from ..module import Module
from .files import may_wait, read_file

if TYPE_CHECKING:
    from .._native.objects.module import Data

Passes: TypeAlias = tuple[Callable[[Module], Module], ...]
Input: TypeAlias = "str | os.PathLike[str] | Module | Data"
_Item: TypeAlias = str | bytes | Module | Error
_Outcome: TypeAlias = Module | Error
_Finished: TypeAlias = Generator[tuple[list[_Item], list[_Outcome]], None, None]
_Chunk = TypeVar("_Chunk")
_Result = TypeVar("_Result")

# A chunk is large enough to hide the cost of handing it over, and small enough to keep little in flight.
_CHUNK_BYTES = 1 << 20
_CHUNK_ITEMS = 128
_ASSUMED_FILE_BYTES = 1 << 16
_CHUNKS_PER_WORKER = 2


class _Unreadable(Error):
    """Carries the OSError for a path, its second argument, back from a worker."""

    def __str__(self) -> str:
        return str(self.args[0])


def core_count() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def stream_results(
    passes: Passes, inputs: Iterable[Input], workers: int | None, on_error: str, executor: Executor | None
) -> Iterator[_Outcome]:
    """Checks its arguments at once, though the work starts with the first result that is asked for."""
    if on_error not in ("raise", "return"):
        raise Error(f"on_error is {on_error!r}, but it must be 'raise' or 'return'")
    if workers is not None and operator.index(workers) < 1:
        raise Error(f"workers is {workers}, but it must be at least 1")
    if isinstance(inputs, str | bytes | bytearray | memoryview | os.PathLike | Module):
        raise TypeError(f"inputs is a single {type(inputs).__name__}, but it must be an iterable of them")
    workers = workers or core_count()
    work, chunks = partial(run_chunk, passes), _chunks(iter(inputs), workers)
    if executor is not None:
        finished = on_executor(executor, work, chunks, workers)
    elif workers > 1:
        finished = _on_threads(work, chunks, workers)
    else:
        finished = ((chunk, work(chunk)) for chunk in chunks)
    return _results(finished, raising=on_error == "raise")


def _results(finished: _Finished, raising: bool) -> Iterator[_Outcome]:
    first = 0
    with closing(finished):
        for chunk, outcomes in finished:
            for place, outcome in enumerate(outcomes):
                if isinstance(outcome, Error):
                    path = f", {chunk[place]!r}" if isinstance(chunk[place], str) else ""
                    outcome.add_note(f"in input {first + place}{path}")
                    if raising:
                        raise outcome.args[1] if isinstance(outcome, _Unreadable) else outcome
                yield outcome
            first += len(chunk)


def _chunks(inputs: Iterator[Input], workers: int) -> Iterator[list[_Item]]:
    """Chunks start small and grow, so that a short batch still reaches every worker."""
    taken = 0
    while chunk := _take(islice(inputs, min(1 + taken // (2 * workers), _CHUNK_ITEMS))):
        taken += len(chunk)
        yield chunk


def _take(inputs: Iterator[Input]) -> list[_Item]:
    chunk: list[_Item] = []
    size = 0
    for source in inputs:
        if isinstance(source, bytes):
            chunk.append(source)
            size += len(source)
        else:
            chunk.append(item := _snapshot(source))
            size += item.nbytes if isinstance(item, Module) else _ASSUMED_FILE_BYTES
        if size >= _CHUNK_BYTES:
            break
    return chunk


def _snapshot(source: Input) -> _Item:
    """A form that pickles, and that the caller cannot change while it waits for a worker."""
    if isinstance(source, str | os.PathLike):
        return os.fsdecode(source)
    try:
        return source if isinstance(source, Module) else Module(source)
    except Error as error:
        return error


def _on_threads(
    work: Callable[[list[_Item]], list[_Outcome]], chunks: Iterator[list[_Item]], workers: int
) -> _Finished:
    pool = ThreadPoolExecutor(workers, thread_name_prefix="spvfast")
    with pool, closing(on_executor(pool, partial(_unless_it_may_wait, work), chunks, workers)) as finished:
        for chunk, outcomes in finished:
            yield chunk, work(chunk) if outcomes is None else outcomes


def _unless_it_may_wait(work: Callable[[list[_Item]], list[_Outcome]], chunk: list[_Item]) -> list[_Outcome] | None:
    """Ctrl-C cannot end a worker thread that waits on a pipe, so such a chunk is left to the caller's thread."""
    return None if any(isinstance(item, str) and may_wait(item) for item in chunk) else work(chunk)


def on_executor(
    executor: Executor, work: Callable[[_Chunk], _Result], chunks: Iterator[_Chunk], workers: int
) -> Generator[tuple[_Chunk, _Result], None, None]:
    """Each chunk with its result, in order. Only a few chunks per worker are in flight at a time."""
    pending: deque[tuple[_Chunk, Future[_Result]]] = deque()
    try:
        while True:
            for chunk in islice(chunks, _CHUNKS_PER_WORKER * workers - len(pending)):
                pending.append((chunk, executor.submit(_run_task, work, chunk, os.urandom(16))))
            if not pending:
                return
            chunk, future = pending.popleft()
            yield chunk, future.result()
    finally:
        for _, future in pending:
            future.cancel()


def _run_task(work: Callable[[_Chunk], _Result], chunk: _Chunk, unique: bytes) -> _Result:
    """Dask takes calls with equal arguments for one task, whose result may be stale or cancelled. `unique` stops it."""
    return work(chunk)


def is_native(passes: Passes) -> bool:
    """Whether these passes run without the GIL, so that threads pay."""
    return all_native(passes)


def run_chunk(passes: Passes, chunk: Iterable[_Item], own_passes: Passes = ()) -> list[_Outcome]:
    """The result for each path, binary or module. An Error among the inputs is its own result.

    `own_passes` may have a native pass for each input, which runs before the others.
    """
    items = [_read(item) if isinstance(item, str) else item for item in chunk]
    if all_native(passes):
        return run_batch(Module, passes, items, own_passes)
    return [_apply(passes, module) for module in run_batch(Module, (), items, own_passes)]


def _read(path: str) -> bytes | Error:
    try:
        return read_file(path)
    except OSError as error:
        return _Unreadable(f"the file cannot be read: {error.strerror}", error)
    except Error as error:
        return error


def _apply(passes: Passes, module: _Outcome) -> _Outcome:
    try:
        return module.apply(*passes) if isinstance(module, Module) else module
    except Error as error:
        return error
