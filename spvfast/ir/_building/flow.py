"""The builder's control flow."""

from __future__ import annotations

import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import TypeAlias

from .._inference.operators import expect
from .._nodes import statements as s
from .._nodes.enums import ScalarKind
from .._nodes.expressions import Literal, LocalRef, Operand, ZeroValue
from .._nodes.module import LocalVariable
from .._nodes.types import Scalar, Type, bool_, i32, plain_int, u32
from .._validation.body import check_cases
from .._validation.module import check_local
from .emitter import Emitter
from .endless import LoopStudy
from .opening import opens_block
from .recorder import Body, OpenIf, ShortCircuit, closed
from .values import Operable, Value, has_type

_Condition: TypeAlias = "Operable | Callable[[], Operable]"


@dataclass(slots=True)
class _OpenLoop:
    continuing: Body = ()
    break_if: Operand | None = None


class FlowMethods:
    """Variables, branches and loops."""

    _emitter: Emitter

    def var(self, initial: Operable | Type, ty: Type | None = None, *, name: str | None = None) -> Value:
        """A local variable, set here to ``initial``, or to zero if that is a type. It lasts to the function's end."""
        emitter = self._emitter
        emitter.current()
        value = None if isinstance(initial, Type) else emitter.value(initial, ty)
        ty = ty or (initial if value is None else value.ty)  # type: ignore[assignment]
        assert ty is not None
        # An init is set when the function starts, which is only the same as here if no branch or loop is open.
        node = None if value is None else value._node
        init = node if isinstance(node, Literal) and len(emitter.blocks) == 1 else None
        variable = LocalVariable(name, ty, init)
        emitter.checked(check_local, variable)
        pointer = emitter.leaf(LocalRef(emitter.function.local_variables.append(variable)))
        if value is not None and init is None:
            emitter.store(pointer, value)
        elif ty.is_constructible and any(block.kind in ("loop", "for_range") for block in emitter.blocks):
            emitter.add(s.Store(pointer, emitter.leaf(ZeroValue(ty))))
        return emitter.place(pointer, emitter.root)

    def _condition(self, condition: Operable) -> Operand:
        emitter = self._emitter
        handle = emitter.operand(condition)
        emitter.checked(expect, "the condition", emitter.types[handle], bool_)
        return handle

    def and_(self, first: _Condition, *others: _Condition) -> Value:
        """Whether all are true. One that is a function is computed only if those before it are true.

        So ``b.and_(i < a.size, lambda: a[i] > 0)`` never reads past the end.
        """
        return self._short_circuit(first, others, goes_on=True)

    def or_(self, first: _Condition, *others: _Condition) -> Value:
        """Whether any is true. One that is a function is computed only if those before it are false."""
        return self._short_circuit(first, others, goes_on=False)

    def _short_circuit(self, first: _Condition, others: tuple[_Condition, ...], *, goes_on: bool) -> Value:
        emitter = self._emitter
        so_far = emitter.wrap_like(self._condition(first() if callable(first) else first))
        for other in others:
            if not callable(other):
                condition = emitter.wrap_like(self._condition(other))
                so_far = so_far & condition if goes_on else so_far | condition
                continue
            test = emitter.handle(so_far if goes_on else ~so_far)
            variable = emitter.leaf(LocalRef(emitter.function.local_variables.append(LocalVariable(None, bool_))))
            emitter.current()
            with emitter.block("if_") as block:
                emitter.add(s.Store(variable, self._condition(other())))
            emitter.add(ShortCircuit((s.Store(variable, emitter.handle(so_far)), s.If(test, block.body()))))
            so_far = emitter.load(variable)
        return so_far

    @opens_block
    def block(self) -> Iterator[None]:
        """A scope of its own."""
        with self._emitter.block("block") as block:
            yield
        self._emitter.add(s.Block(block.body()))

    @opens_block
    def if_(self, condition: Operable) -> Iterator[None]:
        """Run the block if ``condition`` is true."""
        handle = self._condition(condition)
        self._emitter.current()
        with self._emitter.block("if_") as block:
            yield
        self._emitter.add(OpenIf([((), handle, block.body())]))

    def _last_if(self, method: str, *between: type) -> tuple[OpenIf, Body]:
        """The ``if_`` that has just ended, and the statements after it, which are taken out of their block."""
        statements = self._emitter.current().statements
        end = len(statements)
        while end and type(statements[end - 1]) in between:
            end -= 1
        last = statements[end - 1] if end else None
        if not isinstance(last, OpenIf) or last.otherwise is not None:
            self._emitter.fail(f"b.{method} must come straight after b.if_ or b.elif_, with no call or store between")
        prelude = closed(statements[end:])
        del statements[end:]
        return last, prelude

    @opens_block
    def elif_(self, condition: Operable) -> Iterator[None]:
        """Run the block if no earlier arm ran and ``condition``, which is only computed then, is true."""
        handle = self._condition(condition)
        chain, prelude = self._last_if("elif_", s.SourceLine, s.Emit, ShortCircuit)
        with self._emitter.block("elif_", levels=len(chain.arms) + 1) as block:
            yield
        chain.arms.append((prelude, handle, block.body()))

    @opens_block
    def else_(self) -> Iterator[None]:
        """Run the block if no arm of the ``if_`` before it ran."""
        chain, prelude = self._last_if("else_", s.SourceLine)
        with self._emitter.block("else_", levels=len(chain.arms)) as block:
            yield
        chain.otherwise = prelude + block.body()

    @opens_block
    def loop(self) -> Iterator[None]:
        """Repeat the block until ``break_``, ``break_if`` or ``return_``. One that cannot end gives a warning."""
        first = len(self._emitter.nodes)
        with self._loop():
            yield
        self._warn_if_endless(first)

    @contextmanager
    def _loop(self) -> Iterator[None]:
        loop = _OpenLoop()
        self._emitter.current()
        with self._emitter.block("loop", loop) as block:
            yield
        self._emitter.add(s.Loop(block.body(), loop.continuing, loop.break_if))

    def _warn_if_endless(self, first: int) -> None:
        """Look at the loop that has just ended, whose expressions start at the number ``first``."""
        emitter = self._emitter
        loop = emitter.current().statements[-1]
        assert isinstance(loop, s.Loop)
        if LoopStudy(emitter.typifier, loop, first).cannot_end():
            message = (
                f"{emitter.label}: this loop cannot end, since it changes nothing that decides when it stops. "
                "`n = n + 1` only rebinds the Python name; make n with b.var, and write `n += 1` or `n.store(...)`"
            )
            # Between here and the user's `with` are the block's method and Opening.__exit__.
            warnings.warn(message, RuntimeWarning, stacklevel=4)

    @opens_block
    def continuing(self) -> Iterator[None]:
        """The last thing in a ``loop``: what runs between rounds, after ``continue_`` too."""
        body = self._emitter.current()
        if body.kind != "loop" or body.closed_to:
            self._emitter.fail("b.continuing goes once, last and directly in a b.loop")
        with self._emitter.block("continuing", body.construct, levels=0) as block:
            yield
        body.construct.continuing = block.body()
        body.closed_to = "nothing can follow b.continuing in its loop"

    @opens_block
    def while_(self, condition: Callable[[], Operable]) -> Iterator[None]:
        """Repeat the block while ``condition()`` is true: ``with b.while_(lambda: n > 1)``."""
        if not callable(condition):
            self._emitter.fail("b.while_ computes its condition for each round, so give it a function: lambda: ...")
        first = len(self._emitter.nodes)
        with self._loop():
            self.break_if(~self._emitter.wrap(self._condition(condition())))
            yield
        self._warn_if_endless(first)

    @opens_block
    def for_range(
        self, start: Value | int, stop: Value | int | None = None, step: Value | int = 1, *, name: str = "i"
    ) -> Iterator[Value]:
        """Repeat the block for each integer of ``range(start, stop, step)``, whose bounds are computed once.

        The counter has the type of the values among them; with Python ints alone it is u32, or i32 if one is negative.
        A ``step`` that is a value must be positive.
        """
        emitter = self._emitter
        start, stop = (0, start) if stop is None else (start, stop)
        ty = self._counter_type(start, stop, step)
        down = not isinstance(step, Value) and step < 0
        limit, stride = emitter.value(stop, ty), emitter.value(-step if down else step, ty)
        counter = self.var(start, ty, name=name)
        with self._loop():
            body = emitter.current()
            body.kind = "for_range"
            index = counter.load()
            self.break_if(index <= limit if down else index >= limit)
            yield index
            body.kind = "loop"
            with self.continuing():
                counter.store(index - stride if down else index + stride)
                if isinstance(step, Value) or abs(step) != 1:
                    # A step past the limit could wrap around, so look at the distance that was left.
                    unsigned = Scalar(ScalarKind.Uint, ty.width)
                    self.break_if(
                        (index - limit if down else limit - index).astype(unsigned) <= stride.astype(unsigned)
                    )

    def _counter_type(self, start: Value | int, stop: Value | int, step: Value | int) -> Scalar:
        bounds = start, stop, step
        if not all(isinstance(bound, Value) or hasattr(bound, "__index__") for bound in bounds):
            self._emitter.fail(f"b.for_range counts in integers, not {bounds}")
        values = [bound for bound in bounds if isinstance(bound, Value)]
        types = [value.ty for value in values if has_type(value)] or [value.ty for value in values]
        ty = types[0] if types else u32 if min(start, stop) >= 0 else i32
        if not (isinstance(ty, Scalar) and ty.is_integer and all(other is ty for other in types)):
            self._emitter.fail(f"b.for_range counts in one integer type, not {' and '.join(map(str, types))}")
        if not isinstance(step, Value) and step == 0:
            self._emitter.fail("the step of b.for_range is 0")
        return ty

    def _jump(self, statement: s.Statement, method: str, *targets: str) -> None:
        self._emitter.current()
        kinds = (block.kind for block in reversed(self._emitter.blocks))
        if next((kind for kind in kinds if kind in (*targets, "continuing")), None) not in targets:
            self._emitter.fail(f"b.{method} must be in a {' or '.join(targets)}, and not in b.continuing")
        self._emitter.add(statement)

    def break_(self) -> None:
        """Leave the innermost loop or switch."""
        self._jump(s.Break(), "break_", "loop", "for_range", "case")

    def continue_(self) -> None:
        """Go on to the next round of the innermost loop."""
        self._jump(s.Continue(), "continue_", "loop", "for_range")

    def break_if(self, condition: Operable) -> None:
        """Leave the innermost loop or switch if ``condition`` is true. In ``continuing`` it must come last."""
        block = self._emitter.current()
        if block.kind != "continuing" or block.construct is None:
            handle = self._condition(condition)
            with self._emitter.block("if_") as arm:
                self.break_()
            self._emitter.add(OpenIf([((), handle, arm.body())]))
            return
        if block.closed_to:
            self._emitter.fail(block.closed_to)
        block.construct.break_if = self._condition(condition)
        self._emitter.current().closed_to = "nothing can follow b.break_if in b.continuing"

    @opens_block
    def switch(self, selector: Operable) -> Iterator[None]:
        """Choose among the ``case`` and ``default`` blocks within by an i32 or u32. The default may be left out."""
        emitter = self._emitter
        handle = emitter.operand(selector)
        emitter.checked(expect, "the selector", emitter.types[handle], i32, u32)
        cases: list[s.SwitchCase] = []
        emitter.current()
        with emitter.block("switch", cases, levels=0) as block:
            block.closed_to = "only b.case and b.default can be directly in a b.switch"
            yield
        if all(case.value is not None for case in cases):
            cases.append(s.SwitchCase(None, ()))
        emitter.checked(check_cases, emitter.types[handle], tuple(cases))
        emitter.add(s.Switch(handle, tuple(cases)))

    @opens_block
    def case(self, value: int | None, *more: int | None, fall_through: bool = False) -> Iterator[None]:
        """The block for these values of the selector, None being the default. It does not run on unless told to."""
        switch = self._emitter.current()
        if switch.kind != "switch":
            self._emitter.fail("b.case and b.default must be directly in a b.switch")
        with self._emitter.block("case") as block:
            yield
        *shared, last = map(plain_int, (value, *more))
        switch.construct += [s.SwitchCase(label, (), fall_through=True) for label in shared]
        switch.construct.append(s.SwitchCase(last, block.body(), fall_through))

    @opens_block
    def default(self, *, fall_through: bool = False) -> Iterator[None]:
        """The block for the values that no ``case`` has."""
        with self.case(None, fall_through=fall_through):
            yield
