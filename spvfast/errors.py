"""The errors that spvfast raises. Each says where, what was found and what was needed."""

TYPE_CHECKING = False  # Importing `typing` would slow every start.
if TYPE_CHECKING:
    from .validation import Finding

__all__ = [
    "AssemblyError",
    "Error",
    "InvalidModuleError",
    "LimitError",
    "LinkError",
    "PackError",
    "ParseError",
    "UnsupportedError",
    "ValidationError",
]


class Error(ValueError):
    """The base of every error that bad input causes."""


class ParseError(Error):
    """The data is not a SPIR-V binary. ``offset`` is the word at fault, counted from the magic number."""

    def __init__(self, message: str, offset: int = 0) -> None:
        super().__init__(message, offset)
        self.message = message
        self.offset = offset

    def __str__(self) -> str:
        return f"word {self.offset}: {self.message}"


class AssemblyError(Error):
    """The text is not SPIR-V assembly. ``line`` and ``column`` count from 1."""

    def __init__(self, message: str, line: int = 1, column: int = 1) -> None:
        super().__init__(message, line, column)
        self.message = message
        self.line = line
        self.column = column

    def __str__(self) -> str:
        return f"line {self.line}, column {self.column}: {self.message}"


class UnsupportedError(Error):
    """The input may be right, but it needs a feature that spvfast or the chosen target lacks."""


class LimitError(Error):
    """The input is past one of the documented limits."""


class PackError(Error):
    """The data is not a pack, or the pack is truncated or damaged."""


class LinkError(Error):
    """The modules cannot be linked."""


class ValidationError(Error):
    """The module, or the change asked of it, breaks a rule."""


class InvalidModuleError(ValidationError):
    """The validator refuses the module. ``rule`` and ``offset`` are those of the first error among ``findings``."""

    def __init__(self, message: str, rule: str = "", offset: int = 0, findings: "tuple[Finding, ...]" = ()) -> None:
        super().__init__(message, rule, offset, findings)
        self.message = message
        self.rule = rule
        self.offset = offset
        self.findings = findings

    def __str__(self) -> str:
        return self.message
