# Simplify the instructions that take composites apart and put them together. Rules return as those of algebra.pxd do.

from libc.stdint cimport UINT32_MAX, int64_t, uint32_t
from libc.string cimport memcmp, memcpy, memset

from spvfast._native.analysis.types cimport component_count, element_of, is_scalar, part_of
from spvfast._native.base.scratch cimport allocate_words
from spvfast._native.binary.stream cimport length_of, opcode_of
from spvfast._native.body.declarations cimport (
    composite_constant, constant_part, part_count, read_index, undefined_value,
)
from spvfast._native.body.nodes cimport (
    Body, IS_FIXED, IS_OPAQUE, IS_STORAGE_ONLY, Node, ids_before, node_of, operand, reshape, size_of, type_node,
    type_words,
)
from spvfast._native.grammar cimport enums as spv
from spvfast._native.optimize.fold cimport MOST_LANES


cdef enum:
    _MOST_STEPS = 64    # How far a part is followed back. It keeps the time linear.
    _LONGEST_PATH = 16


# Where one component of a vector comes from. Both are NULL if it is undefined.
cdef struct Origin:
    Node* scalar    # A value that is the component, or NULL.
    Node* vector    # The earliest vector that has it, or NULL.
    uint32_t lane


cdef inline int64_t simplify_composite(Body* body, Node* node) except -1 nogil:
    if node.opcode in (spv.OpCopyObject, spv.OpCopyLogical):
        return node.words[3] if operand(body, node, 3).type == node.type else 0
    if node.opcode == spv.OpCompositeExtract:
        return _simplify_extract(body, node)
    if node.opcode in (spv.OpVectorExtractDynamic, spv.OpVectorInsertDynamic):
        return _fix_index(body, node)
    if node.opcode not in (spv.OpCompositeConstruct, spv.OpCompositeInsert, spv.OpVectorShuffle):
        return 0
    if type_node(body, node).opcode == spv.OpTypeVector:
        return _rebuild_vector(body, node)
    return _simplify_insert(body, node) if node.opcode == spv.OpCompositeInsert else _simplify_aggregate(body, node)


cdef inline int64_t _fix_index(Body* body, Node* node) except -1 nogil:
    cdef uint32_t last = size_of(node) - 1, index = read_index(body, operand(body, node, last))
    if index >= part_count(body, type_words(body, operand(body, node, 3))):
        return 0
    if node.opcode == spv.OpVectorInsertDynamic:
        node.words[3], node.words[4] = node.words[4], node.words[3]
    reshape(body, node, spv.OpCompositeExtract if last == 4 else spv.OpCompositeInsert, last - 2)
    node.words[last], node.marks = index, ids_before(body, last)
    return node.id


cdef inline bint _is_vector(const Body* body, const Node* value) noexcept nogil:
    return type_node(body, value).opcode == spv.OpTypeVector


cdef inline bint _is_constant_or_undefined(const Node* value) noexcept nogil:
    return value.flags & IS_FIXED or value.opcode == spv.OpUndef


cdef inline int _trace(Body* body, Node* vector, uint32_t lane, Origin* origin) except -1 nogil:
    cdef Node* scalar
    origin[0] = Origin(NULL, NULL, 0)
    for _ in range(<int>_MOST_STEPS):
        if vector.opcode == spv.OpUndef or lane == UINT32_MAX:
            origin[0] = Origin(NULL, NULL, 0)
            return 0
        scalar = constant_part(body, vector, lane) if vector.flags & IS_FIXED else _step_back(body, &vector, &lane)
        if scalar == body.nothing:
            break
        if scalar == NULL:
            continue
        if scalar.opcode == spv.OpUndef:
            origin[0] = Origin(NULL, NULL, 0)
            return 0
        origin.scalar = scalar
        if (
            scalar.opcode != spv.OpCompositeExtract or size_of(scalar) != 5
            or not _is_vector(body, operand(body, scalar, 3))
        ):
            return 0
        vector, lane = operand(body, scalar, 3), scalar.words[4]
    origin.vector, origin.lane = vector, lane
    return 0


# The scalar that the instruction puts in this lane; or NULL after moving on to an earlier vector; or else `nothing`.
cdef inline Node* _step_back(const Body* body, Node** vector, uint32_t* lane) noexcept nogil:
    cdef Node* node = vector[0]
    cdef Node* part
    cdef uint32_t word, width, left = lane[0]
    if node.opcode == spv.OpCompositeInsert and size_of(node) == 6:
        if node.words[5] == left:
            return operand(body, node, 3)
        vector[0] = operand(body, node, 4)
        return NULL
    if node.opcode == spv.OpVectorShuffle and left < size_of(node) - 5:
        left, width = node.words[5 + left], component_count(type_words(body, operand(body, node, 3)))
        vector[0] = operand(body, node, 3 if left < width else 4)
        lane[0] = left if left < width or left == UINT32_MAX else left - width
        return NULL
    for word in range(3, size_of(node) if node.opcode == spv.OpCompositeConstruct else 0):
        part = operand(body, node, word)
        width = component_count(type_words(body, part))
        if left < width and not _is_vector(body, part):
            return part if is_scalar(type_words(body, part)) else body.nothing
        if left < width:
            vector[0], lane[0] = part, left
            return NULL
        left -= width
    return body.nothing


# Make the vector in one step from where its components come from, so that the steps between fall out of use.
cdef inline int64_t _rebuild_vector(Body* body, Node* node) except -1 nogil:
    cdef uint32_t lane, count = component_count(type_words(body, node)), defined = 0, varying = 0, computed = 0
    cdef Origin[MOST_LANES] origins
    cdef uint32_t[5 + MOST_LANES] words
    if count > MOST_LANES or node_of(body, element_of(type_words(body, node))).opcode == spv.OpTypePointer:
        return 0
    for lane in range(count):
        _trace(body, node, lane, &origins[lane])
        if origins[lane].vector == node:
            return 0
        defined += origins[lane].vector != NULL or origins[lane].scalar != NULL
        varying += origins[lane].vector != NULL
        computed += (
            origins[lane].vector == NULL and origins[lane].scalar != NULL and not origins[lane].scalar.flags & IS_FIXED
        )
    if varying + computed == 0:
        return _constant_lanes(body, node.type, origins, count) if defined else undefined_value(body, node.type).id
    words[0] = _as_pieces(body, node, origins, count, False, words)
    if words[0] == 4 << 16 | spv.OpCompositeConstruct:
        return words[3] if node_of(body, words[3]).type == node.type else 0
    if not words[0] and not computed:
        words[0] = _as_shuffle(body, node, origins, count, words)
    if not words[0]:
        words[0] = _as_pieces(body, node, origins, count, True, words)
    return _take_words(body, node, words) if words[0] else 0


# A constant with the lanes that are constant. The others repeat one of those, which adds no new scalar.
cdef inline int64_t _constant_lanes(Body* body, uint32_t type, const Origin* origins, uint32_t count) except -1 nogil:
    cdef uint32_t[3 + MOST_LANES] words
    cdef uint32_t lane, filler = 0
    for lane in range(count):
        words[3 + lane] = (
            origins[lane].scalar.id if origins[lane].vector == NULL and origins[lane].scalar != NULL else 0
        )
        filler = filler or words[3 + lane]
    for lane in range(count):
        words[3 + lane] = words[3 + lane] or filler
    return composite_constant(body, type, words, count).id


# The first word of an OpCompositeConstruct whose operands are put in `words`, or 0 if some lane would need more.
cdef inline int64_t _as_pieces(
    Body* body, const Node* node, const Origin* origins, uint32_t count, bint takes_extracts, uint32_t* words
) except -1 nogil:
    cdef uint32_t run, lane = 0, size = 3
    cdef const Origin* origin
    while lane < count:
        origin, run = &origins[lane], _whole_vector_at(body, origins, lane, count)
        if run:
            words[size] = origin.vector.id
        elif origin.scalar != NULL and (takes_extracts or origin.vector == NULL):
            words[size] = origin.scalar.id
        elif origin.vector == NULL:
            words[size] = undefined_value(body, element_of(type_words(body, node))).id
        else:
            return 0
        lane, size = lane + max(run, 1U), size + 1
    return size << 16 | spv.OpCompositeConstruct


# The length of the vector that fills the lanes from this one on, in its own order; or 0.
cdef inline uint32_t _whole_vector_at(
    const Body* body, const Origin* origins, uint32_t start, uint32_t count
) noexcept nogil:
    cdef Node* vector = origins[start].vector
    cdef uint32_t i, width = component_count(type_words(body, vector)) if vector else 0
    cdef const Origin* origin
    if width < 2 or start + width > count:
        return 0
    for i in range(width):
        origin = &origins[start + i]
        if (origin.vector != vector or origin.lane != i) and (origin.vector != NULL or origin.scalar != NULL):
            return 0
    return width


# The same for an OpVectorShuffle, of which one operand may be a constant.
cdef inline int64_t _as_shuffle(
    Body* body, const Node* node, const Origin* origins, uint32_t count, uint32_t* words
) except -1 nogil:
    cdef Node* first = NULL
    cdef Node* second = NULL
    cdef Node* vector
    cdef bint has_constants = False
    cdef uint32_t lane
    for lane in range(count):
        vector = origins[lane].vector
        has_constants |= vector == NULL and origins[lane].scalar != NULL
        if vector != NULL and first != NULL and vector != first:
            if second != NULL and vector != second:
                return 0
            second = vector
        first = first if first else vector
    if has_constants:
        if second != NULL or (node.opcode == spv.OpCompositeInsert and operand(body, node, 4) == first):
            return 0
        second = node_of(body, <uint32_t>_constant_lanes(body, node.type, origins, count))
    words[3], words[4] = first.id, second.id if second else first.id
    for lane in range(count):
        vector = origins[lane].vector
        if vector == NULL and origins[lane].scalar == NULL:
            words[5 + lane] = 0
        else:
            words[5 + lane] = origins[lane].lane if vector else lane
            words[5 + lane] += 0 if vector == first else component_count(type_words(body, first))
    return (5 + count) << 16 | spv.OpVectorShuffle


# Make the node an instruction with this first word and these operands. Returns 0 if it is that already.
cdef inline int64_t _take_words(Body* body, Node* node, const uint32_t* words) except -1 nogil:
    cdef uint32_t count = length_of(words) - 3
    if words[0] == node.words[0] and memcmp(words + 3, node.words + 3, 4 * count) == 0:
        return 0
    reshape(body, node, opcode_of(words), count)
    memcpy(node.words + 3, words + 3, 4 * count)
    if node.opcode != spv.OpCompositeConstruct:
        node.marks = ids_before(body, 4 if node.opcode == spv.OpCompositeExtract else 5)
    return node.id


# The indices are a stack that grows downwards, so that those of an inner OpCompositeExtract can be put before them.
cdef struct Path:
    Node* whole
    uint32_t start
    uint32_t[4 + _LONGEST_PATH] indices


cdef inline int64_t _simplify_extract(Body* body, Node* node) except -1 nogil:
    cdef uint32_t end = 4 + _LONGEST_PATH, depth = size_of(node) - 4
    cdef Path path
    if depth > _LONGEST_PATH:
        return 0
    path.whole, path.start = operand(body, node, 3), end - depth
    memcpy(path.indices + path.start, node.words + 4, 4 * depth)
    for _ in range(<int>_MOST_STEPS):
        if path.start == end or not _step_inside(body, &path, node):
            break
    if path.start == end:
        return path.whole.id if path.whole.type == node.type else 0
    cdef uint32_t* words = path.indices + path.start - 4
    words[0], words[3] = (4 + end - path.start) << 16 | spv.OpCompositeExtract, path.whole.id
    return _take_words(body, node, words)


# Find the same part in an earlier value. False if there is none.
cdef inline bint _step_inside(Body* body, Path* path, const Node* extract) except -1 nogil:
    cdef Node* whole = path.whole
    cdef Node* part = body.nothing
    cdef uint32_t depth = 4 + _LONGEST_PATH - path.start
    cdef uint32_t* indices = path.indices + path.start
    if type_node(body, whole).flags & IS_STORAGE_ONLY and whole.opcode != spv.OpCompositeConstruct:
        return False
    if _is_constant_or_undefined(whole):
        part = constant_part(body, whole, indices[0])
    elif whole.opcode == spv.OpCompositeExtract and size_of(whole) <= path.start:
        path.whole, path.start = operand(body, whole, 3), path.start - (size_of(whole) - 4)
        memcpy(path.indices + path.start, whole.words + 4, 4 * (size_of(whole) - 4))
        return True
    elif whole.opcode == spv.OpCompositeInsert:
        return _step_past_insert(body, path, depth)
    elif _is_vector(body, whole):
        part = _step_back(body, &path.whole, indices)
        if part == NULL and indices[0] == UINT32_MAX:
            part = undefined_value(body, extract.type)
    elif (
        whole.opcode == spv.OpCompositeConstruct
        and indices[0] < size_of(whole) - 3 == part_count(body, type_words(body, whole))
    ):
        part = operand(body, whole, 3 + indices[0])
    elif (
        whole.opcode == spv.OpCopyLogical and type_node(body, extract).opcode not in (spv.OpTypeStruct, spv.OpTypeArray)
    ):
        path.whole, part = operand(body, whole, 3), NULL
    if part != NULL and part != body.nothing:
        path.whole, path.start = part, path.start + 1
    return part != body.nothing


cdef inline bint _step_past_insert(const Body* body, Path* path, uint32_t depth) noexcept nogil:
    cdef Node* insert = path.whole
    cdef uint32_t inserted_depth = size_of(insert) - 5
    if memcmp(insert.words + 5, path.indices + path.start, 4 * min(depth, inserted_depth)) != 0:
        path.whole = operand(body, insert, 4)
    elif inserted_depth <= depth:
        path.whole, path.start = operand(body, insert, 3), path.start + inserted_depth
    return path.whole != insert


cdef inline int64_t _simplify_insert(Body* body, Node* node) except -1 nogil:
    cdef Node* inserted = operand(body, node, 3)
    cdef Node* whole = operand(body, node, 4)
    cdef uint32_t depth = size_of(node) - 5
    if depth == 0 or inserted.opcode == spv.OpUndef:
        return whole.id if depth else inserted.id
    if (
        inserted.opcode == spv.OpCompositeExtract and operand(body, inserted, 3) == whole
        and size_of(inserted) - 4 == depth
    ):
        if memcmp(inserted.words + 4, node.words + 5, 4 * depth) == 0:
            return whole.id
    return _construct_from_inserts(body, node) if depth == 1 else 0


# A small aggregate all of whose parts are at hand is made at once.
cdef inline int64_t _construct_from_inserts(Body* body, Node* node) except -1 nogil:
    cdef uint32_t i, count = part_count(body, type_words(body, node))
    cdef uint32_t[3 + MOST_LANES] words
    cdef Node* whole = node
    if not 0 < count <= MOST_LANES:
        return 0
    memset(words, 0, sizeof(words))
    for _ in range(<int>_MOST_STEPS):
        if whole.opcode != spv.OpCompositeInsert or size_of(whole) != 6 or whole.words[5] >= count:
            break
        words[3 + whole.words[5]] = words[3 + whole.words[5]] or operand(body, whole, 3).id
        whole = operand(body, whole, 4)
    for i in range(count):
        if words[3 + i] == 0 and _is_constant_or_undefined(whole):
            words[3 + i] = constant_part(body, whole, i).id
        elif words[3 + i] == 0 and whole.opcode == spv.OpCompositeConstruct and size_of(whole) == 3 + count:
            words[3 + i] = operand(body, whole, 3 + i).id
        if words[3 + i] == 0 or words[3 + i] == body.nothing.id:
            return 0
    words[0] = (3 + count) << 16 | spv.OpCompositeConstruct
    return _take_words(body, node, words)


# For an OpCompositeConstruct of a struct, an array or a matrix.
cdef inline int64_t _simplify_aggregate(Body* body, Node* node) except -1 nogil:
    cdef uint32_t word, fixed = 0, undefined = 0, count = size_of(node) - 3
    cdef uint32_t* words
    if node.opcode != spv.OpCompositeConstruct or count == 0 or count != part_count(body, type_words(body, node)):
        return 0
    for word in range(3, size_of(node)):
        fixed += operand(body, node, word).flags & IS_FIXED != 0
        undefined += operand(body, node, word).opcode == spv.OpUndef
    if type_node(body, node).flags & IS_OPAQUE or (fixed != count and undefined != count):
        return _undo_extracts(body, node)
    if undefined:
        return undefined_value(body, node.type).id
    words = <uint32_t*>memcpy(allocate_words(body.temporary, size_of(node)), node.words, 4 * size_of(node))
    return composite_constant(body, node.type, words, count).id


# Whether the operands of an OpCompositeConstruct are the first parts of one other composite, in their order.
cdef inline bint takes_parts_in_order(const Body* body, const Node* node) noexcept nogil:
    cdef const Node* first = operand(body, node, 3) if size_of(node) > 3 else body.nothing
    cdef uint32_t i, last = size_of(first) - 1
    cdef const Node* part
    if first.opcode != spv.OpCompositeExtract or not 4 <= last < 4 + _LONGEST_PATH:
        return False
    for i in range(size_of(node) - 3):
        part = operand(body, node, 3 + i)
        if part.words[0] != first.words[0] or part.words[last] != i:
            return False
        if memcmp(part.words + 3, first.words + 3, 4 * (last - 3)):
            return False
    return True


# Parts that were all taken from one value, and are put together in their order, are that value.
cdef inline int64_t _undo_extracts(Body* body, Node* node) except -1 nogil:
    if not takes_parts_in_order(body, node):
        return 0
    cdef const Node* first = operand(body, node, 3)
    cdef uint32_t[4 + _LONGEST_PATH] words
    cdef uint32_t i, last = size_of(first) - 1
    cdef uint32_t type = operand(body, first, 3).type
    for i in range(4, last):
        type = part_of(node_of(body, type).words, first.words[i])
    if type != node.type:
        return 0
    memcpy(words, first.words, 4 * last)
    words[0] = last << 16 | spv.OpCompositeExtract
    return _take_words(body, node, words)
