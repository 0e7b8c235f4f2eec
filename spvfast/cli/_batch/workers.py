"""Spread work over threads or processes, and hand its results back in order.

Workers only compute. The main thread writes every file, so that it can clean up when a signal ends the command.
"""

import os
import signal
import threading
from collections.abc import Callable, Generator, Iterator, Sequence
from concurrent.futures import BrokenExecutor, Executor, ThreadPoolExecutor
from contextlib import closing
from typing import Any, TypeVar

from ..._support.batch import core_count, on_executor
from ...errors import Error
from .._signals import ENDING_SIGNALS

Item = TypeVar("Item")
Result = TypeVar("Result")

_CHUNK_ITEMS = 32
_CHUNK_BYTES = 1 << 18
_LEAST_CHUNKS_PER_WORKER = 4
_LEAST_SHARED_BYTES = 1 << 16  # Less work than this is done before workers would have started.


def in_parallel(
    work: Callable[[list[Item]], list[Result]],
    items: Sequence[Item],
    sizes: Sequence[int | None],
    *,
    jobs: int | None,
    is_native: bool,
) -> Generator[Result, None, None]:
    """The result for each item. `work` gets a few items at a time, and must pickle unless it `is_native`.

    `sizes` are the items' bytes, or None for one that may wait for another program. Close the generator when done.
    """
    workers = min(jobs or core_count(), len(items))
    # Ctrl-C cannot end a worker thread that waits on a pipe, and a worker process has no standard input.
    if None in sizes:
        yield from (result for item in items for result in work([item]))
        return
    chunks = _chunks(items, [size or 0 for size in sizes], workers)
    is_worth_it = workers > 1 and sum(filter(None, sizes)) >= _LEAST_SHARED_BYTES
    pool = (ThreadPoolExecutor(workers) if is_native else _process_pool(work, workers)) if is_worth_it else None
    if pool is None:
        yield from (result for chunk in chunks for result in work(chunk))
        return
    try:
        with closing(on_executor(pool, work if is_native else _Worker.run, chunks, workers)) as finished:
            yield from (result for _, results in finished for result in results)
        pool.shutdown()
    except BrokenExecutor:
        raise Error("a worker process has died, perhaps for lack of memory; -j 1 uses none") from None
    finally:
        pool.shutdown(wait=False, cancel_futures=True)


def _chunks(items: Sequence[Item], sizes: list[int], workers: int) -> Iterator[list[Item]]:
    most = min(_CHUNK_ITEMS, len(items) // (_LEAST_CHUNKS_PER_WORKER * workers or 1))
    chunk, total = [], 0
    for item, size in zip(items, sizes, strict=True):
        chunk.append(item)
        total += size
        if len(chunk) >= most or total >= _CHUNK_BYTES:
            yield chunk
            chunk, total = [], 0
    if chunk:
        yield chunk


def _process_pool(work: Callable[[Any], Any], workers: int) -> Executor | None:
    """None where the system has no semaphores for one, as in some sandboxes."""
    from concurrent.futures import ProcessPoolExecutor

    try:
        # Windows can wait for at most 61 processes.
        return ProcessPoolExecutor(min(workers, 61) if os.name == "nt" else workers, None, _Worker.start, (work,))
    except (OSError, NotImplementedError):
        return None


class _Worker:
    """The state of a worker process. It gets its work once, since a job may hold a table of all the files."""

    work: Callable[[Any], Any]
    is_busy = False
    is_interrupted = False

    @classmethod
    def start(cls, work: Callable[[Any], Any]) -> None:
        cls.work = staticmethod(work)
        for number in ENDING_SIGNALS:
            if callable(signal.getsignal(number)):
                signal.signal(number, signal.SIG_DFL)
        if callable(signal.getsignal(signal.SIGINT)):
            signal.signal(signal.SIGINT, cls._interrupt)
        threading.Thread(target=cls._end_with_the_parent, daemon=True).start()

    @classmethod
    def run(cls, chunk: object) -> Any:
        cls.is_busy = True
        try:
            if cls.is_interrupted:
                raise KeyboardInterrupt
            return cls.work(chunk)
        finally:
            cls.is_busy = False

    @classmethod
    def _interrupt(cls, *_: object) -> None:
        """Ctrl-C ends the work, but never a message to the parent, which would wait for the rest of it."""
        cls.is_interrupted = True
        if cls.is_busy:
            raise KeyboardInterrupt

    @staticmethod
    def _end_with_the_parent() -> None:
        import multiprocessing

        if parent := multiprocessing.parent_process():
            parent.join()
            os._exit(1)
