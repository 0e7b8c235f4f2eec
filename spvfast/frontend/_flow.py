"""Structured control flow back into statements, and OpPhi into locals.

Blocks are lifted in the order in which they run. An edge is a ``Break`` or ``Continue``, leads straight on to a block
that nothing else reaches, or runs off the end of its statement. In that case it is an `Exit`, and its target is
lifted after the first statement that holds all the edges to it. No block is lifted twice, and an exit that fits
none of this is refused, so the merge instructions are never simply trusted.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial
from typing import NamedTuple

from .. import ir
from ..enums import Op
from ..errors import Error
from ..ir import Operand
from ..ir._nodes.types import HANDLE_TYPES
from ._body import Draft, Scope, Statements
from ._context import Context
from ._errors import Malformed, located, unsupported
from ._expressions import wrapped
from ._source import BasicBlock, SourceFunction, Words


class Exit(NamedTuple):
    """Where control goes from the end of a statement, and by how many edges."""

    label: int
    edges: int = 1


@dataclass(slots=True)
class _Breakable:
    merge: int
    breaks: int = 0
    leaves_loop: Operand | None = None
    """For a switch, a local that says that it was left for the merge of the loop around it."""


@dataclass(slots=True)
class _Loop:
    header: int
    continue_target: int
    exit: _Breakable
    body: Draft
    is_continued: bool = False
    continuing: Draft | None = None
    break_if: Operand | None = None


@dataclass(slots=True)
class _Case:
    values: list[int | None] = field(default_factory=list)
    draft: Draft | None = None
    falls_to: int | None = None


class Flow:
    """Lifts the blocks of one function."""

    def __init__(self, context: Context, function: SourceFunction) -> None:
        self._f, self._blocks = context, function.blocks
        self._instructions = context.source.instructions
        self._edges: Counter[int] = Counter()
        self._entered: set[int] = set()
        self._reserved: Counter[int] = Counter()
        """The merges and cases of the constructs that are open."""
        self._loop: _Loop | None = None
        self._breakable: _Breakable | None = None
        self._phi_locals: dict[int, Operand] = {}
        self._phi_inputs: dict[int, dict[int, list[tuple[Words, int]]]] = {}

    def run(self) -> None:
        entry = next(iter(self._blocks))
        self._count_edges(entry)
        self._refuse(self._sequence(self._enter(entry)), "the end of a function")

    def _block(self, label: int) -> BasicBlock:
        if label not in self._blocks:
            raise Malformed(f"%{label} is not a block of this function")
        return self._blocks[label]

    def _targets(self, label: int) -> Iterator[int]:
        index = self._block(label).terminator
        words = self._instructions[index]
        if words[0] == Op.Switch:
            return iter({words[2]: None} | dict.fromkeys(target for _, target in self._labels(index)))
        start = 1 if words[0] == Op.Branch else 2 if words[0] == Op.BranchConditional else len(words)
        return iter(dict.fromkeys(words[start : 2 * start]))

    def _labels(self, switch: int) -> list[tuple[int, int]]:
        """The values and targets of a switch. Only the decoder knows how wide its literals are."""
        operands = self._f.source.module[switch].operands[2:]
        return [(value, int(target)) for value, target in zip(operands[::2], operands[1::2], strict=False)]

    def _count_edges(self, entry: int) -> None:
        """Count the edges into each block from those that can run, but not the back edges."""
        path, stack = {entry}, [(entry, self._targets(entry))]
        while stack:
            for target in stack[-1][1]:
                if target not in path:
                    self._edges[target] += 1
                    if self._edges[target] == 1:
                        path.add(target)
                        stack.append((target, self._targets(target)))
                        break
            else:
                path.remove(stack.pop()[0])

    def _refuse(self, exit: Exit | None, what: str) -> None:
        if exit is not None:
            raise unsupported(f"unstructured control flow, such as the branch to %{exit.label} across {what}")

    @contextmanager
    def _reserving(self, *labels: int) -> Iterator[None]:
        self._reserved.update(labels)
        yield
        self._reserved.subtract(labels)

    def _sequence(self, exit: Exit | None) -> Exit | None:
        """Go on from here for as long as the next block belongs here."""
        while exit and exit.edges == self._edges[exit.label] and not self._reserved[exit.label]:
            exit = self._enter(exit.label)
        return exit

    def _enter(self, label: int) -> Exit | None:
        self._refuse(Exit(label) if label in self._entered else None, "the start of a construct")
        self._entered.add(label)
        block = self._block(label)
        merge = None if block.merge is None else self._instructions[block.merge]
        try:
            if merge and merge[0] == Op.LoopMerge:
                return self._lift_loop(block, *merge[1:3])
            return self._lift_block(block, merge[1] if merge else None)
        except Error as error:
            raise located(error, self._f.source.place(block.terminator)) from None

    def _lift_block(self, block: BasicBlock, merge: int | None) -> Exit | None:
        f, words = self._f, self._instructions[block.terminator]
        for index in block.phis:
            phi = self._instructions[index]
            local = self._phi_local(phi)
            f.meanings[phi[2]] = value = f.add(ir.Load(local))
            f.kept_in[value] = local
        f.lift_all(block.body)
        opcode = words[0]
        if opcode == Op.Branch:
            return self._follow(block.label, words[1])
        if opcode == Op.BranchConditional:
            if merge is None:
                return self._conditional(block.label, *words[1:4])
            with self._reserving(merge):
                return self._sequence(self._conditional(block.label, *words[1:4]))
        if opcode == Op.Switch:
            return self._switch(block, merge)
        if opcode in (Op.Return, Op.ReturnValue):
            f.leave(words[1] if opcode == Op.ReturnValue else None)
        elif opcode == Op.EmitMeshTasksEXT:
            f.end_task(f.compose(ir.vec3u, [f.word(id, ir.ScalarKind.Uint) for id in words[1:4]]))
        elif opcode != Op.Unreachable:
            f.do(ir.Kill())
        return None

    def _phi_local(self, phi: Words) -> Operand:
        if phi[2] not in self._phi_locals:
            ty = self._f.types[phi[1]]
            if isinstance(ty, HANDLE_TYPES):
                raise unsupported("OpPhi of images or samplers")
            self._phi_locals[phi[2]] = self._f.local(ty, self._f.source.name(phi[2]))
        return self._phi_locals[phi[2]]

    def _pass_values(self, source: int, *targets: int) -> None:
        """Store what the phis of these blocks get from ``source``. All is read first: one phi may feed another."""
        f = self._f
        stores = [
            ir.Store(self._phi_local(phi), f.cast(f.value(id), f.types[phi[1]]))
            for target in targets
            for phi, id in self._inputs(target).get(source, ())
            if id != phi[2] and id not in f.constants.undefined
        ]
        for store in stores:
            f.do(store)

    def _inputs(self, label: int) -> dict[int, list[tuple[Words, int]]]:
        if label not in self._phi_inputs:
            inputs = self._phi_inputs[label] = {}
            for index in self._block(label).phis:
                phi = self._instructions[index]
                for id, source in zip(phi[3::2], phi[4::2], strict=False):
                    inputs.setdefault(source, []).append((phi, id))
        return self._phi_inputs[label]

    def _is_jump(self, target: int) -> bool:
        loop, breakable = self._loop, self._breakable
        if breakable and target == breakable.merge:
            return True
        return loop is not None and loop.continuing is None and target in (loop.exit.merge, loop.continue_target)

    def _follow(self, source: int, target: int) -> Exit | None:
        self._pass_values(source, target)
        if not self._is_jump(target):
            return Exit(target)
        loop, breakable = self._loop, self._breakable
        if breakable and target == breakable.merge:
            breakable.breaks += 1
            self._f.do(ir.Break())
        elif loop and target == loop.continue_target:
            if not loop.is_continued:
                # The continuing block sees only what was computed before this.
                loop.is_continued, loop.body.scope = True, Scope()
            self._f.do(ir.Continue())
        elif loop:
            loop.exit.breaks += 1
            self._leave_loop()
        return None

    def _leave_loop(self) -> None:
        f, loop, breakable = self._f, self._loop, self._breakable
        if loop and breakable and breakable is not loop.exit:
            if breakable.leaves_loop is None:
                breakable.leaves_loop = f.local(ir.bool_, "leave_loop")
            f.do(ir.Store(breakable.leaves_loop, f.literal(ir.bool_, True)))
        f.do(ir.Break())

    def _conditional(self, source: int, id: int, accept: int, reject: int) -> Exit | None:
        f, loop = self._f, self._loop
        if accept == reject:
            return self._follow(source, accept)
        condition = f.cast(f.value(id), ir.bool_)
        if loop and f.draft is loop.continuing and {accept, reject} == {loop.header, loop.exit.merge}:
            return self._back_edge(loop, source, f.negation(condition) if accept == loop.header else condition)
        if self._is_jump(reject) and (not self._is_jump(accept) or (loop and accept == loop.continue_target)):
            condition, accept, reject = f.negation(condition), reject, accept
        with f.block() as first:
            exit = self._sequence(self._follow(source, accept))
        if self._is_jump(accept):
            f.nest(partial(ir.If, condition), condition, first)
            return self._follow(source, reject)
        with f.block() as second:
            other = self._sequence(self._follow(source, reject))
        if second.items and not first.items:
            condition, first, second = f.negation(condition), second, first
        if first.items:
            f.nest(partial(ir.If, condition), condition, first, second)
        if exit and other:
            self._refuse(None if exit.label == other.label else other, "the end of a selection")
            return Exit(exit.label, exit.edges + other.edges)
        return exit or other

    def _back_edge(self, loop: _Loop, source: int, leaves: Operand) -> Exit:
        """Nothing can follow ``break_if``, so the phis of both targets get their values before it."""
        self._pass_values(source, loop.header, loop.exit.merge)
        for index in self._block(loop.header).phis:
            value = self._f.meanings[self._instructions[index][2]]
            if isinstance(value, int):
                self._f.kept_in.pop(value, None)
        loop.break_if = leaves
        loop.exit.breaks += 1
        return Exit(loop.header)

    def _lift_loop(self, header: BasicBlock, merge: int, continue_target: int) -> Exit | None:
        f, outer, exit = self._f, (self._loop, self._breakable), _Breakable(merge)
        with self._reserving(header.label, merge, continue_target):
            with f.block() as body:
                shared = body.scope
                self._loop = loop = _Loop(header.label, continue_target, exit, body)
                self._breakable = exit
                self._refuse(self._sequence(self._lift_block(header, None)), "the end of a loop")
            _drop_last(body, ir.Continue)
            shared.is_open, self._breakable = True, None
            with f.block() as loop.continuing:
                if loop.is_continued and continue_target != header.label:
                    back = self._sequence(self._enter(continue_target))
                    self._refuse(None if back and back.label == header.label else back, "a continue construct")
            shared.is_open = False
        self._loop, self._breakable = outer
        f.nest(partial(ir.Loop, break_if=loop.break_if), loop.break_if, body, loop.continuing)
        return self._after(exit)

    def _after(self, construct: _Breakable) -> Exit | None:
        return Exit(construct.merge, construct.breaks) if construct.breaks else None

    def _switch(self, header: BasicBlock, merge: int | None) -> Exit | None:
        f, words = self._f, self._instructions[header.terminator]
        if merge is None:
            raise unsupported("unstructured control flow, such as a switch without OpSelectionMerge")
        selector, labels = self._selector(words[1], self._labels(header.terminator))
        cases: dict[int, _Case] = {}
        for value, target in labels:
            cases.setdefault(target, _Case()).values.append(value)
        cases.setdefault(words[2], _Case()).values.append(None)
        before, outer, self._breakable = f.gap(), self._breakable, _Breakable(merge)
        exit, bodies = self._breakable, [target for target in cases if not self._is_jump(target)]
        # A case that is fallen into must not get the header's values again.
        self._pass_values(header.label, *bodies)
        with self._reserving(merge, *bodies):
            for target, case in cases.items():
                with f.block() as case.draft:
                    jumps = self._is_jump(target)
                    end = self._sequence(self._follow(header.label, target) if jumps else self._enter(target))
                self._refuse(None if end and end.label in cases else end, "the end of a case")
                case.falls_to = end.label if end else None
                _drop_last(case.draft, ir.Break)
        self._breakable = outer
        ordered = _in_running_order(cases)
        f.nest(partial(_make_switch, selector, ordered), selector, *[case.draft for case in ordered if case.draft])
        if exit.leaves_loop is not None:
            self._leave_loop_if(exit.leaves_loop, before)
        return self._after(exit)

    def _selector(self, id: int, labels: list[tuple[int, int]]) -> tuple[Operand, list[tuple[int, int]]]:
        """A 32-bit selector and its labels. A wider one is replaced by the position of its label, from 1."""
        f = self._f
        value = f.value(id)
        if not (isinstance(ty := f.type_of[value], ir.Scalar) and ty.is_integer):
            raise Malformed(f"its selector is {ty}; it must be an integer")
        if ty.width <= 4:
            return f.word(id), [(wrapped(number, ty), target) for number, target in labels]
        selector = f.literal(ir.u32, 0)
        for position, (number, _) in enumerate(labels, 1):
            matches = f.binary(ir.BinaryOperator.Equal, value, f.literal(ty, wrapped(number, ty)))
            selector = f.add(ir.Select(matches, f.literal(ir.u32, position), selector))
        return selector, [(position, target) for position, (_, target) in enumerate(labels, 1)]

    def _leave_loop_if(self, flag: Operand, before: Draft) -> None:
        f = self._f
        with f.filling(before):
            f.do(ir.Store(flag, f.literal(ir.bool_, False)))
        condition = f.add(ir.Load(flag))
        with f.block() as leave:
            self._leave_loop()
        f.nest(partial(ir.If, condition), condition, leave)


def _drop_last(draft: Draft, kind: type[ir.Statement]) -> None:
    if draft.items and isinstance(draft.items[-1], kind):
        draft.items.pop()


def _in_running_order(cases: dict[int, _Case]) -> list[_Case]:
    """The cases, each straight before the one that it falls into."""
    fallen_into = [case.falls_to for case in cases.values() if case.falls_to is not None]
    waiting, ordered = dict(cases), []
    followers = set(fallen_into)
    for label in [label for label in cases if label not in followers]:
        next_label: int | None = label
        while next_label is not None and next_label in waiting:
            ordered.append(waiting.pop(next_label))
            next_label = ordered[-1].falls_to
    if waiting or len(followers) != len(fallen_into):
        raise unsupported("unstructured control flow, such as cases that fall through in a circle or into one case")
    return ordered


def _make_switch(selector: Operand, cases: list[_Case], *bodies: Statements) -> ir.Switch:
    made = []
    for case, body in zip(cases, bodies, strict=True):
        made += [ir.SwitchCase(value, (), fall_through=True) for value in case.values[:-1]]
        made.append(ir.SwitchCase(case.values[-1], body, fall_through=case.falls_to is not None))
    return ir.Switch(selector, tuple(made))
