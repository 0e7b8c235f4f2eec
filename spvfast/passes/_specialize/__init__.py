"""`Specialize`."""

from collections.abc import Mapping
from typing import Any, Literal

from ..._constants import Constants
from ..._native.passes.chain import Pass
from ..._support.numbers import word
from ...enums import Op
from ...errors import ValidationError
from ...module import Module
from .._options import Missing, copy_mapping, ignores_missing, require_module
from ._branches import drop_decided_branches
from ._checks import check_divisions, check_layouts, check_sizes
from ._freezing import freeze_constants, set_defaults, without_spec_id_groups
from ._knowledge import LEAVES, Knowledge

__all__ = ["DropConstantBranches", "Specialize"]


class Specialize(Pass):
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
        if freeze not in (False, True, "all"):
            raise ValidationError(f"freeze must be False, True or 'all', not {freeze!r}")
        given = copy_mapping(values, "the values").items()
        self._values = {key if isinstance(key, str) else word(key, "a SpecId"): value for key, value in given}
        self._freeze = freeze
        self._ignore_missing = ignores_missing(missing)
        super().__init__(dict(self._values), freeze=freeze, missing=missing)

    def __call__(self, module: Module) -> Module:
        require_module(module, self)
        if not self._values and not module.find(*LEAVES, Op.SpecConstantOp, Op.SpecConstantComposite):
            return module
        specialized = Constants(module, self._values, ignore_missing=self._ignore_missing)
        knowledge = self._knowledge(without_spec_id_groups(specialized) if self._freeze else module)
        check_sizes(knowledge, specialized, frozen=bool(self._freeze))
        if not self._freeze:
            check_divisions(knowledge, lambda: drop_decided_branches(self._knowledge(module)))
            return set_defaults(specialized)
        check_layouts(knowledge)
        pruned = drop_decided_branches(knowledge)
        check_divisions(knowledge, lambda: pruned)
        return freeze_constants(knowledge, pruned)

    def _knowledge(self, module: Module) -> Knowledge:
        constants = Constants(module, self._values, ignore_missing=self._ignore_missing)
        everything = (row[2] for row in constants.table.rows(*LEAVES))
        return Knowledge(constants, set(everything if self._freeze == "all" else constants.given_bits))


class DropConstantBranches(Pass):
    """Drop every branch that ordinary constants decide."""

    def __init__(self) -> None:
        super().__init__()

    def __call__(self, module: Module) -> Module:
        constants = Constants(module)
        rows = constants.table.rows(Op.Constant, Op.ConstantTrue, Op.ConstantFalse, Op.ConstantNull)
        return drop_decided_branches(Knowledge(constants, {row[2] for row in rows}))
