"""The command as a process of its own. Unlike `cli.main`, this may tune the process."""

import gc
import os
import sys


def run() -> int:
    """The `spvfast` script. Taking the interpreter apart takes longer than a short job, so it just ends if it can."""
    code = _run_tuned()
    # Without these two modules, there is no thread to wait for and no handler to call.
    if "threading" in sys.modules or "atexit" in sys.modules:
        return code
    os._exit(code)  # The command leaves nothing in a buffer: see `cli._io`.


def _run_tuned() -> int:
    # Collecting would take a tenth of a short run: first while modules are imported, and then once more at exit.
    gc.set_threshold(50_000)
    _import_argparse_untranslated()
    from .cli import main

    try:
        return main()
    finally:
        gc.freeze()


def _import_argparse_untranslated() -> None:
    """Python comes with no translations of argparse's words, and looking for them would take a tenth of the run."""
    stand_in = type(sys)("gettext")
    vars(stand_in).update(gettext=lambda words: words, ngettext=lambda one, many, count: one if count == 1 else many)
    if sys.modules.setdefault("gettext", stand_in) is stand_in:
        __import__("argparse")
        del sys.modules["gettext"]


if __name__ == "__main__":
    sys.exit(_run_tuned())  # A profiler may have started this, and still has its report to write.
