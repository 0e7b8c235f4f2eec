from typing import Literal

from ...enums import ExecutionModel
from .chain import NativePass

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
