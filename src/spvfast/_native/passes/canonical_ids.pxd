# Number ids by what they are, so that related modules share runs of bytes.
#
# A declaration's id is a hash of its content. Inside functions, a full content hash would change every id downstream of
# any difference, which compresses worse than a weak one. So there the low byte is a hash of opcode and type (the
# *lane*), and the higher bytes count up within the lane.

from libc.stdint cimport uint32_t, uint8_t
from libc.string cimport memset

from spvfast._native.base.scratch cimport Scratch, allocate_zeroed
from spvfast._native.binary.rewrite cimport finish_by_renumbering
from spvfast._native.binary.stream cimport Stream, instruction_at, length_of, opcode_of
from spvfast._native.grammar.enums cimport OpFunction, OpLabel, OpTypeArray, OpTypeStruct, OpVariable
from spvfast._native.grammar.traits cimport result_word


cdef enum:
    SLOTS = 2048    # Ids below this are for declarations.
    PROBES = 12
    LANES = 256
    # What every module's lanes hold. More would compress a little better, but raise the bound of every module.
    BASE_ROWS = 55
    MOST_ROWS = (4194303 - SLOTS) // LANES  # The specification's limit on the bound.


cdef struct Numbering:
    uint32_t* numbers   # Per old id: the new one.
    uint32_t* hashes    # Per old id of a declaration; 0 until it is reached, whatever its number.
    uint32_t rows
    uint32_t highest
    uint8_t[SLOTS] taken
    uint32_t[LANES] filled
    uint8_t[LANES] detours  # What to add to a lane that is full.


cdef inline int canonicalize_ids(Stream* stream, Scratch* scratch) except -1 nogil:
    cdef Numbering numbering
    memset(&numbering, 0, sizeof(Numbering))
    numbering.numbers = <uint32_t*>allocate_zeroed(scratch, 8 * <size_t>stream.id_limit)
    numbering.hashes = numbering.numbers + stream.id_limit
    numbering.rows = rows_needed(stream)
    number_code(&numbering, stream, number_declarations(&numbering, stream))
    if has_undefined_ids(stream):
        number_undefined(&numbering, stream)
    return finish_by_renumbering(stream, numbering.numbers, numbering.highest)


cdef inline uint32_t stir(uint32_t state, uint32_t word) noexcept nogil:
    state = (state ^ word) * 0x9E3779B1U
    return state ^ state >> 15


cdef inline uint32_t rows_needed(const Stream* stream) noexcept nogil:
    cdef uint32_t defined = 0
    cdef size_t id
    for id in range(stream.id_limit):
        defined += stream.definitions[id] != 0
    return max(min(BASE_ROWS + (defined + defined // 2) // LANES, <uint32_t>MOST_ROWS), defined // LANES + 1)


cdef inline uint32_t number_declarations(Numbering* numbering, const Stream* stream) noexcept nogil:
    """Returns the index of the first function."""
    cdef const uint32_t* instruction
    cdef uint32_t index, word, id
    for index in range(stream.count):
        instruction = instruction_at(stream, index)
        word = result_word(opcode_of(instruction))
        if opcode_of(instruction) == OpFunction:
            return index
        if word:
            id = instruction[word]
            numbering.hashes[id] = content_hash(numbering, instruction, stream.mask + stream.offsets[index])
            numbering.numbers[id] = take_slot(numbering, numbering.hashes[id])
            if numbering.numbers[id] == 0:
                numbering.numbers[id] = take_from_lane(numbering, class_hash(numbering, instruction, word))
    return stream.count


cdef inline uint32_t content_hash(
    const Numbering* numbering, const uint32_t* instruction, const uint8_t* mask
) noexcept nogil:
    """Structs, array lengths and variables' types vary so much that it pays to let near matches share an id."""
    cdef uint32_t word, state = stir(0, instruction[0])
    if opcode_of(instruction) == OpTypeStruct:
        return state
    if opcode_of(instruction) == OpTypeArray:
        return stir(state, numbering.hashes[instruction[2]])
    if opcode_of(instruction) == OpVariable:
        return stir(state, instruction[3])
    for word in range(1, length_of(instruction)):
        state = stir(state, numbering.hashes[instruction[word]] if mask[word] else instruction[word])
    return state


cdef inline uint32_t class_hash(const Numbering* numbering, const uint32_t* instruction, uint32_t word) noexcept nogil:
    """Of opcode, length and type. `word` holds the result."""
    return stir(stir(0, instruction[0]), numbering.hashes[instruction[1]] if word == 2 else 0)


cdef inline void number_code(Numbering* numbering, const Stream* stream, uint32_t start) noexcept nogil:
    cdef const uint32_t* instruction
    cdef uint32_t index, word, key, previous = 0
    for index in range(start, stream.count):
        instruction = instruction_at(stream, index)
        word = result_word(opcode_of(instruction))
        if word:
            key = stir(class_hash(numbering, instruction, word), previous if opcode_of(instruction) == OpLabel else 0)
            numbering.numbers[instruction[word]] = take_from_lane(numbering, key)
        previous = instruction[0]


cdef inline uint32_t take_slot(Numbering* numbering, uint32_t key) noexcept nogil:
    """0 if those that the key leads to are taken."""
    cdef uint32_t probe, slot
    for probe in range(<uint32_t>PROBES):
        key = stir(key, probe)
        slot = key % SLOTS
        if slot and not numbering.taken[slot]:
            numbering.taken[slot] = True
            numbering.highest = max(numbering.highest, slot)
            return slot
    return 0


cdef inline uint32_t take_from_lane(Numbering* numbering, uint32_t key) noexcept nogil:
    cdef uint8_t home = key >> 24
    cdef uint8_t lane = home + numbering.detours[home]
    while numbering.filled[lane] == numbering.rows:  # An odd step reaches every lane, and one has room.
        lane += home | 1
        numbering.detours[home] = lane - home
    cdef uint32_t number = SLOTS + numbering.filled[lane] * LANES + lane
    numbering.filled[lane] += 1
    numbering.highest = max(numbering.highest, number)
    return number


cdef inline bint has_undefined_ids(const Stream* stream) noexcept nogil:
    cdef const uint32_t* words = stream.words
    cdef const uint8_t* mask = stream.mask
    cdef uint8_t found = False
    cdef size_t at
    for at in range(stream.word_count):
        found |= mask[at] & (stream.definitions[words[at] * mask[at]] == 0)
    return found


cdef inline void number_undefined(Numbering* numbering, const Stream* stream) noexcept nogil:
    cdef uint32_t at
    for at in range(stream.word_count):
        if stream.mask[at] and numbering.numbers[stream.words[at]] == 0:
            numbering.highest += 1
            numbering.numbers[stream.words[at]] = numbering.highest
