"""Find which ids of two modules stand for the same thing, and give those one name."""

import re
from collections import defaultdict
from collections.abc import Hashable, Iterator
from itertools import count

from .._native.text.disassemble import id_names
from ..module import Module
from ._align import Pairs, align, gaps, shifted, unique_pairs

# An instruction as its tokens. Here an id is its token too, such as "%7".
Line = list[str]

_TOKEN = re.compile(r'(?s)"(?:[^"\\]++|\\.)*+"|\S+')
_SUFFIX = re.compile(r"_\d+$")
_ABOUT_FIRST_OPERAND = {"OpName", "OpDecorate", "OpMemberName"}


class Listing:
    """A module's instructions, each with keys that say what it is without naming an id."""

    def __init__(self, module: Module) -> None:
        self.version = module.version
        self.lines: list[Line] = [_TOKEN.findall(str(instruction)) for instruction in module]
        self.results = [line[0] if _is_id(line[0]) else None for line in self.lines]
        names = id_names(module)
        self.names = {token: names[int(token[1:])] for line in self.lines for token in line if _is_id(token)}
        self.notes: defaultdict[str, list[int]] = defaultdict(list)
        for line in self.lines:
            if line[0] in _ABOUT_FIRST_OPERAND:
                self.notes[line[1]].append(hash(_shape(line)))
        # From the strictest to the loosest.
        self.keys: list[list[Hashable]] = [
            list(self._meanings()),
            [_shape(line) for line in self.lines],
            [line[2 if result else 0] for line, result in zip(self.lines, self.results, strict=True)],
            [result is None for result in self.results],
        ]

    def _meanings(self) -> Iterator[int]:
        """Per line, a hash of all that it is made of. A collision only makes the diff longer."""
        meanings = {id: hash(tuple(notes)) for id, notes in self.notes.items()}
        for line, result in zip(self.lines, self.results, strict=True):
            meaning = hash(tuple(meanings.get(token, 0) if _is_id(token) else token for token in line))
            if result:
                meanings[result] = meaning
            yield meaning

    def text(self, names: dict[str, str]) -> list[str]:
        instructions = (
            " ".join(f"%{names[token]}" if _is_id(token) else token for token in line) for line in self.lines
        )
        return "\n".join(["; Version: {}.{}".format(*self.version), *instructions]).split("\n")


def shared_names(old: Listing, new: Listing) -> tuple[dict[str, str], dict[str, str]]:
    """A name for every id of each module. Two ids have the same name only if they were matched."""
    old_names, new_names = dict(old.names), {}
    taken = set(old_names.values())
    highest = max((int(id[1:]) for id in old_names), default=0)
    unused_numbers = (name for name in map(str, count(highest + 1)) if name not in taken)
    for old_id, new_id in _matching_ids(old, new).items():
        name, other = old.names[old_id], new.names[new_id]
        # A name such as uint_1 would be untrue of one side if the two differ in what it tells.
        if not name.isdigit() and name != other and not _differ_in_suffix(name, other, old_id in old.notes):
            old_names[old_id] = old_id[1:] if old_id[1:] not in taken else next(unused_numbers)
            taken.add(old_names[old_id])
        new_names[new_id] = old_names[old_id]
    for new_id, name in new.names.items():
        if new_id not in new_names:
            new_names[new_id] = next(unused_numbers) if name.isdigit() or name in taken else name
            taken.add(new_names[new_id])
    return old_names, new_names


def _differ_in_suffix(name: str, other: str, is_given: bool) -> bool:
    """Whether the names are those that equal OpNames get, in an order that any insertion changes."""
    return is_given and _SUFFIX.sub("", name) == _SUFFIX.sub("", other)


def _matching_ids(old: Listing, new: Listing) -> dict[str, str]:
    """From old ids to new ones, one to one."""
    matches: dict[str, str] = {}
    matched: set[str] = set()

    def match(old_id: str | None, new_id: str | None) -> None:
        if old_id and new_id and old_id not in matches and new_id not in matched:
            matches[old_id] = new_id
            matched.add(new_id)

    aligned = _aligned_lines(old, new)
    for old_at, new_at in unique_pairs(old.keys[0], new.keys[0]) + aligned:  # The first of these may have moved.
        match(old.results[old_at], new.results[new_at])
    defined = set(old.results), set(new.results)
    for old_at, new_at in aligned:
        for old_id, new_id in zip(old.lines[old_at], new.lines[new_at], strict=False):
            if _is_id(old_id) and _is_id(new_id) and old_id not in defined[0] and new_id not in defined[1]:
                match(old_id, new_id)
    return matches


def _aligned_lines(old: Listing, new: Listing) -> Pairs:
    """Looser keys line up what the stricter ones left, so that a changed instruction keeps its id."""
    pairs: Pairs = []
    for old_keys, new_keys in zip(old.keys, new.keys, strict=True):
        for old_gap, new_gap in list(gaps(pairs, len(old_keys), len(new_keys))):
            pairs += shifted(align(old_keys[old_gap], new_keys[new_gap]), old_gap.start, new_gap.start)
        pairs.sort()
    return pairs


def _is_id(token: str) -> bool:
    return token[0] == "%"


def _shape(line: Line) -> tuple[str, ...]:
    return tuple("%" if _is_id(token) else token for token in line)
