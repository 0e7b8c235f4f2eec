from collections.abc import Collection, Iterable, Iterator
from typing import TypeVar

from ..objects.module import Instruction, ModuleBase
from .emit import Emitter, Fragment

_M = TypeVar("_M", bound=ModuleBase)

def splice(
    cls: type[_M],
    emitter: Emitter,
    header: tuple[int, int] | None,
    pieces: Iterable[tuple[int, Fragment]],
    removed: Collection[int],
    substitutes: dict[int, int],
    settle: bool,
) -> _M: ...
def undefined_uses(module: ModuleBase) -> Iterator[tuple[int, Instruction]]: ...
def require_known(module: ModuleBase, who: str) -> None: ...
