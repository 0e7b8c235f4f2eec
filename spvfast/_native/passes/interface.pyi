from collections.abc import Iterable
from typing import Self

from .chain import NativePass

class KeyedPass(NativePass): ...

class RebindKernel(KeyedPass):
    def _set_keys(
        self, rows: Iterable[tuple[int, int, int, int, int, bytes]], ignore_missing: bool, asks_function: bool
    ) -> None: ...

class RelocateKernel(KeyedPass):
    def _set_keys(
        self, rows: Iterable[tuple[int, int, int, bytes | None]], ignore_missing: bool, stage: int | None
    ) -> None: ...

class TrimKernel(NativePass):
    def _set_rules(self, signs: dict[str, int]) -> None: ...

class TrimStage(NativePass):
    def __new__(cls, later: TrimStage | None, clean_up: NativePass) -> Self: ...
    @property
    def can_move(self) -> bool: ...
    def shared_locations(self) -> list[int]: ...
