# Name ids after their OpName, built-in, type or value.

from libc.stdint cimport uint32_t, uint64_t
from libc.string cimport memcmp, memcpy, strlen

from spvfast._native.analysis.numbers cimport NumberForm, form_of
from spvfast._native.base.scratch cimport Scratch, allocate
from spvfast._native.binary.stream cimport Stream, instruction_at, length_of, opcode_of, own_id, result_of, string_of
from spvfast._native.grammar cimport enums as spv
from spvfast._native.grammar.tables cimport Entry, find_entry
from spvfast._native.text.name_map cimport Name, NameMap, create_name_map, eight_bytes, name_entry
from spvfast._native.text.number_format cimport put_decimal, put_literal
from spvfast._native.text.spelling cimport NAME_SEED
from spvfast._native.text.text_buffer cimport TEXT_STRIDE, put_char, put_chars


cdef enum:
    # Past this an id keeps its number. A type's name holds those of its parts, so a chain would grow without end.
    LONGEST_NAME = 256  # A suffix may add 11.


cdef enum:
    # Two names, the words around them, a suffix and the padding.
    DRAFT_SIZE = 2 * LONGEST_NAME + 256
    FIRST_POOL_SIZE = 4096
    ID_DIGITS = 10

cdef enum:  # The tag of an id's Name.
    NUMBERED
    NAMED


cdef struct Namer:
    const Stream* stream
    Name* names
    NameMap taken       # To 1 + the next suffix to try, so that equal names cost constant time each.
    char* draft         # Where the next name is composed, with DRAFT_SIZE bytes of room.
    char* pool_end
    size_t pool_size    # Of the next pool.
    uint32_t index      # Of the instruction at hand.
    # Some OpName is a number. Only then can a name clash with the ids that keep theirs, which are the majority.
    bint numbers_can_clash


# What follows "%" for each id, padded for `put_padded`: its number, or the unique name that spirv-dis gives it.
cdef inline const Name* name_ids(const Stream* stream, bint friendly, Scratch* scratch) except NULL nogil:
    cdef Name* names = number_ids(stream, scratch)
    if friendly and not give_names(stream, names, False, scratch):
        names = number_ids(stream, scratch)
        give_names(stream, names, True, scratch)
    return names


cdef inline Name* number_ids(const Stream* stream, Scratch* scratch) except NULL nogil:
    cdef size_t id, count = (<size_t>stream.id_limit + 9) // 10 * 10
    cdef Name* names = <Name*>allocate(scratch, (sizeof(Name) + ID_DIGITS) * count + TEXT_STRIDE)
    cdef char* digits = <char*>(names + count)
    if stream.own_ids == NULL and count <= 100_000_000:
        for id in range(count // 10):
            number_ten(names + 10 * id, digits + 10 * ID_DIGITS * id, 10 * id)
        return names
    for id in range(stream.id_limit):
        names[id] = Name(digits, <uint32_t>(put_decimal(digits, own_id(stream, <uint32_t>id)) - digits), NUMBERED)
        digits += ID_DIGITS
    return names


cdef inline void number_ten(Name* names, char* digits, size_t first) noexcept nogil:
    """Ten numbers of up to eight digits, which differ only in the last."""
    cdef uint32_t length = <uint32_t>(put_decimal(digits, first) - digits)
    cdef uint64_t text = eight_bytes(digits)
    cdef size_t at
    for at in range(10):
        memcpy(digits + ID_DIGITS * at, &text, 8)
        names[at] = Name(digits + ID_DIGITS * at, length, NUMBERED)
        text += <uint64_t>1 << 8 * (length - 1)


cdef inline bint give_names(
    const Stream* stream, Name* names, bint numbers_can_clash, Scratch* scratch
) except -1 nogil:
    """False if numbers turn out to clash after all."""
    cdef Namer namer
    cdef uint32_t index, id
    cdef const uint32_t* words
    namer.stream, namer.names, namer.numbers_can_clash = stream, names, numbers_can_clash
    create_name_map(&namer.taken, min(stream.id_limit // 2, <uint32_t>16384), NAME_SEED, scratch)
    namer.pool_size = FIRST_POOL_SIZE
    renew_pool(&namer)
    for index in range(stream.count):
        words = instruction_at(stream, index)
        namer.index = index
        if opcode_of(words) == spv.OpName and not numbers_can_clash and is_number(string_of(words, 2)):
            return False
        name_after(&namer, words)
        if numbers_can_clash and result_of(words):
            keep_number(&namer, result_of(words))
    if numbers_can_clash:
        for id in range(1, stream.id_limit):
            if stream.definitions[id] == 0:
                keep_number(&namer, id)
    return True


cdef inline int renew_pool(Namer* namer) except -1 nogil:
    namer.draft = <char*>allocate(namer.taken.table.scratch, namer.pool_size)
    namer.pool_end = namer.draft + namer.pool_size
    namer.pool_size *= 2
    return 0


cdef inline bint is_number(const char* text) noexcept nogil:
    cdef const char* end = text
    while c"0" <= end[0] <= c"9":
        end += 1
    return end != text and end[0] == 0


cdef inline int name_after(Namer* namer, const uint32_t* words) except -1 nogil:
    cdef uint32_t opcode = opcode_of(words)
    if opcode == spv.OpName:
        claim(namer, words[1], put_sanitised(namer.draft, string_of(words, 2)))
    elif opcode == spv.OpDecorate:
        if words[2] == spv.Decoration_BuiltIn:
            claim(namer, words[1], put_built_in(namer.draft, words[3]))
    elif opcode == spv.OpConstant:
        claim(namer, words[2], put_constant(namer, words))
    elif opcode == spv.OpConstantTrue:
        claim(namer, words[2], put_chars(namer.draft, "true"))
    elif opcode == spv.OpConstantFalse:
        claim(namer, words[2], put_chars(namer.draft, "false"))
    elif spv.OpTypeVoid <= opcode <= spv.OpTypePipe or opcode in (
        spv.OpTypePipeStorage, spv.OpTypeNamedBarrier, spv.OpTypeUntypedPointerKHR, spv.OpTypeNodePayloadArrayAMDX
    ):
        claim(namer, words[1], put_type(namer, words))
    return 0


cdef inline int keep_number(Namer* namer, uint32_t id) except -1 nogil:
    if namer.names[id].tag == NUMBERED:
        make_unique(namer, id, put_part(namer, namer.draft, id))
    return 0


cdef inline int claim(Namer* namer, uint32_t id, char* end) except -1 nogil:
    """Give the draft, which ends at `end`, to an id that has no name yet. NULL stands for no draft."""
    # An id whose definition has passed has settled for its number.
    if end == NULL or namer.names[id].tag != NUMBERED or namer.stream.definitions[id] - 1U < namer.index:
        return 0
    if end - namer.draft > LONGEST_NAME:
        return keep_number(namer, id)
    return make_unique(namer, id, end if end > namer.draft else put_char(end, c"_"))


cdef inline int make_unique(Namer* namer, uint32_t id, char* end) except -1 nogil:
    cdef Name base = Name(namer.draft, <uint32_t>(end - namer.draft), 0)
    cdef Name name = base
    cdef uint32_t* base_entry = name_entry(&namer.taken, name)
    cdef uint32_t* entry = base_entry
    cdef uint32_t suffix = entry[0]
    cdef size_t size = namer.taken.capacity
    while entry[0]:
        name.length = <uint32_t>(put_decimal(put_char(end, c"_"), suffix - 1) - namer.draft)
        entry = name_entry(&namer.taken, name)
        suffix += 1
    entry[0] = 1
    if suffix:
        entry = base_entry if namer.taken.capacity == size else name_entry(&namer.taken, base)
        entry[0] = suffix
    namer.names[id] = Name(name.text, name.length, NAMED)
    namer.draft += name.length
    return renew_pool(namer) if namer.pool_end - namer.draft < DRAFT_SIZE else 0


cdef inline char* put_part(const Namer* namer, char* out, uint32_t id) noexcept nogil:
    cdef Name name = namer.names[id]
    memcpy(out, name.text, name.length)
    return out + name.length


cdef inline char name_character(char character) noexcept nogil:
    cdef bint is_letter = <unsigned char>((character | 0x20) - c"a") < 26
    return character if is_letter | (<unsigned char>(character - c"0") < 10) else c"_"


cdef inline char* put_sanitised(char* out, const char* text) noexcept nogil:
    """Stops as soon as the name is too long."""
    cdef size_t block, at, length = min(strlen(text), <size_t>(LONGEST_NAME + 1))
    memcpy(out, text, length)
    for block in range(length // 16 + 1):  # Whole blocks become vector code with nothing left over.
        for at in range(16):
            out[16 * block + at] = name_character(out[16 * block + at])
    return out + length


cdef inline char* put_enumerant(char* out, uint32_t kind, uint32_t value) noexcept nogil:
    cdef const Entry* entry = find_entry(kind, value)
    return put_chars(out, entry.name) if entry else put_decimal(out, value)


cdef inline char* put_built_in(char* out, uint32_t value) noexcept nogil:
    """GLSL's name, or OpenCL's. Like spirv-dis, this knows only the built-ins of early SPIR-V."""
    cdef char* start = out
    if spv.BuiltIn_SubgroupEqMask <= value <= spv.BuiltIn_SubgroupLtMask:
        return put_chars(put_enumerant(out, spv.Kind_BuiltIn, value), "KHR")
    cdef bint is_early = value <= spv.BuiltIn_InstanceIndex or value == spv.BuiltIn_BaseInstance
    if not is_early or find_entry(spv.Kind_BuiltIn, value) == NULL:
        return NULL
    if spv.BuiltIn_WorkDim <= value <= spv.BuiltIn_SubgroupLocalInvocationId:
        return put_enumerant(out, spv.Kind_BuiltIn, value)
    out = put_enumerant(put_chars(out, "gl_"), spv.Kind_BuiltIn, value)
    if memcmp(out - 2, b"Id", 2) == 0:
        put_chars(out - 2, "ID")
    if spv.BuiltIn_NumWorkgroups <= value <= spv.BuiltIn_WorkgroupId:
        start[strlen("gl_NumWork") if value == spv.BuiltIn_NumWorkgroups else strlen("gl_Work")] = c"G"
    return out


cdef inline char* put_constant(Namer* namer, const uint32_t* words) except? NULL nogil:
    cdef char* digit = put_char(put_part(namer, namer.draft, words[1]), c"_")
    cdef uint32_t place = namer.stream.definitions[words[1]] - 1U
    cdef NumberForm form = form_of(instruction_at(namer.stream, place) if place < namer.index else NULL)
    cdef char* end = put_literal(digit, words + 3, form) if form.width else digit
    while digit < end:
        digit[0] = c"n" if digit[0] == c"-" else name_character(digit[0])
        digit += 1
    return end


cdef inline char* put_type(Namer* namer, const uint32_t* words) noexcept nogil:
    cdef uint32_t opcode = opcode_of(words)
    cdef char* out = namer.draft
    if opcode == spv.OpTypePointer:
        out = put_enumerant(put_chars(out, "_ptr_"), spv.Kind_StorageClass, words[2])
        return put_part(namer, put_char(out, c"_"), words[3])
    if opcode == spv.OpTypeVector:
        return put_part(namer, put_decimal(put_char(out, c"v"), words[3]), words[2])
    if opcode == spv.OpTypeMatrix:
        return put_part(namer, put_decimal(put_chars(out, "mat"), words[3]), words[2])
    if opcode == spv.OpTypeArray:
        return put_part(namer, put_char(put_part(namer, put_chars(out, "_arr_"), words[2]), c"_"), words[3])
    if opcode == spv.OpTypeRuntimeArray:
        return put_part(namer, put_chars(out, "_runtimearr_"), words[2])
    if opcode == spv.OpTypeNodePayloadArrayAMDX:
        return put_part(namer, put_chars(out, "_payloadarr_"), words[2])
    if opcode == spv.OpTypeUntypedPointerKHR:
        return put_enumerant(put_chars(out, "_ptr_"), spv.Kind_StorageClass, words[2])
    if opcode == spv.OpTypeStruct:
        return put_decimal(put_chars(out, "_struct_"), own_id(namer.stream, words[1]))
    if opcode == spv.OpTypeOpaque:
        out = put_chars(out, "Opaque_")
        return put_sanitised(out, string_of(words, 2)) if words[2] & 0xFF else put_char(out, c"_")
    if opcode == spv.OpTypePipe:
        return put_enumerant(put_chars(out, "Pipe"), spv.Kind_AccessQualifier, words[2])
    if opcode == spv.OpTypeInt:
        return put_integer_type(out, words[2], words[3] != 0)
    if opcode == spv.OpTypeFloat:
        return put_float_type(out, words)
    if opcode == spv.OpTypeVoid:
        return put_chars(out, "void")
    if opcode == spv.OpTypeBool:
        return put_chars(out, "bool")
    if opcode >= spv.OpTypeEvent:  # OpenCL's other types go by their opcode.
        return put_chars(out, find_entry(spv.Kind_Op, opcode).name + strlen("OpType"))
    return NULL


cdef inline char* put_integer_type(char* out, uint32_t width, bint is_signed) noexcept nogil:
    if width not in (8, 16, 32, 64):
        return put_decimal(put_char(out, c"i" if is_signed else c"u"), width)
    cdef const char* name = b"uchar" if width == 8 else b"ushort" if width == 16 else b"uint"
    if width == 64:
        name = b"ulong"
    return put_chars(out, name + is_signed)


cdef inline char* put_float_type(char* out, const uint32_t* words) noexcept nogil:
    cdef const char* encoded = encoding_name(words[3]) if length_of(words) > 3 else NULL
    if encoded != NULL:
        return put_chars(out, encoded)
    if words[2] == 16:
        return put_chars(out, "half")
    if words[2] == 32:
        return put_chars(out, "float")
    return put_chars(out, "double") if words[2] == 64 else put_decimal(put_chars(out, "fp"), words[2])


cdef inline const char* encoding_name(uint32_t encoding) noexcept nogil:
    if encoding == spv.FPEncoding_BFloat16KHR:
        return "bfloat16"
    if encoding == spv.FPEncoding_Float8E4M3EXT:
        return "fp8e4m3"
    if encoding == spv.FPEncoding_Float8E5M2EXT:
        return "fp8e5m2"
    if encoding == spv.FPEncoding_Float6E2M3EXT:
        return "fp6e2m3"
    if encoding == spv.FPEncoding_Float6E3M2EXT:
        return "fp6e3m2"
    if encoding == spv.FPEncoding_Float4E2M1EXT:
        return "fp4e2m1"
    if encoding == spv.FPEncoding_Float8UnsignedE8M0EXT:
        return "fp8e8m0"
    if encoding == spv.FPEncoding_MXInt8EXT:
        return "mxint8"
    return NULL
