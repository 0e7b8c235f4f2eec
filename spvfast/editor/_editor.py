"""`Editor`: recorded edits, and what instrumentation needs on top of them."""

from __future__ import annotations

from dataclasses import dataclass, field
from functools import cached_property
from itertools import count
from typing import TYPE_CHECKING

from .._native.build.splice import undefined_uses
from .._native.objects.operands import Id
from .._support.word_option import word
from ..enums import Capability, Decoration, MemoryModel, Op, Scope, StorageClass
from ..errors import UnsupportedError, ValidationError
from ._debug_info import forget_subjects
from ._recorder import Recorder
from ._splits import mend_splits

if TYPE_CHECKING:
    from ..module import Module

# By width: the capability for such numbers in a storage buffer, its extension, and the version that took that in.
_NARROW_STORAGE = {
    8: (Capability.StorageBuffer8BitAccess, "SPV_KHR_8bit_storage", (1, 5)),
    16: (Capability.StorageBuffer16BitAccess, "SPV_KHR_16bit_storage", (1, 3)),
}


@dataclass(frozen=True, slots=True)
class StorageBuffer:
    """A buffer that `Editor.add_storage_buffer` made: a block whose one member is an array of any length."""

    variable: Id
    element_type: Id
    set: int
    binding: int
    _editor: Editor = field(repr=False, compare=False)

    def element(self, index: Id | int) -> Id:
        """Write the code for a pointer to one element. `index` is the `Id` of an integer, or a plain int."""
        editor = self._editor
        u32 = editor.type_int(32, 0)
        pointer = editor.type_pointer(StorageClass.StorageBuffer, self.element_type)
        position = index if isinstance(index, Id) else editor.constant(u32, index)
        return editor.access_chain(pointer, self.variable, editor.constant(u32, 0), position)


class Editor(Recorder):
    """Records changes to a module, which `finish` makes all at once.

    It has every method of `Builder`. Those for types, constants, capabilities, extensions and imports give what the
    module already has, if it does. A call that is refused changes nothing, and the code of a ``with`` that is left by
    an exception is taken back.
    """

    def __init__(self, module: Module) -> None:
        super().__init__(module)
        self._lowest_free: dict[int, int] = {}  # Per set: every binding below this is taken.

    def add_global(
        self, type: Id, storage_class: StorageClass, *, name: str | None = None, initializer: Id | None = None
    ) -> Id:
        """A new global variable that holds a `type`. Entry points that come to use it will list it, if they must."""
        if storage_class == StorageClass.Function:
            raise ValidationError("a global cannot have the storage class Function; variable() makes a local one")
        variable = self.new_id()
        self._removed.append(variable)  # So that its name goes if the rest is refused.
        if name is not None:
            self.name(variable, name)
        return self.variable(self.type_pointer(storage_class, type), storage_class, initializer, id=variable)

    def add_storage_buffer(
        self,
        element_type: Id,
        *,
        set: int | None = None,
        binding: int | None = None,
        name: str | None = None,
        stride: int | None = None,
    ) -> StorageBuffer:
        """A new storage buffer that holds an array of `element_type`, with the extensions that the version needs.

        By default it gets the first set above those of the source, and the first free binding in its set. `stride`,
        in bytes, is needed unless the elements are numbers or vectors of them, which are laid out as in std430.
        """
        if self._memory_model == MemoryModel.OpenCL:
            raise UnsupportedError("an OpenCL kernel has no storage buffers; it takes pointers as parameters")
        stride = self._stride_for(element_type, stride)
        set, binding = self._free_binding(set, binding)
        array = self.type_runtime_array(element_type, id=self.new_id())
        block = self.type_struct(array, id=self.new_id())
        variable = self.add_global(block, StorageClass.StorageBuffer, name=name)
        self.decorate(array, Decoration.ArrayStride, stride)
        self.decorate(block, Decoration.Block)
        self.member_decorate(block, 0, Decoration.Offset, 0)
        self.decorate(variable, Decoration.DescriptorSet, set)
        self.decorate(variable, Decoration.Binding, binding)
        self._extension_before((1, 3), "SPV_KHR_storage_buffer_storage_class")
        if (width := self._number_shape(element_type)[0]) in _NARROW_STORAGE:
            capability, extension, version = _NARROW_STORAGE[width]
            self.capability(capability)
            self._extension_before(version, extension)
        self._bindings.setdefault(set, {})[binding] = variable
        return StorageBuffer(variable, element_type, set, binding, self)

    @cached_property
    def atomic_scope(self) -> Scope:
        """The widest scope that the module's memory model and capabilities allow an atomic operation."""
        declared = [instruction.operands[0] for instruction in self.module.find(Op.Capability)]
        if self._memory_model == MemoryModel.Vulkan and Capability.VulkanMemoryModelDeviceScope not in declared:
            return Scope.QueueFamily
        return Scope.Device

    def finish(self) -> Module:
        """The module with all the edits so far. The editor can go on afterwards, also if this raises."""
        module = self._splice(settle=True)
        if self._first_lost_use(module):
            module = forget_subjects(module)
            if lost := self._first_lost_use(module):
                raise ValidationError(lost)
        return mend_splits(module, self._joins) if self._joins else module

    def _first_lost_use(self, module: Module) -> str | None:
        """What is wrong with it. An id that the source left undefined is not the edits' fault."""
        for id, user in undefined_uses(module):
            if id >= self._ids.first_new:
                return f"Op{user.opcode} uses %{id}, which nothing defines; pass it as id= to define it"
            if self.module.definition(id):
                return f"%{id} has been removed, but an Op{user.opcode} still uses it"
        return None

    def _stride_for(self, element_type: Id, stride: int | None) -> int:
        if self._defining_opcode(element_type) == Op.TypeBool:
            raise ValidationError("a storage buffer cannot hold bools, which have no size; use an integer type")
        width, length = self._number_shape(element_type)
        size = max(width // 8, 1)
        if stride is None and not width:
            raise ValidationError(f"the elements, of type {element_type!r}, need a stride= in bytes")
        stride = size * (4 if length == 3 else length) if stride is None else word(stride, "the stride")
        if stride < size * length or stride % size:
            raise ValidationError(f"the stride is {stride}, but it must be a multiple of {size}, from {size * length}")
        return stride

    @cached_property
    def _memory_model(self) -> int | None:
        return next((instruction.operands[1] for instruction in self.module.find(Op.MemoryModel)), None)

    @cached_property
    def _bindings(self) -> dict[int, dict[int, Id]]:
        """The variables by set and binding."""
        taken: dict[int, dict[int, Id]] = {}
        for instruction in self.module.sections.globals:
            if instruction.opcode in (Op.Variable, Op.UntypedVariableKHR) and (id := instruction.result_id):
                decorations = self.module.decorations_of(id)
                if binding := decorations.get(Decoration.Binding):
                    taken.setdefault((decorations.get(Decoration.DescriptorSet) or [0])[0], {})[binding[0]] = id
        return taken

    @cached_property
    def _spare_set(self) -> int:
        return max(self._bindings, default=-1) + 1

    def _free_binding(self, set: int | None, binding: int | None) -> tuple[int, int]:
        spare = self._spare_set  # Settled before any new buffer counts.
        if isinstance(set, Id) or isinstance(binding, Id):
            raise ValidationError("a set or binding is a plain integer, not an Id")
        set = spare if set is None else word(set, "the set")
        taken = self._bindings.get(set, {})
        if binding is None:
            unused = (number for number in count(self._lowest_free.get(set, 0)) if number not in taken)
            binding = self._lowest_free[set] = next(unused)
        binding = word(binding, "the binding")
        if binding in taken:
            owner = self.module.name_of(taken[binding])
            named = f" ({owner!r})" if owner else ""
            raise ValidationError(f"set {set}, binding {binding} is taken by %{taken[binding]}{named}")
        return set, binding
