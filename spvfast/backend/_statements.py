"""A function's body: structured control flow, and which function writes which statement."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from .. import ir
from ..enums import Capability, NonSemanticDebugPrintf, Op, SelectionControl, StorageClass
from ..module import Id
from . import _calls, _images, _rays, _subgroups, _synchronization
from ._expressions import emit, write_always_available
from ._function import FunctionCode, Jump
from ._memory import store


def write_body(code: FunctionCode) -> None:
    """Write the rest of a function whose first block is open and whose arguments are known."""
    function, names = code.info.function, code.context.names
    for handle, local in function.local_variables.items():
        initializer = code.context.constants.initializer(local.ty, local.init)
        variable = code.variable(local.ty, initializer)
        names.give(variable, code.keys.local(handle))
        if initializer is None and local.ty.is_constructible:
            code.builder.store(variable, code.zero(local.ty))
        code.locals.append(code.local_place(variable, local.ty, code.context.tracker(StorageClass.Function, local.ty)))
    write_always_available(code)
    _block(code, function.body)
    if code.is_open:
        code.leave(code.zero(function.result.ty) if function.result else None)
    code.builder.function_end()
    for expression, label in code.named.items():
        if value := code.ids.get(expression):
            names.invent(value, label)


def _block(code: FunctionCode, body: tuple[ir.Statement, ...]) -> None:
    for statement in body:
        code.current = statement
        _WRITERS[type(statement)](code, statement)
        if not code.is_open:
            break


def _merge(code: FunctionCode, label: Id, is_reached: bool) -> None:
    code.start(label)
    if not is_reached:
        code.end(Op.Unreachable)


def _if(code: FunctionCode, statement: ir.If) -> None:
    if not (statement.accept or statement.reject):
        return
    merge, arms = code.builder.new_id(), (statement.accept, statement.reject)
    accept, reject = labels = [code.builder.new_id() if arm else merge for arm in arms]
    code.fork(code.ids[statement.condition], accept, reject, merge)
    is_reached = merge in labels
    for label, arm in zip(labels, arms, strict=True):
        if arm:
            code.start(label)
            _block(code, arm)
            is_reached |= code.branch(merge)
    _merge(code, merge, is_reached)


def _switch(code: FunctionCode, statement: ir.Switch) -> None:
    new_id, cases = code.builder.new_id, statement.cases
    merge, labels = Jump(new_id()), [new_id()]
    for case in cases[:-1]:
        labels.append(labels[-1] if case.fall_through and not case.body else new_id())
    targets = {case.value: label for case, label in zip(cases, labels, strict=True)}
    code.builder.selection_merge(merge.label, SelectionControl.NONE)
    code.end(Op.Switch, code.ids[statement.selector], targets.pop(None), *targets.items())
    outer, code.break_to = code.break_to, merge
    for case, label, following in zip(cases, labels, [*labels[1:], merge.label], strict=True):
        if label != following:
            code.start(label)
            _block(code, case.body)
            code.branch(following) if case.fall_through else _jump(code, merge)
    code.break_to = outer
    _merge(code, merge.label, merge.is_taken)


def _jump(code: FunctionCode, jump: Jump | None) -> None:
    assert jump is not None
    jump.is_taken |= code.branch(jump.label)


def _bound(code: FunctionCode, merge: Jump) -> None:
    """Count down from 2**64 in two words, and leave at zero. Counting up has hung drivers."""
    counter = code.variable(ir.vec2u, code.constant(ir.vec2u, 2**32 - 1))
    code.context.names.invent(counter, "loop_bound")
    left = code.op(Op.Load, ir.vec2u, counter)
    is_zero = code.op(Op.IEqual, ir.Vector(2, ir.bool_), left, code.constant(ir.vec2u, 0))
    code.break_if(code.op(Op.All, ir.bool_, is_zero), merge.label)
    merge.is_taken = True
    borrow = code.op(Op.Select, ir.u32, code.op(Op.CompositeExtract, ir.bool_, is_zero, 1), code.u32[1], code.u32[0])
    step = code.op(Op.CompositeConstruct, ir.vec2u, borrow, code.u32[1])
    code.builder.store(counter, code.op(Op.ISub, ir.vec2u, left, step))


def _loop(code: FunctionCode, statement: ir.Loop) -> None:
    outer = code.break_to, code.continue_to, code.in_continuing
    code.break_to, code.continue_to = merge, continuing = Jump(code.builder.new_id()), Jump(code.builder.new_id())
    header = code.begin_loop(merge.label, continuing.label)
    if code.context.options.force_loop_bounding:
        _bound(code, merge)
    _block(code, statement.body)
    _jump(code, continuing)
    code.start(continuing.label)
    # If nothing reaches it, it may use values that were dropped with the unreachable end of the body.
    if continuing.is_taken:
        code.in_continuing = True
        _block(code, statement.continuing)
        if statement.break_if is not None:
            code.end(Op.BranchConditional, code.ids[statement.break_if], merge.label, header)
            merge.is_taken = True
    code.branch(header)
    code.break_to, code.continue_to, code.in_continuing = outer
    # A continuing block must come to its back edge, even past an endless loop.
    _merge(code, merge.label, merge.is_taken or code.in_continuing)


def _source_line(code: FunctionCode, line: ir.SourceLine) -> None:
    code.source_line = line
    if code.context.options.debug:
        code.line = code.builder.string(line.file), line.line, line.column
        code.builder.line(*code.line)


def _kill(code: FunctionCode, _: ir.Kill) -> None:
    code.end(Op.TerminateInvocation if code.context.target.version >= (1, 6) else Op.Kill)


def _demote(code: FunctionCode, _: ir.Demote) -> None:
    code.require("Demote", Capability.DemoteToHelperInvocation)
    code.emit(Op.DemoteToHelperInvocation)


def _printf(code: FunctionCode, statement: ir.Printf) -> None:
    builder, arguments = code.builder, [code.ids[argument] for argument in statement.arguments]
    code.context.target.require_extension("SPV_KHR_non_semantic_info", (1, 6))
    text, printf = builder.string(statement.format), NonSemanticDebugPrintf.DebugPrintf
    builder.ext_inst(builder.type_void(), "NonSemantic.DebugPrintf", printf, text, *arguments)


_WRITERS: dict[type, Callable[[FunctionCode, Any], None]] = {
    ir.Emit: emit,
    ir.SourceLine: _source_line,
    ir.Block: lambda code, block: _block(code, block.body),
    ir.If: _if,
    ir.Switch: _switch,
    ir.Loop: _loop,
    ir.Break: lambda code, _: _jump(code, code.break_to),
    ir.Continue: lambda code, _: _jump(code, code.continue_to),
    ir.Return: lambda code, statement: code.leave(code.optional(statement.value)),
    ir.Kill: _kill,
    ir.Demote: _demote,
    ir.Store: lambda code, statement: store(code, code.places[statement.pointer], code.ids[statement.value]),
    ir.Call: _calls.call,
    ir.ControlBarrier: _synchronization.control_barrier,
    ir.MemoryBarrier: _synchronization.memory_barrier,
    ir.AtomicOperation: _synchronization.atomic,
    ir.ImageStore: _images.store,
    ir.ImageAtomic: _synchronization.image_atomic,
    ir.WorkGroupUniformLoad: _synchronization.workgroup_uniform_load,
    ir.SubgroupElect: _subgroups.elect,
    ir.SubgroupBallot: _subgroups.ballot,
    ir.SubgroupCollectiveOperation: _subgroups.collective,
    ir.SubgroupGather: _subgroups.gather,
    ir.CooperativeStore: _subgroups.cooperative_store,
    ir.RayQueryInitialize: _rays.initialize,
    ir.RayQueryProceed: _rays.proceed,
    ir.RayQueryGenerateIntersection: _rays.generate,
    ir.RayQueryConfirmIntersection: _rays.confirm,
    ir.RayQueryTerminate: _rays.terminate,
    ir.Printf: _printf,
}
