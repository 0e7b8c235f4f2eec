"""What a release has said about the example shaders must stay true. The stored files never change.

`python tests/released/test_facts.py COMMIT.json`, with that release on PYTHONPATH, stores them.
"""

import json
import subprocess
import sys
from pathlib import Path

import pytest

import spvfast

FOLDER = Path(__file__).parent
SHADERS = FOLDER.parents[1] / "examples" / "shaders"
STORED = {
    f"{path.stem}-{name}": (SHADERS / name, facts)
    for path in sorted(FOLDER.glob("*.json"))
    for name, facts in json.loads(path.read_bytes()).items()
}


def printed_json(path, folder):
    command = [sys.executable, "-m", "spvfast", "reflect", "--json", path]
    return json.loads(subprocess.run(command, capture_output=True, check=True, cwd=folder).stdout)


def without_new_keys(today, stored):
    if isinstance(today, dict) and isinstance(stored, dict):
        return {key: without_new_keys(today[key], stored[key]) for key in stored if key in today}
    if isinstance(today, list) and isinstance(stored, list) and len(today) == len(stored):
        return list(map(without_new_keys, today, stored))
    return today


@pytest.mark.parametrize(("path", "stored"), STORED.values(), ids=STORED)
def test_every_stored_key_keeps_its_value(path, stored):
    assert spvfast.load(path).digest() == stored["digest"]
    today = without_new_keys(printed_json(path, FOLDER.parents[1]), stored["reflect"])
    # As text, since Python takes true, 1 and 1.0 for equal.
    assert json.dumps(today, indent=1) == json.dumps(stored["reflect"], indent=1)


def test_the_first_release_is_stored():
    assert {"04e8d12-blur.comp.spv", "04e8d12-mesh.frag.spv", "04e8d12-mesh.vert.spv"} <= STORED.keys()


if __name__ == "__main__":
    found = {
        path.name: {"digest": spvfast.load(path).digest(), "reflect": printed_json(path, SHADERS)}
        for path in sorted(SHADERS.glob("*.spv"))
    }
    Path(sys.argv[1]).write_text(json.dumps(found, indent=1) + "\n")
