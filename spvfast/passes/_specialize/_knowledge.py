"""What follows from fixing some specialization constants while the others may still change."""

from ..._constants import DIVISIONS, Constants, Value
from ..._native.optimize.influence import trace
from ...enums import Op

LEAVES = (Op.SpecConstant, Op.SpecConstantTrue, Op.SpecConstantFalse)
CHOICES = (Op.BranchConditional, Op.Switch)


class Knowledge:
    """In `constants`, whatever needs a specialization constant that is not `fixed` is unknown.

    `choices` and `divisions` are the instructions with an operand that is computed from a fixed constant.
    """

    def __init__(self, constants: Constants, fixed: set[int]) -> None:
        self.constants = constants
        self.table = constants.table
        self.module = constants.table.module
        self.fixed = fixed
        constants.include_function_bodies()
        for _, type_id, id, *_ in self.table.rows(*LEAVES):
            if id not in fixed:
                constants.assume(id, Value(type_id, unknown=f"%{id} can still be specialized"))
        self._levels, users = trace(self.module, fixed, constants.computed_opcodes, (*CHOICES, *DIVISIONS))
        self.choices = [user for user in users if user.opcode in CHOICES]
        self.divisions = [user for user in users if user.opcode in DIVISIONS]

    def affects(self, id: int) -> bool:
        """Whether it is computed from a fixed constant, or from an OpPhi that one may decide."""
        definition = self.module.definition(id)
        return definition is not None and self._levels[definition.index] > 0

    def decided(self, id: int) -> int | None:
        """The bits of a scalar that is both affected and known."""
        return self.constants.evaluate(id).bits if self.affects(id) else None
