import spvfast
from bench import peers
from spvfast import Decoration, Op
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
