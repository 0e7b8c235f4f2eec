from collections.abc import Sequence
from typing import final

from .module import Instruction, ModuleBase

class Outline:
    def __init__(self, module: ModuleBase) -> None: ...
    section_starts: tuple[int, ...]
    function_starts: Sequence[int]
    function_stops: Sequence[int]
    first_blocks: Sequence[int]
    block_starts: Sequence[int]
    block_bodies: Sequence[int]
    block_stops: Sequence[int]
    block_merges: Sequence[int]

def branch_targets(instruction: Instruction) -> list[int]: ...

@final
class Notes:
    def __init__(self, module: ModuleBase) -> None: ...
    def name(self, module: ModuleBase, id: int, member: int | None) -> str | None: ...
    def decorating(self, module: ModuleBase, id: int, member: int | None) -> list[tuple[int, int]]: ...
    def subjects(self, named: bool) -> list[tuple[int, int | None]]: ...

def control_flow(
    module: ModuleBase, function_index: int
) -> list[tuple[list[int], int | None, tuple[int, int] | None, list[tuple[int, int]]]]: ...
def member_extents(module: ModuleBase, struct_id: int) -> list[tuple[int, int, int, int, int]]: ...
