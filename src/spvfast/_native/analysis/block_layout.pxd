# The sizes and alignments of types in memory that is laid out explicitly, by Vulkan's three sets of rules.
#
# Offsets and strides are those that the module states. A missing one counts as 0.

from libc.stdint cimport UINT32_MAX, uint32_t, uint64_t, uint8_t

from spvfast._native.analysis.decorations cimport (
    DecorationWalk, Decorations, WHOLE, find_subject, next_decoration, number_of, walk_decorations,
)
from spvfast._native.analysis.types cimport (
    component_count, component_type, is_a, is_array, is_pointer, is_vector, member_count, read_integer,
)
from spvfast._native.base.buffer cimport WordBuffer, buffer_in, put_words
from spvfast._native.base.scratch cimport Scratch
from spvfast._native.base.table cimport Table, open_table, set_word, word_value
from spvfast._native.binary.stream cimport Stream, definition, instruction_at, opcode_of
from spvfast._native.grammar cimport enums as spv


cdef enum LayoutRules:
    SCALAR_LAYOUT
    BASE_LAYOUT         # Known as std430.
    EXTENDED_LAYOUT     # Known as std140.


cdef enum:
    # Sizes stop growing here, so sums of a few cannot overflow.
    SIZE_CEILING_BITS = 60


cdef struct Extent:
    uint64_t size           # Up to the last byte that holds anything. An array of unknown length has one element.
    uint32_t[3] alignments  # By LayoutRules.
    bint is_unsized         # It ends in a runtime array, which adds nothing to `size`.


# How a struct says that a member is laid out. It holds for the matrices within arrays too.
cdef struct MemberLayout:
    uint32_t type
    uint32_t offset
    uint32_t matrix_stride
    bint has_offset
    bint has_matrix_stride
    bint is_row_major


# What is kept about an array or a struct.
cdef struct _Summary:
    Extent extent           # An array's `size` leaves out its last innermost element, which depends on the member.
    uint32_t innermost      # For an array: the type that it holds once all arrays are taken away.


cdef struct Layouts:
    const Stream* stream
    const Decorations* decorations
    uint32_t pointer_size
    uint32_t conventions
    Table numbers           # From a type's id to 1 + the number of its summary.
    WordBuffer summaries


# Where validators measure otherwise than by the last byte and the base alignment.
cdef enum:
    WHOLE_COLUMNS = 1       # A column-major matrix takes its stride for the last column too.
    RELAXED_VECTORS = 2     # A vector asks no more alignment of the struct that holds it than its components do.


# Read the types among the instructions before the index `stop`. Lengths come from ordinary constants alone.
cdef inline int read_layouts(
    const Decorations* decorations, uint32_t stop, Layouts* layouts, Scratch* scratch
) except -1 nogil:
    return read_layouts_by(0, NULL, decorations, stop, layouts, scratch)


# Unless `wanted` is NULL, only the instructions that it marks are read. It must mark their parts too.
cdef inline int read_layouts_by(
    uint32_t conventions, const uint8_t* wanted, const Decorations* decorations, uint32_t stop, Layouts* layouts,
    Scratch* scratch,
) except -1 nogil:
    cdef const Stream* stream = decorations.stream
    cdef const uint32_t* type
    cdef _Summary summary
    cdef uint32_t index
    layouts.stream, layouts.decorations, layouts.summaries = stream, decorations, buffer_in(scratch)
    layouts.pointer_size, layouts.conventions = 8, conventions
    open_table(&layouts.numbers, 16, scratch)
    for index in range(stop):
        type = instruction_at(stream, index)
        if opcode_of(type) == spv.OpMemoryModel and type[1] == spv.AddressingModel_Physical32:
            layouts.pointer_size = 4
        elif (wanted == NULL or wanted[index]) and (is_array(type) or is_a(type, spv.OpTypeStruct)):
            summary = _summarise_array(layouts, type) if is_array(type) else _summarise_struct(layouts, type)
            put_words(&layouts.summaries, <const uint32_t*>&summary, sizeof(_Summary) // 4)
            set_word(&layouts.numbers, type[1], <uint32_t>(layouts.summaries.count // (sizeof(_Summary) // 4)))
    return 0


# `member` must be below the struct's `member_count`.
cdef inline MemberLayout member_layout(const Layouts* layouts, const uint32_t* type, uint32_t member) noexcept nogil:
    cdef MemberLayout layout = MemberLayout(type[2 + member], 0, 0, False, False, False)
    cdef DecorationWalk walk = walk_decorations(layouts.decorations, find_subject(layouts.decorations, type[1], member))
    while next_decoration(&walk):
        if walk.kind == spv.Decoration_Offset:
            layout.offset, layout.has_offset = walk.parameters[0], True
        elif walk.kind == spv.Decoration_MatrixStride:
            layout.matrix_stride, layout.has_matrix_stride = walk.parameters[0], True
        layout.is_row_major |= walk.kind == spv.Decoration_RowMajor
    return layout


cdef inline uint32_t array_stride(const Layouts* layouts, uint32_t type) noexcept nogil:
    return number_of(layouts.decorations, find_subject(layouts.decorations, type, WHOLE), spv.Decoration_ArrayStride, 0)


# The type that an array holds once all arrays are taken away; any other type as it is. It takes constant time.
cdef inline uint32_t innermost_type(const Layouts* layouts, uint32_t type) noexcept nogil:
    cdef const _Summary* summary = _summary_of(layouts, type)
    return summary.innermost if summary else type


# `member` tells how any matrices in the type lie. It takes constant time.
cdef inline Extent extent_of(const Layouts* layouts, uint32_t type, const MemberLayout* member) noexcept nogil:
    cdef const _Summary* summary = _summary_of(layouts, type)
    cdef Extent extent = _extent_without_arrays(layouts, innermost_type(layouts, type), member)
    if summary != NULL and summary.innermost != type:
        extent.size = 0 if summary.extent.is_unsized else _capped(extent.size + summary.extent.size)
        extent.is_unsized |= summary.extent.is_unsized
        extent.alignments[<int>EXTENDED_LAYOUT] = _round_up(extent.alignments[<int>EXTENDED_LAYOUT], 16)
    return extent


cdef inline const _Summary* _summary_of(const Layouts* layouts, uint32_t type) noexcept nogil:
    cdef uint32_t number = word_value(&layouts.numbers, type)
    return <const _Summary*>layouts.summaries.words + (number - 1) if number else NULL


cdef inline uint64_t _capped(uint64_t size) noexcept nogil:
    return min(size, <uint64_t>1 << SIZE_CEILING_BITS)


cdef inline uint32_t _round_up(uint32_t number, uint32_t step) noexcept nogil:
    return (number + step - 1) // step * step


cdef inline Extent _vector_extent(uint32_t component_size, uint32_t count) noexcept nogil:
    cdef Extent extent
    extent.size, extent.is_unsized = <uint64_t>component_size * count, False
    extent.alignments[<int>SCALAR_LAYOUT] = component_size
    extent.alignments[<int>BASE_LAYOUT] = component_size * (4 if count > 2 else max(count, 1U))
    extent.alignments[<int>EXTENDED_LAYOUT] = extent.alignments[<int>BASE_LAYOUT]
    return extent


cdef inline uint32_t _scalar_size(const Layouts* layouts, const uint32_t* type) noexcept nogil:
    if is_pointer(type):
        return layouts.pointer_size
    return max(min(type[2], 1024U) // 8, 1U) if is_a(type, spv.OpTypeInt) or is_a(type, spv.OpTypeFloat) else 1


cdef inline Extent _extent_without_arrays(
    const Layouts* layouts, uint32_t type_id, const MemberLayout* member
) noexcept nogil:
    cdef const Stream* stream = layouts.stream
    cdef const uint32_t* type = definition(stream, type_id)
    cdef const _Summary* summary = _summary_of(layouts, type_id)
    cdef uint64_t count = component_count(type)
    if summary != NULL:
        return summary.extent
    if is_a(type, spv.OpTypeMatrix):
        return _matrix_extent(layouts, type, member)
    if is_a(type, spv.OpTypeVectorIdEXT) and not read_integer(stream, type[3], &count):
        count = 1
    if is_a(type, spv.OpTypeVector) or is_a(type, spv.OpTypeVectorIdEXT):
        type = definition(stream, type[2])
    return _vector_extent(_scalar_size(layouts, type), <uint32_t>count)


cdef inline Extent _matrix_extent(
    const Layouts* layouts, const uint32_t* type, const MemberLayout* member
) noexcept nogil:
    cdef const uint32_t* column = definition(layouts.stream, type[2])
    cdef uint32_t vectors = type[3], length = component_count(column)
    if member.is_row_major:
        vectors, length = length, vectors
    cdef Extent extent = _vector_extent(_scalar_size(layouts, component_type(layouts.stream, column)), length)
    if layouts.conventions & WHOLE_COLUMNS and not member.is_row_major:
        extent.size = max(extent.size, <uint64_t>member.matrix_stride)
    extent.size = _capped(extent.size + _capped(<uint64_t>(max(vectors, 1U) - 1) * member.matrix_stride))
    extent.alignments[<int>EXTENDED_LAYOUT] = _round_up(extent.alignments[<int>EXTENDED_LAYOUT], 16)
    return extent


cdef inline _Summary _summarise_array(const Layouts* layouts, const uint32_t* type) noexcept nogil:
    cdef const _Summary* inner = _summary_of(layouts, type[2])
    cdef _Summary summary = _Summary(_vector_extent(1, 0), innermost_type(layouts, type[2]))
    cdef uint64_t length = 1
    if inner != NULL and inner.innermost != type[2]:
        summary.extent = inner.extent
    if opcode_of(type) == spv.OpTypeRuntimeArray:
        summary.extent.is_unsized = True
    elif read_integer(layouts.stream, type[3], &length) and length:
        summary.extent.size += _capped(min(length - 1, <uint64_t>UINT32_MAX) * array_stride(layouts, type[1]))
        summary.extent.size = _capped(summary.extent.size)
    return summary


cdef inline _Summary _summarise_struct(const Layouts* layouts, const uint32_t* type) noexcept nogil:
    cdef Extent part, extent = _vector_extent(1, 0)
    cdef MemberLayout layout
    cdef uint32_t member
    cdef bint is_relaxed
    cdef int rules
    for member in range(member_count(type)):
        layout = member_layout(layouts, type, member)
        part = extent_of(layouts, layout.type, &layout)
        extent.size = _capped(max(extent.size, layout.offset + part.size))
        extent.is_unsized |= part.is_unsized
        is_relaxed = layouts.conventions & RELAXED_VECTORS and is_vector(definition(layouts.stream, layout.type))
        for rules in range(3):
            extent.alignments[rules] = max(extent.alignments[rules], part.alignments[0 if is_relaxed else rules])
    extent.alignments[<int>EXTENDED_LAYOUT] = _round_up(extent.alignments[<int>EXTENDED_LAYOUT], 16)
    return _Summary(extent, type[1])
