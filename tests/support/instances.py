"""Small modules that between them hold every opcode, enumerant and extended instruction of the grammar.

They parse, but they are not valid: operands name ids that nothing defines.
"""

import json
from functools import cache
from itertools import count

from spvfast import Op

from .tools import ROOT
from .words import binary, instruction

SET, UINT, ULONG, WIDE, NARROW, RESULT, FIRST_OPERAND = range(1, 8)
TYPES = [
    instruction(Op.TypeInt, UINT, 32, 0),
    instruction(Op.TypeInt, ULONG, 64, 0),
    instruction(Op.Constant, ULONG, WIDE, 5, 6),
    instruction(Op.Constant, UINT, NARROW, 5),
]
PAIRS = {"PairIdRefLiteralInteger": ("IdRef", "LiteralInteger"), "PairIdRefIdRef": ("IdRef", "IdRef")}
# How often "?" and "*" operands appear. The longest goes past what the decoder's shapes cover.
REPEATS = (0, 1, 2, 19)
EMBEDDED = ("VectorShuffle", "CompositeExtract", "CompositeInsert", "IAdd", "Select", "SConvert", "AccessChain")
SPECIAL = ("OpExtInst", "OpExtInstWithForwardRefsKHR", "OpSpecConstantOp", "OpSwitch")


@cache
def tables():
    grammar = json.loads((ROOT / "spvfast" / "grammar" / "grammar.json").read_bytes())
    return {table["name"]: table for table in grammar["tables"]}


def operand_words(operands, repeats, chosen=None, numbers=None):
    """Words for a list of operands. `chosen` gives the entries to use for some kinds of enum."""
    numbers, words = numbers or count(FIRST_OPERAND), []
    for kind, quantifier, _ in operands:
        for _ in range({"": 1, "?": min(repeats, 1), "*": repeats}[quantifier]):
            for part in PAIRS.get(kind, (kind,)):
                words += _one_operand(part, chosen or {}, numbers)
    return words


def _one_operand(kind, chosen, numbers):
    if kind in tables():
        entries = chosen.get(kind, tables()[kind]["entries"][:1])
        value = sum(entry["value"] for entry in entries)
        return [value, *(w for entry in entries for w in operand_words(entry.get("operands", []), 1, None, numbers))]
    fixed = {"IdResultType": UINT, "IdResult": RESULT, "LiteralString": b"GLSL.std.450", "LiteralFloat": 0x3FC00000}
    return [fixed[kind] if kind in fixed else next(numbers)]


def _module(words, import_name="GLSL.std.450"):
    name = import_name + "5" if import_name.endswith("n.") else import_name + "101" * import_name.endswith(".")
    return binary(instruction(Op.ExtInstImport, SET, name.encode()), *TYPES, words)


def _instance(table, entry, repeats, chosen=None):
    operands = operand_words(entry.get("operands", []), repeats, chosen)
    if table["name"] == "Op":
        return _module(instruction(entry["value"], *operands))
    return _module(instruction(Op.ExtInst, UINT, RESULT, SET, entry["value"], *operands), table["import_name"])


def _instructions():
    for table in tables().values():
        if table["category"] in ("Opcodes", "InstructionSet"):
            yield from ((table, entry) for entry in table["entries"] if entry["name"] not in SPECIAL)


def _with_kind(kind):
    """An instruction that takes this kind, directly or as a parameter, and the choices that lead there."""
    takes = lambda entry, wanted: any(operand[0] == wanted for operand in entry.get("operands", []))  # noqa: E731
    for table, entry in _instructions():
        if takes(entry, kind):
            return table, entry, {}
    for outer in ("Decoration", "ExecutionMode"):
        for enumerant in tables()[outer]["entries"]:
            if takes(enumerant, kind):
                return *_with_kind(outer)[:2], {outer: [enumerant]}
    return None


def _enumerant_instances():
    for kind, table in tables().items():
        if table["category"].endswith("Enum") and (host := _with_kind(kind)):
            choices = {entry["name"]: [entry] for entry in table["entries"]}
            if table["category"] == "BitEnum":
                choices["all"] = [entry for entry in table["entries"] if entry["value"].bit_count() == 1]
            for name, entries in choices.items():
                yield f"{kind}.{name}", _instance(host[0], host[1], 1, {**host[2], kind: entries})


def _special_instances():
    for cases in REPEATS:
        yield f"OpSwitch.32 x{cases}", _module(instruction(Op.Switch, NARROW, 9, *[10, 11] * cases))
        yield f"OpSwitch.64 x{cases}", _module(instruction(Op.Switch, WIDE, 9, *[10, 11, 12] * cases))
    opcodes = {entry["name"]: entry for entry in tables()["Op"]["entries"]}
    for name in EMBEDDED:
        operands = operand_words(opcodes[f"Op{name}"]["operands"][2:], 2)
        yield f"OpSpecConstantOp.{name}", _module(instruction(Op.SpecConstantOp, UINT, RESULT, Op[name], *operands))
    forward = instruction(Op.ExtInstWithForwardRefsKHR, UINT, RESULT, SET, 1, 7, 8)
    yield "OpExtInstWithForwardRefsKHR", _module(forward, "NonSemantic.Anything")


@cache
def instances():
    """Binaries by name; the last instruction of each is the one that it is about."""
    found = {}
    for table, entry in _instructions():
        prefix = "" if table["name"] == "Op" else table["name"] + "."
        for repeats in REPEATS:
            found.setdefault(_instance(table, entry, repeats), f"{prefix}{entry['name']} x{repeats}")
    return {name: data for data, name in found.items()} | dict(_enumerant_instances()) | dict(_special_instances())
