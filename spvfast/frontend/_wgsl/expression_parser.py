"""Reading tokens, and the grammar of expressions."""

from __future__ import annotations

from collections.abc import Callable
from typing import NoReturn, TypeVar

from ...errors import LimitError
from ...ir._wgsl_words import KEYWORDS
from . import syntax
from .source import Fault
from .tokens import END, TEMPLATE_END, TEMPLATE_START, Tokens

T = TypeVar("T")

MAX_EXPRESSION_DEPTH = 200
# WGSL wants parentheses where some of these meet. naga does not, and gives them the order that they have in C.
_PRECEDENCE = {
    operator: level
    for level, operators in enumerate(["||", "&&", "|", "^", "&", "== !=", "< <= > >=", "<< >>", "+ -", "* / %"], 1)
    for operator in operators.split()
}
_UNARY = frozenset("-!~*&")
_POSTFIX = frozenset(".[")


class ExpressionParser:
    """``token`` is the next token, and ``at`` its offset."""

    def __init__(self, tokens: Tokens) -> None:
        self._texts, self._offsets, self.identifiers = tokens
        self._index = self._depth = 0
        self.token = self._texts[0]
        self.mentions: dict[str, int] = {}
        self.local_names: dict[str, int] = {}
        """How many declarations of each name are in scope within the function."""

    @property
    def at(self) -> int:
        return self._offsets[self._index]

    def peek(self) -> str:
        """The token after the next."""
        return self._texts[self._index + 1] if self.token else END

    def advance(self) -> int:
        """Pass a token that is not the end, and give its offset."""
        index = self._index
        self._index = index + 1
        self.token = self._texts[index + 1]
        return self._offsets[index]

    def accept(self, token: str) -> bool:
        if self.token != token:
            return False
        self.advance()
        return True

    def expect(self, token: str) -> int:
        if self.token != token:
            self.fail(f"`{token.strip()}`")
        return self.advance()

    def fail(self, needed: str) -> NoReturn:
        found = f"`{self.token.strip()[:40]}`" if self.token else "the end of the text"
        if self.token in KEYWORDS:
            found = f"the reserved word {found}"
        elif self.token.startswith("__"):
            found += "; a name cannot start with two underscores"
        elif self.token == "#":
            found += "; WGSL has no preprocessor"
        elif self.token == TEMPLATE_START:
            found += ", which opens a template list; put a comparison in parentheses"
        raise Fault(self.at, f"expected {needed}, found {found}")

    def identifier(self) -> str:
        name = self.token
        if name not in self.identifiers:
            self.fail("a name")
        self.advance()
        return name

    def listed(self, item: Callable[[], T], closer: str) -> list[T]:
        """The items up to and including ``closer``. A comma may follow the last."""
        items = []
        while self.token != closer:
            items.append(item())
            if self.token == ",":
                self.advance()
            elif self.token != closer:
                self.fail(f"`,` or `{closer.strip()}`")
        self.advance()
        return items

    def template(self) -> list[syntax.Expression]:
        self.advance()
        if self.token == TEMPLATE_END:
            self.fail("a template argument")
        return self.listed(self.expression, TEMPLATE_END)

    def name(self) -> syntax.Name:
        """A name that refers to something, and its template arguments."""
        text = self.token
        if text not in self.identifiers:
            self.fail("a type")
        at = self.advance()
        if text not in self.mentions and not self.local_names.get(text):
            self.mentions[text] = at
        return syntax.Name(at, text, self.template() if self.token == TEMPLATE_START else ())

    def expression(self, floor: int = 0) -> syntax.Expression:
        """An expression whose operators bind more tightly than the level ``floor``."""
        first = self.operand()
        level = _PRECEDENCE.get(self.token, 0)
        if level <= floor:
            return first
        steps = []
        while level > floor:
            operator = self.token
            steps.append((self.advance(), operator, self.expression(level)))
            level = _PRECEDENCE.get(self.token, 0)
        return syntax.Operations(first.at, first, steps)

    def operand(self) -> syntax.Expression:
        """An expression without a binary operator at its top."""
        token = self.token
        node: syntax.Expression
        self._depth += 1
        if self._depth > MAX_EXPRESSION_DEPTH:
            message = f"expressions are nested more than {MAX_EXPRESSION_DEPTH} deep, which is the limit"
            raise Fault(self.at, message, LimitError)
        if token in self.identifiers:
            node = self.name()
            if self.token == "(":
                self.advance()
                node = syntax.Call(node.at, node, self.listed(self.expression, ")"))
        elif token == "(":
            self.advance()
            node = self.expression()
            self.expect(")")
        elif token in _UNARY:
            node = syntax.Unary(self.advance(), token, self.operand())
        elif token.lstrip(".")[:1].isdigit() or token in ("true", "false"):
            node = syntax.Number(self.advance(), token)
        else:
            self.fail("an expression")
        if self.token in _POSTFIX:
            node = self._parts(node)
        self._depth -= 1
        return node

    def _parts(self, whole: syntax.Expression) -> syntax.Parts:
        steps: list[tuple[int, str | syntax.Expression]] = []
        while self.token in _POSTFIX:
            if self.accept("."):
                steps.append((self.at, self.identifier()))
            else:
                self.advance()
                steps.append((self.at, self.expression()))
                self.expect("]")
        return syntax.Parts(whole.at, whole, steps)
