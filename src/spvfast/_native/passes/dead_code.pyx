"""Passes that remove what nothing uses."""

from libc.stdint cimport uint32_t

from spvfast._native.analysis.effects cimport is_debug_instruction, outlives_its_subject
from spvfast._native.base.buffer cimport WordBuffer, put_words
from spvfast._native.base.scratch cimport Scratch
from spvfast._native.binary.encode cimport copy_instruction
from spvfast._native.binary.lists cimport GROUPS, INTERFACES, prune_lists
from spvfast._native.binary.rewrite cimport (
    begin_rebuild, drop_instructions, finish_by_dropping, rebuild, require_known_ids,
)
from spvfast._native.binary.stream cimport Stream, instruction_at, length_of, opcode_of, place_of
from spvfast._native.grammar.enums cimport DebugInfo_DebugInfoNone, OpExtInst
from spvfast._native.grammar.traits cimport is_extended
from spvfast._native.passes.chain cimport NativePass
from spvfast._native.passes.entry_points cimport EntryPointPass
from spvfast._native.passes.liveness cimport find_live
from spvfast._native.passes.liveness_state cimport (
    COMPUTATIONS, CONSTANTS, EVERYTHING, FUNCTIONS, VARIABLES, Policy, Verdict,
)

from spvfast.errors import ValidationError


KINDS = {"functions": FUNCTIONS, "variables": VARIABLES, "constants": CONSTANTS}


cdef class EliminateDead(NativePass):
    """Remove unused functions, variables, types, constants, imports and instructions that have no side effect.

    Their names and decorations go with them. Exports and the WorkgroupSize constant always stay. So do, unless the
    option is turned off, the inputs and outputs of entry points (`keep_interface`), descriptors and push constants
    (`keep_bindings`) and constants that have a SpecId (`keep_spec_constants`).

    `only` restricts the pass to "functions", "variables" or "constants".
    """

    cdef Policy policy

    def __init__(self, *, keep_interface=True, keep_bindings=True, keep_spec_constants=True, only=None):
        if only not in (None, *KINDS):
            raise ValidationError(f"only={only!r} is no kind that EliminateDead knows; those are {', '.join(KINDS)}")
        self.policy.removable = EVERYTHING if only is None else KINDS[only]
        self.policy.keep_listed = bool(keep_interface) and only is not None
        self.policy.keep_interface = bool(keep_interface)
        self.policy.keep_bindings = keep_bindings
        self.policy.keep_spec_constants = keep_spec_constants
        super().__init__(
            keep_interface=bool(keep_interface),
            keep_bindings=self.policy.keep_bindings,
            keep_spec_constants=self.policy.keep_spec_constants,
            **({} if only is None else {"only": only}),
        )

    cdef int run(self, Stream* stream, Scratch* scratch) except -1 nogil:
        require_known_ids(stream, "EliminateDead")
        return remove_dead(stream, &self.policy, True, scratch)


cdef class ExtractEntryPoint(EntryPointPass):
    """Keep one entry point, with its inputs and outputs and whatever it uses, and remove the rest.

    `stage`, an `ExecutionModel` or its name, picks among entry points of the same name. `rename` gives it a new one.
    A module that has no such entry point is a ValidationError, or with ``missing="ignore"`` stays as it is.
    """

    def __init__(self, name, stage=None, rename=None, *, missing="error"):
        self.choose(name, stage, rename, missing)
        super().__init__(name, stage=self.wanted.stage, rename=rename, missing=missing)

    cdef int run(self, Stream* stream, Scratch* scratch) except -1 nogil:
        cdef Policy policy = Policy(EVERYTHING & ~COMPUTATIONS, False, True, False, False, NULL)
        if not self.find(stream, &policy.entry_point):
            return 0
        require_known_ids(stream, "ExtractEntryPoint")
        remove_dead(stream, &policy, False, scratch)
        return self.rename(stream)


cdef int remove_dead(Stream* stream, const Policy* policy, bint is_last_step, Scratch* scratch) except -1 nogil:
    cdef Verdict verdict
    find_live(stream, policy, &verdict, scratch)
    if is_last_step and not verdict.has_stale_lists and not verdict.may_have_stale_debug_info:
        return finish_by_dropping(stream, verdict.dropped)
    drop_instructions(stream, verdict.dropped)
    if verdict.has_stale_lists:
        prune_lists(stream, verdict.used, INTERFACES | GROUPS)
    return mend_debug_info(stream) if verdict.may_have_stale_debug_info else 0


cdef int mend_debug_info(Stream* stream) except -1 nogil:
    """Put DebugInfoNone where debug info names a function or variable that is gone."""
    cdef WordBuffer* out = begin_rebuild(stream)
    cdef const uint32_t* instruction
    cdef uint32_t index, word, id_limit = stream.id_limit
    cdef uint32_t[5] none = [5 << 16 | OpExtInst, 0, 0, 0, DebugInfo_DebugInfoNone]  # The latest that was written.
    for index in range(stream.count):
        instruction = instruction_at(stream, index)
        word = stale_operand(stream, index)
        if word and none[3] != instruction[3]:
            none[1], none[2], none[3] = instruction[1], id_limit, instruction[3]
            id_limit += 1
            put_words(out, none, 5)
        elif instruction[0] == none[0] and instruction[4] == none[4] and is_debug_instruction(stream, instruction):
            none[2], none[3] = instruction[2], instruction[3]
        copy_instruction(out, instruction)
        if word:
            out.words[out.count - length_of(instruction) + word] = none[2]
    return rebuild(stream, id_limit)


cdef uint32_t stale_operand(const Stream* stream, uint32_t index) noexcept nogil:
    """The word of a debug-info instruction that names something undefined, or 0."""
    cdef const uint32_t* instruction = instruction_at(stream, index)
    cdef uint32_t word
    if is_extended(opcode_of(instruction)) and outlives_its_subject(instruction[4]):
        for word in range(5, length_of(instruction)):
            if stream.mask[stream.offsets[index] + word] and place_of(stream, instruction[word]) == 0:
                return word if is_debug_instruction(stream, instruction) else 0
    return 0
