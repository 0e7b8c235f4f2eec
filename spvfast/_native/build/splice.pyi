from collections.abc import Collection, Iterable, Iterator

from ...module import Module
from ..objects.module import Instruction, ModuleBase
from .emit import Emitter, Fragment

def splice(
    emitter: Emitter,
    header: tuple[int, int] | None,
    pieces: Iterable[tuple[int, Fragment]],
    removed: Collection[int],
    substitutes: dict[int, int],
    settle: bool,
) -> Module: ...
def undefined_uses(module: ModuleBase) -> Iterator[tuple[int, Instruction]]: ...
def require_known(module: ModuleBase, who: str) -> None: ...
