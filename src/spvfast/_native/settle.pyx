"""Order the globals by what they need, and complete the entry points' interfaces."""

from libc.stdint cimport UINT32_MAX, uint8_t

from spvfast._native cimport constants as spv
from spvfast._native.buffer cimport (
    HEADER_WORDS, VERSION_WORD, WordBuffer, begin_instruction, end_instruction, put_word, put_words,
)
from spvfast._native.layout cimport ANYWHERE, GLOBALS, is_type, is_variable, section_of
from spvfast._native.rewrite cimport rebuild
from spvfast._native.scratch cimport allocate_buffer, allocate_zeroed
from spvfast._native.stream cimport definition, instruction_at, length_of, opcode_at, opcode_of, source_id


cdef struct Globals:
    const Stream* stream
    uint32_t stop           # The first function.
    uint32_t first_new
    uint32_t* announced     # Per id: 1 + the index of its OpTypeForwardPointer, or 0.
    uint8_t* placed         # Per instruction before `stop`: written, or waiting for what it needs.


cdef int order_globals(Stream* stream, uint32_t first_new, Scratch* scratch) except -1 nogil:
    cdef Globals found = Globals(stream, 0, first_new, NULL, NULL)
    cdef WordBuffer* out = allocate_buffer(scratch)
    cdef WordBuffer* path = allocate_buffer(scratch)
    cdef uint32_t index
    cdef bint moved = False
    found.announced = <uint32_t*>allocate_zeroed(scratch, 4 * <size_t>stream.id_limit)
    while found.stop < stream.count and opcode_at(stream, found.stop) != spv.OpFunction:
        if opcode_at(stream, found.stop) == spv.OpTypeForwardPointer:
            found.announced[instruction_at(stream, found.stop)[1]] = found.stop + 1
        found.stop += 1
    found.placed = <uint8_t*>allocate_zeroed(scratch, found.stop)
    put_words(out, stream.words, HEADER_WORDS)
    for index in range(found.stop):
        if not found.placed[index]:
            moved |= place_global(&found, index, path, out)
    if not moved:
        return 0
    put_words(out, stream.words + stream.offsets[found.stop], stream.word_count - stream.offsets[found.stop])
    return rebuild(stream, out, stream.id_limit)


# Write an instruction after all that it needs, and say whether that was anything. `path` is the stack of the search:
# pairs of an instruction and the word in it to go on from.
cdef bint place_global(Globals* found, uint32_t index, WordBuffer* path, WordBuffer* out) except -1 nogil:
    cdef const Stream* stream = found.stream
    cdef uint32_t needed, at = stream.offsets[index]
    cdef bint moved = False
    found.placed[index] = True
    while True:
        if at < stream.offsets[index + 1]:
            needed = prerequisite(found, index, stream.words[at]) if stream.mask[at] else 0
            at += 1
            if needed and not found.placed[needed - 1]:
                put_word(path, index)
                put_word(path, at)
                index, at = needed - 1, stream.offsets[needed - 1]
                found.placed[index] = moved = True
            continue
        put_words(out, instruction_at(stream, index), length_of(instruction_at(stream, index)))
        if path.count == 0:
            return moved
        path.count -= 2
        index, at = path.words[path.count], path.words[path.count + 1]


# 1 + the index of the global that must precede the instruction `user` because it mentions `id`, or 0.
cdef uint32_t prerequisite(const Globals* found, uint32_t user, uint32_t id) noexcept nogil:
    cdef const Stream* stream = found.stream
    cdef uint32_t opcode = opcode_at(stream, user), place = stream.definitions[id]
    if place == 0 or place > found.stop or place == user + 1 or opcode == spv.OpTypeForwardPointer:
        return 0
    if section_of(instruction_at(stream, user)) not in (GLOBALS, ANYWHERE):
        return 0
    if found.announced[id] and is_type(opcode):
        return found.announced[id]
    # Debug information may refer to what comes later, and in cycles.
    if opcode_at(stream, place - 1) in (spv.OpExtInst, spv.OpExtInstWithForwardRefsKHR):
        return place if opcode == spv.OpExtInst and source_id(stream, id) >= found.first_new else 0
    return place


cdef enum:
    SHORT_LIST = 32

cdef uint32_t PENDING = UINT32_MAX


# What each function, variable and constant that may hold pointers leads to. In place of one whose own list is short
# stands that list, so the calls that many entry points share are walked once and not once for each.
cdef struct Graph:
    const Stream* stream
    uint32_t* starts        # Per id: where its list in `edges` starts, or PENDING, or 0 until it is asked for.
    WordBuffer* edges       # Lists of ids, each behind its length.
    uint32_t* mentioned_by  # Per id: the last whose list took it.
    uint32_t* reached       # Per id: 1 + the index of the last entry point that reached it,
    uint32_t* listed        # and of the last that lists it.
    WordBuffer* queue


cdef int complete_interfaces(Stream* stream, Scratch* scratch) except -1 nogil:
    cdef size_t start, size = 4 * <size_t>stream.id_limit
    cdef uint32_t* tables = <uint32_t*>allocate_zeroed(scratch, 4 * size)
    cdef Graph graph = Graph(
        stream, tables, allocate_buffer(scratch), tables + size // 4, tables + size // 2, tables + 3 * (size // 4),
        allocate_buffer(scratch),
    )
    cdef WordBuffer* out = allocate_buffer(scratch)
    cdef uint32_t index, copied = 0
    for index in range(stream.count):
        if opcode_at(stream, index) == spv.OpEntryPoint and find_unlisted(&graph, index):
            put_words(out, stream.words + copied, stream.offsets[index] - copied)
            copied = stream.offsets[index + 1]
            start = begin_instruction(out, spv.OpEntryPoint)
            put_words(out, instruction_at(stream, index) + 1, copied - stream.offsets[index] - 1)
            put_words(out, graph.queue.words, graph.queue.count)
            end_instruction(out, start)
    if copied == 0:
        return 0
    put_words(out, stream.words + copied, stream.word_count - copied)
    return rebuild(stream, out, stream.id_limit)


# Leave in the queue the variables that the entry point lacks, and say whether there are any.
cdef bint find_unlisted(Graph* graph, uint32_t entry_point) except -1 nogil:
    cdef const Stream* stream = graph.stream
    cdef WordBuffer* queue = graph.queue
    cdef uint32_t at, id, stamp = entry_point + 1
    cdef const uint32_t* edges
    cdef size_t done = 0, kept = 0
    for at in range(stream.offsets[entry_point] + 3, stream.offsets[entry_point + 1]):
        if stream.mask[at]:
            graph.listed[stream.words[at]] = stamp
    queue.count = 0
    id = instruction_at(stream, entry_point)[2]
    if leads_on(definition(stream, id)):
        write_lists(graph, id)
        put_word(queue, id)
        graph.reached[id] = stamp
    while done < queue.count:
        id = queue.words[done]
        done += 1
        if graph.listed[id] != stamp and belongs_in_interface(stream, definition(stream, id)):
            queue.words[kept] = id
            kept += 1
        edges = graph.edges.words + graph.starts[id]
        for at in range(graph.edges.words[graph.starts[id] - 1]):
            if graph.reached[edges[at]] != stamp:
                graph.reached[edges[at]] = stamp
                put_word(queue, edges[at])
    queue.count = kept
    return kept != 0


# Write the list of `id`, after those of all that it leads to. The empty queue serves as the stack of the search:
# triples of an id, the word to go on from and the end of its words.
cdef int write_lists(Graph* graph, uint32_t id) except -1 nogil:
    cdef const Stream* stream = graph.stream
    cdef WordBuffer* path = graph.queue
    cdef uint32_t* top
    if not graph.starts[id]:
        enter(graph, id)
    while path.count:
        top = path.words + path.count - 3
        if top[1] == top[2]:
            path.count -= 3
            write_list(graph, top[0], top[2])
            continue
        id = stream.words[top[1]] * stream.mask[top[1]]
        top[1] += 1
        if id and not graph.starts[id] and leads_on(definition(stream, id)):
            enter(graph, id)
    return 0


cdef int enter(Graph* graph, uint32_t id) except -1 nogil:
    cdef const Stream* stream = graph.stream
    cdef uint32_t first = stream.definitions[id] - 1, stop = first + 1
    if opcode_at(stream, first) == spv.OpFunction:
        while stop < stream.count and opcode_at(stream, stop) not in (spv.OpFunctionEnd, spv.OpFunction):
            stop += 1
    cdef uint32_t[3] frame = [id, stream.offsets[first], stream.offsets[stop]]
    graph.starts[id] = PENDING
    return put_words(graph.queue, frame, 3)


cdef int write_list(Graph* graph, uint32_t id, uint32_t stop) except -1 nogil:
    cdef const Stream* stream = graph.stream
    cdef uint32_t at, other, inner, length, edge, start = graph.edges.count + 1
    put_word(graph.edges, 0)
    for at in range(stream.offsets[stream.definitions[id] - 1], stop):
        other = stream.words[at] * stream.mask[at]
        inner = graph.starts[other]
        if not inner or other == id:
            continue
        length = PENDING if inner == PENDING else graph.edges.words[inner - 1]
        if length > SHORT_LIST or belongs_in_interface(stream, definition(stream, other)):
            add_edge(graph, id, other)
        else:
            for edge in range(inner, inner + length):
                add_edge(graph, id, graph.edges.words[edge])
    graph.edges.words[start - 1] = graph.edges.count - start
    graph.starts[id] = start
    return 0


cdef inline int add_edge(Graph* graph, uint32_t id, uint32_t other) except -1 nogil:
    if graph.mentioned_by[other] == id:
        return 0
    graph.mentioned_by[other] = id
    return put_word(graph.edges, other)


cdef inline bint leads_on(const uint32_t* instruction) noexcept nogil:
    if instruction == NULL:
        return False
    if is_variable(opcode_of(instruction)):
        return instruction[3] != spv.StorageClass_Function
    return opcode_of(instruction) in (
        spv.OpFunction, spv.OpSpecConstantOp, spv.OpConstantComposite, spv.OpSpecConstantComposite
    )


cdef inline bint belongs_in_interface(const Stream* stream, const uint32_t* instruction) noexcept nogil:
    if not is_variable(opcode_of(instruction)):
        return False
    return stream.words[VERSION_WORD] >= 0x10400 or instruction[3] in (spv.StorageClass_Input, spv.StorageClass_Output)
