"""The command as a process of its own. Unlike `cli.main`, this may tune the process."""

import gc
import sys


def run() -> int:
    # Collecting would take a tenth of a short run: first while modules are imported, and then once more at exit.
    gc.set_threshold(50_000)
    from .cli import main

    try:
        return main()
    finally:
        gc.freeze()


if __name__ == "__main__":
    sys.exit(run())
