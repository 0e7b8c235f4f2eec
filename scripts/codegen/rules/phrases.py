"""Translate the phrases of signatures, such as "32-bit int scalar or vector shaped like R", to C.

A phrase is a row of *terms*, all of which must hold; "|" separates alternatives. The rule files define the terms.
"""

import ast
import re
from typing import NamedTuple

from .expressions import Code, Scope, Vocabulary, parse
from .reading import RuleError


class Term(NamedTuple):
    pattern: re.Pattern[str]
    condition: ast.expr
    is_for_values: bool


class Phrases:
    def __init__(self, vocabulary: Vocabulary) -> None:
        self.vocabulary = vocabulary
        self.terms: list[Term] = []
        self.short_forms: dict[str, str] = {}
        # Each distinct condition becomes one C function, which keeps the generated code small.
        self.functions: dict[str, str] = {}

    def define(self, words: str, condition: str, is_for_values: bool) -> None:
        """In `words`, {n} stands for a number, {x} for an operand, and a final "..." for another phrase."""
        pattern = words.replace("{n}", r"(?P<n>\d+)").replace("{x}", r"(?P<x>\w+)").replace("...", r"(?P<rest>.+)")
        self.terms.append(Term(re.compile(f"{pattern}(?: |$)"), parse(condition), is_for_values))

    def spelled_out(self, phrase: str) -> str:
        return " ".join(self.short_forms.get(word, word) for word in phrase.split())

    def translate(self, phrase: str, subject: str, scope: Scope) -> str:
        """The condition for `subject` to be what the phrase says."""
        others = [name for name in dict.fromkeys(re.findall(r"\w+", phrase)) if _names_an_id(name, scope)]
        inner: Scope = {name: Code(f"x{number}", "id") for number, name in enumerate(others)}
        either = " || ".join(self._all_terms(each, Code("it", "id"), inner) for each in phrase.split(" | "))
        used = [(name, code.c) for name, code in inner.items() if isinstance(code, Code) and code.c in either]
        body = f"(V, uint64_t it{''.join(f', uint64_t {c}' for _, c in used)}) {{ return {either}; }}"
        function = self.functions.setdefault(body, f"phrase_{len(self.functions)}")
        arguments = "".join(f", {self.vocabulary.translate(ast.Name(name), scope).c}" for name, _ in used)
        return f"{function}(v, {subject}{arguments})"

    def is_for_values(self, phrase: str) -> bool:
        """False if it may fit a type, a label, a function or another id that has no value."""
        matches = [self._longest(each) for each in phrase.split(" | ")]
        return all(match is None or match[0].is_for_values for match in matches)

    def _all_terms(self, phrase: str, subject: Code, scope: Scope) -> str:
        if (name := _same_as(phrase)) is not None:
            other = self.vocabulary.translate(ast.Name(name), scope)
            return self.vocabulary.translate(parse("it.type == x.type"), {"it": subject, "x": other}).c
        conditions = []
        while phrase:
            if not (found := self._longest(phrase)):
                raise RuleError(f"no term fits {phrase!r}")
            conditions.append(self._term(*found, subject, scope))
            phrase = phrase[found[1].end() :]
        return f"({' && '.join(conditions)})"

    def _term(self, term: Term, match: re.Match[str], subject: Code, scope: Scope) -> str:
        parts = match.groupdict()
        inner: Scope = {"it": subject, "rest": lambda part: Code(self._all_terms(parts["rest"], part, scope))}
        if "n" in parts:
            inner["n"] = Code(parts["n"])
        if "x" in parts:
            inner["x"] = self.vocabulary.translate(ast.Name(parts["x"]), scope)
        return self.vocabulary.translate(term.condition, inner).c

    def _longest(self, phrase: str) -> tuple[Term, re.Match[str]] | None:
        matches = [(term, match) for term in self.terms if (match := term.pattern.match(phrase))]
        return max(matches, key=lambda pair: _own_length(pair[1]), default=None)


def _names_an_id(name: str, scope: Scope) -> bool:
    return name == "R" or isinstance(scope.get(name), Code)


def _same_as(phrase: str) -> str | None:
    """The operand whose type is asked for by "R" or by "as name"."""
    return phrase.removeprefix("as ") if re.fullmatch(r"R|as \w+", phrase) else None


def _own_length(match: re.Match[str]) -> int:
    return match.start("rest") if "rest" in match.groupdict() else match.end()


def in_words(phrase: str, scope: Scope) -> str:
    """The phrase as it stands in a message, after "it must be"."""
    return " or ".join(_in_words(each, scope) for each in phrase.split(" | "))


def _in_words(phrase: str, scope: Scope) -> str:
    def named(name: str) -> str:
        operand = scope.get(name)
        if isinstance(operand, Code) and operand.position:
            return f"operand {operand.position}"
        return "the result" if name == "R" else "the other operand" if name in scope else name

    if (other := _same_as(phrase)) is not None:
        return f"of the same type as {named(other)}"
    text = re.sub(r"\b(like|of|as|to|with|in) (\w+)(?=$|'s| with| and)", lambda m: f"{m[1]} {named(m[2])}", phrase)
    return text if text.startswith("of ") else f"{'an' if re.match('[aeioAEIO8]|un(?!i)', text) else 'a'} {text}"
