"""The options of `Specialize`, and the words of its refusals."""

from __future__ import annotations

from .._native.optimize.optimizer import DropConstantBranchesBase, SpecializeBase
from ..errors import ValidationError
from ._options import copy_mapping, ignores_missing

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Mapping
    from typing import Any, Literal, NoReturn

    from ..module import Module
    from ._options import Missing

__all__ = ["DropConstantBranches", "Specialize"]

_FREEZINGS = (False, True, "all")


class Specialize(SpecializeBase):
    """Give specialization constants new defaults, by SpecId or name.

    ``freeze=True`` makes ordinary constants of those that are given, and ``freeze="all"`` of the rest too. Constant
    expressions are then folded, and the branches that they decide are dropped.
    """

    def __init__(
        self,
        values: Mapping[Any, object] | None = None,
        freeze: bool | Literal["all"] = False,
        *,
        missing: Missing = "error",
    ) -> None:
        if freeze not in _FREEZINGS:
            raise ValidationError(f"freeze must be False, True or 'all', not {freeze!r}")
        self._configure(values, _FREEZINGS.index(freeze), ignores_missing(missing))
        super().__init__(dict(self._values), freeze=freeze, missing=missing)

    def _with_plain_keys(self, values: Mapping[Any, object] | None) -> dict[int | str, object]:
        """Only values that are no dict, or that have unusual keys, come here."""
        from .._support.word_option import word

        given = copy_mapping(values, "the values")
        return {key if isinstance(key, str) else word(key, "a SpecId"): value for key, value in given.items()}

    def _encode(self, module: Module) -> list[tuple[int, int]]:
        """The index of each declaration that gets a value, with its bits. Only unusual requests come here."""
        from .._constants import SpecConstants, Table

        given = SpecConstants(Table(module)).encode(self._values, ignore_missing=self._ignore_missing)
        return [(found.index, bits) for id, bits in given.items() if (found := module.definition(id))]

    def _refuse(self, module: Module, ids: Iterable[int], problem: str) -> NoReturn:
        """`ids` are those that the problem is about."""
        from ._blame import blamed_settings

        settings = blamed_settings(module, ids, self._values, self._ignore_missing)
        raise ValidationError(f"with {settings}, {problem}" if settings else problem)

    def _compare_findings(self, original: bytes, after: Module, options: dict[str, Any]) -> None:
        """Refuse a result that has an error which the original does not have."""
        from ..module import loads
        from ._blame import new_error, suspects_for

        before = loads(original)
        if finding := new_error(before, after, options) or new_error(before, after, options | {"env": "spv1.6"}):
            problem = f"the module would not be valid: {finding.message} [{finding.rule}]"
            self._refuse(before, suspects_for(before, finding), problem)


class DropConstantBranches(DropConstantBranchesBase):
    """Drop every branch that ordinary constants decide."""

    def __init__(self) -> None:
        super().__init__()
