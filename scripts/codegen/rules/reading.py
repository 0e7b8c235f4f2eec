"""Split a rule file into statements, each with the block that is indented under it."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

# A line that starts so belongs to the line before it.
_CONTINUATIONS = ("--", "<-", "and ", "or ", "| ", "+ ", "else ", ")")
_KEYWORDS = (
    "table ",
    "rare",
    "common",
    "native ",
    "action ",
    "define ",
    "term ",
    "id-term ",
    "phrase ",
    "flags ",
    "keys ",
    "state ",
)


class RuleError(Exception):
    """A rule file is wrong."""


@dataclass
class Statement:
    text: str
    place: str
    indent: int
    block: list["Statement"] = field(default_factory=list)


@contextmanager
def blaming(statement: Statement) -> Iterator[None]:
    try:
        yield
    except RuleError as error:
        error.add_note(f"at {statement.place}")
        raise


def read_statements(path: Path) -> list[Statement]:
    root = Statement("", "", -1)
    open_blocks = [root]
    for statement in _join_lines(path):
        while open_blocks[-1].indent >= statement.indent:
            open_blocks.pop()
        open_blocks[-1].block.append(statement)
        open_blocks.append(statement)
    return root.block


def _join_lines(path: Path) -> Iterator[Statement]:
    current = None
    for number, line in enumerate(path.read_text(encoding="utf-8").splitlines(), 1):
        text = " ".join(re.sub(r"(^|\s)#.*", "", line).split())
        indent = len(line) - len(line.lstrip())
        if not text:
            continue
        if current and (text.startswith(_CONTINUATIONS) or _is_unfinished(current, indent)):
            current.text += f" {text}"
            continue
        if current:
            yield current
        current = Statement(text, f"{path.name}:{number}", indent)
    if current:
        yield current


def _is_unfinished(statement: Statement, next_indent: int) -> bool:
    text = statement.text
    if text.startswith("define "):
        return next_indent > 0
    if " -- " in text or re.search(r"(^|: )refuse ", text):
        return next_indent > statement.indent  # A message has no block, so what is indented under it is more of it.
    is_list_of_names = statement.indent == 0 and ":" not in text and not text.startswith(_KEYWORDS)
    return is_list_of_names or text.endswith((",", "=")) or text.count("(") > text.count(")")


_KEYWORDS = (
    "table ",
    "rare",
    "common",
    "native ",
    "action ",
    "define ",
    "term ",
    "id-term ",
    "phrase ",
    "flags ",
    "keys ",
    "state ",
)
