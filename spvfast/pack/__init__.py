"""Many named modules in one small file, which an engine reads with one C header.

>>> spvfast.pack.write("shaders.pack", {"blur": module})
>>> with spvfast.pack.open("shaders.pack") as shaders:
...     shaders["blur"]
"""

import os

from .._native.pack.codec import VERSION as FORMAT_VERSION
from .._support.files import read_file
from ._reading import Pack, open
from ._writing import to_bytes, write

__all__ = ["FORMAT_VERSION", "Pack", "c_reader", "open", "to_bytes", "write"]


def c_reader() -> str:
    """The text of spvpack.h, the C header with which an engine reads packs."""
    return read_file(os.path.join(os.path.dirname(__file__), "spvpack.h")).decode()
