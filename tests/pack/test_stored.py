"""Packs that earlier releases wrote must keep opening. The digests are those of the modules that went in."""

import hashlib
import json

import pytest

from spvfast import pack
from tests.pack import by_the_book
from tests.pack.samples import STORED


@pytest.mark.parametrize("version", range(1, pack.FORMAT_VERSION + 1))
def test_stored_packs_open(version, solid):
    with pack.open(STORED / f"version-{version}{'.solid' * solid}.pack") as modules:
        digests = {name: hashlib.sha256(module).hexdigest() for name, module in modules.items()}
    assert digests == json.loads((STORED / f"version-{version}.json").read_text())


def test_the_stored_packs_use_every_kind_of_reference(monkeypatch):
    codes, reference = set(), by_the_book.Stream.reference

    def noting(stream, code=None, is_result=False):
        codes.add(code or stream.getvalue()[stream.tell()])
        return reference(stream, code, is_result)

    monkeypatch.setattr(by_the_book.Stream, "reference", noting)
    by_the_book.read((STORED / "version-1.pack").read_bytes())
    assert codes >= {*range(10), 16, 17, 32, 33, 64, 65, 80, 81, 95, 96, 255}
