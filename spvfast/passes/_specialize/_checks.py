"""Refuse the values with which a module makes no sense."""

from collections.abc import Callable, Iterator
from itertools import pairwise

from ..._constants import DIVISIONS, Constants, Table, listing
from ..._native.passes.deduplicate import FlattenDecorations
from ...enums import Decoration, Op
from ...errors import ValidationError
from ...module import Module
from ...structure import Function
from ._knowledge import Knowledge

_CONSTRUCTORS = (Op.ConstantComposite, Op.SpecConstantComposite, Op.CompositeConstruct)
# The words of a type that hold a size.
_SIZE_WORDS: dict[int, dict[int, str]] = {
    Op.TypeArray: {3: "the length of the array"},
    Op.TypeVectorIdEXT: {3: "the length of the vector"},
    Op.TypeCooperativeMatrixKHR: {4: "the row count of the matrix", 5: "the column count of the matrix"},
    Op.TypeCooperativeMatrixNV: {4: "the row count of the matrix", 5: "the column count of the matrix"},
}


def check_sizes(knowledge: Knowledge, specialized: Constants, *, frozen: bool) -> None:
    """No length, workgroup size or constant divisor may be 0 for certain, or become 0 through the new defaults."""
    defaults = Constants(knowledge.module)
    for id, role, is_size in _positive_constants(specialized):
        if not knowledge.affects(id) and not (frozen and knowledge.table.definition(id)[0] == Op.SpecConstantOp):
            continue
        number = _offending(knowledge.constants, id, is_size)
        if number is None and _offending(defaults, id, is_size) is None:
            number = _offending(specialized, id, is_size)
        if number is not None:
            needed = "be at least 1" if is_size else "not be"
            raise _refusal(knowledge, id, f"{role} is {number}, but it must {needed}")


def _positive_constants(constants: Constants) -> Iterator[tuple[int, str, bool]]:
    """Each with its role, and whether it is a size. Divisors come first, since a size may be their quotient."""
    table = constants.table
    for row in table.rows(Op.SpecConstantOp):
        if row[3] in DIVISIONS:
            yield row[5], f"the divisor of %{row[2]}", False
    for row in table.rows(*_SIZE_WORDS):
        for place, role in _SIZE_WORDS[row[0]].items():
            yield row[place], f"{role} type %{row[1]}", True
    for row in table.rows(Op.EntryPoint):
        for id in constants.workgroup_size_ids(row[2]):
            vector = table.definition(id)
            for size in vector[3:6] if vector[0] == Op.SpecConstantComposite else [id]:
                yield size, "a workgroup size", True


def _offending(constants: Constants, id: int, is_size: bool = False) -> int | None:
    """A component that is 0, or for a size below that."""
    value = constants.evaluate(id)
    if value.bits is None and value.parts is None and not value.repeated and not value.unknown:
        return 0
    for part in value.parts or [value.repeated or value]:
        scalar = constants.table.scalar_type(part.type)
        if scalar and scalar.kind != "float" and part.bits is not None:
            number = int(scalar.decode(part.bits))
            if number == 0 or (is_size and number < 0):
                return number
    return None


def _refusal(knowledge: Knowledge, id: int, problem: str) -> ValidationError:
    constants, declared = knowledge.constants, knowledge.constants.declared

    def setting(spec_id: int) -> str:
        first = declared.by_spec_id[spec_id][0]
        current = first._replace(default_bits=constants.given_bits.get(first.result_id, first.default_bits))
        return f"{declared.describe(spec_id)} = {current.default}"

    spec_ids = sorted(constants.spec_ids(id) & declared.by_spec_id.keys())
    return ValidationError(f"with {listing(map(setting, spec_ids))}, {problem}" if spec_ids else problem)


def check_divisions(knowledge: Knowledge, pruned: Callable[[], Module]) -> None:
    """Code that can still run once the decided branches are dropped must not divide by zero."""
    rows = map(knowledge.table.row, knowledge.divisions)
    suspects = [row for row in rows if knowledge.affects(row[4]) and _offending(knowledge.constants, row[4]) == 0]
    if not suspects:
        return
    module = pruned()
    called = _called_functions(module)
    for _, _, id, _, divisor, *_ in sorted(suspects):
        if module.definition(id) and module.function_of(id) in called:
            raise _refusal(knowledge, divisor, f"the divisor of %{id} is 0, but it must not be")


def _called_functions(module: Module) -> set[Function]:
    """Those that an entry point leads to; in a library, all."""
    functions = {function.id: function for function in module.functions}
    callees: dict[Function | None, list[int]] = {}
    for call in module.find(Op.FunctionCall):
        callees.setdefault(module.function_of(call), []).append(call.operands[0])
    pending = [entry.operands[1] for entry in module.find(Op.EntryPoint)] or list(functions)
    called = set()
    while pending:
        if (function := functions.get(pending.pop())) and function not in called:
            called.add(function)
            pending += callees.get(function, ())
    return called


def check_layouts(knowledge: Knowledge) -> None:
    """A frozen length must agree with the element counts, indices, strides and offsets that are written as numbers."""
    table = knowledge.table
    arrays = {row[1]: row[3] for row in table.rows(Op.TypeArray) if knowledge.decided(row[3])}
    if arrays:
        _check_elements(knowledge, arrays)
        _check_overlaps(knowledge, arrays)


def _check_elements(knowledge: Knowledge, arrays: dict[int, int]) -> None:
    table = knowledge.table
    for array, length_id in arrays.items():
        length = knowledge.constants.integer(length_id)
        for user in knowledge.module.uses(array):
            row = table.row(user)
            if row[0] in _CONSTRUCTORS and row[1] == array and len(row) - 3 != length:
                problem = f"the array type %{array} has {length} elements, but %{row[2]} lists {len(row) - 3}"
                raise _refusal(knowledge, length_id, problem)
    for row in table.rows(Op.CompositeExtract, Op.CompositeInsert):
        composite, *path = row[3 if row[0] == Op.CompositeExtract else 4 :]
        definition = knowledge.module.definition(composite)
        type_id = (definition and definition.result_type) or 0
        for index in path:
            if type_id in arrays and index >= (length := knowledge.constants.integer(arrays[type_id])):
                problem = f"the array type %{type_id} has {length} elements, but %{row[2]} needs element {index}"
                raise _refusal(knowledge, arrays[type_id], problem)
            type_row = knowledge.constants.algebra.type_row(type_id)
            place = 2 + index if type_row[0] == Op.TypeStruct else 2
            type_id = type_row[place] if place < len(type_row) else 0


def _check_overlaps(knowledge: Knowledge, arrays: dict[int, int]) -> None:
    table = Table(FlattenDecorations()(knowledge.module))
    strides = {row[1]: row[3] for row in table.rows(Op.Decorate) if row[2] == Decoration.ArrayStride}
    offsets = {(row[1], row[2]): row[4] for row in table.rows(Op.MemberDecorate) if row[3] == Decoration.Offset}
    # By type: where its last element starts, and a frozen length that has a part in that.
    reaches: dict[int, tuple[int, int]] = {}

    def fit(part: int, room: int, problem: str) -> None:
        reach, length_id = reaches.get(part, (0, 0))
        if length_id and reach >= room:
            raise _refusal(knowledge, length_id, problem)

    for opcode, id, *parts in table.rows(Op.TypeArray, Op.TypeRuntimeArray, Op.TypeStruct):
        if opcode == Op.TypeStruct:
            members = sorted((offsets[id, n], n, part) for n, part in enumerate(parts) if (id, n) in offsets)
            for (offset, member, part), (end, *_) in pairwise(members):
                fit(part, end - offset, f"member {member} of the struct %{id} runs into the member at offset {end}")
            if members:
                reach, length_id = reaches.get(members[-1][2], (0, 0))
                reaches[id] = members[-1][0] + reach, length_id
        elif id in strides:
            fit(parts[0], strides[id], f"the elements of the array type %{id} outgrow its stride of {strides[id]}")
            length = knowledge.constants.evaluate(parts[1]).bits if opcode == Op.TypeArray else None
            reach, length_id = reaches.get(parts[0], (0, 0))
            reaches[id] = reach + ((length or 1) - 1) * strides[id], arrays.get(id, length_id)
