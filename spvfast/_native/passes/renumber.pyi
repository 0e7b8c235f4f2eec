from collections.abc import Mapping

from numpy.typing import ArrayLike

from .chain import NativePass

class CompactIds(NativePass):
    def __init__(self) -> None: ...

class CanonicalizeIds(NativePass):
    def __init__(self) -> None: ...

class RemapIds(NativePass):
    def __init__(self, mapping: Mapping[int, int] | ArrayLike) -> None: ...
