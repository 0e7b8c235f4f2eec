"""The builder's functions and entry points."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, field, replace
from typing import Any

from .._nodes.arena import Handle
from .._nodes.bindings import Binding, BuiltIn, EarlyDepthTest, Interpolation, Location, ShaderStage
from .._nodes.expressions import ArgumentRef, Compose, OverrideRef
from .._nodes.layout import struct
from .._nodes.module import EntryPoint, Function, FunctionArgument, FunctionResult
from .._nodes.statements import Call, Demote, Kill, Return, Statement
from .._nodes.types import Pending, Pointer, StructMember, Type, i32, plain_int, scalar_of, u32
from .._overrides import evaluate_overrides
from .._validation.body import check_return
from .._validation.interface import BUILT_INS, InterfaceValidator, must_be_flat
from .._validation.module import check_argument, check_result
from .._validation.statement_rules import check_text
from .emitter import Emitter
from .flow import FlowMethods
from .opening import Opening, opens_block
from .recorder import OpenBlock
from .values import Operable, Place, Value


class Callee:
    """A function of the module. Inside its ``with`` block ``arguments`` holds its parameters; after it, call it."""

    def __init__(self, emitter: Emitter, name: str, arguments: tuple[Value, ...]) -> None:
        self._emitter = emitter
        self.name = name
        self.arguments = arguments
        self.handle: Handle[Function] | None = None

    def __call__(self, *arguments: Operable) -> Any:
        """Call it, and return its result if it has one. For a pointer, pass the variable or element itself."""
        emitter = self._emitter
        if self.handle is None:
            emitter.fail(f"{self.name!r} is called before its end; there can be no recursion")
        types = [argument.ty for argument in emitter.module.functions[self.handle].arguments]
        if len(arguments) != len(types):
            emitter.fail(f"{self.name!r} takes {len(types)} arguments, not {len(arguments)}")
        result = emitter.statement(Call(self.handle, tuple(map(emitter.argument, arguments, types))))
        for argument, ty in zip(arguments, types, strict=True):
            if isinstance(argument, Value) and isinstance(ty, Pointer) and argument.ty is ty.base:
                emitter.elements.reread(argument, certain=False)
        return result


@dataclass
class OpenEntryPoint:
    stage: ShaderStage
    input_rules: InterfaceValidator
    output_rules: InterfaceValidator
    arguments: list[FunctionArgument] = field(default_factory=list)
    built_ins: dict[BuiltIn, Value] = field(default_factory=dict)
    outputs: list[tuple[StructMember, Value]] = field(default_factory=list)
    has_returned: bool = False
    declared: dict[Binding | None, tuple[int, ...]] | None = None
    """In an entry point that is being rewritten: the argument, and then the member, that has each of its inputs."""

    def result(self) -> FunctionResult | None:
        members = [member for member, _ in self.outputs]
        if len(members) > 1:
            return FunctionResult(struct(None, members))
        return FunctionResult(members[0].ty, members[0].binding) if members else None


class FunctionMethods(FlowMethods):
    """Functions, entry points, and their inputs and outputs."""

    @contextmanager
    def _open(self, function: Function, label: str, entry_point: OpenEntryPoint | None = None) -> Iterator[OpenBlock]:
        emitter = self._emitter
        if emitter.blocks:
            emitter.fail(f"{label} cannot start inside another function; define it first")
        emitter.begin(function, label)
        try:
            with emitter.block("function", entry_point) as block:
                yield block
        finally:
            emitter.begin(Function(), None)

    @opens_block
    def function(
        self,
        name: str,
        arguments: Mapping[str, Type] | None = None,
        *,
        result: Type | None = None,
        precise: bool = False,
    ) -> Iterator[Callee]:
        """Define a function: ``with b.function("double", {"x": f32}, result=f32) as double``.

        An argument of type ``Pointer(ty, space)`` is a place in the caller's memory.
        With ``precise``, the device must not fuse or reorder its float arithmetic.
        """
        emitter = self._emitter
        declared = tuple(FunctionArgument(*item) for item in (arguments or {}).items())
        function = Function(name, declared, None if result is None else FunctionResult(result), precise=precise)
        with self._open(function, f"function {name!r}") as block:
            for argument in declared:
                emitter.checked(check_argument, argument)
            if function.result:
                emitter.checked(check_result, function.result)
            callee = Callee(emitter, name, tuple(map(self._argument, range(len(declared)))))
            yield callee
        callee.handle = emitter.module.functions.append(replace(function, body=block.body()))

    def _argument(self, index: int) -> Value:
        emitter = self._emitter
        handle = emitter.leaf(ArgumentRef(index))
        value = emitter.value_or_place(handle)
        value._scope = emitter.root
        return value

    def _entry_point(self, name: str, stage: ShaderStage, **options: Any) -> Opening[None]:
        return Opening(self._emitter, stage.name.lower(), lambda: self._open_stage(name, stage, options))

    def _open_stage(self, name: str, stage: ShaderStage, options: dict[str, Any]) -> Iterator[None]:
        emitter, function = self._emitter, Function(name)
        emitter.checked(check_text, "the name", name)
        entry = OpenEntryPoint(stage, InterfaceValidator(stage, "input"), InterfaceValidator(stage, "output"))
        with self._open(function, f"entry point {name!r}", entry) as block:
            emitter.typifier.arguments = entry.arguments
            yield
            if entry.outputs:
                self.return_()
        function = replace(function, arguments=tuple(entry.arguments), result=entry.result(), body=block.body())
        emitter.module.entry_points.append(EntryPoint(name, stage, function, **options))

    def compute(
        self, name: str = "main", *, workgroup_size: Value | int | Sequence[Value | int] = 1
    ) -> AbstractContextManager[None]:
        """Define a compute entry point. ``workgroup_size`` is up to three numbers or overrides."""
        return self._entry_point(name, ShaderStage.Compute, workgroup_size=self._workgroup_size(workgroup_size))

    def _workgroup_size(self, size: Value | int | Sequence[Value | int]) -> tuple[int | Pending, ...]:
        given = tuple(size) if isinstance(size, Sequence) else (size,)
        return tuple(map(self._length, given)) + (1,) * (3 - len(given))

    def _length(self, length: Value | int) -> int | Pending:
        return self.length_from(length) if isinstance(length, Value) else plain_int(length)

    def vertex(self, name: str = "main", *, invariant_position: bool = False) -> AbstractContextManager[None]:
        """Define a vertex entry point."""
        return self._entry_point(name, ShaderStage.Vertex, invariant_position=invariant_position)

    def fragment(
        self, name: str = "main", *, early_depth_test: EarlyDepthTest | None = None
    ) -> AbstractContextManager[None]:
        """Define a fragment entry point."""
        return self._entry_point(name, ShaderStage.Fragment, early_depth_test=early_depth_test)

    def length_from(self, value: Value) -> int | Pending:
        """An integer constant or override as the size of an array: ``Array(f32, b.length_from(count))``."""
        emitter = self._emitter
        if value.ty in (i32, u32) and value._node is not None and not isinstance(value, Place):
            if constant := emitter.typifier.constant(emitter.handle(value)):
                return int(constant.value)
            if isinstance(value._node, OverrideRef):
                default = evaluate_overrides(emitter.module, {})[value._node.override]
                return Pending(value._node.override, max(default.value, 1) if default else 1)
        emitter.fail(f"this {value.ty} cannot be a size; it must be an i32 or u32 constant or override")

    def _open_entry_point(self, method: str) -> OpenEntryPoint:
        entry: OpenEntryPoint | None = self._emitter.blocks[0].construct if self._emitter.blocks else None
        if entry is None:
            self._emitter.fail(f"b.{method} must be in an entry point; pass the value to other functions")
        return entry

    def input(self, binding: Binding | int, ty: Type | None = None, *, name: str | None = None) -> Value:
        """An input of this entry point: a built-in, or a value of type ``ty`` at a location.

        With a plain number for its location, one that cannot be interpolated is flat.
        """
        entry = self._open_entry_point("input")
        if isinstance(binding, BuiltIn):
            if entry.declared and (path := entry.declared.get(binding)):
                value = self._argument(path[0]) if len(path) == 1 else self._argument(path[0])[path[1]]
                return value.astype(ty or BUILT_INS[binding][0]) if scalar_of(value.ty) else value
            if binding in entry.built_ins and ty in (None, entry.built_ins[binding].ty):
                return entry.built_ins[binding]
            ty = ty or BUILT_INS[binding][0]
        if not isinstance(ty, Type):
            self._emitter.fail(f"the input at {binding!r} needs a type, not {ty!r}")
        name, binding = _name(name, binding), as_binding(binding, ty)
        self._emitter.checked(entry.input_rules.add, name, ty, binding)
        entry.arguments.append(FunctionArgument(name, ty, binding))
        value = self._argument(len(entry.arguments) - 1)
        if isinstance(binding, BuiltIn):
            entry.built_ins[binding] = value
        return value

    def output(self, binding: Binding | int, initial: Operable | Type, *, name: str | None = None) -> Value:
        """An output of this entry point, as a variable that starts as ``initial``, or zero if that is a type.

        What it holds when the entry point returns is sent on. Declare every output before any ``return_``.
        """
        emitter, entry = self._emitter, self._open_entry_point("output")
        if entry.declared is not None:
            emitter.fail("b.output cannot add to an entry point that is being rewritten")
        if entry.has_returned:
            emitter.fail("b.output must come before any b.return_, which sends all the outputs")
        usual = BUILT_INS[binding][0] if isinstance(binding, BuiltIn) else None
        name = _name(name, binding)
        variable = self.var(initial if isinstance(initial, Type) else emitter.value(initial, usual), name=name)
        member = StructMember(name, variable.ty, binding=as_binding(binding, variable.ty))
        emitter.checked(entry.output_rules.add, name, member.ty, member.binding)
        entry.outputs.append((member, variable))
        return variable

    def _leave(self, statement: Statement, method: str) -> None:
        if any(block.kind == "continuing" for block in self._emitter.blocks):
            self._emitter.fail(f"b.{method} cannot be in b.continuing")
        self._emitter.add(statement)

    def return_(self, value: Operable | None = None) -> None:
        """Leave the function with ``value``, or the entry point with its outputs."""
        emitter = self._emitter
        emitter.current()
        entry: OpenEntryPoint | None = emitter.blocks[0].construct
        if entry is None or entry.declared is not None:
            needed = emitter.function.result.ty if emitter.function.result else None
            handle = emitter.optional(value, needed)
            emitter.checked(check_return, None if handle is None else emitter.types[handle], needed)
        elif value is not None:
            emitter.fail("an entry point returns no value; give it with b.output")
        else:
            entry.has_returned, result = True, entry.result()
            parts = tuple(emitter.operand(variable) for _, variable in entry.outputs)
            handle = None if result is None else parts[0] if result.binding else emitter.emit(Compose(result.ty, parts))
        self._leave(Return(handle), "return_")

    def discard(self) -> None:
        """Discard the fragment and stop."""
        self._leave(Kill(), "discard")

    def demote(self) -> None:
        """Discard the fragment but run on, so that its neighbours' derivatives stay defined."""
        self._emitter.add(Demote())


def _name(name: str | None, binding: Binding | int) -> str | None:
    return binding.name if name is None and isinstance(binding, BuiltIn) else name


def as_binding(binding: Binding | int, ty: Type) -> Binding:
    if isinstance(number := plain_int(binding), int):
        return Location(number, Interpolation.Flat if must_be_flat(ty) else Interpolation.Perspective)
    return binding  # type: ignore[return-value]
