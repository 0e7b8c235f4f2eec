"""The builder: a shader written as Python calls, operators and ``with`` blocks."""

from __future__ import annotations

from contextlib import AbstractContextManager, ExitStack
from dataclasses import replace
from difflib import get_close_matches
from itertools import count
from typing import Any

from spvfast.errors import ValidationError

from .._inference.operators import expect, expect_instance
from .._nodes import expressions as e
from .._nodes.arena import Arena, Handle
from .._nodes.bindings import ResourceBinding
from .._nodes.enums import AddressSpace, BlockLayout, MemoryDecorations, StorageAccess
from .._nodes.layout import is_device_address
from .._nodes.module import Constant, GlobalVariable, Module, Override, growable_copy
from .._nodes.statements import SourceLine
from .._nodes.types import Pointer, Scalar, Type, is_count, plain_int
from .._validation.module import check_global, validate
from .._validation.statement_rules import STATEMENT_RULES
from .emitter import Emitter
from .functions import Callee
from .math import MathMethods
from .meshes import MeshMethods
from .operations import OperationMethods
from .packing import PackingMethods
from .rays import RayMethods
from .values import Operable, Place, Value


class Builder(MeshMethods, RayMethods, MathMethods, PackingMethods, OperationMethods):
    """Builds a :class:`Module`. Each call checks its operands, and raises ValidationError if they are wrong.

    Declare resources, then functions and entry points in ``with`` blocks, then call :meth:`finish`. A resource with
    no ``binding`` gets the lowest that is free in its ``group``.

    Given a ``module``, it adds to a copy of that, whose globals and functions :meth:`lookup` finds.
    """

    def __init__(self, module: Module | None = None, *, block_layout: BlockLayout = BlockLayout.Standard) -> None:
        if module is None:
            self._module = Module(block_layout=block_layout)
        else:
            validate(module)
            self._module = replace(growable_copy(module), block_layout=max(module.block_layout, block_layout))
        self._emitter = Emitter(self._module)
        self._bindings: set[ResourceBinding | None] = set()
        self._lowest_free: dict[int, int] = {}
        self._override_ids = {override.id for override in self._module.overrides}
        self._unseen_ids = count()
        for handle in self._module.global_variables.handles:
            self._register(handle)

    def finish(self) -> Module:
        """The module, validated."""
        if self._emitter.blocks:
            self._emitter.fail("b.finish comes after the end of every `with` block")
        self._emitter.check_entered(too_late=True)
        validate(self._module)
        return self._module

    def at(self, file: str, line: int, column: int = 0) -> AbstractContextManager[object]:
        """Say that the next calls come from this place in your own source, for errors and ``OpLine``.

        In a ``with`` statement, the earlier place comes back at the end.
        """
        emitter, place = self._emitter, SourceLine(file, line, column)
        emitter.checked(STATEMENT_RULES[SourceLine], emitter.typifier, place)
        restore = ExitStack()
        restore.callback(emitter.move_to, emitter.line)
        emitter.move_to(place)
        return restore

    def _binding(self, group: int, binding: int | None) -> ResourceBinding:
        if binding is None:
            binding = self._lowest_free.get(group, 0)
            while ResourceBinding(group, binding) in self._bindings:
                binding += 1
            self._lowest_free[group] = binding
        return ResourceBinding(plain_int(group), plain_int(binding))

    def _global(self, name: str, space: AddressSpace, ty: Type, **fields: Any) -> Value:
        variable = GlobalVariable(name, space, ty, **fields)
        try:
            check_global(variable, self._module.block_layout)
        except ValidationError as error:
            self._emitter.fail(f"global {name!r}: {error}")
        handle = self._module.global_variables.append(variable)
        self._register(handle)
        return self._global_value(handle)

    def _register(self, handle: Handle[GlobalVariable]) -> None:
        variable = self._module.global_variables[handle]
        self._bindings.add(variable.binding)
        if variable.space is AddressSpace.Storage and not variable.access & StorageAccess.LOAD:
            self._emitter.write_only.add(handle)

    def _global_value(self, handle: Handle[GlobalVariable]) -> Value:
        variable = self._module.global_variables[handle]
        kind = None if variable.space is AddressSpace.Handle else Place
        return self._emitter.portable(e.GlobalRef(handle), variable.ty, kind)

    def lookup(self, key: str | tuple[int, int] | Handle[Any]) -> Any:
        """A global, constant or override of the module as a value, or one of its functions as a :class:`Callee`.

        ``key`` is its name or its handle, or for a resource ``(group, binding)``.
        """
        module, emitter = self._module, self._emitter
        arenas: list[Arena[Any]] = [module.global_variables, module.constants, module.overrides, module.functions]
        found = [(arena, handle) for arena in arenas for handle in _matches(arena, key)]
        if not found:
            names = [item.name for arena in arenas for item in arena if item.name]
            similar = get_close_matches(key, names) if isinstance(key, str) else []
            emitter.fail(f"the module has nothing for {key!r}" + (f"; did you mean {similar[0]!r}?" if similar else ""))
        if len(found) > 1:
            emitter.fail(f"the module has {len(found)} things for {key!r}; give the handle of one")
        ((arena, handle),) = found
        if arena is module.global_variables:
            return self._global_value(handle)
        if arena is module.functions:
            callee = Callee(emitter, arena[handle].name, ())
            callee.handle = handle
            return callee
        return emitter.portable(
            (e.ConstantRef if arena is module.constants else e.OverrideRef)(handle), arena[handle].ty
        )

    def storage(
        self,
        name: str,
        ty: Type,
        *,
        group: int = 0,
        binding: int | None = None,
        access: StorageAccess = StorageAccess.READ_WRITE,
        memory: MemoryDecorations = MemoryDecorations.NONE,
    ) -> Value:
        """A storage buffer, or a binding array of them."""
        bound = self._binding(group, binding)
        return self._global(name, AddressSpace.Storage, ty, binding=bound, access=access, memory=memory)

    def uniform(self, name: str, ty: Type, *, group: int = 0, binding: int | None = None) -> Value:
        """A uniform buffer, or a binding array of them."""
        return self._global(name, AddressSpace.Uniform, ty, binding=self._binding(group, binding))

    def resource(
        self,
        name: str,
        ty: Type,
        *,
        group: int = 0,
        binding: int | None = None,
        memory: MemoryDecorations = MemoryDecorations.NONE,
        input_attachment_index: int | None = None,
    ) -> Value:
        """An image, a sampler, a combined image-sampler, an acceleration structure, or a binding array of those."""
        fields = {"memory": memory, "input_attachment_index": input_attachment_index}
        return self._global(name, AddressSpace.Handle, ty, binding=self._binding(group, binding), **fields)

    def immediate(self, name: str, ty: Type) -> Value:
        """Push constants. An entry point can use one such global."""
        return self._global(name, AddressSpace.Immediate, ty)

    def workgroup(self, name: str, ty: Type) -> Value:
        """A variable that the invocations of a workgroup share."""
        return self._global(name, AddressSpace.WorkGroup, ty)

    def private(self, name: str, ty: Type, initial: Operable | None = None) -> Value:
        """A variable that each invocation has to itself. It starts as the constant ``initial``, or zero."""
        return self._global(name, AddressSpace.Private, ty, init=None if initial is None else self._fixed(initial, ty))

    def _fixed(self, value: Operable, ty: Type | None) -> e.Literal:
        emitter = self._emitter
        constant = emitter.typifier.constant(emitter.operand(value, ty))
        if constant is None:
            emitter.fail(f"{value!r} is not a constant")
        emitter.checked(expect, "the value", constant.ty, ty or constant.ty)
        return constant

    def literal(self, value: Operable, ty: Type | None = None) -> Value:
        """A number, or a sequence or numpy array of them, as a value. With no type, ints are i32 and floats f32."""
        constant = self._fixed(value, ty)
        return self._emitter.portable(constant, constant.ty)

    def constant(self, name: str, value: Operable, ty: Type | None = None) -> Value:
        """A literal with a name. Operators and math functions on constants give constants."""
        constant = Constant(name, self._fixed(value, ty))
        return self._emitter.portable(e.ConstantRef(self._module.constants.append(constant)), constant.ty)

    def override(self, name: str, ty: Scalar, default: Operable | None = None, *, id: int | None = None) -> Value:
        """A scalar that is fixed when the pipeline is made. ``id``, its SpecId, is the lowest free one unless given.

        Outside a function, arithmetic on overrides derives new ones, which can size arrays and workgroups too.
        """
        emitter = self._emitter
        emitter.checked(expect_instance, f"the type of override {name!r}", ty, Scalar)
        if id is None:
            id = next(n for n in self._unseen_ids if n not in self._override_ids)
        if not is_count(id) or id in self._override_ids:
            emitter.fail(f"the id of override {name!r} is {id!r}; it must be a count that no other has")
        init = None if default is None else self._module.global_expressions.append(self._fixed(default, ty))
        self._override_ids.add(id)
        return emitter.portable(e.OverrideRef(self._module.overrides.append(Override(name, ty, id, init))), ty)

    def zero(self, ty: Type) -> Value:
        """The all-zero value of a type."""
        node = e.ZeroValue(ty)
        return self._emitter.portable(node, self._emitter.checked(self._emitter.typifier.infer, node))

    def vec(self, *parts: Operable) -> Value:
        """A vector of scalars and smaller vectors, such as ``b.vec(position.xy, 0.0, 1.0)``."""
        return self._emitter.compose(None, parts)

    def make(self, ty: Type, /, *parts: Operable, **members: Operable) -> Value:
        """A vector, matrix, array or struct from its parts, which a struct may name. A scalar fills a vector."""
        return self._emitter.make(ty, parts, members)

    def let(self, name: str, value: Operable) -> Value:
        """``value`` as it is now, under a name that debuggers and WGSL show."""
        self._emitter.current()
        result = self._emitter.value(value)
        names: Any = self._emitter.function.named_expressions
        names[self._emitter.handle(result)] = name
        return result

    def address_of(self, place: Value) -> Value:
        """The device address of an element or member that was reached through one."""
        emitter = self._emitter
        pointer = place._place if isinstance(place.ty, Pointer) and place._place is not None else emitter.pointer(place)
        ty = emitter.types[pointer]
        if not (is_device_address(ty) and ty.is_data):
            emitter.fail(f"{ty} is no device address; only what is behind one has one, and a bare matrix does not")
        emitter.handle(place)
        return emitter.wrap(pointer)


def _matches(arena: Arena[Any], key: object) -> list[Handle[Any]]:
    if isinstance(key, Handle):
        return [key] if arena.owns(key) else []
    if isinstance(key, tuple) and len(key) == 2:
        return [handle for handle, item in arena.items() if getattr(item, "binding", None) == ResourceBinding(*key)]
    return [handle for handle, item in arena.items() if isinstance(key, str) and item.name == key]
