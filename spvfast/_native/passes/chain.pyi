from collections.abc import Callable, Iterable

from ...errors import Error
from ...module import Module

class Pass:
    def __init__(self, *arguments: object, **options: object) -> None: ...
    def __call__(self, module: Module) -> Module: ...

class NativePass(Pass): ...

class Chain(Pass):
    _passes: tuple[Callable[[Module], Module], ...]

def apply_passes(module: Module, passes: tuple[Callable[[Module], Module], ...]) -> Module: ...
def all_native(passes: tuple[object, ...]) -> bool: ...
def run_batch(
    cls: type[Module],
    passes: tuple[object, ...],
    inputs: Iterable[bytes | Module | Error],
    own_passes: tuple[object, ...] = (),
) -> list[Module | Error]: ...
