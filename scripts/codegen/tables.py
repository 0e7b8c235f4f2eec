"""Write the grammar as C tables. `setup.py` does so at build time; `tables.pxd` documents the structs."""

import json
from typing import NamedTuple

from . import traits
from .constants import PLAIN_KINDS, class_names, extension_names, kind_names
from .khronos import CREDIT, Record

SHAPE_WORDS = 16
SHORT_VALUES = 256
DIRECT_VALUES = 256
CATEGORIES = ["Plain", "Opcodes", "ValueEnum", "BitEnum", "InstructionSet"]
PAIRS = {
    "PairLiteralIntegerIdRef": ("LiteralCaseValue", "IdRef"),
    "PairIdRefLiteralInteger": ("IdRef", "LiteralInteger"),
    "PairIdRefIdRef": ("IdRef", "IdRef"),
}
SHAPE_BYTES = 32
UNKNOWN_SHAPE = "{{0}, 0, 2, 0, 0, 0, 1, 0}"
NO_VERSION = 255


class Rule(NamedTuple):
    kind: str
    optional: bool
    step: int


END = Rule("End", True, 0)


def render_header(grammar: Record) -> str:
    return _Header(grammar).render()


def _rules(entry: Record) -> tuple[Rule, ...]:
    rules = []
    for kind, quantifier, _ in entry.get("operands", []):
        if kind in PAIRS:
            first, second = PAIRS[kind]
            rules += [Rule(first, bool(quantifier), 1), Rule(second, False, -1 if quantifier == "*" else 1)]
        else:
            rules.append(Rule(kind, bool(quantifier), 0 if quantifier == "*" else 1))
    return (*rules, END)


def _result_at(entry: Record) -> int:
    kinds = [rule.kind for rule in _rules(entry)]
    return kinds.index("IdResult") + 1 if "IdResult" in kinds else 0


def _tail_kind(rules: tuple[Rule, ...]) -> str:
    """The kind of the first rule, if that operand alone decides which of the remaining words are ids."""
    if rules[0].step != 1:
        return "End"
    leads_ids = rules[0].kind in ("LiteralString", "LiteralExtInstInteger") and rules[1] == Rule("IdRef", True, 0)
    return rules[0].kind if leads_ids or rules[1] == END else "End"


def _row(*fields: object) -> str:
    return "{" + ", ".join(json.dumps(int(f) if isinstance(f, bool) else f) for f in fields) + "}"


def _array(element: str, name: str, rows: list[str], sizes: str = "[]") -> str:
    element = f"Grammar{element}" if element[0].isupper() else element
    return f"static const {element} STORED_{name}{sizes} = {{\n" + ",\n".join(rows) + "\n};\n"


def _minor_version(version: str) -> int:
    return NO_VERSION if version == "None" else int(version.removeprefix("1."))


class _Header:
    def __init__(self, grammar: Record) -> None:
        self.grammar = grammar
        self.kinds = {name: number for number, name in enumerate(kind_names(grammar))}
        self.groups = {name: number for number, name in enumerate(class_names(grammar))}
        self.with_parameters = {
            table["name"] for table in grammar["tables"] if any("operands" in entry for entry in table["entries"])
        }
        self.one_word_kinds = {"LiteralInteger", "LiteralFloat"} | {k for k in PLAIN_KINDS if k.startswith("Id")}
        self.one_word_kinds |= {table["name"] for table in grammar["tables"]} - self.with_parameters
        self.rules: list[Rule] = [END]
        self.rule_lists: dict[tuple[Rule, ...], int] = {(END,): 0}
        self.entries = [_row("", 0)]  # Entry 0 stands for "none" in DIRECT.
        self.tables = [_row(name, "", 0, 0, 0, 0, 0, 0) for name in PLAIN_KINDS]
        self.tail_words = ["{0}"] * len(PLAIN_KINDS)
        self.aliases: list[str] = []
        self.direct: list[int] = []
        self.extensions = {name: number for number, name in enumerate(extension_names(grammar), 1)}
        (capabilities,) = (table["entries"] for table in grammar["tables"] if table["name"] == "Capability")
        self.capabilities = {
            name: entry["value"] for entry in capabilities for name in [entry["name"], *entry.get("aliases", [])]
        }
        self.requirements = [0]
        self.requirement_lists: dict[tuple[int, ...], int] = {(0,): 0}
        for table in grammar["tables"]:
            self.add_table(table)

    def render(self) -> str:
        shapes = self.shapes()
        distinct = {shape: SHAPE_BYTES * place for place, shape in enumerate(dict.fromkeys([UNKNOWN_SHAPE, *shapes]))}
        names = self.grammar["generators"]
        generators = [json.dumps(names.get(str(number), "")) for number in range(max(map(int, names)) + 1)]
        return "".join(
            [
                f'/* {CREDIT} */\n#include "spvfast/_native/grammar/records.h"\n',
                _array("Rule", "RULES", [_row(self.kinds[rule.kind], rule.optional, rule.step) for rule in self.rules]),
                _array("Entry", "ENTRIES", self.entries),
                _array("Table", "TABLES", self.tables),
                _array("Alias", "ALIASES", self.aliases),
                _array("Traits", "TRAITS", self.opcode_traits()),
                _array("uint16_t", "DIRECT", [str(index) for index in self.direct]),
                _array("uint16_t", "REQUIREMENTS", [str(number) for number in self.requirements]),
                _array("char* const", "EXTENSION_NAMES", [json.dumps(name) for name in ["", *self.extensions]]),
                _array("uint8_t", "SET_KINDS", [*self.set_kinds(), "0"]),
                _array("Shape", "SHAPES", list(distinct)),
                _array("uint16_t", "SHAPE_OFFSETS", [str(distinct[shape]) for shape in shapes], "[0x10000]"),
                _array("uint8_t", "TAIL_WORDS", self.tail_words, f"[][{SHORT_VALUES}]"),
                _array("char* const", "GENERATORS", generators),
            ]
        )

    def opcode_traits(self) -> list[str]:
        """The last row is that of an unknown opcode."""
        known = {
            entry["value"]: _row(
                _result_at(entry),
                self.groups[entry["class"]],
                traits.SECTIONS.index(traits.section_of(entry)),
                traits.flags_of(entry),
            )
            for entry in self.grammar["tables"][0]["entries"]
        }
        unknown = _row(0, 0, traits.SECTIONS.index("ANYWHERE"), 0)
        return [known.get(opcode, unknown) for opcode in range(max(known) + 2)]

    def requirement_list(self, numbers: list[int]) -> int:
        """Where the list is in REQUIREMENTS, in which its length comes first."""
        key = (len(numbers), *numbers)
        if key not in self.requirement_lists:
            self.requirement_lists[key] = len(self.requirements)
            self.requirements += key
        return self.requirement_lists[key]

    def set_kinds(self) -> list[str]:
        """GLSL's comes first, since nearly every shader imports it."""
        names = [table["name"] for table in self.grammar["tables"] if "import_name" in table]
        return [str(self.kinds[name]) for name in sorted(names, key=lambda name: name != "GLSLstd450")]

    def intern(self, rules: tuple[Rule, ...]) -> int:
        if rules not in self.rule_lists:
            self.rule_lists[rules] = len(self.rules)
            self.rules += rules
        return self.rule_lists[rules]

    def add_table(self, table: Record) -> None:
        first = len(self.entries)
        places = {entry["value"]: first + index for index, entry in enumerate(table["entries"])}
        direct = 1 + max((value for value in places if value < DIRECT_VALUES or table["name"] == "Op"), default=-1)
        names = (table["name"], table.get("import_name", ""))
        kinds = (CATEGORIES.index(table["category"]), table["name"] in self.with_parameters)
        self.tables.append(_row(*names, first, len(table["entries"]), len(self.direct), direct, *kinds))
        self.direct += [places.get(value, 0) for value in range(direct)]
        self.tail_words.append(_row(*(self.count_tail_words(table, value) for value in range(SHORT_VALUES))))
        for entry in table["entries"]:
            self.add_entry(table, entry)

    def count_tail_words(self, table: Record, value: int) -> int:
        if table["category"] == "BitEnum":
            entries = [entry for entry in table["entries"] if entry["value"] & value]
            known = sum(entry["value"] for entry in entries) == value
        else:
            entries = [entry for entry in table["entries"] if entry["value"] == value]
            known = bool(entries)
        rules = [rule for entry in entries for rule in _rules(entry)[:-1]]
        ids = table["category"] == "InstructionSet"
        plain = all(r.kind in self.one_word_kinds and r.kind.startswith("Id") == ids and not r.optional for r in rules)
        return 1 + len(rules) if known and plain else 0

    def add_entry(self, table: Record, entry: Record) -> None:
        rules = _rules(entry)
        if table["category"].endswith("Enum") and any(rule.kind in self.with_parameters for rule in rules):
            raise NotImplementedError(f"{entry['name']} nests parameters, and `Expected` follows only one level")
        self.aliases += [_row(name, len(self.entries), self.kinds[table["name"]]) for name in entry.get("aliases", [])]
        group = self.groups.get(entry.get("class", ""), 0)
        requirements = (
            self.requirement_list([self.capabilities[name] for name in entry.get("capabilities", [])]),
            self.requirement_list([self.extensions[name] for name in entry.get("extensions", [])]),
            _minor_version(entry.get("version", "1.0")),
            _minor_version(entry.get("last_version", "None")),
        )
        operands = (self.intern(rules), _result_at(entry))
        self.entries.append(_row(entry["name"], entry["value"], *operands, group, *requirements))

    def shapes(self) -> list[str]:
        known = {entry["value"]: self.shape(entry) for entry in self.grammar["tables"][0]["entries"]}
        return [known.get(opcode, UNKNOWN_SHAPE) for opcode in range(max(known) + 1)]

    def shape(self, entry: Record) -> str:
        """Follow the rules as far as each takes exactly one word, and note the word counts at which they may end."""
        rules, position = _rules(entry), 0
        mask, ends = [False], []
        while len(mask) < SHAPE_WORDS and rules[position].kind in self.one_word_kinds:
            if rules[position].optional:
                ends.append(len(mask))
            mask.append(rules[position].kind.startswith("Id"))
            position += rules[position].step
        if rules[position].optional:
            ends.append(len(mask))
        lengths = sum(1 << length for length in ends if length < SHAPE_WORDS)
        result_at = _result_at(entry)
        tally = bool(result_at) | (entry.get("class") == "Debug") << 32
        rest = (tally, lengths, self.intern(rules) + position, -bool(result_at), result_at, len(mask))
        tail_kind = _tail_kind(rules[position:])
        if tail_kind == "LiteralExtInstInteger":
            mask += [False] + [True] * (SHAPE_WORDS - len(mask) - 1)
        return "{" + _row(*mask) + ", " + _row(*rest, self.kinds[tail_kind])[1:]
