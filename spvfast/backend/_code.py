"""Instructions with IR types for result types, and the blocks that they go in."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from typing import TYPE_CHECKING, Any

from .. import ir
from ..enums import FunctionControl, GLSLstd450, LoopControl, Op, SelectionControl, StorageClass
from ..module import Id
from ._types import MAX_UNROLLED, VARYING

if TYPE_CHECKING:
    from ._context import Context

_RESIZES = {ir.ScalarKind.Sint: Op.SConvert, ir.ScalarKind.Uint: Op.UConvert, ir.ScalarKind.Float: Op.FConvert}


def with_scalar(ty: ir.Type, scalar: ir.Scalar) -> ir.Type:
    """The scalar or vector of the same shape as `ty`."""
    return ir.shaped(scalar, ir.component_count(ty))


def sole_scalar(ty: ir.Type) -> ir.Scalar:
    """The scalar of a type that is known to have just one."""
    (scalar,) = ty.scalars
    return scalar


class Code:
    """Straight-line code over an arena of expressions. `ids` holds the values of those written so far."""

    def __init__(self, context: Context, nodes: Sequence[ir.Expression] = (), types: Sequence[ir.Type] = ()) -> None:
        self.context = context
        self.builder = context.builder
        self.emit: Callable[..., Id] = context.builder.emit
        self.type_ids = context.types.plain
        self.constant: Callable[[ir.Type, Any], Id] = context.constants.literal
        self.u32 = context.constants.u32
        self.require = context.target.require
        self.nodes = nodes
        self.types: Sequence[ir.Type] = types
        self.ids: dict[int, Id] = {}

    def op(self, opcode: Op, ty: ir.Type, *operands: object) -> Id:
        return self.emit(opcode, self.type_ids[ty], *operands)

    def glsl(self, instruction: GLSLstd450, ty: ir.Type, *operands: Id) -> Id:
        return self.op(Op.ExtInst, ty, self.context.glsl, instruction, *operands)

    def bitcast(self, ty: ir.Type, value: Id) -> Id:
        return value if self.builder.type_of(value) == self.type_ids[ty] else self.op(Op.Bitcast, ty, value)

    def widen(self, ty: ir.Type, narrow: Id) -> Id:
        """The plain value for a scalar or vector of a widened type, which a load or a conversion has just given."""
        value = self.op(_RESIZES[sole_scalar(ty).kind], ty, narrow)
        self.context.types.narrow_values[value] = narrow
        return value

    def narrow(self, ty: ir.Type, value: Id) -> Id:
        """A wider value of the same kind, converted to the real width of the widened type `ty`."""
        types = self.context.types
        narrow_type, known = types.id(ty, VARYING), types.narrow_values.get(value)
        if known and self.builder.type_of(known) == narrow_type:
            return known
        return self.emit(_RESIZES[sole_scalar(ty).kind], narrow_type, value)

    def splat(self, ty: ir.Type, scalar: Id) -> Id:
        return self.op(Op.CompositeConstruct, ty, *[scalar] * ty.size) if isinstance(ty, ir.Vector) else scalar

    def split(self, ty: ir.Type, value: Id) -> list[Id]:
        """The parts of a composite of known length."""
        count = ir.part_count(ty) or 0
        return [self.op(Op.CompositeExtract, ir.part_type(ty, index), value, index) for index in range(count)]

    def both(self, first: Id | None, second: Id | None) -> Id | None:
        """The conjunction of two conditions, of which None always holds."""
        return first or second if first is None or second is None else self.op(Op.LogicalAnd, ir.bool_, first, second)

    def select(self, ty: ir.Type, condition: Id, accept: Id, reject: Id) -> Id:
        """Choose a whole scalar or vector by one bool."""
        if isinstance(ty, ir.Vector) and self.context.target.version < (1, 4):
            condition = self.splat(with_scalar(ty, ir.bool_), condition)
        return self.op(Op.Select, ty, condition, accept, reject)

    def or_zero(self, ty: ir.Type, condition: Id | None, value: Id) -> Id:
        """A scalar or vector if the condition holds, and otherwise zero."""
        return value if condition is None else self.select(ty, condition, value, self.context.constants.null(ty))

    def literal(self, handle: int) -> Any:
        """The value of an expression that is a constant, or None."""
        node = self.nodes[handle]
        if type(node) is ir.Literal:
            return node.value
        return self.context.module.constants[node.constant].value.value if type(node) is ir.ConstantRef else None


class Blocks(Code):
    """The code of one function. `is_open` is false where nothing can run, after a jump."""

    is_open = False
    line: tuple[Id, int, int] | None = None

    def begin_function(self, function: Id, result: Id, parameter_types: Sequence[Id]) -> list[Id]:
        """Write the header and open the first block. Returns the parameters."""
        builder = self.builder
        builder.function(result, FunctionControl.NONE, builder.type_function(result, *parameter_types), id=function)
        parameters = [builder.function_parameter(ty) for ty in parameter_types]
        self.start(builder.new_id())
        return parameters

    def start(self, label: Id) -> None:
        self.builder.label(id=label)
        self.label, self.is_open = label, True
        if self.line:
            self.builder.line(*self.line)

    def end(self, terminator: Op, *operands: object) -> None:
        self.emit(terminator, *operands)
        self.is_open = False

    def branch(self, label: Id) -> bool:
        """Go on to `label`, if control gets this far, and say whether it does."""
        was_open = self.is_open
        if was_open:
            self.end(Op.Branch, label)
        return was_open

    def fork(self, condition: Id, accept: Id, reject: Id, merge: Id) -> None:
        self.builder.selection_merge(merge, SelectionControl.NONE)
        self.end(Op.BranchConditional, condition, accept, reject)

    @contextmanager
    def only_if(self, condition: Id | None) -> Iterator[None]:
        if condition is None:
            yield
            return
        body, merge = self.builder.new_id(), self.builder.new_id()
        self.fork(condition, body, merge, merge)
        self.start(body)
        yield
        self.branch(merge)
        self.start(merge)

    def choose(self, ty: ir.Type, condition: Id, accept: Callable[[], Id], reject: Id) -> Id:
        """What `accept` computes, which runs only if the condition holds, or else `reject`."""
        before = self.label
        with self.only_if(condition):
            accepted = accept(), self.label
        return self.op(Op.Phi, ty, accepted, (reject, before))

    def guarded(self, ty: ir.Type, condition: Id | None, read: Callable[[], Id]) -> Id:
        """What `read` gives if the condition holds, and otherwise zero."""
        return read() if condition is None else self.choose(ty, condition, read, self.zero(ty))

    def begin_loop(self, merge: Id, continuing: Id) -> Id:
        """Write a loop's header, open the block after it, and return the header's label."""
        header, first = self.builder.new_id(), self.builder.new_id()
        self.branch(header)
        self.start(header)
        self.builder.loop_merge(merge, continuing, LoopControl.NONE)
        self.branch(first)
        self.start(first)
        return header

    def break_if(self, condition: Id, merge: Id) -> None:
        rest = self.builder.new_id()
        self.end(Op.BranchConditional, condition, merge, rest)
        self.start(rest)

    def each_index(self, array: ir.Array) -> AbstractContextManager[Id]:
        """A loop over the indices of an array that has a size."""
        assert array.size is not None
        return self.counting(self.u32[0], self.context.types.length(array.size), self.u32[1])

    @contextmanager
    def counting(self, start: Id, stop: Id, step: Id) -> Iterator[Id]:
        """A loop over a range of u32."""
        counter, merge, continuing = self.variable(ir.u32), self.builder.new_id(), self.builder.new_id()
        self.builder.store(counter, start)
        header = self.begin_loop(merge, continuing)
        index = self.op(Op.Load, ir.u32, counter)
        self.break_if(self.op(Op.UGreaterThanEqual, ir.bool_, index, stop), merge)
        yield index
        self.branch(continuing)
        self.start(continuing)
        self.builder.store(counter, self.op(Op.IAdd, ir.u32, index, step))
        self.branch(header)
        self.start(merge)

    def variable(self, ty: ir.Type, initializer: Id | None = None) -> Id:
        """A new variable of this function."""
        return self.context.variable(StorageClass.Function, ty, initializer)

    def element(self, variable: Id, array: ir.Array, index: Id) -> Id:
        """A pointer into an array that is a variable of this function."""
        return self.builder.access_chain(self.context.types.pointer(StorageClass.Function, array.base), variable, index)

    def zero(self, ty: ir.Type) -> Id:
        """The zero of any type. One that holds a device address takes code."""
        if not self.context.types.holds_address[ty]:
            return self.context.constants.null(ty)
        if isinstance(ty, ir.Struct):
            zeros = {member: self.zero(member) for member in dict.fromkeys(member.ty for member in ty.members)}
            return self.op(Op.CompositeConstruct, ty, *(zeros[member.ty] for member in ty.members))
        if not isinstance(ty, ir.Array):
            return self.op(Op.Bitcast, ty, self.zero(ir.vec2u))
        element = self.zero(ty.base)
        if isinstance(ty.size, int) and ty.size <= MAX_UNROLLED:
            return self.op(Op.CompositeConstruct, ty, *[element] * ty.size)
        array = self.variable(ty)
        with self.each_index(ty) as index:
            self.builder.store(self.element(array, ty, index), element)
        return self.op(Op.Load, ty, array)
