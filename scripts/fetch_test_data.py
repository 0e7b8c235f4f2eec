"""Download the third-party corpus and suites that the tests read: `python -m scripts.fetch_test_data [FOLDER]`.

The files keep their own licences, and are no part of spvfast.
"""

import argparse
import os
import sys
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from hashlib import sha256
from pathlib import Path, PurePosixPath
from typing import NamedTuple
from urllib.parse import quote
from urllib.request import urlopen

LISTING = Path(__file__).with_name("test_data.tsv")
DEFAULT_FOLDER = Path(os.environ.get("SPVFAST_TEST_DATA", Path(__file__).parents[2] / "shared"))


class File(NamedTuple):
    path: str
    address: str
    """Its repository, commit and path there, joined by slashes."""
    digest: str
    """The start of its SHA-256."""

    def is_in(self, data: bytes) -> bool:
        return sha256(data).hexdigest().startswith(self.digest)


def listed_files(listing: Path = LISTING) -> Iterator[File]:
    here, there = "", PurePosixPath()
    for line in listing.read_text(encoding="utf-8").splitlines():
        if line.startswith("\t"):
            digest, *names = line[1:].split("\t")
            yield File(f"{here}/{names[0]}", str(there / names[-1]), digest)
        elif not line.startswith("#"):
            repository, commit, here, folder = line.split("\t")
            there = PurePosixPath(repository, commit, folder)


def fetch(server: str, folder: Path, file: File) -> str | None:
    """Returns what went wrong, if anything. A file that is already right is left alone."""
    target = folder / file.path
    if target.exists() and file.is_in(target.read_bytes()):
        return None
    try:
        with urlopen(f"{server}/{quote(file.address)}", timeout=60) as response:
            data = response.read()
        if not file.is_in(data):
            return f"{file.address} does not have the listed contents"
        target.parent.mkdir(parents=True, exist_ok=True)
        target.write_bytes(data)
    except OSError as error:
        return f"{file.address}: {error}"
    return None


def main(words: list[str] | None = None) -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", nargs="?", type=Path, default=DEFAULT_FOLDER, help="default: %(default)s")
    parser.add_argument("--server", default="https://raw.githubusercontent.com", help="default: %(default)s")
    parser.add_argument("--listing", type=Path, default=LISTING, help="the list of files; default: %(default)s")
    arguments = parser.parse_args(words)
    files = list(listed_files(arguments.listing))
    with ThreadPoolExecutor(4) as pool:
        failures = list(filter(None, pool.map(partial(fetch, arguments.server, arguments.folder), files)))
    for failure in failures:
        print(failure, file=sys.stderr)
    print(f"{len(files) - len(failures):,} of {len(files):,} files are in {arguments.folder}.")
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
