"""Let debug information outlive the functions, variables and values that it describes."""

from __future__ import annotations

from functools import cache
from typing import TYPE_CHECKING

from .._native.build.splice import undefined_uses
from .._native.objects.module import Instruction
from .._native.objects.operands import Id
from ..enums import Op
from ._recorder import Recorder

if TYPE_CHECKING:
    from ..module import Module

# Which operand is the thing described. The debug-info sets agree on these, and on the number of DebugInfoNone.
_SUBJECTS = {"DebugDeclare": 3, "DebugValue": 3, "DebugGlobalVariable": 9, "DebugFunction": 11}
_GONE_WITH_THEIR_SUBJECT = ("DebugDeclare", "DebugValue")
_DEBUG_INFO_NONE = 0


def forget_subjects(module: Module) -> Module:
    """Take the ids that nothing defines out of the debug information that only describes them."""
    subject_of = cache(_subject_of)  # One long instruction may use many such ids.
    stale = [user for id, user in undefined_uses(module) if subject_of(user) == id]
    if not stale:
        return module
    recorder = Recorder(module)
    nothing: dict[Id, Id] = {}  # By the set's import.
    for user in dict.fromkeys(stale):
        imported, kind, *_ = user.operands
        if str(kind) in _GONE_WITH_THEIR_SUBJECT:
            recorder.remove(user)
            continue
        if imported not in nothing:
            with recorder.before(user):
                nothing[imported] = recorder.ext_inst(user.result_type or Id(), imported, _DEBUG_INFO_NONE)
        recorder.set_operand(user, _SUBJECTS[str(kind)], nothing[imported])
    return recorder._splice(settle=False)


def _subject_of(user: Instruction) -> object:
    if user.opcode is not Op.ExtInst:
        return None
    operands = user.operands
    position = _SUBJECTS.get(str(operands[1]), len(operands))
    return operands[position] if position < len(operands) else None
