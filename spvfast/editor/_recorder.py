"""Record edits against the instructions of a module, and splice them in."""

from __future__ import annotations

from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

from .._emit.writer import Writer
from .._native.build.emit import Cursor, Fragment
from .._native.build.splice import require_known, splice
from .._native.objects.module import Instruction, ModuleBase
from .._native.objects.operands import Id
from ..enums import Op
from ..errors import ValidationError
from ..structure import Block, EntryPoint, Function

if TYPE_CHECKING:
    from ..module import Module

# The places at an instruction, in order. Code that is asked for among a block's phis or variables must wait until
# those are over, so it goes to BODY at the last of them.
BEFORE, INSTEAD, AFTER, BODY, PLACES = range(5)

# No instruction has this many fixed operands, so those from here on are a list of like operands, or of like pairs.
_LIST_START = 48


class _Change(NamedTuple):
    """What an instruction of the source has been changed to."""

    result_type: Id | None
    operands: list[object]


class Recorder(Writer):
    """The edits that refer to instructions of the source."""

    def __init__(self, module: Module) -> None:
        if not isinstance(module, ModuleBase):
            raise TypeError(f"an Editor needs a Module, not {type(module).__name__}")
        super().__init__(module.version, module)
        self._module = module
        self._outline = module._structure.outline
        self._fragments: dict[int, Fragment] = defaultdict(Fragment)  # By index * PLACES + place.
        self._changes: dict[int, _Change] = {}
        self._accepted: dict[int, set[Hashable]] = {}  # By index: the kinds of value that its long list has taken.
        self._unwritten: dict[int, Instruction] = {}  # By index: those whose fragment lags behind their change.
        self._switches_on: dict[object, set[int]] = defaultdict(set)  # The unwritten switches, by selector.
        self._replaced: set[int] = set()
        self._substitutes: dict[int, int] = {}

    @property
    def module(self) -> Module:
        """The source. It does not show the edits, so its instructions and views stay good throughout."""
        return self._module

    def before(self, instruction: Instruction) -> AbstractContextManager[None]:
        """What is written within ``with before(instruction):`` goes ahead of it.

        Code that may not stand just there, among phis or variables or after a merge instruction, goes to the nearest
        place where it may. Whatever belongs in another section goes to that section's end.
        """
        return self._writing_at(self._cursor_at(self._index_of(instruction), BEFORE))

    def after(self, instruction: Instruction) -> AbstractContextManager[None]:
        """Like `before`, but behind the instruction and behind what has been written there so far."""
        return self._writing_at(self._cursor_at(self._index_of(instruction), AFTER))

    def at_start(self, part: Function | Block) -> AbstractContextManager[None]:
        """Write at the start of a function, after its variables, or of a block, after its phis."""
        if not isinstance(part, Function | Block):
            raise TypeError(f"at_start() takes a function or a block, not {part!r}")
        if isinstance(part, Function):
            if not part.blocks:
                raise ValidationError(f"function %{part.id} is only declared, so it has no place for code")
            part = part.blocks[0]
        return self.after(part.label)

    def at_end(self, block: Block) -> AbstractContextManager[None]:
        """Write at the end of a block, before its merge instruction and its terminator."""
        if not isinstance(block, Block):
            raise TypeError(f"at_end() takes a block, not {block!r}; a function may end in several")
        return self.before(block.terminator)

    @contextmanager
    def replace(self, instruction: Instruction) -> Iterator[Id | None]:
        """What is written within ``with replace(instruction) as id:`` takes its place.

        Define `id` again, by passing it as ``id=``, and its uses, names and decorations carry over.
        """
        index = self._index_of_present(instruction)
        change = self._changes.get(index)
        self._discard(instruction)
        cursor, own = self._cursor_at(index, INSTEAD), self._fragments[index * PLACES + INSTEAD]
        self._replaced.add(index)
        try:
            with self._writing_at(cursor):
                yield instruction.result_id
        except BaseException:
            self._replaced.remove(index)
            self._put_back(instruction, change)
            raise
        if cursor.code is not own and (block := self._module.block_of(instruction)) and block.terminator == instruction:
            cursor.code.pass_terminator(own)

    def remove(self, part: Instruction | Block | Function | EntryPoint) -> None:
        """Leave something out, with the names and decorations of the ids that it defines.

        A variable leaves the entry points' interfaces too, and a block the phis that name it. An entry point takes its
        execution modes along, and debug information lets go of it. Any other use is an error at `finish`.
        """
        if isinstance(part, Instruction):
            if self._index_of(part) in self._replaced:
                raise ValidationError(f"{part!r} has been replaced already")
            self._discard(part)
        elif isinstance(part, EntryPoint):
            self._remove_entry_point(part)
        elif isinstance(part, Block | Function):
            first, last = self._index_of(part.instructions[0]), part.instructions[-1].index
            for key in range(first * PLACES + INSTEAD, last * PLACES + AFTER):
                self._empty(key)
            for instruction in part:
                self._discard(instruction)
        else:
            raise TypeError(f"remove() takes an instruction, a block, a function or an entry point, not {part!r}")

    def set_operand(self, instruction: Instruction, position: int, value: object) -> None:
        """Change ``instruction.operands[position]``."""
        change = self._current(instruction)
        count = len(change.operands)
        if not -count <= position < count:
            raise ValidationError(f"{instruction!r} has {count} operand(s), so none at position {position}")
        kind = self._kind_in_list(instruction, position % count, value)
        accepted = self._accepted.get(instruction.index, set())
        if kind in accepted:
            # Writing a long instruction again for each of its operands would take quadratic time.
            change.operands[position] = value
            self._unwritten[instruction.index] = instruction
            if instruction.opcode is Op.Switch:
                self._switches_on[change.operands[0]].add(instruction.index)
            return
        operands = change.operands.copy()
        operands[position] = value
        self._change(instruction, _Change(change.result_type, operands))
        if kind is not None:
            self._accepted[instruction.index] = accepted | {kind}

    def set_operands(self, instruction: Instruction, operands: Iterable[object]) -> None:
        """Change all of ``instruction.operands``, and their number too."""
        self._change(instruction, _Change(self._current(instruction).result_type, list(operands)))

    def set_result_type(self, instruction: Instruction, result_type: Id) -> None:
        """Change ``instruction.result_type``."""
        if instruction.result_type is None:
            raise ValidationError(f"{instruction!r} has no result type")
        self._change(instruction, _Change(result_type, self._current(instruction).operands))

    def replace_uses(self, old: Id, new: Id) -> None:
        """Make the source's instructions use `new` wherever they use `old`.

        New code keeps `old`, so `new` may be computed from it, unless `old` is removed. Names, decorations and
        interface lists stay with `old`.
        """
        for id in (old, new):
            if type(id) is not Id or not self._has_id(id):
                raise ValidationError(f"replace_uses() needs two Ids of this module, and {id!r} is none")
        if not self._substitutes:
            require_known(self._module, "replace_uses")
        target = self._substitute_for(new)
        if target != old:
            self._substitutes.setdefault(old, target)
        elif new != old:
            raise ValidationError(f"%{new} cannot replace %{old}, since it has been replaced by that itself")

    def copy(self, instruction: Instruction, *, id: Id | None = None) -> Id | None:
        """Write an instruction of the source again, here, and return the copy's result id."""
        self._index_of(instruction)
        return self._write(instruction.opcode, _Change(instruction.result_type, list(instruction.operands)), id)

    def _splice(self, *, settle: bool) -> Module:
        """`settle`: the edits may call for another order of the globals, or for longer interfaces."""
        self._require_closed_functions()
        self._write_out(list(self._unwritten))
        substitutes = {old: self._substitute_for(old) for old in self._substitutes}
        for old, new in substitutes.items():
            if not self._defining_opcode(new):
                raise ValidationError(f"%{new} is to replace %{old}, but nothing defines it")
        keys = sorted(key for key, fragment in self._fragments.items() if fragment)
        pieces = [((key + PLACES - AFTER) // PLACES, self._fragments[key]) for key in keys]
        for stop, section in reversed(list(zip(self._outline.section_starts[1:], self._sections, strict=True))):
            if section:
                pieces.insert(bisect_left(keys, stop * PLACES), (stop, section))
        return splice(self, None, pieces, self._removed, substitutes, settle and bool(pieces or substitutes))

    def _cursor_at(self, index: int, place: int) -> Cursor:
        outline, fragments = self._outline, self._fragments
        code = fragments[index * PLACES + place]
        section = bisect_right(outline.section_starts, index) - 1
        function = bisect_right(outline.function_starts, index) - 1
        if function < 0 or index >= outline.function_stops[function]:
            return Cursor(code, section)
        if index == outline.function_starts[function] and place == INSTEAD:
            return Cursor(code, section, verbatim=Op.Function)
        entry, block = outline.first_blocks[function], bisect_right(outline.block_starts, index) - 1
        if block < entry:
            return Cursor(code, section)
        variables = fragments[(outline.block_bodies[entry] - 1) * PLACES + AFTER]
        start, body, stop = outline.block_starts[block], outline.block_bodies[block], outline.block_stops[block]
        if not start * PLACES + AFTER <= index * PLACES + place < (stop - 1) * PLACES + AFTER:
            return Cursor(code, section, 0, variables)
        phis = fragments[(body - 1) * PLACES + AFTER]
        if index < body:
            phis, variables = code, code if block == entry else variables
            if place != INSTEAD or self._module[index].opcode not in (Op.Line, Op.NoLine):
                code = fragments[(body - 1) * PLACES + BODY]
        elif index >= stop - 2 and (merge := Block(self._module, block).merge):
            is_past_merge = index * PLACES + place > merge.index * PLACES + INSTEAD
            code = fragments[merge.index * PLACES + BEFORE] if is_past_merge else code
        return Cursor(code, section, self._module[start].result_id or 0, variables, phis)

    def _index_of_present(self, instruction: Instruction) -> int:
        index = self._index_of(instruction)
        if self._dropped[index] and index not in self._changes:
            raise ValidationError(f"{instruction!r} has been removed or replaced already")
        return index

    def _current(self, instruction: Instruction) -> _Change:
        change = self._changes.get(self._index_of_present(instruction))
        return change or _Change(instruction.result_type, list(instruction.operands))

    def _kind_in_list(self, instruction: Instruction, position: int, value: object) -> Hashable:
        """All that decides whether a long list of operands takes this value, or None if more than that decides."""
        if position < _LIST_START or instruction.opcode is Op.TypeFunction:  # A function type must also be unique.
            return None
        if type(value) is int:
            return position % 2, int, value < 0, max(value, ~value).bit_length()
        if type(value) is not Id:
            return None
        return (position % 2, Id, self._defining_opcode(value)) if self._has_id(value) else None

    def _has_id(self, id: Id) -> bool:
        return self._ids.first_new <= id < self._ids.bound or self._module.definition(id) is not None

    def _write_out(self, indices: Iterable[int]) -> None:
        for index in indices:
            if instruction := self._unwritten.get(index):
                self._change(instruction, self._changes[index])

    def _change(self, instruction: Instruction, change: _Change) -> None:
        earlier = self._changes.get(instruction.index)
        self._discard(instruction)
        try:
            self._put_back(instruction, change)
        except BaseException:
            self._put_back(instruction, earlier)
            raise

    def _put_back(self, instruction: Instruction, change: _Change | None) -> None:
        """Undo `_discard`, unless the id has found another definition meanwhile."""
        if self._defining_opcode(instruction.result_id or 0):
            return
        if change is None:
            self._restore(instruction)
            return
        outer, fragment = self._cursor, Fragment(is_source=True)
        self._cursor = Cursor(fragment, 0, verbatim=instruction.opcode)
        try:
            self._write(instruction.opcode, change, instruction.result_id)
        finally:
            self._cursor = outer
        self._fragments[instruction.index * PLACES + INSTEAD] = fragment
        self._changes[instruction.index] = change

    def _write(self, opcode: int, change: _Change, id: Id | None) -> Id | None:
        result_type = [change.result_type] if change.result_type else []
        result: Id | None = self.emit(opcode, *result_type, *change.operands, id=id)
        return result

    def _discard(self, instruction: Instruction) -> None:
        # The width of a switch's literals comes from its selector, so it must be written while that is defined.
        self._write_out(self._switches_on.pop(instruction.result_id, ()))
        self._unwritten.pop(instruction.index, None)
        self._accepted.pop(instruction.index, None)
        if self._changes.pop(instruction.index, None):
            self._empty(instruction.index * PLACES + INSTEAD)
        if not self._dropped[instruction.index]:
            self._drop(instruction)
            if instruction.result_id:
                self._removed.append(instruction.result_id)

    def _empty(self, key: int) -> None:
        if (fragment := self._fragments.pop(key, None)) is not None:
            self._removed += self._take_back(fragment, 0)

    def _remove_entry_point(self, entry_point: EntryPoint) -> None:
        self.remove(entry_point.instruction)
        if not (sharers := self._entry_points_by_function.get(entry_point.instruction.operands[1])):
            return
        while sharers and self._is_removed(sharers[-1]):
            sharers.pop()
        for mode in () if sharers else entry_point._modes:
            self._discard(mode)

    def _is_removed(self, index: int) -> bool:
        return bool(self._dropped[index]) and index not in self._changes and index not in self._replaced

    @cached_property
    def _entry_points_by_function(self) -> dict[Id, list[int]]:
        found: dict[Id, list[int]] = {}
        for entry_point in self._module.entry_points:
            found.setdefault(entry_point.instruction.operands[1], []).append(entry_point.instruction.index)
        return found

    def _substitute_for(self, id: int) -> int:
        """The end of a chain of replacements. The chain is shortened on the way, so that long ones stay cheap."""
        chain = []
        while id in self._substitutes:
            chain.append(id)
            id = self._substitutes[id]
        self._substitutes.update(dict.fromkeys(chain, id))
        return id
