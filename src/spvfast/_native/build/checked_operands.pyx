"""Turn Python operands into words, and refuse those that the grammar does not allow."""

cimport cython
from cpython.long cimport PyLong_AsLongLongAndOverflow
from cpython.number cimport PyNumber_Index
from libc.float cimport FLT_MAX
from libc.stdint cimport INT32_MAX, INT32_MIN, UINT32_MAX, uint64_t
from libc.string cimport memcpy, memset

from spvfast._native.base.buffer cimport free_buffer, put_word, reserve
from spvfast._native.binary.encode cimport MAX_INSTRUCTION_WORDS, begin_instruction, end_instruction, put_number
from spvfast._native.binary.stream cimport (
    Stream, instruction_at, length_of, opcode_of, result_of, result_type_of, row_of, string_of,
)
from spvfast._native.build.encoder cimport put_text
from spvfast._native.grammar cimport enums as spv
from spvfast._native.grammar.expected cimport Expected, advance, expect, expect_parameters, peek
from spvfast._native.grammar.tables cimport (
    RULES, TABLES, Category_BitEnum, Entry, Rule, find_entry, find_instruction_set, find_opcode, is_id_kind,
    opcode_name,
)
from spvfast._native.grammar.traits cimport group_of, is_type, result_word
from spvfast._native.objects.module cimport stream_of

from spvfast._native.objects.operands import Id
from spvfast.errors import LimitError, ValidationError


cdef enum:
    DEFINITION_WORDS = 2
    MOST_CONSTITUENTS = MAX_INSTRUCTION_WORDS - 3  # A longer structure goes on in a second instruction.

# What an id operand must be, unless it must be the result of one opcode.
cdef enum:
    ANYTHING = 0x10000
    A_TYPE
    A_VALUE

# By kind, once one of its members has been seen. Asking for them sooner would load every enum.
cdef list enum_classes = [None] * spv.Kind_Count
cdef object id_class = Id


cdef class IdTable:
    def __cinit__(self, ModuleBase source=None):
        cdef uint32_t index
        self.source = source
        self.source_count = 1 if source is None else stream_of(source).row_limit
        self.first_new = self.bound = 1 if source is None else first_free_id(stream_of(source))
        reserve(&self.storage, DEFINITION_WORDS * <size_t>self.source_count)
        self.storage.count = DEFINITION_WORDS * <size_t>self.source_count
        memset(self.storage.words, 0, 4 * self.storage.count)
        if source is not None:
            for index in range(stream_of(source).count):
                self.define(instruction_at(&source.held, index))

    def __dealloc__(self):
        free_buffer(&self.storage)

    cdef uint32_t fresh(self) except 0:
        if self.bound == UINT32_MAX:
            raise LimitError("the module has used up its ids; apply CompactIds first")
        reserve(&self.storage, DEFINITION_WORDS)
        put_number(&self.storage, 0, 32 * DEFINITION_WORDS)
        self.bound += 1
        return self.bound - 1

    cdef Definition* find(self, uint32_t id) noexcept:
        cdef Definition* definitions = <Definition*>self.storage.words
        if id >= self.first_new:
            return definitions + self.source_count + (id - self.first_new) if id < self.bound else NULL
        id = 0 if self.source is None else row_of(&self.source.held, id)
        return definitions + id if id else NULL

    cdef void define(self, const uint32_t* instruction) noexcept:
        cdef Definition* found = self.find(result_of(instruction))
        cdef uint32_t opcode = opcode_of(instruction)
        if found == NULL:
            return
        found[0] = Definition(result_type_of(instruction), 0, opcode)
        if opcode == spv.OpTypeInt:
            found.type, found.detail = instruction[2], instruction[3] != 0
        elif opcode == spv.OpTypeFloat:
            found.type, found.detail = instruction[2], instruction[3] + 1 if length_of(instruction) > 3 else 0
        elif opcode in (spv.OpTypeVector, spv.OpTypeMatrix):
            found.type, found.detail = instruction[2], instruction[3]
        elif opcode == spv.OpTypeStruct:
            found.detail = length_of(instruction) - 2
        elif opcode == spv.OpExtInstImport:
            found.detail = find_instruction_set(string_of(instruction, 2))


cdef uint32_t first_free_id(const Stream* stream) noexcept:
    return min(stream.highest_id, UINT32_MAX - 1) + 1


cdef list encode_checked(WordBuffer* out, IdTable ids, uint32_t opcode, tuple operands):
    cdef Checker checker = Checker.__new__(Checker)
    checker.out, checker.ids, checker.entry = out, ids, find_opcode(opcode)
    if checker.entry == NULL:
        raise ValidationError(f"the grammar has no opcode {opcode}; an Encoder can write it unchecked")
    checker.write(operands)
    return checker.deferred


cdef int check_constant(IdTable ids, const uint32_t* instruction) except -1:
    cdef uint32_t opcode = opcode_of(instruction)
    if group_of(opcode) != spv.Class_ConstantCreation or result_word(opcode) != 2:
        return 0
    cdef Definition declared = ids.find(instruction[1])[0]
    if declared.opcode == 0:
        return 0
    if opcode in (spv.OpConstantComposite, spv.OpSpecConstantComposite):
        return check_constituents(ids, instruction, declared)
    if opcode in (spv.OpConstantTrue, spv.OpConstantFalse, spv.OpSpecConstantTrue, spv.OpSpecConstantFalse):
        if declared.opcode != spv.OpTypeBool:
            raise misfit(instruction, declared, "it must be an OpTypeBool")
    return 0


cdef int check_constituents(IdTable ids, const uint32_t* instruction, Definition declared) except -1:
    cdef const Definition* part
    cdef uint32_t at, count = length_of(instruction) - 3
    if declared.opcode in (spv.OpTypeVoid, spv.OpTypeBool, spv.OpTypeInt, spv.OpTypeFloat, spv.OpTypePointer):
        raise misfit(instruction, declared, "it must be a composite type")
    if declared.opcode not in (spv.OpTypeVector, spv.OpTypeMatrix, spv.OpTypeStruct):
        return 0
    if count != min(declared.detail, <uint32_t>MOST_CONSTITUENTS):
        raise misfit(instruction, declared, f"it has {declared.detail} parts and {count} are given")
    for at in range(3, 3 + count if declared.opcode != spv.OpTypeStruct else 0):
        part = ids.find(instruction[at])
        if part.opcode and part.type != declared.type:
            reason = f"its parts have the type %{declared.type} and %{instruction[at]} has %{part.type}"
            raise misfit(instruction, declared, reason)
    return 0


cdef object misfit(const uint32_t* instruction, Definition declared, str reason):
    found = f"the type %{instruction[1]} is an {opcode_name(declared.opcode)}"
    return ValidationError(f"{opcode_name(opcode_of(instruction))}: {found}, but {reason}")


@cython.final
@cython.freelist(4)
@cython.no_gc
cdef class Checker:
    cdef WordBuffer* out
    cdef IdTable ids
    cdef const Entry* entry
    cdef const Entry* extended
    cdef Expected expected
    cdef Py_ssize_t position    # Of the operand at hand, counted from 1.
    cdef uint32_t set_kind
    cdef list deferred

    cdef int write(self, tuple operands) except -1:
        cdef Py_ssize_t i, count = len(operands)
        while count and operands[count - 1] is None:
            count -= 1
        begin_instruction(self.out, self.entry.value)
        expect(&self.expected, &RULES[self.entry.rules])
        self.set_kind = spv.Kind_Unknown
        for i in range(count):
            self.position = i + 1
            value = operands[i]
            if type(value) is tuple and len(<tuple>value) == 2 and self.at_pair():
                self.put((<tuple>value)[0])
                value = (<tuple>value)[1]
            self.put(value)
        cdef const Rule* rule = self.next_rule()
        if not rule.optional:
            raise ValidationError(f"{self.title()}: operand {count + 1} is missing; it must be {wanted(rule.kind)}")
        return end_instruction(self.out, 0)

    cdef inline const Rule* next_rule(self) except NULL:
        if peek(&self.expected).kind == spv.Kind_IdResult:
            put_word(self.out, 0)
            advance(&self.expected)
        return peek(&self.expected)

    cdef bint at_pair(self) except -1:
        cdef const Rule* rule = self.next_rule()
        return rule.kind != spv.Kind_End and rule[1].step == -1

    cdef int put(self, object value) except -1:
        cdef uint32_t kind = self.next_rule().kind
        advance(&self.expected)
        if is_id_kind(kind):
            return self.put_id(kind, value) if type(value) is id_class else self.defer(kind, value)
        if kind == spv.Kind_End:
            raise self.error(value, "the instruction takes no more operands")
        if type(value) is id_class:
            raise self.mismatch(value, kind)
        if kind > spv.Kind_Op:
            return self.put_enum(kind, value)
        return self.put_literal(kind, value)

    cdef int put_id(self, uint32_t kind, object value) except -1:
        cdef int overflow = 0
        cdef long long number = PyLong_AsLongLongAndOverflow(value, &overflow)
        cdef uint32_t needed, id = <uint32_t>number if 0 < number <= UINT32_MAX else 0
        cdef const Definition* found = self.ids.find(id)
        if found == NULL:
            raise self.error(value, "the module has no such id; new_id() makes one")
        if kind == spv.Kind_IdResultType:
            if found.opcode and not is_type(found.opcode):
                raise self.error(value, f"that is an {opcode_name(found.opcode)} and the result type must be a type")
        elif found.opcode:
            if found.opcode == spv.OpExtInstImport:
                self.set_kind = found.detail
            needed = self.role()
            if not plays(found.opcode, needed):
                raise self.error(value, f"that is an {opcode_name(found.opcode)} and it must be {role_name(needed)}")
        return put_word(self.out, id)

    cdef uint32_t role(self) noexcept:
        if self.extended != NULL and self.set_kind in (spv.Kind_GLSLstd450, spv.Kind_OpenCLstd):
            return A_VALUE
        return role_of(self.entry, self.out.count)

    cdef int defer(self, uint32_t kind, object value) except -1:
        if isinstance(value, str) and self.expected.rule.kind == spv.Kind_LiteralExtInstInteger:
            self.set_kind = find_instruction_set(value.encode("utf-8", "replace"))
        elif not (
            (kind == spv.Kind_IdScope and is_member(value, spv.Kind_Scope))
            or (kind == spv.Kind_IdMemorySemantics and is_member(value, spv.Kind_MemorySemantics))
        ):
            raise self.mismatch(value, kind)
        self.deferred = [*(self.deferred or ()), (self.out.count, value)]
        return put_word(self.out, 0)

    cdef int put_enum(self, uint32_t kind, object value) except -1:
        cdef uint32_t bit, word = self.enum_word(kind, value)
        if TABLES[kind].category == Category_BitEnum:
            for bit in range(32):
                if word >> bit & 1 and find_entry(kind, 1U << bit) == NULL:
                    raise self.error(value, f"bit {bit} of {TABLES[kind].name.decode()} has no meaning")
        elif find_entry(kind, word) == NULL:
            raise self.mismatch(value, kind)
        expect_parameters(&self.expected, kind, word)
        return put_word(self.out, word)

    cdef uint32_t enum_word(self, uint32_t kind, object value) except? 0:
        number = as_int(value)
        if not (is_member(value, kind) or type(number) is int) or not fits(number, 0, UINT32_MAX):
            raise self.mismatch(value, kind)
        return <long long>number

    cdef int put_literal(self, uint32_t kind, object value) except -1:
        cdef const Definition* selector
        if kind == spv.Kind_LiteralString:
            if not isinstance(value, str):
                raise self.mismatch(value, kind)
            return put_text(self.out, value)
        if kind == spv.Kind_LiteralContextDependentNumber:
            return self.put_typed(self.ids.find(self.out.words[1]), value)
        if kind == spv.Kind_LiteralCaseValue:
            selector = self.ids.find(self.out.words[1])
            return self.put_typed(self.ids.find(selector.type) if result_word(selector.opcode) == 2 else NULL, value)
        if kind == spv.Kind_LiteralFloat:
            return self.put_as(Definition(32, 0, spv.OpTypeFloat), value)
        if kind == spv.Kind_LiteralExtInstInteger and self.set_kind != spv.Kind_Unknown:
            return self.put_extended_number(value)
        if kind == spv.Kind_LiteralSpecConstantOpInteger:
            return self.put_embedded_opcode(value)
        number = as_int(value)
        if not isinstance(number, int) or not fits(number, 0, UINT32_MAX):
            raise self.mismatch(value, kind)
        return put_word(self.out, <long long>number)

    cdef int put_extended_number(self, object value) except -1:
        cdef uint32_t number = self.enum_word(self.set_kind, value)
        self.extended = find_entry(self.set_kind, number)
        if self.extended == NULL:
            raise self.mismatch(value, self.set_kind)
        # Non-semantic sets gain operands from version to version, and hold only ids, as OpExtInst's own rule says.
        if not TABLES[self.set_kind].import_name.startswith(b"NonSemantic."):
            expect(&self.expected, &RULES[self.extended.rules])
        return put_word(self.out, number)

    cdef int put_embedded_opcode(self, object value) except -1:
        cdef uint32_t opcode = self.enum_word(spv.Kind_Op, value)
        if result_word(opcode) != 2 or group_of(opcode) in (spv.Class_ConstantCreation, spv.Class_Extension):
            raise self.error(value, "it must be an operation that gives a value")
        expect(&self.expected, &RULES[find_opcode(opcode).rules + 2])
        return put_word(self.out, opcode)

    cdef int put_typed(self, const Definition* number_type, object value) except -1:
        if number_type == NULL or number_type.opcode not in (spv.OpTypeInt, spv.OpTypeFloat):
            raise self.error(value, "its type must be an integer or floating-point type that is already defined")
        return self.put_as(number_type[0], value)

    cdef int put_as(self, Definition number_type, object value) except -1:
        if put_common_number(self.out, number_type, value):
            return 0
        from spvfast._support.numbers import NumberType
        if number_type.opcode == spv.OpTypeInt:
            described = NumberType("int" if number_type.detail else "uint", number_type.type)
        else:
            described = NumberType("float", number_type.type, number_type.detail - 1 if number_type.detail else None)
        try:
            words = described.encode(value)
        except ValidationError as error:
            raise ValidationError(f"{self.title()}: {error}") from None
        for word in words:
            put_word(self.out, word)
        return 0

    cdef str title(self):
        return self.entry.name.decode() + (f" {self.extended.name.decode()}" if self.extended else "")

    cdef object error(self, object value, str reason):
        return ValidationError(f"{self.title()}: operand {self.position} is {value!r}, but {reason}")

    cdef object mismatch(self, object value, uint32_t kind):
        hint = "; constant() makes one of a number" if is_id_kind(kind) and type(value) in (int, float) else ""
        return self.error(value, f"it must be {wanted(kind)}{hint}")


# A short cut past `NumberType` for the commonest literals. False if this is not one, or does not fit.
cdef bint put_common_number(WordBuffer* out, Definition number_type, object value) except -1:
    cdef long long lowest = INT32_MIN if number_type.detail else 0
    cdef long long highest = INT32_MAX if number_type.detail else <long long>UINT32_MAX
    cdef uint64_t bits = 0
    cdef uint32_t word = 0
    cdef double wide
    cdef float narrow
    if number_type.opcode == spv.OpTypeInt:
        if number_type.type != 32 or not isinstance(value, int) or not fits(value, lowest, highest):
            return False
        bits = <long long>value
    elif type(value) is not float or number_type.detail or number_type.type not in (32, 64):
        return False
    elif number_type.type == 64:
        wide = value
        memcpy(&bits, &wide, 8)
    elif -FLT_MAX <= <double>value <= FLT_MAX:
        narrow = <float><double>value
        memcpy(&word, &narrow, 4)
        bits = word
    else:
        return False
    put_number(out, bits, number_type.type)
    return True


cdef inline bint fits(object integer, long long lowest, long long highest) noexcept:
    cdef int overflow = 0
    cdef long long number = PyLong_AsLongLongAndOverflow(integer, &overflow)
    return not overflow and lowest <= number <= highest


cdef bint is_member(object value, uint32_t kind) except -1:
    found = type(value)
    if enum_classes[kind] is None and found.__module__ == "spvfast.enums" and isinstance(value, int):
        if found.__name__ == TABLES[kind].name.decode():
            enum_classes[kind] = found
    return found is enum_classes[kind]


# What the id in this word must be. The grammar calls them all IdRef, so only the common instructions are covered.
cdef uint32_t role_of(const Entry* entry, size_t word) noexcept:
    cdef uint32_t opcode = entry.value
    if entry.group in (
        spv.Class_Arithmetic, spv.Class_Atomic, spv.Class_Bit, spv.Class_Composite, spv.Class_Conversion,
        spv.Class_Derivative, spv.Class_RelationalAndLogical, spv.Class_Image, spv.Class_Barrier,
    ) or opcode in (
        spv.OpAccessChain, spv.OpInBoundsAccessChain, spv.OpPtrAccessChain, spv.OpVariable, spv.OpReturnValue,
        spv.OpConstantComposite, spv.OpSpecConstantComposite,
    ):
        return A_VALUE
    if opcode in (spv.OpLoad, spv.OpStore, spv.OpCopyMemory):
        return A_VALUE if word <= 3 else ANYTHING  # A memory operand may name an alias scope.
    if opcode in (
        spv.OpTypeVector, spv.OpTypeMatrix, spv.OpTypeImage, spv.OpTypeSampledImage, spv.OpTypeRuntimeArray,
        spv.OpTypeStruct, spv.OpTypePointer, spv.OpTypeFunction,
    ):
        return A_TYPE
    if opcode == spv.OpTypeArray:
        return A_TYPE if word == 2 else A_VALUE
    return role_in_control_flow(opcode, word)


cdef uint32_t role_in_control_flow(uint32_t opcode, size_t word) noexcept:
    cdef uint32_t a_value = A_VALUE, a_label = spv.OpLabel, a_function = spv.OpFunction
    if opcode in (spv.OpBranch, spv.OpSelectionMerge, spv.OpLoopMerge):
        return a_label
    if opcode in (spv.OpBranchConditional, spv.OpSwitch):
        return a_value if word == 1 else a_label
    if opcode == spv.OpPhi:
        return a_value if word % 2 else a_label
    if opcode == spv.OpFunctionCall:
        return a_function if word == 3 else a_value
    if opcode == spv.OpEntryPoint:
        return a_function if word == 2 else a_value
    if opcode == spv.OpFunction:
        return spv.OpTypeFunction
    return ANYTHING


cdef inline bint plays(uint32_t opcode, uint32_t role) noexcept:
    if role == A_VALUE:
        return result_word(opcode) == 2
    return is_type(opcode) if role == A_TYPE else role in (ANYTHING, opcode)


cdef str role_name(uint32_t role):
    return "a value" if role == A_VALUE else "a type" if role == A_TYPE else f"an {opcode_name(role)}"


cdef object as_int(object value):
    try:
        return value if isinstance(value, int) else PyNumber_Index(value)
    except TypeError:
        return value


cdef str wanted(uint32_t kind):
    if kind == spv.Kind_IdResultType:
        return "the Id of the result type"
    if kind in (spv.Kind_IdScope, spv.Kind_IdMemorySemantics):
        return f"an Id or a member of {TABLES[kind].name.decode().removeprefix('Id')}"
    if is_id_kind(kind):
        return "an Id"
    if kind >= spv.Kind_Op or kind == spv.Kind_LiteralSpecConstantOpInteger:
        return f"a member of {TABLES[max(kind, <uint32_t>spv.Kind_Op)].name.decode()}"
    if kind == spv.Kind_LiteralString:
        return "a str"
    if kind in (spv.Kind_LiteralInteger, spv.Kind_LiteralExtInstInteger):
        return "a literal integer from 0 to 4,294,967,295"
    return "a literal number"
