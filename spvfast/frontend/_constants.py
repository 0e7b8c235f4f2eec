"""Constants as literals, and specialization constants as overrides."""

from __future__ import annotations

import struct
from functools import cached_property
from typing import Any, NamedTuple, TypeAlias

from .. import ir
from .._constants import Evaluator
from ..enums import Decoration, Op
from ..errors import LimitError
from ._errors import Malformed, unsupported, unsupported_member
from ._expressions import Expressions, wrapped, zero_of
from ._operators import OPERATORS
from ._source import Source, Words, number
from ._types import Types

MAX_CONSTANT_SCALARS = 1 << 20

_BOOLEANS: dict[int, bool] = {
    Op.ConstantTrue: True,
    Op.SpecConstantTrue: True,
    Op.ConstantFalse: False,
    Op.SpecConstantFalse: False,
}
SPECIALIZABLE = frozenset({Op.SpecConstant, Op.SpecConstantTrue, Op.SpecConstantFalse})
_REPLICATES = (Op.ConstantCompositeReplicateEXT, Op.SpecConstantCompositeReplicateEXT)
_COMPOSITES = (Op.ConstantComposite, Op.SpecConstantComposite, *_REPLICATES)
CONSTANTS = frozenset(
    {*_BOOLEANS, *SPECIALIZABLE, *_COMPOSITES, Op.Constant, Op.ConstantNull, Op.Undef, Op.SpecConstantOp}
)
_ID_OPERANDS: dict[int, int] = {Op.CompositeExtract: 1, Op.CompositeInsert: 2, Op.VectorShuffle: 2}
_FLOAT_FORMATS = {2: struct.Struct("<e"), 4: struct.Struct("<f"), 8: struct.Struct("<d")}


class Recipe(NamedTuple):
    """A constant that is neither a literal nor an override. Each function that needs it runs this instruction."""

    words: Words
    inputs: list[int]


Constant: TypeAlias = ir.Literal | ir.ZeroValue | ir.OverrideRef | Recipe


class Constants(Expressions):
    """The constants declared so far. As `Expressions`, it makes the defaults of overrides."""

    def __init__(self, source: Source, module: ir.Module) -> None:
        super().__init__(ir.Typifier(module))
        self.source, self.module = source, module
        self.types = Types(source, self.length)
        self.known: dict[int, Constant] = {}
        self.undefined: set[int] = set()
        self._named: dict[int, ir.ConstantRef] = {}
        self._scalar_counts: dict[ir.Type, int] = {}

    def __getitem__(self, id: int) -> Constant:
        if id not in self.known:
            failure = self.types.failures.get(id)
            raise failure.with_traceback(None) if failure else Malformed(f"%{id} is not defined before this")
        return self.known[id]

    @cached_property
    def _evaluator(self) -> Evaluator:
        return Evaluator(self.source.module)

    def value(self, id: int) -> ir.Operand:
        constant = self[id]
        assert not isinstance(constant, Recipe)
        return self.add(constant)

    def node(self, id: int) -> ir.Expression | Recipe:
        """What stands for a constant in a function. Tables and named values are declared once, in the module."""
        constant = self[id]
        if isinstance(constant, ir.Literal) and id not in self._named:
            name = self.source.name(id)
            if name or isinstance(constant.ty, ir.Array | ir.Struct):
                self._named[id] = ir.ConstantRef(self.module.constants.append(ir.Constant(name, constant)))
        return self._named.get(id, constant)

    def number(self, id: int, role: str) -> int:
        """The value of an operand that is an id, but that the IR has to know."""
        constant = self.known.get(id)
        if not (isinstance(constant, ir.Literal) and type(constant.value) is int):
            raise unsupported(f"{role} other than an integer constant, which %{id} is not")
        return constant.value

    def length(self, id: int) -> int | ir.Pending:
        """The size of an array or workgroup."""
        constant = self[id]
        if isinstance(constant, ir.OverrideRef):
            override = self.module.overrides[constant.override]
            handle, default = constant.override, self._evaluator.bits(id)
            if override.ty.width != 4 and override.ty.is_integer:
                narrowed = self.convert(self.value(id), ir.u32)
                handle = self.module.overrides.append(ir.Override(None, ir.u32, init=narrowed))
            # A default that is no length is common where the application always gives a value.
            return ir.Pending(handle, default if default and default < 1 << 31 else 1)
        if isinstance(constant, Recipe):
            raise unsupported("sizes that are derived through composite specialization constants")
        return self.number(id, "size")

    def declare(self, words: Words) -> None:
        opcode, id, operands = words[0], words[2], words[3:]
        if id in self.known:
            raise Malformed("another constant has this id")
        ty = self.types[words[1]]
        constant: Constant
        if opcode in (Op.ConstantNull, Op.Undef):
            constant = zero_of(ty)
            if not ty.is_constructible:
                raise unsupported(f"null or undefined {ty}")
            if opcode == Op.Undef:
                self.undefined.add(id)
        elif opcode in _COMPOSITES:
            constant = self._composite(ty, words)
        elif opcode == Op.SpecConstantOp:
            constant = self._derived(ty, [operands[0], *words[1:3], *operands[1:]])
        else:
            constant = ir.literal(ty, _BOOLEANS[opcode]) if opcode in _BOOLEANS else _scalar(ty, operands)
            if opcode in SPECIALIZABLE:
                spec_id = number(self.source.decorations(id), Decoration.SpecId)
                constant = constant if spec_id is None else self._override(id, self.add(constant), spec_id)
        self.known[id] = constant

    def _override(self, id: int, default: ir.Operand, spec_id: int | None = None) -> ir.OverrideRef:
        if not isinstance(ty := self.type_of[default], ir.Scalar):
            raise Malformed(f"its type is {ty}; it must be a scalar")
        return ir.OverrideRef(self.module.overrides.append(ir.Override(self.source.name(id), ty, spec_id, default)))

    def _composite(self, ty: ir.Type, words: Words) -> Constant:
        ids, replicates = words[3:], words[0] in _REPLICATES
        parts, count = [self[id] for id in ids], ir.part_count(ty)
        if count is None or not all(isinstance(part, ir.Literal | ir.ZeroValue) for part in parts):
            opcode = Op.CompositeConstructReplicateEXT if replicates else Op.CompositeConstruct
            return Recipe([opcode, *words[1:]], ids)
        if self._scalar_count(ty) > MAX_CONSTANT_SCALARS:
            raise LimitError(f"a constant of type {ty} has more than {MAX_CONSTANT_SCALARS} scalars, the limit")
        parts *= count if replicates else 1
        if [getattr(part, "ty", None) for part in parts] != [ir.part_type(ty, index) for index in range(count)]:
            raise Malformed(f"its constituents are not the {count} parts of {ty}")
        values = [p.value if isinstance(p, ir.Literal) else _zeros(ir.part_type(ty, n)) for n, p in enumerate(parts)]
        return ir.Literal(ty, tuple(values))

    def _scalar_count(self, ty: ir.Type) -> int:
        if ty not in self._scalar_counts:
            count = ir.part_count(ty)
            if isinstance(ty, ir.Struct):
                count = sum(self._scalar_count(member.ty) for member in ty.members)
            elif count is not None:
                count *= self._scalar_count(ir.part_type(ty))
            self._scalar_counts[ty] = count or 1
        return self._scalar_counts[ty]

    def _derived(self, ty: ir.Type, words: Words) -> Constant:
        opcode, id, operands = words[0], words[2], words[3:]
        if opcode not in OPERATORS and opcode not in _ID_OPERANDS:
            raise unsupported_member("specialization constant operation", Op, opcode)
        ids = operands[: _ID_OPERANDS.get(opcode)]
        inputs = [self[operand] for operand in ids]
        if opcode == Op.CompositeExtract and (part := self._constituent(operands)):
            return part
        if not isinstance(ty, ir.Scalar):
            return Recipe(words, ids)
        if all(isinstance(item, ir.Literal) for item in inputs):
            bits = self._evaluator.bits(id)
            return Recipe(words, ids) if bits is None else _from_bits(ty, bits)
        scalars = all(isinstance(c, ir.OverrideRef) or isinstance(getattr(c, "ty", None), ir.Scalar) for c in inputs)
        if not scalars or opcode not in OPERATORS:
            return Recipe(words, ids)
        OPERATORS[opcode].check(operands)
        return self._override(id, self.cast(OPERATORS[opcode].lift(self, ty, *operands), ty))

    def _constituent(self, operands: list[int]) -> Constant | None:
        """What an extraction gives, if that is a constant of its own, as the x of ``gl_WorkGroupSize`` is."""
        found = None
        for index in operands[1:]:
            ids = self.constituents(operands[0] if found is None else found)
            if index >= len(ids):
                return None
            found = ids[index]
        return None if found is None else self[found]

    def constituents(self, id: int) -> list[int]:
        declaration = self.source.module.definition(id)
        is_composite = declaration is not None and declaration.opcode in _COMPOSITES[:2]
        return self.source.instructions[declaration.index][3:] if declaration and is_composite else []


def _zeros(ty: ir.Type) -> Any:
    if isinstance(zero := zero_of(ty), ir.Literal):
        return zero.value
    if isinstance(ty, ir.Struct):
        return tuple(_zeros(member.ty) for member in ty.members)
    if (count := ir.part_count(ty)) is None:
        raise unsupported(f"constants that hold a null {ty}")
    return (_zeros(ir.part_type(ty)),) * count


def _scalar(ty: ir.Type, words: list[int]) -> ir.Literal:
    if not isinstance(ty, ir.Scalar) or ty is ir.bool_ or len(words) != (ty.width + 3) // 4:
        raise Malformed(f"a literal of {len(words)} words cannot be of type {ty}")
    return _from_bits(ty, words[0] | words[-1] << 32)


def _from_bits(ty: ir.Scalar, bits: int) -> ir.Literal:
    if ty.kind is not ir.ScalarKind.Float:
        return ir.Literal(ty, wrapped(bits, ty) if ty.is_integer else bool(bits))
    packing, data = _FLOAT_FORMATS[ty.width], (bits & (1 << 8 * ty.width) - 1).to_bytes(ty.width, "little")
    (value,) = packing.unpack(data)
    if packing.pack(value) != data:
        raise unsupported(f"constant for the NaN with the bits 0x{data[::-1].hex()}")
    return ir.Literal(ty, value)
