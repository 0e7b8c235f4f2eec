# Match the keys and values that a user has given to a module's specialization constants.
#
# Only the plain cases are settled here. Anything else, which nearly always is a mistake, is left to the Python code
# that reflection uses too, since that has the messages.

from libc.math cimport fabs
from libc.stdint cimport int64_t, uint32_t, uint64_t, uint8_t
from libc.string cimport memchr, strcmp

from spvfast._native.analysis.decorations cimport Decorations, WHOLE, find_subject, name_of, parameters_of
from spvfast._native.analysis.folding cimport ROUNDED, Scalar, round_float
from spvfast._native.analysis.numbers cimport low_bits
from spvfast._native.analysis.types cimport is_a, scalar_form, type_of
from spvfast._native.base.buffer cimport WordBuffer, put_words
from spvfast._native.base.scratch cimport Scratch, zeroed_bytes
from spvfast._native.base.table cimport (
    Slot, Table, fill_slot, first_slot, hash_text, next_slot, open_table, set_word, word_value,
)
from spvfast._native.binary.stream cimport Stream, defining_opcode, definition
from spvfast._native.grammar cimport enums as spv


cdef enum RequestKind:
    INTEGER_REQUEST
    FLOAT_REQUEST
    OTHER_REQUEST


cdef struct Request:
    const char* name    # NULL if its key is a SpecId.
    uint32_t spec_id
    RequestKind kind
    int64_t integer
    double number


cdef struct Requests:
    Request* items
    uint32_t count
    bint has_names
    bint ignores_missing


cdef inline bint is_specializable(uint32_t opcode) noexcept nogil:
    return opcode in (spv.OpSpecConstant, spv.OpSpecConstantTrue, spv.OpSpecConstantFalse)


# NULL if it has none.
cdef inline const uint32_t* spec_id_of(const Decorations* decorations, uint32_t id) noexcept nogil:
    return parameters_of(decorations, find_subject(decorations, id, WHOLE), spv.Decoration_SpecId)


cdef inline int add_setting(WordBuffer* settings, uint32_t id, uint64_t bits) except -1 nogil:
    cdef uint32_t[3] setting = [id, <uint32_t>bits, bits >> 32]
    return put_words(settings, setting, 3)


# Add a setting for each of `leaves`, the ids of the specialization constants, that has a request. False if in doubt.
cdef inline bint match_requests(
    const Requests* requests, const Decorations* decorations, const WordBuffer* leaves, WordBuffer* settings
) except -1 nogil:
    cdef uint8_t* is_met = zeroed_bytes(settings.scratch, requests.count)
    cdef const uint32_t* spec_id
    cdef uint32_t i, number
    cdef uint64_t bits = 0
    cdef Table by_spec_id
    open_table(&by_spec_id, requests.count, settings.scratch)
    for i in range(requests.count):
        if requests.items[i].name == NULL:
            set_word(&by_spec_id, requests.items[i].spec_id, i + 1)
    if requests.has_names and not _look_up_names(requests, decorations, leaves, &by_spec_id, settings.scratch):
        return False
    for i in range(leaves.count):
        spec_id = spec_id_of(decorations, leaves.words[i])
        number = word_value(&by_spec_id, spec_id[0]) if spec_id else 0
        if number:
            if not _encode(&requests.items[number - 1], decorations.stream, leaves.words[i], &bits):
                return False
            is_met[number - 1] = True
            add_setting(settings, leaves.words[i], bits)
    return requests.ignores_missing or memchr(is_met, False, requests.count) == NULL


cdef inline bint _look_up_names(
    const Requests* requests, const Decorations* decorations, const WordBuffer* leaves, Table* by_spec_id,
    Scratch* scratch,
) except -1 nogil:
    cdef uint8_t* is_found = zeroed_bytes(scratch, requests.count + 1)
    cdef const uint32_t* spec_id
    cdef const char* name
    cdef uint32_t i, number, earlier
    cdef Table by_name
    open_table(&by_name, requests.count, scratch)
    for i in range(requests.count):
        name = requests.items[i].name
        if name != NULL:
            fill_slot(&by_name, _slot_named(requests, &by_name, name), hash_text(name, 0), i + 1)
    for i in range(leaves.count):
        spec_id = spec_id_of(decorations, leaves.words[i])
        name = name_of(decorations, find_subject(decorations, leaves.words[i], WHOLE))
        number = _slot_named(requests, &by_name, name).value if spec_id and name and name[0] else 0
        earlier = <uint32_t>set_word(by_spec_id, spec_id[0], number) if number else 0
        if earlier != number and (earlier or is_found[number]):
            return False  # Two keys lead to one SpecId, or one name to two.
        is_found[number] = True
    return True


cdef inline Slot* _slot_named(const Requests* requests, const Table* by_name, const char* name) noexcept nogil:
    cdef uint32_t hash = hash_text(name, 0)
    cdef Slot* slot = first_slot(by_name, hash)
    while slot.value and strcmp(requests.items[slot.value - 1].name, name) != 0:
        slot = next_slot(by_name, slot, hash)
    return slot


cdef inline bint _encode(const Request* request, const Stream* stream, uint32_t id, uint64_t* bits) noexcept nogil:
    cdef const uint32_t* type = definition(stream, type_of(stream, id))
    cdef Scalar scalar = Scalar(0, scalar_form(type))
    cdef bint is_bool = is_a(type, spv.OpTypeBool)
    if (
        request.kind == OTHER_REQUEST or not scalar.form.width
        or is_bool == (defining_opcode(stream, id) == spv.OpSpecConstant)
    ):
        return False
    if is_a(type, spv.OpTypeFloat):
        if fabs(request.number) >= 2.0 ** 53 and request.kind != FLOAT_REQUEST:
            return False
        if round_float(request.number, &scalar) > ROUNDED:
            return False
        bits[0] = scalar.bits
        return True
    cdef bint is_signed = not is_bool and type[3] != 0
    cdef uint64_t highest = low_bits(scalar.form.width - is_signed)
    bits[0] = <uint64_t>request.integer & low_bits(scalar.form.width)
    if request.kind == FLOAT_REQUEST:
        return False
    return (
        is_signed
        and <uint64_t>~request.integer <= highest if request.integer < 0 else <uint64_t>request.integer <= highest
    )
