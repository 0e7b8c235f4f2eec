"""Put checked instructions where they belong: the half of `Builder` and `Editor` that runs for each instruction."""

from cpython.bytes cimport PyBytes_FromStringAndSize
from libc.stdint cimport UINT32_MAX

from spvfast._native.analysis.alike cimport slot_of_alike
from spvfast._native.base.buffer cimport buffer_in, free_buffer, put_words
from spvfast._native.base.scratch cimport free_scratch
from spvfast._native.binary.stream cimport Stream, length_of, opcode_of, result_of
from spvfast._native.build.checked_operands cimport as_int, check_constant, encode_checked
from spvfast._native.build.shared_declarations cimport index_shared, is_shared, must_be_unique
from spvfast._native.grammar cimport enums as spv
from spvfast._native.grammar.enums cimport ANYWHERE, DECLARATIONS, DEFINITIONS, GLOBALS, GRAPHS, SECTION_COUNT
from spvfast._native.grammar.tables cimport find_opcode
from spvfast._native.grammar.traits cimport ends_block, is_line, is_variable, result_word, section_of
from spvfast._native.objects.module cimport (
    Instruction, ModuleBase, instruction_view, instructions_of, stream_of, words_of,
)

from spvfast._native.objects.operands import Id
from spvfast.errors import ValidationError


cdef enum:
    NO_OPCODE = 0x10000

cdef object id_class = Id
cdef object MISSING = object()


cdef class Fragment:
    def __init__(self, bint is_source=False):
        self.is_source = is_source

    def __dealloc__(self):
        free_buffer(&self.buffer)

    def __len__(self):
        return self.buffer.count

    def pass_terminator(self, Fragment other not None):
        """If the last instruction ends a block, move it to the end of `other`."""
        cdef size_t start = self.last_start()
        if other is not self and start < self.buffer.count and ends_block(opcode_of(self.buffer.words + start)):
            other.add(self.buffer.words + start, self.buffer.count - start)
            self.buffer.count = start

    cdef int add(self, const uint32_t* words, size_t count) except -1:
        return put_words(&self.buffer, words, count)

    cdef size_t last_start(self) noexcept:
        cdef size_t start = 0
        while start < self.buffer.count and start + length_of(self.buffer.words + start) < self.buffer.count:
            start += length_of(self.buffer.words + start)
        return start


cdef class Cursor:
    def __cinit__(
        self, Fragment code not None, uint32_t section, uint32_t label=0, Fragment variables=None, Fragment phis=None,
        uint32_t verbatim=NO_OPCODE,
    ):
        self.code, self.section, self.label = code, min(section, <uint32_t>GRAPHS), label
        self.variables, self.phis, self.verbatim = variables, phis, verbatim


cdef class Emitter:
    def __cinit__(self):
        self._ids = IdTable()
        self._sections = tuple([Fragment() for _ in range(SECTION_COUNT)])
        self._dropped = bytearray()
        self.shared = {}
        self.imports = {}

    def __dealloc__(self):
        free_scratch(&self.scratch)

    def __init__(self, ModuleBase source=None):
        if self.pin is not None:
            raise TypeError("it has been set up already")
        if source is not None:
            self._ids, self._dropped = IdTable(source), bytearray(instructions_of(source).count)
        self.pin = memoryview(self._dropped)

    def new_id(self):
        """An id that nothing defines yet. Use it at once, and define it later by passing it as ``id=``."""
        return id_class(self._ids.fresh())

    def emit(self, opcode, *operands, id=None):
        """Write any instruction, and return its result id or None. Its result type, if it has one, comes first."""
        opcode = as_int(opcode)
        if not isinstance(opcode, int) or not 0 <= opcode <= 0xFFFF:
            raise ValidationError(f"{opcode!r} is no opcode; give a member of Op")
        return self.write(opcode, operands, id)

    def type_of(self, id):
        """The result type of the instruction that defines `id`, or None."""
        cdef const Definition* found = self.look_up(id)
        return id_class(found.type) if found and result_word(found.opcode) == 2 else None

    def _value(self, uint32_t opcode, tuple operands not None, id):
        return self.write(opcode, operands, id)

    def _effect(self, uint32_t opcode, tuple operands not None):
        self.write(opcode, operands, None)

    def _defining_opcode(self, id):
        cdef const Definition* found = self.look_up(id)
        return found.opcode if found else 0

    def _number_shape(self, id):
        """The width and the count of the numbers in a scalar or vector type. For any other type the width is 0."""
        cdef const Definition* found = self.look_up(id)
        cdef uint32_t count = 1
        if found and found.opcode == spv.OpTypeVector:
            count, found = found.detail, self._ids.find(found.type)
        return found.type if found and found.opcode in (spv.OpTypeInt, spv.OpTypeFloat) else 0, count

    def _drop(self, Instruction instruction not None):
        self._dropped[self._index_of(instruction)] = True
        self.undefine(result_of(words_of(instruction)))

    def _restore(self, Instruction instruction not None):
        self._dropped[self._index_of(instruction)] = False
        self._ids.define(words_of(instruction))

    def _index_of(self, Instruction instruction not None):
        if instruction.owner is not self._ids.source and instruction.owner != self._ids.source:
            raise ValidationError(f"{instruction!r} is part of another module than the one that is being edited")
        return instruction.index

    def _take_back(self, Fragment fragment not None, size_t keep):
        """Shorten a fragment to a length that it once had, and return the ids that this leaves undefined."""
        cdef const uint32_t* words
        cdef size_t at = 0, count = fragment.buffer.count - min(keep, fragment.buffer.count)
        if count == 0:
            return []
        cdef bytes taken = PyBytes_FromStringAndSize(<const char*>(fragment.buffer.words + keep), 4 * count)
        fragment.buffer.count = keep
        undefined = []
        while at < count:
            words = <const uint32_t*><const char*>taken + at
            if is_shared(opcode_of(words)) and self.shared.get(key_of(words), MISSING) == (result_of(words) or None):
                del self.shared[key_of(words)]
            if result_of(words):
                self.undefine(result_of(words))
                undefined.append(result_of(words))
            at += length_of(words)
        return undefined

    cdef Definition* look_up(self, object id) except? NULL:
        return self._ids.find(id) if isinstance(id, int) and 0 < id <= UINT32_MAX else NULL

    cdef void undefine(self, uint32_t id) noexcept:
        cdef Definition* found = self._ids.find(id)
        if found:
            found.opcode = 0
        self.imports.clear()

    cdef object write(self, uint32_t opcode, tuple operands, object chosen):
        cdef WordBuffer out = buffer_in(NULL)
        cdef uint32_t section
        if opcode == spv.OpExtInst and len(operands) > 1 and type(operands[1]) is str and operands[1] in self.imports:
            operands = (operands[0], self.imports[operands[1]]) + operands[2:]
        if opcode in (spv.OpConstant, spv.OpSpecConstant) and len(operands) == 2 and type(operands[1]) is bool:
            if self._defining_opcode(operands[0]) == spv.OpTypeBool:
                return self.write(truth_opcode(opcode, operands[1]), operands[:1], chosen)
        try:
            deferred = encode_checked(&out, self._ids, opcode, operands)
            # The type and the operands of an instruction of the source change one after the other.
            if self._cursor is None or self._cursor.verbatim != opcode:
                check_constant(self._ids, out.words)
            if chosen is not None:
                self.check_result(opcode, chosen)
            section = section_of(out.words)
            self.check_place(out.words, section)
            if deferred is not None:
                for word, value in deferred:
                    out.words[<size_t>word] = self.id_for(value)
            if section != DEFINITIONS and is_shared(opcode):
                return self.write_shared(out.words, section, chosen)
            return self.store(out.words, section, chosen)
        finally:
            free_buffer(&out)

    cdef object id_for(self, object value):
        if isinstance(value, str):
            found = self.imports[value] = self.write(spv.OpExtInstImport, (value,), None)
            return found
        return self.write(spv.OpConstant, (self.write(spv.OpTypeInt, (32, 0), None), value), None)

    cdef int check_result(self, uint32_t opcode, object chosen) except -1:
        cdef const Definition* found = self.look_up(chosen) if type(chosen) is id_class else NULL
        if not result_word(opcode):
            raise refusal(opcode, f"it has no result, but id={chosen!r} was given")
        if found == NULL:
            raise refusal(opcode, f"id={chosen!r} is not an Id of this module; new_id() makes one")
        if found.opcode:
            raise refusal(opcode, f"id={chosen!r} is already defined, by an {find_opcode(found.opcode).name.decode()}")
        return 0

    cdef int check_place(self, const uint32_t* words, uint32_t section) except -1:
        cdef uint32_t opcode = opcode_of(words)
        cdef Cursor cursor = self._cursor
        if opcode == spv.OpGraphEndARM and cursor is None:
            raise refusal(opcode, "no graph is open")
        if section != DEFINITIONS or opcode == spv.OpFunction or (cursor is not None and cursor.verbatim == opcode):
            return 0
        if cursor is None or cursor.section < DECLARATIONS:
            where = "begin one with function()" if self._ids.source is None else "say where, as in `with before(...):`"
            raise refusal(opcode, f"it belongs in a function; {where}")
        if is_variable(opcode):
            if cursor.variables is None:
                raise refusal(opcode, "the function has no block yet; begin one with label()")
        elif opcode in (spv.OpLabel, spv.OpFunctionEnd):
            if cursor.label:
                raise refusal(opcode, f"block %{cursor.label} is still open; end it with a branch or a return")
        elif opcode == spv.OpFunctionParameter:
            if cursor.label or (cursor.function and cursor.variables is not None):
                raise refusal(opcode, "parameters must come before the function's first block")
        elif not cursor.label and cursor.section != GRAPHS:
            raise refusal(opcode, "no block is open; begin one with label()")
        return 0

    cdef object write_shared(self, uint32_t* words, uint32_t section, object chosen):
        cdef uint32_t opcode = opcode_of(words)
        if chosen is not None and not must_be_unique(opcode):
            return self.store(words, section, chosen)
        key = key_of(words)
        found = self.shared.get(key, MISSING)
        if found is MISSING and self._ids.source is not None:
            found = self.find_in_source(words)
        if found is MISSING:
            found = self.shared[key] = self.store(words, section, chosen)
        elif chosen is not None:
            raise refusal(opcode, f"this type may be declared only once, and it already is %{found}")
        return found

    cdef object find_in_source(self, const uint32_t* words):
        cdef const Stream* source = stream_of(self._ids.source)
        if self.in_source.slots == NULL:
            self.in_source = index_shared(source, &self.scratch)
        cdef uint32_t place = slot_of_alike(&self.in_source, source, words).value
        if place == 0 or self._dropped[place - 1]:
            return MISSING
        return instruction_view(self._ids.source, place - 1).result_id

    cdef object store(self, uint32_t* words, uint32_t section, object result):
        cdef uint32_t opcode = opcode_of(words)
        if result_word(opcode):
            if result is None:
                result = id_class(self._ids.fresh())
            words[result_word(opcode)] = result
        cdef bint trails = self._cursor is None and self.follows_functions(words)
        self.destination(words, DEFINITIONS if trails else section).add(words, length_of(words))
        self._ids.define(words)
        if trails:
            self._ids.find(words[2]).detail = True
        if self._cursor is not None:
            self.follow_structure(words)
        return result

    # A non-semantic instruction that mentions a function cannot stand among the globals, which come first.
    cdef bint follows_functions(self, const uint32_t* words) noexcept:
        cdef const Definition* found
        cdef uint32_t at
        if opcode_of(words) != spv.OpExtInst:
            return False
        if self._ids.find(words[3]).detail in (spv.Kind_DebugInfo, spv.Kind_OpenCLDebugInfo100):
            return False
        for at in range(5, length_of(words)):
            found = self._ids.find(words[at])
            if found == NULL:
                continue
            if found.opcode == spv.OpFunction or (found.opcode == spv.OpExtInst and found.detail != 0):
                return True
        return False

    cdef Fragment destination(self, const uint32_t* words, uint32_t section):
        cdef uint32_t opcode = opcode_of(words)
        cdef Cursor cursor = self._cursor
        if cursor is not None and cursor.verbatim == opcode:
            return cursor.code
        if opcode in (spv.OpFunction, spv.OpGraphARM):
            return self.open_function(words[2], section)
        if section == ANYWHERE:
            section = GLOBALS if cursor is None or cursor.section < GLOBALS or is_shared(opcode) else cursor.section
        if cursor is None or (section != cursor.section and section != DEFINITIONS):
            if section == GLOBALS:
                self.line_words = self.line_words + length_of(words) if is_line(opcode) else 0
            return self._sections[section]
        if is_variable(opcode) and section == DEFINITIONS:
            return cursor.variables
        if opcode == spv.OpPhi and cursor.phis is not None:
            return cursor.phis
        if cursor.function and cursor.code is cursor.variables and not is_line(opcode):
            cursor.code = Fragment()
        return cursor.code

    cdef Fragment open_function(self, uint32_t function, uint32_t section):
        cdef Cursor cursor = Cursor(Fragment(), section)
        cdef Fragment declarations = self._sections[GLOBALS]
        cursor.function, cursor.outer = function, self._cursor
        if 0 < self.line_words <= declarations.buffer.count:
            cursor.code.add(declarations.buffer.words + declarations.buffer.count - self.line_words, self.line_words)
            declarations.buffer.count -= self.line_words
        self.line_words = 0
        self._cursor = cursor
        return cursor.code

    cdef int follow_structure(self, const uint32_t* words) except -1:
        cdef uint32_t opcode = opcode_of(words)
        cdef Cursor cursor = self._cursor
        if opcode == spv.OpLabel:
            cursor.label, cursor.phis = words[1], None
            if cursor.variables is None:
                cursor.variables = cursor.code
        elif ends_block(opcode):
            cursor.label = 0
        elif opcode in (spv.OpFunctionEnd, spv.OpGraphEndARM) and cursor.function:
            self.close_function(cursor)
        return 0

    cdef int close_function(self, Cursor cursor) except -1:
        cdef bint is_declaration = cursor.variables is None and cursor.section == DEFINITIONS
        cdef Fragment section = self._sections[DECLARATIONS if is_declaration else cursor.section]
        if cursor.variables is not None and cursor.variables is not cursor.code:
            section.add(cursor.variables.buffer.words, cursor.variables.buffer.count)
        section.add(cursor.code.buffer.words, cursor.code.buffer.count)
        self._cursor = cursor.outer
        return 0


cdef inline uint32_t truth_opcode(uint32_t number_opcode, bint truth) noexcept:
    if number_opcode == spv.OpConstant:
        return spv.OpConstantTrue if truth else spv.OpConstantFalse
    return spv.OpSpecConstantTrue if truth else spv.OpSpecConstantFalse


cdef bytes key_of(const uint32_t* words):
    cdef bytes key = PyBytes_FromStringAndSize(<const char*>words, 4 * length_of(words))
    if result_word(opcode_of(words)):
        (<uint32_t*><char*>key)[result_word(opcode_of(words))] = 0
    return key


cdef object refusal(uint32_t opcode, str reason):
    return ValidationError(f"{find_opcode(opcode).name.decode()}: {reason}")
