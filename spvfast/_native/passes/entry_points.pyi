from typing import Literal

from .chain import NativePass

class EntryPointPass(NativePass): ...

class RenameEntryPoint(EntryPointPass):
    def __init__(
        self, name: str, new_name: str, stage: int | str | None = None, *, missing: Literal["error", "ignore"] = "error"
    ) -> None: ...
