"""Lowers each external texture to three planes and a block of parameters, from IR to IR."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from itertools import accumulate
from typing import Any

from .. import ir
from ._bindings import Bound, is_external, targets_of
from ._external_functions import PARAMS, PARTS, PLANE, operation
from ._options import BindingTarget

_Key = ir.NameKey
_Body = tuple[ir.Statement, ...]


def lower_external_textures(
    module: ir.Module, bindings: Mapping[int, Bound], namer: ir.Namer | None
) -> tuple[ir.Module, dict[int, BindingTarget]]:
    """The module without external textures, and the target of each of its resources.

    `namer`, which has named the module, comes to hold the same names under the keys of the new one.
    """
    info = ir.validate(module)
    targets = {handle: targets_of(bound)[0] for handle, bound in bindings.items()}
    if not any(map(is_external, info.types)):
        return module, targets
    lowering = _Lowering(module, info)
    for handle, parts in lowering.parts.items():
        targets.update(zip(parts, targets_of(bindings[handle]), strict=True))
    lowered = lowering.run()
    if namer:
        namer.names = {new: name for key, name in namer.names.items() if (new := lowering.new_key(key))}
        namer.name_module(lowered)
    return lowered, targets


def _operation_of(info: ir.FunctionInfo, node: ir.Expression) -> ir.Function | None:
    if isinstance(node, ir.ImageSample | ir.ImageLoad | ir.ImageQuery) and is_external(info.types[node.image]):
        sampler = getattr(node, "sampler", None)
        node_class: type = type(node)
        return operation(node_class, None if sampler is None else info.types[sampler])
    return None


def _argument_positions(function: ir.Function) -> list[int]:
    """Where each argument, or the first of its parts, comes to be."""
    return [0, *accumulate(len(PARTS) if is_external(argument.ty) else 1 for argument in function.arguments)]


class _Lowering:
    def __init__(self, module: ir.Module, info: ir.ModuleInfo) -> None:
        self._module, self._info = module, info
        self._globals = module.global_variables.copy(
            {handle: replace(v, ty=PLANE) for handle, v in module.global_variables.items() if is_external(v.ty)}
        )
        self.parts = {handle: self._split(handle) for handle, v in module.global_variables.items() if is_external(v.ty)}
        self.functions = ir.Arena[ir.Function]()
        needed = dict.fromkeys(
            _operation_of(function, node)
            for function in info.functions + info.entry_points
            for node, uses in zip(function.function.expressions, function.use_counts, strict=True)
            if uses
        )
        self.operations = {function: self.functions.append(function) for function in needed if function}

    def _split(self, handle: ir.Handle[ir.GlobalVariable]) -> list[ir.Handle[ir.GlobalVariable]]:
        plane = self._globals[handle]
        others = plane, plane, replace(plane, ty=PARAMS, space=ir.AddressSpace.Uniform)
        return [handle, *map(self._globals.append, others)]

    def moved(self, function: int) -> ir.Handle[ir.Function]:
        """The operations come first, since a callee must precede its callers."""
        return self.functions.handles[len(self.operations) + function]

    def run(self) -> ir.Module:
        for info in self._info.functions:
            self.functions.append(_FunctionLowering(self, info).run())
        entry_points = ir.Arena(
            replace(entry_point, function=_FunctionLowering(self, info).run())
            for entry_point, info in zip(self._module.entry_points, self._info.entry_points, strict=True)
        )
        return replace(
            self._module, global_variables=self._globals, functions=self.functions, entry_points=entry_points
        )

    def new_key(self, key: Any) -> ir.NameKey | None:
        """The key in the lowered module of what `key` names, or None if that is gone."""
        part = list(ir.ExternalTextureNameKey).index(key.part) if hasattr(key, "part") else 0
        if isinstance(key, _Key.ExternalTextureGlobalVariable):
            return _Key.GlobalVariable(self.parts[key.variable][part])
        if isinstance(key, _Key.FunctionArgument | _Key.ExternalTextureFunctionArgument):
            function = self._module.functions[key.function]
            if isinstance(key, _Key.FunctionArgument) and is_external(function.arguments[key.index].ty):
                return None
            return _Key.FunctionArgument(self.moved(key.function), _argument_positions(function)[key.index] + part)
        if isinstance(key, _Key.Function | _Key.FunctionLocal):
            return replace(key, function=self.moved(key.function))
        return None if isinstance(key, _Key.GlobalVariable) and key.variable in self.parts else key


class _FunctionLowering:
    """Copies one function into a new arena, since a call must come between what its operands and its users emit."""

    def __init__(self, lowering: _Lowering, info: ir.FunctionInfo) -> None:
        self._lowering, self._info = lowering, info
        self._nodes = info.function.expressions
        self._positions = _argument_positions(info.function)
        self._arena = ir.ExpressionArena()
        self._copies: dict[int, ir.Operand] = {}

    def run(self) -> ir.Function:
        function, arguments = self._info.function, list[ir.FunctionArgument]()
        for argument in function.arguments:
            arguments += [replace(argument, ty=ty) for ty in PARTS.values()] if is_external(argument.ty) else [argument]
        body = self._block(function.body)
        precise = frozenset(self._copies[h] for h in function.precise_expressions if h in self._copies)
        named = {self._copies[h]: name for h, name in function.named_expressions.items() if h in self._copies}
        return replace(
            function,
            arguments=tuple(arguments),
            expressions=self._arena,
            body=body,
            named_expressions=named,
            precise_expressions=precise,
        )

    def _copy(self, handle: ir.Operand) -> ir.Operand:
        """The new handle of an operand. One that no Emit covers is copied when it is first met."""
        if handle not in self._copies:
            node = self._nodes[handle]
            if isinstance(node, ir.ArgumentRef):
                node = ir.ArgumentRef(self._positions[node.index])
            self._copies[handle] = self._arena.append(node)
        return self._copies[handle]

    def _emit(self, node: ir.Expression, out: list[ir.Statement]) -> ir.Operand:
        handle = self._arena.append(node)
        out.append(ir.Emit(handle, handle + 1))
        return handle

    def _passed(self, handle: ir.Operand, out: list[ir.Statement]) -> list[ir.Operand]:
        """What a call passes for an operand. The parameters go by value, as SPIR-V cannot pass a uniform pointer."""
        node = self._nodes[handle]
        if not is_external(self._info.types[handle]):
            return [self._copy(handle)]
        if isinstance(node, ir.ArgumentRef):
            return [self._arena.append(ir.ArgumentRef(self._positions[node.index] + i)) for i in range(len(PARTS))]
        assert isinstance(node, ir.GlobalRef)
        *planes, params = (self._arena.append(ir.GlobalRef(part)) for part in self._lowering.parts[node.variable])
        return [*planes, self._emit(ir.Load(params), out)]

    def _expression(self, handle: int, out: list[ir.Statement]) -> None:
        node: Any = self._nodes[handle]
        function = _operation_of(self._info, node)
        if function is None:
            self._copies[handle] = self._emit(ir.map_operands(node, self._copy), out)
        elif self._info.use_counts[handle]:
            arguments = [part for operand in ir.operands(node) for part in self._passed(operand, out)]
            if isinstance(node, ir.ImageLoad):
                arguments[-1] = self._emit(ir.As(arguments[-1], ir.vec2u), out)
            result = self._copies[handle] = self._arena.append(ir.Result(self._info.types[handle]))
            out.append(ir.Call(self._lowering.operations[function], tuple(arguments), result))

    def _block(self, body: _Body) -> _Body:
        out: list[ir.Statement] = []
        for statement in body:
            if isinstance(statement, ir.Emit):
                for handle in range(statement.start, statement.stop):
                    if type(self._nodes[handle]) not in ir.ALWAYS_AVAILABLE:
                        self._expression(handle, out)
            elif isinstance(statement, ir.Call):
                arguments = tuple(part for operand in statement.arguments for part in self._passed(operand, out))
                result = None if statement.result is None else self._copy(statement.result)
                out.append(ir.Call(self._lowering.moved(statement.function), arguments, result))
            else:
                # Blocks first: a loop's condition is computed within them.
                out.append(ir.map_operands(self._with_lowered_blocks(statement), self._copy))
        return tuple(out)

    def _with_lowered_blocks(self, statement: ir.Statement) -> ir.Statement:
        blocks = [self._block(block) for block in ir.blocks(statement)]
        if isinstance(statement, ir.If):
            return ir.If(statement.condition, *blocks)
        if isinstance(statement, ir.Loop):
            return ir.Loop(blocks[0], blocks[1], statement.break_if)
        if isinstance(statement, ir.Switch):
            cases = (replace(case, body=body) for case, body in zip(statement.cases, blocks, strict=True))
            return ir.Switch(statement.selector, tuple(cases))
        return ir.Block(*blocks) if blocks else statement
