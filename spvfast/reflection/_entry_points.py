"""Entry points, and what each of them takes and uses."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

from ..enums import Decoration, ExecutionMode, ExecutionModel, FunctionParameterAttribute, Op, StorageClass
from ..errors import ValidationError
from ..module import Id, Instruction
from ._interface import Variable, read_variable
from ._resources import Access, Block, Descriptor, blocks_of, descriptors_of
from ._types import Image, Opaque, Pointer, Struct, Type, Vector
from ._vulkan import STAGE_FLAGS, ShaderStage

if TYPE_CHECKING:
    import numpy as np

    from ._source import Source

_WORKGROUP_STAGES = ShaderStage.COMPUTE | ShaderStage.TASK | ShaderStage.MESH


class Mode(NamedTuple):
    """An execution mode. Operands that are ids are given as the constants' values, and types as their names."""

    mode: ExecutionMode | int
    operands: tuple[Any, ...]


@dataclass(frozen=True, slots=True)
class KernelArgument:
    """A parameter of an OpenCL kernel. A struct that is passed by value has its own type here, not a pointer's."""

    id: int
    index: int
    name: str | None
    type: Type
    attributes: tuple[FunctionParameterAttribute | int, ...]
    access: Access

    @property
    def storage_class(self) -> StorageClass | int | None:
        """Where a pointer points: CrossWorkgroup is ``global``, Workgroup ``local``, UniformConstant ``constant``."""
        return self.type.storage_class if isinstance(self.type, Pointer) else None

    @property
    def size(self) -> int | None:
        """OpenCL C's ``sizeof``, in which a vector of three takes the room of four."""
        if isinstance(self.type, Vector) and self.type.length == 3:
            return Vector(self.type.component, 4).size
        return self.type.size

    @property
    def dtype(self) -> np.dtype[Any] | None:
        """The dtype of the value, or None for an image, a sampler or another handle."""
        from ._dtypes import value_dtype

        return None if isinstance(self.type, Image | Opaque) else value_dtype(self.type, f"the parameter %{self.id}")


class EntryPoint:
    """`stage` is the execution model, and `id` the function."""

    def __init__(self, source: Source, declaration: Instruction) -> None:
        stage, id, name, *interface = declaration.operands
        self.stage: ExecutionModel | int = stage
        self.id: int = id
        self.name: str = name
        self._interface: list[int] = interface
        self._source = source
        self._declaration = declaration
        if source.table.definition(id)[0] != Op.Function:
            raise ValidationError(f"the entry point {name!r} needs %{id} to be a function, but it is none")

    @property
    def stage_flag(self) -> ShaderStage:
        """Its VkShaderStageFlagBits, or no bit for an OpenCL kernel."""
        return STAGE_FLAGS.get(self.stage, ShaderStage(0))

    @cached_property
    def execution_modes(self) -> list[Mode]:
        """Its modes, in the module's order."""
        module = self._source.module
        declared = (instruction.operands[1:] for instruction in module._lookups.modes_of(module, self.id))
        return [Mode(mode, tuple(map(self._mode_operand, operands))) for mode, *operands in declared]

    def mode(self, mode: ExecutionMode) -> tuple[Any, ...] | None:
        """The operands of the first execution mode of this kind, or None if there is none."""
        return next((found.operands for found in self.execution_modes if found.mode == mode), None)

    def _mode_operand(self, operand: object) -> object:
        if not isinstance(operand, Id):
            return operand
        declaration = self._source.module.definition(operand)
        if declaration is not None and declaration.result_type is None:
            return str(self._source.types.read(operand, self.id))
        constants = self._source.constants
        return constants.value(operand) if constants.bits(operand) is not None else None

    @property
    def _has_workgroups(self) -> bool:
        return self.stage == ExecutionModel.Kernel or bool(self.stage_flag & _WORKGROUP_STAGES)

    @property
    def workgroup_size(self) -> tuple[int, int, int] | None:
        """From the WorkgroupSize built-in, which overrides the modes, or else from LocalSizeId or LocalSize."""
        return self._source.constants.workgroup_size(self.id) if self._has_workgroups else None

    @property
    def workgroup_size_spec_ids(self) -> tuple[frozenset[int], ...]:
        """For x, y and z, the SpecIds that the size depends on."""
        constants = self._source.constants
        ids = constants.workgroup_size_ids(self.id) if self._has_workgroups else []
        if len(ids) == 1:
            row = self._source.table.definition(ids[0])
            ids = row[3:] if row[0] == Op.SpecConstantComposite and len(row) == 6 else ids * 3
        return tuple(map(constants.spec_ids, ids)) or (frozenset(),) * 3

    @cached_property
    def _access(self) -> dict[int, int]:
        """The access bits of each variable that its code mentions."""
        return self._source.graph.variables_of(self.id)

    @cached_property
    def _static_use(self) -> dict[int, int]:
        """Vulkan also counts a resource as used if the entry point only lists it."""
        return dict.fromkeys(self._interface, 0) | self._access

    @cached_property
    def descriptors(self) -> list[Descriptor]:
        """Those that it lists or uses, through calls too. Their `access` is this entry point's."""
        return descriptors_of(self._source, self._static_use)

    @cached_property
    def push_constants(self) -> list[Block]:
        """The block that it lists or uses, if any."""
        return blocks_of(self._source, StorageClass.PushConstant, self._static_use)

    @cached_property
    def inputs(self) -> list[Variable]:
        """By location and component; the built-ins come last."""
        return self._variables(StorageClass.Input)

    @cached_property
    def outputs(self) -> list[Variable]:
        """By location and component; the built-ins come last."""
        return self._variables(StorageClass.Output)

    def _variables(self, storage_class: StorageClass) -> list[Variable]:
        found = []
        for id in dict.fromkeys(self._interface):
            row = self._source.table.definition(id)
            if row[0] not in (Op.Variable, Op.UntypedVariableKHR):
                raise ValidationError(f"the entry point {self.name!r} needs %{id} to be a variable, but it is none")
            if row[3] == storage_class:
                found.append(read_variable(self._source, id, self.stage, storage_class, id in self._access))
        return sorted(found, key=_first_place)

    @cached_property
    def arguments(self) -> list[KernelArgument]:
        """An OpenCL kernel's parameters."""
        module, found = self._source.module, list[KernelArgument]()
        function = module.definition(self.id)
        for index in range(function.index + 1 if function else 0, len(module)):
            instruction = module[index]
            if instruction.opcode == Op.FunctionParameter:
                found.append(self._argument(len(found), *self._source.table.row(instruction)[1:3]))
            elif instruction.opcode not in (Op.Line, Op.NoLine, Op.ExtInst):
                break
        return found

    def _argument(self, index: int, type_id: int, id: int) -> KernelArgument:
        source = self._source
        type = source.types.read(type_id, id)
        attributes = source.decorations(id).get(Decoration.FuncParamAttr, ())
        access = Access(source.graph.access_of(id))
        if isinstance(type, Pointer) and FunctionParameterAttribute.ByVal in attributes:
            type = type.target or type
        if isinstance(type, Struct):
            access = Access.NONE
        return KernelArgument(id, index, source.name(id), type, attributes, access)

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, EntryPoint):
            return NotImplemented
        return self._declaration.index == other._declaration.index and self._source == other._source

    def __hash__(self) -> int:
        return hash((self.name, self.stage))

    def __reduce__(self) -> tuple[Any, ...]:
        return EntryPoint, (self._source, self._declaration)

    def __repr__(self) -> str:
        return f"<EntryPoint {self.name!r}: {self.stage}>"


def _first_place(variable: Variable) -> tuple[bool, list[tuple[int, int]]]:
    parts = (variable, *variable.members)
    places = sorted((part.location, part.component) for part in parts if part.location is not None)
    return not places, places[:1]
