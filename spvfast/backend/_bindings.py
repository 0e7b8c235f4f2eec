"""Where each resource is bound."""

from __future__ import annotations

from collections.abc import Iterable

from .. import ir
from ..errors import ValidationError
from ._options import BindingTarget, ExternalTextureBindings, Options

Bound = BindingTarget | ExternalTextureBindings


def is_external(ty: ir.Type) -> bool:
    return isinstance(ty, ir.Image) and ty.image_class is ir.ImageClass.External


def targets_of(bound: Bound) -> tuple[BindingTarget, ...]:
    return (bound,) if isinstance(bound, BindingTarget) else (*bound.planes, bound.params)


def assign_bindings(module: ir.Module, options: Options, written: Iterable[int]) -> dict[int, Bound]:
    """The target of each resource. All are given one, so that the choice of an entry point moves none."""
    bound: dict[int, Bound] = {}
    needed = set() if options.fake_missing_bindings else set(written)
    for handle, variable in module.global_variables.items():
        if variable.binding is not None:
            bound[handle] = _mapped(variable, variable.binding, options, is_needed=handle in needed)
    taken = {(t.descriptor_set, t.binding): t.binding + 1 for entry in bound.values() for t in targets_of(entry)}
    for index, first in bound.items():
        if isinstance(first, BindingTarget) and is_external(module.global_variables[index].ty):
            second, third, params = (_take_after(first, taken) for _ in range(3))
            bound[index] = ExternalTextureBindings((first, second, third), params)
    return bound


def _mapped(variable: ir.GlobalVariable, binding: ir.ResourceBinding, options: Options, *, is_needed: bool) -> Bound:
    key = binding.group, binding.binding
    if is_needed and key not in options.binding_map:
        raise ValidationError(f"global {variable.name!r} is bound at {key}, which binding_map lacks")
    target = options.binding_map.get(key, key)
    if isinstance(target, ExternalTextureBindings) and not is_external(variable.ty):
        raise ValidationError(f"binding_map gives {key} four targets, but global {variable.name!r} is {variable.ty}")
    return BindingTarget(*target) if isinstance(target, tuple) else target


def _take_after(first: BindingTarget, taken: dict[tuple[int, int], int]) -> BindingTarget:
    """The next free binding in the set. `taken` tells where to look on from each, so no run is walked twice."""
    passed = [(first.descriptor_set, first.binding)]
    while passed[-1] in taken:
        passed.append((first.descriptor_set, taken[passed[-1]]))
    taken.update(dict.fromkeys(passed, passed[-1][1] + 1))
    return BindingTarget(*passed[-1])
