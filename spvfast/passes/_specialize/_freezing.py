"""Rewrite the declarations of specialization constants."""

from ..._constants import BOOL, Constants, NoValue, Table, Value, words_of
from ..._native.passes.deduplicate import FlattenDecorations
from ...enums import Decoration, Op
from ...module import Module
from .._patch import MAX_OPERANDS, Patch
from ._knowledge import LEAVES, Knowledge

_ORDINARY_FORMS: dict[int, int] = {
    Op.SpecConstantComposite: Op.ConstantComposite,
    Op.SpecConstantCompositeReplicateEXT: Op.ConstantCompositeReplicateEXT,
}
_ORDINARY = (Op.Constant, Op.ConstantTrue, Op.ConstantFalse, Op.ConstantNull, Op.Undef, *_ORDINARY_FORMS.values())


def set_defaults(constants: Constants) -> Module:
    table, patch = constants.table, Patch(constants.table.module)
    for leaf in table.module.find(*LEAVES):
        _, type_id, id, *_ = table.row(leaf)
        if id in constants.given_bits:
            patch.replace(leaf, _scalar_row(table, id, Value(type_id, constants.given_bits[id]), LEAVES))
    return patch.finish()


def without_spec_id_groups(constants: Constants) -> Module:
    """A group may also give its SpecId to a constant that is not frozen."""
    table = constants.table
    grouped = any(row[1] in table.spec_ids for row in table.rows(Op.DecorationGroup))
    return FlattenDecorations()(table.module) if grouped else table.module


def freeze_constants(knowledge: Knowledge, module: Module) -> Module:
    """Make ordinary constants of the fixed ones and of all that can be folded. `module` has the same globals."""
    table, patch = Table(module), Patch(module)
    for decoration in module.find(Op.Decorate):
        _, target, kind, *_ = table.row(decoration)
        if kind == Decoration.SpecId and target in knowledge.fixed:
            patch.remove(decoration)
    folder = _Folder(knowledge.constants, patch)
    for instruction in module.find(*LEAVES, *_ORDINARY_FORMS, Op.SpecConstantOp):
        if rows := folder.fold(table.row(instruction)):
            patch.replace(instruction, *rows)
    return patch.finish()


def _scalar_row(table: Table, id: int, value: Value, opcodes: tuple[int, ...]) -> list[int]:
    """`opcodes` starts with those for a number, for true and for false."""
    scalar = table.scalar_type(value.type)
    assert scalar is not None and value.bits is not None
    if scalar is BOOL:
        return [opcodes[1 if value.bits else 2], value.type, id]
    return [opcodes[0], value.type, id, *words_of(value.bits, scalar)]


class _Folder:
    """Takes the specialization constants in order, so that each constant that it refers to is already declared."""

    def __init__(self, constants: Constants, patch: Patch) -> None:
        self._constants = constants
        self._table = constants.table
        self._patch = patch
        self._folded: set[int] = set()
        self._ids: dict[object, int] = {}

    def fold(self, row: list[int]) -> list[list[int]]:
        """The rows of an ordinary constant with the same id, after any new parts; none if it has to stay."""
        opcode, type_id, id, *operands = row
        if opcode in _ORDINARY_FORMS:
            rows = [[_ORDINARY_FORMS[opcode], type_id, id, *operands]] if all(map(self._is_ordinary, operands)) else []
        else:
            value = self._constants.evaluate(id)
            rows = self._spell_out(id, Value(type_id, value.bits, value.parts, value.repeated, value.unknown))
        if rows:
            self._folded.add(id)
        return rows

    def _is_ordinary(self, id: int) -> bool:
        return id in self._folded or self._table.definition(id)[0] in _ORDINARY

    def _spell_out(self, id: int, root: Value) -> list[list[int]]:
        try:
            order = self._undeclared(root)
        except NoValue:
            return []
        rows = []
        for value in order:
            new_id = id if value is root else self._patch.new_id()
            rows.append(self._row(new_id, value))
            self._ids[_key(value)] = new_id
        self._ids.setdefault(_key(self._constants.evaluate(id)), id)
        return rows

    def _undeclared(self, root: Value) -> list[Value]:
        """`root` and those of its parts that have no id yet, parts first. Raises NoValue if one is unknown."""
        order, seen, pending = [], set(), [(root, False)]
        while pending:
            value, is_finished = pending.pop()
            if is_finished:
                order.append(value)
            elif value is root or not (_key(value) in self._ids or _key(value) in seen):
                if value.unknown or (value.bits is None) != (self._table.scalar_type(value.type) is None):
                    raise NoValue("has a part that is unknown or of the wrong type")
                seen.add(_key(value))
                parts = value.parts or ([value.repeated] if value.repeated else [])
                if len(parts) + 2 > MAX_OPERANDS:
                    raise NoValue("has more parts than an instruction holds")
                self._constants.algebra.spend(len(parts))
                pending += [(value, True), *((part, False) for part in reversed(parts))]
        return order

    def _row(self, id: int, value: Value) -> list[int]:
        if value.bits is not None:
            return _scalar_row(self._table, id, value, _ORDINARY)
        if value.parts is not None:
            return [Op.ConstantComposite, value.type, id, *(self._ids[_key(part)] for part in value.parts)]
        if value.repeated:
            return [Op.ConstantCompositeReplicateEXT, value.type, id, self._ids[_key(value.repeated)]]
        return [Op.ConstantNull, value.type, id]


def _key(value: Value) -> object:
    """Scalars and null values are the same by content, composites by identity."""
    return value if value.parts is not None or value.repeated or value.unknown else (value.type, value.bits)
