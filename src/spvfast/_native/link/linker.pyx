"""Link modules: join them, merge what is equal, and put exports in the place of imports."""

cimport cython
from libc.stdint cimport UINT32_MAX, uint32_t, uint8_t
from libc.string cimport memcmp, memset, strcmp

from spvfast._native.analysis.decorations cimport (
    WHOLE, Decorations, DecorationWalk, find_subject, has_decoration, linkage_type_in, may_occur, next_decoration,
    read_decorations, walk_decorations,
)
from spvfast._native.analysis.effects cimport has_workgroup
from spvfast._native.analysis.functions cimport first_declaration, function_at
from spvfast._native.base.buffer cimport WordBuffer, allocate_buffer, append
from spvfast._native.base.scratch cimport Scratch, allocate, allocate_zeroed
from spvfast._native.base.table cimport Slot, Table, fill_slot, first_slot, hash_text, next_slot, open_table
from spvfast._native.base.workspace cimport Workspace, return_workspace, take_workspace
from spvfast._native.binary.encode cimport VERSION_WORD
from spvfast._native.binary.lists cimport prune_repeats
from spvfast._native.binary.rewrite cimport finish_by_compacting, require_known_ids
from spvfast._native.binary.stream cimport (
    Stream, definition, definition_of, instruction_at, length_of, opcode_at, opcode_of, own_id, string_of,
)
from spvfast._native.grammar cimport enums as spv
from spvfast._native.grammar.enums cimport GLOBALS
from spvfast._native.grammar.tables cimport enumerant_name
from spvfast._native.grammar.traits cimport is_type, is_variable, section_of
from spvfast._native.link.joining cimport join
from spvfast._native.objects.module cimport ModuleBase, module_from, stream_of
from spvfast._native.objects.operands cimport string_object
from spvfast._native.passes.deduplicate cimport MERGE_BUILT_INS, Merging, find_duplicates, merge
from spvfast._native.passes.repair cimport complete_interfaces, order_globals

from spvfast.errors import LinkError, UnsupportedError


cdef struct Symbol:
    uint32_t id
    uint32_t decoration     # The index of its LinkageAttributes, which may be a group's.


# What the linker notes about one input.
cdef struct Part:
    uint32_t size_decoration    # 1 + the index of its BuiltIn WorkgroupSize, or 0.
    uint32_t size               # The constant that this decorates.
    uint32_t unsized_entries    # Entry points with a workgroup, less the LocalSize modes.
    bint has_workgroups


def link_modules(tuple modules, tuple labels, uint32_t version, bint create_library, bint allow_partial_linkage):
    """`modules` must not be empty. `labels` are what messages call them."""
    cdef Linker linker = Linker.__new__(Linker)
    linker.labels, linker.count, linker.version = labels, len(modules), version
    linker.create_library, linker.allow_partial_linkage = create_library, allow_partial_linkage
    linker.take_inputs(modules)
    with nogil:
        linker.run()
    return module_from(type(modules[0]), &linker.stream)


cdef const char* retired_feature(const Stream* stream, uint32_t index, uint32_t version) noexcept nogil:
    """What the instruction uses that this version of SPIR-V no longer has, or NULL."""
    cdef const uint32_t* instruction = instruction_at(stream, index)
    cdef const uint32_t* image
    cdef uint32_t opcode = opcode_of(instruction)
    if opcode == spv.OpDecorate and instruction[2] == spv.Decoration_BufferBlock and version >= 0x00010400:
        return "the BufferBlock decoration"
    if opcode == spv.OpAtomicCompareExchangeWeak and version >= 0x00010400:
        return "OpAtomicCompareExchangeWeak"
    if version < 0x00010600:
        return NULL
    if opcode == spv.OpLessOrGreater:
        return "OpLessOrGreater"
    if opcode == spv.OpBranchConditional and instruction[2] == instruction[3]:
        return "a conditional branch whose two targets are the same"
    image = definition_of(stream, instruction[2], spv.OpTypeImage) if opcode == spv.OpTypeSampledImage else NULL
    if image != NULL and image[3] == spv.Dim_Buffer:
        return "a sampled image of the dimension Buffer"
    return NULL


@cython.final
cdef class Linker:
    cdef tuple labels
    cdef const Stream** inputs
    cdef uint32_t count, version
    cdef bint create_library, allow_partial_linkage
    cdef Workspace* workspace
    cdef Scratch* scratch
    cdef Stream stream          # The inputs, joined.
    cdef uint32_t preamble      # How many of its instructions precede the types.
    cdef uint32_t* first_ids    # Per input.
    cdef Merging merging
    cdef bint has_entry_points, needs_ordering

    def __cinit__(self):
        self.workspace = take_workspace()
        self.scratch = &self.workspace.scratch

    def __dealloc__(self):
        if self.workspace != NULL:
            return_workspace(self.workspace)

    cdef int take_inputs(self, tuple modules) except -1:
        self.inputs = <const Stream**>allocate(self.scratch, self.count * sizeof(Stream*))
        for k in range(self.count):
            self.inputs[k] = stream_of(<ModuleBase?>modules[k])
            try:
                require_known_ids(self.inputs[k], "the linker")
            except UnsupportedError as error:
                raise UnsupportedError(f"{self.labels[k]}: {error}") from None
        return 0

    cdef int run(self) except -1 nogil:
        self.check_versions()
        self.first_ids = <uint32_t*>allocate(self.scratch, 4 * (<size_t>self.count + 1))
        join(self.inputs, self.count, &self.stream, self.first_ids, self.workspace)
        self.stream.words[VERSION_WORD] = self.version
        self.preamble = first_declaration(&self.stream)
        find_duplicates(&self.stream, MERGE_BUILT_INS, &self.merging, self.scratch)
        self.unify_memory_models()
        self.check_entry_points()
        self.separate_workgroup_sizes()
        self.resolve(self.collect_symbols())
        self.settle_linkage()
        merge(&self.stream, &self.merging, self.scratch)
        if self.needs_ordering:
            order_globals(&self.stream, UINT32_MAX, self.scratch)
            self.refuse_cycles()
        prune_repeats(&self.stream, <uint8_t*>allocate(self.scratch, self.stream.id_limit))
        if self.has_entry_points:
            complete_interfaces(&self.stream, self.scratch)
        return finish_by_compacting(&self.stream)

    cdef inline const uint32_t* at(self, uint32_t index) noexcept nogil:
        return instruction_at(&self.stream, index)

    cdef uint32_t owner(self, uint32_t id) noexcept nogil:
        """Which input an id is from."""
        cdef uint32_t middle, low = 0, high = self.count
        while high - low > 1:
            middle = (low + high) // 2
            if self.first_ids[middle] <= id:
                low = middle
            else:
                high = middle
        return low

    cdef str label(self, uint32_t id):
        return self.labels[self.owner(id)]

    cdef int check_versions(self) except -1 nogil:
        cdef const char* feature
        cdef uint32_t k, index
        for k in range(self.count):
            for index in range(self.inputs[k].count if self.inputs[k].words[VERSION_WORD] != self.version else 0):
                feature = retired_feature(self.inputs[k], index, self.version)
                if feature != NULL:
                    return self.refuse_retired(k, feature)
        return 0

    cdef int refuse_retired(self, uint32_t k, const char* feature) except -1 with gil:
        version = f"SPIR-V {self.version >> 16}.{self.version >> 8 & 0xFF}"
        raise LinkError(
            f"{self.labels[k]} uses {feature.decode()}, which {version} no longer has; compile it for {version}"
        )

    cdef int unify_memory_models(self) except -1 nogil:
        cdef const uint32_t* first = NULL
        cdef const uint32_t* model
        cdef uint32_t k, index, first_input = 0
        for k in range(self.count):
            model = memory_model(self.inputs[k])
            if first == NULL:
                first, first_input = model, k
            elif model != NULL and memcmp(model, first, 12) != 0:
                with gil:
                    raise LinkError(
                        f"{self.labels[first_input]} has the memory model {describe_model(first)}, "
                        f"but {self.labels[k]} has {describe_model(model)}; they must be the same"
                    )
        cdef uint32_t[2] seen = [0, 0]
        for index in range(self.preamble):
            if opcode_at(&self.stream, index) in (spv.OpMemoryModel, spv.OpSamplerImageAddressingModeNV):
                k = opcode_at(&self.stream, index) == spv.OpMemoryModel
                self.merging.dropped[index] = seen[k]
                seen[k] = True
        return 0

    cdef int check_entry_points(self) except -1 nogil:
        cdef Table seen
        cdef const uint32_t* entry
        cdef const uint32_t* other
        cdef Slot* slot
        cdef uint32_t index, hash
        open_table(&seen, 4, self.scratch)
        for index in range(self.preamble):
            entry = self.at(index)
            if opcode_of(entry) != spv.OpEntryPoint:
                continue
            hash = hash_text(string_of(entry, 3), entry[1])
            slot = first_slot(&seen, hash)
            while slot.value:
                other = self.at(slot.value - 1)
                if other[1] == entry[1] and strcmp(string_of(other, 3), string_of(entry, 3)) == 0:
                    return self.refuse_entry_points(other, entry)
                slot = next_slot(&seen, slot, hash)
            fill_slot(&seen, slot, hash, index + 1)
            self.has_entry_points = True
        return 0

    cdef int refuse_entry_points(self, const uint32_t* first, const uint32_t* second) except -1 with gil:
        stage = enumerant_name(spv.Kind_ExecutionModel, first[1])
        raise LinkError(
            f"the {stage} entry point {string_object(string_of(first, 3))!r} "
            f"is in both {self.label(first[2])} and {self.label(second[2])}; give one another name"
        )

    cdef int separate_workgroup_sizes(self) except -1 nogil:
        """A WorkgroupSize constant overrides the size of every entry point, so it must not reach another input's."""
        cdef Part* parts = self.note_workgroups()
        cdef uint32_t* stand_ins = self.merging.stand_ins
        cdef uint32_t k, sized = 0, differing = 0
        while sized < self.count and not parts[sized].size:
            sized += 1
        if sized == self.count:
            return 0
        while differing < self.count and (
            stand_ins[parts[differing].size] == stand_ins[parts[sized].size]
            or not (parts[differing].size or parts[differing].has_workgroups)
        ):
            differing += 1
        if differing == self.count:
            return 0
        self.write_local_sizes(parts)
        for k in range(self.count):
            if parts[k].size and parts[k].unsized_entries:
                return self.refuse_workgroup_size(k, differing if k != differing else sized)
            if parts[k].size:
                self.merging.dropped[parts[k].size_decoration - 1] = True
        return 0

    cdef Part* note_workgroups(self) except NULL nogil:
        cdef Part* parts = <Part*>allocate_zeroed(self.scratch, self.count * sizeof(Part))
        cdef Part* part
        cdef const uint32_t* instruction
        cdef uint32_t index
        for index in range(self.preamble):
            instruction = self.at(index)
            if opcode_of(instruction) == spv.OpEntryPoint and has_workgroup(instruction[1]):
                part = &parts[self.owner(instruction[2])]
                part.has_workgroups = True
                part.unsized_entries += 1
            elif declares_workgroup_size(&self.stream, instruction) and not self.merging.dropped[index]:
                part = &parts[self.owner(instruction[1])]
                part.size, part.size_decoration = instruction[1], index + 1
        return parts

    cdef void write_local_sizes(self, Part* parts) noexcept nogil:
        cdef uint32_t* mode
        cdef Part* part
        cdef uint32_t index
        for index in range(self.preamble):
            mode = self.stream.words + self.stream.offsets[index]
            if opcode_of(mode) == spv.OpExecutionMode and mode[2] == spv.ExecutionMode_LocalSize:
                part = &parts[self.owner(mode[1])]
                if part.unsized_entries and read_fixed_size(&self.stream, part.size, mode + 3):
                    part.unsized_entries -= 1

    cdef int refuse_workgroup_size(self, uint32_t sized, uint32_t other) except -1 with gil:
        raise LinkError(
            f"the WorkgroupSize constant of {self.labels[sized]} would override the workgroup size of "
            f"{self.labels[other]}, and no LocalSize can take its place; freeze it first, or use LocalSizeId"
        )

    cdef WordBuffer* collect_symbols(self) except NULL nogil:
        """As Symbol structs. Built-ins are left out: OpenCL imports them from its runtime."""
        cdef WordBuffer* symbols = allocate_buffer(self.scratch)
        cdef Decorations decorations
        cdef DecorationWalk walk
        cdef uint32_t id
        read_decorations(&self.stream, self.preamble, 0, &decorations, self.scratch)
        for id in range(self.stream.id_limit if may_occur(&decorations, spv.Decoration_LinkageAttributes) else 0):
            if (
                not is_linkable(definition(&self.stream, id))
                or has_decoration(&decorations, id, spv.Decoration_BuiltIn)
            ):
                continue
            walk = walk_decorations(&decorations, find_subject(&decorations, id, WHOLE))
            while next_decoration(&walk):
                if is_linkage(self.at(walk.index)):
                    (<Symbol*>append(symbols, sizeof(Symbol) // 4))[0] = Symbol(id, walk.index)
                    break
        return symbols

    cdef inline const char* name_of(self, const Symbol* symbol) noexcept nogil:
        return string_of(self.at(symbol.decoration), 3)

    cdef inline uint32_t linkage_of(self, const Symbol* symbol) noexcept nogil:
        return linkage_type(self.at(symbol.decoration))

    cdef Slot* look_up(self, const Table* table, const Symbol* symbols, size_t i) noexcept nogil:
        """The slot that holds 1 + the number of the symbol that provides this one's name, or else a free one."""
        cdef uint32_t hash = hash_text(self.name_of(&symbols[i]), 0)
        cdef Slot* slot = first_slot(table, hash)
        while slot.value and strcmp(self.name_of(&symbols[slot.value - 1]), self.name_of(&symbols[i])) != 0:
            slot = next_slot(table, slot, hash)
        return slot

    cdef int resolve(self, const WordBuffer* collected) except -1 nogil:
        cdef const Symbol* symbols = <const Symbol*>collected.words
        cdef uint32_t i, count = <uint32_t>(collected.count // 2)
        cdef Slot* slot
        cdef Table providers
        open_table(&providers, count, self.scratch)
        for i in range(count):
            if self.linkage_of(&symbols[i]) != spv.LinkageType_Import:
                slot = self.look_up(&providers, symbols, i)
                if not slot.value:
                    fill_slot(&providers, slot, hash_text(self.name_of(&symbols[i]), 0), i + 1)
                elif self.overrides(&symbols[i], &symbols[slot.value - 1]):
                    slot.value = i + 1
        for i in range(count):
            slot = self.look_up(&providers, symbols, i)
            if slot.value == 0:
                if not self.allow_partial_linkage:
                    return self.refuse_unresolved(&symbols[i])
                # Later imports of the name become this one.
                fill_slot(&providers, slot, hash_text(self.name_of(&symbols[i]), 0), i + 1)
            elif slot.value != i + 1:
                self.substitute(&symbols[i], &symbols[slot.value - 1])
        return 0

    cdef bint overrides(self, const Symbol* later, const Symbol* earlier) except -1 nogil:
        """An export overrides LinkOnceODR and weak definitions, of which the first serves."""
        if self.linkage_of(later) != spv.LinkageType_Export:
            return False
        if self.linkage_of(earlier) == spv.LinkageType_Export:
            with gil:
                raise LinkError(
                    f"the symbol {string_object(self.name_of(later))!r} is exported by both {self.label(earlier.id)} "
                    f"and {self.label(later.id)}; only one may define it"
                )
        return True

    cdef int refuse_unresolved(self, const Symbol* symbol) except -1 with gil:
        raise LinkError(
            f"the symbol {string_object(self.name_of(symbol))!r} is imported by {self.label(symbol.id)}, but "
            f"none of the modules ({', '.join(self.labels[:8])}{', ...' * (self.count > 8)}) exports it; "
            "add the one that does, or allow partial linkage"
        )

    cdef int substitute(self, const Symbol* symbol, const Symbol* provider) except -1 nogil:
        cdef uint32_t index = self.stream.definitions[symbol.id] - 1
        cdef uint32_t stop = index + 1
        if self.type_of(symbol) != self.type_of(provider):
            return self.refuse_types(symbol, provider)
        self.merging.stand_ins[symbol.id] = provider.id
        self.merging.dropped[symbol.decoration] = symbol.decoration != provider.decoration
        if opcode_at(&self.stream, index) == spv.OpFunction:
            stop = function_at(&self.stream, index).stop
        else:
            self.needs_ordering |= self.stream.definitions[provider.id] > index
        memset(self.merging.dropped + index, True, stop - index)
        return 0

    cdef uint32_t type_of(self, const Symbol* symbol) noexcept nogil:
        cdef const uint32_t* defining = definition(&self.stream, symbol.id)
        return self.merging.stand_ins[defining[4 if opcode_of(defining) == spv.OpFunction else 1]]

    cdef int refuse_types(self, const Symbol* symbol, const Symbol* provider) except -1 with gil:
        verbs = ["exports", "imports", "defines"]
        raise LinkError(
            f"{self.label(symbol.id)} {verbs[min(self.linkage_of(symbol), 2U)]} the symbol "
            f"{string_object(self.name_of(symbol))!r} with another type than {self.label(provider.id)} "
            f"{verbs[min(self.linkage_of(provider), 2U)]} it with: {self.difference(symbol, provider)}"
        )

    cdef str difference(self, const Symbol* symbol, const Symbol* provider):
        cdef const uint32_t* ours = definition_of(&self.stream, self.type_of(symbol), spv.OpTypeFunction)
        cdef const uint32_t* theirs = definition_of(&self.stream, self.type_of(provider), spv.OpTypeFunction)
        cdef uint32_t word
        hint = "(decorations are part of a type)"
        if (ours == NULL) != (theirs == NULL):
            return "one is a function and the other a variable"
        if ours != NULL and length_of(ours) != length_of(theirs):
            return f"{length_of(ours) - 3} parameter(s) against {length_of(theirs) - 3}"
        for word in range(2, length_of(ours) if ours != NULL else 0):
            if self.merging.stand_ins[ours[word]] != self.merging.stand_ins[theirs[word]]:
                return f"the return types differ {hint}" if word == 2 else f"parameter {word - 2} differs {hint}"
        return f"they must be equal {hint}"

    cdef void settle_linkage(self) noexcept nogil:
        """A program exports nothing, and has the Linkage capability only if it still needs it."""
        cdef const uint32_t* instruction
        cdef uint8_t* dropped = self.merging.dropped
        cdef bint is_needed = not self.has_entry_points
        cdef uint32_t index
        if self.create_library:
            return
        for index in reversed(range(self.preamble)):
            instruction = self.at(index)
            if is_linkage(instruction):
                dropped[index] |= linkage_type(instruction) != spv.LinkageType_Import
                is_needed |= not dropped[index]
            elif opcode_of(instruction) == spv.OpCapability and instruction[1] == spv.Capability_Linkage:
                dropped[index] |= not is_needed

    cdef int refuse_cycles(self) except -1 nogil:
        """Once the globals are in order, only a cycle leaves a value used before its definition."""
        cdef const Stream* stream = &self.stream
        cdef uint32_t index, at, id, opcode
        for index in range(stream.count):
            opcode = opcode_at(stream, index)
            if opcode == spv.OpFunction:
                break
            if section_of(self.at(index)) != GLOBALS or is_type(opcode):
                continue
            for at in range(stream.offsets[index] + 3, stream.offsets[index + 1]):
                id = stream.words[at] * stream.mask[at]
                if stream.definitions[id] > index and section_of(definition(stream, id)) == GLOBALS:
                    with gil:
                        raise LinkError(
                            f"a global of {self.label(own_id(stream, id))} depends on itself once imports are "
                            "resolved; SPIR-V cannot express initializers that refer to each other"
                        )
        return 0


cdef const uint32_t* memory_model(const Stream* stream) noexcept nogil:
    cdef uint32_t index
    for index in range(stream.count):
        if opcode_at(stream, index) == spv.OpMemoryModel:
            return instruction_at(stream, index)
    return NULL


cdef str describe_model(const uint32_t* model):
    return f"{enumerant_name(spv.Kind_AddressingModel, model[1])} {enumerant_name(spv.Kind_MemoryModel, model[2])}"


cdef inline bint is_linkage(const uint32_t* instruction) noexcept nogil:
    return opcode_of(instruction) == spv.OpDecorate and instruction[2] == spv.Decoration_LinkageAttributes


cdef inline uint32_t linkage_type(const uint32_t* decorate) noexcept nogil:
    return linkage_type_in(decorate + 3)


cdef inline bint is_linkable(const uint32_t* defining) noexcept nogil:
    return defining != NULL and (opcode_of(defining) == spv.OpFunction or is_variable(opcode_of(defining)))


cdef bint declares_workgroup_size(const Stream* stream, const uint32_t* instruction) noexcept nogil:
    """In OpenCL that built-in is a variable, which overrides nothing."""
    if opcode_of(instruction) != spv.OpDecorate or instruction[2] != spv.Decoration_BuiltIn:
        return False
    return instruction[3] == spv.BuiltIn_WorkgroupSize and not is_linkable(definition(stream, instruction[1]))


cdef bint read_fixed_size(const Stream* stream, uint32_t id, uint32_t* size) noexcept nogil:
    """False if `id` is not three plain constants."""
    cdef const uint32_t* composite = definition_of(stream, id, spv.OpConstantComposite)
    cdef const uint32_t* constant
    cdef uint32_t axis
    if composite == NULL:
        composite = definition_of(stream, id, spv.OpSpecConstantComposite)
    if composite == NULL or length_of(composite) != 6:
        return False
    for axis in range(3):
        constant = definition_of(stream, composite[3 + axis], spv.OpConstant)
        if constant == NULL:
            return False
        size[axis] = constant[3]
    return True
