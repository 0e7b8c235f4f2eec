"""Dominators and constructs, against their definitions carried out naively."""

import random

import pytest

import spvfast
from spvfast import Op
from spvfast._native.objects.structure import control_flow
from tests.support import corpus, suite
from tests.support.words import binary, instruction, spread_ids

SELECTION, SWITCH, CASE, LOOP, CONTINUE = range(1, 6)
FIRST_LABEL = 10


def reached(edges, start, without=None):
    found, pending = set(), [start]
    while pending:
        if (node := pending.pop()) not in found and node != without:
            found.add(node)
            pending += edges[node]
    return found


def dominated(edges):
    """Per node: those that cannot be reached without it."""
    everything = reached(edges, 0)
    return [everything - reached(edges, 0, without=node) for node in range(len(edges))]


def module_of(edges, merges=None):
    """A function in which block n has these successors, and perhaps a merge block and a continue target."""
    rows = [instruction(Op.TypeInt, 1, 32, 0), instruction(Op.Undef, 1, 2), instruction(Op.Function, 1, 3, 0, 4)]
    for block, targets in enumerate(edges):
        labels = [FIRST_LABEL + target for target in targets]
        rows.append(instruction(Op.Label, FIRST_LABEL + block))
        if merge := (merges or {}).get(block):
            opcode = Op.LoopMerge if len(merge) == 2 else Op.SelectionMerge
            rows.append(instruction(opcode, *(FIRST_LABEL + target for target in merge), 0))
        if len(labels) > 2:
            rows.append(
                instruction(Op.Switch, 2, labels[0], *(word for pair in enumerate(labels[1:]) for word in pair))
            )
        else:
            rows.append(
                instruction(
                    [Op.Return, Op.Branch, Op.BranchConditional][len(labels)], *[2][: len(labels) // 2], *labels
                )
            )
    return spvfast.loads(binary(*rows, instruction(Op.FunctionEnd), bound=FIRST_LABEL + len(edges)))


@pytest.mark.parametrize("factor", [1, 1_000_003])
def test_dominators_of_any_graph(factor):
    draw = random.Random(factor)
    for _ in range(400):
        count = draw.randint(1, 25)
        edges = [[draw.randrange(count) for _ in range(draw.choice([0, 1, 1, 2, 2, 2, 4]))] for _ in range(count)]
        blocks, expected = control_flow(spvfast.loads(spread_ids(module_of(edges), factor)), 2), dominated(edges)
        assert [successors for successors, *_ in blocks] == [list(dict.fromkeys(targets)) for targets in edges]
        for node, (_, parent, subtree, _) in enumerate(blocks):
            above = [other for other in range(count) if other != node and node in expected[other]]
            assert parent == min(above, key=lambda other: len(expected[other]), default=None)
            inside = {
                n for n, (*_, span, _) in enumerate(blocks) if span and subtree and subtree[0] <= span[0] <= subtree[1]
            }
            assert inside == expected[node]


class Structured:
    """Random structured control flow, with breaks, continues, returns and cases that fall through."""

    def __init__(self, draw):
        self.draw, self.edges, self.merges = draw, [[]], {}
        self.fill(0, None, [], 4)

    def block(self):
        self.edges.append([])
        return len(self.edges) - 1

    def fill(self, block, after, exits, depth):
        for _ in range(self.draw.randrange(3) if depth else 0):
            block = self.draw.choice([self.selection, self.switch, self.loop])(block, exits, depth - 1)
        target = self.draw.choice([after] * 4 + exits + [None])
        self.edges[block] = [] if target is None else [target]

    def selection(self, header, exits, depth):
        merge = self.block()
        self.merges[header], self.edges[header] = (merge,), [self.block(), self.draw.choice([merge, self.block()])]
        for arm in set(self.edges[header]) - {merge}:
            self.fill(arm, merge, exits, depth)
        return merge

    def switch(self, header, exits, depth):
        merge, cases = self.block(), [self.block() for _ in range(3)]
        self.merges[header], self.edges[header] = (merge,), [merge, *cases]
        for case, following in zip(cases, [*cases[1:], merge], strict=True):
            self.fill(case, self.draw.choice([merge, following]), [*exits[:2], merge] if exits else [], depth)
        return merge

    def loop(self, before, exits, depth):
        header, body, target, latch, merge = (self.block() for _ in range(5))
        self.edges[before], self.edges[header], self.merges[header] = [header], [body, merge], (merge, target)
        self.edges[target], self.edges[latch] = [latch], [header, merge]
        self.fill(body, target, [merge, target], depth)
        return merge


def constructs_by_definition(edges, merges, switches):
    """The blocks of each construct. A loop's continue construct counts as part of it, as a switch's cases do."""
    structural = [[*targets, *merges.get(block, ())] for block, targets in enumerate(edges)]
    below, found = dominated(structural), {}
    for header, (merge, *target) in merges.items():
        kind = LOOP if target else SWITCH if header in switches else SELECTION
        found[kind, header] = below[header] - below[merge]
        if target and target[0] != header:
            found[CONTINUE, target[0]] = below[target[0]] - below[merge]
        for case in set(edges[header]) - {merge} if kind == SWITCH else ():
            if case in below[header]:
                found[CASE, case] = below[case] - below[merge]
    return {construct: blocks for construct, blocks in found.items() if blocks}


def constructs_found(blocks):
    found = {}
    for block, (*_, around) in enumerate(blocks):
        for construct in around:
            found.setdefault(construct, set()).add(block)
    return found


def test_constructs_of_generated_control_flow():
    kinds = set()
    for seed in range(150):
        flow = Structured(random.Random(seed))
        switches = {block for block, targets in enumerate(flow.edges) if len(targets) > 2}
        expected = constructs_by_definition(flow.edges, flow.merges, switches)
        assert constructs_found(control_flow(module_of(flow.edges, flow.merges), 2)) == expected, seed
        kinds |= {kind for kind, _ in expected}
    assert kinds == {SELECTION, SWITCH, CASE, LOOP, CONTINUE}


def test_constructs_of_the_corpus_and_the_suite():
    headers = 0
    for name, data in {**corpus.binaries(), **suite.valid("vulkan1.3")}.items():
        module = spvfast.loads(data)
        for function in (function for function in module.functions if 1 < len(function.blocks) < 60):
            numbers = {block.id: number for number, block in enumerate(function.blocks)}
            edges = [[numbers[target.id] for target in block.successors] for block in function.blocks]
            merges = {
                numbers[block.id]: [numbers[id] for id in block.merge.operands if isinstance(id, spvfast.Id)]
                for block in function.blocks
                if block.merge
            }
            switches = {numbers[block.id] for block in function.blocks if block.terminator.opcode is Op.Switch}
            found = constructs_found(control_flow(module, function.instruction.index))
            assert found == constructs_by_definition(edges, merges, switches), name
            headers += len(merges)
    assert headers > 1500
