import pytest

import spvfast
from bench import peers
from spvfast import Decoration, Op
from spvfast.reflection import Reflection, merge
from tests.support import words


def test_descriptors(race, binaries, part):
    def reflect_all(loads=spvfast.loads, reflect=spvfast.reflect):
        for data in binaries:
            for descriptor in reflect(loads(data)).descriptors:
                descriptor.set, descriptor.binding, descriptor.kind, descriptor.count  # noqa: B018

    race("loads + reflect + descriptors / spvBinaryParse", reflect_all, peers.parse_all(binaries), must=1.5, part=part)


def test_used_descriptors(race, binaries, part):
    def reflect_all():
        for data in binaries:
            for entry in spvfast.reflect(spvfast.loads(data)).entry_points:
                for descriptor in entry.descriptors:
                    descriptor.access  # noqa: B018

    race("loads + reflect + access by entry point / spvBinaryParse", reflect_all, peers.parse_all(binaries), part=part)


def test_every_fact(race, binaries, part):
    def reflect_all():
        for data in binaries:
            spvfast.reflect(spvfast.loads(data)).to_dict()

    race("loads + reflect + to_dict / spvBinaryParse", reflect_all, peers.parse_all(binaries), part=part, rounds=3)


def many_buffers(count):
    """One entry point that writes to each of many buffers."""
    make, variables = words.instruction, range(10, 10 + count)
    head = [make(Op.EntryPoint, 5, 4, b"main"), make(Op.MemberDecorate, 2, 0, Decoration.Offset, 0)]
    head += [make(Op.Decorate, id, Decoration.Binding, id) for id in variables]
    types = [make(Op.TypeInt, 1, 32, 0), make(Op.TypeStruct, 2, 1), make(Op.TypePointer, 3, 12, 2)]
    types += [make(Op.Variable, 3, id, 12) for id in variables]
    code = [make(Op.Function, 5, 4, 0, 6), make(Op.Label, 7), *(make(Op.Store, id, 8) for id in variables)]
    return spvfast.loads(words.binary(*head, *types, *code, make(Op.FunctionEnd)))


def test_growth(growth):
    def uses(module):
        return lambda: spvfast.reflect(module).entry_point().descriptors

    growth("reflect, 100,000 / 10,000 descriptors", uses(many_buffers(10_000)), uses(many_buffers(100_000)), most=15)


def many_entry_points(count):
    """Each has its own function, workgroup size and buffer."""
    make, ids = words.instruction, range(10, 10 + 3 * count, 3)
    code = [make(Op.EntryPoint, 5, id, b"entry%d" % id, id + 2) for id in ids]
    code += [make(Op.ExecutionMode, id, 17, 1, 1, 1) for id in ids]
    code += [make(Op.Decorate, id + 2, Decoration.Binding, id) for id in ids]
    code += [make(Op.MemberDecorate, 2, 0, Decoration.Offset, 0), make(Op.TypeInt, 1, 32, 0)]
    code += [
        make(Op.TypeStruct, 2, 1),
        make(Op.TypePointer, 3, 12, 2),
        *(make(Op.Variable, 3, id + 2, 12) for id in ids),
    ]
    for id in ids:
        code += [
            make(Op.Function, 5, id, 0, 6),
            make(Op.Label, id + 1),
            make(Op.Store, id + 2, 8),
            make(Op.FunctionEnd),
        ]
    return spvfast.loads(words.binary(*code))


def every_entry_point_by_name(facts):
    return [facts.entry_point(entry.name, stage="compute").workgroup_size for entry in facts.entry_points]


@pytest.mark.parametrize("ask", [every_entry_point_by_name, merge, Reflection.to_dict], ids=lambda ask: ask.__name__)
def test_growth_with_the_entry_points(growth, ask):
    def job(module):
        return lambda: ask(spvfast.reflect(module))

    label = f"{ask.__name__.replace('_', ' ')}, 10,000 / 1,000 entry points"
    growth(label, job(many_entry_points(1_000)), job(many_entry_points(10_000)), most=15)


def test_growth_with_the_members(growth):
    def job(count):
        make = words.instruction
        names = [make(Op.MemberName, 2, index, b"member%d" % index) for index in range(count)]
        types = [make(Op.TypeInt, 1, 32, 0), make(Op.TypeStruct, 2, *[1] * count), make(Op.TypePointer, 3, 12, 2)]
        variable = make(Op.Decorate, 4, Decoration.Binding, 0), *types, make(Op.Variable, 3, 4, 12)
        module = spvfast.loads(words.binary(*names, *variable))

        def run():
            block = spvfast.reflect(module).descriptors[0].block
            assert all(block[member.name] in block for member in block)

        return run

    growth("every member by name, 10,000 / 1,000", job(1_000), job(10_000), most=15)
