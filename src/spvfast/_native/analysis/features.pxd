# The capabilities and extensions that a module declares, and whether they enable an entry of the grammar.

from libc.stdint cimport uint16_t, uint32_t, uint8_t
from libc.string cimport memset

from spvfast._native.binary.encode cimport VERSION_WORD
from spvfast._native.binary.stream cimport Stream, instruction_at, opcode_of, string_of
from spvfast._native.grammar cimport enums as spv
from spvfast._native.grammar.tables cimport REQUIREMENTS, Entry, capability_number, find_entry, find_extension


cdef struct Features:
    uint8_t[spv.CAPABILITY_COUNT + 1] capabilities  # By `capability_number`, with those that others imply.
    uint8_t[spv.EXTENSION_LIMIT] extensions         # By SPV_ constant. Entry 0 stands for all that the grammar lacks.
    uint32_t minor_version


cdef inline void clear_features(Features* features, const Stream* stream) noexcept nogil:
    memset(features, 0, sizeof(Features))
    features.minor_version = stream.words[VERSION_WORD] >> 8 & 0xFF


# Read the instructions before the index `stop`.
cdef inline void read_features(const Stream* stream, uint32_t stop, Features* features) noexcept nogil:
    cdef const uint32_t* instruction
    cdef uint32_t index
    clear_features(features, stream)
    for index in range(stop):
        instruction = instruction_at(stream, index)
        if opcode_of(instruction) == spv.OpCapability:
            add_capability(features, instruction[1])
        elif opcode_of(instruction) == spv.OpExtension:
            features.extensions[find_extension(string_of(instruction, 1))] = True


# With all that it implies. The depth of this recursion is the grammar's, not the module's.
cdef inline void add_capability(Features* features, uint32_t capability) noexcept nogil:
    cdef const Entry* entry = find_entry(spv.Kind_Capability, capability)
    cdef const uint16_t* implied = REQUIREMENTS + (entry.capabilities if entry else 0)
    cdef uint32_t i
    if not has_capability(features, capability):
        features.capabilities[capability_number(capability)] = True
        for i in range(implied[0]):
            add_capability(features, implied[1 + i])


cdef inline bint has_capability(const Features* features, uint32_t capability) noexcept nogil:
    return features.capabilities[capability_number(capability)]


# Whether one of the entry's capabilities is there. False if it lists none.
cdef inline bint has_any_capability(const Features* features, const Entry* entry) noexcept nogil:
    cdef const uint16_t* listed = REQUIREMENTS + entry.capabilities
    cdef uint32_t i
    for i in range(listed[0]):
        if has_capability(features, listed[1 + i]):
            return True
    return False


# The same for its extensions.
cdef inline bint has_any_extension(const Features* features, const Entry* entry) noexcept nogil:
    cdef const uint16_t* listed = REQUIREMENTS + entry.extensions
    cdef uint32_t i
    for i in range(listed[0]):
        if features.extensions[listed[1 + i]]:
            return True
    return False
