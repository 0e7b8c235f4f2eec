"""Change a module: `Module.edit` gives an `Editor`."""

from ._editor import Editor, StorageBuffer

__all__ = ["Editor", "StorageBuffer"]
