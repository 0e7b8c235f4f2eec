"""Drop the branches that constants decide, and keep the control flow structured."""

from ..._native.splice import require_known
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
    patch, removed = Patch(module), set[int]()
    for function in filter(None, dict.fromkeys(map(module.function_of, knowledge.choices))):
        span = range(function.instruction.index, function.instructions[-1].index)
        if blocks := read_blocks(module[span.start : span.stop]):
            _check_labels(blocks)
            removed |= _Pruner(knowledge, Flow(knowledge, blocks), patch).prune(span)
    for annotation in module.find(*_ANNOTATIONS) if removed else ():
        row = knowledge.table.row(annotation)
        if row[0] == Op.GroupDecorate:
            targets = [target for target in row[2:] if target not in removed]
            patch.replace(annotation, *([[*row[:2], *targets]] if targets else []))
        elif row[1] in removed:
            patch.remove(annotation)
    return patch.finish()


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

    def prune(self, span: range) -> set[int]:
        """Returns the ids that are gone."""
        loops = [block for block in self._live if block.continue_label]
        if not any(block.taken for block in self._live) or not all(map(self._keeps_back_edge, loops)):
            return set()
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
        removed = self._remove_dead_blocks()
        if any(self._outlives(user, span) for id in removed for user in self._table.module.uses(id)):
            return set()
        if not self._is_in_order():
            self._reorder()
        for instruction, rows in self._rows.values():
            self._patch.replace(instruction, *rows)
        return removed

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

    def _remove_dead_blocks(self) -> set[int]:
        removed: set[int] = set()
        for label, block in self._blocks.items():
            if label in self._flow.live:
                continue
            for instruction in block.instructions:
                self._replace(instruction)
                removed.add(instruction.result_id or 0)
            if label in self._stubs:
                self._replace(block.instructions[0], [Op.Label, label], self._stubs[label])
        return removed - self._stubs.keys() - {0}

    def _outlives(self, user: Instruction, span: range) -> bool:
        """Whether an instruction goes on using an id that is removed."""
        if user.index in span:
            return user.index not in self._rows
        return user.opcode not in _ANNOTATIONS

    def _is_in_order(self) -> bool:
        """A block must follow those that dominate it, and with fewer edges there are more of them."""
        entered = {self._flow.entry}
        for block in self._live:
            if block.label not in entered:
                return False
            entered.update(block.successors)
        return True

    def _reorder(self) -> None:
        order = reverse_postorder(self._flow.entry, lambda label: self._blocks[label].successors[::-1])
        instructions = [each for label in (*order, *self._stubs) for each in self._blocks[label].instructions]
        rows = [row for instruction in instructions for row in self._current(instruction)]
        for instruction in instructions:
            self._replace(instruction)
        self._replace(instructions[0], *rows)
