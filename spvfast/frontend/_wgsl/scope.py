"""What has been declared at module scope so far, and the overrides that are derived on the way."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple, TypeAlias

from ... import ir
from ...errors import UnsupportedError, ValidationError
from ...ir._inference.folding import fold
from ...ir._validation.module import OVERRIDE_NODES
from .code import Code
from .source import Source
from .types import Declared
from .values import Constant, Value


class Global(NamedTuple):
    """A variable or an override. ``ty`` is that of ``node``: for a variable in memory, a pointer."""

    node: ir.GlobalRef | ir.OverrideRef
    ty: ir.Type
    is_writable: bool = False


class UserFunction(NamedTuple):
    """A function, or without a handle an entry point."""

    handle: ir.Handle[ir.Function] | None
    parameters: Sequence[tuple[str, Declared]]
    must_use: bool


Meaning: TypeAlias = Value | Global | UserFunction | Declared


@dataclass
class ModuleScope:
    source: Source
    module: ir.Module
    enabled: set[str]
    names: dict[str, Meaning] = field(default_factory=dict)
    literals: dict[str, Constant] = field(default_factory=dict)
    alignments: dict[ir.Type, int] = field(default_factory=dict)
    """That of each struct, which ``@align`` on a member can raise past the IR's."""
    _defaults: dict[ir.Operand | None, ir.Literal | None] = field(default_factory=dict)
    """What each global expression comes to if no override is given a value."""

    def need(self, extension: str, feature: str) -> None:
        if extension not in self.enabled:
            raise ValidationError(f"{feature} needs `enable {extension};` at the top of the text")

    def add_override(self, override: ir.Override) -> ir.OverrideRef:
        return ir.OverrideRef(self.module.overrides.append(override))

    def global_expression(self, code: Code, value: Value, role: str) -> ir.Operand:
        """Copy an override-expression from ``code``, where it was read like any other, to the module."""
        root = code.handle(value)
        needed, stack = {root}, [root]
        while stack:
            new = set(ir.operands(code.nodes[stack.pop()])) - needed
            needed |= new
            stack += new
        leaves = {type(code.nodes[handle]) for handle in needed if not ir.operands(code.nodes[handle])}
        if not leaves <= {ir.Literal, ir.ZeroValue, ir.ConstantRef, ir.OverrideRef}:
            raise ValidationError(f"{role} can use only constants and overrides")
        copies: dict[ir.Operand, ir.Operand] = {}
        for handle in sorted(needed):
            node, ty = code.typifier.constant(handle) or code.nodes[handle], code.types[handle]
            if not (isinstance(ty, ir.Scalar) and isinstance(node, OVERRIDE_NODES)):
                raise UnsupportedError(f"{role} computes with {ty}; spvfast derives overrides from scalars only")
            node = ir.map_operands(node, copies.__getitem__)
            copies[handle] = self.module.global_expressions.append(node)
            self._defaults[copies[handle]] = self._default(node, ty)
        return copies[root]

    def _default(self, node: ir.Expression, ty: ir.Type) -> ir.Literal | None:
        if isinstance(node, ir.OverrideRef):
            return self._defaults.get(self.module.overrides[node.override].init)
        return node if isinstance(node, ir.Literal) else fold(node, ty, self._defaults.get)

    def pending(self, code: Code, value: Value, role: str) -> ir.Pending:
        """The length that an override-expression gives."""
        if value.ty not in (ir.i32, ir.u32):
            raise ValidationError(f"{role} is {value}; it must be i32 or u32")
        node = code.nodes[value.handle]
        if isinstance(node, ir.Literal | ir.ConstantRef):
            raise ValidationError(f"{role} can use only constants and overrides; a `let` is neither")
        if not isinstance(node, ir.OverrideRef):
            assert isinstance(value.ty, ir.Scalar)
            node = self.add_override(ir.Override(None, value.ty, init=self.global_expression(code, value, role)))
        default = self._default(node, value.ty)
        return ir.Pending(node.override, max(default.value, 1) if default else 1)
