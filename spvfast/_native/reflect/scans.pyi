from ..objects.module import ModuleBase

MAX_TYPE_DEPTH: int

def scan_resources(
    module: ModuleBase,
) -> tuple[list[tuple[int, int, int, str | None, int]], list[int], dict[int, None]]: ...
def fingerprints(module: ModuleBase) -> tuple[int, list[tuple[tuple[int, int] | None, int, int]]]: ...
