# Vulkan's rules for the offsets and strides of types in buffers.
#
# The rule files say which types are laid out, and by which rules. One sweep from the last type to the first hands that
# down to their parts, so a type is checked once for each set of rules however often it is used.

from libc.stdlib cimport qsort
from libc.stdint cimport uint32_t, uint64_t, uint8_t

from spvfast._native.analysis.block_layout cimport (
    Extent, LayoutRules, Layouts, MemberLayout, RELAXED_VECTORS, SCALAR_LAYOUT, WHOLE_COLUMNS, array_stride, extent_of,
    innermost_type, member_layout, read_layouts_by,
)
from spvfast._native.analysis.decorations cimport WHOLE
from spvfast._native.analysis.types cimport earlier_type, is_a, is_array, is_vector, member_count
from spvfast._native.base.buffer cimport WordBuffer, buffer_in, reuse
from spvfast._native.base.hints cimport RarelyCalled
from spvfast._native.base.scratch cimport zeroed_bytes
from spvfast._native.binary.stream cimport definition, instruction_at, place_of
from spvfast._native.grammar cimport enums as spv
from spvfast._native.validate.questions cimport ask_decorated, ask_known, ask_parameter, ask_value
from spvfast._native.validate.settings cimport (
    BUFFER_DESCRIPTOR, DESCRIPTOR_KINDS, IMAGE_DESCRIPTOR, RELAX_BLOCK_LAYOUT, SAMPLER_DESCRIPTOR, TENSOR_DESCRIPTOR,
)
from spvfast._native.validate.state cimport (
    Form, IS_BROKEN, Validator, add_finding, fail, form_at, has_option, spend, turn_to,
)


cdef struct _Member:
    uint64_t offset
    uint64_t end        # Where the next may start.
    uint32_t number
    uint32_t is_unsized


cdef inline int check_block_layouts(Validator* v) except -1 nogil:
    cdef WordBuffer members = buffer_in(v.scratch)
    cdef Layouts layouts
    cdef const uint32_t* type
    cdef const Form* form
    cdef uint32_t number, conventions = WHOLE_COLUMNS | (RELAXED_VECTORS if has_option(v, RELAX_BLOCK_LAYOUT) else 0)
    cdef int rules
    layouts.stream = NULL
    for number in reversed(range(1, v.form_count)):
        form = v.forms + number
        for rules in range(3 if form.phases[0] | form.phases[1] | form.phases[2] else 0):
            if form.phases[rules] == 0 or v.facts[form.id].flags & IS_BROKEN:
                continue
            if layouts.stream == NULL:
                read_layouts_by(conventions, _laid_out_types(v), &v.decorations, v.globals_stop, &layouts, v.scratch)
            type = turn_to(v, place_of(v.stream, form.id) - 1)
            if is_array(type) and _check_array(v, &layouts, type, <LayoutRules>rules):
                v.facts[form.id].flags |= IS_BROKEN
            if is_a(type, spv.OpTypeStruct) and _check_struct(v, &layouts, type, <LayoutRules>rules, &members):
                v.facts[form.id].flags |= IS_BROKEN
    return 0


# Per global instruction: whether it is a type that is laid out, or a part of one.
cdef inline const uint8_t* _laid_out_types(Validator* v) except NULL nogil:
    cdef uint8_t* wanted = zeroed_bytes(v.scratch, v.globals_stop)
    cdef const uint32_t* type
    cdef const Form* form
    cdef uint32_t number, index, part
    for number in reversed(range(1, v.form_count)):
        form = v.forms + number
        index = place_of(v.stream, form.id) - 1
        wanted[index] |= (form.phases[0] | form.phases[1] | form.phases[2]) != 0
        type = instruction_at(v.stream, index)
        for part in range((member_count(type) + is_array(type)) * wanted[index]):
            index = place_of(v.stream, type[2 + part]) - 1U
            if index < v.globals_stop:
                wanted[index] = True
    return wanted


cdef inline uint32_t _shifted(uint32_t phases, uint64_t offset) noexcept nogil:
    phases <<= offset % 16
    return (phases | phases >> 16) & 0xFFFF


cdef inline Extent _extent(
    const Validator* v, const Layouts* layouts, uint32_t type, const MemberLayout* member
) noexcept nogil:
    cdef Extent extent = extent_of(layouts, type, member)
    cdef int rules, kind = _descriptor_kind(form_at(v, innermost_type(layouts, type)).opcode)
    if kind != DESCRIPTOR_KINDS:  # `extent_of` has counted it as one byte.
        extent.size += <uint64_t>v.settings.descriptor_sizes[kind] - 1 if extent.size else 0
        for rules in range(3):
            extent.alignments[rules] = v.settings.descriptor_alignments[kind] or 1U
    return extent


cdef inline int _descriptor_kind(uint32_t opcode) noexcept nogil:
    if opcode in (spv.OpTypeBufferEXT, spv.OpTypeAccelerationStructureKHR):
        return BUFFER_DESCRIPTOR
    if opcode in (spv.OpTypeImage, spv.OpTypeSampledImage):
        return IMAGE_DESCRIPTOR
    if opcode == spv.OpTypeSampler:
        return SAMPLER_DESCRIPTOR
    return TENSOR_DESCRIPTOR if opcode == spv.OpTypeTensorARM else DESCRIPTOR_KINDS


cdef inline int _check_array(
    Validator* v, const Layouts* layouts, const uint32_t* type, LayoutRules rules
) except -1 nogil:
    cdef const Form* form = form_at(v, type[1])
    cdef MemberLayout plain = MemberLayout(0, 0, 0, False, False, False)
    cdef uint64_t element, stride = array_stride(layouts, type[1])
    cdef uint32_t given_by = <uint32_t>ask_parameter(v, type[1], WHOLE, spv.Decoration_ArrayStrideIdEXT)
    stride = ask_value(v, given_by) if given_by else stride
    for element in range(min(form.count or 1U, 16U)):
        form_at(v, type[2]).phases[<int>rules] |= _shifted(form.phases[<int>rules], element * stride)
    if given_by and not ask_known(v, given_by):
        return 0
    if not given_by and not ask_decorated(v, type[1], WHOLE, spv.Decoration_ArrayStride):
        return fail(v, "missing-layout: an array in a buffer needs an ArrayStride", 0, 0, 0)
    if form_at(v, innermost_type(layouts, type[1])).opcode == spv.OpTypeMatrix:
        return 0  # The member that holds it knows how its matrices lie.
    return _check_stride(v, layouts, type, stride, &plain, rules)


cdef inline int _check_stride(
    Validator* v, const Layouts* layouts, const uint32_t* type, uint64_t stride, const MemberLayout* member,
    LayoutRules rules,
) except -1 nogil:
    cdef uint32_t alignment = _extent(v, layouts, type[1], member).alignments[<int>rules]
    cdef uint64_t size = _extent(v, layouts, type[2], member).size
    if stride == 0 or stride < size:
        return fail(v, "array-stride: {0:id} has the stride {1}, but an element takes {2} bytes", type[1], stride, size)
    if stride % alignment:
        return _misaligned(v, "array-stride: the stride of {0:id} is {1}, but {3:layout} a multiple of {2}",
                           type[1], stride, alignment, rules)
    return 0


cdef inline RarelyCalled _misaligned(
    Validator* v, const char* text, uint64_t subject, uint64_t found, uint64_t alignment, LayoutRules rules
) except -1 nogil:
    cdef uint64_t[4] arguments = [subject, found, alignment, <uint64_t>rules]
    return add_finding(v, text, arguments, 4)


cdef inline int _check_struct(
    Validator* v, const Layouts* layouts, const uint32_t* type, LayoutRules rules, WordBuffer* room
) except -1 nogil:
    cdef _Member* members = <_Member*>reuse(room, member_count(type) * (sizeof(_Member) // 4))
    cdef MemberLayout layout
    cdef uint32_t number, given_by, count = 0
    cdef bint is_sorted = True
    for number in range(member_count(type)):
        layout = member_layout(layouts, type, number)
        given_by = <uint32_t>ask_parameter(v, type[1], number, spv.Decoration_OffsetIdEXT)
        if given_by and not ask_known(v, given_by):
            continue
        if given_by:
            layout.offset = <uint32_t>ask_value(v, given_by)
        elif not layout.has_offset:
            return fail(v, "missing-layout: member {0} needs an Offset, since it is in a buffer", number, 0, 0)
        if _check_member(v, layouts, number, &layout, rules, members + count):
            return 1
        is_sorted &= count == 0 or members[count - 1].offset <= layout.offset
        count += 1
    if not is_sorted:
        qsort(members, count, sizeof(_Member), _by_offset)
    for number in range(1, count):
        if members[number - 1].is_unsized:
            return fail(
                v, "member-overlap OpTypeRuntimeArray-04680: member {0} lies behind the runtime array in member {1}",
                members[number].number, members[number - 1].number, 0,
            )
        if members[number].offset < members[number - 1].end:
            return fail(
                v, "member-overlap: member {0} has offset {1}, but the one before it, with any padding, ends at {2}",
                members[number].number, members[number].offset, members[number - 1].end,
            )
    return 0


cdef inline int _by_offset(const void* first, const void* second) noexcept nogil:
    cdef const _Member* a = <const _Member*>first
    cdef const _Member* b = <const _Member*>second
    if a.offset != b.offset:
        return -1 if a.offset < b.offset else 1
    return -1 if a.number < b.number else 1


cdef inline int _check_member(
    Validator* v, const Layouts* layouts, uint32_t number, const MemberLayout* layout, LayoutRules rules, _Member* out
) except -1 nogil:
    cdef Form* form = form_at(v, layout.type)
    cdef Extent extent = _extent(v, layouts, layout.type, layout)
    cdef uint32_t alignment = extent.alignments[<int>rules]
    cdef uint32_t phases = _shifted(form_at(v, v.result).phases[<int>rules], layout.offset)
    cdef bint is_relaxed = (
        rules != SCALAR_LAYOUT and has_option(v, RELAX_BLOCK_LAYOUT) and is_vector(definition(v.stream, layout.type))
    )
    form.phases[<int>rules] |= phases
    if form_at(v, innermost_type(layouts, layout.type)).opcode == spv.OpTypeMatrix:
        if _check_matrices(v, layouts, number, layout, rules):
            return 1
    alignment = extent.alignments[<int>SCALAR_LAYOUT] if is_relaxed else alignment
    if layout.offset % alignment:
        return _misaligned(v, "member-offset: member {0} has offset {1}, but {3:layout} a multiple of {2}",
                           number, layout.offset, alignment, rules)
    if is_relaxed and phases >> (17 - extent.size if extent.size <= 16 else 1):
        return fail(
            v, "member-offset: the vector in member {0}, at offset {1}, straddles a boundary of 16 bytes; only "
            "scalar_block_layout allows that", number, layout.offset, 0,
        )
    out[0] = _Member(layout.offset, layout.offset + extent.size, number, form.opcode == spv.OpTypeRuntimeArray)
    if rules != SCALAR_LAYOUT and form.opcode in (spv.OpTypeStruct, spv.OpTypeArray):
        out.end = (out.end + alignment - 1) // alignment * alignment
    return 0


cdef inline uint32_t _vector_size(const Validator* v, uint32_t matrix, const MemberLayout* layout) noexcept nogil:
    cdef const Form* form = form_at(v, matrix)
    return (form.count if layout.is_row_major else form_at(v, form.element).count) * (form.width // 8)


cdef inline int _check_matrices(
    Validator* v, const Layouts* layouts, uint32_t number, const MemberLayout* layout, LayoutRules rules
) except -1 nogil:
    cdef uint32_t stride, matrix = innermost_type(layouts, layout.type)
    cdef uint32_t alignment = extent_of(layouts, matrix, layout).alignments[<int>rules]
    cdef const uint32_t* type = definition(v.stream, layout.type)
    if layout.matrix_stride == 0:
        return fail(v, "missing-layout: the matrix in member {0} needs a MatrixStride above 0", number, 0, 0)
    if not layout.is_row_major and not ask_decorated(v, v.result, number, spv.Decoration_ColMajor):
        return fail(v, "missing-layout: the matrix in member {0} needs RowMajor or ColMajor", number, 0, 0)
    if layout.matrix_stride < _vector_size(v, matrix, layout):
        return fail(
            v, "matrix-stride: member {0} has the stride {1}, but a row or column takes {2} bytes", number,
            layout.matrix_stride, _vector_size(v, matrix, layout),
        )
    if layout.matrix_stride % alignment:
        return _misaligned(v, "matrix-stride: member {0} has the stride {1}, but {3:layout} a multiple of {2}",
                           number, layout.matrix_stride, alignment, rules)
    while is_array(type):
        spend(v, 4)
        stride = array_stride(layouts, type[1])
        if stride and _check_stride(v, layouts, type, stride, layout, rules):
            return 1
        type = earlier_type(v.stream, type, type[2])
    return 0
