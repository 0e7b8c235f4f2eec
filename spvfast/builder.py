"""Build a module from nothing."""

from ._emit.writer import Writer
from ._native.build.splice import splice, undefined_uses
from ._support.versions import version_word
from ._support.word_option import word
from .errors import ValidationError
from .module import Module

__all__ = ["Builder"]


class Builder(Writer):
    """Writes a module through one method per opcode, such as ``type_int(32, 0)`` or ``i_add(u32, a, b)``.

    Each instruction goes to its own section, so the order of calls matters only within a function. Asking again for
    a type, constant, capability, extension, import or string gives the first one. A call that is refused changes
    nothing.
    """

    def __init__(self, *, version: tuple[int, int] = (1, 0), generator: int = 0) -> None:
        self._header = version_word(version), word(generator, "the generator")
        super().__init__((version[0], version[1]))

    def finish(self) -> Module:
        """The module so far. Every id that it uses must be defined by now.

        Each entry point's interface gains the variables that it uses and that the version wants listed.
        """
        self._require_closed_functions()
        module = splice(self, self._header, [(0, part) for part in self._sections], self._removed, {}, True)
        for id, user in undefined_uses(module):
            raise ValidationError(f"Op{user.opcode} uses %{id}, which nothing defines; pass it as id= to define it")
        return module
