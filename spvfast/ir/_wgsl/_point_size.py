"""Whether a vertex stage can only give the point size 1."""

from __future__ import annotations

from collections.abc import Iterator

from .._nodes import expressions as e
from .._nodes.enums import AddressSpace
from .._nodes.module import Function, Module
from .._nodes.statements import Call, Return, Store
from .._nodes.walk import chain_root, walk

_MAX_VARIABLES = 16
"""How many variables the size is followed through. Each costs a walk over the code."""


def is_always_one(module: Module, function: Function, member: int) -> bool:
    """Whether that member of the result is the constant 1, or comes from variables that are given nothing else.

    Where such a variable has not been written yet, Vulkan leaves the size open, so that counts as 1 too.
    """
    nodes = function.expressions.values
    returned = [s.value for s in walk(function.body) if isinstance(s, Return) and s.value is not None]
    pending: list[tuple[Function, e.Expression | None]] = []
    for node in (nodes[handle] for handle in returned):
        if function.result and function.result.binding is None:
            pending.append((function, nodes[node.components[member]] if isinstance(node, e.Compose) else None))
        else:
            pending.append((function, node))
    seen: set[object] = set()
    while pending:
        owner, value = pending.pop()
        if isinstance(value, e.ConstantRef):
            value = module.constants[value.constant].value
        if isinstance(value, e.Load):
            variable = owner.expressions[value.pointer]
            if (key := (owner if isinstance(variable, e.LocalRef) else None, variable)) not in seen:
                if len(seen) == _MAX_VARIABLES:
                    return False
                seen.add(key)
                pending += _values_given(module, owner, variable)
        elif not (isinstance(value, e.Literal) and value.value == 1):
            return False
    return True


def _values_given(
    module: Module, owner: Function, variable: e.Expression
) -> Iterator[tuple[Function, e.Expression | None]]:
    """Each value that the variable is given, with its function. None stands for one that is not known."""
    if isinstance(variable, e.LocalRef):
        init, writers = owner.local_variables[variable.variable].init, [owner]
    elif isinstance(variable, e.GlobalRef) and module.global_variables[variable.variable].space is AddressSpace.Private:
        init, writers = module.global_variables[variable.variable].init, module.all_functions()
    else:
        yield owner, None
        return
    if init is not None:
        yield owner, init
    for writer in writers:
        nodes = writer.expressions.values
        for statement in walk(writer.body):
            if isinstance(statement, Store) and nodes[statement.pointer] == variable:
                yield writer, nodes[statement.value]
            elif isinstance(statement, Call) and variable in (chain_root(nodes, h) for h in statement.arguments):
                yield writer, None
