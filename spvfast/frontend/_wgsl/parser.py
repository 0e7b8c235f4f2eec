"""The grammar of statements, declarations and directives."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from ... import ir
from ...errors import LimitError
from . import syntax
from .expression_parser import ExpressionParser
from .source import Fault
from .tokens import END, TEMPLATE_START, Tokens

_UPDATES = frozenset({"=", "+=", "-=", "*=", "/=", "%=", "&=", "|=", "^=", "<<=", ">>="})
_SEVERITIES = ("error", "warning", "info", "off")
_ATTRIBUTES_OF_WORDS = frozenset({"builtin", "interpolate", "early_depth_test"})
"""Their arguments are fixed words, which no declaration can hide."""


def parse(tokens: Tokens) -> syntax.Unit:
    return _Parser(tokens).unit()


class _Parser(ExpressionParser):
    def __init__(self, tokens: Tokens) -> None:
        super().__init__(tokens)
        self._declared: list[str] = []
        self._braces = 0
        self._compound: dict[str, Callable[[], syntax.Statement]] = {
            "{": self._block,
            "if": self._if,
            "switch": self._switch,
            "loop": self._loop,
            "for": self._for,
            "while": self._while,
        }

    def unit(self) -> syntax.Unit:
        unit = syntax.Unit()
        self._directives(unit)
        while self.token != END:
            if not self.accept(";"):
                self.mentions = {}
                unit.declarations.append(syntax.Declaration(self._declaration(), self.mentions))
        return unit

    def _directives(self, unit: syntax.Unit) -> None:
        severities: dict[str, str] = {}
        while (keyword := self.token) in ("enable", "requires", "diagnostic"):
            self.advance()
            if keyword == "diagnostic":
                self._diagnostic(severities)
                self.expect(";")
            elif self.token == ";":
                self.fail("the name of an extension")
            else:
                names = unit.enabled if keyword == "enable" else unit.required
                names.update({word.text: word.at for word in self.listed(self._word, ";")})

    def _word(self) -> syntax.Name:
        return syntax.Name(self.at, self.identifier())

    def _diagnostic(self, severities: dict[str, str]) -> None:
        """Check a filter. Its rules are those of uniformity analysis, which is not done, so it has no effect."""
        at = self.expect("(")
        if self.token not in _SEVERITIES:
            self.fail("`error`, `warning`, `info` or `off`")
        severity = self.identifier()
        self.expect(",")
        rule = self.identifier() + (f".{self.identifier()}" if self.accept(".") else "")
        self.accept(",")
        self.expect(")")
        if severities.setdefault(rule, severity) != severity:
            raise Fault(at, f"the rule `{rule}` already has the severity `{severities[rule]}` here")

    def _attributes(self) -> list[syntax.Attribute]:
        attributes: list[syntax.Attribute] = []
        severities: dict[str, str] = {}
        while self.token == "@":
            at, name = self.advance(), self.token
            if not name.isidentifier():
                self.fail("the name of an attribute")
            self.advance()
            arguments: list[syntax.Expression] = []
            if name == "diagnostic":
                self._diagnostic(severities)
            elif self.accept("("):
                if self.token == ")":
                    self.fail(f"an argument of @{name}")
                arguments = self.listed(self._word if name in _ATTRIBUTES_OF_WORDS else self.expression, ")")
            attributes.append(syntax.Attribute(at, name, arguments))
        return attributes

    def _declaration(self) -> syntax.Variable | syntax.Struct | syntax.Alias | syntax.Function | syntax.Assertion:
        attributes, keyword = self._attributes(), self.token
        if keyword == "fn":
            return self._function(attributes)
        if attributes and keyword not in ("var", "override"):
            self.fail("`fn`, `var` or `override` behind the attributes")
        if keyword == "struct":
            return self._struct()
        node: syntax.Variable | syntax.Alias | syntax.Assertion
        if keyword in ("var", "override", "const"):
            node = self._variable()
            node.attributes = attributes
        elif keyword == "const_assert":
            node = syntax.Assertion(self.advance(), self.expression())
        elif self.accept("alias"):
            at, name = self.at, self.identifier()
            self.expect("=")
            node = syntax.Alias(at, name, self.name())
        elif keyword in ("enable", "requires", "diagnostic"):
            raise Fault(self.at, f"`{keyword}` must come before all declarations")
        else:
            self.fail("`fn`, `struct`, `var`, `const`, `override`, `alias` or `const_assert`")
        self.expect(";")
        return node

    def _field(self) -> syntax.Field:
        attributes = self._attributes()
        at, name = self.at, self.identifier()
        self.expect(":")
        return syntax.Field(at, name, self.name(), attributes)

    def _struct(self) -> syntax.Struct:
        self.advance()
        at, name = self.at, self.identifier()
        self.expect("{")
        return syntax.Struct(at, name, self.listed(self._field, "}"))

    def _function(self, attributes: list[syntax.Attribute]) -> syntax.Function:
        self.advance()
        at, name = self.at, self.identifier()
        self.expect("(")
        parameters, result = self.listed(self._field, ")"), None
        if self.accept("->"):
            result_attributes = self._attributes()
            result = syntax.Field(self.at, "", self.name(), result_attributes)
        with self._scope():
            for parameter in parameters:
                self._declare(parameter.name)
            return syntax.Function(at, name, attributes, parameters, result, self._block())

    def _variable(self) -> syntax.Variable:
        keyword = self.token
        self.advance()
        template = self.template() if self.token == TEMPLATE_START else ()
        at, name = self.at, self.identifier()
        ty = self.name() if self.accept(":") else None
        if keyword in ("let", "const") and self.token != "=":
            self.fail(f"`=` and the value of `{name}`")
        return syntax.Variable(at, keyword, name, ty, self.expression() if self.accept("=") else None, template)

    def _declare(self, name: str) -> None:
        self._declared.append(name)
        self.local_names[name] = self.local_names.get(name, 0) + 1

    @contextmanager
    def _scope(self) -> Iterator[None]:
        count = len(self._declared)
        yield
        while len(self._declared) > count:
            self.local_names[self._declared.pop()] -= 1

    def _filters(self) -> None:
        """Pass the attributes of a statement."""
        for attribute in self._attributes() if self.token == "@" else ():
            if attribute.name != "diagnostic":
                raise Fault(attribute.at, f"a statement cannot have @{attribute.name}; it can have only @diagnostic")

    def _open_block(self, *enders: str) -> syntax.Block:
        """An opening brace, and the statements up to the closing one or to one of the ``enders``."""
        self._filters()
        block = syntax.Block(self.expect("{"), [])
        self._braces += 1
        if self._braces > ir.MAX_NESTING:
            raise Fault(block.at, f"blocks are nested more than {ir.MAX_NESTING} deep, which is the limit", LimitError)
        while (token := self.token) != "}" and not (enders and enders in ((token,), (token, self.peek()))):
            if token == "@":
                self._filters()
                if (token := self.token) not in self._compound:
                    self.fail("a block, `if`, `switch` or a loop behind the attributes")
            if token in self._compound:
                block.statements.append(self._compound[token]())
                continue
            if token != ";":
                block.statements.append(self._simple_statement())
            self.expect(";")
        return block

    def _close_block(self) -> None:
        self.expect("}")
        self._braces -= 1

    def _block(self) -> syntax.Block:
        with self._scope():
            block = self._open_block()
        self._close_block()
        return block

    def _simple_statement(self) -> syntax.Statement:
        keyword = self.token
        if keyword in ("break", "continue", "discard", "return"):
            at = self.advance()
            return syntax.Jump(at, keyword, self.expression() if keyword == "return" and self.token != ";" else None)
        if keyword == "const_assert":
            return syntax.Assertion(self.advance(), self.expression())
        return self._declaration_or_update()

    def _declaration_or_update(self) -> syntax.Statement:
        if self.token not in ("var", "let", "const"):
            return self._update()
        variable = self._variable()
        self._declare(variable.name)
        return variable

    def _update(self) -> syntax.Assignment | syntax.Call:
        at, first = self.at, self.token
        if self.accept("_"):
            self.expect("=")
            return syntax.Assignment(at, None, "=", self.expression())
        if first not in self.identifiers and first not in ("*", "&", "("):
            self.fail("a statement or `}`")
        target, operator = self.operand(), self.token
        if operator in _UPDATES or operator in ("++", "--"):
            self.advance()
            return syntax.Assignment(at, target, operator, self.expression() if operator in _UPDATES else None)
        if not isinstance(target, syntax.Call) or first == "(":
            self.fail("an assignment or a call")
        return target

    def _if(self) -> syntax.If:
        node = syntax.If(self.advance(), [(self.expression(), self._block())], None)
        while node.otherwise is None and self.accept("else"):
            if self.accept("if"):
                node.arms.append((self.expression(), self._block()))
            else:
                node.otherwise = self._block()
        return node

    def _switch(self) -> syntax.Switch:
        node = syntax.Switch(self.advance(), self.expression(), [])
        self._filters()
        self.expect("{")
        while not self.accept("}"):
            labels = self._labels()
            self.accept(":")
            node.cases.append((labels, self._block()))
        return node

    def _labels(self) -> list[syntax.Expression | None]:
        if self.accept("default"):
            return [None]
        if not self.accept("case"):
            self.fail("`case`, `default` or `}`")
        labels: list[syntax.Expression | None] = []
        while not labels or (self.accept(",") and self.token not in (":", "{", "@")):
            labels.append(None if self.accept("default") else self.expression())
        return labels

    def _loop(self) -> syntax.Loop:
        with self._scope():
            node = syntax.Loop(self.advance(), self._open_block("continuing"), None, None)
            if self.accept("continuing"):
                node.continuing = self._open_block("break", "if")
                if self.accept("break"):
                    self.advance()
                    node.break_if = self.expression()
                    self.expect(";")
                self._close_block()
        self._close_block()
        return node

    def _for(self) -> syntax.For:
        at = self.advance()
        self.expect("(")
        with self._scope():
            start = None if self.token == ";" else self._declaration_or_update()
            self.expect(";")
            condition = None if self.token == ";" else self.expression()
            self.expect(";")
            update = None if self.token == ")" else self._update()
            self.expect(")")
            return syntax.For(at, start, condition, update, self._block())

    def _while(self) -> syntax.For:
        return syntax.For(self.advance(), None, self.expression(), None, self._block())
