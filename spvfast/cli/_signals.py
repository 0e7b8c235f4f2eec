"""Let a signal that ends the command unwind the stack first, so that no temporary file stays behind."""

import signal
from collections.abc import Iterator
from contextlib import contextmanager, suppress

ENDING_SIGNALS = [getattr(signal, name) for name in ("SIGTERM", "SIGHUP") if hasattr(signal, name)]


class _Ended(BaseException):
    """Its argument is the signal."""


def _unwind(number: int, _: object) -> None:
    signal.signal(number, signal.SIG_IGN)  # `timeout` and build tools send it twice, which must not cut the unwinding.
    raise _Ended(number)


@contextmanager
def unwinding_on_signals() -> Iterator[None]:
    """The process still dies of the signal afterwards. A signal that is ignored or handled already is left so."""
    taken, ended_by = [], None
    try:
        with suppress(ValueError):  # Only the main thread may set handlers.
            for number in ENDING_SIGNALS:
                if signal.getsignal(number) == signal.SIG_DFL:
                    signal.signal(number, _unwind)
                    taken.append(number)
        yield
    except _Ended as ended:
        ended_by = ended.args[0]
    finally:
        for number in taken:
            signal.signal(number, signal.SIG_DFL)
    if ended_by is not None:
        signal.raise_signal(ended_by)
        raise SystemExit(128 + ended_by)  # The first process of a container cannot die of its own signal.
