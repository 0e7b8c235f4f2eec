"""Imports run one way."""

import ast
import re
from importlib.util import resolve_name

from tests.support.tools import ROOT

NATIVE_LAYERS = [
    *("base", "grammar", "binary", "analysis", "body", "objects"),
    *("passes", "validate", "optimize", "text", "link", "reflect", "build", "pack"),
]


def test_native_code_uses_only_its_own_layer_and_lower_ones():
    sources = sorted((ROOT / "src").rglob("*.p[xy][dx]"))
    assert len(sources) > 50
    for source in sources:
        used = re.findall(r"^from spvfast\._native\.(\w+)", source.read_text(), re.M)
        assert max(map(NATIVE_LAYERS.index, used), default=0) <= NATIVE_LAYERS.index(source.parent.name), source


def test_the_tests_do_not_import_the_benchmarks():
    sources = sorted((ROOT / "tests").rglob("*.py"))
    assert [path for path in sources if re.search(r"^\s*(from|import) bench\b", path.read_text("utf-8"), re.M)] == []


def imports_at_run_time(node):
    if isinstance(node, ast.ImportFrom):
        yield "." * node.level + (node.module or "")
    elif not (isinstance(node, ast.If) and ast.unparse(node.test) == "TYPE_CHECKING"):
        for child in ast.iter_child_nodes(node):
            yield from imports_at_run_time(child)


def imported_by(name):
    stem = ROOT.joinpath(*name.split("."))
    for path, package in [(stem.with_suffix(".py"), name.rpartition(".")[0]), (stem / "__init__.py", name)]:
        if path.exists():
            yield from (resolve_name(each, package) for each in imports_at_run_time(ast.parse(path.read_text())))


def test_nothing_that_a_module_needs_leads_back_to_it():
    reached, pending = set(), list(imported_by("spvfast.module"))
    while pending:
        if (name := pending.pop()) not in reached and name != "spvfast":
            reached.add(name)
            pending += imported_by(name)
    assert "spvfast.editor._recorder" in reached
    assert "spvfast.module" not in reached
