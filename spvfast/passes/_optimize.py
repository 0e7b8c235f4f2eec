"""The options of the optimiser."""

from .._native.optimize.optimizer import OptimizeBase
from ..errors import ValidationError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable
    from typing import Any, Literal

# In the order of their bits in optimize/context.pxd.
STAGES = (
    "inline",
    "localize",
    "scalarize",
    "promote",
    "simplify",
    "eliminate",
    "merge-blocks",
    "convert-ifs",
    "unroll",
    "unify-constants",
    "trim-members",
    "legalize",
)


class Optimize(OptimizeBase):
    """Inline calls, turn variables into values, fold and simplify, and remove whatever is dead.

    With ``goal="size"``, it copies no function and no loop where that would make the module larger. The `keep_` options
    are those of `EliminateDead`, and ``keep_interface="outputs"`` lets only unused inputs go, as spirv-opt does.
    `stages` names the stages to run, in place of the usual ones.
    """

    def __init__(
        self,
        goal: "Literal['speed', 'size']" = "speed",
        keep_interface: "bool | Literal['outputs']" = True,
        keep_bindings: bool = True,
        keep_spec_constants: bool = True,
        *,
        stages: "Iterable[str] | None" = None,
    ) -> None:
        if goal not in ("speed", "size"):
            raise ValidationError(f"goal={goal!r} is no goal that Optimize knows; those are 'speed' and 'size'")
        chosen = usual_stages(goal, keep_bindings) if stages is None else _checked_stages(stages)
        self._goal, self._stages = goal, chosen
        keep: dict[str, Any] = {
            "keep_interface": "outputs" if keep_interface == "outputs" else bool(keep_interface),
            "keep_bindings": bool(keep_bindings),
            "keep_spec_constants": bool(keep_spec_constants),
        }
        self._configure(sum(1 << STAGES.index(name) for name in chosen), goal == "size", *keep.values())
        super().__init__(goal=goal, **keep, **({} if stages is None else {"stages": chosen}))

    def _before_specializing(self) -> "Optimize":
        """The part of the work that can come first: it keeps whatever the values may refer to."""
        return Optimize(self._goal, stages=[name for name in self._stages if name != "trim-members"])


def usual_stages(goal: str, keep_bindings: bool) -> tuple[str, ...]:
    """Trimming members changes what reflection finds, so it needs leave to change the bindings."""
    return STAGES[: STAGES.index("trim-members") + (goal == "size" and not keep_bindings)]


def _checked_stages(stages: "Iterable[str]") -> tuple[str, ...]:
    names = [stages] if isinstance(stages, str) else list(stages)
    for name in names:
        if name not in STAGES:
            raise ValidationError(f"{name!r} is no stage of Optimize; those are {', '.join(STAGES)}")
    return tuple(name for name in STAGES if name in names)
