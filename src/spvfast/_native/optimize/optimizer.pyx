"""The passes that work on `body/`. They share one extension, since each would otherwise compile most of it again."""

from cpython.long cimport PyLong_AsLongLongAndOverflow
from cpython.object cimport PyObject
from libc.stdint cimport UINT32_MAX, uint32_t, uint8_t
from libc.string cimport memset

from spvfast._native.analysis.decorations cimport comes_from_groups
from spvfast._native.analysis.features cimport Features, has_capability, read_features
from spvfast._native.analysis.functions cimport first_declaration
from spvfast._native.base.scratch cimport Scratch, allocate_words, allocate_zeroed, free_scratch, inner_scratch
from spvfast._native.base.workspace cimport Workspace, return_workspace, take_workspace
from spvfast._native.binary.encode cimport MAX_INSTRUCTION_WORDS
from spvfast._native.binary.rewrite cimport finish_by_compacting, index_ids, require_known_ids, write_words
from spvfast._native.binary.stream cimport Stream, instruction_at, result_of
from spvfast._native.body.declarations cimport index_declarations
from spvfast._native.body.load cimport load_procedure, open_body
from spvfast._native.body.nodes cimport Body
from spvfast._native.body.write cimport write_body
from spvfast._native.grammar cimport enums as spv
from spvfast._native.objects.module cimport ModuleBase, module_from, open_densely, public_module_class, stream_of
from spvfast._native.optimize.consequences cimport (
    FREEZES_ALL, FREEZES_GIVEN, Consequences, Freezing, check_declarations, evaluate_constants, open_consequences,
    take_ordinary_constants,
)
from spvfast._native.optimize.context cimport (
    ELIMINATE, INLINE, Optimiser, TRIM_MEMBERS, UNIFY_CONSTANTS, open_optimiser,
)
from spvfast._native.optimize.freeze cimport rewrite_constants
from spvfast._native.optimize.members cimport remove_dead_members
from spvfast._native.optimize.prune cimport find_affected_functions, prune_branches
from spvfast._native.optimize.requests cimport (
    FLOAT_REQUEST, INTEGER_REQUEST, OTHER_REQUEST, Request, Requests, add_setting, match_requests,
)
from spvfast._native.optimize.schedule cimport optimise_procedures
from spvfast._native.optimize.stencil cimport fill_stencil, suits_a_stencil
from spvfast._native.passes.chain cimport NativePass
from spvfast._native.passes.liveness_state cimport EVERYTHING, FUNCTIONS, ONLY_OUTPUTS, Policy
from spvfast._native.passes.simple cimport remove_dead
from spvfast._native.validate.validator cimport Validate, has_error

from spvfast._validation.settings import SWITCHES


cdef enum:
    # Vulkan's and spirv-val's limit. New ids may pass it in a module that was close to it.
    HIGHEST_ID = 4194302


cdef uint8_t[2 * MAX_INSTRUCTION_WORDS] id_marks
memset(id_marks, 1, MAX_INSTRUCTION_WORDS)

# Specialize is not told where a module will run. These are for a kernel and for a shader, and allow all that they can.
LENIENCE = dict.fromkeys(set(SWITCHES) - {"skip_block_layout"}, True)
cdef Validate kernel_check = Validate("spv1.6", **LENIENCE), shader_check = Validate("vulkan1.4", **LENIENCE)


cdef class OptimizeBase(NativePass):
    """The native part of `Optimize`."""

    cdef Policy policy
    cdef uint32_t stages
    cdef bint wants_size

    def _configure(self, stages, wants_size, keep_interface, keep_bindings, keep_spec_constants):
        keep_interface = ONLY_OUTPUTS if keep_interface == "outputs" else keep_interface
        self.stages, self.wants_size = stages, wants_size
        self.policy = Policy(0, False, keep_interface, keep_bindings, keep_spec_constants, NULL)
        if self.stages & ELIMINATE:
            self.policy.removable = EVERYTHING
        elif self.stages & INLINE:
            self.policy.removable, self.policy.keep_listed = FUNCTIONS, True

    cdef int run(self, Stream* stream, Scratch* scratch) except -1 nogil:
        cdef Body body
        cdef Optimiser optimiser
        require_known_ids(stream, "Optimize")
        open_body(&body, stream, id_marks, scratch)
        open_optimiser(&optimiser, &body, self.stages, self.wants_size)
        if self.stages & UNIFY_CONSTANTS:
            index_declarations(&body, True)
        optimise_procedures(&optimiser)
        write_body(&body, stream)
        free_scratch(scratch)
        if self.stages & TRIM_MEMBERS:
            remove_dead_members(stream, scratch)
        if stream.words[3] <= HIGHEST_ID:
            return remove_dead(stream, &self.policy, True, scratch) if self.policy.removable else 0
        if self.policy.removable:
            remove_dead(stream, &self.policy, False, scratch)
        return finish_by_compacting(stream)


cdef class RoundTrip(NativePass):
    """Load every function into `body/` and write it back. It exists for the tests and the fuzzer."""

    def __init__(self):
        super().__init__()

    cdef int run(self, Stream* stream, Scratch* scratch) except -1 nogil:
        cdef Body body
        cdef uint32_t number
        require_known_ids(stream, "RoundTrip")
        open_body(&body, stream, id_marks, scratch)
        for number in range(body.functions.count):
            load_procedure(&body, &body.procedures[number])
        return write_body(&body, stream)


cdef class SpecializeBase(NativePass):
    """The native part of `Specialize`."""

    cdef Requests requests
    cdef readonly dict _values
    cdef list names     # It keeps the requests' names alive.
    cdef Scratch memory
    cdef Freezing freezing
    cdef bint leaves_branches   # The optimiser comes next, and decides them in any case.
    cdef ModuleBase stencil     # Or None. It is indexed, and this pass sees no other module than its original.

    def __dealloc__(self):
        free_scratch(&self.memory)

    @classmethod
    def _for_variant(cls, values, bint leaves_branches, ModuleBase stencil):
        """As ``cls(values, "all")``, but without a repr or a pickle. Those would add a tenth to a small variant."""
        cdef SpecializeBase made = cls.__new__(cls)
        made._configure(values, FREEZES_ALL, False)
        made.leaves_branches, made.stencil = leaves_branches, stencil
        return made

    @classmethod
    def _stencil_of(cls, ModuleBase module not None):
        """See stencil.pxd. None if the module does not suit one."""
        cdef SpecializeBase defaults = cls._for_variant({}, True, None)
        cdef Workspace* workspace = take_workspace()
        cdef Consequences found
        cdef Stream stream
        try:
            open_densely(&stream, module, workspace)
            defaults.find_consequences(&found, &stream, inner_scratch(&workspace.scratch))
            if stream.may_be_opaque or not suits_a_stencil(&found) or not rewrite_constants(&found):
                return None
            stencil = module_from(type(module), &stream)
        finally:
            return_workspace(workspace)
        stream_of(stencil)
        return stencil

    @property
    def _ignore_missing(self):
        return self.requests.ignores_missing

    cpdef _configure(self, values, int freezing, bint ignores_missing):
        if self.names is not None:
            raise TypeError("a pass cannot be given new options")
        self._values = (<dict>values).copy() if type(values) is dict else None
        if self._values is None or not has_plain_keys(self._values):
            self._values = self._with_plain_keys(values)
        self.names, self.freezing, self.requests.ignores_missing = [], <Freezing>freezing, ignores_missing
        self.requests.items = <Request*>allocate_zeroed(&self.memory, sizeof(Request) * len(self._values))
        for key, value in self._values.items():
            self.add_request(&self.requests.items[self.requests.count], key, value)
            self.requests.count += 1

    cdef int add_request(self, Request* request, object key, object value) except -1:
        cdef int overflows = True
        if not isinstance(value, (int, float)) and getattr(value, "ndim", None) == 0:
            value = value.item()  # It is numpy's.
        if type(value) is int or type(value) is bool:
            request.integer = PyLong_AsLongLongAndOverflow(value, &overflows)
            request.number = <double>request.integer
        request.kind = OTHER_REQUEST if overflows else INTEGER_REQUEST
        if isinstance(value, float):
            request.kind, request.number = FLOAT_REQUEST, value
        if not isinstance(key, str):
            request.spec_id = key
            return 0
        # A name with a zero in it can match nothing, so the zero is written in a form that no module's name has.
        self.names.append(key.encode("utf-8", "surrogatepass").replace(b"\0", b"\xc0\x80"))
        request.name, self.requests.has_names = <bytes>self.names[len(self.names) - 1], True
        return 0

    cdef int run(self, Stream* stream, Scratch* scratch) except -1 nogil:
        cdef Scratch* work = inner_scratch(scratch)
        cdef uint32_t word_count = stream.word_count
        cdef uint32_t* before = NULL
        cdef Consequences found
        cdef uint8_t* affected
        self.find_consequences(&found, stream, work)
        if not found.settings.count and not (self.freezing and (found.leaves.count or found.has_expressions)):
            return 0
        if self.stencil is not None and fill_stencil(&found, &self.stencil.held):
            return 0
        check_declarations(&found)
        find_affected_functions(&found, self.freezing and not self.leaves_branches, &affected)
        if self.freezing and found.may_break_rules:
            before = allocate_words(scratch, word_count)
            write_words(stream, before)
        if affected != NULL and (self.freezing or not stream.may_be_opaque):
            self.prune(&found, affected)
        if self.freezing and comes_from_groups(&found.decorations, spv.Decoration_SpecId):
            flatten_decorations(stream, work)
            self.find_consequences(&found, stream, work)
        rewrite_constants(&found)
        free_scratch(work)
        return self.check_result(stream, before, word_count, work) if before else 0

    cdef int prune(self, Consequences* found, const uint8_t* affected) except -1 nogil:
        cdef Body body
        require_known_ids(found.stream, "Specialize")
        open_body(&body, found.stream, id_marks, found.scratch)
        if prune_branches(found, &body, affected) and self.freezing:
            write_body(&body, found.stream)
            self.find_consequences(found, found.stream, found.scratch)
        return 0

    cdef int check_result(self, Stream* stream, const uint32_t* before, size_t count, Scratch* scratch) except -1 nogil:
        """Some rules hold only for ordinary constants, so the validator may find now what it could not before."""
        cdef Features features
        read_features(stream, first_declaration(stream), &features)
        cdef bint is_shader = has_capability(&features, spv.Capability_Shader)
        if has_error(stream, &shader_check.settings if is_shader else &kernel_check.settings, scratch):
            self.compare_findings(stream, before, count, is_shader)
        return 0

    cdef int compare_findings(
        self, Stream* stream, const uint32_t* before, size_t count, bint is_shader
    ) except -1 with gil:
        options = (shader_check if is_shader else kernel_check).options
        self._compare_findings((<const char*>before)[:4 * count], module_from(public_module_class(), stream), options)
        return 0

    cdef int find_consequences(self, Consequences* found, Stream* stream, Scratch* scratch) except -1 nogil:
        free_scratch(scratch)
        open_consequences(found, stream, <PyObject*>self, self.freezing, self.requests.has_names, scratch)
        if not match_requests(&self.requests, &found.decorations, &found.leaves, &found.settings):
            self.match_in_python(found)
        return evaluate_constants(found)

    cdef int match_in_python(self, Consequences* found) except -1 with gil:
        found.settings.count = 0
        for index, bits in self._encode(module_from(public_module_class(), found.stream)):
            add_setting(&found.settings, result_of(instruction_at(found.stream, index)), bits)
        return 0


cdef bint has_plain_keys(dict values) except -1:
    """Whether each is a name, or Python's own integer that fits a word."""
    cdef int overflows = False
    for key in values:
        if not isinstance(key, str):
            if type(key) is not int or not 0 <= PyLong_AsLongLongAndOverflow(key, &overflows) <= UINT32_MAX:
                return False
    return True


cdef int flatten_decorations(Stream* stream, Scratch* scratch) except -1 with gil:
    from spvfast.passes import FlattenDecorations
    cdef NativePass flatten = FlattenDecorations()
    flatten.run(stream, scratch)
    return index_ids(stream)


cdef class DropConstantBranchesBase(NativePass):
    """The native part of `DropConstantBranches`."""

    cdef int run(self, Stream* stream, Scratch* scratch) except -1 nogil:
        cdef Consequences found
        cdef uint8_t* affected
        cdef Body body
        open_consequences(&found, stream, NULL, FREEZES_GIVEN, False, scratch)
        take_ordinary_constants(&found)
        find_affected_functions(&found, True, &affected)
        if affected == NULL:
            return 0
        require_known_ids(stream, "DropConstantBranches")
        open_body(&body, stream, id_marks, scratch)
        return write_body(&body, stream) if prune_branches(&found, &body, affected) else 0
