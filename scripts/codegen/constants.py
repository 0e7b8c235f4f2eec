"""Write the grammar's numbers as C constants for the Cython code."""

import re
from pathlib import Path

from . import traits
from .khronos import CREDIT, Record, member_name

# Kinds of operand that have no table. The order matters: `tables.pxd` tells ids by their range.
PLAIN_KINDS = [
    "End",
    "IdResult",
    "IdResultType",
    "IdRef",
    "IdScope",
    "IdMemorySemantics",
    "LiteralInteger",
    "LiteralFloat",
    "LiteralString",
    "LiteralContextDependentNumber",
    "LiteralCaseValue",
    "LiteralExtInstInteger",
    "LiteralSpecConstantOpInteger",
    "Unknown",
]


def kind_names(grammar: Record) -> list[str]:
    return PLAIN_KINDS + [table["name"] for table in grammar["tables"]]


def class_names(grammar: Record) -> list[str]:
    """The specification's groups of instructions; "@exclude" is its word for those in none."""
    return sorted({entry["class"] for entry in grammar["tables"][0]["entries"]})


def extension_names(grammar: Record) -> list[str]:
    """Extensions are numbered from 1, in this order."""
    entries = [entry for table in grammar["tables"] for entry in table["entries"]]
    return sorted({name for entry in entries for name in entry.get("extensions", [])})


def render_constants(grammar: Record, sources: Path) -> str:
    """Only those that the `sources` name. Cython reads this file anew for each extension, and most are never used."""
    texts = [path.read_text("utf-8") for path in sources.rglob("*.p[xy][dx]")]
    used = {word for text in texts for word in re.findall(r"\w+", text)}
    classes = [name.lstrip("@").title().replace("-", "").replace("_", "") for name in class_names(grammar)]
    enums = [
        [(f"Kind_{name}", number) for number, name in enumerate([*kind_names(grammar), "Count"])],
        [(f"Class_{name}", number) for number, name in enumerate(classes)],
        [(name, number) for number, name in enumerate(traits.SECTIONS)],
        [(f"Trait_{name}", 1 << bit) for bit, name in enumerate(traits.FLAGS)],
        [(name, number) for number, name in enumerate([*extension_names(grammar), "EXTENSION_LIMIT"], 1)],
        _sizes(grammar),
        *(_constants(table) for table in grammar["tables"]),
    ]
    bodies = ["".join(f"    {name} = {value}\n" for name, value in members if name in used) for members in enums]
    blocks = [f"cdef enum:\n{body}" for body in bodies if body]
    return "\n".join([f"# {CREDIT}\n", *blocks])


def _sizes(grammar: Record) -> list[tuple[str, int]]:
    entries = [entry for table in grammar["tables"] for entry in table["entries"]]
    tables = {table["name"]: table["entries"] for table in grammar["tables"]}
    return [
        ("ENTRY_LIMIT", 1 + len(entries)),
        ("CAPABILITY_COUNT", len(tables["Capability"])),
        ("OPCODE_COUNT", tables["Op"][-1]["value"] + 2),
        ("ALIAS_COUNT", sum(len(entry.get("aliases", [])) for entry in entries)),
        ("GENERATOR_COUNT", max(map(int, grammar["generators"])) + 1),
    ]


def _constants(table: Record) -> list[tuple[str, int]]:
    prefix = "Op" if table["name"] == "Op" else table["name"] + "_"
    # A C enum holds an int, so a mask's top bit is left out.
    entries = [entry for entry in table["entries"] if entry["value"] < 2**31]
    return [(prefix + member_name(table, entry["name"]), entry["value"]) for entry in entries]
