"""Find the keys of `spvfast opt --missing ignore` that match nothing in a whole batch, which are probably typos."""

from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import TYPE_CHECKING, TypeAlias

from .._support.stages import execution_model
from ..enums import Decoration, Op
from ..errors import Error
from ..module import Module
from ._interface_flags import descriptor_moves, location_moves, spec_values

if TYPE_CHECKING:  # Reflection takes long to import, and entry points and constants need none.
    from ..reflection import Variable

Lister: TypeAlias = Callable[[Module], Iterator[object]]


class Watch:
    """The keys that one flag asks for, and those of them that no module has matched so far."""

    def __init__(self, flag: str, keys: Iterable[object], present_in: Lister) -> None:
        self.flag = flag
        self.keys = list(keys)
        self._present_in = present_in
        self._unmatched = set(self.keys)

    def match(self, module: Module) -> set[object]:
        """The keys that this module is the first to have. Once all have been matched, this costs nothing."""
        try:
            matched = set(self._present_in(module)) & self._unmatched if self._unmatched else set()
        except Error:
            return set()  # The pass will say what is wrong with the module.
        self._unmatched -= matched
        return matched

    def warning(self, key: object) -> str:
        shown = ":".join(map(str, key)) if isinstance(key, tuple) else key
        return f"warning: {self.flag} {shown} matched nothing in any file of the batch"


def watch_for(flag: str, values: list[str], stage: str | None) -> Watch | None:
    """None if the flag has no keys that --missing applies to."""
    match flag:
        case "--rebind":
            moves = descriptor_moves(values)
            return Watch(flag, moves, partial(_descriptor_keys, any(isinstance(key, str) for key in moves)))
        case "--relocate-input" | "--relocate-output":
            return Watch(flag, location_moves(values), partial(_location_keys, flag.rpartition("-")[2], stage))
        case "--specialize" | "--set-spec-const-default-value":
            return Watch(flag, spec_values(values), _constant_keys)
        case "--extract-entry-point":
            return Watch(flag, values, partial(_entry_point_keys, stage))
        case "--rename-entry-point":
            # A name that an earlier value gives need not be in the module.
            pairs = [value.split("=", 1) for value in values]
            names = [old for place, (old, _) in enumerate(pairs) if old not in (new for _, new in pairs[:place])]
            return Watch(flag, names, partial(_entry_point_keys, stage))
    return None


def _descriptor_keys(by_name: bool, module: Module) -> Iterator[object]:
    """Names take much longer to find than slots, so they are listed only if one is wanted."""
    from ..reflection import reflect

    for descriptor in reflect(module).descriptors:
        yield from (descriptor.set, (descriptor.set, descriptor.binding))
        if by_name:
            yield from (descriptor.name, descriptor.block and descriptor.block.name)


def _location_keys(side: str, stage: str | None, module: Module) -> Iterator[object]:
    from ..reflection import reflect

    for entry in reflect(module).entry_points:
        if stage is None or entry.stage == execution_model(stage):
            for variable in entry.inputs if side == "input" else entry.outputs:
                yield from _keys_of(module, variable) if variable.location_count else ()


def _keys_of(module: Module, variable: "Variable") -> Iterator[object]:
    from ..reflection._types import Struct, innermost

    yield from (variable.name, variable.location)
    if isinstance(struct := innermost(variable.type), Struct):
        yield struct.name
        for index, member in enumerate(variable.members):
            if Decoration.Location in module.decorations_of(struct.id, index):
                yield from (member.name, member.location)


def _constant_keys(module: Module) -> Iterator[object]:
    for constant in module.find(Op.SpecConstant, Op.SpecConstantTrue, Op.SpecConstantFalse):
        if constant.result_id and (spec_ids := module.decorations_of(constant.result_id).get(Decoration.SpecId)):
            yield from (spec_ids[0], module.name_of(constant.result_id))


def _entry_point_keys(stage: str | None, module: Module) -> Iterator[object]:
    for declaration in module.find(Op.EntryPoint):
        model, _, name, *_ = declaration.operands
        if stage is None or model == execution_model(stage):
            yield name
