"""How `spvfast opt` writes a result."""

import os
import re

from .._support.files import read_file
from ..module import Module
from ._io import write_output

_WORDS_PER_LINE = 8


class Output:
    def __init__(self, form: str, only_if_changed: bool) -> None:
        self._as_c = form == "c"
        self._only_if_changed = only_if_changed
        self.suffix = ".h" if self._as_c else ""

    def write(self, module: Module, name: str, target: str) -> bool:
        """False if the target was left alone. A C array is named after `name`, the input's path in its tree."""
        data = _c_array(module, _identifier(name)) if self._as_c else module.to_bytes()
        if self._only_if_changed and target != "-" and _holds(target, data):
            return False
        write_output(target, data)
        return True


def _holds(path: str, data: bytes) -> bool:
    return os.path.isfile(path) and os.path.getsize(path) == len(data) and read_file(path) == data


def _identifier(path: str) -> str:
    """It starts with a letter and ends in "_spv", so it is never a keyword or reserved."""
    name = "_".join(re.findall("[A-Za-z0-9]+", path.removesuffix(".spv")))
    return f"{name if name[:1].isalpha() else f'shader_{name}'.rstrip('_')}_spv"


def _c_array(module: Module, name: str) -> bytes:
    words = memoryview(module.to_bytes()).cast("I")
    rows = (words[start : start + _WORDS_PER_LINE] for start in range(0, len(words), _WORDS_PER_LINE))
    body = "".join("   " + " 0x%08x," * len(row) % tuple(row) + "\n" for row in rows)
    return f"#include <stdint.h>\n\nstatic const uint32_t {name}[] = {{\n{body}}};\n".encode()
