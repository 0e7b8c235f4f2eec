"""Write a word stream from Python: one instruction at a time, or many from arrays."""

from cpython.bytes cimport PyBytes_FromStringAndSize
from libc.stdint cimport uint32_t
from libc.string cimport memcpy

from spvfast._native.base.buffer cimport free_buffer, put_word, reserve
from spvfast._native.binary.encode cimport (
    BOUND_WORD, GENERATOR_WORD, MAX_INSTRUCTION_WORDS, VERSION_WORD, begin_instruction, end_instruction, put_header,
    put_string,
)
from spvfast._native.grammar.tables cimport refuse_long_instruction

from spvfast.errors import ValidationError


cdef class EncoderBase:
    cdef WordBuffer buffer
    cdef bint busy  # Python code or another thread may run while an instruction is half written.

    def __cinit__(self):
        put_header(&self.buffer, 0, 0, 0)

    def __init__(self, uint32_t version, uint32_t generator):
        self.buffer.words[VERSION_WORD] = version
        self.buffer.words[GENERATOR_WORD] = generator

    def __dealloc__(self):
        free_buffer(&self.buffer)

    cdef int acquire(self) except -1:
        if self.busy:
            raise RuntimeError("an Encoder serves one call at a time")
        self.busy = True
        return 0

    def instruction(self, opcode, *operands):
        """Append one instruction. If an operand is refused, nothing is appended.

        An int is one word (negative ones too), a float is 32 bits wide, a str or bytes is a string, and a numpy
        scalar is a literal of its own type, from 8 to 64 bits.
        """
        if not 0 <= opcode <= 0xFFFF:
            raise ValidationError(f"{opcode} is no opcode; those range from 0 to 65,535")
        cdef size_t start = self.buffer.count
        self.acquire()
        try:
            begin_instruction(&self.buffer, opcode)
            for operand in operands:
                put_operand(&self.buffer, operand)
            end_instruction(&self.buffer, start)
        except BaseException:
            self.buffer.count = start
            raise
        finally:
            self.busy = False

    def _append_packed(self, bytes opcodes not None, bytes counts not None, bytes operands not None):
        """Each holds uint32 words: an opcode and an operand count per instruction, and all the operands."""
        cdef size_t count = min(len(opcodes), len(counts)) // 4, total = len(operands) // 4
        cdef const uint32_t* opcode_words = <const uint32_t*><const char*>opcodes
        cdef const uint32_t* count_words = <const uint32_t*><const char*>counts
        cdef const uint32_t* operand_words = <const uint32_t*><const char*>operands
        self.acquire()
        try:
            with nogil:
                check_counts(opcode_words, count_words, count, total)
                reserve(&self.buffer, count + total)
                interleave(&self.buffer, opcode_words, count_words, count, operand_words)
        finally:
            self.busy = False

    def _bytes_with_bound(self, uint32_t bound):
        self.acquire()
        self.busy = False
        self.buffer.words[BOUND_WORD] = bound
        return PyBytes_FromStringAndSize(<const char*>self.buffer.words, 4 * self.buffer.count)


cdef int put_operand(WordBuffer* buffer, object operand) except -1:
    if isinstance(operand, int):
        if not -0x80000000 <= operand <= 0xFFFFFFFF:
            raise ValidationError(f"{operand} does not fit one word; give a 64-bit literal as a numpy scalar")
        return put_word(buffer, <uint32_t><long long>operand)
    if isinstance(operand, (str, bytes)):
        return put_text(buffer, operand)
    for word in number_type_of(operand).encode(operand):
        put_word(buffer, word)
    return 0


cdef int put_text(WordBuffer* buffer, object text) except -1:
    cdef bytes encoded
    try:
        encoded = text.encode("utf-8", "surrogateescape") if isinstance(text, str) else bytes(text)
    except UnicodeEncodeError as error:
        raise ValidationError(f"{text!r} cannot be written as UTF-8: {error.reason}") from None
    if b"\0" in encoded:
        raise ValidationError(f"{text!r} holds a zero character, which would end a SPIR-V string")
    return put_string(buffer, encoded, len(encoded))


cdef object number_type_of(object number):
    from spvfast._support.numbers import NumberType
    if type(number) is float:
        return NumberType("float", 32)
    kind = {"i": "int", "u": "uint", "f": "float"}.get(getattr(getattr(number, "dtype", None), "kind", None))
    if kind is None:
        raise ValidationError(f"an operand is an int, a float, a str or a numpy scalar, not {type(number).__name__}")
    return NumberType(kind, 8 * number.dtype.itemsize)


cdef int check_counts(const uint32_t* opcodes, const uint32_t* counts, size_t count, size_t total) except -1 nogil:
    cdef size_t i, claimed = 0
    for i in range(count):
        if opcodes[i] > 0xFFFF:
            with gil:
                raise ValidationError(f"opcodes[{i}] is {opcodes[i]}, but opcodes range from 0 to 65,535")
        if counts[i] >= MAX_INSTRUCTION_WORDS:
            refuse_long_instruction(opcodes[i], <size_t>counts[i] + 1)
        claimed += counts[i]
    if claimed != total:
        with gil:
            raise ValidationError(f"the counts add up to {claimed} operand words, but there are {total}")
    return 0


cdef void interleave(
    WordBuffer* buffer, const uint32_t* opcodes, const uint32_t* counts, size_t count, const uint32_t* operands
) noexcept nogil:
    cdef uint32_t* out = buffer.words + buffer.count
    cdef size_t i
    for i in range(count):
        out[0] = (counts[i] + 1) << 16 | opcodes[i]
        memcpy(out + 1, operands, 4 * <size_t>counts[i])
        out += counts[i] + 1
        operands += counts[i]
    buffer.count = out - buffer.words
