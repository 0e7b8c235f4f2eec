"""The constructors of native classes. Python cannot see their signatures, so they are read from the text."""

import ast
import re
from functools import cache

from .tools import ROOT


@cache
def constructors():
    """The parameters that the stubs declare, without their types, by class."""
    declared = {}
    for stub in (ROOT / "spvfast" / "_native").rglob("*.pyi"):
        for cls in ast.parse(stub.read_text()).body:
            for method in cls.body if isinstance(cls, ast.ClassDef) else []:
                if getattr(method, "name", "") in ("__init__", "__new__"):
                    declared[cls.name] = _bare(method)
    return declared


def source_constructors():
    """The same, from the Cython sources."""
    found = {}
    for source in (ROOT / "src").rglob("*.pyx"):
        for name, body in re.findall(r"^cdef class (\w+).*:\n((?:(?:    .*)?\n)+)", source.read_text(), re.M):
            for parameters in re.findall(r"def __c?init__\((.*?)\):\n", body, re.S):
                untyped = re.sub(r"(^|,)\s*\w+ (\w+)", r"\1\2", re.sub(r" (not|or) None", "", parameters))
                found[name] = _bare(ast.parse(f"def f({untyped}): ...").body[0])
    return found


def _bare(method):
    for node in ast.walk(method):
        if isinstance(node, ast.arg):
            node.annotation = None
    parameters = re.sub(r"^cls\b", "self", ast.unparse(method.args))
    return re.sub(r"=[A-Z_]{2,}\b", "=...", parameters)  # A stub cannot name a C constant.
