"""Calls and parameters.

SPIR-V can pass only a pointer to a whole variable. So part of a local is copied to a variable of its own and back,
and for a pointer into any other memory, which must not be copied, the callee is cloned and given the indices.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator

from .. import ir
from ..enums import Decoration, StorageClass
from ..errors import LimitError
from ..ir._nodes.limits import MAX_PARAMETERS
from ..ir._nodes.types import HANDLE_TYPES
from ..module import Id
from ._access import INTO_HANDLES, Place, Root, chain, resolve
from ._context import Context, HandleParameter, PlaceParameter, Signature
from ._function import FunctionCode
from ._memory import load, store
from ._types import TRACKER


def _points_into_global(ty: ir.Type) -> bool:
    return isinstance(ty, ir.Pointer) and ty.space not in (ir.AddressSpace.Function, ir.AddressSpace.PhysicalStorage)


def standalone_signature(function: ir.Function) -> Signature | None:
    """The signature of a function that nothing calls, or None if it has no meaning without a caller."""
    if any(_points_into_global(argument.ty) for argument in function.arguments):
        return None
    return tuple(HandleParameter() if isinstance(a.ty, HANDLE_TYPES) else None for a in function.arguments)


class _Arguments:
    """The arguments of one call, as SPIR-V passes them."""

    def __init__(self, code: FunctionCode) -> None:
        self.code = code
        self.ids: list[Id] = []
        self.signature: list[HandleParameter | PlaceParameter | None] = []
        self.copies_back: list[tuple[Place, Place]] = []
        self._stand_ins: Counter[ir.Type] = Counter()

    def add(self, handle: int, use: ir.Use) -> None:
        ty, parameter = self.code.types[handle], None
        if isinstance(ty, HANDLE_TYPES):
            parameter = self._descriptor(self.code.places[handle])
        elif _points_into_global(ty):
            return self._indices(self.code.places[handle])
        elif isinstance(ty, ir.Pointer) and ty.space is ir.AddressSpace.Function:
            self._variable(self.code.places[handle], ty.base, use)
        else:
            self.ids.append(self.code.ids[handle])
        self.signature.append(parameter)

    def _descriptor(self, place: Place) -> HandleParameter:
        path = resolve(self.code, place)
        self.ids += filter(None, [chain(self.code, path), path.condition])
        return HandleParameter(path.condition is not None, path.root.non_uniform, path.root.memory)

    def _indices(self, place: Place) -> None:
        root, steps = place
        ty, shape = root.ty, list[int | None]()
        for step in steps:
            # Array indices are passed even if they are literals, so that one clone serves all elements.
            if type(step) is int and not isinstance(ty, ir.Array):
                shape.append(step)
            else:
                shape.append(None)
                self.ids.append(self.code.bitcast(ir.u32, step) if isinstance(step, Id) else self.code.u32[step])
            ty = ir.part_type(ty, shape[-1] or 0)
        self.signature.append(PlaceParameter(root, tuple(shape)))

    def _variable(self, place: Place, ty: ir.Type, use: ir.Use) -> None:
        if place[1]:
            original, place = place, self.code.local_place(self._stand_in(ty), ty)
            store(self.code, place, load(self.code, original))
            if use & ir.Use.WRITE:
                self.copies_back.append((original, place))
        self.ids += filter(None, [place[0].id, place[0].tracker])

    def _stand_in(self, ty: ir.Type) -> Id:
        """The function's OOB local of this type, or a further one if this call has already taken that."""
        code, taken = self.code, self._stand_ins[ty]
        variables = code.oob_locals.setdefault(ty, [])
        if taken == len(variables):
            variables.append(code.variable(ty))
            if taken:
                code.context.names.invent(variables[taken], "oob")
            else:
                code.context.names.give(variables[0], code.keys.oob_local(ty), "oob")
        self._stand_ins[ty] += 1
        return variables[taken]


def result_type(context: Context, function: ir.Function) -> Id:
    return context.types.plain[function.result.ty] if function.result else context.builder.type_void()


def call(code: FunctionCode, node: ir.Call) -> None:
    context, arguments = code.context, _Arguments(code)
    callee = context.info.functions[node.function]
    for handle, use in zip(node.arguments, callee.argument_uses, strict=True):
        arguments.add(handle, use)
    if len(arguments.ids) > MAX_PARAMETERS:
        count = len(arguments.ids)
        raise LimitError(f"with the indices of its pointers it has {count} arguments; the limit is {MAX_PARAMETERS}")
    function = context.clone(node.function, tuple(arguments.signature))
    result = code.builder.function_call(result_type(context, callee.function), function, *arguments.ids)
    for original, stand_in in arguments.copies_back:
        store(code, original, load(code, stand_in))
    if node.result is not None:
        code.ids[node.result] = result


def _parameter_types(code: FunctionCode, signature: Signature) -> Iterator[Id]:
    for argument, parameter in zip(code.info.function.arguments, signature, strict=True):
        if isinstance(parameter, PlaceParameter):
            yield from (code.type_ids[ir.u32] for step in parameter.steps if step is None)
        elif isinstance(parameter, HandleParameter):
            yield code.context.types.pointer(StorageClass.UniformConstant, argument.ty)
            if parameter.is_guarded:
                yield code.type_ids[ir.bool_]
        else:
            yield code.type_ids[argument.ty]
            if isinstance(argument.ty, ir.Pointer) and code.context.is_tracked(argument.ty.base):
                yield code.context.types.pointer(StorageClass.Function, TRACKER)


def begin_clone(code: FunctionCode, function: Id, signature: Signature) -> None:
    """Open the function, and fill `code.arguments`."""
    context, declared = code.context, code.info.function
    ids = iter(code.begin_function(function, result_type(context, declared), list(_parameter_types(code, signature))))
    for index, (argument, parameter) in enumerate(zip(declared.arguments, signature, strict=True)):
        if isinstance(parameter, PlaceParameter):
            code.arguments.append((parameter.root, tuple(next(ids) if s is None else s for s in parameter.steps)))
            continue
        ty, received = argument.ty, next(ids)
        context.names.give(received, code.keys.argument(index))
        if isinstance(parameter, HandleParameter):
            root = Root(received, ty, ir.AddressSpace.Handle, code.policies.binding_array, adjustment=INTO_HANDLES)
            condition = next(ids) if parameter.is_guarded else None
            root = root._replace(memory=parameter.memory, non_uniform=parameter.non_uniform, condition=condition)
            code.arguments.append((root, ()))
        elif isinstance(ty, ir.Pointer) and ty.space is ir.AddressSpace.Function:
            context.allow_aliasing(received, ty.base, Decoration.AliasedPointer)
            code.arguments.append(
                code.local_place(received, ty.base, next(ids) if context.is_tracked(ty.base) else None)
            )
        else:
            if isinstance(ty, ir.Pointer):
                context.allow_aliasing(received, ty, Decoration.Aliased)
            code.arguments.append(received)
