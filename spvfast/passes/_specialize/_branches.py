"""Drop the branches that constants decide, and keep the control flow structured."""

from itertools import chain

from ..._constants import Table
from ..._native.build.splice import require_known
from ...enums import Op
from ...errors import ValidationError
from ...module import Instruction, Module
from .._patch import Patch
from ._flow import Block, Flow, read_blocks, reverse_postorder
from ._knowledge import Knowledge

_ANNOTATIONS = (Op.Name, Op.Decorate, Op.DecorateId, Op.DecorateString, Op.GroupDecorate)


def drop_decided_branches(knowledge: Knowledge) -> Module:
    module = knowledge.module
    if not knowledge.choices:
        return module
    require_known(module, "Specialize")
    patch, removed = Patch(module), bytearray(len(module))
    for function in filter(None, dict.fromkeys(map(module.function_of, knowledge.choices))):
        span = range(function.instruction.index, function.instructions[-1].index)
        if blocks := read_blocks(module, span):
            _check_labels(blocks)
            for run in _Pruner(knowledge, Flow(knowledge, blocks), patch).prune(span):
                removed[run.start : run.stop] = b"\1" * len(run)
    if True in removed:
        _drop_annotations(knowledge.table, removed, patch)
    return patch.finish()


def _drop_annotations(table: Table, removed: bytearray, patch: Patch) -> None:
    def is_removed(id: int) -> bool:
        definition = table.module.definition(id)
        return definition is not None and bool(removed[definition.index])

    for annotation in table.module.find(*_ANNOTATIONS):
        row = table.row(annotation)
        if table.module.function_of(annotation):
            continue  # Out of place, and perhaps part of a change already.
        if row[0] == Op.GroupDecorate:
            targets = [target for target in row[2:] if not is_removed(target)]
            patch.replace(annotation, *([[*row[:2], *targets]] if targets else []))
        elif is_removed(row[1]):
            patch.remove(annotation)


def _check_labels(blocks: dict[int, Block]) -> None:
    for block in blocks.values():
        for label in (*block.targets, *filter(None, (block.merge_label, block.continue_label))):
            if label not in blocks:
                raise ValidationError(
                    f"the block %{block.label} leads to %{label}, which is not a block of its function"
                )


class _Pruner:
    """Rewrites one function, or leaves it as it is where the result could not be valid."""

    def __init__(self, knowledge: Knowledge, flow: Flow, patch: Patch) -> None:
        self._table = knowledge.table
        self._flow = flow
        self._blocks = flow.blocks
        self._patch = patch
        self._live = [block for block in flow.blocks.values() if block.label in flow.live]
        self._rows: dict[int, tuple[Instruction, list[list[int]]]] = {}
        # What stands in for a dead block that a construct still names.
        self._stubs: dict[int, list[int]] = {}

    def prune(self, span: range) -> list[range]:
        """Returns the indices of the instructions whose ids are gone."""
        loops = [block for block in self._live if block.continue_label]
        if not any(block.taken for block in self._live) or not all(map(self._keeps_back_edge, loops)):
            return []
        for block in self._live:
            if block.taken:
                self._decide(block)
            elif block.merge:
                self._keep_block(block.merge_label)
        for header in loops:
            if header.continue_label not in self._flow.live:
                self._stubs[header.continue_label] = [Op.Branch, header.label]
        for block in self._live:
            self._repair_phis(block)
        dead = [block for block in self._blocks.values() if block.label not in self._flow.live]
        if self._is_still_used(dead, span):
            return []
        if self._is_in_order():
            self._write_in_place(dead)
        else:
            self._write_reordered(span)
        return [self._removed_part(block) for block in dead]

    def _replace(self, instruction: Instruction | None, *rows: list[int]) -> None:
        if instruction:
            self._rows[instruction.index] = instruction, list(rows)

    def _current(self, instruction: Instruction) -> list[list[int]]:
        return self._rows[instruction.index][1] if instruction.index in self._rows else [self._table.row(instruction)]

    def _keeps_back_edge(self, header: Block) -> bool:
        """It does not if its continue construct is entered, and now never ends."""
        if header.continue_label not in self._flow.live:
            return True
        return any(source.rank >= header.rank for source in self._flow.sources(header))

    def _keep_block(self, label: int) -> None:
        if label not in self._flow.live:
            self._stubs[label] = [Op.Unreachable]

    def _decide(self, block: Block) -> None:
        assert block.branch is not None
        self._replace(block.branch, [Op.Branch, block.taken])
        if block.merge is None:
            return
        if block.continue_label:
            self._keep_block(block.merge_label)
            return
        merge = self._blocks[block.merge_label]
        exits = [source for source in self._flow.sources(merge) if source.rank < merge.rank]  # Not its own back edge.
        if self._flow.is_switch(block) and exits and exits != [self._last_on_the_way(block)]:
            # The case breaks early, so it needs a switch around it.
            self._replace(block.branch, [Op.Switch, self._table.row(block.branch)[1], block.taken])
            return
        self._replace(block.merge)
        early = next((source for source in exits if source.has_choice and not source.taken), None)
        if early and early.branch:
            self._replace(early.branch, self._table.row(block.merge), *self._current(early.branch))

    def _last_on_the_way(self, header: Block) -> Block | None:
        """The block that ends the taken case with a plain branch to the merge, outside any inner construct."""
        block, label, steps = header, header.taken, 0
        while label != header.merge_label:
            if label in self._flow.exits:
                return None
            block = self._blocks[label]
            while block.merge and (steps := steps + 1) < len(self._blocks):
                block = self._blocks[block.merge_label]
            if (steps := steps + 1) > len(self._blocks) or not (
                block.taken or (block.targets and not block.has_choice)
            ):
                return None
            label = block.successors[0]
        return block

    def _repair_phis(self, block: Block) -> None:
        sources = {source.label for source in self._flow.sources(block)} if block.phis else set()
        for phi in block.phis:
            opcode, type_id, id, *pairs = self._table.row(phi)
            kept = [word for at in range(1, len(pairs), 2) if pairs[at] in sources for word in pairs[at - 1 : at + 1]]
            if block.continue_label in self._stubs:
                kept += [id, block.continue_label]  # That edge is never taken, so any value of the type will do.
            self._replace(phi, [opcode, type_id, id, *kept])

    def _is_still_used(self, dead: list[Block], span: range) -> bool:
        """Whether an instruction goes on using an id that would be removed."""
        module = self._table.module
        is_dead = bytearray(len(span))
        for block in dead:
            is_dead[block.span.start - span.start : block.span.stop - span.start] = b"\1" * len(block.span)

        def outlives(user: Instruction) -> bool:
            if user.index in span:
                return not is_dead[user.index - span.start] and user.index not in self._rows
            return user.opcode not in _ANNOTATIONS

        ids = (module[index].result_id for block in dead for index in self._removed_part(block))
        return any(outlives(user) for id in ids if id for user in module.uses(id))

    def _removed_part(self, dead: Block) -> range:
        return dead.span[1:] if dead.label in self._stubs else dead.span

    def _is_in_order(self) -> bool:
        """A block must follow those that dominate it, and with fewer edges there are more of them."""
        entered = {self._flow.entry}
        for block in self._live:
            if block.label not in entered:
                return False
            entered.update(block.successors)
        return True

    def _stub_rows(self, label: int) -> list[list[int]]:
        return [[Op.Label, label], self._stubs[label]] if label in self._stubs else []

    def _write_in_place(self, dead: list[Block]) -> None:
        for block in dead:
            self._patch.replace_span(block.span, self._stub_rows(block.label))
        for instruction, rows in self._rows.values():
            self._patch.replace(instruction, *rows)

    def _write_reordered(self, span: range) -> None:
        order = reverse_postorder(self._flow.entry, lambda label: self._blocks[label].successors[::-1])
        instructions = (self._table.module[index] for label in order for index in self._blocks[label].span)
        rows = chain.from_iterable(chain(map(self._current, instructions), map(self._stub_rows, self._stubs)))
        self._patch.replace_span(range(self._blocks[self._flow.entry].span.start, span.stop), rows)
