from collections.abc import Callable

from ..module import Module

class Pass:
    def __init__(self, *arguments: object, **options: object) -> None: ...
    def __call__(self, module: Module) -> Module: ...

class NativePass(Pass): ...

class Chain(Pass):
    _passes: tuple[Callable[[Module], Module], ...]

def apply_passes(module: Module, passes: tuple[Callable[[Module], Module], ...]) -> Module: ...
