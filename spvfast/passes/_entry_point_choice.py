"""The entry point that `ExtractEntryPoint` is asked for."""

from .._support.stages import execution_model
from ..enums import ExecutionModel
from ..errors import ValidationError
from ._options import name_bytes

_MOST_SHOWN = 30


class EntryPointChoice:
    def __init__(self, name: str, stage: int | str | None, rename: str | None) -> None:
        self.name = name_bytes(name)
        self.stage = None if stage is None else execution_model(stage)
        self.new_name = None if rename is None else name_bytes(rename)
        self._shown = _describe(name, self.stage)

    def mismatch(self, matches: int, present: list[tuple[str, int]]) -> ValidationError:
        """The error for a module with these entry points, of which not exactly one matches."""
        shown = [_describe(name, stage) for name, stage in present[:_MOST_SHOWN]]
        if len(present) > _MOST_SHOWN:
            shown.append(f"{len(present) - _MOST_SHOWN} more")
        listing = f"the module has {', '.join(shown) or 'none'}"
        if matches == 0:
            return ValidationError(f"there is no entry point {self._shown}; {listing}")
        advice = "give the stage too" if self.stage is None else "a valid module has only one"
        return ValidationError(f"{matches} entry points match {self._shown}, so {advice}; {listing}")


def _describe(name: str, stage: int | None) -> str:
    return repr(name) if stage is None else f"{name!r} ({ExecutionModel.from_u32(stage) or stage})"
