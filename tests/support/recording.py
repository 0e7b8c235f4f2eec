"""Let a platform that has no judges use the answers that they gave on this one.

With SPVFAST_RECORD naming a file, every answer is stored there. With SPVFAST_REPLAY, answers come from that file. A
question holds the bytes that spvfast made, so a platform that makes other bytes finds no answer, and its test fails.
"""

import atexit
import os
import pickle
from functools import cache, wraps
from hashlib import sha256
from pathlib import Path

import pytest

import spvfast

RECORD, REPLAY = os.environ.get("SPVFAST_RECORD"), os.environ.get("SPVFAST_REPLAY")
REPLAY = REPLAY and os.path.abspath(REPLAY)  # On Windows, a test may change the current drive.
if RECORD:
    del os.environ["SPVFAST_RECORD"]  # A child process must not write over the file.
    atexit.register(lambda: Path(RECORD).write_bytes(pickle.dumps(_known())))


@cache
def _known():
    return pickle.loads(Path(REPLAY).read_bytes()) if REPLAY else {}


def _plain(value):
    return bytes(value) if isinstance(value, spvfast.Module | bytearray | memoryview) else value


def recorded(judge):
    """For a function whose result, or error, follows from its arguments alone."""

    @wraps(judge)
    def ask(*arguments, **options):
        answers = _known()
        question = sha256(ascii((judge.__name__, [*map(_plain, arguments)], options)).encode()).digest()
        if question not in answers and REPLAY:
            from hypothesis import currently_in_test_context  # It is slow to import.

            if currently_in_test_context():
                pytest.skip("Hypothesis has drawn another example than where the answers were recorded")
            pytest.fail(f"{judge.__name__} was not asked this where the answers were recorded")
        if question not in answers:
            try:
                answers[question] = judge(*arguments, **options), None
            except Exception as error:
                answers[question] = None, error
        result, error = answers[question]
        if error is not None:
            raise error
        return result

    return ask if RECORD or REPLAY else judge
