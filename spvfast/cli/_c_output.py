"""What `--format c` shares among subcommands: the symbol for each input, and a module as an array."""

import re
from collections import Counter
from hashlib import sha256

from .._support.c_text import guarded, is_identifier, words_of
from ..module import Module
from ._batch import Source
from ._io import UsageError, tell

_WORDS_PER_LINE = 8
_NAME = "{name}"


def symbols_for(sources: list[Source], template: str | None, default: str) -> dict[Source, str]:
    """A distinct identifier for each source: the template, with the source's name in place of "{name}"."""
    template = default if template is None else template
    if len(sources) > 1 and _NAME not in template:
        raise UsageError(f"each file of a batch needs its own symbol, so put {_NAME} in --symbol")
    if not re.fullmatch("[A-Za-z_][A-Za-z0-9_]*", sample := template.replace(_NAME, "x")) or not is_identifier(sample):
        raise UsageError(f"--symbol {template!r} is no name that a C or C++ program may declare")
    stems = {source: _stem(source.name) for source in sources}
    counts = Counter(stem.upper() for stem in stems.values())  # Macros are in capitals.
    names = Counter(source.name for source in stems)
    symbols = {}
    for source, stem in stems.items():
        # All of them change, so that a symbol never comes to mean another file when the batch gains one.
        if counts[stem.upper()] > 1:
            path = (source.name if names[source.name] == 1 else source.path).replace("\\", "/")
            stem += "_" + sha256(path.encode(errors="surrogateescape")).hexdigest()[:8]
        symbol = template.replace(_NAME, stem)
        symbols[source] = symbol if is_identifier(symbol) else template.replace(_NAME, f"shader_{stem}")
        if stem != stems[source]:
            tell(f"note: its symbol is {symbols[source]}, since another file's name gives the same one", source.path)
    return symbols


def _stem(path: str) -> str:
    """It starts with a letter. Letters outside ASCII are spelled out only in a part that has no others."""
    parts = re.split(r"[./\\]", path.removesuffix(".spv"))
    name = "_".join(filter(None, ("_".join(re.findall("[A-Za-z0-9]+", part)) or words_of(part) for part in parts)))
    return name if name[:1].isalpha() else f"shader_{name}".rstrip("_")


def c_array(module: Module, symbol: str) -> bytes:
    words = memoryview(module.to_bytes()).cast("I")
    rows = (words[start : start + _WORDS_PER_LINE] for start in range(0, len(words), _WORDS_PER_LINE))
    body = "".join("   " + " 0x%08x," * len(row) % tuple(row) + "\n" for row in rows)
    return guarded(f"#include <stdint.h>\n\nstatic const uint32_t {symbol}[] = {{\n{body}}};\n").encode()
