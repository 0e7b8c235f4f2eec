# Move descriptors to other sets and bindings.

from libc.stdint cimport int64_t, uint32_t, uint8_t
from libc.string cimport strcmp

from spvfast._native.analysis.decorations cimport (
    WHOLE, WITH_NAMES, Decorations, Subject, find_subject, name_of, number_of, read_decorations,
)
from spvfast._native.analysis.functions cimport first_declaration, next_function
from spvfast._native.analysis.resources cimport block_of, is_descriptor
from spvfast._native.base.buffer cimport WordBuffer, append, buffer_in
from spvfast._native.base.scratch cimport Scratch, allocate_words, zeroed_bytes
from spvfast._native.base.table cimport (
    Slot, Table, fill_slot, first_slot, hash_text, mix, next_slot, open_table, set_word,
)
from spvfast._native.binary.stream cimport Stream, definition, instruction_at, opcode_of
from spvfast._native.grammar cimport enums as spv
from spvfast._native.grammar.traits cimport is_variable
from spvfast._native.passes.redecorate cimport Change, add_change, set_decorations


cdef enum KeyKind:
    BY_SET
    BY_SLOT
    BY_NAME
    BY_POSITION     # Of the descriptor in the module. A function's answers come in this form.


# One entry of the user's dict. The fields that its kind does not use are 0.
cdef struct BindingKey:
    KeyKind kind
    uint32_t set
    uint32_t binding
    uint32_t new_set
    uint32_t new_binding
    const char* name


cdef struct BindingKeys:
    BindingKey* items
    uint32_t count
    Table table         # To 1 + a key's number.
    bint has_names


cdef struct Move:
    uint32_t id
    uint32_t set
    uint32_t binding
    uint32_t new_set
    uint32_t new_binding
    uint32_t key        # 1 + the number of the name or slot key that decided it, or 0.


cdef struct Rebinding:
    Decorations decorations
    Move* moves         # For every descriptor, in the module's order.
    uint32_t count
    uint8_t* matched    # Per key: whether the module has what it names.


cdef inline int index_key(BindingKeys* keys, uint32_t number) except -1 nogil:
    cdef BindingKey* key = &keys.items[number]
    keys.has_names |= key.kind == BY_NAME
    return fill_slot(&keys.table, _key_slot(keys, key), _hash_key(key), number + 1)


cdef inline int plan_moves(
    const Stream* stream, const BindingKeys* keys, Rebinding* plan, Scratch* scratch
) except -1 nogil:
    cdef uint32_t index, start = first_declaration(stream)
    cdef WordBuffer moves = buffer_in(scratch)
    cdef const uint32_t* variable
    cdef const Subject* subject
    cdef Move* move
    read_decorations(stream, start, WITH_NAMES if keys.has_names else 0, &plan.decorations, scratch)
    for index in range(start, next_function(stream, start)):
        variable = instruction_at(stream, index)
        if is_variable(opcode_of(variable)) and is_descriptor(&plan.decorations, variable):
            subject = find_subject(&plan.decorations, variable[2], WHOLE)
            move = <Move*>append(&moves, sizeof(Move) // 4)
            move.id, move.key = variable[2], 0
            move.set = move.new_set = number_of(&plan.decorations, subject, spv.Decoration_DescriptorSet, 0)
            move.binding = move.new_binding = number_of(&plan.decorations, subject, spv.Decoration_Binding, 0)
    plan.moves, plan.count = <Move*>moves.words, <uint32_t>(moves.count // (sizeof(Move) // 4))
    plan.matched = zeroed_bytes(scratch, keys.count)
    return _apply_keys(plan, keys, scratch)


# 1 + the number of a move whose target it may not share, or 0. Those from different slots need a key each.
cdef inline int64_t find_collision(const Rebinding* plan, Scratch* scratch) except -1 nogil:
    cdef uint32_t* firsts = allocate_words(scratch, plan.count)
    cdef uint8_t* is_mixed = zeroed_bytes(scratch, plan.count)
    cdef const Move* move
    cdef uint32_t number, other
    cdef Table arrivals, key_users
    open_table(&arrivals, plan.count, scratch)
    open_table(&key_users, 4, scratch)
    for number in range(plan.count):
        firsts[number] = <uint32_t>_first_arrival(&arrivals, plan, number)
        is_mixed[firsts[number]] |= not _start_together(&plan.moves[number], &plan.moves[firsts[number]])
    for number in range(plan.count):
        move = &plan.moves[number]
        if is_mixed[firsts[number]]:
            other = <uint32_t>set_word(&key_users, move.key, number + 1)
            if move.key == 0 or (other and not _start_together(move, &plan.moves[other - 1])):
                return number + 1
    return 0


cdef inline int carry_out_moves(Stream* stream, Rebinding* plan, Scratch* scratch) except -1 nogil:
    cdef WordBuffer changes = buffer_in(scratch)
    cdef const Move* move
    cdef uint32_t number
    for number in range(plan.count):
        move = &plan.moves[number]
        if move.new_set != move.set:
            add_change(&changes, Change(move.id, WHOLE, spv.Decoration_DescriptorSet, move.new_set))
        if move.new_binding != move.binding:
            add_change(&changes, Change(move.id, WHOLE, spv.Decoration_Binding, move.new_binding))
    return set_decorations(stream, &plan.decorations, &changes, scratch)


cdef inline uint32_t _hash_key(const BindingKey* key) noexcept nogil:
    return hash_text(key.name, 0) if key.kind == BY_NAME else <uint32_t>mix(mix(key.kind, key.set), key.binding)


cdef inline Slot* _key_slot(const BindingKeys* keys, const BindingKey* wanted) noexcept nogil:
    cdef uint32_t hash = _hash_key(wanted)
    cdef Slot* slot = first_slot(&keys.table, hash)
    cdef const BindingKey* key
    while slot.value:
        key = &keys.items[slot.value - 1]
        if key.kind == wanted.kind and key.set == wanted.set and key.binding == wanted.binding:
            if key.kind != BY_NAME or strcmp(key.name, wanted.name) == 0:
                break
        slot = next_slot(&keys.table, slot, hash)
    return slot


# Let the key decide the move, if there is such a key.
cdef inline void _try_key(Rebinding* plan, const BindingKeys* keys, Move* move, BindingKey wanted) noexcept nogil:
    cdef uint32_t value = _key_slot(keys, &wanted).value
    if value:
        plan.matched[value - 1] = True
        move.new_set = keys.items[value - 1].new_set
        move.new_binding = move.binding if wanted.kind == BY_SET else keys.items[value - 1].new_binding
        move.key = value if wanted.kind in (BY_SLOT, BY_NAME) else 0


# Each kind of key overrides those that are tried before it.
cdef inline int _apply_keys(Rebinding* plan, const BindingKeys* keys, Scratch* scratch) except -1 nogil:
    cdef const Stream* stream = plan.decorations.stream
    cdef const uint32_t* block
    cdef uint32_t number, value
    cdef BindingKey named = BindingKey(BY_NAME, 0, 0, 0, 0, NULL)
    cdef uint8_t* names_a_variable = zeroed_bytes(scratch, keys.count + 1)
    cdef Move* move
    for number in range(plan.count):
        move = &plan.moves[number]
        _try_key(plan, keys, move, BindingKey(BY_POSITION, number, 0, 0, 0, NULL))
        _try_key(plan, keys, move, BindingKey(BY_SET, move.set, 0, 0, 0, NULL))
        _try_key(plan, keys, move, BindingKey(BY_SLOT, move.set, move.binding, 0, 0, NULL))
        named.name = _descriptor_name(plan, move.id) if keys.has_names else NULL
        names_a_variable[_key_slot(keys, &named).value if named.name else 0] = True
    for number in range(plan.count if keys.has_names else 0):
        move = &plan.moves[number]
        block = block_of(stream, definition(stream, move.id))
        named.name = _name_of(plan, block[1]) if block else NULL
        value = _key_slot(keys, &named).value if named.name else 0
        if value and not names_a_variable[value]:
            _try_key(plan, keys, move, named)
        named.name = _descriptor_name(plan, move.id)
        if named.name != NULL:
            _try_key(plan, keys, move, named)
    return 0


# Compilers give an empty name to what has none.
cdef inline const char* _name_of(const Rebinding* plan, uint32_t id) noexcept nogil:
    cdef const char* name = name_of(&plan.decorations, find_subject(&plan.decorations, id, WHOLE))
    return name if name != NULL and name[0] else NULL


# As reflection has it: the variable's, else its block's.
cdef inline const char* _descriptor_name(const Rebinding* plan, uint32_t id) noexcept nogil:
    cdef const uint32_t* block = block_of(plan.decorations.stream, definition(plan.decorations.stream, id))
    return _name_of(plan, id if _name_of(plan, id) != NULL or block == NULL else block[1])


cdef inline bint _start_together(const Move* a, const Move* b) noexcept nogil:
    return a.set == b.set and a.binding == b.binding


# The number of the first move to the same target.
cdef inline int64_t _first_arrival(Table* arrivals, const Rebinding* plan, uint32_t number) except -1 nogil:
    cdef const Move* move = &plan.moves[number]
    cdef uint32_t hash = <uint32_t>mix(mix(0, move.new_set), move.new_binding)
    cdef Slot* slot = first_slot(arrivals, hash)
    while slot.value:
        if (
            plan.moves[slot.value - 1].new_set == move.new_set
            and plan.moves[slot.value - 1].new_binding == move.new_binding
        ):
            return slot.value - 1
        slot = next_slot(arrivals, slot, hash)
    fill_slot(arrivals, slot, hash, number + 1)
    return number
