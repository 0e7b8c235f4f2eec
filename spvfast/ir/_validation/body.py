"""Validation of one function: scopes, control flow, and what it does to which variable."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NoReturn

from spvfast.errors import LimitError, ValidationError

from .._inference.images import image_of
from .._inference.operators import expect, expect_instance
from .._inference.typifier import ExpressionError, Typifier
from .._nodes import expressions as e
from .._nodes import statements as s
from .._nodes.arena import Handle
from .._nodes.bindings import WORKGROUP_STAGES, ShaderStage
from .._nodes.enums import AddressSpace, AtomicFunction, Barrier, ImageClass, StorageAccess
from .._nodes.expressions import ALWAYS_AVAILABLE, Binary, Load, Operand, Result
from .._nodes.layout import is_device_address
from .._nodes.limits import MAX_CASES, MAX_NESTING
from .._nodes.literals import INTEGER_RANGES
from .._nodes.module import Function, GlobalVariable, Module
from .._nodes.types import Pointer, Type, bool_, i32, require, u32
from .._nodes.walk import OPERAND_READERS, chain_root, find_nodes, walk
from .analysis import RAY_QUERY_READS, FunctionInfo, Use
from .statement_rules import STATEMENT_RULES, writable

# Plain ints, because each operator of an IntFlag costs a microsecond.
_READ, _WRITE, _QUERY, _ATOMIC = int(Use.READ), int(Use.WRITE), int(Use.QUERY), int(Use.ATOMIC)
_ROOTS: frozenset[type] = frozenset({e.GlobalRef, e.ArgumentRef})
_LOADS: frozenset[type] = frozenset({Load})
_STAGES = tuple(ShaderStage)
_FRAGMENT = (ShaderStage.Fragment,)
_RAY_QUERY_STEPS = (
    s.RayQueryProceed,
    s.RayQueryGenerateIntersection,
    s.RayQueryConfirmIntersection,
    s.RayQueryTerminate,
)
_OPTIONAL_RESULTS = (s.AtomicOperation, s.ImageAtomic)

_Scope = list[slice]
"""The expressions that a block has brought into scope."""


@dataclass(slots=True)
class _Loop:
    scope: _Scope
    dominating: int | None = None
    """How much of ``scope`` there was at the first point from which the rest of the body can be skipped."""

    def may_skip_rest(self) -> None:
        if self.dominating is None:
            self.dominating = len(self.scope)


def describe_position(function: Function, current: object, line: s.SourceLine | None) -> str:
    """What follows a function's name in an error about ``current``: an expression's index, a statement or None."""
    where = ""
    if isinstance(current, int):
        where = f", expression {current} ({type(function.expressions[current]).__name__})"
    elif current is not None:
        where = f", {type(current).__name__} statement"
    return where + (f" at {line}" if line else "")


def check_cases(selector: Type, cases: tuple[s.SwitchCase, ...]) -> None:
    """Check the selector and the labels of a switch."""
    expect("the selector", selector, i32, u32)
    if len(cases) > MAX_CASES:
        raise LimitError(f"the switch has {len(cases)} cases; the limit is {MAX_CASES}")
    seen: set[int | None] = set()
    for case in cases:
        expect_instance("a case", case, s.SwitchCase)
        if case.value is not None and not (type(case.value) is int and case.value in INTEGER_RANGES[selector]):
            raise ValidationError(f"the case {case.value!r} is not a value of the selector's type, {selector}")
        if case.value in seen:
            raise ValidationError(f"the case {'default' if case.value is None else case.value} appears twice")
        seen.add(case.value)
    require(None in seen, "the switch has no default case")
    require(not cases[-1].fall_through, "the last case has no case to fall through to")


class BodyValidator:
    """Checks a function, given what is known about the functions that it may call."""

    def __init__(self, module: Module, function: Function, earlier: list[FunctionInfo]) -> None:
        self._module = module
        self._function = function
        self._earlier = earlier
        self._line: s.SourceLine | None = None
        self._current: s.Statement | int | None = None
        self._depth = 0
        self._loop: _Loop | None = None
        self._can_break = self._in_continuing = False
        self._uses: dict[int, int] = {}

    @property
    def place(self) -> str:
        """Where in the function the last check was made."""
        return describe_position(self._function, self._current, self._line)

    def run(self) -> FunctionInfo:
        """Check the body and return the facts found."""
        function = self._function
        try:
            self._typifier = Typifier(self._module, function)
        except ExpressionError as error:
            self._locate(error.index)
            raise ValidationError(error.rule) from None
        self._nodes, self._handles = function.expressions.values, function.expressions.handles
        # An entry is the expression's own handle while it is in scope, so one `is` also rejects a foreign handle.
        self._always: list[Operand | None] = [None] * len(self._nodes)
        for index in find_nodes(self._nodes, ALWAYS_AVAILABLE):
            self._always[index] = self._handles[index]
        self._live = self._always.copy()
        self._computed = [False] * len(self._nodes)
        self._info = FunctionInfo(self._module, function, self._typifier.types, [0] * len(self._nodes))
        self._block(function.body)
        self._current = self._line = None
        self._summarize()
        return self._info

    def _locate(self, index: int) -> None:
        self._current = index
        for statement in walk(self._function.body):
            if isinstance(statement, s.SourceLine):
                self._line = statement
            elif isinstance(statement, s.Emit) and index in range(statement.start, statement.stop):
                return
        self._line = None

    def _summarize(self) -> None:
        info, variables = self._info, self._module.global_variables
        self._mark_loads()
        info.argument_uses = [Use.NONE] * len(self._function.arguments)
        for index in find_nodes(self._nodes, _ROOTS):
            node = self._nodes[index]
            if type(node) is e.GlobalRef:
                use = Use(self._uses.get(id(node), 0) or _QUERY)
                info.global_uses[node.variable] = info.global_uses.get(node.variable, Use.NONE) | use
                self._check_global_use(index, variables[node.variable], use)
            elif type(node) is e.ArgumentRef:
                info.argument_uses[node.index] |= self._uses.get(id(node), 0)
        for handle in info.callees:
            info.barred_stages = self._earlier[handle].barred_stages | info.barred_stages
        info._inherit_global_uses(self._earlier)

    def _check_global_use(self, index: int, variable: GlobalVariable, use: Use) -> None:
        if variable.access != StorageAccess.READ_WRITE:
            what = f"the {'image' if variable.space is AddressSpace.Handle else 'buffer'} {variable.name!r}"
            for done, verb, needed in (
                (Use.READ, "read", StorageAccess.LOAD),
                (Use.WRITE, "written", StorageAccess.STORE),
            ):
                if done in use and not variable.access & needed:
                    self._current = index
                    raise ValidationError(f"{what} is {verb}, which needs StorageAccess.{needed.name}")
        if variable.space is AddressSpace.WorkGroup:
            self._only_in(WORKGROUP_STAGES, f"the workgroup variable {variable.name!r}")

    def _mark_loads(self) -> None:
        """A load that nothing uses is not written, so it is no read."""
        nodes: list[Any] = self._nodes
        counts, named = self._info.use_counts, self._function.named_expressions
        pointers = {nodes[index].pointer for index in find_nodes(nodes, _LOADS) if counts[index] or index in named}
        for root in {id(chain_root(nodes, pointer)) for pointer in pointers}:
            self._uses[root] = self._uses.get(root, 0) | _READ

    def _only_in(self, stages: tuple[ShaderStage, ...], what: str) -> None:
        barred = self._info.barred_stages
        if others := [stage for stage in _STAGES if stage not in stages and stage not in barred]:
            allowed = " or ".join(f"the {stage.name.lower()} stage" for stage in stages)
            reason = f"{what} (function {self._function.name!r}{self.place}) is only for {allowed}"
            barred.update(dict.fromkeys(others, reason))

    def _mark(self, handle: Operand, use: int) -> None:
        root = id(chain_root(self._nodes, handle))
        self._uses[root] = self._uses.get(root, 0) | use

    def _use(self, handles: tuple[Operand, ...]) -> None:
        live = self._live
        for handle in handles:
            if type(handle) is not Handle or handle >= len(live) or live[handle] is not handle:
                self._out_of_scope(handle)
            self._info.use_counts[handle] += 1

    def _out_of_scope(self, handle: Operand) -> NoReturn:
        if not self._function.expressions.owns(handle):
            raise ValidationError(f"the operand {handle!r} is not the handle of an expression of this function")
        if not self._computed[handle]:
            reason = "no Emit or statement has computed it yet"
        elif self._in_continuing:
            reason = "its block has ended, or a Continue can skip it; pass it through a local"
        else:
            reason = "its block has ended; pass it through a local"
        raise ValidationError(f"expression {handle} ({type(self._nodes[handle]).__name__}) is out of scope: {reason}")

    def _block(self, body: tuple[s.Statement, ...]) -> bool:
        """Check a block, and say whether it surely ends in a jump."""
        scope: _Scope = []
        jumps = self._statements(body, scope)
        if self._depth:
            self._close(scope)
        return jumps

    def _close(self, scope: _Scope) -> None:
        for span in scope:
            self._live[span] = self._always[span]

    def _statements(self, body: tuple[s.Statement, ...], scope: _Scope) -> bool:
        expect_instance("a block", body, tuple)
        if self._depth > MAX_NESTING:
            raise LimitError(f"blocks are nested more than {MAX_NESTING} deep, which is the limit")
        self._depth += 1
        jumps = False
        for statement in body:
            self._current = statement
            check = _CHECKS.get(type(statement))
            if check is None:
                raise ValidationError(f"{statement!r} is not a statement")
            if check(self, statement, scope):
                jumps = True
                if self._loop and self._loop.scope is scope:
                    self._loop.may_skip_rest()
        self._depth -= 1
        return jumps

    def _emit(self, emit: s.Emit, scope: _Scope) -> None:
        nodes, handles, live, computed = self._nodes, self._handles, self._live, self._computed
        counts = self._info.use_counts
        if not (
            isinstance(emit.start, int) and isinstance(emit.stop, int) and 0 <= emit.start <= emit.stop <= len(nodes)
        ):
            raise ValidationError(f"{emit} is not a range within the function's {len(nodes)} expressions")
        # The two commonest nodes are checked in line; if anything is amiss, the general case finds what.
        index = emit.start
        try:
            for index in range(emit.start, emit.stop):
                node: Any = nodes[index]
                kind = type(node)
                if kind is Binary and live[a := node.left] is a and live[b := node.right] is b and not computed[index]:
                    counts[a] += 1
                    counts[b] += 1
                elif kind is Load and live[a := node.pointer] is a and not computed[index]:
                    counts[a] += 1
                elif kind in ALWAYS_AVAILABLE:
                    continue
                elif computed[index] or kind is Result:
                    raise ValidationError("a Result cannot be emitted" if kind is Result else "it is emitted twice")
                else:
                    for operand in OPERAND_READERS[kind](node):
                        if live[operand] is not operand:
                            self._out_of_scope(operand)
                        counts[operand] += 1
                    if kind in _EFFECTS:
                        self._current = index
                        _EFFECTS[kind](self, node)
                computed[index] = True
                live[index] = handles[index]
        except ValidationError:
            self._current = index
            raise
        scope.append(slice(emit.start, emit.stop))

    def _simple(self, statement: Any, scope: _Scope) -> None:
        kind = type(statement)
        operands = OPERAND_READERS[kind](statement)
        if type(operands) is not tuple:
            raise ValidationError(f"its arguments are {operands!r}; they must be a tuple")
        self._use(operands)
        ty = STATEMENT_RULES[kind](self._typifier, statement)
        if kind in _EFFECTS:
            _EFFECTS[kind](self, statement)
        result = getattr(statement, "result", None)
        if result is not None:
            self._define(result, ty, scope)
        elif ty is not None and kind not in _OPTIONAL_RESULTS:
            raise ValidationError(f"it gives {ty}, so it needs a result")

    def _store(self, store: s.Store, scope: _Scope) -> None:
        """What ``_simple`` would do, for the commonest statement."""
        pointer, types = store.pointer, self._info.types
        self._use((pointer, store.value))
        # A whole local is no part of what the function is seen to use, so only its type matters.
        if type(self._nodes[pointer]) is not e.LocalRef or types[pointer].base is not types[store.value]:  # type: ignore[attr-defined]
            STATEMENT_RULES[s.Store](self._typifier, store)
            self._mark(pointer, _WRITE)

    def _define(self, result: Operand, ty: Type | None, scope: _Scope) -> None:
        if not (self._function.expressions.owns(result) and type(self._nodes[result]) is Result):
            raise ValidationError(f"the result {result!r} is not the handle of a Result of this function")
        if ty is None:
            raise ValidationError("it gives no value, so it cannot have a result")
        require(not self._computed[result], "its result already belongs to another statement")
        expect("the result", self._info.types[result], ty)
        self._computed[result] = True
        self._live[result] = result
        scope.append(slice(result, result + 1))

    def _condition(self, handle: Operand) -> None:
        self._use((handle,))
        expect("the condition", self._info.types[handle], bool_)

    def _if(self, statement: s.If, scope: _Scope) -> bool:
        self._condition(statement.condition)
        return self._block(statement.accept) & self._block(statement.reject)

    def _switch(self, statement: s.Switch, scope: _Scope) -> None:
        self._use((statement.selector,))
        expect_instance("the cases", statement.cases, tuple)
        check_cases(self._info.types[statement.selector], statement.cases)
        outer, self._can_break = self._can_break, True
        for case in statement.cases:
            self._block(case.body)
        self._can_break = outer

    def _loop_statement(self, statement: s.Loop, scope: _Scope) -> None:
        outer = self._loop, self._can_break, self._in_continuing
        self._loop = loop = _Loop([])
        self._can_break = True
        self._statements(statement.body, loop.scope)
        loop.may_skip_rest()
        self._close(loop.scope[loop.dominating :])
        self._loop, self._can_break, self._in_continuing = None, False, True
        self._statements(statement.continuing, loop.scope)
        if statement.break_if is not None:
            self._current = statement
            self._condition(statement.break_if)
        self._close(loop.scope)
        self._loop, self._can_break, self._in_continuing = outer

    def _break(self, statement: s.Break, scope: _Scope) -> bool:
        require(self._can_break, "it must be in a switch, or in the body of a loop and not its continuing block")
        return True

    def _continue(self, statement: s.Continue, scope: _Scope) -> bool:
        if self._loop is None:
            raise ValidationError("it must be in the body of a loop, and not its continuing block")
        self._loop.may_skip_rest()
        return True

    def _leave(self, statement: s.Return | s.Kill, scope: _Scope) -> bool:
        require(not self._in_continuing, "it cannot be in the continuing block of a loop")
        if isinstance(statement, s.Kill):
            self._only_in(_FRAGMENT, "Kill")
        else:
            self._use(OPERAND_READERS[s.Return](statement))
            found = None if statement.value is None else self._info.types[statement.value]
            check_return(found, self._function.result.ty if self._function.result else None)
        return True

    def _call(self, call: s.Call) -> None:
        if call.function >= len(self._earlier):
            name = self._module.functions[call.function].name
            raise ValidationError(f"{name!r} does not come before its caller; there can be no recursion")
        self._info.callees[call.function] = None
        roots: dict[e.Expression, tuple[int, Use]] = {}
        for index, use in enumerate(self._earlier[call.function].argument_uses):
            handle = call.arguments[index]
            ty = self._info.types[handle]
            self._mark(handle, int(use))
            if type(ty) is not Pointer or is_device_address(ty):
                continue
            if Use.WRITE in use:
                writable(self._typifier, handle)
            first, first_use = roots.setdefault(chain_root(self._nodes, handle), (index, use))
            if first != index and Use.WRITE in use | first_use:
                callee = self._module.functions[call.function].name
                raise ValidationError(
                    f"arguments {first} and {index} of {repr(callee) if callee else f'function {call.function}'} point "
                    "into the same variable and one is written; they must not alias, so copy one to a local"
                )

    def _barrier(self, barrier: s.ControlBarrier | s.MemoryBarrier) -> None:
        elsewhere = Barrier.SUB_GROUP | (Barrier.STORAGE if isinstance(barrier, s.MemoryBarrier) else 0)
        if not barrier.flags & elsewhere:
            self._only_in(WORKGROUP_STAGES, "a workgroup barrier")

    def _atomic(self, place: Operand, fun: AtomicFunction) -> None:
        reads, writes = fun is not AtomicFunction.Store, fun is not AtomicFunction.Load
        self._mark(place, _ATOMIC | _READ * reads | _WRITE * writes)

    def _sample(self, node: e.ImageSample | e.ImageQueryLod) -> None:
        self._mark(node.image, _READ)
        if node.sampler is not None:
            self._mark(node.sampler, _READ)
        if isinstance(node, e.ImageQueryLod):
            self._only_in(_FRAGMENT, "a level-of-detail query")
        elif node.level is None and node.ddx is None and node.gather is None and not node.clamp_to_edge:
            self._only_in(_FRAGMENT, "sampling without a level or gradients")

    def _image_load(self, node: e.ImageLoad) -> None:
        self._mark(node.image, _READ)
        if image_of(self._info.types[node.image]).image_class is ImageClass.Subpass:
            self._only_in(_FRAGMENT, "a subpass input")

    def _cooperate(self, pointer: Operand | None = None, use: int = 0) -> None:
        self._only_in((ShaderStage.Compute,), "a cooperative matrix")
        if pointer is not None:
            self._mark(pointer, use)

    def _start_ray(self, node: s.RayQueryInitialize) -> None:
        self._mark(node.query, _WRITE)
        self._mark(node.acceleration_structure, _READ)

    def _source_line(self, line: s.SourceLine) -> None:
        self._line = line


def check_return(found: Type | None, needed: Type | None) -> None:
    """Check the type returned against the function's; None is no value."""
    if found is not needed:
        raise ValidationError(f"it returns {found or 'nothing'}, but the function's result is {needed or 'nothing'}")


_V = BodyValidator
_CHECKS: dict[type, Callable[[BodyValidator, Any, _Scope], bool | None]] = {
    **dict.fromkeys(STATEMENT_RULES, _V._simple),
    s.Emit: _V._emit,
    s.Store: _V._store,
    s.Block: lambda validator, block, scope: validator._block(block.body),
    s.If: _V._if,
    s.Switch: _V._switch,
    s.Loop: _V._loop_statement,
    s.Break: _V._break,
    s.Continue: _V._continue,
    s.Return: _V._leave,
    s.Kill: _V._leave,
}
_EFFECTS: dict[type, Callable[[BodyValidator, Any], None]] = {
    e.ArrayLength: lambda v, node: v._mark(node.pointer, _QUERY),
    e.Derivative: lambda v, node: v._only_in(_FRAGMENT, "a derivative"),
    e.IsHelperInvocation: lambda v, node: v._only_in(_FRAGMENT, "IsHelperInvocation"),
    e.ImageSample: _V._sample,
    e.ImageQueryLod: _V._sample,
    e.ImageLoad: _V._image_load,
    e.ImageQuery: lambda v, node: v._mark(node.image, _QUERY),
    e.CooperativeLoad: lambda v, node: v._cooperate(node.pointer, _READ),
    e.CooperativeMultiplyAdd: lambda v, node: v._cooperate(),
    **dict.fromkeys(RAY_QUERY_READS, lambda v, node: v._mark(node.query, _READ)),
    **dict.fromkeys(_RAY_QUERY_STEPS, lambda v, node: v._mark(node.query, _READ | _WRITE)),
    s.RayQueryInitialize: _V._start_ray,
    s.SourceLine: _V._source_line,
    s.Call: _V._call,
    s.ControlBarrier: _V._barrier,
    s.MemoryBarrier: _V._barrier,
    s.AtomicOperation: lambda v, node: v._atomic(node.pointer, node.fun),
    s.ImageStore: lambda v, node: v._mark(node.image, _WRITE),
    s.ImageAtomic: lambda v, node: v._atomic(node.image, node.fun),
    s.WorkGroupUniformLoad: lambda v, node: v._mark(node.pointer, _READ),
    s.CooperativeStore: lambda v, node: v._cooperate(node.pointer, _WRITE),
    s.Demote: lambda v, node: v._only_in(_FRAGMENT, "Demote"),
}
