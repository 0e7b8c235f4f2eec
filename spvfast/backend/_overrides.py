"""Overrides as specialization constants.

What OpSpecConstantOp cannot derive, such as float arithmetic, is computed by each function that uses it.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import cached_property
from typing import TYPE_CHECKING, Any

from .. import ir
from ..enums import Decoration, GLSLstd450, Op
from ..errors import UnsupportedError
from ..ir._overrides import evaluate_overrides
from ..module import Id
from . import _math, _operators
from ._code import Code, sole_scalar

if TYPE_CHECKING:
    from ._context import Context

_OPERATIONS: dict[type, Callable[[Code, Any, int], Id]] = {
    ir.Literal: lambda code, node, _: code.constant(node.ty, node.value),
    ir.Unary: _operators.unary,
    ir.Binary: _operators.binary,
    ir.Select: _operators.select,
    ir.As: _operators.cast,
    ir.Math: _math.math,
}
# The grammar does not say which opcodes OpSpecConstantOp takes in a shader.
_SPECIALIZABLE = frozenset(
    Op[name]
    for names in (
        "SConvert UConvert FConvert QuantizeToF16 SNegate Not IAdd ISub IMul UDiv SDiv UMod Select",
        "ShiftRightLogical ShiftRightArithmetic ShiftLeftLogical BitwiseOr BitwiseXor BitwiseAnd",
        "LogicalOr LogicalAnd LogicalNot LogicalEqual LogicalNotEqual IEqual INotEqual ULessThan SLessThan",
        "UGreaterThan SGreaterThan ULessThanEqual SLessThanEqual UGreaterThanEqual SGreaterThanEqual",
    )
    for name in names.split()
)
_FIRST_IF = {
    GLSLstd450.SMin: Op.SLessThan,
    GLSLstd450.UMin: Op.ULessThan,
    GLSLstd450.SMax: Op.SGreaterThan,
    GLSLstd450.UMax: Op.UGreaterThan,
}


class _NotSpecializable(Exception):
    pass


class SpecializationCode(Code):
    """Writes each operation as a specialization constant."""

    def __init__(self, context: Context) -> None:
        super().__init__(context, context.module.global_expressions.values, context.info.global_expression_types)
        self.emit = self._specialize

    def _specialize(self, opcode: Op, result_type: Id, *operands: Id) -> Id:
        if opcode not in _SPECIALIZABLE or (opcode is Op.UConvert and self.context.target.version < (1, 4)):
            raise _NotSpecializable
        return self.builder.spec_constant_op(result_type, opcode, *operands)

    def glsl(self, instruction: GLSLstd450, ty: ir.Type, *operands: Id) -> Id:
        if instruction is GLSLstd450.SAbs:
            return self.glsl(GLSLstd450.SMax, ty, *operands, self.op(Op.SNegate, ty, *operands))
        if instruction not in _FIRST_IF:
            raise _NotSpecializable
        return self.op(Op.Select, ty, self.op(_FIRST_IF[instruction], ir.bool_, *operands), *operands)

    def bitcast(self, ty: ir.Type, value: Id) -> Id:
        source, scalar = self.builder.type_of(value), sole_scalar(ty)
        other_sign = ir.ScalarKind.Uint if scalar.kind is ir.ScalarKind.Sint else ir.ScalarKind.Sint
        if scalar.is_integer and source == self.type_ids[ir.Scalar(other_sign, scalar.width)]:
            return self.op(Op.IAdd, ty, value, self.constant(ty, 0))
        return super().bitcast(ty, value)


class Overrides:
    """Declares each override when it is first needed."""

    def __init__(self, context: Context) -> None:
        self._context = context
        self._overrides = context.module.overrides
        self._nodes = context.module.global_expressions.values
        self._inputs: dict[int, Id] = {}
        self._not_specializable: set[int] = set()

    @cached_property
    def code(self) -> SpecializationCode:
        return SpecializationCode(self._context)

    @cached_property
    def _is_derived(self) -> list[bool]:
        uses_override: list[bool] = []
        for node in self._nodes:
            uses_override.append(type(node) is ir.OverrideRef or any(uses_override[h] for h in ir.operands(node)))
        return [override.init is not None and uses_override[override.init] for override in self._overrides]

    @cached_property
    def _defaults(self) -> list[Any]:
        """SPIR-V needs a default for each. One that has none gets zero, or if it gives a size, that size's count."""
        module, types = self._context.module, self._context.info.types
        sizes = [ty.size for ty in types if isinstance(ty, ir.Array | ir.BindingArray)]
        sizes += [size for entry_point in module.entry_points for size in entry_point.workgroup_size]
        counts: dict[int, int] = {size.override: size.count for size in sizes if isinstance(size, ir.Pending)}
        values = evaluate_overrides(module, {})
        return [counts.get(index, 0) if value is None else value.value for index, value in enumerate(values)]

    def constant(self, handle: ir.Handle[ir.Override]) -> Id | None:
        """The specialization constant, or None if there can be none."""
        init = self._overrides[handle].init
        if init is None or not self._is_derived[handle]:
            return self._inputs.get(handle) or self._declare(handle)
        if self._overrides[handle].id is not None:
            raise UnsupportedError(
                "a specialization constant with a SpecId cannot take its default from other overrides; "
                "give the overrides' values in the options"
            )
        self._evaluate(init, self.code)
        if result := self.code.ids.get(init):
            self._context.names.give(result, ir.NameKey.Override(handle))
        return result

    def size(self, size: ir.Pending) -> Id:
        """The constant that gives the length of an array or of a workgroup's side."""
        if result := self.constant(size.override):
            return result
        raise UnsupportedError(
            f"the override {self._overrides[size.override].name or int(size.override)!r} gives a size, but deriving "
            "it takes operations that a specialization constant lacks without the capability Kernel or before "
            "SPIR-V 1.4; give the overrides' values in the options"
        )

    def function_code(self) -> Code:
        """What one function hands to `value`."""
        return Code(self._context, self._nodes, self._context.info.global_expression_types)

    def value(self, code: Code, handle: ir.Handle[ir.Override]) -> Id:
        if result := self.constant(handle):
            return result
        init = self._overrides[handle].init
        assert init is not None
        self._evaluate(init, code)
        return code.ids[init]

    def _declare(self, handle: ir.Handle[ir.Override]) -> Id:
        builder, override, default = self._context.builder, self._overrides[handle], self._defaults[handle]
        ty = self._context.types.plain[override.ty]
        if override.ty is ir.bool_:
            result = builder.spec_constant_true(ty) if default else builder.spec_constant_false(ty)
        else:
            result = builder.spec_constant(ty, default)
        if override.id is not None:
            builder.decorate(result, Decoration.SpecId, override.id)
        self._context.names.give(result, ir.NameKey.Override(handle))
        self._inputs[handle] = result
        return result

    def _operands(self, handle: int) -> tuple[int, ...]:
        node = self._nodes[handle]
        if type(node) is not ir.OverrideRef:
            return ir.operands(node)
        init = self._overrides[node.override].init
        is_computed = self._is_derived[node.override] and self._overrides[node.override].id is None
        return (init,) if init is not None and is_computed else ()

    def _evaluate(self, root: int, code: Code) -> None:
        """Put `root` and all that it needs in `code.ids`, or for specialization constants as much as can be."""
        given_up = self._not_specializable if code is self.code else set()
        stack = [root]
        while stack:
            handle = stack.pop()
            if handle in code.ids or handle in given_up:
                continue
            operands = self._operands(handle)
            if handle in self.code.ids:
                code.ids[handle] = self.code.ids[handle]
            elif not given_up.isdisjoint(operands):
                given_up.add(handle)
            elif waiting := [operand for operand in operands if operand not in code.ids]:
                stack += [handle, *waiting]
            else:
                try:
                    code.ids[handle] = self._compute(code, handle, operands)
                except _NotSpecializable:
                    given_up.add(handle)

    def _compute(self, code: Code, handle: int, operands: tuple[int, ...]) -> Id:
        node = self._nodes[handle]
        if type(node) is ir.OverrideRef:
            return code.ids[operands[0]] if operands else self.value(code, node.override)
        return _OPERATIONS[type(node)](code, node, handle)
