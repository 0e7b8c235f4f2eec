"""From text to tokens. A token is its own text, so the parser compares strings."""

from __future__ import annotations

import re
from itertools import accumulate, chain
from typing import NamedTuple

from ...ir._wgsl_words import KEYWORDS
from .source import LINE_BREAKS, Fault

END = ""
# The brackets of a template list, spelled so that no text gives the same token.
TEMPLATE_START, TEMPLATE_END = "< ", "> "

_BLANKS = f" \t\u200e\u200f{LINE_BREAKS}"
_WORD = f"[^\\0-/:-@\\[-^`{{-\\x7f{_BLANKS}]"
# A number takes any letters behind it, so that a wrong one is reported whole.
_TOKEN = re.compile(
    f"([{_BLANKS}]*+)("
    r"0[xX][0-9a-fA-F]*+\.?[0-9a-fA-F]*+(?:[pP][+-]?[0-9]++)?\w*+"
    r"|(?:[0-9]++\.?[0-9]*+|\.[0-9]++)(?:[eE][+-]?[0-9]++)?\w*+"
    f"|{_WORD}++"
    r"|->|&&|\|\||\+\+|--|(?:<<|>>|[-+*/%&|^<>=!])=?|.)",
    re.DOTALL,
)
_COMMENT_START = re.compile(f"//[^{LINE_BREAKS}]*|/\\*")
_COMMENT_BRACKET = re.compile(r"/\*|\*/")
_ASSIGNMENTS = frozenset({"=", "+=", "-=", "*=", "/=", "%=", "&=", "|=", "^=", "<<="})
_ENDS_EXPRESSION = _ASSIGNMENTS | {";", "{", ":"}
_TEMPLATE_CLUES = _ENDS_EXPRESSION | {"<", ">", ">>", ">=", ">>=", "(", "[", ")", "]", "&&", "||"}


class Tokens(NamedTuple):
    texts: list[str]
    """It ends in ``END``."""
    offsets: list[int]
    identifiers: frozenset[str]
    """The texts that can name something."""


def tokenize(text: str) -> Tokens:
    pairs = _TOKEN.findall(_without_comments(text).rstrip(_BLANKS))
    texts = [token for _, token in pairs]
    ends = [0, *accumulate(map(len, chain.from_iterable(pairs)))]
    words = {token for token in set(texts) if token.isidentifier()}
    identifiers = frozenset(word for word in words - KEYWORDS if word != "_" and not word.startswith("__"))
    tokens = Tokens([], [], identifiers)
    _find_templates(texts, ends[1::2], tokens)
    tokens.texts.append(END)
    tokens.offsets.append(ends[-1])
    return tokens


def _without_comments(text: str) -> str:
    """The text with spaces for its comments, so that every offset stays."""
    pieces, end = [], 0
    while comment := _COMMENT_START.search(text, end):
        pieces.append(text[end : comment.start()])
        end, depth = comment.end(), int(comment[0] == "/*")
        while depth:
            bracket = _COMMENT_BRACKET.search(text, end)
            if bracket is None:
                raise Fault(comment.start(), "this comment is never closed; it needs a `*/` for each `/*` in it")
            end, depth = bracket.end(), depth + (1 if bracket[0] == "/*" else -1)
        pieces.append(" " * (end - comment.start()))
    return "".join([*pieces, text[end:]])


def _find_templates(texts: list[str], offsets: list[int], found: Tokens) -> None:
    """Copy the tokens, telling the brackets of template lists from comparisons as the specification does.

    A ``<`` behind a name opens a list if a ``>`` follows within the same parentheses, before the expression ends.
    """
    result, places = found.texts, found.offsets
    candidates: list[tuple[int, int]] = []  # The place of a "<" in the result, and its depth in parentheses.
    depth = 0
    for token, offset in zip(texts, offsets, strict=True):
        if token in _TEMPLATE_CLUES:
            while token[:1] == ">" and candidates and candidates[-1][1] == depth:
                result[candidates.pop()[0]] = TEMPLATE_START
                result.append(TEMPLATE_END)
                places.append(offset)
                token, offset = token[1:], offset + 1
            if not token:
                continue
            if token in "([":
                depth += 1
            elif token in _ENDS_EXPRESSION:
                depth = 0
                candidates.clear()
            elif token == "<":
                if result and (result[-1] in found.identifiers or result[-1] == "var"):
                    candidates.append((len(result), depth))
            elif token[0] != ">":
                while candidates and candidates[-1][1] >= depth:
                    candidates.pop()
                depth -= depth > 0 and token in ")]"
        result.append(token)
        places.append(offset)
