"""Let a signal that ends the command unwind the stack first, so that no temporary file stays behind."""

from collections.abc import Callable

TYPE_CHECKING = False
if TYPE_CHECKING:
    import signal
else:
    import _signal as signal  # `signal` only wraps this in enums, which take longer to make than a short job does.

ENDING_SIGNALS = [getattr(signal, name) for name in ("SIGTERM", "SIGHUP") if hasattr(signal, name)]


class _Ended(BaseException):
    """Its argument is the signal."""


def _unwind(number: int, _: object) -> None:
    signal.signal(number, signal.SIG_IGN)  # `timeout` and build tools send it twice, which must not cut the unwinding.
    raise _Ended(number)


def unwinding_on_signals(work: Callable[[], int]) -> int:
    """The process still dies of the signal afterwards. A signal that is ignored or handled already is left so."""
    free = [number for number in ENDING_SIGNALS if signal.getsignal(number) == signal.SIG_DFL]
    try:
        _handle(free, _unwind)
        return work()
    except _Ended as ended:
        [ended_by] = ended.args
    finally:
        _handle(free, signal.SIG_DFL)
    signal.raise_signal(ended_by)
    raise SystemExit(128 + ended_by)  # The first process of a container cannot die of its own signal.


def _handle(numbers: list[int], handler: Callable[[int, object], None] | int) -> None:
    try:
        for number in numbers:
            signal.signal(number, handler)
    except ValueError:
        pass  # Only the main thread may set handlers.
