"""Mend what relied on a block being whole, once `if_` has made a chain of blocks of it."""

from __future__ import annotations

from collections.abc import Container
from itertools import pairwise
from typing import TYPE_CHECKING

from .._native.objects.module import Instruction
from .._native.objects.operands import Id
from ..enums import Op
from ..structure import Block
from ._recorder import Recorder

if TYPE_CHECKING:
    from ..module import Module


def mend_splits(module: Module, joins: set[int]) -> Module:
    """`joins` holds the labels at which the code goes on after an `if_`."""
    mender = _Mender(module)
    for join in sorted(joins):
        users = [user for user in module.uses(join) if user.opcode is Op.SelectionMerge]
        if users and (header := module.block_of(users[0])) and header.id not in joins:
            mender.mend_chain(_chain_from(header, joins))
    return mender.finish()


def _chain_from(header: Block, joins: Container[int]) -> list[Block]:
    chain, seen = [header], {header}
    while (merge := chain[-1].merge) and merge.opcode is Op.SelectionMerge and merge.operands[0] in joins:
        following = header.module.block_of(merge.operands[0])
        if following is None or following in seen:
            break
        chain.append(following)
        seen.add(following)
    return chain


class _Mender(Recorder):
    def __init__(self, module: Module) -> None:
        super().__init__(module)
        self._chain_of: dict[Id, Id] = {}  # From each label in a chain to the first.
        self._parents: dict[Block, dict[Id, Id]] = {}  # Per block: from a chain to the label that branches to it.

    def mend_chain(self, chain: list[Block]) -> None:
        first, last = chain[0], chain[-1]
        labels = [block.id for block in chain]
        self._chain_of |= dict.fromkeys(labels, first.id)
        if last != first and (merge := last.merge) and merge.opcode is Op.LoopMerge:
            labels[0], labels[-1] = self._keep_loop_header(first, last, merge)
        for (label, _), (_, join) in pairwise(zip(labels, chain, strict=True)):
            self._parents.setdefault(join, {})[first.id] = label
        for successor in last.successors:
            self._parents.setdefault(successor, {})[first.id] = labels[-1]
        if first == first.function.blocks[0]:
            self._keep_definition_in_entry_block(chain)

    def finish(self) -> Module:
        for block, parents in self._parents.items():
            for phi in block.phis:
                operands = list(phi.operands)
                operands[1::2] = [parents.get(self._chain_of.get(old, old), old) for old in operands[1::2]]
                self.set_operands(phi, operands)
        for value in self.module.find(Op.SampledImage):
            if (home := self.module.block_of(value)) and home.id in self._chain_of:
                self._repeat_for_distant_users(value, home)
        return self._splice(settle=False) if self._fragments else self.module

    def _keep_loop_header(self, first: Block, last: Block, merge: Instruction) -> tuple[Id, Id]:
        """The back edge leads to `first`, so the merge must stay there. Give the new first and last label."""
        body, tail = self.new_id(), last.id
        merge_block, continue_target, *control = merge.operands
        self.remove(merge)
        if continue_target == first.id:
            # The loop was its own continue construct, which a return within `if_` would break.
            with self.at_end(last):
                self.branch(tail := self.new_id())
                continue_target = self.label(id=tail)
        with self.at_start(first):
            self.loop_merge(merge_block, continue_target, *control)
            self.branch(body)
            self.label(id=body)
        return body, tail

    def _keep_definition_in_entry_block(self, chain: list[Block]) -> None:
        for block in chain[1:]:
            for found in block:
                if found.opcode is Op.ExtInst and str(found.operands[1]) == "DebugFunctionDefinition":
                    self.remove(found)
                    with self.at_end(chain[0]):
                        self.copy(found, id=found.result_id)

    def _repeat_for_distant_users(self, value: Instruction, home: Block) -> None:
        """A sampled image must be made in the very block that uses it."""
        id = value.result_id or Id()
        decorations = self.module.decorations_of(id)
        for user in self.module.uses(id):
            if self.module.block_of(user) in (None, home) or user.opcode is Op.Phi:
                continue
            with self.before(user):
                copy = self.copy(value)
            for decoration, parameters in decorations.items():
                self.emit(Op.Decorate, copy, decoration, *parameters)
            self.set_operands(user, [copy if type(x) is Id and x == id else x for x in self._current(user).operands])
