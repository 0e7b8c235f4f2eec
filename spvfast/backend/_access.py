"""Access chains and their bounds checks.

Indexing a pointer writes nothing: it only lengthens a `Place`. Whatever uses the place resolves it to a `Path`,
which checks the indices, and then writes the whole path as one OpAccessChain.
"""

from __future__ import annotations

from typing import NamedTuple, TypeAlias

from .. import ir
from ..enums import Capability, Decoration, GLSLstd450, Op, StorageClass
from ..errors import UnsupportedError
from ..module import Id
from ._adjustment import AccessTypeAdjustment
from ._code import Code
from ._options import BoundsCheckPolicy
from ._types import EXPLICIT, PLAIN, STD140, Flavour

UNCHECKED, RESTRICT, READ_ZERO_SKIP_WRITE = BoundsCheckPolicy
_ACCESS_CHAIN = Op.AccessChain
INTO_HANDLES = AccessTypeAdjustment.IntroducePointer(StorageClass.UniformConstant)
INTO_SPILL = AccessTypeAdjustment.IntroducePointer(StorageClass.Function)


class Root(NamedTuple):
    """The variable, parameter or device address that a chain starts from. It points to a `ty`."""

    id: Id
    ty: ir.Type
    space: ir.AddressSpace
    policy: BoundsCheckPolicy
    flavour: Flavour = PLAIN
    adjustment: AccessTypeAdjustment = AccessTypeAdjustment.NONE
    block: Decoration | None = None
    """For a buffer, or an array of them: Block or BufferBlock. A buffer that is no struct is wrapped in one."""
    memory: ir.MemoryDecorations = ir.MemoryDecorations.NONE
    """COHERENT and VOLATILE only."""
    non_uniform: bool = False
    """Whether invocations may differ on which descriptor is meant."""
    is_indexed_uniformly: bool = False
    is_simple: bool = False
    """Whether it is known that a scalar or vector in it is loaded as it is, with no memory operands."""
    tracker: Id | None = None
    """For a ray query: the variable, of the type `TRACKER`, that says how far it is."""
    condition: Id | None = None
    """For a parameter: whether the caller's index was in range."""


Steps: TypeAlias = tuple[int, ...]
"""Indices: a plain int is a literal, and an `Id` is a value."""
Place: TypeAlias = tuple[Root, Steps]


class Path:
    """Checked indices from `root` to a `ty` in some `flavour`. They may be used only where `condition` holds."""

    __slots__ = ("block", "condition", "first_column", "flavour", "indices", "rest", "root", "ty")

    def __init__(self, root: Root) -> None:
        self.root = root
        self.ty = root.ty
        self.flavour = root.flavour
        self.block = root.block
        self.condition = root.condition
        self.indices: list[Id] = []
        # Set if it ends at a matrix whose columns are members of a std140 twin; `indices` then lead to the twin.
        self.first_column: int | None = None
        # Steps that a chain cannot take here, which must be applied to the loaded value.
        self.rest: Steps = ()


def resolve(code: Code, place: Place, *, clamp: bool = False) -> Path:
    """Write the checks of a place. With `clamp`, what would be a condition restricts the index instead."""
    root, steps = place
    path = Path(root)
    policy = RESTRICT if clamp and root.policy is READ_ZERO_SKIP_WRITE else root.policy
    if path.block and type(path.ty) is not ir.Struct and type(path.ty) is not ir.BindingArray:
        path.indices.append(code.u32[0])
        path.block = None
    for position, step in enumerate(steps):
        ty = path.ty
        if type(ty) is ir.Array:
            path.indices.append(_checked(code, path, step, ty.size, policy))
            path.ty = ty.base
        elif type(ty) is ir.Struct:
            _enter_member(code, path, ty, step)
        elif type(ty) is ir.BindingArray:
            _enter_descriptor(code, path, ty, step)
        elif type(step) is int:
            path.indices.append(code.u32[(path.first_column or 0) + step])
            path.ty, path.flavour, path.first_column = ir.part_type(ty), PLAIN, None
        elif path.flavour is STD140 or (root.space is ir.AddressSpace.Immediate and type(ty) is ir.Vector):
            # A twin's columns are struct members, and drivers expect uniform indices into push constants.
            path.rest = steps[position:]
            break
        else:
            path.indices.append(_checked(code, path, step, ir.part_count(ty), policy))
            path.ty = ir.part_type(ty)
    return path


def _enter_member(code: Code, path: Path, struct: ir.Struct, index: int) -> None:
    member, types = struct.members[index], code.context.types
    if path.flavour is STD140:
        index = types.twin_indices[struct][index]
        if types.split_columns(member, STD140):
            path.ty, path.first_column, path.block = member.ty, index, None
            return
        path.flavour = types.member_flavour(member, STD140)
    path.indices.append(code.u32[index])
    path.ty, path.block = member.ty, None


def _enter_descriptor(code: Code, path: Path, array: ir.BindingArray, step: int) -> None:
    policy = code.context.options.bounds_check_policies.binding_array
    if array.size is None and policy is not UNCHECKED:
        raise UnsupportedError(f"{array} has no length to check against; give it a binding_array_size in binding_map")
    if type(step) is not int:
        kind = _descriptor_kind(array.base, path.root.space)
        if kind:
            code.require(f"a computed index into {array}", Capability[f"{kind}ArrayDynamicIndexing"])
        if path.root.non_uniform:
            for name in ["ShaderNonUniform", f"{kind}ArrayNonUniformIndexing"] if kind else ["ShaderNonUniform"]:
                code.require(f"a non-uniform index into {array}", Capability[name])
    index = _checked(code, path, step, array.size, policy)
    if path.condition is not None:
        # Images and buffer lengths are fetched outside the guard, so the descriptor must exist either way.
        index = _checked(code, path, step, array.size, RESTRICT)
    path.indices.append(index)
    path.ty = array.base


def _descriptor_kind(element: ir.Type, space: ir.AddressSpace) -> str | None:
    """How the capabilities for indexing an array of these begin. Acceleration structures have none."""
    if isinstance(element, ir.AccelerationStructure):
        return None
    if isinstance(element, ir.Struct):
        return "UniformBuffer" if space is ir.AddressSpace.Uniform else "StorageBuffer"
    if not isinstance(element, ir.Image):
        return "SampledImage"
    stored = element.image_class is ir.ImageClass.Storage
    if element.dimension is ir.ImageDimension.Buffer:
        return "StorageTexelBuffer" if stored else "UniformTexelBuffer"
    if element.image_class is ir.ImageClass.Subpass:
        return "InputAttachment"
    return "StorageImage" if stored else "SampledImage"


def _checked(code: Code, path: Path, step: int, size: int | ir.Pending | None, policy: BoundsCheckPolicy) -> Id:
    index = step if type(step) is Id else code.u32[step]
    if policy is UNCHECKED or (type(step) is int and type(size) is int and step < size):
        return index
    if size is None and not path.root.block:
        return index  # Nothing tells the length of an array behind a device address.
    length = runtime_length(code, path) if size is None else code.context.types.length(size)
    if policy is READ_ZERO_SKIP_WRITE:
        path.condition = code.both(path.condition, code.op(Op.ULessThan, ir.bool_, index, length))
        return index
    if size is None:
        # An empty array has no last element to reach.
        path.condition = code.both(path.condition, code.op(Op.INotEqual, ir.bool_, length, code.u32[0]))
    last = code.u32[size - 1] if type(size) is int else code.op(Op.ISub, ir.u32, length, code.u32[1])
    return code.glsl(GLSLstd450.UMin, ir.u32, index, last)


def runtime_length(code: Code, path: Path) -> Id:
    """The length of the runtime-sized array that `path` leads to, which is the last member of its Block."""
    root = path.root
    block, struct = root.id, root.ty
    if isinstance(struct, ir.BindingArray):
        element = Path(root)
        element.ty, element.indices = struct.base, path.indices[:1]
        block, struct = chain(code, element), struct.base
    return code.op(Op.ArrayLength, ir.u32, block, len(struct.members) - 1 if isinstance(struct, ir.Struct) else 0)


def _result_type(code: Code, path: Path, adjustment: AccessTypeAdjustment) -> Id:
    types = code.context.types
    pointers = types.pointers
    if isinstance(adjustment, AccessTypeAdjustment.IntroducePointer):
        return pointers[adjustment.storage_class, path.ty, path.root.flavour, None]
    if adjustment is AccessTypeAdjustment.UseStd140CompatType:
        assert path.root.space is ir.AddressSpace.Uniform
        return pointers[StorageClass.Uniform, path.ty, STD140, path.block]
    flavour = PLAIN if path.root.flavour is PLAIN else EXPLICIT
    return pointers[types.storage_classes[path.root.space], path.ty, flavour, path.block]


def chain(code: Code, path: Path) -> Id:
    """A pointer to the end of the path. If the path has a condition, this belongs where that holds."""
    root = path.root
    if not path.indices:
        return root.id
    adjustment = AccessTypeAdjustment.UseStd140CompatType if path.flavour is STD140 else root.adjustment
    pointer = code.emit(_ACCESS_CHAIN, _result_type(code, path, adjustment), root.id, *path.indices)
    if root.non_uniform:
        code.builder.decorate(pointer, Decoration.NonUniform)
    return pointer
