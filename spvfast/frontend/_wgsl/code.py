"""The function under construction. Whatever has only constant operands is folded, and the rest is recorded."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from functools import lru_cache
from typing import Any

from ... import ir
from ...errors import LimitError, ValidationError
from ...ir._inference.folding import exact_value, fold
from ...ir._inference.typifier import RULES
from ...ir._nodes.literals import is_finite
from ...ir._validation.statement_rules import STATEMENT_RULES
from .values import ABSTRACT_FLOAT, ABSTRACT_INT, Constant, Reference, Value, abstract_names, concrete

MAX_CONSTANT_BYTES = 2**20
_ABSTRACT = frozenset({ABSTRACT_INT, ABSTRACT_FLOAT})
_REARRANGING = frozenset({ir.Compose, ir.Splat, ir.Swizzle, ir.AccessIndex, ir.Select})
"""The nodes that only move their operands' numbers about, so that their results need no rounding and no check."""

Make = Callable[..., ir.Expression]
"""Makes a node from the handles of its operands."""


class Code:
    """``statements`` is the open block. At module scope, the function is a scratch one that is never run."""

    def __init__(self, module: ir.Module, function: ir.Function) -> None:
        self.module, self.function = module, function
        self.typifier = ir.Typifier(module, function)
        self.nodes, self.types = self.typifier.nodes, self.typifier.types
        self.statements: list[ir.Statement] = []
        self.is_skipped = False
        """Whether a constant condition short-circuits this code, so that no failure to compute it counts."""
        self._append = function.expressions.append
        self._unemitted: int | None = None
        self._constants = ir.Typifier(module, ir.Function())

    def leaf(self, node: ir.Expression, ty: ir.Type) -> ir.Operand:
        """Append an expression that needs no Emit."""
        self.types.append(ty)
        return self._append(node)

    def emit(self, node: ir.Expression) -> Value:
        """Check and append an expression."""
        ty = RULES[type(node)](self.typifier, node)
        self.types.append(ty)
        handle = self._append(node)
        if self._unemitted is None:
            self._unemitted = handle
        return Value(ty, handle)

    def load(self, reference: Reference) -> Value:
        return self.emit(ir.Load(reference.handle))

    def handle(self, value: Value) -> ir.Operand:
        """The expression for a value. An abstract one becomes i32 or f32 here."""
        if type(value) is not Constant:
            return value.handle
        constant = concrete(value)
        assert isinstance(constant, Constant)
        if constant.node is None:
            # A table is named, so that it is checked and written once however often it is used.
            is_table = isinstance(constant.ty, ir.Array | ir.Struct)
            constant.node = self.named(constant) if is_table else constant.literal
        return self.leaf(constant.node, constant.ty)

    def named(self, constant: Constant) -> ir.ConstantRef:
        return ir.ConstantRef(self.module.constants.append(ir.Constant(constant.name, constant.literal)))

    def apply(self, make: Make, *operands: Value) -> Value:
        """The value of the node that ``make`` gives: a constant if all its operands are."""
        for operand in operands:
            if type(operand) is not Constant:
                return self.emit(make(*map(self.handle, operands)))
        return self.evaluate(make(*range(len(operands))), operands)

    def evaluate(self, node: ir.Expression, operands: Any, ty: ir.Type | None = None) -> Constant:
        """Fold a node whose handles are places among the constants ``operands``. Its type is inferred if not given."""
        literals = [operand.literal for operand in operands]
        has_abstract = any(operand.is_abstract for operand in operands)
        self._constants.nodes, self._constants.types = literals, [literal.ty for literal in literals]
        try:
            ty = ty or RULES[type(node)](self._constants, node)
        except ValidationError as error:
            raise ValidationError(abstract_names(str(error)) if has_abstract else error) from None
        is_abstract = has_abstract and type(node) is not ir.As and not _ABSTRACT.isdisjoint(ty.scalars)
        if type(node) in _REARRANGING:
            if ty.byte_size > MAX_CONSTANT_BYTES:
                raise LimitError(f"this constant takes {ty.byte_size} bytes; the limit is {MAX_CONSTANT_BYTES}")
            return Constant(ir.Literal(ty, exact_value(node, *literals)), is_abstract)
        may_wrap = not is_abstract and getattr(node, "op", None) is not ir.BinaryOperator.ShiftLeft
        result = fold(node, ty, literals.__getitem__, wrap=may_wrap)
        if result is None or not is_finite(result.value):
            name = abstract_names(str(ty)) if is_abstract else ty
            return self.undefined(ty, f"this constant is undefined, or out of range for {name}", is_abstract)
        return Constant(result, is_abstract)

    def undefined(self, ty: ir.Type, reason: str, is_abstract: bool = False) -> Constant:
        """Raise for a constant that cannot be computed, unless it is skipped; then any ``ty`` will do."""
        if not self.is_skipped:
            raise ValidationError(reason)
        return Constant(ir.Literal(ty, zero_of(ty)), is_abstract)

    def flush(self) -> None:
        """Emit all that has been computed so far."""
        if self._unemitted is not None:
            self.statements.append(ir.Emit(self._unemitted, len(self.nodes)))
            self._unemitted = None

    def add(self, statement: ir.Statement) -> None:
        """Append a statement that has been checked."""
        self.flush()
        self.statements.append(statement)

    def run(self, statement: Any) -> Value | None:
        """Check and append a statement that holds no block, and give its result if it has one."""
        ty = STATEMENT_RULES[type(statement)](self.typifier, statement)
        self.flush()
        result = None if ty is None else Value(ty, self.leaf(ir.Result(ty), ty))
        self.statements.append(statement if result is None else replace(statement, result=result.handle))
        return result

    def open_block(self) -> list[ir.Statement]:
        """Start a block, and give the outer one, which ``close_block`` takes."""
        self.flush()
        outer, self.statements = self.statements, []
        return outer

    def close_block(self, outer: list[ir.Statement]) -> tuple[ir.Statement, ...]:
        self.flush()
        inner, self.statements = self.statements, outer
        return tuple(inner)

    def variable(self, name: str | None, ty: ir.Type, init: ir.Literal | None = None) -> Reference:
        """A new local variable."""
        node = ir.LocalRef(self.function.local_variables.append(ir.LocalVariable(name, ty, init)))
        pointer = pointer_to(ty, ir.AddressSpace.Function)
        return Reference(pointer, self.leaf(node, pointer), True)

    def store(self, place: Reference, value: Value) -> None:
        """Append a store that has been checked."""
        self.add(ir.Store(place.handle, self.handle(value)))


def zero_of(ty: ir.Type) -> Any:
    """The value of the literal that is all zeros."""
    if isinstance(ty, ir.Scalar):
        return False if ty is ir.bool_ else 0 if ty.is_integer else 0.0
    if isinstance(ty, ir.Struct):
        return tuple([zero_of(member.ty) for member in ty.members])
    return (zero_of(ir.part_type(ty)),) * (ir.part_count(ty) or 0)


@lru_cache(maxsize=256)
def pointer_to(ty: ir.Type, space: ir.AddressSpace) -> ir.Pointer:
    """Making a type costs as much as reading a statement, so the recent ones are kept."""
    return ir.Pointer(ty, space)
