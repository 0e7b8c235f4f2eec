from hashlib import sha256

from scripts import fetch_test_data
from tests.support import corpus
from tests.support.tools import TEST_DATA


def test_the_listing_describes_the_corpus():
    files = {file.path: file for file in fetch_test_data.listed_files()}
    assert {f"corpus/{path}" for path in [*corpus.binaries(), *corpus.texts()]} <= files.keys()
    assert [path for path, file in files.items() if not file.is_in((TEST_DATA / path).read_bytes())] == []


def test_only_files_with_the_listed_contents_are_written(tmp_path, capsys):
    upstream = tmp_path / "server" / "owner" / "name" / "c0ffee" / "shaders"
    upstream.mkdir(parents=True)
    (upstream / "a b.bin").write_bytes(b"right")
    (upstream / "changed.spv").write_bytes(b"wrong")
    digest = sha256(b"right").hexdigest()[:12]
    rows = ["owner/name\tc0ffee\tcorpus\tshaders", f"\t{digest}\ta.spv\ta b.bin"]
    rows += [f"\t{digest}\tchanged.spv", f"\t{digest}\tgone.spv"]
    (tmp_path / "listing").write_text("\n".join(rows))
    options = ["--server", (tmp_path / "server").as_uri(), "--listing", str(tmp_path / "listing")]
    assert fetch_test_data.main([str(tmp_path / "data"), *options]) == 1
    assert {path.name: path.read_bytes() for path in (tmp_path / "data" / "corpus").iterdir()} == {"a.spv": b"right"}
    complaints = capsys.readouterr().err
    assert "changed.spv does not have the listed contents" in complaints
    assert "gone.spv" in complaints
