import spvfast
from bench import peers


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
