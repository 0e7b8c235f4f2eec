# The decorations and names of ids and members, with those that come through decoration groups.
#
#     walk = walk_decorations(&decorations, find_subject(&decorations, id, WHOLE))
#     while next_decoration(&walk): ... walk.kind ... walk.parameters[0] ...

from libc.stdint cimport uint32_t, uint64_t
from libc.string cimport strlen

from spvfast._native.base.buffer cimport WordBuffer, append, buffer_in
from spvfast._native.base.scratch cimport Scratch, allocate_zeroed, release
from spvfast._native.base.table cimport Slot, Table, fill_slot, first_slot, next_slot, open_table
from spvfast._native.binary.stream cimport Stream, definition_of, instruction_at, length_of, opcode_of, string_of
from spvfast._native.grammar cimport enums as spv
from spvfast._native.grammar.traits cimport applies_group, describes_id, describes_member


cdef extern from *:
    const uint32_t WHOLE "UINT32_MAX"   # In place of a member's number: the id itself.


# An id or a member about which something is said.
cdef struct Subject:
    uint64_t kinds      # See `_kind_bit`.
    uint32_t id
    uint32_t member
    uint32_t first      # 1 + the number of its first note, or 0.
    uint32_t name       # 1 + the index of its first OpName or OpMemberName, or 0.


# One instruction's word on one subject.
cdef struct Note:
    uint32_t index
    uint32_t group      # If the instruction applies a decoration group: the group's id. Else 0.
    uint32_t next


cdef struct Decorations:
    const Stream* stream
    Table table         # To 1 + a subject's number.
    WordBuffer subject_words
    WordBuffer note_words
    uint64_t kinds      # Of all subjects together.
    bint has_groups


cdef struct DecorationWalk:
    const Decorations* decorations
    uint32_t next
    uint32_t next_outside   # Where to go on after the group that is being walked.
    bint in_group
    # The decoration at hand:
    uint32_t index
    uint32_t kind
    const uint32_t* parameters
    uint32_t parameter_words


# What to read besides the usual, or to leave out.
cdef enum:
    WITH_NAMES = 1
    WITHOUT_MEMBERS = 2     # They are most of a shader's decorations.


# Read the instructions before the index `stop`. In a valid module `first_declaration` is far enough.
cdef inline int read_decorations(
    const Stream* stream, uint32_t stop, uint32_t options, Decorations* decorations, Scratch* scratch
) except -1 nogil:
    cdef const uint32_t* instruction
    cdef uint32_t index, opcode
    decorations.stream, decorations.kinds, decorations.has_groups = stream, 0, False
    decorations.subject_words = decorations.note_words = buffer_in(scratch)
    open_table(&decorations.table, min(stop, <uint32_t>1024), scratch)
    for index in reversed(range(stop)):  # Backwards, since each note goes to the front of its list.
        instruction = instruction_at(stream, index)
        opcode = opcode_of(instruction)
        if opcode in (spv.OpName, spv.OpMemberName):
            if options & WITH_NAMES:
                _subject_for(decorations, instruction[1], _member_in(instruction)).name = index + 1
        elif describes_id(opcode) or (describes_member(opcode) and not options & WITHOUT_MEMBERS):
            _add_note(decorations, instruction[1], _member_in(instruction), index, 0)
        elif applies_group(opcode):
            _apply_group(decorations, index, instruction)
    if decorations.has_groups:
        _inherit_kinds(decorations)
    return 0


cdef inline uint32_t subject_count(const Decorations* decorations) noexcept nogil:
    return <uint32_t>(decorations.subject_words.count // (sizeof(Subject) // 4))


# They are numbered in no particular order.
cdef inline Subject* subject_at(const Decorations* decorations, uint32_t number) noexcept nogil:
    return <Subject*>decorations.subject_words.words + number


cdef inline uint32_t subject_number(const Decorations* decorations, const Subject* subject) noexcept nogil:
    return <uint32_t>(subject - subject_at(decorations, 0))


# NULL if nothing is said about it. Every function that takes a subject also takes NULL.
cdef inline const Subject* find_subject(const Decorations* decorations, uint32_t id, uint32_t member) noexcept nogil:
    cdef uint32_t value = _slot_of(decorations, id, member).value
    return subject_at(decorations, value - 1) if value else NULL


# False if no subject at all has this decoration.
cdef inline bint may_occur(const Decorations* decorations, uint32_t kind) noexcept nogil:
    return decorations.kinds & _kind_bit(kind) != 0


# The parameters of the subject's first decoration of this kind, or NULL.
cdef inline const uint32_t* parameters_of(
    const Decorations* decorations, const Subject* subject, uint32_t kind
) noexcept nogil:
    if subject == NULL or not subject.kinds & _kind_bit(kind):
        return NULL
    cdef DecorationWalk walk = walk_decorations(decorations, subject)
    while next_decoration(&walk):
        if walk.kind == kind:
            return walk.parameters
    return NULL


cdef inline bint subject_has(const Decorations* decorations, const Subject* subject, uint32_t kind) noexcept nogil:
    if kind < _EXACT_KINDS:
        return subject != NULL and subject.kinds & _kind_bit(kind) != 0
    return parameters_of(decorations, subject, kind) != NULL


# The first parameter, for a decoration that has one; `otherwise` if the subject lacks it.
cdef inline uint32_t number_of(
    const Decorations* decorations, const Subject* subject, uint32_t kind, uint32_t otherwise
) noexcept nogil:
    cdef const uint32_t* parameters = parameters_of(decorations, subject, kind)
    return parameters[0] if parameters else otherwise


cdef inline bint has_decoration(const Decorations* decorations, uint32_t id, uint32_t kind) noexcept nogil:
    return may_occur(decorations, kind) and subject_has(decorations, find_subject(decorations, id, WHOLE), kind)


# NULL if it has none, or if the names were not read.
cdef inline const char* name_of(const Decorations* decorations, const Subject* subject) noexcept nogil:
    if subject == NULL or subject.name == 0:
        return NULL
    return string_of(instruction_at(decorations.stream, subject.name - 1), 2 if subject.member == WHOLE else 3)


# Whether any decoration of this kind is given through a group.
cdef inline bint comes_from_groups(const Decorations* decorations, uint32_t kind) noexcept nogil:
    cdef const Subject* subject
    cdef uint32_t number
    for number in range(subject_count(decorations) if decorations.has_groups else 0):
        subject = subject_at(decorations, number)
        if (
            definition_of(decorations.stream, subject.id, spv.OpDecorationGroup)
            and subject_has(decorations, subject, kind)
        ):
            return True
    return False


# The LinkageType among the parameters of a LinkageAttributes decoration, which start with the name.
cdef inline uint32_t linkage_type_in(const uint32_t* parameters) noexcept nogil:
    return parameters[strlen(<const char*>parameters) // 4 + 1]


# The word at which a decorating instruction has its decoration.
cdef inline uint32_t decoration_word(const uint32_t* instruction) noexcept nogil:
    return 3 if describes_member(opcode_of(instruction)) else 2


cdef inline DecorationWalk walk_decorations(const Decorations* decorations, const Subject* subject) noexcept nogil:
    return DecorationWalk(decorations, subject.first if subject else 0, 0, False, 0, 0, NULL, 0)


# The same without what comes through groups. It is how a group's own decorations are walked.
cdef inline DecorationWalk walk_own_decorations(const Decorations* decorations, const Subject* subject) noexcept nogil:
    return DecorationWalk(decorations, subject.first if subject else 0, 0, True, 0, 0, NULL, 0)


# Move on to the next decoration, in the module's order. A group that another group lists passes nothing on.
cdef inline bint next_decoration(DecorationWalk* walk) noexcept nogil:
    cdef const Subject* group
    cdef const uint32_t* instruction
    cdef const Note* note
    while walk.next or walk.in_group:
        if walk.next == 0:
            walk.next, walk.in_group = walk.next_outside, False
            continue
        note = _note_at(walk.decorations, walk.next)
        walk.next = note.next
        if note.group == 0:
            instruction = instruction_at(walk.decorations.stream, note.index)
            walk.index, walk.kind = note.index, instruction[decoration_word(instruction)]
            walk.parameters = instruction + decoration_word(instruction) + 1
            walk.parameter_words = length_of(instruction) - decoration_word(instruction) - 1
            return True
        if not walk.in_group:
            group = find_subject(walk.decorations, note.group, WHOLE)
            walk.next_outside, walk.next, walk.in_group = walk.next, group.first if group else 0, True
    return False


# Per subject: the sum of weights[i] over its decorating instructions i. Unlike walks, it reads each group only once.
cdef inline uint64_t* sum_decorations(
    const Decorations* decorations, const uint64_t* weights, Scratch* scratch
) except NULL nogil:
    cdef size_t number, count = subject_count(decorations)
    cdef uint64_t* own = <uint64_t*>allocate_zeroed(scratch, 8 * count)
    cdef uint64_t* sums = <uint64_t*>allocate_zeroed(scratch, 8 * count) if decorations.has_groups else own
    cdef const Subject* group
    cdef const Note* note
    cdef uint32_t next
    for number in range(count):
        next = subject_at(decorations, number).first
        while next:
            note = _note_at(decorations, next)
            own[number] += 0 if note.group else weights[note.index]
            next = note.next
    for number in range(count if decorations.has_groups else 0):
        next, sums[number] = subject_at(decorations, number).first, own[number]
        while next:
            note = _note_at(decorations, next)
            group = find_subject(decorations, note.group, WHOLE)
            sums[number] += own[subject_number(decorations, group)] if group else 0
            next = note.next
    return sums


# `number` is a subject's `first` or a note's `next`.
cdef inline const Note* _note_at(const Decorations* decorations, uint32_t number) noexcept nogil:
    return <const Note*>decorations.note_words.words + (number - 1)


cdef enum:
    _EXACT_KINDS = 48


# The core decorations have a bit each. The others share the rest, so for them a bit means "perhaps".
cdef inline uint64_t _kind_bit(uint32_t kind) noexcept nogil:
    return <uint64_t>1 << (kind if kind < _EXACT_KINDS else _EXACT_KINDS + kind % (64 - _EXACT_KINDS))


cdef inline uint32_t _member_in(const uint32_t* instruction) noexcept nogil:
    return min(instruction[2], WHOLE - 1) if describes_member(opcode_of(instruction)) else WHOLE


# Ids and members mostly count upwards, and plain multiples of such numbers collide less than random ones would.
cdef inline uint32_t _hash_of(uint32_t id, uint32_t member) noexcept nogil:
    return id * 0x9E3779B1U + member * 0x6A09E667U


cdef inline Slot* _slot_of(const Decorations* decorations, uint32_t id, uint32_t member) noexcept nogil:
    cdef uint32_t hash = _hash_of(id, member)
    cdef Slot* slot = first_slot(&decorations.table, hash)
    cdef const Subject* subject
    while slot.value:
        subject = subject_at(decorations, slot.value - 1)
        if subject.id == id and subject.member == member:
            break
        slot = next_slot(&decorations.table, slot, hash)
    return slot


cdef inline Subject* _subject_for(Decorations* decorations, uint32_t id, uint32_t member) except NULL nogil:
    cdef Slot* slot = _slot_of(decorations, id, member)
    if slot.value:
        return subject_at(decorations, slot.value - 1)
    cdef Subject* subject = <Subject*>append(&decorations.subject_words, sizeof(Subject) // 4)
    subject[0] = Subject(0, id, member, 0, 0)
    fill_slot(&decorations.table, slot, _hash_of(id, member), subject_count(decorations))
    return subject


cdef inline int _add_note(
    Decorations* decorations, uint32_t id, uint32_t member, uint32_t index, uint32_t group
) except -1 nogil:
    cdef const uint32_t* instruction = instruction_at(decorations.stream, index)
    cdef Subject* subject = _subject_for(decorations, id, member)
    (<Note*>append(&decorations.note_words, sizeof(Note) // 4))[0] = Note(index, group, subject.first)
    subject.first = <uint32_t>(decorations.note_words.count // (sizeof(Note) // 4))
    if group == 0:
        subject.kinds |= _kind_bit(instruction[decoration_word(instruction)])
        decorations.kinds |= subject.kinds
    return 0


cdef inline int _apply_group(Decorations* decorations, uint32_t index, const uint32_t* instruction) except -1 nogil:
    cdef uint32_t word = length_of(instruction)
    decorations.has_groups = True
    while word > 2:
        if opcode_of(instruction) == spv.OpGroupDecorate:
            word -= 1
            _add_note(decorations, instruction[word], WHOLE, index, instruction[1])
        else:
            word -= 2
            _add_note(decorations, instruction[word], min(instruction[word + 1], WHOLE - 1), index, instruction[1])
    return 0


# In two rounds, so that the kinds of a group are only its own while they are handed out.
cdef inline int _inherit_kinds(Decorations* decorations) except -1 nogil:
    cdef uint32_t number, next, count = subject_count(decorations)
    cdef uint64_t* inherited = <uint64_t*>allocate_zeroed(decorations.table.scratch, 8 * <size_t>count)
    cdef const Subject* group
    for number in range(count):
        next = subject_at(decorations, number).first
        while next:
            group = find_subject(decorations, _note_at(decorations, next).group, WHOLE)
            inherited[number] |= group.kinds if group else 0
            next = _note_at(decorations, next).next
    for number in range(count):
        subject_at(decorations, number).kinds |= inherited[number]
    release(decorations.table.scratch, inherited)
    return 0
