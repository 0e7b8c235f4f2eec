"""The base of `Builder` and `Editor`."""

from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from typing import TYPE_CHECKING

from .._native.build.emit import Cursor
from .._native.objects.operands import Id
from ..enums import NonSemanticDebugPrintf, Op, SelectionControl
from ..errors import ValidationError
from .core_methods import CoreMethods
from .extended_methods import GLSLstd450Methods, OpenCLstdMethods

if TYPE_CHECKING:
    from ..module import Module


class Writer(CoreMethods):
    """A method per opcode, the extended sets, and the helpers that write several instructions at once."""

    def __init__(self, version: tuple[int, int], source: Module | None = None) -> None:
        super().__init__(source)
        self._version = version
        self._removed: list[int] = []  # Ids whose names and decorations go, unless they are defined again.
        self._joins: set[int] = set()  # The labels at which `if_` goes on.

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

    @contextmanager
    def if_(self, condition: Id) -> Iterator[None]:
        """What is written within ``with if_(condition):`` runs only if that is true. It may end in a return.

        If the ``with`` is left by an exception, its code is taken back.
        """
        if self._cursor is None or not self._cursor.label:
            raise ValidationError("if_() must stand within a block")
        if self._defining_opcode(self.type_of(condition) or 0) != Op.TypeBool:
            raise ValidationError(f"the condition of if_() is {condition!r}, but it must be the Id of a bool value")
        with self._writing_at(self._cursor):
            then, join = self.new_id(), self.new_id()
            self.selection_merge(join, SelectionControl.NONE)
            self.branch_conditional(condition, then, join)
            self.label(id=then)
            yield
            if self.current_label:
                self.branch(join)
            self.label(id=join)
        self._joins.add(join)

    def debug_printf(self, format: str, *values: Id) -> None:
        """Print through ``NonSemantic.DebugPrintf``, whose messages the Vulkan validation layer shows."""
        wanted = re.findall("%%?", format).count("%")
        if wanted != len(values):
            raise ValidationError(f"the format {format!r} takes {wanted} value(s), but there are {len(values)}")
        if not self.current_label:
            raise ValidationError("debug_printf() must stand within a block")
        for value in values:
            if type(value) is not Id or not self.type_of(value):
                raise ValidationError(f"debug_printf() prints the Ids of values, and {value!r} is none")
        text = self.string(format)
        self._extension_before((1, 6), "SPV_KHR_non_semantic_info")
        self.ext_inst(self.type_void(), "NonSemantic.DebugPrintf", NonSemanticDebugPrintf.DebugPrintf, text, *values)

    def _extension_before(self, version: tuple[int, int], name: str) -> None:
        if self._version < version:
            self.extension(name)

    @contextmanager
    def _writing_at(self, cursor: Cursor) -> Iterator[None]:
        """Write at `cursor`, and take that code back on an exception."""
        outer, label = self._cursor, cursor.label
        marks = [(part, len(part)) for part in (cursor.code, cursor.variables, cursor.phis) if part is not None]
        self._cursor = cursor
        try:
            yield
            if self._cursor is not cursor:
                self._require_closed_functions()
        except BaseException:
            if cursor.code is not marks[0][0]:
                marks[0] = cursor.code, 0
            for fragment, length in marks:
                self._removed += self._take_back(fragment, length)
            cursor.label = label
            raise
        finally:
            self._cursor = outer

    def _require_closed_functions(self) -> None:
        if self._cursor and self._cursor.function:
            raise ValidationError(f"function %{self._cursor.function} is still open; end it with function_end()")
