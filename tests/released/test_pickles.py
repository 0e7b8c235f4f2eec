"""What a release has pickled must go on loading. The stored files never change."""

import pickle
import pkgutil
from functools import cache
from pathlib import Path

import pytest

from spvfast import backend, passes
from tests.released.samples import samples
from tests.support.tools import run_python

FILES = sorted(Path(__file__).parent.glob("*.pickle"))
STORED = {(path.stem, name): data for path in FILES for name, data in pickle.loads(path.read_bytes()).items()}
fresh_samples = cache(samples)


def what_it_does(value):
    if isinstance(value, passes.Pass):
        return type(value), repr(value), value(fresh_samples()["module"])
    if isinstance(value, list) and value and isinstance(value[0], Exception):
        return [(type(error), str(error), vars(error)) for error in value]
    return type(value), value, repr(value)


@pytest.mark.parametrize(("release", "name"), [key for key in STORED if key[1] not in ("classes", "ir")])
def test_a_stored_object_is_what_its_constructor_makes_today(release, name):
    assert what_it_does(pickle.loads(STORED[release, name])) == what_it_does(fresh_samples()[name])


@pytest.mark.parametrize("path", FILES, ids=lambda path: path.stem)
def test_stored_ir_is_written_as_fresh_ir_is(path):
    assert backend.write(pickle.loads(STORED[path.stem, "ir"])) == backend.write(fresh_samples()["ir"])


@pytest.mark.parametrize("path", FILES, ids=lambda path: path.stem)
def test_every_public_class_is_still_found_where_pickles_look(path):
    classes = pickle.loads(STORED[path.stem, "classes"])
    assert len(classes) > 200
    assert {name: pkgutil.resolve_name(name) for name in classes} == classes


@pytest.mark.parametrize("path", FILES, ids=lambda path: path.stem)
def test_they_load_in_a_process_that_has_imported_nothing(path):
    program = "import pickle, sys; [pickle.loads(each) for each in pickle.load(sys.stdin.buffer).values()]"
    result = run_python("-c", program, stdin=path.read_bytes())
    assert result.returncode == 0, result.stderr.decode()
