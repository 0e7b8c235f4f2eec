"""The state of the function that is being written."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial

from .. import ir
from ..enums import Decoration, GLSLstd450, Op
from ..ir._validation.body import describe_position
from ..module import Id
from ._access import Place, Root
from ._code import Blocks, Code
from ._context import Context
from ._types import EXPLICIT, Memo

_CONTRACTIBLE = frozenset(
    {Op.FNegate, Op.FAdd, Op.FSub, Op.FMul, Op.FDiv, Op.FRem, Op.FMod, Op.Dot, Op.OuterProduct}
    | {Op.VectorTimesScalar, Op.VectorTimesMatrix, Op.MatrixTimesScalar, Op.MatrixTimesVector, Op.MatrixTimesMatrix}
)


@dataclass(frozen=True, slots=True)
class Keys:
    """Makes the name keys of one function or entry point."""

    argument: Callable[[int], ir.NameKey]
    local: Callable[[ir.Handle[ir.LocalVariable]], ir.NameKey]
    oob_local: Callable[[ir.Type], ir.NameKey]

    @classmethod
    def of_function(cls, handle: ir.Handle[ir.Function]) -> Keys:
        key = ir.NameKey
        return cls(*(partial(kind, handle) for kind in (key.FunctionArgument, key.FunctionLocal, key.FunctionOobLocal)))

    @classmethod
    def of_entry_point(cls, index: int) -> Keys:
        key = ir.NameKey
        variants = key.EntryPointArgument, key.EntryPointLocal, key.EntryPointOobLocal
        return cls(*(partial(variant, index) for variant in variants))


@dataclass(slots=True)
class Jump:
    """Where Break or Continue goes."""

    label: Id
    is_taken: bool = False


class FunctionCode(Blocks):
    """An expression that has been written is in `ids` if it is a value, and in `places` if it is a pointer or handle.

    A device address can be in both. `spilled` has the parts of values that were put in a variable to be indexed.
    """

    def __init__(self, context: Context, info: ir.FunctionInfo, keys: Keys) -> None:
        super().__init__(context, info.function.expressions.values, info.types)
        if info.function.precise or info.function.precise_expressions:
            self.emit = self._emit_precisely
        self.info = info
        self.keys = keys
        self.policies = context.options.bounds_check_policies
        self.places: dict[int, Place] = Memo(self._behind_address)
        self.spilled: dict[int, Place] = {}
        self.spill_variables: dict[int, Id] = {}
        self.subgroup_uniform: set[int] = set()
        """The expressions that are known to be the same throughout a subgroup."""
        self.oob_locals: dict[ir.Type, list[Id]] = {}
        self.arguments: list[Id | Place] = []
        self.locals: list[Place] = []
        self.named: dict[int, str] = dict(info.function.named_expressions.items())
        self.break_to: Jump | None = None
        self.continue_to: Jump | None = None
        self.in_continuing = False
        self.current: ir.Statement | int | None = None
        self.source_line: ir.SourceLine | None = None

    def _emit_precisely(self, opcode: Op, *operands: object) -> Id:
        result: Id = self.builder.emit(opcode, *operands)
        if self.current in self.info.function.precise_expressions:
            may_fuse = opcode in _CONTRACTIBLE or opcode is Op.ExtInst
        else:
            is_fma = opcode is Op.ExtInst and operands[2] is GLSLstd450.Fma
            may_fuse = self.info.function.precise and (is_fma or opcode in _CONTRACTIBLE)
        if may_fuse:
            self.builder.decorate(result, Decoration.NoContraction)
        return result

    def release(self) -> None:
        """Let go of everything. Its tables refer back to it, so they would wait for the garbage collector."""
        vars(self).clear()

    def position(self) -> str:
        """Where in the function the writer is, for an error."""
        return describe_position(self.info.function, self.current, self.source_line)

    def leave(self, value: Id | None) -> None:
        """Return."""
        self.end(Op.Return) if value is None else self.end(Op.ReturnValue, value)

    def _behind_address(self, pointer: int) -> Place:
        ty = self.types[pointer]
        assert isinstance(ty, ir.Pointer)
        return Root(self.ids[pointer], ty.base, ty.space, self.policies.buffer, EXPLICIT), ()

    def local_place(self, variable: Id, ty: ir.Type, tracker: Id | None = None) -> Place:
        return Root(variable, ty, ir.AddressSpace.Function, self.policies.index, tracker=tracker), ()

    def optional(self, handle: int | None) -> Id | None:
        return None if handle is None else self.ids[handle]

    def is_needed_as_value(self, handle: int) -> bool:
        """Whether anything uses it other than to index it or to reach the memory behind it."""
        return self.info.use_counts[handle] > self._uses_as_place[handle]

    def used_members(self, handle: int) -> set[int] | None:
        """The members that are taken from a struct, or None if something needs all of it."""
        return None if handle in self.named or self.is_needed_as_value(handle) else self._taken_members[handle]

    @cached_property
    def _taken_members(self) -> defaultdict[int, set[int]]:
        taken = defaultdict[int, set[int]](set)
        for node in self.nodes:
            if type(node) is ir.AccessIndex:
                taken[node.base].add(node.index)
        return taken

    @cached_property
    def _uses_as_place(self) -> Counter[int | None]:
        users: list[object] = []
        for statement in ir.walk(self.info.function.body):
            users += self.nodes[statement.start : statement.stop] if type(statement) is ir.Emit else [statement]
        return Counter(getattr(user, "base", getattr(user, "pointer", None)) for user in users)

    @cached_property
    def override_code(self) -> Code:
        return self.context.overrides.function_code()
