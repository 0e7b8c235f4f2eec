from collections.abc import Iterable

from ...module import Instruction, Module

def trace(
    module: Module, sources: Iterable[int], carriers: Iterable[int], watched: Iterable[int]
) -> tuple[bytes, list[Instruction]]: ...
