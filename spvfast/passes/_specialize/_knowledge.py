"""What follows from fixing some specialization constants while the others may still change."""

from ..._constants import Constants, Value
from ...enums import Op
from ...module import Instruction

LEAVES = (Op.SpecConstant, Op.SpecConstantTrue, Op.SpecConstantFalse)


class Knowledge:
    """In `constants`, whatever needs a specialization constant that is not `fixed` is unknown."""

    def __init__(self, constants: Constants, fixed: set[int]) -> None:
        self.constants = constants
        self.table = constants.table
        self.module = constants.table.module
        self.fixed = fixed
        self.affected: set[int] = set()
        """The fixed constants, and the results that are computed from them."""
        self.users: dict[int, Instruction] = {}
        """By index, the instructions that use something affected."""
        constants.include_function_bodies()
        for _, type_id, id, *_ in self.table.rows(*LEAVES):
            if id in fixed:
                self.spread(id)
            else:
                constants.assume(id, Value(type_id, unknown=f"%{id} can still be specialized"))

    def spread(self, id: int) -> None:
        """Count `id` as affected, and all that is computed from it."""
        pending = [id]
        while pending:
            if (id := pending.pop()) in self.affected:
                continue
            self.affected.add(id)
            for user in self.module.uses(id):
                if user.index not in self.users:
                    self.users[user.index] = user
                    if user.result_id and self.constants.is_computed(user.opcode):
                        pending.append(user.result_id)

    def decided(self, id: int) -> int | None:
        """The bits of a scalar that is both affected and known."""
        return self.constants.evaluate(id).bits if id in self.affected else None
