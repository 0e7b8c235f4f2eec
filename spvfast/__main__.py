"""The command as a process of its own. Unlike `cli.main`, this may tune the process."""

import gc
import sys


def run() -> int:
    # Collecting would take a tenth of a short run: first while modules are imported, and then once more at exit.
    gc.set_threshold(50_000)
    import argparse

    from .cli import main

    # Python comes with no translations of argparse's words, and looking for them would take a twentieth of the run.
    vars(argparse)["_"] = lambda words: words
    try:
        return main()
    finally:
        gc.freeze()


if __name__ == "__main__":
    sys.exit(run())
