from collections.abc import Mapping
from typing import Literal

from numpy.typing import ArrayLike

from ...enums import ExecutionModel
from .chain import NativePass

class StripDebug(NativePass):
    def __init__(self, *, keep_names: bool = False) -> None: ...

class StripNonSemantic(NativePass):
    def __init__(self) -> None: ...

class CompactIds(NativePass):
    def __init__(self) -> None: ...

class CanonicalizeIds(NativePass):
    def __init__(self) -> None: ...

class RemapIds(NativePass):
    def __init__(self, mapping: Mapping[int, int] | ArrayLike) -> None: ...

class EntryPointPass(NativePass): ...

class RenameEntryPoint(EntryPointPass):
    def __init__(
        self, name: str, new_name: str, stage: int | str | None = None, *, missing: Literal["error", "ignore"] = "error"
    ) -> None: ...

class EliminateDead(NativePass):
    def __init__(
        self,
        *,
        keep_interface: bool = True,
        keep_bindings: bool = True,
        keep_spec_constants: bool = True,
        only: Literal["functions", "variables", "constants"] | None = None,
    ) -> None: ...

class ExtractEntryPoint(NativePass):
    def __init__(
        self,
        name: str,
        stage: ExecutionModel | int | str | None = None,
        rename: str | None = None,
        *,
        missing: Literal["error", "ignore"] = "error",
    ) -> None: ...

class Deduplicate(NativePass):
    def __init__(self, *, keep_names: bool = False) -> None: ...

class FlattenDecorations(NativePass):
    def __init__(self) -> None: ...
