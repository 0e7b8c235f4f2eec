"""Reading and rewriting nodes without a case for each class."""

from __future__ import annotations

import dataclasses
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain, compress, count
from operator import attrgetter
from typing import Any, TypeVar

from .expressions import Access, AccessIndex, Expression, Operand
from .module import Module
from .statements import Block, If, Loop, Statement, Switch
from .types import Array, Atomic, BindingArray, CombinedImageSampler, Matrix, Pointer, Struct, Type, Vector

Node = TypeVar("Node", bound=Expression | Statement)


def _node_classes() -> list[Any]:
    # dataclass(slots=True) makes each class twice, and the first may not have been collected yet.
    return [cls for base in (Expression, Statement) for cls in base.__subclasses__() if "__slots__" in vars(cls)]


OPERAND_FIELDS: dict[type, dict[str, str]] = {
    cls: {field.name: str(field.type) for field in dataclasses.fields(cls) if "Operand" in str(field.type)}
    for cls in _node_classes()
}
_NODES_WITH_TYPE = frozenset(cls for cls in OPERAND_FIELDS if hasattr(cls, "ty"))


def _reader(fields: dict[str, str]) -> Callable[[Any], tuple[Operand, ...]]:
    """The quickest function that gives the operands in these fields."""
    names = [name for name in fields if name != "result"]
    if not names:
        return lambda node: ()
    get: Callable[[Any], Any] = attrgetter(*names)
    if fields[names[0]].startswith("tuple") or (len(names) > 1 and all(fields[name] == "Operand" for name in names)):
        return get
    if len(names) == 1:
        return (lambda node: (get(node),)) if fields[names[0]] == "Operand" else lambda node: _present([get(node)])
    required = [fields[name] == "Operand" for name in names]
    return lambda node: tuple([h for h, needed in zip(get(node), required, strict=True) if needed or h is not None])


def _present(handles: Iterable[Operand | None]) -> tuple[Operand, ...]:
    return tuple([handle for handle in handles if handle is not None])


OPERAND_READERS = {cls: _reader(fields) for cls, fields in OPERAND_FIELDS.items()}


def operands(node: Expression | Statement) -> tuple[Operand, ...]:
    """The expressions that ``node`` itself uses: not its ``result``, nor those of nested blocks or an Emit's range."""
    return OPERAND_READERS[type(node)](node)


def chain_root(nodes: Sequence[Expression], handle: Operand) -> Expression:
    """The node that a chain of accesses starts from."""
    node = nodes[handle]
    while type(node) is Access or type(node) is AccessIndex:
        node = nodes[node.base]
    return node


def find_nodes(nodes: Iterable[Expression], classes: frozenset[type]) -> Iterator[int]:
    """The places of the nodes of these classes. No line of Python runs for the others."""
    return compress(count(), map(classes.__contains__, map(type, nodes)))


def map_operands(node: Node, change: Callable[[Operand], Operand]) -> Node:
    """``node`` with ``change`` applied to its operands and its ``result``. Nested blocks are left as they are."""
    changes: dict[str, Any] = {}
    for name, annotation in OPERAND_FIELDS[type(node)].items():
        if (value := getattr(node, name)) is not None:
            changes[name] = tuple(map(change, value)) if annotation.startswith("tuple") else change(value)
    return dataclasses.replace(node, **changes) if changes else node  # type: ignore[type-var]


def blocks(statement: Statement) -> tuple[tuple[Statement, ...], ...]:
    """The blocks directly within ``statement``, in reading order."""
    if isinstance(statement, If):
        return statement.accept, statement.reject
    if isinstance(statement, Loop):
        return statement.body, statement.continuing
    if isinstance(statement, Switch):
        return tuple(case.body for case in statement.cases)
    return (statement.body,) if isinstance(statement, Block) else ()


def with_blocks(statement: Statement, bodies: Sequence[tuple[Statement, ...]]) -> Statement:
    """``statement`` with these in the place of its :func:`blocks`."""
    if isinstance(statement, If):
        return If(statement.condition, *bodies)
    if isinstance(statement, Loop):
        return Loop(bodies[0], bodies[1], statement.break_if)
    if isinstance(statement, Switch):
        cases = (dataclasses.replace(case, body=body) for case, body in zip(statement.cases, bodies, strict=True))
        return Switch(statement.selector, tuple(cases))
    return Block(*bodies) if isinstance(statement, Block) else statement


def walk(body: Iterable[Statement]) -> Iterator[Statement]:
    """Every statement in ``body`` at any depth, in reading order."""
    stack = [iter(body)]
    while stack:
        for statement in stack[-1]:
            yield statement
            if nested := blocks(statement):
                stack.extend(map(iter, reversed(nested)))
                break
        else:
            stack.pop()


def _inner_types(ty: Type) -> list[Type]:
    if isinstance(ty, Struct):
        return [member.ty for member in ty.members]
    if isinstance(ty, Array | BindingArray | Pointer):
        return [ty.base]
    if isinstance(ty, CombinedImageSampler):
        return [ty.image]
    if isinstance(ty, Matrix):
        return [ty.column]
    return [ty.scalar] if isinstance(ty, Vector | Atomic) else []


def _named_types(module: Module) -> Iterator[Type]:
    """The types that ``module`` spells out, as opposed to those that follow from them."""
    for arena in module.global_variables, module.constants, module.overrides:
        yield from (item.ty for item in arena.values)
    for function in module.all_functions():
        yield from (argument.ty for argument in function.arguments)
        yield from [function.result.ty] if function.result else []
        yield from (variable.ty for variable in function.local_variables)
        nodes: list[Any] = function.expressions.values
        yield from [nodes[index].ty for index in find_nodes(nodes, _NODES_WITH_TYPE)]


def module_types(module: Module, *inferred: Iterable[Type]) -> tuple[Type, ...]:
    """The types in ``module``, and ``inferred``: once each and after their parts, except behind a forward pointer."""
    found: dict[Type, None] = {}
    queue = list(dict.fromkeys(chain(_named_types(module), *inferred)))

    def visit(ty: Type) -> None:
        if ty in found:
            return
        if isinstance(ty, Pointer) and ty.is_forward:
            queue.extend([ty.base] if ty.is_defined else [])
        else:
            for inner in _inner_types(ty):
                visit(inner)
        found[ty] = None

    for root in queue:
        visit(root)
    return tuple(found)
