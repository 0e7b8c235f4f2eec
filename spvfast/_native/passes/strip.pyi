from .chain import NativePass

class StripDebug(NativePass):
    def __init__(self, *, keep_names: bool = False) -> None: ...

class StripNonSemantic(NativePass):
    def __init__(self) -> None: ...
