"""Compile the validator's rule files to C. `setup.py` does so at build time; docs/architecture.md has the notation."""

import ast
import re
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

from .. import traits
from ..constants import kind_names
from ..khronos import Record
from .expressions import Code, Function, Scope, Vocabulary, parse
from .reading import RuleError, Statement, blaming, read_statements
from .signatures import Checks, add_signature
from .statements import MOST_ARGUMENTS, Translator

__all__ = ["render_rules"]

# The functions that are only declared are written in Cython, in state.pxd and questions.pxd.
_PRELUDE = """\
#include <stdint.h>
#ifdef __GNUC__
#define COLD __attribute__((cold, noinline))
#else
#define COLD
#endif
#define OBEY(call) do { int outcome = call; if (outcome) return outcome; } while (0)
#define V struct Validator* v
struct Validator;
static int add_finding(V, const char* text, const uint64_t* arguments, uint32_t count);
static int64_t remember(V, uint32_t tag, uint64_t a, uint64_t b, uint32_t value);
static int apply_rules(V, uint32_t kind, uint32_t value, uint32_t word);
static inline uint64_t word_or_0(const uint32_t* w, uint64_t n, uint64_t i) { return i < n ? w[i] : 0; }
static inline uint64_t not_0(uint64_t divisor) { return divisor ? divisor : 1; }
typedef int (*RuleCheck)(V, const uint32_t* w, uint32_t n);
typedef struct { uint16_t check; uint8_t flags, enum_word, enum_kind; } RuleRow;
typedef struct { RuleRow rules; uint16_t entry; uint8_t result_at, role; } OpcodeRow;
"""
_ENDS_BLOCK = 1 << traits.FLAGS.index("ENDS_BLOCK")
_DEFINING_WORDS = {"native", "action", "define", "term", "id-term", "phrase", "flags", "keys", "state"}


def render_rules(grammar: Record, folder: Path) -> str:
    """`folder` holds the .pxd files whose constants the rules may name, and the rule files are in its `rules`."""
    declarations = "".join(path.read_text(encoding="utf-8") for path in sorted(folder.glob("*.pxd")))
    constants = re.findall(r"^    ([A-Z][A-Z_0-9]+) = (1 << )?(\d+)\b", declarations, re.M)
    compiler = _Compiler(grammar, {name: 1 << int(n) if is_bit else int(n) for name, is_bit, n in constants})
    for path in sorted(folder.glob("rules/*.rules")):
        compiler.add_file(path)
    return compiler.render()


class _Compiler:
    def __init__(self, grammar: Record, constants: dict[str, int]) -> None:
        self.kinds = kind_names(grammar)
        self.tables = {table["name"]: table for table in grammar["tables"]}
        self.entries = {
            name: {entry["name"].removeprefix("Op" if name == "Op" else ""): entry for entry in table["entries"]}
            for name, table in self.tables.items()
        }
        self.vocabulary = Vocabulary(grammar, constants)
        self.translator = Translator(self.vocabulary, self.kinds)
        self.checks: dict[tuple[str, str], Checks] = defaultdict(Checks)
        self.prototypes: list[str] = []
        self.definitions: list[str] = []
        self.pending: list[tuple[Statement, list[str], bool]] = []

    def add_file(self, path: Path) -> None:
        """Take its definitions now, and keep its rules for when every file's definitions are known."""
        tables, is_common = ["Op"], True
        for statement in read_statements(path):
            keyword, _, rest = statement.text.partition(" ")
            with blaming(statement):
                if keyword == "table":
                    tables = rest.split()
                elif keyword in ("rare", "common"):
                    is_common = keyword == "common"
                elif keyword in _DEFINING_WORDS:
                    self._define(keyword, rest)
                else:
                    self.pending.append((statement, tables, is_common))
                    if keyword == "rules":
                        self._declare_procedure("rules", rest.rstrip(":"))

    def _declare_procedure(self, prefix: str, heading: str) -> None:
        name, parameters = _heading(heading)
        self.translator.procedures[name] = Function(f"{prefix}_{name}", parameters, "")
        self.prototypes.append(f"static int {prefix}_{name}({_c_parameters(parameters)});")

    def _define(self, keyword: str, text: str) -> None:
        left, _, right = text.partition(" = ")
        constants = self.vocabulary.constants
        if keyword == "native":
            heading, _, kind = text.partition(" -> ")
            name, parameters = _heading(heading)
            self.vocabulary.functions[name] = Function(f"ask_{name}", parameters, kind or "number")
            self.prototypes.append(f"static inline uint64_t ask_{name}({_c_parameters(parameters)});")
        elif keyword == "action":
            self._declare_procedure("do", text)
        elif keyword == "define":
            self._define_expression(left, parse(right))
        elif keyword == "phrase":
            self.translator.phrases.short_forms[left] = right
        elif keyword == "flags":
            constants.update((name, 1 << bit) for bit, name in enumerate(right.split(", "), int(left.split()[-1])))
        elif keyword == "keys":
            for name in text.split(", "):
                constants[name] = len(constants)
        elif keyword == "state":
            for name, kind in _heading(f"state({text})")[1].items():
                self.vocabulary.registers[name] = (len(self.vocabulary.registers), kind)
            if len(self.vocabulary.registers) > constants["REGISTER_COUNT"]:
                raise RuleError("REGISTER_COUNT is too low")
        else:
            self.translator.phrases.define(left, right, is_for_values=keyword == "term")

    def _define_expression(self, heading: str, expression: ast.expr) -> None:
        if heading.isupper():
            self.vocabulary.abbreviations[heading] = expression
            return
        name, parameters = _heading(heading)
        if name in self.vocabulary.functions or name in self.vocabulary.unseen:
            raise RuleError(f"{name!r} is defined twice")

        def translate() -> Function:
            code = self.vocabulary.translate(expression, _scope_of(parameters))
            self.definitions.append(
                f"static uint64_t defined_{name}({_c_parameters(parameters)}) {{ return {code.c}; }}"
            )
            return Function(f"defined_{name}", parameters, code.kind)

        self.vocabulary.unseen[name] = translate

    def _add_procedure(self, statement: Statement, is_common: bool) -> None:
        name, parameters = _heading(statement.text.removeprefix("rules ").rstrip(":"))
        body = self.translator.block(statement.block, _scope_of(parameters))
        heading = f"static int rules_{name}({_c_parameters(parameters)})"
        self.definitions.append(f"{'' if is_common else 'COLD '}{heading} {{ {body} return 0; }}")

    def _add_signatures(self, statement: Statement, tables: list[str], is_common: bool) -> None:
        for name in statement.text.partition(":")[0].split():
            if not (holders := [table for table in tables if name in self.entries[table]]):
                raise RuleError(f"{tables[0]} has no {name}")
            for table in holders:
                entry = self.entries[table][name]
                checks = self.checks[table, entry["name"]]
                checks.is_common |= is_common
                add_signature(self.translator, self.tables[table], entry, statement, checks)

    def render(self) -> str:
        for statement, tables, is_common in self.pending:
            with blaming(statement):
                if statement.text.startswith("rules "):
                    self._add_procedure(statement, is_common)
                else:
                    self._add_signatures(statement, tables, is_common)
        while self.vocabulary.unseen:  # Those that only Cython calls.
            self.vocabulary.function_named(next(iter(self.vocabulary.unseen)))
        bodies: dict[str, int] = {"": 1}  # Check 0 stands for "no rule is known".
        rows = [self._row(table, entry, bodies) for table in self.tables.values() for entry in table["entries"]]
        common = {"\n".join(checks.blocks) for checks in self.checks.values() if checks.is_common}
        checks = [
            f"{'COLD ' * (body not in common)}static int check_{number}(V, const uint32_t* w, uint32_t n) {{\n"
            f"{body}\nreturn 0;\n}}"
            for body, number in bodies.items()
        ]
        phrases = self.translator.phrases.functions
        return "\n".join(
            [
                _PRELUDE,
                *map(_fail_function, range(MOST_ARGUMENTS + 1)),
                *self.prototypes,
                *(f"static int {name}{body.partition(' {')[0]};" for body, name in phrases.items()),
                *self.definitions,
                *(f"static int {name}{body}" for body, name in phrases.items()),
                *checks,
                f"static const RuleCheck RULE_CHECKS[] = {{{', '.join(f'check_{n}' for n in [1, *bodies.values()])}}};",
                "static const RuleRow RULE_ROWS[] = {{0},\n" + ",\n".join(rows) + "};",
                self._opcode_rows(rows),
                f"static const uint8_t ALWAYS_CLEARED[] = {{0, {', '.join(map(str, self._always_cleared()))}}};",
                "#undef V\n",
            ]
        )

    def _always_cleared(self) -> Iterator[int]:
        for table in self.tables.values():
            for entry in table["entries"]:
                is_free = not entry.keys() & {"capabilities", "last_version"} and entry.get("version", "1.0") == "1.0"
                is_routine = ("Op", entry["name"]) in self.checks and entry["name"] != "OpPhi"
                yield is_free * (self.vocabulary.constants["IS_ROUTINE"] if is_routine else 1)

    def _opcode_rows(self, rows: list[str]) -> str:
        """The walk's own table, by opcode. Opcodes are the grammar's first entries."""
        constants = self.vocabulary.constants
        known = [
            f"[{entry['value']}] = {{{row}, {number}, {_result_word(entry)}, {constants[_role(entry)]}}}"
            for number, (entry, row) in enumerate(zip(self.tables["Op"]["entries"], rows, strict=False), 1)
        ]
        count = self.tables["Op"]["entries"][-1]["value"] + 2
        return f"static const OpcodeRow OPCODE_ROWS[{count}] = {{\n" + ",\n".join(known) + "};"

    def _row(self, table: Record, entry: Record, bodies: dict[str, int]) -> str:
        """The rows are in the order of the grammar's entries."""
        checks = self.checks.get((table["name"], entry["name"]))
        check = bodies.setdefault("\n".join(checks.blocks), len(bodies) + 1) if checks else 0
        flags = set(checks.flags) if checks else {"TAKES_ANY_ID", "TAKES_POINTERS", "GIVES_POINTER", "LOOKS_AHEAD"}
        operands = entry.get("operands", [])
        kinds = [kind for kind, _, _ in operands]
        enums = [kind for kind in kinds if kind in self.tables]
        word = kinds.index(enums[0]) + 1 if enums else 0
        if len(enums) > 1 or "LiteralString" in kinds[:word] or (enums and operands[word - 1][1] == "*"):
            flags.add("HAS_MANY_ENUMS")
        bits = sum(self.vocabulary.constants[flag] for flag in flags)
        return f"{{{check}, {bits}, {word}, {self.kinds.index(enums[0]) if enums else 0}}}"


def _result_word(entry: Record) -> int:
    kinds = [kind for kind, _, _ in entry.get("operands", [])]
    return kinds.index("IdResult") + 1 if "IdResult" in kinds else 0


def _role(entry: Record) -> str:
    is_ordinary = traits.section_of(entry) == "DEFINITIONS" and not traits.flags_of(entry) & _ENDS_BLOCK
    is_special = entry["name"] in ("OpPhi", "OpLabel", "OpFunction", "OpFunctionParameter", "OpFunctionEnd")
    is_special |= entry["name"] == "OpFunctionCall"  # The survey notes whether there are any.
    return "FILLS_BLOCK" if is_ordinary and not is_special else "HAS_OWN_PLACE"


def _fail_function(count: int) -> str:
    parameters = "".join(f", uint64_t a{number}" for number in range(count))
    values = "".join(f"a{number}, " for number in range(count))
    body = f"const uint64_t values[] = {{{values}0}}; return add_finding(v, text, values, {count});"
    return f"COLD static int fail{count}(V, const char* text{parameters}) {{ {body} }}"


def _heading(text: str) -> tuple[str, dict[str, str]]:
    """The name in `name(x, kind: Decoration)`, and the kind of each parameter. That is "id" unless it is stated."""
    (function,) = ast.parse(f"def {text if '(' in text else f'{text}()'}: pass").body
    assert isinstance(function, ast.FunctionDef)
    return function.name, {a.arg: ast.unparse(a.annotation) if a.annotation else "id" for a in function.args.args}


def _scope_of(parameters: dict[str, str]) -> Scope:
    return {name: Code(f"the_{name}", kind) for name, kind in parameters.items()}


def _c_parameters(parameters: dict[str, str]) -> str:
    return "V" + "".join(f", uint64_t the_{name}" for name in parameters)
