from collections.abc import Sequence

from .module import ModuleBase

class Outline:
    def __init__(self, module: ModuleBase) -> None: ...
    section_starts: tuple[int, ...]
    function_starts: Sequence[int]
    function_stops: Sequence[int]
    first_blocks: Sequence[int]
    block_starts: Sequence[int]
    block_bodies: Sequence[int]
    block_stops: Sequence[int]

class Notes:
    def __init__(self, module: ModuleBase) -> None: ...
    def about(self, id: int, member: int | None = None) -> list[tuple[int, int]]: ...
