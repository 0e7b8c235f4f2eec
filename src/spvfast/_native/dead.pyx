"""Passes that remove what nothing uses."""

from libc.stdint cimport uint32_t

from spvfast._native.buffer cimport HEADER_WORDS, WordBuffer, put_words, reserve
from spvfast._native.chain cimport NativePass
from spvfast._native.constants cimport DebugInfo_DebugInfoNone, OpExtInst, OpExtInstImport
from spvfast._native.effects cimport is_extended, outlives_its_subject
from spvfast._native.entry_points cimport EntryPointPass
from spvfast._native.grammar cimport is_debug_info_set
from spvfast._native.liveness cimport (
    COMPUTATIONS, CONSTANTS, EVERYTHING, FUNCTIONS, VARIABLES, Policy, Verdict, find_live,
)
from spvfast._native.prune cimport GROUPS, INTERFACES, prune_lists
from spvfast._native.rewrite cimport drop_instructions, finish_by_dropping, rebuild, require_known_ids
from spvfast._native.scratch cimport Scratch, allocate_buffer
from spvfast._native.stream cimport Stream, definition_of, instruction_at, length_of, opcode_of, string_of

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
        self.policy.keep_interface = keep_interface
        self.policy.keep_bindings = keep_bindings
        self.policy.keep_spec_constants = keep_spec_constants
        self.works_in_place = True
        super().__init__(
            keep_interface=self.policy.keep_interface,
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
        self.works_in_place = rename is None
        super().__init__(name, stage=self.wanted.stage, rename=rename, missing=missing)

    cdef int run(self, Stream* stream, Scratch* scratch) except -1 nogil:
        cdef Policy policy = Policy(EVERYTHING & ~COMPUTATIONS, False, True, False, False, NULL)
        if not self.find(stream, &policy.entry_point):
            return 0
        require_known_ids(stream, "ExtractEntryPoint")
        remove_dead(stream, &policy, False, scratch)
        return self.rename(stream, scratch)


cdef int remove_dead(Stream* stream, const Policy* policy, bint is_last_step, Scratch* scratch) except -1 nogil:
    cdef Verdict verdict
    find_live(stream, policy, &verdict, scratch)
    if is_last_step and not verdict.has_stale_lists and not verdict.may_have_stale_debug_info:
        return finish_by_dropping(stream, verdict.dropped, scratch)
    drop_instructions(stream, verdict.dropped, scratch)
    if verdict.has_stale_lists:
        prune_lists(stream, verdict.used, INTERFACES | GROUPS)
    return mend_debug_info(stream, scratch) if verdict.may_have_stale_debug_info else 0


cdef int mend_debug_info(Stream* stream, Scratch* scratch) except -1 nogil:
    """Put DebugInfoNone where debug info names a function or variable that is gone."""
    cdef WordBuffer* out = allocate_buffer(scratch)
    cdef const uint32_t* instruction
    cdef uint32_t index, word, id_limit = stream.id_limit
    cdef uint32_t[5] none = [5 << 16 | OpExtInst, 0, 0, 0, DebugInfo_DebugInfoNone]  # The latest that was written.
    reserve(out, stream.word_count + 5)
    put_words(out, stream.words, HEADER_WORDS)
    for index in range(stream.count):
        instruction = instruction_at(stream, index)
        word = stale_operand(stream, index)
        if word and none[3] != instruction[3]:
            none[1], none[2], none[3] = instruction[1], id_limit, instruction[3]
            id_limit += 1
            put_words(out, none, 5)
        elif instruction[0] == none[0] and instruction[4] == none[4] and is_debug_info(stream, instruction):
            none[2], none[3] = instruction[2], instruction[3]
        put_words(out, instruction, length_of(instruction))
        if word:
            out.words[out.count - length_of(instruction) + word] = none[2]
    return rebuild(stream, out, id_limit)


cdef uint32_t stale_operand(const Stream* stream, uint32_t index) noexcept nogil:
    """The word of a debug-info instruction that names something undefined, or 0."""
    cdef const uint32_t* instruction = instruction_at(stream, index)
    cdef uint32_t word
    if is_extended(opcode_of(instruction)) and outlives_its_subject(instruction[4]):
        for word in range(5, length_of(instruction)):
            if stream.mask[stream.offsets[index] + word] and stream.definitions[instruction[word]] == 0:
                return word if is_debug_info(stream, instruction) else 0
    return 0


cdef bint is_debug_info(const Stream* stream, const uint32_t* extended) noexcept nogil:
    cdef const uint32_t* imported = definition_of(stream, extended[3], OpExtInstImport)
    return imported != NULL and is_debug_info_set(string_of(imported, 2))
