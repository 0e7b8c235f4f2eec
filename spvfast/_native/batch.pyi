from collections.abc import Iterable

from ..errors import Error
from ..module import Module

def all_native(passes: tuple[object, ...]) -> bool: ...
def run_batch(
    cls: type[Module], passes: tuple[object, ...], inputs: Iterable[bytes | Module | Error]
) -> list[Module | Error]: ...
