"""All that a module declares outside its functions."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

from .. import ir
from ..enums import AddressingModel, BuiltIn, Decoration, ExecutionModel, MemoryModel, Op, StorageClass
from ..errors import Error
from ._constants import CONSTANTS, SPECIALIZABLE, Constants
from ._errors import located, unsupported, unsupported_member
from ._interface import InterfaceReader, Split, Varying
from ._mesh_outputs import MeshOutput, MeshOutputs
from ._qualifiers import VOLATILE, needs_of, qualified
from ._source import Decorations, Source, Words, number
from ._types import SPACES, TYPES

_Space = ir.AddressSpace
_BOUND = (_Space.Uniform, _Space.Storage, _Space.Handle)
_BUFFERS = (_Space.Uniform, _Space.Storage, _Space.Immediate)
_ACCESS = {Decoration.NonReadable: ir.StorageAccess.LOAD, Decoration.NonWritable: ir.StorageAccess.STORE}


class Instance(NamedTuple):
    """A function as one kind of call needs it."""

    function: int
    stand_ins: tuple[tuple[int, int], ...] = ()
    """The id of each parameter that is not passed, and of the global or the earlier parameter that it means."""


class LiftedFunction(NamedTuple):
    handle: ir.Handle[ir.Function]
    positions: list[int]
    """For each argument, its position among the parameters in SPIR-V."""
    needs: dict[int, int]
    """What it needs of the memory behind an argument."""
    varyings: frozenset[Varying]
    """The inputs and outputs that it and its callees use."""
    ends_task: bool


class Declarations:
    """Lifts them into ``module``, and keeps what each id became."""

    def __init__(self, source: Source) -> None:
        self.source = source
        self.module = ir.Module()
        self.constants = Constants(source, self.module)
        self.types = self.constants.types
        self.variables: dict[int, ir.GlobalRef | Varying | Split | MeshOutput] = {}
        self.initializers: dict[int, int] = {}
        """The constant that an entry point must first store in a variable, where the IR cannot declare it so."""
        self.computed_privates: list[int] = []
        self.workgroup_size: int | None = None
        self.functions: dict[Instance, LiftedFunction] = {}
        self.has_volatile = False
        self._needs: dict[ir.Handle[ir.GlobalVariable], int] = {}
        self._interface = InterfaceReader(self.types)
        self.meshes = MeshOutputs(self.constants, self._interface)
        for index in source.declarations:
            self._declare(index, source.instructions[index])
        self.meshes.gather()
        self.variables.update(self.meshes.pointers)

    @cached_property
    def demotes(self) -> bool:
        return bool(self.source.module.find(Op.DemoteToHelperInvocation))

    @cached_property
    def has_64_bit_integers(self) -> bool:
        return any(isinstance(ty, ir.Scalar) and ty.is_integer and ty.width == 8 for ty in self.types.known.values())

    @cached_property
    def task_end(self) -> tuple[ir.GlobalRef, ...]:
        """Private variables for whether a callee has ended the task, and for the numbers of workgroups that it gave."""
        variables = {"task_has_ended": ir.bool_, "task_size": ir.vec3u}
        append = self.module.global_variables.append
        return tuple(
            ir.GlobalRef(append(ir.GlobalVariable(name, _Space.Private, ty))) for name, ty in variables.items()
        )

    @cached_property
    def fragment_functions(self) -> set[int]:
        """The functions that a fragment stage can run."""
        source = self.source
        return self._run_by(i for i in source.entry_points if source.instructions[i][1] == ExecutionModel.Fragment)

    @cached_property
    def mesh_outputs(self) -> dict[int, set[ir.GlobalRef]]:
        """For each function, the output variables of the mesh stages that can run it."""
        outputs: dict[int, set[ir.GlobalRef]] = {}
        for index, variable in self.meshes.variables.items():
            for function in self._run_by([index]):
                outputs.setdefault(function, set()).add(variable)
        return outputs

    def _run_by(self, entry_points: Iterable[int]) -> set[int]:
        functions, queue = self.source.functions, [self.source.instructions[index][2] for index in entry_points]
        found = set(queue)
        for id in queue:
            new = [callee for callee in functions[id].callees if callee not in found] if id in functions else []
            found.update(new)
            queue += new
        return found

    def require(self, variable: ir.Handle[ir.GlobalVariable], needs: int) -> None:
        """Note what a decoration or an access needs of a global, or refuse it."""
        known = self._needs.get(variable, 0)
        if needs & ~known:
            self._needs[variable] = known | needs
            self.has_volatile |= bool(qualified(self.module.global_variables[variable], needs).memory & VOLATILE)

    def built_in_input(self, built_in: ir.BuiltIn, ty: ir.Type) -> Varying:
        """An input that lifted code needs, whether the module declares it or not."""
        return self._interface.inputs.setdefault(built_in, Varying(None, ty, built_in, is_input=True))

    def finish(self) -> ir.Module:
        variables = self.module.global_variables
        changes = {handle: qualified(variable, self._needs.get(handle, 0)) for handle, variable in variables.items()}
        blocks = {(_element(variable.ty), variable.space) for variable in variables if variable.space in _BUFFERS}
        blocks |= {(ty, _Space.PhysicalStorage) for ty in self.types.addressed if isinstance(ty, ir.Struct | ir.Array)}
        layout = max((ir.required_layout(*block) or ir.BlockLayout.Standard for block in blocks), default=0)
        return replace(self.module, global_variables=variables.copy(changes), block_layout=ir.BlockLayout(layout))

    def _declare(self, index: int, words: Words) -> None:
        opcode = words[0]
        try:
            if opcode in TYPES:
                self.types.declare(words)
            elif opcode in CONSTANTS:
                self.constants.declare(words)
                if number(self.source.decorations(words[2]), Decoration.BuiltIn) == BuiltIn.WorkgroupSize:
                    self.workgroup_size = words[2]
            elif opcode == Op.Variable:
                self._variable(*words[1:5])
            elif opcode == Op.MemoryModel:
                _check_models(*words[1:3])
            elif opcode not in (Op.ExtInst, Op.ExtInstWithForwardRefsKHR):
                raise unsupported_member("instruction", Op, opcode)
        except Error as error:
            failure, id = located(error, self.source.place(index)), self.source.module[index].result_id
            if id is None or not self._can_wait(id, words):
                raise failure from None
            self.types.failures[id] = failure

    def _can_wait(self, id: int, words: Words) -> bool:
        """Whether a fault matters only if something uses the id. Compilers leave unused declarations behind."""
        if words[0] == Op.Variable:
            return words[3] in (StorageClass.Input, StorageClass.Output, StorageClass.Private)
        is_type = isinstance(kind := Op.from_u32(words[0]), Op) and kind.name.startswith("Type")
        is_interface = Decoration.BuiltIn in self.source.decorations(id) or id in self.types.forward
        return (is_type or words[0] in CONSTANTS - SPECIALIZABLE) and not is_interface

    def _variable(self, type_id: int, id: int, storage: int, initializer: int | None = None) -> None:
        pointee = self.types.pointer(type_id).pointee
        if storage == StorageClass.Output and id in self.meshes.listed:
            return self.meshes.declare(id, pointee, initializer)
        if storage in (StorageClass.Input, StorageClass.Output):
            self.variables[id] = self._interface.variable(id, pointee, storage == StorageClass.Input)
            if initializer is not None and initializer not in self.constants.undefined:
                self.initializers[id] = initializer
            return
        if storage not in SPACES:
            raise unsupported_member("storage class", StorageClass, storage)
        space, ty, name = SPACES[storage], self.types[pointee], self.source.name(id)
        if space is _Space.WorkGroup and Decoration.Block in self.source.decorations(pointee):
            raise unsupported("workgroup blocks, which share memory (capability WorkgroupMemoryExplicitLayoutKHR)")
        if space in _BOUND:
            variable = self._resource(id, space, pointee)
        else:
            variable = ir.GlobalVariable(name, space, ty, init=self._initial_value(id, space, initializer))
        handle = self.module.global_variables.append(variable)
        self.variables[id] = ir.GlobalRef(handle)
        self.require(handle, needs_of(self.source.decorations(id)) | self.types.needs.get(pointee, 0))

    def _initial_value(self, id: int, space: ir.AddressSpace, initializer: int | None) -> ir.Literal | None:
        constant = None if initializer is None else self.constants[initializer]
        if initializer is None or isinstance(constant, ir.ZeroValue) or space is _Space.WorkGroup:
            return None  # The IR's variables start as zero, which is the only initializer for workgroup memory.
        if isinstance(constant, ir.Literal):
            return constant
        self.initializers[id] = initializer
        self.computed_privates.append(id)
        return None

    def _resource(self, id: int, space: ir.AddressSpace, type_id: int) -> ir.GlobalVariable:
        decorations, ty = self.source.decorations(id), self.types[type_id]
        element_id = self.types.elements.get(type_id, type_id)
        element = self.types[element_id]
        if isinstance(element, ir.Array):
            raise unsupported("arrays of arrays of descriptors")
        if (binding := number(decorations, Decoration.Binding)) is None or element.is_data == (space is _Space.Handle):
            raise unsupported("uniforms outside a block or without a Binding, which only OpenGL has")
        if space is _Space.Uniform and Decoration.BufferBlock in self.source.decorations(element_id):
            space = _Space.Storage
        access = ir.StorageAccess.READ_WRITE
        if space is _Space.Storage:
            members = [self.source.decorations(element_id, i) for i in range(len(getattr(element, "members", ())))]
            access = _access([decorations]) & _access(members or [{}])
        elif isinstance(element, ir.Image) and element.image_class is ir.ImageClass.Storage:
            # Access is part of an image's type in the IR, but a parameter's type must suit every image that it gets.
            if element_id in self._passed_types:
                access = _access([decorations])
            else:
                element = replace(element, access=_access([decorations]))
        is_subpass = isinstance(element, ir.Image) and element.image_class is ir.ImageClass.Subpass
        return ir.GlobalVariable(
            self.source.name(id),
            space,
            ir.BindingArray(element, ty.size) if isinstance(ty, ir.Array | ir.BindingArray) else element,
            ir.ResourceBinding(number(decorations, Decoration.DescriptorSet) or 0, binding),
            access=access,
            input_attachment_index=number(decorations, Decoration.InputAttachmentIndex) if is_subpass else None,
        )

    @cached_property
    def _passed_types(self) -> set[int]:
        declared = [parameter.result_type or 0 for parameter in self.source.module.find(Op.FunctionParameter)]
        return {self.types.pointers[id].pointee if id in self.types.pointers else id for id in declared}


def _element(ty: ir.Type) -> ir.Type:
    return ty.base if isinstance(ty, ir.BindingArray) else ty


def _access(parts: list[Decorations]) -> ir.StorageAccess:
    """What at least one of these parts allows."""
    return ir.StorageAccess(sum(flag for ban, flag in _ACCESS.items() if not all(ban in part for part in parts)))


def _check_models(addressing: int, memory: int) -> None:
    if addressing not in (AddressingModel.Logical, AddressingModel.PhysicalStorageBuffer64):
        raise unsupported_member("addressing model", AddressingModel, addressing)
    if memory not in (MemoryModel.Simple, MemoryModel.GLSL450, MemoryModel.Vulkan):
        raise unsupported_member("memory model", MemoryModel, memory)
