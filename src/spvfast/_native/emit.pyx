"""Put checked instructions where they belong: the half of `Builder` and `Editor` that runs for each instruction."""

cimport cython
from cpython.bytes cimport PyBytes_FromStringAndSize
from libc.stdint cimport UINT32_MAX

from spvfast._native cimport constants as spv
from spvfast._native.buffer cimport free_buffer, put_words
from spvfast._native.check cimport Definition, IdTable, encode_checked
from spvfast._native.grammar cimport find_opcode, result_word
from spvfast._native.layout cimport (
    ANYWHERE, DECLARATIONS, DEFINITIONS, GLOBALS, GRAPHS, SECTION_COUNT, ends_block, is_line, is_type, is_variable,
    section_of,
)
from spvfast._native.module cimport Instruction, ModuleBase
from spvfast._native.stream cimport length_of, opcode_of, result_of

from spvfast._native.operands import Id
from spvfast.errors import ValidationError


cdef object id_class = Id


cdef class Fragment:
    def __dealloc__(self):
        free_buffer(&self.buffer)

    def __len__(self):
        return self.buffer.count

    cdef int add(self, const uint32_t* words, size_t count) except -1:
        return put_words(&self.buffer, words, count)


@cython.final
cdef class Cursor:
    """Where code goes: a function that is being written, or a place in the module that is being edited."""

    cdef readonly Fragment code
    cdef readonly Fragment variables    # Ends where the function's next variable goes. None before its first block.
    cdef readonly uint32_t section
    cdef readonly uint32_t label        # Of the open block; 0 after its terminator.
    cdef readonly uint32_t function     # 0 unless this is a new function or graph, whose structure is checked.
    cdef Cursor outer

    def __init__(self, Fragment code not None, Fragment variables, uint32_t section, uint32_t label):
        self.code, self.variables, self.section, self.label = code, variables, section, label


cdef class Emitter:
    cdef readonly IdTable _ids
    cdef readonly tuple _sections
    cdef public Cursor _cursor
    cdef dict shared        # From an instruction's bytes, with a result id of 0, to its Id or None.
    cdef dict imports       # By name, to spare each extended instruction the search for its set.
    cdef size_t line_words  # How much of the globals' end is line information, which a function takes along.

    def __cinit__(self):
        self._ids = IdTable()
        self._sections = tuple([Fragment() for _ in range(SECTION_COUNT)])
        self.shared = {}
        self.imports = {}

    def __init__(self, ModuleBase source=None):
        cdef uint32_t index
        if source is not None:
            self._ids = IdTable(source)
            for index in range(source.stream.count):
                self.offer(source.source_words + source.stream.offsets[index])

    def new_id(self):
        """An id that nothing defines yet. Use it at once, and define it later by passing it as ``id=``."""
        return id_class(self._ids.fresh())

    def emit(self, opcode, *operands, id=None):
        """Write any instruction, and return its result id or None. Its result type, if it has one, comes first."""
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

    def _forget(self, Instruction instruction not None):
        cdef const uint32_t* words = source_words(instruction)
        if is_shared(opcode_of(words)) and self.shared.get(key_of(words)) == instruction.result_id:
            self.shared.pop(key_of(words), None)
        self.undefine(result_of(words))

    def _remember(self, Instruction instruction not None):
        self._ids.define(source_words(instruction))
        self.offer(source_words(instruction))

    def _take_back(self, Fragment fragment not None, size_t keep):
        cdef const uint32_t* words
        cdef uint32_t result
        cdef size_t at = 0
        cdef bytes data = PyBytes_FromStringAndSize(<const char*>fragment.buffer.words, 4 * fragment.buffer.count)
        fragment.buffer.count = min(keep, fragment.buffer.count)
        undefined = []
        while 4 * at < <size_t>len(data):
            words = <const uint32_t*><const char*>data + at
            result = result_of(words)
            if at >= keep:
                if is_shared(opcode_of(words)) and self.shared.get(key_of(words)) == (result or None):
                    self.shared.pop(key_of(words), None)
                if result:
                    self.undefine(result)
                    undefined.append(result)
            at += length_of(words)
        return undefined

    cdef Definition* look_up(self, object id) except? NULL:
        return self._ids.find(id) if isinstance(id, int) and 0 < id <= UINT32_MAX else NULL

    cdef void undefine(self, uint32_t id) noexcept:
        cdef Definition* found = self._ids.find(id)
        if found:
            found.opcode = 0
        self.imports.clear()

    # Let later calls share an instruction of the source.
    cdef int offer(self, const uint32_t* words) except -1:
        if is_shared(opcode_of(words)):
            self.shared.setdefault(key_of(words), id_class(result_of(words)) if result_of(words) else None)
        return 0

    cdef object write(self, uint32_t opcode, tuple operands, object chosen):
        cdef WordBuffer out = WordBuffer(NULL, 0, 0)
        if opcode == spv.OpExtInst and len(operands) > 1 and type(operands[1]) is str and operands[1] in self.imports:
            operands = (operands[0], self.imports[operands[1]]) + operands[2:]
        try:
            deferred = encode_checked(&out, self._ids, opcode, operands)
            if chosen is not None:
                self.check_result(opcode, chosen)
            self.check_place(out.words)
            if deferred is not None:
                for word, value in deferred:
                    out.words[<size_t>word] = self.id_for(value)
            return self.write_shared(out.words, chosen) if is_shared(opcode) else self.store(out.words, chosen)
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

    cdef int check_place(self, const uint32_t* words) except -1:
        cdef uint32_t opcode = opcode_of(words), section = section_of(words)
        cdef Cursor cursor = self._cursor
        if opcode == spv.OpGraphEndARM and (cursor is None or not cursor.function):
            raise refusal(opcode, "no graph is open")
        if section != DEFINITIONS or opcode == spv.OpFunction:
            return 0
        if cursor is None or cursor.section < DECLARATIONS:
            where = "begin one with function()" if self._ids.source is None else "say where, as with before()"
            raise refusal(opcode, f"it belongs in a function; {where}")
        if is_variable(opcode):
            if cursor.variables is None:
                raise refusal(opcode, "the function has no block yet; begin one with label()")
        elif not cursor.function or cursor.section == GRAPHS:
            pass
        elif opcode in (spv.OpLabel, spv.OpFunctionEnd):
            if cursor.label:
                raise refusal(opcode, f"block %{cursor.label} is still open; end it with a branch or a return")
        elif opcode == spv.OpFunctionParameter:
            if cursor.variables is not None:
                raise refusal(opcode, "parameters must come before the function's first block")
        elif not cursor.label:
            raise refusal(opcode, "no block is open; begin one with label()")
        return 0

    cdef object write_shared(self, uint32_t* words, object chosen):
        cdef uint32_t opcode = opcode_of(words)
        if chosen is not None and not must_be_unique(opcode):
            return self.store(words, chosen)
        key = key_of(words)
        found = self.shared.get(key, self)
        if found is self:
            found = self.shared[key] = self.store(words, chosen)
        elif chosen is not None:
            raise refusal(opcode, f"this type may be declared only once, and it already is %{found}")
        return found

    cdef object store(self, uint32_t* words, object result):
        cdef uint32_t opcode = opcode_of(words)
        if result_word(opcode):
            if result is None:
                result = id_class(self._ids.fresh())
            words[result_word(opcode)] = result
        cdef bint trails = self._cursor is None and self.follows_functions(words)
        (<Fragment>self._sections[DEFINITIONS] if trails else self.destination(words)).add(words, length_of(words))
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

    cdef Fragment destination(self, const uint32_t* words):
        cdef uint32_t opcode = opcode_of(words), section = section_of(words)
        cdef Cursor cursor = self._cursor
        if opcode in (spv.OpFunction, spv.OpGraphARM) and not self.replaces_header(words):
            return self.open_function(words[2], section)
        if section == ANYWHERE:
            in_code = cursor is not None and cursor.section >= GLOBALS and not is_shared(opcode)
            section = cursor.section if in_code else GLOBALS
        if cursor is None or (section != cursor.section and section != DEFINITIONS):
            if section == GLOBALS:
                self.line_words = self.line_words + length_of(words) if is_line(opcode) else 0
            return self._sections[section]
        if is_variable(opcode) and section == DEFINITIONS:
            return cursor.variables
        if cursor.function and cursor.code is cursor.variables and not is_line(opcode):
            cursor.code = Fragment()
        return cursor.code

    cdef bint replaces_header(self, const uint32_t* words) noexcept:
        return words[2] < self._ids.first_new and self._cursor is not None and not self._cursor.function

    cdef Fragment open_function(self, uint32_t function, uint32_t section):
        cdef Cursor cursor = Cursor(Fragment(), None, section, 0)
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
            cursor.label = words[1]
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


cdef inline const uint32_t* source_words(Instruction instruction) noexcept:
    return instruction.owner.source_words + instruction.owner.stream.offsets[instruction.index]


cdef inline bint is_shared(uint32_t opcode) noexcept:
    return (is_type(opcode) and result_word(opcode)) or opcode in (
        spv.OpCapability, spv.OpExtension, spv.OpExtInstImport, spv.OpString, spv.OpUndef, spv.OpConstant,
        spv.OpConstantTrue, spv.OpConstantFalse, spv.OpConstantComposite, spv.OpConstantSampler, spv.OpConstantNull,
        spv.OpConstantCompositeReplicateEXT,
    )


cdef inline bint must_be_unique(uint32_t opcode) noexcept:
    return is_type(opcode) and opcode not in (
        spv.OpTypeStruct, spv.OpTypeArray, spv.OpTypeRuntimeArray, spv.OpTypeNodePayloadArrayAMDX, spv.OpTypePointer,
        spv.OpTypeUntypedPointerKHR,
    )


cdef bytes key_of(const uint32_t* words):
    cdef bytes key = PyBytes_FromStringAndSize(<const char*>words, 4 * length_of(words))
    if result_word(opcode_of(words)):
        (<uint32_t*><char*>key)[result_word(opcode_of(words))] = 0
    return key


cdef object refusal(uint32_t opcode, str reason):
    return ValidationError(f"{find_opcode(opcode).name.decode()}: {reason}")
