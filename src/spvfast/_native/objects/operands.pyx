"""Operands as Python values."""

from cpython.unicode cimport PyUnicode_DecodeUTF8
from libc.string cimport memcpy, strlen

from spvfast._native.binary.reader cimport OPERAND, Operand, Reader, next_operand, open_reader, read_instruction
from spvfast._native.binary.stream cimport length_of, opcode_of
from spvfast._native.grammar.enums cimport (
    Kind_Count, Kind_IdResult, Kind_IdResultType, Kind_LiteralCaseValue, Kind_LiteralContextDependentNumber,
    Kind_LiteralExtInstInteger, Kind_LiteralFloat, Kind_LiteralSpecConstantOpInteger, Kind_LiteralString, Kind_Op,
    Kind_Unknown, OpTypeInt,
)
from spvfast._native.grammar.tables cimport TABLES, Category_BitEnum, is_id_kind


class Id(int):
    """An int that is a SPIR-V id, which tells it apart from a literal among an instruction's operands."""

    __slots__ = ()
    __module__ = "spvfast"
    __str__ = int.__repr__

    def __repr__(self):
        return f"Id({self})"


# Filled on first use, since loading the enums takes longer than most jobs do.
cdef list enum_classes = [None] * Kind_Count
cdef list opcode_members = [None] * TABLES[Kind_Op].direct_count


cdef object id_object(uint32_t id):
    return Id(id) if id else None


cdef object opcode_object(uint32_t opcode):
    if opcode >= TABLES[Kind_Op].direct_count:
        return opcode
    member = opcode_members[opcode]
    if member is None:
        member = opcode_members[opcode] = enum_object(Kind_Op, opcode)
    return member


cdef str string_object(const char* text):
    return PyUnicode_DecodeUTF8(text, strlen(text), "surrogateescape")


cdef tuple typed_operands(const Stream* stream, uint32_t index):
    cdef Reader reader
    cdef Operand operand
    cdef list values = []
    open_reader(&reader, stream)
    read_instruction(&reader, index)
    while next_operand(&reader, &operand) == OPERAND:
        if operand.kind == Kind_Unknown:
            values += [reader.words[at] for at in range(operand.at, operand.at + operand.count)]
        elif operand.kind not in (Kind_IdResult, Kind_IdResultType):
            values.append(operand_object(&reader, &operand))
    return tuple(values)


cdef object operand_object(const Reader* reader, const Operand* operand):
    cdef const uint32_t* words = reader.words + operand.at
    cdef float single
    if is_id_kind(operand.kind):
        return Id(words[0])
    if operand.kind > Kind_Op:
        return enum_object(operand.kind, words[0])
    if operand.kind == Kind_LiteralString:
        return string_object(<const char*>words)
    if operand.kind in (Kind_LiteralContextDependentNumber, Kind_LiteralCaseValue):
        return number_object(reader.number_type, int.from_bytes((<const char*>words)[:4 * operand.count], "little"))
    if operand.kind == Kind_LiteralExtInstInteger and reader.set_kind != Kind_Unknown:
        return enum_object(reader.set_kind, words[0])
    if operand.kind == Kind_LiteralSpecConstantOpInteger:
        return opcode_object(words[0])
    if operand.kind == Kind_LiteralFloat:
        memcpy(&single, words, 4)
        return single
    return words[0]


cdef object enum_object(uint32_t kind, uint32_t value):
    if enum_classes[kind] is None:
        from spvfast import enums
        enum_classes[kind] = getattr(enums, TABLES[kind].name.decode())
    if TABLES[kind].category == Category_BitEnum:
        return enum_classes[kind](value)
    return enum_classes[kind].from_u32(value) or value


cdef object number_object(const uint32_t* number_type, object bits):
    from spvfast._support.numbers import NumberType
    if number_type == NULL:
        return bits
    if opcode_of(number_type) == OpTypeInt:
        return NumberType("int" if number_type[3] else "uint", number_type[2]).decode(bits)
    return NumberType("float", number_type[2], number_type[3] if length_of(number_type) > 3 else None).decode(bits)
