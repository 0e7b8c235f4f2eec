# How the writer names an id. It chooses the shortest reference, and then has the reader's own code resolve that, so
# the two models cannot drift apart.

from libc.stdint cimport uint32_t, uint8_t

from spvfast._native.base.scratch cimport Scratch, allocate, allocate_words
from spvfast._native.base.table cimport Table, open_table, set_word, word_value
from spvfast._native.binary.stream cimport Stream
from spvfast._native.pack.format cimport (
    SPVPACK_AWAITED, SPVPACK_BUCKETS, SPVPACK_BUCKET_DEPTH, SPVPACK_BY_DEFINITION, SPVPACK_BY_MENTION, SPVPACK_DEEPER,
    SPVPACK_FRESH, SPVPACK_GLOBAL, SPVPACK_LATEST, SPVPACK_NEW, SPVPACK_NEW_AWAITED, SPVPACK_SAME_MENTION, SPVPACK_USED,
    SPVPACK_VARIABLE, SPVPACK_VARIABLES, spvpack_bucket_of, spvpack_cursor, spvpack_cursor_on, spvpack_id, spvpack_item,
    spvpack_list, spvpack_model, spvpack_new_id, spvpack_resolve, spvpack_resolve_result, spvpack_start_model,
)


cdef enum:
    VARINT_BYTES = 5
    REFERENCE_BYTES = 1 + VARINT_BYTES


cdef struct Referrer:
    spvpack_model model
    Table slots             # By the id's number.
    uint32_t* places        # By slot: which of the module's results it is, counted from 1.
    uint8_t* numbers        # The steps between the numbers of new ids,
    uint8_t* numbers_end
    size_t numbers_size     # and how much of them is left without the zeros at their end.
    bint is_in_code         # A function has begun.


cdef inline uint8_t* put_varint(uint8_t* out, uint32_t value) noexcept nogil:
    while value > 127:
        out[0] = <uint8_t>value | 128
        out += 1
        value >>= 7
    out[0] = <uint8_t>value
    return out + 1


cdef inline uint8_t* put_step(uint8_t* out, uint32_t step) noexcept nogil:
    return put_varint(out, step << 1 ^ (0U - (step >> 31)))


cdef inline int open_referrer(Referrer* referrer, const Stream* stream, Scratch* scratch) except -1 nogil:
    cdef size_t i, most_ids = 1
    for i in range(stream.word_count):
        most_ids += stream.mask[i]
    spvpack_start_model(&referrer.model, <spvpack_id*>allocate(scratch, sizeof(spvpack_id) * most_ids))
    open_table(&referrer.slots, min(most_ids, stream.count), scratch)
    referrer.places = allocate_words(scratch, most_ids)
    referrer.numbers = referrer.numbers_end = <uint8_t*>allocate(scratch, VARINT_BYTES * most_ids)
    referrer.numbers_size = 0
    referrer.is_in_code = False
    return 0


# Write a reference to the id at `out[0]`, and move that on. Returns the id's slot.
cdef inline uint32_t refer(Referrer* referrer, uint32_t id, uint8_t** out) except 0 nogil:
    cdef uint32_t slot = word_value(&referrer.slots, id)
    cdef uint8_t* start = out[0]
    if not slot:
        _announce(referrer, id, referrer.model.last_mentioned_number)
        out[0] = _put_code(start, SPVPACK_NEW_AWAITED if referrer.is_in_code else SPVPACK_NEW)
    elif not referrer.model.ids[slot].role:
        out[0] = _put_undefined(&referrer.model, slot, start)
    else:
        out[0] = _put_defined(referrer, slot, start)
    cdef spvpack_cursor rest = spvpack_cursor_on(start + 1, out[0] - start - 1)
    return spvpack_resolve(&referrer.model, start[0], &rest)


# The same for a result, which the caller then defines. A new one takes no bytes here.
cdef inline uint32_t refer_to_result(Referrer* referrer, uint32_t id, uint8_t** out) except 0 nogil:
    cdef uint32_t slot = word_value(&referrer.slots, id)
    cdef uint8_t* start = out[0]
    cdef spvpack_cursor rest
    if slot:
        out[0] = _put_undefined(&referrer.model, slot, start)
        rest = spvpack_cursor_on(start + 1, out[0] - start - 1)
        slot = spvpack_resolve_result(&referrer.model, start[0], &rest)
    else:
        _announce(referrer, id, referrer.model.last_result_number)
        slot = spvpack_new_id(&referrer.model, referrer.model.last_result_number)
    referrer.places[slot] = referrer.model.result_count + 1
    return slot


# Record the number of an id that is about to get the next slot, where the model will read it.
cdef inline int _announce(Referrer* referrer, uint32_t id, uint32_t base) except -1 nogil:
    cdef uint8_t* start = referrer.numbers_end
    cdef uint32_t step = 0 if id == referrer.model.highest_number + 1 else id - base
    referrer.numbers_end = put_step(start, step)
    if step:
        referrer.numbers_size = referrer.numbers_end - referrer.numbers
    referrer.model.numbers = spvpack_cursor_on(start, referrer.numbers_end - start)
    set_word(&referrer.slots, id, referrer.model.id_count + 1)
    return 0


cdef inline uint8_t* _put_code(uint8_t* out, uint32_t code) noexcept nogil:
    out[0] = <uint8_t>code
    return out + 1


# Write the code of the slot's place in a list that has the codes [start, stop). Returns whether it is there.
cdef inline bint _put_place(
    spvpack_list* slots, uint32_t start, uint32_t stop, uint32_t slot, uint8_t* out
) noexcept nogil:
    cdef uint32_t place
    for place in range(stop - start):
        if spvpack_item(slots, place)[0] == slot:
            out[0] = <uint8_t>(start + place)
            return True
    return False


cdef inline uint8_t* _put_undefined(spvpack_model* model, uint32_t slot, uint8_t* out) noexcept nogil:
    cdef uint32_t step = slot - model.mention_mark
    if _put_place(&model.awaited, SPVPACK_AWAITED, SPVPACK_BUCKETS, slot, out):
        return out + 1
    if step <= 1:
        return _put_code(out, SPVPACK_SAME_MENTION + step)
    return put_step(_put_code(out, SPVPACK_BY_MENTION), step)


cdef inline uint8_t* _put_defined(Referrer* referrer, uint32_t slot, uint8_t* out) noexcept nogil:
    cdef spvpack_model* model = &referrer.model
    cdef uint32_t depth, bucket, role = model.ids[slot].role
    if role == SPVPACK_GLOBAL:
        if not referrer.is_in_code and referrer.places[slot] == model.result_count:
            return _put_code(out, SPVPACK_LATEST)
        bucket = spvpack_bucket_of(model.ids[slot].hash)
        for depth in range(<uint32_t>SPVPACK_BUCKET_DEPTH):
            if model.buckets[bucket][depth] == slot:
                return _put_code(_put_code(out, SPVPACK_DEEPER + depth - 1) if depth else out, SPVPACK_BUCKETS + bucket)
    if role == SPVPACK_VARIABLE:
        if _put_place(&model.variables, SPVPACK_VARIABLES, SPVPACK_AWAITED, slot, out):
            return out + 1
    elif (
        _put_place(&model.fresh, SPVPACK_FRESH, SPVPACK_USED, slot, out)
        or _put_place(&model.used, SPVPACK_USED, SPVPACK_VARIABLES, slot, out)
    ):
        return out + 1
    return put_step(_put_code(out, SPVPACK_BY_DEFINITION), referrer.places[slot] - model.definition_mark)
