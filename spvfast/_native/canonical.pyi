from .chain import NativePass

class CanonicalizeIds(NativePass):
    def __init__(self) -> None: ...
