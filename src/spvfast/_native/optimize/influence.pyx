"""Which instructions compute their result from given ids."""

from cpython.bytes cimport PyBytes_AS_STRING, PyBytes_FromStringAndSize
from libc.stdint cimport uint32_t, uint8_t
from libc.string cimport memset

from spvfast._native.binary.stream cimport Stream, opcode_at, place_of
from spvfast._native.grammar.enums cimport OpPhi
from spvfast._native.objects.module cimport ModuleBase, instruction_view, stream_of


cdef enum:
    UNAFFECTED = 0
    THROUGH_PHI = 1     # It follows from an OpPhi, which may turn out to have one value.
    AFFECTED = 2

cdef enum:
    # Roles of an opcode.
    CARRIER = 1
    WATCHED = 2


def trace(ModuleBase module not None, sources, carriers, watched):
    """Follow the ids in `sources` through the instructions whose opcodes are `carriers`.

    Returns a level for each instruction, and those with a `watched` opcode that are AFFECTED.
    """
    cdef const Stream* stream = stream_of(module)
    cdef bytearray roles = bytearray(0x10000)
    for opcode in carriers:
        roles[opcode & 0xFFFF] |= CARRIER
    for opcode in watched:
        roles[opcode & 0xFFFF] |= WATCHED
    cdef const uint8_t* role_of = roles
    # In the form of `definitions`: entry 0 serves undefined ids.
    cdef bytes result = PyBytes_FromStringAndSize(NULL, <size_t>stream.count + 2)
    cdef uint8_t* levels = <uint8_t*>PyBytes_AS_STRING(result)
    cdef uint32_t index
    memset(levels, UNAFFECTED, len(result))
    for id in sources:
        levels[place_of(stream, id)] = AFFECTED
    levels[0] = UNAFFECTED
    with nogil:
        spread(stream, role_of, levels)
    found = [
        instruction_view(module, index) for index in range(stream.count)
        if levels[index + 1] == AFFECTED and role_of[opcode_at(stream, index)] & WATCHED
    ]
    return result[1:stream.count + 1], found


cdef void spread(const Stream* stream, const uint8_t* roles, uint8_t* levels) noexcept nogil:
    """One sweep is enough, since only OpPhi uses what is defined later."""
    cdef uint32_t index, at
    cdef uint8_t level
    for index in range(stream.count):
        level = THROUGH_PHI if opcode_at(stream, index) == OpPhi else levels[index + 1]
        if roles[opcode_at(stream, index)]:
            for at in range(stream.offsets[index], stream.offsets[index + 1]):
                level = max(level, levels[place_of(stream, stream.words[at] * stream.mask[at])])
        levels[index + 1] = level
