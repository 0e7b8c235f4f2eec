"""One function or entry point."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from .._namer import NameKey
from .._nodes import expressions as e
from .._nodes import statements as s
from .._nodes.arena import Handle
from .._nodes.bindings import BuiltIn
from .._nodes.enums import AddressSpace
from .._nodes.module import FunctionArgument, LocalVariable
from .._nodes.types import HANDLE_TYPES, Pointer, Struct
from .._nodes.walk import find_nodes
from .._validation.analysis import FunctionInfo, Use
from . import _images, _rays, _synchronization
from ._barriers import with_waiting_barriers, write_barrier
from ._declarations import Declarations
from ._expressions import takes_derivatives, tile_pointer, translate
from ._flow import Body, Flow
from ._globals import Resource, split_handle
from ._interface import Interface
from ._literals import literal_term
from ._memory import store
from ._places import Place
from ._schedule import Schedule
from ._scope import MAX_INLINE, Scope
from ._text import INDENT, Term, call, lacks, named, option
from ._usage import Trait, Variant

_SUBGROUP_OPERATIONS: dict[type, Callable[[Scope, Any], Term]] = {
    s.SubgroupElect: _synchronization.elect,
    s.SubgroupBallot: _synchronization.ballot,
    s.SubgroupCollectiveOperation: _synchronization.collective,
    s.SubgroupGather: _synchronization.gather,
}
_OPERATIONS = {
    **_SUBGROUP_OPERATIONS,
    **dict.fromkeys(_rays.STEPS, _rays.step_term),
    s.AtomicOperation: _synchronization.atomic,
    s.WorkGroupUniformLoad: _synchronization.uniform_load,
}


class FunctionPrinter:
    """``identity`` is the function's handle or, with an ``interface``, the place of its entry point."""

    def __init__(
        self,
        declarations: Declarations,
        info: FunctionInfo,
        identity: Any,
        variant: Variant = (),
        interface: Interface | None = None,
    ) -> None:
        self._declarations, self._out, self._info = declarations, declarations.out, info
        self._variant = variant
        self._function, self._identity, self._interface = info.function, identity, interface
        self._scope = Scope(self._out, info.function.expressions.values, info.types, self._reference)
        result = self._function.result
        self._schedule = Schedule(info, spreads_result=bool(interface and result and result.binding is None))
        self._flow = Flow(self._scope, self._write_block)
        self._arguments: list[Term | Place | Resource] = []
        self._result_type = interface.result_type if interface else result and self._out.spell(result.ty)
        self._writers: dict[type, Callable[[Any], None]] = {
            s.Emit: self._emit,
            s.SourceLine: lambda node: None,
            s.Block: self._flow.block,
            s.If: self._flow.branch,
            s.Loop: self._flow.loop,
            s.Switch: self._flow.switch,
            s.Break: lambda node: self._scope.line("break;"),
            s.Continue: lambda node: self._scope.line("continue;"),
            s.Demote: lambda node: self._scope.line("discard;"),
            s.Kill: self._kill,
            s.Return: self._return,
            s.Store: lambda node: store(self._scope, self._scope.place(node.pointer), self._scope.term(node.value)),
            s.Call: self._call,
            s.ControlBarrier: lambda node: write_barrier(self._scope, node),
            s.Printf: self._printf,
            s.ImageStore: lambda node: _images.write_store(self._scope, node),
            s.ImageAtomic: lambda node: _images.write_atomic(self._scope, node, self._is_used(node.result)),
            s.CooperativeStore: self._cooperative_store,
            **dict.fromkeys(_OPERATIONS, self._operation),
        }

    def text(self) -> str:
        if (self._function.precise or self._function.precise_expressions) and not self._out.dropped.precise:
            raise lacks("precise arithmetic (NoContraction)", option("drop_precise"))
        parameters, interface, body = self._parameters(), self._interface, self._function.body
        self._declare_variables()
        self._write_block(body)
        lines = self._scope.lines
        if lines and lines[-1] == f"{INDENT}return;":
            lines.pop()
        elif self._result_type and not (lines and lines[-1].startswith(f"{INDENT}return ")):
            self._return_zero()
        if interface:
            name = self._out.names[NameKey.EntryPoint(self._identity)]
        else:
            name = self._declarations.function_name(self._identity, self._variant)
        listed = ", ".join(parameters)
        if len(listed) > MAX_INLINE - 40:
            listed = "\n" + "".join(f"{INDENT}{parameter},\n" for parameter in parameters)
        result = f" -> {interface.result_attributes if interface else ''}{self._result_type}" * bool(self._result_type)
        head = [interface.attributes()] if interface else []
        return "\n".join([*head, f"fn {name}({listed}){result} {{", *filter(None, lines), "}"])

    def _used(self, kind: type) -> list[Any]:
        nodes = self._scope.nodes
        return [nodes[index] for index in find_nodes(nodes, frozenset({kind})) if self._schedule.uses[index]]

    def _is_used(self, handle: int | None) -> bool:
        return handle is not None and self._schedule.uses[handle] > 0

    def _parameters(self) -> list[str]:
        arguments = list(enumerate(self._function.arguments))
        if self._interface is None:
            return [text for index, argument in arguments for text in self._parameter(index, argument)]
        used = {node.index for node in self._used(e.ArgumentRef)}
        needs_lane = Trait.NEEDS_LANE in self._declarations.usage.traits[self._info]
        self._interface.plan_inputs([arguments[index][1] for index in used], needs_lane)
        for index, argument in arguments:
            name = self._out.names[NameKey.EntryPointArgument(self._identity, index)]
            self._interface.receive(self._scope, argument, name, index in used)
            self._arguments.append(named(name))
        if needs_lane:
            self._scope.line(f"{self._out.lane} = {self._interface.built_ins.value(BuiltIn.SubgroupInvocationId)};")
        return self._interface.parameters

    def _parameter(self, index: int, argument: FunctionArgument) -> list[str]:
        name, ty = self._out.names[NameKey.FunctionArgument(self._identity, index)], argument.ty
        if isinstance(ty, HANDLE_TYPES):
            resource, types = split_handle(self._out, name, ty, self._variant[index])
            self._arguments.append(resource)
            return [f"{text}: {spelling}" for text, spelling in zip(resource.texts, types, strict=True)]
        self._arguments.append(Place(f"(*{name})", ty.base) if isinstance(ty, Pointer) else named(name))
        return [f"{name}: {self._out.spell(ty)}"]

    def _local_name(self, local: Handle[LocalVariable]) -> str:
        key = NameKey.EntryPointLocal if self._interface else NameKey.FunctionLocal
        return self._out.names[key(self._identity, local)]

    def _declare_variables(self) -> None:
        for handle in sorted({node.variable for node in self._used(e.LocalRef)}):
            local = self._function.local_variables[handle]
            value = "" if local.init is None else f" = {literal_term(self._out, local.init)}"
            self._scope.line(f"var {self._local_name(handle)}: {self._out.spell(local.ty)}{value};")
        for query in self._declarations.usage.own_queries[self._info]:
            place = self._declarations.globals.meanings[query]
            assert isinstance(place, Place)
            self._scope.line(f"var {place.text}: {self._out.spell(place.ty)};")
        late_values = self._declarations.globals.late_values
        for handle in self._info.global_uses if self._interface else ():
            if handle in late_values:
                self._scope.line(f"{self._out.names[NameKey.GlobalVariable(handle)]} = {late_values[handle]};")

    def _reference(self, node: e.Expression) -> Term | Place | Resource:
        if isinstance(node, e.ArgumentRef):
            return self._arguments[node.index]
        if isinstance(node, e.LocalRef):
            return Place(self._local_name(node.variable), self._function.local_variables[node.variable].ty)
        return self._declarations.reference(node)

    def _write_block(self, body: Body) -> None:
        for statement in with_waiting_barriers(body):
            self._writers[type(statement)](statement)

    def _printf(self, node: s.Printf) -> None:
        raise lacks("printf")

    def _emit(self, emit: s.Emit) -> None:
        scope, schedule = self._scope, self._schedule
        for handle in range(emit.start, emit.stop):
            node = scope.nodes[handle]
            if not schedule.uses[handle] or type(node) in e.ALWAYS_AVAILABLE:
                continue
            meaning = translate(scope, handle)
            if not isinstance(meaning, Term):
                scope.meanings[handle] = meaning
            elif takes_derivatives(node):  # It must not end up on the side of a && that not all invocations take.
                self._out.directives.add("diagnostic(off, derivative_uniformity);")
                self._name(handle, meaning)
            else:
                fits = len(meaning.text) <= MAX_INLINE and handle not in self._function.named_expressions
                if fits and (meaning.is_stable or schedule.is_inline(handle)):
                    scope.meanings[handle] = meaning
                else:
                    self._name(handle, meaning)

    def _name(self, handle: Any, term: Term) -> None:
        label = self._function.named_expressions.get(handle)
        self._scope.meanings[handle] = self._scope.let(term, self._out.namer.name(label) if label else f"_e{handle}")

    def _operation(self, node: Any) -> None:
        if type(node) in _SUBGROUP_OPERATIONS and not self._is_used(node.result):
            return
        term = _OPERATIONS[type(node)](self._scope, node)
        if self._is_used(getattr(node, "result", None)):
            self._name(node.result, term)
        elif getattr(node, "compare", None) is None:  # A compare-exchange has been written already.
            self._scope.line(f"_ = {term};" if isinstance(node, s.WorkGroupUniformLoad) else f"{term};")

    def _cooperative_store(self, node: s.CooperativeStore) -> None:
        scope = self._scope
        operands = scope.term(node.value), tile_pointer(scope, node.pointer), scope.term(node.stride)
        scope.line(f"{call('coopStore' + 'T' * node.row_major, *operands)};")

    def _kill(self, node: s.Kill) -> None:
        self._scope.line("discard;")
        if self._interface is None:
            self._scope.line(f"{self._out.discarded} = true;")
        self._return_zero()

    def _return_zero(self) -> None:
        self._scope.line(f"return {self._result_type}();" if self._result_type else "return;")

    def _return(self, node: s.Return) -> None:
        scope, result = self._scope, self._function.result
        if node.value is None or result is None:
            self._return_zero()
        elif self._interface is None:
            scope.line(f"return {scope.term(node.value)};")
        else:
            if members := self._schedule.returned_members(node):
                outputs = scope.terms(*members)
            elif result.binding is None and isinstance(result.ty, Struct):
                whole = scope.stable(scope.term(node.value))
                outputs = [whole.suffixed(self._out.part_suffix(result.ty, i)) for i in range(len(result.ty.members))]
            else:
                outputs = scope.terms(node.value)
            scope.line(f"return {self._interface.give(scope, outputs)};")

    def _call(self, node: s.Call) -> None:
        scope, callee = self._scope, self._out.info.functions[node.function]
        arguments: list[Term | str] = []
        write_backs: list[str] = []
        for handle, use in zip(node.arguments, callee.argument_uses, strict=True):
            meaning = scope.meaning(handle)
            if isinstance(meaning, Place):
                arguments.append(self._pointer_argument(handle, use, callee, write_backs))
            else:
                arguments += meaning.texts if isinstance(meaning, Resource) else [meaning]
        usage = self._declarations.usage
        variant = usage.variant_called(self._info, self._variant, node)
        term = call(self._declarations.function_name(node.function, variant), *arguments)
        if self._is_used(node.result):
            self._name(node.result, term)
        else:
            scope.line(f"{term};")
        for line in write_backs:
            scope.line(line)
        if Trait.STOPS in usage.traits[callee]:
            if self._flow.in_continuing:
                raise lacks("way to stop an invocation in the continuing block of a loop")
            with scope.braces(f"if {self._out.discarded}"):
                self._return_zero()

    def _pointer_argument(self, handle: e.Operand, use: Use, callee: FunctionInfo, write_backs: list[str]) -> str:
        """naga cannot compile a pointer to a part of a variable, so the callee gets a copy of the part."""
        scope, place, root, ty = (
            self._scope,
            self._scope.place(handle),
            self._info.root(handle),
            self._info.types[handle],
        )
        by_name = callee.global_uses.get(root.variable) if isinstance(root, e.GlobalRef) else None
        if by_name and Use.WRITE in use | by_name:
            raise lacks("pointer arguments to a variable that the function also uses by name")
        if root is scope.nodes[handle]:
            return place.text[2:-1] if isinstance(root, e.ArgumentRef) else f"&{place.text}"
        if isinstance(ty, Pointer) and ty.space is AddressSpace.Function:
            copy = scope.var(Term(place.text)).text
        else:
            copy = self._out.private_variable("argument", self._out.spell(place.ty))
            scope.line(f"{copy} = {place.text};")
        if Use.WRITE in use:
            write_backs.append(f"{place.text} = {copy};")
        return f"&{copy}"
