from .chain import NativePass

class Deduplicate(NativePass):
    def __init__(self, *, keep_names: bool = False) -> None: ...

class FlattenDecorations(NativePass):
    def __init__(self) -> None: ...
