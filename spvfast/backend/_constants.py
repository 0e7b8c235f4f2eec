"""Constants. The builder makes equal ones one id."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from .. import ir
from ..enums import Op
from ..module import Id
from ._types import Memo

if TYPE_CHECKING:
    from ._context import Context

_CONSTANT = Op.Constant


class Constants:
    def __init__(self, context: Context) -> None:
        self._context = context
        self._builder = context.builder
        self._types = context.types.plain
        self.u32: Memo[int, Id] = Memo(lambda value: self.literal(ir.u32, value))
        self.named: Memo[ir.Handle[ir.Constant], Id] = Memo(self._named)

    def literal(self, ty: ir.Type, value: Any) -> Id:
        """A value in the form that `ir.Literal` holds. One number also fills a vector."""
        builder, type_id = self._builder, self._types[ty]
        if ty is ir.bool_:
            return builder.constant_true(type_id) if value else builder.constant_false(type_id)
        if type(ty) is ir.Scalar:
            scalar: Id = builder.emit(_CONSTANT, type_id, value)
            return scalar
        values = value if isinstance(value, tuple) else [value] * ir.component_count(ty)
        return builder.constant_composite(
            type_id, *(self.literal(ir.part_type(ty, i), v) for i, v in enumerate(values))
        )

    def null(self, ty: ir.Type) -> Id:
        """The zero of a type that holds no device address: SPIR-V has no constant for those."""
        return self._builder.constant_null(self._types[ty])

    def initializer(self, ty: ir.Type, init: ir.Literal | None) -> Id | None:
        """What a variable starts as, or None if only code can make that, or it is no value."""
        if init is not None:
            return self.literal(ty, init.value)
        return None if self._context.types.holds_address[ty] or type(ty) is ir.RayQuery else self.null(ty)

    def _named(self, handle: ir.Handle[ir.Constant]) -> Id:
        constant = self._context.module.constants[handle]
        result = self.literal(constant.ty, constant.value.value)
        self._context.names.give(result, ir.NameKey.Constant(handle))
        return result
