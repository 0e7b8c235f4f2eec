from ..passes.chain import NativePass

class OptimizeBase(NativePass):
    def _configure(
        self, stages: int, wants_size: bool, keep_interface: bool | str, keep_bindings: bool, keep_spec_constants: bool
    ) -> None: ...

class RoundTrip(NativePass):
    def __init__(self) -> None: ...

class SpecializeBase(NativePass):
    _leaves_branches: bool
    def _configure(self, values: dict[int | str, object], freezing: int, ignores_missing: bool) -> None: ...

class DropConstantBranchesBase(NativePass): ...

def has_plain_keys(values: dict[int | str, object]) -> bool: ...
