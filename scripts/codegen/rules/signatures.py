"""Translate a signature, such as `FAdd FSub: float scalar or vector <- R, R`, with the rules under it."""

import re
from dataclasses import dataclass, field
from typing import NamedTuple

from ..khronos import Record
from .expressions import Code, Operands, Scope
from .reading import Statement
from .statements import Translator

_ID_KINDS = ("IdRef", "IdScope", "IdMemorySemantics", "PairIdRefIdRef")


@dataclass
class Checks:
    """All that the rule files say about one entry of the grammar."""

    blocks: list[str] = field(default_factory=list)
    flags: set[str] = field(default_factory=set)
    is_common: bool = False


class _IdOperand(NamedTuple):
    called: str
    phrase: str
    word: int
    quantifier: str


def add_signature(translator: Translator, table: Record, entry: Record, statement: Statement, checks: Checks) -> None:
    phrases = translator.phrases
    result, _, operand_text = (part.strip() for part in statement.text.partition(":")[2].partition("<-"))
    scope, operands = _bind_operands(table, entry, operand_text.split(", ") if operand_text else [])
    if result and table["name"] == "Decoration":
        target = translator.c("target", scope)
        checks.blocks.append(translator.expect(result, target, scope, "decoration-target: the target is {0:what}"))
    elif result and table["name"] != "BuiltIn":
        checks.blocks.append(translator.expect(result, "ask_R(v)", scope, "result-type: the result type is {0:type}"))
    takes_any_id = any(not phrases.is_for_values(phrases.spelled_out(each.phrase)) for each in operands)
    for operand in operands:
        checks.blocks += _expect_operand(translator, operand, scope, takes_any_id or "Enum" in table["category"])
    found = {
        "TAKES_ANY_ID": takes_any_id,
        "TAKES_POINTERS": any(re.search("pointer|variable|any id", phrases.spelled_out(o.phrase)) for o in operands),
        "GIVES_POINTER": "pointer" in result,
    }
    flags = [each for each in statement.block if re.fullmatch(r"[A-Z_]+", each.text)]
    checks.flags |= {name for name, holds in found.items() if holds} | {each.text for each in flags}
    if rules := [each for each in statement.block if each not in flags]:
        checks.blocks.append(translator.block(rules, scope))
    if result and table["name"] == "BuiltIn":  # Last, since the rules above choose the VUID.
        message = "built-in-type {built_in}-{type_vuid!vuid}: {built_in}"
        text = f"if is_type_due: held is a {result} -- {message}"
        checks.blocks.append(translator.block([Statement(text, statement.place, 0)], scope))


def _expect_operand(translator: Translator, operand: _IdOperand, scope: Scope, may_be_no_value: bool) -> list[str]:
    """Unless an instruction takes ids of other kinds, the walk has seen to it that each operand is a value."""
    called, phrase, word, quantifier = operand
    phrases = translator.phrases
    wanted = ["value"] if may_be_no_value and phrases.is_for_values(phrases.spelled_out(phrase)) else []
    wanted += [phrase] if phrase not in ("value", "any id") else []
    subject = "w[i]" if quantifier == "*" else f"w[{word}]"
    code = " ".join(translator.expect(each, subject, scope, f"operand-type: {called} is {{0:what}}") for each in wanted)
    guard = {"*": f"for (uint32_t i = {word}; i < n; i++) ", "?": f"if (n > {word}) ", "": ""}[quantifier]
    return [f"{guard}{{ {code} }}"] if code else []


def _bind_operands(table: Record, entry: Record, written: list[str]) -> tuple[Scope, list[_IdOperand]]:
    """Words count from the opcode, or from the enumerant or the extended instruction's number."""
    all_kinds = [(kind, quantifier) for kind, quantifier, _ in entry.get("operands", [])]
    kinds = [pair for pair in all_kinds if pair[0] not in ("IdResultType", "IdResult")]
    first = 1 + len(all_kinds) - len(kinds)
    scope: Scope = {}
    operands = []
    for word, (text, (kind, quantifier)) in enumerate(zip(written, kinds, strict=False), first):
        is_id = kind in _ID_KINDS
        name, _, phrase = text.rpartition(": ") if is_id or ": " in text else (text, "", "")
        c = f"word_or_0(w, n, {word})" if quantifier else f"w[{word}]"
        shown_as = "id" if is_id else "number" if kind.startswith(("Literal", "Pair")) else kind
        scope[name] = Operands(word) if quantifier == "*" else Code(c, shown_as, word, word - first + 1)
        if is_id and phrase != "_":
            called = "an operand" if quantifier == "*" else f"operand {word - first + 1}"
            operands.append(_IdOperand(called, phrase, word, quantifier))
    scope.pop("", None)
    return scope, operands
