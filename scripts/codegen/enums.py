"""Write the enums' stub as plain class definitions, so that editors and type checkers see every member."""

from .khronos import CREDIT, Record, member_name

DOCSTRINGS = {
    "Opcodes": "The opcodes, named without their ``Op`` prefix.",
    "ValueEnum": "The values of a ``{name}`` operand.",
    "BitEnum": "The bits of a ``{name}`` mask.",
    "InstructionSet": "The instructions of the extended set ``{import_name}``.",
}


def render_enums(grammar: Record) -> str:
    head = f'# {CREDIT}\n"""The SPIR-V enums."""\n\nfrom ._support.enum_base import MaskEnum, ValueEnum\n\n'
    return head + _name_list("__all__", grammar) + "".join(_class(table) for table in grammar["tables"])


def render_enum_names(grammar: Record) -> str:
    head = f'# {CREDIT}\n"""The names of the enums, for those who must know them before loading them."""\n\n'
    return head + _name_list("ENUM_NAMES", grammar)


def _name_list(variable: str, grammar: Record) -> str:
    names = sorted(table["name"] for table in grammar["tables"])
    return f"{variable} = [\n" + "".join(f'    "{name}",\n' for name in names) + "]\n"


def _class(table: Record) -> str:
    is_mask = table["category"] == "BitEnum"
    lines = [
        f"\nclass {table['name']}({'MaskEnum' if is_mask else 'ValueEnum'}):",
        f'    """{DOCSTRINGS[table["category"]].format_map(table)}"""\n',
    ]
    for entry in table["entries"]:
        value = f"0x{entry['value']:X}" if is_mask else entry["value"]
        lines += [f"    {member_name(table, name)} = {value}" for name in [entry["name"], *entry.get("aliases", [])]]
    return "\n".join(lines) + "\n"
