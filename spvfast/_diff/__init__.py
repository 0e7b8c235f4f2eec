"""A unified diff of two modules that ignores how they number their ids."""

from collections.abc import Iterator
from difflib import Match, SequenceMatcher

from ..module import Module
from ._align import align
from ._matching import Listing, shared_names


class _Alignment(SequenceMatcher[str]):
    """difflib's hunks over our own alignment, since its own takes quadratic time."""

    def __init__(self, old: list[str], new: list[str]) -> None:
        super().__init__()
        self.old, self.new = old, new

    def get_matching_blocks(self) -> list[Match]:
        blocks: list[Match] = []
        for old_at, new_at in align(self.old, self.new):
            size = blocks[-1].size if blocks else 0
            if size and (blocks[-1].a + size, blocks[-1].b + size) == (old_at, new_at):
                blocks[-1] = Match(old_at - size, new_at - size, size + 1)
            else:
                blocks.append(Match(old_at, new_at, 1))
        return [*blocks, Match(len(self.old), len(self.new), 0)]


def hunks(old_module: Module, new_module: Module, context: int) -> Iterator[str]:
    """The lines of the diff that follow its two file names; none if only the numbering differs."""
    listings = Listing(old_module), Listing(new_module)
    old, new = (listing.text(names) for listing, names in zip(listings, shared_names(*listings), strict=True))
    for changes in _Alignment(old, new).get_grouped_opcodes(context):
        first, last = changes[0], changes[-1]
        yield f"@@ -{_span(first[1], last[2])} +{_span(first[3], last[4])} @@"
        for change, old_start, old_stop, new_start, new_stop in changes:
            yield from (f"{' ' if change == 'equal' else '-'}{line}" for line in old[old_start:old_stop])
            if change != "equal":
                yield from (f"+{line}" for line in new[new_start:new_stop])


def _span(start: int, stop: int) -> str:
    return f"{start + (stop > start)},{stop - start}"
