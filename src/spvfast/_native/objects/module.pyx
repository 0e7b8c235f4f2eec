"""A decoded module as a Python object, and the views of its arrays and instructions."""

cimport cython
from cpython.buffer cimport PyBuffer_FillInfo
from cpython.bytes cimport PyBytes_AS_STRING, PyBytes_FromStringAndSize
from cpython.number cimport PyNumber_Index
from cpython.object cimport PyObject, PyTypeObject
from libc.stdint cimport UINT32_MAX
from libc.stdlib cimport free
from libc.string cimport memcmp, memset

from spvfast._native.base.buffer cimport buffer_in, free_buffer
from spvfast._native.base.memory cimport expect_to_fill
from spvfast._native.base.scratch cimport free_scratch
from spvfast._native.binary.decode cimport decode, index_sparse_ids
from spvfast._native.binary.encode cimport BOUND_WORD, GENERATOR_WORD, HEADER_WORDS, MAGIC, SCHEMA_WORD, VERSION_WORD
from spvfast._native.binary.header cimport little_endian_words
from spvfast._native.binary.rewrite cimport write_words
from spvfast._native.binary.stream cimport (
    clear_stream, length_of, opcode_at, opcode_of, place_of, result_of, result_type_of,
)
from spvfast._native.binary.uses cimport build_use_table, users_of
from spvfast._native.grammar.tables cimport opcode_name
from spvfast._native.objects.operands cimport id_object, opcode_object, typed_operands

from spvfast.errors import ValidationError


# What a module holds until its constructor has run, so that no method meets a NULL.
cdef uint32_t[HEADER_WORDS] EMPTY_WORDS = [MAGIC, 0x10000, 0, 1, 0]

cdef object module_class = ModuleBase
cdef tuple NO_ARGUMENTS = ()


@cython.no_gc
cdef class ModuleBase:
    def __cinit__(self):
        self.held.words, self.held.word_count = EMPTY_WORDS, HEADER_WORDS

    def __init__(self, data):
        if self.held.words != EMPTY_WORDS or self.held.offsets != NULL:
            raise TypeError("a Module is immutable")
        decode_into(self, data)

    def __dealloc__(self):
        free(self.owned_words)
        free_buffer(&self.index)
        free_scratch(&self.lookups)

    @property
    def version(self):
        """The header's SPIR-V version, such as ``(1, 3)``."""
        cdef uint32_t word = self.held.words[VERSION_WORD]
        return (word >> 16) & 0xFF, (word >> 8) & 0xFF

    @property
    def generator(self):
        """The header's generator word: a registered tool in the high half, its version in the low half."""
        return self.held.words[GENERATOR_WORD]

    @property
    def bound(self):
        """The header's id bound. It is only a hint: a module loads even if it is wrong."""
        return self.held.words[BOUND_WORD]

    @property
    def schema(self):
        """The header's reserved word."""
        return self.held.words[SCHEMA_WORD]

    @property
    def nbytes(self):
        """The size of the binary."""
        return 4 * <size_t>self.held.word_count

    @property
    def words(self):
        """Every word, the header's too, as a read-only ``uint32`` array."""
        return array_view(self, self.held.words, 4 * <size_t>self.held.word_count, "uint32")

    @property
    def id_mask(self):
        """Per word, whether it is an id (result ids too), as a read-only ``bool`` array."""
        return array_view(self, instructions_of(self).mask, self.held.word_count, "bool")

    @property
    def offsets(self):
        """Per instruction, its first word, as a read-only ``uint32`` array."""
        cdef const Stream* stream = instructions_of(self)
        return array_view(self, stream.offsets, 4 * <size_t>stream.count, "uint32")

    @property
    def opcodes(self):
        """Per instruction, its opcode, as a read-only ``uint32`` array."""
        cdef const Stream* stream = instructions_of(self)
        with cython.critical_section(self):
            if self.opcode_array is None:
                self.opcode_array = opcode_bytes(stream)
        return as_array(self.opcode_array, "uint32")

    def to_bytes(self):
        """The binary, little-endian."""
        if self.data is not None:
            return self.data
        return PyBytes_FromStringAndSize(<const char*>self.held.words, 4 * <size_t>self.held.word_count)

    def find(self, *opcodes):
        """The instructions that have one of these opcodes, in order."""
        cdef const Stream* stream = instructions_of(self)
        cdef unsigned char[0x2000] wanted  # A bit per opcode.
        cdef uint32_t index, opcode
        memset(wanted, 0, sizeof(wanted))
        for given in opcodes:
            number = PyNumber_Index(given)
            if 0 <= number <= 0xFFFF:
                opcode = number
                wanted[opcode // 8] |= 1 << opcode % 8
        found = []
        for index in range(stream.count):
            opcode = opcode_at(stream, index)
            if wanted[opcode // 8] >> opcode % 8 & 1:
                found.append(instruction_view(self, index))
        return found

    def definition(self, id):
        """The instruction whose result is `id`, or None."""
        cdef uint32_t number = as_word(id), place = place_of(stream_of(self), number)
        return instruction_view(self, place - 1) if place else None

    def defining(self, id):
        """Like `definition`, but an id that the module does not define is a `ValidationError`."""
        found = self.definition(id)
        if found is None:
            raise ValidationError(f"%{PyNumber_Index(id)} is not defined in this module")
        return found

    def uses(self, id):
        """The instructions that have `id` as an operand or as their result type, in order and once each."""
        cdef const Stream* stream = stream_of(self)
        cdef uint32_t i, count = 0, number = as_word(id)
        with cython.critical_section(self):
            if self.use_table == NULL:
                self.use_table = build_use_table(stream, &self.lookups)
        cdef const uint32_t* users = users_of(self.use_table, stream, number, &count)
        return [instruction_view(self, users[i]) for i in range(count)]

    def __len__(self):
        return instructions_of(self).count

    def __bool__(self):
        return True

    def __getitem__(self, key):
        indices = range(instructions_of(self).count)
        if isinstance(key, slice):
            return [instruction_view(self, index) for index in indices[key]]
        try:
            return instruction_view(self, indices[key])
        except IndexError:
            raise IndexError(f"there is no instruction {key} in a module of {len(indices)}") from None

    def __iter__(self):
        cdef InstructionIterator iterator = InstructionIterator.__new__(InstructionIterator)
        iterator.module = self
        return iterator

    def __eq__(self, other):
        if not isinstance(other, ModuleBase):
            return NotImplemented
        cdef ModuleBase that = other
        if self.held.word_count != that.held.word_count:
            return False
        return self is that or memcmp(self.held.words, that.held.words, 4 * <size_t>self.held.word_count) == 0

    def __hash__(self):
        if self.hash == 0:
            self.hash = hash(self.to_bytes())
        return self.hash

    def __reduce__(self):
        return type(self), (self.to_bytes(),)

    def __getbuffer__(self, Py_buffer* view, int flags):
        PyBuffer_FillInfo(view, self, <void*>self.held.words, 4 * <size_t>self.held.word_count, True, flags)


@cython.final
@cython.freelist(8)
cdef class Instruction:
    """A view of one instruction of a `Module`."""

    def __init__(self):
        raise TypeError("instructions come from a Module: index it, iterate over it or call its find()")

    @property
    def module(self):
        """The module that it is part of."""
        return self.owner

    @property
    def offset(self):
        """Its first word's position in the module's words."""
        return self.owner.held.offsets[self.index]

    @property
    def opcode(self):
        """A member of `Op`, or a plain int if the grammar lacks it."""
        return opcode_object(opcode_of(words_of(self)))

    @property
    def result_type(self):
        """The id of its result's type, or None."""
        return id_object(result_type_of(words_of(self)))

    @property
    def result_id(self):
        """The id that it defines, or None."""
        return id_object(result_of(words_of(self)))

    @property
    def id(self):
        """Like `result_id`, but an instruction without a result is a `ValidationError`."""
        return required(self, result_of(words_of(self)), "result")

    @property
    def type_id(self):
        """Like `result_type`, but an instruction without a result type is a `ValidationError`."""
        return required(self, result_type_of(words_of(self)), "result type")

    @property
    def operands(self):
        """The operands after the result: each an `Id`, an enum member, a str, an int or a float.

        An enumerant's parameters follow it. Words that the grammar does not explain are plain ints.
        """
        return typed_operands(stream_of(self.owner), self.index)

    @property
    def words(self):
        """Its words, the opcode's too, as a read-only ``uint32`` array."""
        return array_view(self.owner, words_of(self), 4 * length_of(words_of(self)), "uint32")

    def __eq__(self, other):
        if not isinstance(other, Instruction):
            return NotImplemented
        return self.index == (<Instruction>other).index and self.owner == (<Instruction>other).owner

    def __hash__(self):
        return hash((self.index, words_of(self)[0]))

    def __reduce__(self):
        return self.owner.__getitem__, (self.index,)

    def __str__(self):
        """Its line of assembly, with numbers for ids."""
        from spvfast._native.text.disassemble import instruction_text
        return instruction_text(self.owner, self.index)

    def __repr__(self):
        result = f"%{self.result_id} = " if self.result_id else ""
        return f"<Instruction {self.index}: {result}{self.opcode!s} {list(self.operands)}>"


cdef object required(Instruction instruction, uint32_t id, str what):
    if id == 0:
        name = opcode_name(opcode_of(words_of(instruction)))
        raise ValidationError(f"word {instruction.offset}: {name} has no {what}")
    return id_object(id)


@cython.final
cdef class InstructionIterator:
    cdef ModuleBase module
    cdef uint32_t next

    def __iter__(self):
        return self

    def __next__(self):
        cdef uint32_t index = self.next
        if index >= instructions_of(self.module).count:
            raise StopIteration
        self.next = index + 1
        return instruction_view(self.module, index)


@cython.final
cdef class Memory:
    """Read-only bytes of another object, which stays alive as long as they do."""

    cdef object owner
    cdef const void* start
    cdef size_t size

    def __getbuffer__(self, Py_buffer* view, int flags):
        PyBuffer_FillInfo(view, self, <void*>self.start, self.size, True, flags)


def set_module_class(cls):
    """Name the subclass that `loads` makes."""
    global module_class
    module_class = cls


cdef object public_module_class():
    return module_class


def loads(data):
    """Decode a binary of either byte order, held in any buffer or a ``uint32`` array."""
    # Native, since a Python function that calls the class would add noticeably to a typical shader's time.
    cdef ModuleBase module = empty_module(module_class)
    decode_into(module, data)
    return module


cdef inline ModuleBase empty_module(object cls):
    """``ModuleBase.__new__(cls)``, without looking that up."""
    return (<PyTypeObject*>ModuleBase).tp_new(<type>cls, <PyObject*>NO_ARGUMENTS, NULL)


cdef int decode_into(ModuleBase module, object data) except -1:
    cdef bytes words = little_endian_words(data)
    index_words(module, <const uint32_t*>PyBytes_AS_STRING(words), len(words) // 4)
    module.data = words
    return 0


cdef inline int index_words(ModuleBase module, const uint32_t* words, size_t count) except -1:
    cdef WordBuffer index = buffer_in(NULL)
    cdef Stream stream
    clear_stream(&stream)
    try:
        if count < GIL_FREE_WORDS:
            decode(&stream, words, count, &index, 0)
        else:
            with nogil:
                decode(&stream, words, count, &index, 0)
        with cython.critical_section(module):
            if module.held.offsets == NULL:  # Or else another thread was faster.
                module.held, module.index, index = stream, index, module.index
    finally:
        free_buffer(&index)
    return 0


cdef int index_module(ModuleBase module, bint with_ids) except -1:
    if module.held.offsets == NULL:
        index_words(module, module.held.words, module.held.word_count)
    with cython.critical_section(module):
        if with_ids and module.held.row_limit == 0:
            index_sparse_ids(&module.held, &module.lookups)
    return 0


cdef object array_view(ModuleBase module, const void* start, size_t size, str dtype):
    cdef Memory memory = Memory.__new__(Memory)
    memory.owner, memory.start, memory.size = module, start, size
    return as_array(memory, dtype)


cdef object as_array(object buffer, str dtype):
    import numpy
    return numpy.frombuffer(buffer, dtype)


cdef bytes opcode_bytes(const Stream* stream):
    cdef bytes opcodes = PyBytes_FromStringAndSize(NULL, 4 * <size_t>stream.count)
    cdef uint32_t* out = <uint32_t*>PyBytes_AS_STRING(opcodes)
    cdef uint32_t index
    for index in range(stream.count):
        out[index] = opcode_at(stream, index)
    return opcodes


cdef Instruction instruction_view(ModuleBase module, uint32_t index):
    cdef Instruction instruction = Instruction.__new__(Instruction)
    instruction.owner = module
    instruction.index = index
    return instruction


cdef uint32_t as_word(object id) except? 0:
    """0 for a number that no id can have."""
    number = PyNumber_Index(id)
    return number if 0 < number <= UINT32_MAX else 0


cdef ModuleBase module_from(object cls, Stream* stream):
    cdef bytes data = PyBytes_FromStringAndSize(NULL, 4 * <size_t>stream.word_count)
    cdef uint32_t* words = <uint32_t*>PyBytes_AS_STRING(data)
    if stream.word_count < 8 * GIL_FREE_WORDS:
        write_words(stream, words)
    else:
        with nogil:
            expect_to_fill(words, 4 * <size_t>stream.word_count)
            write_words(stream, words)
    return module_owning(cls, words, stream.word_count, data)


cdef ModuleBase module_owning(object cls, uint32_t* words, size_t count, bytes data):
    cdef ModuleBase module = empty_module(cls)
    module.held.words, module.held.word_count = words, <uint32_t>count
    module.data, module.owned_words = data, words if data is None else NULL
    return module
