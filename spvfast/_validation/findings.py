"""Put the native validator's findings into words. This is imported only once a module has some."""

import re
from collections.abc import Callable
from enum import IntFlag

from .. import enums
from .._native.text.disassemble import id_names, instruction_text
from .._native.validate.validator import Validate, grammar_entry, grammar_kinds, raw_findings
from ..enums import ExecutionModel, Op
from ..errors import InvalidModuleError
from ..module import Instruction, Module
from ..validation import Finding
from .source_lines import SourceLines
from .type_names import describe_type

RawFinding = tuple[int | None, bool, str, list[int]]
RawFindings = tuple[list[RawFinding], int, list[int] | None]

_LONGEST_TEXT = 240
_SECTIONS = (
    *("capabilities", "extensions", "imports", "memory model", "entry points", "execution modes"),
    *("sources and strings", "names", "notes on processing", "decorations", "types, constants and global variables"),
    *("functions", "functions", "graphs"),
)
_LAYOUTS = (
    "even scalar layout needs",
    "without scalar_block_layout it must be",
    "without uniform_buffer_standard_layout or scalar_block_layout it must be",
)


def error_for(module: Module, check: Validate, env: str, subject: str | None) -> InvalidModuleError:
    findings = put_into_words(module, env, raw_findings(module, check))
    failures = [finding for finding in findings if finding.severity == "error"] or findings
    first, others = failures[0], len(failures) - 1
    more = f"\n{others} more finding{'s' * (others > 1)}; diagnose() and `spvfast val` list them all" if others else ""
    heading = f"{subject} is invalid for {env}: " if subject else ""
    return InvalidModuleError(f"{heading}{first}{more}", first.rule, first.offset, tuple(findings))


def put_into_words(module: Module, env: str, raw: RawFindings) -> list[Finding]:
    listed, error_count, own_ids = raw
    wording = _Wording(module, own_ids, env.startswith("vulkan"))
    findings = sorted(dict.fromkeys(map(wording.finding, listed)), key=lambda finding: finding.offset)
    if unlisted := error_count - sum(is_error for _, is_error, _, _ in listed):
        findings.append(Finding("error", "too-many-findings", 0, f"{unlisted} more errors are not listed"))
    return findings


def _shortened(text: str) -> str:
    return text if len(text) <= _LONGEST_TEXT else f"{text[:_LONGEST_TEXT]}..."


def _either(names: list[str], conjunction: str = "or") -> str:
    return f" {conjunction} ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))


class _Wording:
    def __init__(self, module: Module, own_ids: list[int] | None, is_vulkan: bool) -> None:
        self._module, self._own_ids, self._is_vulkan = module, own_ids, is_vulkan
        self._names = id_names(module)
        self._sources = SourceLines(module)
        self._kinds = grammar_kinds()
        self._named: list[int] = []
        self._styles: dict[str, Callable[[int], str]] = {
            "": str,
            "number": str,
            "hex": hex,
            "vuid": "{:05}".format,
            "id": lambda id: self._name(self._own(id)),
            "type": lambda id: self._type(self._own(id)),
            "what": lambda id: self._what(self._own(id)),
            "section": _SECTIONS.__getitem__,
            "layout": _LAYOUTS.__getitem__,
            "Kind": self._kinds.__getitem__,
            "Stage": _stages,
            "entry": self._entry,
            "capabilities": lambda named: _either(grammar_entry(named >> 32, named & 0xFFFFFFFF)[1]),
            "enablers": _enablers,
        }

    def finding(self, raw: RawFinding) -> Finding:
        index, is_error, template, arguments = raw
        self._named = []
        text = re.sub(r"\{(\d):?(\w*)\}", lambda place: self._show(arguments[int(place[1])], place[2]), template)
        heading, _, message = text.partition(": ")
        rule, _, vuid = heading.partition(" ")
        finding = Finding("error" if is_error else "unchecked", rule, 0, message, self._full_vuid(rule, vuid))
        if index is None:
            return finding._replace(ids=tuple(self._named))
        shown = re.sub(r'"(?:\\.|[^"\\])*"|%(\d+)', self._with_name, instruction_text(self._module, index), flags=re.S)
        return finding._replace(
            offset=self._module[index].offset,
            instruction=_shortened(shown.strip()),
            source=self._sources.line_of(index),
            ids=tuple(dict.fromkeys(self._named)),
        )

    def _full_vuid(self, rule: str, short: str) -> str | None:
        if not short or not self._is_vulkan:
            return None
        if short.startswith("VUID-"):
            return short
        return f"VUID-{short.partition('-')[0] if rule.startswith('built-in-') else 'StandaloneSpirv'}-{short}"

    def _show(self, value: int, style: str) -> str:
        if style in self._styles:
            return self._styles[style](value)
        kind = self._kinds.index(style)
        if name := grammar_entry(kind, value & 0xFFFFFFFF)[0]:
            return name
        if not issubclass(getattr(enums, style, int), IntFlag):
            return str(value)
        return "|".join(grammar_entry(kind, 1 << bit)[0] or hex(1 << bit) for bit in range(32) if value >> bit & 1)

    def _own(self, id: int) -> int:
        return self._own_ids[id] if self._own_ids and id < len(self._own_ids) else id

    def _with_name(self, match: re.Match[str]) -> str:
        return self._name(int(match[1])) if match[1] else match[0]

    def _name(self, id: int) -> str:
        self._named.append(id)
        return f"%{_shortened(self._names.get(id, str(id)))}"

    def _definition(self, id: int) -> Instruction | None:
        return self._module.definition(id) if 0 < id < 2**32 else None

    def _type(self, id: int) -> str:
        """The type itself, or that of a value."""
        definition = self._definition(id)
        id = definition.result_type or id if definition else id
        return describe_type(self._module, id, self._name) if definition else "nothing"

    def _what(self, id: int) -> str:
        if (definition := self._definition(id)) is None:
            return f"{self._name(id)}, which nothing defines" if id else "missing"
        opcode = grammar_entry(self._kinds.index("Op"), definition.opcode)[0]
        if opcode.startswith("OpType"):
            return f"the type {self._type(id)}"
        if definition.result_type is None or definition.opcode is Op.Function:
            return f"the {opcode} {self._name(id)}"
        if definition.opcode is Op.ExtInst and self._type(id) == "void":
            return f"the {instruction_text(self._module, definition.index).split()[5]} {self._name(id)}"
        return f"{self._name(id)}, of type {self._type(id)}"

    def _entry(self, named: int) -> str:
        kind = self._kinds[named >> 32]
        name = grammar_entry(named >> 32, named & 0xFFFFFFFF)[0]
        return name if kind == "Op" else f"{kind} {name}"


def _stages(mask: int) -> str:
    return _either([model.name for bit, model in enumerate(ExecutionModel) if mask >> bit & 1], "and")


def _enablers(named: int) -> str:
    _, _, extensions, minor = grammar_entry(named >> 32, named & 0xFFFFFFFF)
    return _either([f"SPIR-V 1.{minor}"] * (minor is not None) + extensions) or "an extension that does not exist"
