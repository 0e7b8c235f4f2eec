# Give the marked words new numbers, in time that follows the module's size however high its ids are.

from libc.stdint cimport UINT32_MAX, int64_t, uint32_t
from libc.string cimport memset

from spvfast._native.base.buffer cimport WordBuffer, reuse
from spvfast._native.base.scratch cimport Scratch, allocate_words, release
from spvfast._native.base.table cimport Table, open_table, set_word, word_value
from spvfast._native.base.workspace cimport ID_TABLE_SIZE, borrow_id_table
from spvfast._native.binary.marks cimport ID_PADDING, collect_marked, replace_marked
from spvfast._native.binary.stream cimport Stream


cdef enum:
    _CHUNK = 1024  # Words that are renumbered at a time, so that their ids stay in the nearest cache.


# Whether a table by id would be in proportion to the module.
cdef inline bint has_dense_ids(const Stream* stream) noexcept nogil:
    return stream.highest_id <= stream.word_count + 256


# Copy the words to `out`, which may be where they are, with each id replaced by numbers[id].
cdef inline void translate_ids(const Stream* stream, const uint32_t* numbers, uint32_t* out) noexcept nogil:
    cdef uint32_t[_CHUNK + ID_PADDING] ids
    cdef size_t i, count, start = 0
    while start < stream.word_count:
        count = min(<size_t>_CHUNK, stream.word_count - start)
        for i in range(collect_marked(stream.words + start, stream.mask + start, count, ids)):
            ids[i] = numbers[ids[i]]
        replace_marked(stream.words + start, stream.mask + start, count, ids, out + start)
        start += count


# Copy the words to `out` likewise, with the ids numbered 1, 2, 3, ... in order of first appearance. Returns the
# highest number. Unless the ids are dense, `old_ids` gets the old id for each number.
cdef inline int64_t number_by_appearance(const Stream* stream, uint32_t* out, WordBuffer* old_ids) except -1 nogil:
    cdef Scratch* scratch = &stream.workspace.scratch
    cdef uint32_t* table
    cdef uint32_t number, highest
    if has_dense_ids(stream):
        table = allocate_words(scratch, stream.highest_id + <size_t>1)
        memset(table, 0xFF, 4 * (stream.highest_id + <size_t>1))
        highest = _number_with_table(stream, out, table, NULL)
        release(scratch, table)
        return highest
    cdef uint32_t* olds = reuse(old_ids, <size_t>stream.word_count + ID_PADDING)
    if stream.highest_id >= ID_TABLE_SIZE:
        return _number_with_hash_table(stream, out, olds, scratch)
    table = borrow_id_table(stream.workspace)
    highest = _number_with_table(stream, out, table, olds)
    for number in range(highest + 1):
        table[olds[number]] = 0
    return highest


# The table starts as all ones, which is higher than any number. With `old_ids` it is the lent one, which starts as
# zeros, so every bit in it is flipped.
cdef inline uint32_t _number_with_table(
    const Stream* stream, uint32_t* out, uint32_t* table, uint32_t* old_ids
) noexcept nogil:
    cdef uint32_t[_CHUNK + ID_PADDING] ids
    cdef size_t count, found, start = 0
    cdef uint32_t next_number = 1
    table[0] = UINT32_MAX if old_ids else 0  # So that the zeros that pad a list take no number.
    while start < stream.word_count:
        count = min(<size_t>_CHUNK, stream.word_count - start)
        found = collect_marked(stream.words + start, stream.mask + start, count, ids)
        memset(ids + found, 0, 4 * ID_PADDING)
        if old_ids == NULL:  # Told apart here, so that the compiler makes a loop for each case.
            next_number = _number_list(ids, found, table, next_number, NULL)
        else:
            next_number = _number_list(ids, found, table, next_number, old_ids)
            old_ids[0] = 0
        replace_marked(stream.words + start, stream.mask + start, count, ids, out + start)
        start += count
    return next_number - 1


cdef inline uint32_t _number_list(
    uint32_t* ids, size_t count, uint32_t* table, uint32_t next_number, uint32_t* old_ids
) noexcept nogil:
    cdef size_t[8] eight
    cdef uint32_t known, flip = UINT32_MAX if old_ids else 0
    cdef size_t i, start = 0
    while start < count:
        # Loads first: some processors hold them back until the addresses of earlier stores are known.
        for i in range(8):
            eight[i] = ids[start + i]
        for i in range(8):
            known = table[eight[i]] ^ flip
            table[eight[i]] = min(known, next_number) ^ flip
            ids[start + i] = min(known, next_number)
            if old_ids != NULL:
                old_ids[next_number] = <uint32_t>eight[i]
            next_number += next_number < known
        start += 8
    return next_number


cdef inline int64_t _number_with_hash_table(
    const Stream* stream, uint32_t* out, uint32_t* old_ids, Scratch* scratch
) except -1 nogil:
    cdef uint32_t[_CHUNK + ID_PADDING] ids
    cdef size_t i, count, start = 0
    cdef uint32_t number, highest = 0
    cdef Table numbers
    open_table(&numbers, stream.count, scratch)
    old_ids[0] = 0
    while start < stream.word_count:
        count = min(<size_t>_CHUNK, stream.word_count - start)
        for i in range(collect_marked(stream.words + start, stream.mask + start, count, ids)):
            number = word_value(&numbers, ids[i])
            if number == 0:
                highest += 1
                number, old_ids[highest] = highest, ids[i]
                set_word(&numbers, ids[i], number)
            ids[i] = number
        replace_marked(stream.words + start, stream.mask + start, count, ids, out + start)
        start += count
    release(scratch, numbers.slots)
    return highest
