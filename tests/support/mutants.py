"""Modules with one small change, for comparing verdicts."""

import random
from array import array

import spvfast

_LITERALS = (0, 1, 2, 3, 4, 8, 16, 32, 64, 0xFFFFFFFF)


class Original:
    def __init__(self, data):
        module = spvfast.loads(data)
        self.words = array("I", bytes(data))
        self.starts = [instruction.offset for instruction in module] + [len(self.words)]
        self.is_id = module.id_mask.tolist()
        self.ids = sorted({word for word, is_id in zip(self.words, self.is_id, strict=True) if is_id})

    def mutant(self, rng):
        """The kind of change, and the changed bytes."""
        while True:
            change = rng.choice([self._swap_id, self._drop, self._move, self._change_literal, self._change_opcode])
            index = rng.randrange(len(self.starts) - 1)
            words = self.words[:]
            change(words, index, rng)
            if words != self.words:
                return change.__name__.lstrip("_"), words.tobytes()

    def _operands(self, index, is_id):
        return [at for at in range(self.starts[index] + 1, self.starts[index + 1]) if self.is_id[at] == is_id]

    def _swap_id(self, words, index, rng):
        """Half of the time the new id is defined near the old one, so it often has a type that nearly fits."""
        if places := self._operands(index, True):
            at = rng.choice(places)
            near = words[at] + rng.choice([-3, -2, -1, 1, 2, 3])
            words[at] = max(near, 1) if rng.random() < 0.5 else rng.choice(self.ids)

    def _drop(self, words, index, rng):
        del words[self.starts[index] : self.starts[index + 1]]

    def _move(self, words, index, rng):
        count = len(self.starts) - 1
        target = rng.randrange(count) if rng.random() < 0.3 else min(max(index + rng.randint(-8, 8), 0), count)
        moved, at = words[self.starts[index] : self.starts[index + 1]], self.starts[target]
        self._drop(words, index, rng)
        at -= len(moved) * (target > index)
        words[at:at] = moved

    def _change_literal(self, words, index, rng):
        if places := self._operands(index, False):
            at = rng.choice(places)
            nearby = [words[at] + 1, words[at] - 1, words[at] ^ 1 << rng.randrange(8)]
            words[at] = rng.choice([*nearby, rng.choice(_LITERALS), rng.randrange(48)]) % 2**32

    def _change_opcode(self, words, index, rng):
        at = self.starts[index]
        opcode = words[at] & 0xFFFF
        other = words[rng.choice(self.starts[:-1])] & 0xFFFF
        words[at] += rng.choice([max(opcode + rng.randint(-4, 4), 0), other, rng.randrange(404)]) % 2**16 - opcode


def mutants(modules, count, seed):
    """(name, change, bytes) for `count` mutants of modules, which are bytes by name."""
    rng, originals = random.Random(seed), {}
    names = sorted(modules)
    for _ in range(count):
        name = rng.choice(names)
        if name not in originals:
            originals[name] = Original(modules[name])
        yield name, *originals[name].mutant(rng)
