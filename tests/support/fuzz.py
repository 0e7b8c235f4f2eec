"""Coverage-guided fuzzing of one target; `scripts/sanitize fuzz TARGET SECONDS` starts it."""

import sys
from pathlib import Path
from random import Random

import atheris

from spvfast._support import assembly_errors

from . import corpus, suite
from .fuzz_targets import TARGETS, assembly, mutate_words, optimizer, seeds, validator


def mutate(data, max_size, seed):
    random = Random(seed)
    return atheris.Mutate(data, max_size) if random.random() < 0.2 else mutate_words(data, random)[:max_size]


def third_party_seeds(target):
    """Our own fixtures have only a small part of what the validator and the optimiser know."""
    if target not in (validator, optimizer) or not (suite.FOLDER.is_dir() and corpus.FOLDER.is_dir()):
        return []
    return [data for data in [*suite.valid().values(), *corpus.binaries().values()] if len(data) <= corpus.SMALL]


def main(name, seconds, *options):
    target, folder = TARGETS[name], Path("inputs", name)
    folder.mkdir(parents=True, exist_ok=True)
    for number, data in enumerate(seeds(target) + third_party_seeds(target)):
        (folder / f"seed-{number}").write_bytes(data)
    # Finding the nearest name for a misspelt one is plain Python, and would take nearly all the time.
    assembly_errors.get_close_matches = lambda *_, **__: []
    limits = [f"-max_total_time={seconds}", "-max_len=8192", "-timeout=20", "-print_final_stats=1"]
    mutator = {} if target is assembly else {"custom_mutator": mutate}
    atheris.Setup([sys.argv[0], str(folder), *limits, *options], target, internal_libfuzzer=False, **mutator)
    atheris.Fuzz()


if __name__ == "__main__":
    main(*sys.argv[1:])
