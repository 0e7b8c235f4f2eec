"""The base of `Builder` and `Editor`."""

from __future__ import annotations

from functools import cached_property

from ..errors import ValidationError
from ..module import Id
from .core_methods import CoreMethods
from .extended_methods import GLSLstd450Methods, OpenCLstdMethods


class Writer(CoreMethods):
    """A method per opcode, the extended sets, and where the next instruction goes."""

    @cached_property
    def glsl(self) -> GLSLstd450Methods:
        """The instructions of ``GLSL.std.450``, as in ``glsl.sqrt(f32, x)``."""
        return GLSLstd450Methods(self)

    @cached_property
    def opencl(self) -> OpenCLstdMethods:
        """The instructions of ``OpenCL.std``, as in ``opencl.sqrt(f32, x)``."""
        return OpenCLstdMethods(self)

    @property
    def current_label(self) -> Id | None:
        """The label of the block that is being written, or None if none is open."""
        return Id(self._cursor.label) if self._cursor and self._cursor.label else None

    def _require_closed_functions(self) -> None:
        if self._cursor and self._cursor.function:
            raise ValidationError(f"function %{self._cursor.function} is still open; end it with function_end()")
