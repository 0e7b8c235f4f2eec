"""Line up two sequences in near-linear time: items that are unique in both are anchors, as in patience diff."""

from bisect import bisect_left
from collections import Counter
from collections.abc import Hashable, Iterator, Sequence
from difflib import SequenceMatcher

Pairs = list[tuple[int, int]]

_DEEPEST = 8
# The most pairs of items for which difflib's thorough search is quick enough.
_SMALL = 10_000


def align(old: Sequence[Hashable], new: Sequence[Hashable], depth: int = 0) -> Pairs:
    """Places of equal items, rising in both sequences."""
    shortest = min(len(old), len(new))
    head = next((at for at in range(shortest) if old[at] != new[at]), shortest)
    tail = next((at for at in range(shortest - head) if old[~at] != new[~at]), shortest - head)
    middle = _align_middle(old[head : len(old) - tail], new[head : len(new) - tail], depth)
    ends = [(len(old) - left, len(new) - left) for left in range(tail, 0, -1)]
    return [*((at, at) for at in range(head)), *shifted(middle, head, head), *ends]


def gaps(pairs: Pairs, old_length: int, new_length: int) -> Iterator[tuple[slice, slice]]:
    """The stretches between the pairs where both sequences have items."""
    old_start = new_start = 0
    for old_at, new_at in [*pairs, (old_length, new_length)]:
        if old_at > old_start and new_at > new_start:
            yield slice(old_start, old_at), slice(new_start, new_at)
        old_start, new_start = old_at + 1, new_at + 1


def shifted(pairs: Pairs, old_shift: int, new_shift: int) -> Pairs:
    return [(old_at + old_shift, new_at + new_shift) for old_at, new_at in pairs]


def unique_pairs(old: Sequence[Hashable], new: Sequence[Hashable]) -> Pairs:
    """Places of the items that each sequence has once, rising in the old one."""
    old_counts, new_counts = Counter(old), Counter(new)
    places = {item: at for at, item in enumerate(new) if new_counts[item] == 1}
    return [(at, places[item]) for at, item in enumerate(old) if old_counts[item] == 1 and item in places]


def _align_middle(old: Sequence[Hashable], new: Sequence[Hashable], depth: int) -> Pairs:
    if not old or not new:
        return []
    anchors = _longest_rising(unique_pairs(old, new)) if depth < _DEEPEST else []
    if not anchors and len(old) * len(new) <= _SMALL:
        blocks = SequenceMatcher(None, old, new, autojunk=False).get_matching_blocks()
        return [(old_at + step, new_at + step) for old_at, new_at, size in blocks for step in range(size)]
    if not anchors:
        return _longest_rising(unique_pairs(_counted(old), _counted(new)))
    pairs = anchors.copy()
    for old_gap, new_gap in gaps(anchors, len(old), len(new)):
        pairs += shifted(align(old[old_gap], new[new_gap], depth + 1), old_gap.start, new_gap.start)
    return sorted(pairs)


def _counted(items: Sequence[Hashable]) -> list[Hashable]:
    """Each item with how often it came before, which makes it unique."""
    counts: Counter[Hashable] = Counter()
    counted: list[Hashable] = []
    for item in items:
        counted.append((item, counts[item]))
        counts[item] += 1
    return counted


def _longest_rising(pairs: Pairs) -> Pairs:
    """The longest selection that rises in the new sequence too."""
    ends: Pairs = []  # Per length, the last pair of the run that ends lowest.
    previous = {}
    for pair in pairs:
        length = bisect_left(ends, pair[1], key=lambda end: end[1])
        ends[length : length + 1] = [pair]
        if length:
            previous[pair] = ends[length - 1]
    run = ends[-1:]
    while run and run[-1] in previous:
        run.append(previous[run[-1]])
    return run[::-1]
