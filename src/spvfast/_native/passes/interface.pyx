"""The native halves of Rebind, Relocate and TrimCapabilities. Their subclasses check options and word errors."""

from cpython.bytes cimport PyBytes_AS_STRING
from libc.stdint cimport int64_t, uint32_t, uint8_t

from spvfast._native.analysis.decorations cimport WHOLE
from spvfast._native.base.scratch cimport Scratch, allocate, free_scratch
from spvfast._native.base.table cimport open_table
from spvfast._native.binary.stream cimport Stream, own_id
from spvfast._native.grammar.enums cimport CAPABILITY_COUNT, Kind_Capability
from spvfast._native.grammar.tables cimport ENTRIES, TABLES
from spvfast._native.objects.module cimport ModuleBase, module_from, public_module_class
from spvfast._native.passes.capabilities cimport trim_capabilities
from spvfast._native.passes.chain cimport NativePass
from spvfast._native.passes.rebind cimport (
    BindingKey, BindingKeys, Move, Rebinding, carry_out_moves, find_collision, index_key, plan_moves,
)
from spvfast._native.passes.redecorate cimport set_decorations
from spvfast._native.passes.relocate cimport (
    ANY_STAGE, COLLIDES, TARGET_TOO_HIGH, LocationKey, LocationKeys, Relocation, index_location_key, plan_relocation,
)


cdef class KeyedPass(NativePass):
    """A pass with a table of keys, which is made once."""

    cdef Scratch memory
    cdef list rows          # It keeps the names alive.
    cdef bint ignore_missing

    def __dealloc__(self):
        free_scratch(&self.memory)

    cdef int take_rows(self, rows, bint ignore_missing) except -1:
        if self.rows is not None:
            raise TypeError("a pass is set up only once")
        self.rows, self.ignore_missing = list(rows), ignore_missing
        return 0

    cdef int require_matches(self, Stream* stream, const uint8_t* matched, uint32_t count) except -1 nogil:
        cdef uint32_t number
        for number in range(0 if self.ignore_missing else count):
            if not matched[number]:
                with gil:
                    raise self._absence(module_for_python(stream), number)
        return 0


cdef ModuleBase module_for_python(Stream* stream):
    return module_from(public_module_class(), stream)


cdef class RebindKernel(KeyedPass):
    cdef BindingKeys keys
    cdef bint asks_function

    def _set_keys(self, rows, bint ignore_missing, bint asks_function):
        """A row is a KeyKind, a set, a binding, a new set, a new binding and a name in bytes."""
        self.take_rows(rows, ignore_missing)
        self.asks_function = asks_function
        read_binding_keys(&self.keys, self.rows, &self.memory)

    cdef int run(self, Stream* stream, Scratch* scratch) except -1 nogil:
        cdef BindingKeys keys = self.keys
        cdef Rebinding plan
        if self.asks_function:
            with gil:
                read_binding_keys(&keys, self._ask(module_for_python(stream)), scratch)
        if keys.count == 0:
            return 0
        plan_moves(stream, &keys, &plan, scratch)
        self.require_matches(stream, plan.matched, keys.count)
        cdef int64_t collision = find_collision(&plan, scratch)
        if collision:
            return self.refuse_collision(stream, &plan, &plan.moves[collision - 1])
        return carry_out_moves(stream, &plan, scratch)

    cdef int refuse_collision(self, Stream* stream, const Rebinding* plan, const Move* move) except -1 with gil:
        cdef uint32_t number
        ids = []
        for number in range(plan.count):
            if plan.moves[number].new_set == move.new_set and plan.moves[number].new_binding == move.new_binding:
                ids.append(own_id(stream, plan.moves[number].id))
        raise self._collision(module_for_python(stream), ids, (move.new_set, move.new_binding))


cdef int read_binding_keys(BindingKeys* keys, list rows, Scratch* scratch) except -1:
    cdef BindingKey* key
    cdef bytes name
    cdef uint32_t number
    keys.items, keys.has_names = <BindingKey*>allocate(scratch, sizeof(BindingKey) * len(rows)), False
    open_table(&keys.table, len(rows), scratch)
    for number in range(len(rows)):
        key = &keys.items[number]
        key.kind, key.set, key.binding, key.new_set, key.new_binding, name = rows[number]
        key.name = name
        index_key(keys, number)
    keys.count = len(rows)
    return 0


cdef class RelocateKernel(KeyedPass):
    cdef LocationKeys keys

    def _set_keys(self, rows, bint ignore_missing, stage):
        """A row is a storage class, a location, a target, and a name in bytes or None."""
        cdef LocationKey* key
        cdef bytes name
        cdef uint32_t number
        self.take_rows(rows, ignore_missing)
        self.keys.items = <LocationKey*>allocate(&self.memory, sizeof(LocationKey) * len(self.rows))
        self.keys.stage = ANY_STAGE if stage is None else stage
        open_table(&self.keys.table, len(self.rows), &self.memory)
        for number in range(len(self.rows)):
            key = &self.keys.items[number]
            key.storage_class, key.location, key.target, name = self.rows[number]
            key.name = NULL if name is None else PyBytes_AS_STRING(name)
            index_location_key(&self.keys, number)
        self.keys.count = len(self.rows)

    cdef int run(self, Stream* stream, Scratch* scratch) except -1 nogil:
        cdef Relocation plan
        if self.keys.count == 0:
            return 0
        plan_relocation(stream, &self.keys, &plan, scratch)
        if plan.fault != TARGET_TOO_HIGH:
            self.require_matches(stream, plan.matched, self.keys.count)
        if plan.fault:
            return self.refuse(stream, &plan)
        return set_decorations(stream, &plan.decorations, &plan.changes, scratch)

    cdef int refuse(self, Stream* stream, const Relocation* plan) except -1 with gil:
        cdef uint32_t i
        parts = []
        for i in range(1 + (plan.fault == COLLIDES)):
            parts.append(
                (own_id(stream, plan.parts[i].id), None if plan.parts[i].member == WHOLE else plan.parts[i].member)
            )
        raise self._fault(module_for_python(stream), <int>plan.fault, plan.entry_point, parts, plan.location)


cdef class TrimKernel(NativePass):
    cdef uint32_t[CAPABILITY_COUNT] rules

    def _set_rules(self, dict signs not None):
        """By the name of each capability that may go: the signs that a module must all have to need it."""
        cdef uint32_t number
        for number in range(<uint32_t>CAPABILITY_COUNT):
            self.rules[number] = signs.get(ENTRIES[TABLES[Kind_Capability].first + number].name.decode(), 0)

    cdef int run(self, Stream* stream, Scratch* scratch) except -1 nogil:
        return trim_capabilities(stream, self.rules, scratch)
