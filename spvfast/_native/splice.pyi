from collections.abc import Iterable, Iterator

from .emit import Fragment
from .module import Instruction, ModuleBase

def join(version: int, generator: int, bound: int, fragments: Iterable[Fragment]) -> bytes: ...
def undefined_uses(module: ModuleBase) -> Iterator[tuple[int, Instruction]]: ...
