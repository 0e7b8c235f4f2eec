"""Write one typed method per instruction, as plain definitions, so that editors and type checkers see them."""

import keyword
import re
from typing import NamedTuple

from .khronos import CREDIT, Record, member_name

LINE_LENGTH = 120
TYPES = {
    "IdResultType": "Id",
    "IdRef": "Id",
    "IdScope": "Id | enums.Scope",
    "IdMemorySemantics": "Id | enums.MemorySemantics",
    "LiteralInteger": "int",
    "LiteralString": "str",
    "LiteralContextDependentNumber": "float",
    "LiteralExtInstInteger": "int",
    "LiteralSpecConstantOpInteger": "enums.Op",
    "PairLiteralIntegerIdRef": "tuple[int, Id]",
    "PairIdRefLiteralInteger": "tuple[Id, int]",
    "PairIdRefIdRef": "tuple[Id, Id]",
}
# For the operands whose name in the grammar is missing, is a sentence or lists examples.
NAMES = {
    "IdResultType": "result_type",
    "Condition 0, Operand 0, +\nCondition 1, Operand 1, +\n...": "conditions_and_operands",
    "Variable, Parent, ...": "values_and_parents",
    "Argument 0, Argument 1, ...": "arguments",
    "Operand 1, Operand 2, ...": "operands",
    "Member 0 type, member 1 type, ...": "member_types",
    "Parameter 0 Type, Parameter 1 Type, ...": "parameter_types",
    "AliasScope 1, AliasScope 2, ...": "alias_scopes",
    "The name of the opaque type.": "name",
    "D~ref~": "dref",
}
# Where capitals alone would split a name in the wrong place.
RESPELLINGS = {"DPd": "Dpd", "NDrange": "Ndrange", "NDRange": "Ndrange", "2D": " 2d "}
VENDORS = "ALTERA|AMD|AMDX|ARM|EXT|INTEL|KHR|NV|QCOM"
HEAD = f'''# {CREDIT}
"""{{docstring}}"""

from __future__ import annotations

from .._native.build.emit import Emitter

TYPE_CHECKING = False
if TYPE_CHECKING:
    from .. import enums
    from ..module import Id
'''
SET_HEAD = '''

class {name}Methods:
    """The instructions of ``{import_name}``. The first that is used imports the set."""

    def __init__(self, emitter: Emitter) -> None:
        self._value = emitter._value
'''


class Parameter(NamedTuple):
    name: str
    annotation: str
    quantifier: str

    @property
    def argument(self) -> str:
        return "*" + self.name if self.quantifier == "*" else self.name

    @property
    def declaration(self) -> str:
        return f"{self.argument}: {self.annotation}" + (" | None = None" if self.quantifier == "?" else "")


def render_core_methods(grammar: Record) -> str:
    table = grammar["tables"][0]
    head = HEAD.format(docstring="A method for each opcode.")
    head += '\n\nclass CoreMethods(Emitter):\n    """Each writes its instruction, and returns the result id."""\n'
    return head + "".join(_core_method(grammar, table, entry) for entry in table["entries"])


def render_extended_methods(grammar: Record) -> str:
    text = HEAD.format(docstring="A method for each instruction of the standard extended sets.")
    for table in grammar["tables"]:
        if table["name"] in ("GLSLstd450", "OpenCLstd"):
            text += SET_HEAD.format_map(table)
            text += "".join(_extended_method(grammar, table, entry) for entry in table["entries"])
    return text


def snake_case(spelling: str) -> str:
    """``FOrdEqual`` is ``f_ord_equal``, ``ConvertFToU`` is ``convert_f_to_u`` and ``Return`` is ``return_``."""
    for old, new in RESPELLINGS.items():
        spelling = spelling.replace(old, new)
    spelling = re.sub(f"({VENDORS})$", r" \1", spelling)
    split = re.sub(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z0-9])(?=[A-Z][a-z])|(?<=[0-9])(?=[A-Z]{2})", " ", spelling)
    name = "_".join(re.findall(r"[a-z0-9]+", split.lower()))
    return name + "_" if keyword.iskeyword(name) else name


def _core_method(grammar: Record, table: Record, entry: Record) -> str:
    parameters = _parameters(grammar, entry)
    has_result = any(kind == "IdResult" for kind, _, _ in entry.get("operands", []))
    name = snake_case(member_name(table, entry["name"]))
    arguments = [parameter.argument for parameter in parameters]
    text = _signature(name, parameters, has_result) + _docstring(entry) + _call(entry["value"], arguments, has_result)
    aliases = [snake_case(member_name(table, alias)) for alias in entry.get("aliases", [])]
    return text + ("\n" if aliases else "") + "".join(f"    {alias} = {name}\n" for alias in aliases)


def _extended_method(grammar: Record, table: Record, entry: Record) -> str:
    parameters = _parameters(grammar, entry)
    opcode = next(core["value"] for core in grammar["tables"][0]["entries"] if core["name"] == "OpExtInst")
    arguments = ["result_type", f'"{table["import_name"]}"', str(entry["value"])]
    arguments += [parameter.argument for parameter in parameters]
    signature = _signature(snake_case(entry["name"]), [Parameter("result_type", "Id", ""), *parameters], True)
    return signature + _docstring(entry) + _call(opcode, arguments, True)


def _parameters(grammar: Record, entry: Record) -> list[Parameter]:
    tables = {table["name"]: table for table in grammar["tables"]}
    parameters: list[Parameter] = []
    for kind, quantifier, spelling in entry.get("operands", []):
        if kind == "IdResult":
            continue
        name = NAMES.get(spelling or kind) or snake_case(spelling or kind)
        while name in ["id", *(earlier.name for earlier in parameters)]:
            name += "_"
        parameters.append(Parameter(name, TYPES.get(kind, f"enums.{kind}"), quantifier))
        if kind == "LiteralExtInstInteger":
            return [parameters[0], Parameter("set", "Id | str", ""), parameters[2], Parameter("operands", "int", "*")]
        if kind == "LiteralSpecConstantOpInteger":
            return [*parameters, Parameter("operands", "int", "*")]
        if kind in tables and any("operands" in member for member in tables[kind]["entries"]):
            # What follows depends on the member that is given.
            return [*parameters, Parameter("parameters", "float | str" if kind == "Decoration" else "int", "*")]
    return parameters


def _signature(name: str, parameters: list[Parameter], has_result: bool) -> str:
    declarations = ["self", *(parameter.declaration for parameter in parameters)]
    if has_result:
        takes_rest = any(parameter.quantifier == "*" for parameter in parameters)
        declarations += ["id: Id | None = None"] if takes_rest else ["*", "id: Id | None = None"]
    return "\n" + _wrap("    ", f"def {name}(", declarations, ") -> Id:" if has_result else ") -> None:")


def _docstring(entry: Record) -> str:
    capabilities = entry.get("capabilities", [])
    needs = f", with the capability {' or '.join(capabilities)}" if 0 < len(capabilities) < 3 else ""
    line = f'        """``{entry["name"]}``{needs}."""'
    return (line if len(line) <= LINE_LENGTH else line.replace(needs, "")) + "\n"


def _call(opcode: int, arguments: list[str], has_result: bool) -> str:
    indent = " " * 8
    operands = f"({', '.join(arguments)}{',' if len(arguments) == 1 else ''})"
    if len(indent) + len(operands) + 5 > LINE_LENGTH:
        operands = _wrap(indent + "    ", "(", arguments, ")", explode=True).strip()
    if has_result:
        return _wrap(indent, "return self._value(", [str(opcode), operands, "id"], ")")
    return _wrap(indent, "self._effect(", [str(opcode), operands], ")")


def _wrap(indent: str, opening: str, items: list[str], closing: str, *, explode: bool = False) -> str:
    """On one line or one item a line, as the formatter would leave it."""
    line = f"{indent}{opening}{', '.join(items)}{closing}"
    if len(line) <= LINE_LENGTH and not explode:
        return line + "\n"
    return f"{indent}{opening}\n" + "".join(f"{indent}    {item},\n" for item in items) + f"{indent}{closing}\n"
