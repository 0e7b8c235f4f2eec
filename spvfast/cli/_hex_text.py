"""A binary that is written out in hexadecimal, as debuggers and C headers have it."""

import re

from ..errors import ParseError

_SEPARATORS = b",{}[];"
_START = (
    # What a C header has before its array: comments, directives and the declaration.
    rb"(?i)(?:\xef\xbb\xbf)?(?:\s*+(?://|#)[^\n]*+)*+(?:[\w\s]++\[\w*+\]\s*+=)?[\s,{\[]*+"
    # The magic number in either order: as one word, as four bytes, or at the start of a run of bytes.
    rb"(?=(?P<word>(?:0?x)?0?(?:7230203|3022307)\b)|(?:0?x)?0?[37][\s,]++(?:0?x)?(?:0?2|23)[\s,]|07230203|03022307)"
)


def binary_of(data: bytes) -> bytes:
    """The data itself, unless it is hex text of words or of bytes."""
    start = re.match(_START, data)
    if start is None:
        return data
    size = 4 if start["word"] else 1
    array = re.sub(rb"(?m)^#endif\b.*", b"", data[start.end() :])  # It ends an include guard.
    tokens = array.translate(bytes.maketrans(_SEPARATORS, b" " * len(_SEPARATORS))).split()
    number = re.compile(rb"(?i)0?x([0-9a-f]{1,%d})|([0-9a-f]{1,%d}|(?:[0-9a-f]{%d})++)" % ((2 * size,) * 3))
    digits = bytearray()
    for token in tokens:
        match = number.fullmatch(token)
        if match is None:
            found, unit = token[:40].decode(errors="replace"), "word" if size == 4 else "byte"
            raise ParseError(f"the hex text has {found!r} where a {unit} in hexadecimal must stand", len(digits) // 8)
        digits += (match[1] or match[2]).zfill(2 * size)
    # Words come out big-endian, which the magic number tells the decoder.
    return bytes.fromhex(digits.decode())
