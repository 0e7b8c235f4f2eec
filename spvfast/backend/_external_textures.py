"""Lowers each external texture to three planes and a block of parameters, from IR to IR."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import partial
from itertools import accumulate
from typing import Any

from .. import ir
from ..ir._building.rewriting import FunctionRewriter
from ._bindings import Bound, is_external, targets_of
from ._external_functions import PARAMS, PARTS, PLANE, operation
from ._options import BindingTarget

_Key = ir.NameKey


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
        needed = dict.fromkeys(
            _operation_of(function, node)
            for function in info.functions + info.entry_points
            for handle, node in function.function.expressions.items()
            if function.use_counts[handle] or handle in function.function.named_expressions
        )
        functions = ir.Arena[ir.Function]()
        self._operations = {function: functions.append(function) for function in needed if function}
        start = replace(module, global_variables=self._globals, functions=functions, entry_points=ir.Arena())
        self._builder = ir.Builder(start)
        self._lowered = self._builder.finish()

    def _split(self, handle: ir.Handle[ir.GlobalVariable]) -> list[ir.Handle[ir.GlobalVariable]]:
        plane = self._globals[handle]
        others = plane, plane, replace(plane, ty=PARAMS, space=ir.AddressSpace.Uniform)
        return [handle, *map(self._globals.append, others)]

    def moved(self, function: int) -> ir.Handle[ir.Function]:
        """The operations come first, since a callee must precede its callers."""
        return self._lowered.functions.handles[len(self._operations) + function]

    def run(self) -> ir.Module:
        for info in self._info.functions:
            self._lowered.functions.append(self._function(info))
        for entry_point, info in zip(self._module.entry_points, self._info.entry_points, strict=True):
            self._lowered.entry_points.append(replace(entry_point, function=self._function(info, entry_point)))
        return self._lowered

    def _function(self, info: ir.FunctionInfo, entry_point: ir.EntryPoint | None = None) -> ir.Function:
        arguments = list[ir.FunctionArgument]()
        for argument in info.function.arguments:
            arguments += [replace(argument, ty=ty) for ty in PARTS.values()] if is_external(argument.ty) else [argument]
        visit = partial(self._visit, _argument_positions(info.function))
        return FunctionRewriter(self._builder, info, visit, entry_point, tuple(arguments)).run()

    def _visit(self, positions: list[int], b: ir.Builder, site: ir.Site) -> Any:
        node = site.node
        if isinstance(node, ir.ArgumentRef):
            site.keep(index=positions[node.index])
        elif isinstance(node, ir.Call):
            site.remove()
            result = b.lookup(self.moved(node.function))(*self._passed(positions, site))
            return None if node.result is None else result
        elif function := _operation_of(site.info, node):
            *arguments, last = self._passed(positions, site)
            last = last.astype(ir.u32) if isinstance(node, ir.ImageLoad) else last
            return b.lookup(self._operations[function])(*arguments, last)
        return None

    def _passed(self, positions: list[int], site: ir.Site) -> Iterator[ir.Value]:
        """The operands, with each external texture as its parts. SPIR-V cannot pass the parameters by pointer."""
        for handle in ir.operands(site.node):
            node = site.info.function.expressions[handle]
            if not is_external(site.info.types[handle]):
                yield site.value(handle)
            elif isinstance(node, ir.GlobalRef):
                yield from map(self._builder.lookup, self.parts[node.variable])
            elif isinstance(node, ir.ArgumentRef):
                yield from map(self._builder._argument, range(*positions[node.index : node.index + 2]))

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
