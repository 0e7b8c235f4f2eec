"""The classes of the simple passes. Each checks its options, and leaves the work to a .pxd file of this folder."""

from cpython.bytes cimport PyBytes_AS_STRING
from libc.stdint cimport uint32_t
from libc.string cimport strcmp

from spvfast._native.base.scratch cimport Scratch, allocate_words, free_scratch
from spvfast._native.base.table cimport Table, open_table, set_word, word_value
from spvfast._native.binary.lists cimport GROUPS, INTERFACES, prune_lists
from spvfast._native.binary.rewrite cimport (
    drop_instructions, finish_by_compacting, finish_by_dropping, index_ids, require_known_ids,
)
from spvfast._native.binary.stream cimport Stream, own_id
from spvfast._native.objects.operands cimport string_object
from spvfast._native.passes.canonical_ids cimport canonicalize_ids
from spvfast._native.passes.chain cimport NativePass
from spvfast._native.passes.deduplicate cimport NAMES_MATTER, Merging, find_duplicates, merge
from spvfast._native.passes.entry_points cimport find_entry_points, list_entry_points, write_renamed
from spvfast._native.passes.flatten cimport flatten_decorations
from spvfast._native.passes.liveness cimport find_live
from spvfast._native.passes.liveness_state cimport (
    COMPUTATIONS, CONSTANTS, EVERYTHING, FUNCTIONS, VARIABLES, Policy, Verdict,
)
from spvfast._native.passes.remap cimport remap_ids
from spvfast._native.passes.stale_debug_info cimport mend_debug_info
from spvfast._native.passes.strip cimport strip_debug, strip_non_semantic

from spvfast.errors import ValidationError


KINDS = {"functions": FUNCTIONS, "variables": VARIABLES, "constants": CONSTANTS}


cdef class StripDebug(NativePass):
    """Remove names, source text, line numbers and the debug-info instruction sets. Debug printf stays.

    With `keep_names`, the names that reflection reports stay too: those of resources, inputs and outputs, of their
    structs and members, of specialization constants and of kernel arguments.
    """

    cdef bint keep_names

    def __init__(self, *, keep_names=False):
        self.keep_names = keep_names
        super().__init__(keep_names=self.keep_names)

    cdef int prepare(self, Stream* stream) except -1 nogil:
        return 0  # Most modules can be stripped by their opcodes alone.

    cdef int run(self, Stream* stream, Scratch* scratch) except -1 nogil:
        return strip_debug(stream, self.keep_names, scratch)


cdef class StripNonSemantic(NativePass):
    """Remove the ``NonSemantic.*`` instruction sets, debug printf among them, and HLSL's reflection decorations.

    Their strings are debug instructions, so they are left to `StripDebug` unless that has been applied already.
    """

    def __init__(self):
        super().__init__()

    cdef int run(self, Stream* stream, Scratch* scratch) except -1 nogil:
        return strip_non_semantic(stream, scratch)


cdef class CompactIds(NativePass):
    """Number the ids 1, 2, 3, ... in order of first appearance, and make the header's bound exact."""

    def __init__(self):
        super().__init__()

    cdef int prepare(self, Stream* stream) except -1 nogil:
        return index_ids(stream) if stream.may_be_opaque else 0  # The marks are enough.

    cdef int run(self, Stream* stream, Scratch* scratch) except -1 nogil:
        require_known_ids(stream, "CompactIds")
        return finish_by_compacting(stream)


cdef class CanonicalizeIds(NativePass):
    """Derive ids from content, so that related modules compress well together.

    The result does not depend on how the input was numbered, and applying the pass again changes nothing.
    """

    def __init__(self):
        super().__init__()

    cdef int run(self, Stream* stream, Scratch* scratch) except -1 nogil:
        require_known_ids(stream, "CanonicalizeIds")
        return canonicalize_ids(stream, scratch)


cdef class RemapIds(NativePass):
    """Give ids the numbers that `mapping` holds: a dict from old to new, or an array indexed by old id.

    Ids that it lacks keep their numbers. A mapping that would define an id twice is a ValidationError.
    """

    cdef bytes new_ids
    cdef const uint32_t* news
    cdef Scratch memory
    cdef Table entries      # From an old id to 1 + its place in `news`.

    def __init__(self, mapping):
        from spvfast.passes._id_mapping import snapshot_mapping
        cdef bytes old_ids
        cdef uint32_t entry
        copy, old_ids, self.new_ids = snapshot_mapping(mapping)
        self.news = <const uint32_t*>PyBytes_AS_STRING(self.new_ids)
        open_table(&self.entries, len(old_ids) // 4, &self.memory)
        for entry in range(len(old_ids) // 4):
            set_word(&self.entries, (<const uint32_t*>PyBytes_AS_STRING(old_ids))[entry], entry + 1)
        super().__init__(copy)

    def __dealloc__(self):
        free_scratch(&self.memory)

    cdef int run(self, Stream* stream, Scratch* scratch) except -1 nogil:
        require_known_ids(stream, "RemapIds")
        cdef uint32_t* numbers = allocate_words(scratch, stream.id_limit)
        cdef uint32_t id, entry
        for id in range(stream.id_limit):
            entry = word_value(&self.entries, own_id(stream, id)) if self.news else 0
            numbers[id] = self.news[entry - 1] if entry else own_id(stream, id)
        return remap_ids(stream, numbers, scratch)


cdef class EntryPointPass(NativePass):
    """A pass that works on one entry point, which is chosen by name and perhaps by stage."""

    cdef object wanted          # An EntryPointChoice; it owns the two strings.
    cdef const char* name
    cdef const char* new_name   # NULL to keep the name.
    cdef uint32_t stage
    cdef bint any_stage, ignore_missing

    cdef int choose(self, name, stage, rename, missing) except -1:
        from spvfast.passes._entry_point_choice import EntryPointChoice
        from spvfast.passes._options import ignores_missing
        self.wanted = EntryPointChoice(name, stage, rename)
        self.name = PyBytes_AS_STRING(self.wanted.name)
        self.new_name = NULL if rename is None else PyBytes_AS_STRING(self.wanted.new_name)
        self.any_stage = stage is None
        self.stage = self.wanted.stage or 0
        self.ignore_missing = ignores_missing(missing)
        return 0

    cdef int find(self, const Stream* stream, const uint32_t** found) except -1 nogil:
        """Set `found` to its OpEntryPoint and return 1, or return 0 if there is none and that is to be ignored."""
        cdef uint32_t matches = find_entry_points(stream, self.name, self.any_stage, self.stage, found)
        if matches == 1 or (matches == 0 and self.ignore_missing):
            return matches
        with gil:
            raise self.wanted.mismatch(matches, list_entry_points(stream))

    cdef int rename(self, Stream* stream) except -1 nogil:
        cdef const uint32_t* entry_point = NULL
        cdef const uint32_t* other = NULL
        if self.new_name == NULL or not self.find(stream, &entry_point) or strcmp(self.name, self.new_name) == 0:
            return 0
        if find_entry_points(stream, self.new_name, False, entry_point[1], &other):
            with gil:
                raise ValidationError(
                    f"the entry point {string_object(self.name)!r} cannot be named {string_object(self.new_name)!r}: "
                    "another of the same stage has that name"
                )
        return write_renamed(stream, entry_point, self.new_name)


cdef class RenameEntryPoint(EntryPointPass):
    """Give an entry point another name.

    `stage`, an `ExecutionModel` or its name, picks among entry points of the same name. A module that has no such
    entry point is a ValidationError, or with ``missing="ignore"`` stays as it is.
    """

    def __init__(self, name, new_name, stage=None, *, missing="error"):
        if new_name is None:
            raise TypeError("an entry point's name is a str, not None")
        self.choose(name, stage, new_name, missing)
        super().__init__(name, new_name, stage=self.wanted.stage, missing=missing)

    cdef int run(self, Stream* stream, Scratch* scratch) except -1 nogil:
        return self.rename(stream)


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


cdef class Deduplicate(NativePass):
    """Merge equal types, constants and imports, and remove repeated decorations, capabilities and extensions.

    Decorations are part of a type or constant. Names are not, and the first declaration's stay, unless `keep_names`
    is set: then declarations with different names or member names stay apart, so reflection reports the same.
    """

    cdef uint32_t options

    def __init__(self, *, keep_names=False):
        self.options = NAMES_MATTER if keep_names else 0
        super().__init__(keep_names=bool(keep_names))

    cdef int run(self, Stream* stream, Scratch* scratch) except -1 nogil:
        cdef Merging merging
        require_known_ids(stream, "Deduplicate")
        find_duplicates(stream, self.options, &merging, scratch)
        return merge(stream, &merging, scratch)


cdef class FlattenDecorations(NativePass):
    """Replace each decoration group by a copy of its decorations on each of its targets."""

    def __init__(self):
        super().__init__()

    cdef int run(self, Stream* stream, Scratch* scratch) except -1 nogil:
        flatten_decorations(stream, scratch)
        return 0
