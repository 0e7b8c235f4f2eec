"""Calls, and the instances of a function that its callers need.

The IR cannot pass an array of descriptors, nor one pointer for two parameters. A function that is called so is lifted
once more for that call, without those parameters.
"""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial

from .. import ir
from ..enums import Op, StorageClass
from ..errors import LimitError
from ..ir import Operand
from ._context import Context
from ._declarations import Declarations, Instance
from ._errors import Malformed, unsupported
from ._handlers import Form, Handlers
from ._source import SourceFunction

CALLS = Handlers()
_SPARE_INSTANCES, _INSTANCES_PER_FUNCTION = 4096, 16


def _function(declarations: Declarations, id: int) -> SourceFunction:
    function = declarations.source.functions.get(id)
    if function is None:
        raise Malformed(f"%{id} is not a function")
    if not function.blocks:
        raise unsupported(f"imported functions, such as %{id}; link the module first")
    return function


def _instance(declarations: Declarations, caller: Instance, callee: int, arguments: list[int]) -> Instance:
    """The instance that a call with these arguments needs."""
    source, types, stand_ins = declarations.source, declarations.types, dict(caller.stand_ins)
    parameters, bound, first_given = _function(declarations, callee).parameters, [], dict[int, int]()
    if len(arguments) != len(parameters):
        raise Malformed(f"it passes {len(arguments)} arguments; the function takes {len(parameters)}")
    for index, argument in zip(parameters, arguments, strict=True):
        type_id, id = source.instructions[index][1:3]
        pointer = types.pointers.get(type_id)
        if isinstance(types.known.get(pointer.pointee if pointer else type_id), ir.BindingArray):
            *_, origin = types.origins(argument)
            if (origin := stand_ins.get(origin, origin)) not in declarations.variables:
                raise unsupported("way to pass an array of descriptors that is not a global")
            bound.append((id, origin))
        elif pointer and pointer.storage != StorageClass.PhysicalStorageBuffer:
            first = first_given.setdefault(stand_ins.get(argument, argument), id)
            bound += [(id, first)] if first != id else []
    return Instance(callee, tuple(bound))


def callees(declarations: Declarations, caller: Instance) -> Iterator[Instance]:
    function, instructions = _function(declarations, caller.function), declarations.source.instructions
    for block in function.blocks.values() if function.callees else ():
        for words in map(instructions.__getitem__, block.body):
            if words[0] == Op.FunctionCall:
                yield _instance(declarations, caller, words[3], words[4:])


def callees_first(declarations: Declarations, root: int) -> Iterator[Instance]:
    """The instances that ``root`` needs and that are not lifted yet. The caller lifts each before the next comes."""
    limit = _SPARE_INSTANCES + _INSTANCES_PER_FUNCTION * len(declarations.source.functions)
    path, on_path = [(Instance(root), callees(declarations, Instance(root)))], {root}
    while path:
        callee = next((each for each in path[-1][1] if each not in declarations.functions), None)
        if callee is None:
            instance = path.pop()[0]
            on_path.remove(instance.function)
            yield from [instance] if path else []
        elif callee.function in on_path:
            raise Malformed(f"the function %{callee.function} is recursive, which no shader may be")
        elif len(declarations.functions) >= limit:
            raise LimitError(f"its calls need more instances of functions than the limit, {limit}")
        else:
            path.append((callee, callees(declarations, callee)))
            on_path.add(callee.function)


@CALLS.lifts(Op.FunctionCall, form=Form.Other)
def _call(f: Context, type_id: int, id: int, callee_id: int, *ids: int) -> Operand | None:
    instance = _instance(f.declarations, f.instance, callee_id, list(ids))
    lifted = f.declarations.functions[instance]
    callee = f.declarations.module.functions[lifted.handle]
    passed = [ids[position] for position in lifted.positions]
    arguments = tuple(_argument(f, f.value(id), wanted.ty) for id, wanted in zip(passed, callee.arguments, strict=True))
    for index, needs in lifted.needs.items():
        f.require(arguments[index], needs)
    result = f.result(callee.result.ty, partial(ir.Call, lifted.handle, arguments)) if callee.result else None
    if result is None:
        f.do(ir.Call(lifted.handle, arguments))
    if lifted.ends_task:
        has_ended = f.add(ir.Load(f.add(f.declarations.task_end[0])))
        with f.block() as ended:
            f.unwind()
        f.nest(partial(ir.If, has_ended), has_ended, ended)
    return result


def _argument(f: Context, value: Operand, ty: ir.Type) -> Operand:
    if isinstance(f.type_of[value], ir.CombinedImageSampler) and isinstance(ty, ir.Image):
        raise unsupported("way to pass the image of a combined image-sampler to a function")
    return f.cast(value, ty) if ty.is_constructible else value
