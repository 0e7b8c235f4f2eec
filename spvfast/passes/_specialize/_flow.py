"""A function's control flow, and what is left of it once some branches are decided."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field

from ..._constants import Value, bits_of
from ...enums import Op
from ...module import Instruction, Module
from ._knowledge import Knowledge

_BRANCHES = (Op.Branch, Op.BranchConditional, Op.Switch)


@dataclass(slots=True, eq=False)
class Block:
    label: int
    span: range
    """The indices of its instructions. An object for each would take several times the module's size."""
    phis: list[Instruction] = field(default_factory=list)
    merge: Instruction | None = None
    merge_label: int = 0
    continue_label: int = 0
    """Only a loop's header has one."""
    branch: Instruction | None = None
    targets: list[int] = field(default_factory=list)
    """For OpSwitch the default comes first."""
    predecessors: list["Block"] = field(default_factory=list)
    rank: int = -1
    """Its place in reverse postorder; negative if it is unreachable."""
    taken: int = 0
    """The one target that is left, if the branch is decided."""

    @property
    def successors(self) -> list[int]:
        return [self.taken] if self.taken else self.targets

    @property
    def has_choice(self) -> bool:
        return self.branch is not None and self.branch.opcode != Op.Branch


def read_blocks(module: Module, span: range) -> dict[int, Block]:
    """The blocks, by label, among the instructions between OpFunction and OpFunctionEnd."""
    blocks: dict[int, Block] = {}
    block = Block(0, span)
    for instruction in map(module.__getitem__, span):
        opcode = instruction.opcode
        if opcode == Op.Label:
            block.span = range(block.span.start, instruction.index)
            block = Block(instruction.result_id or 0, range(instruction.index, span.stop))
            blocks[block.label] = block
        elif opcode == Op.Phi:
            block.phis.append(instruction)
        elif opcode in (Op.SelectionMerge, Op.LoopMerge):
            block.merge, (block.merge_label, second, *_) = instruction, instruction.operands
            block.continue_label = second if opcode == Op.LoopMerge else 0
        elif opcode in _BRANCHES:
            operands = instruction.operands
            block.branch = instruction
            block.targets = list(
                operands[:1] if opcode == Op.Branch else operands[1::2] if opcode == Op.Switch else operands[1:3]
            )
    return blocks


def reverse_postorder(entry: int, successors: Callable[[int], Iterable[int]]) -> list[int]:
    order, seen, path = [], {entry}, [(entry, iter(successors(entry)))]
    while path:
        for target in path[-1][1]:
            if target not in seen:
                seen.add(target)
                path.append((target, iter(successors(target))))
                break
        else:
            order.append(path.pop()[0])
    return order[::-1]


class Flow:
    """Decides a function's branches on construction. `live` then holds the blocks that can run."""

    def __init__(self, knowledge: Knowledge, blocks: dict[int, Block]) -> None:
        self.blocks = blocks
        self._knowledge = knowledge
        self.exits = {label for block in blocks.values() for label in (block.merge_label, block.continue_label)}
        """The merge blocks and the continue targets."""
        self.entry = next(iter(blocks))
        order = [blocks[label] for label in reverse_postorder(self.entry, lambda label: blocks[label].targets[::-1])]
        for rank, block in enumerate(order):
            block.rank = rank
            for target in dict.fromkeys(block.targets):
                blocks[target].predecessors.append(block)
        self._shared = {block.label for block in order if self._is_chosen_twice(block)}
        self.live = {self.entry}
        for block in order:
            if block.label not in self.live:
                continue
            self._learn_phis(block)
            if (taken := self._decision(block)) and self._may_decide(block, taken):
                block.taken = taken
            if any(label not in self.live and blocks[label].rank < block.rank for label in block.successors):
                self._give_up(order)
                break
            self.live.update(block.successors)

    def _give_up(self, order: list[Block]) -> None:
        """Unstructured code has jumped back into a block that was taken for dead, so what was learned may be wrong."""
        for block in order:
            block.taken = 0
            self.live.add(block.label)

    def sources(self, block: Block) -> list[Block]:
        """The live blocks that still branch to this one."""
        return [
            source for source in block.predecessors if source.label in self.live and source.taken in (0, block.label)
        ]

    def _is_chosen_twice(self, block: Block) -> bool:
        choosers = [source for source in block.predecessors if source.has_choice and source.rank < block.rank]
        return len(choosers) > 1 and block.label not in self.exits

    def _learn_phis(self, block: Block) -> None:
        """``a && b`` is a branch and an OpPhi, which then decides the next branch."""
        if not block.phis or any(source.rank >= block.rank for source in block.predecessors):
            return
        constants, sources = self._knowledge.constants, {source.label for source in self.sources(block)}
        for phi in block.phis:
            _, type_id, id, *pairs = constants.table.row(phi)
            values = [value for value, parent in zip(pairs[::2], pairs[1::2], strict=False) if parent in sources]
            outcomes = {constants.evaluate(value).bits for value in values}
            if len(outcomes) == 1 and None not in outcomes and constants.table.scalar_type(type_id):
                constants.assume(id, Value(type_id, bits=outcomes.pop()))

    def _decision(self, block: Block) -> int:
        if block.branch is None or not block.has_choice:
            return 0
        table = self._knowledge.table
        opcode, selector, default, *cases = table.row(block.branch)
        if (bits := self._knowledge.decided(selector)) is None:
            return 0
        if opcode == Op.BranchConditional:
            return block.targets[0 if bits else 1]
        scalar = table.scalar_type(self._knowledge.constants.evaluate(selector).type)
        step = 3 if scalar and scalar.width > 32 else 2
        if scalar is None or len(cases) != step * (len(block.targets) - 1):
            return 0
        literals = (bits_of(cases[at : at + step - 1], scalar) for at in range(0, len(cases), step))
        return next(
            (label for literal, label in zip(literals, block.targets[1:], strict=True) if literal == bits), default
        )

    def _may_decide(self, block: Block, taken: int) -> bool:
        """Whether structured control flow can do without the other targets."""
        for target in map(self.blocks.__getitem__, block.targets):
            if target.label != taken and target.continue_label and target.rank <= block.rank:
                return False  # A loop needs its back edge, even one that is never taken.
        if block.merge is None or block.continue_label:
            return True
        # A conditional branch without a merge instruction, say into the next case, leans on this one's targets.
        if not self._shared.isdisjoint(block.targets):
            return False
        merge = self.blocks[block.merge_label]
        exits = (source for source in merge.predecessors if block.rank < source.rank < merge.rank)
        return self.is_switch(block) or not any(source.merge and source.has_choice for source in exits)

    @staticmethod
    def is_switch(block: Block) -> bool:
        return block.branch is not None and block.branch.opcode == Op.Switch
