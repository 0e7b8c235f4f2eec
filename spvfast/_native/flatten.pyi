from .chain import NativePass

class FlattenDecorations(NativePass):
    def __init__(self) -> None: ...
