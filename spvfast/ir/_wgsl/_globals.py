"""Global variables, and the types of images and samplers."""

from __future__ import annotations

from collections.abc import Mapping
from typing import NamedTuple

from spvfast.errors import UnsupportedError, ValidationError

from .._namer import NameKey
from .._nodes.arena import Handle
from .._nodes.bindings import ResourceBinding, ShaderStage
from .._nodes.enums import AddressSpace, ImageClass, ImageDimension, MemoryDecorations, StorageAccess, StorageFormat
from .._nodes.literals import is_finite
from .._nodes.module import GlobalVariable
from .._nodes.types import (
    AccelerationStructure,
    Array,
    BindingArray,
    CombinedImageSampler,
    Image,
    Pending,
    RayQuery,
    Sampler,
    Type,
    f16,
)
from .._validation.analysis import Use
from .._wgsl_words import MESH_EXTENSION
from ._layout import Layouts, Stored
from ._literals import literal_term
from ._output import Output, array_type
from ._places import Elements, Place
from ._text import lacks
from ._usage import Role, Usage

MAX_GROUPS = 8
_QUALIFIERS = MemoryDecorations.COHERENT | MemoryDecorations.VOLATILE
_LAID_OUT = (
    AddressSpace.Uniform,
    AddressSpace.Storage,
    AddressSpace.Immediate,
    AddressSpace.WorkGroup,
    AddressSpace.TaskPayload,
)


class Resource(NamedTuple):
    """The text of an image, a sampler, or both, and the roles that decided their types."""

    image: str | None
    sampler: str | None
    roles: Role

    @property
    def texts(self) -> list[str]:
        return [text for text in (self.image, self.sampler) if text]

    def element(self, index: int | str) -> Resource:
        return Resource(
            self.image and f"{self.image}[{index}]", self.sampler and f"{self.sampler}[{index}]", self.roles
        )


def split_handle(out: Output, name: str, ty: Type, roles: Role) -> tuple[Resource, list[str]]:
    """What stands for an image or sampler called ``name``, and the type of each of its texts."""
    if isinstance(ty, Sampler):
        return Resource(None, name, roles), [_sampler_type(roles, ty.comparison)]
    if isinstance(ty, AccelerationStructure):
        return Resource(name, None, roles), [out.spell(ty)]
    if isinstance(ty, Image):
        return Resource(name, None, roles), [_image_type(ty, roles)]
    assert isinstance(ty, CombinedImageSampler)
    types = [_image_type(ty.image, roles), _sampler_type(roles, False)]
    return Resource(name, out.namer.name(f"{name}_sampler"), roles), types


def _sampler_type(roles: Role, comparison: bool) -> str:
    if Role.COMPARES | Role.FILTERS in roles:
        raise lacks("sampler that is used both with and without a depth comparison")
    return "sampler_comparison" if Role.COMPARES in roles or (comparison and Role.FILTERS not in roles) else "sampler"


def is_depth(image: Image, roles: Role) -> bool:
    return image.image_class is ImageClass.Depth or Role.DEPTH in roles


def _image_type(image: Image, roles: Role) -> str:
    kind, dimension = image.image_class, image.dimension
    if kind is ImageClass.Subpass:
        raise lacks("subpass inputs")
    if dimension is ImageDimension.Buffer:
        raise lacks("texel buffers")
    if image.arrayed and (image.multisampled or dimension is ImageDimension.D1):
        raise lacks("multisampled images with layers" if image.multisampled else "1D images with layers")
    shape = "multisampled_" * image.multisampled + dimension.value + "_array" * image.arrayed
    if kind is ImageClass.External:
        return "texture_external"
    if kind is ImageClass.Storage:
        return f"texture_storage_{shape}<{_texel_format(image)}, {_image_access(image, roles)}>"
    if not is_depth(image, roles):
        return f"texture_{shape}<{image.scalar}>"
    if dimension is ImageDimension.D1:
        raise lacks("1D depth images")
    return f"texture_depth_{shape}"


def _texel_format(image: Image) -> str:
    if image.multisampled or image.dimension is ImageDimension.Cube:
        raise lacks("multisampled storage images" if image.multisampled else "cube storage images")
    if image.format in (StorageFormat.Unknown, StorageFormat.R64Sint):
        raise lacks(f"storage images of format {image.format.name}")
    return image.format.name.lower()


def _image_access(image: Image, roles: Role) -> str:
    """The least access that will do, since few formats allow ``read_write``."""
    if Role.ATOMIC in roles:
        return "atomic"
    if Role.STORED in roles:
        return "read_write" if Role.LOADED in roles else "write"
    return "read" if Role.LOADED in roles or image.access == StorageAccess.LOAD else "write"


class Globals:
    """Declares the variables. One that nothing uses is left out if WGSL cannot have it."""

    def __init__(self, out: Output, usage: Usage, samplers: Mapping[ResourceBinding, ResourceBinding]) -> None:
        self._out, self._usage = out, usage
        self.meanings: dict[int, Place | Resource] = {}
        self.late_values: dict[int, str] = {}
        """The initial values that are not constants to WGSL, which each entry point must assign."""
        self._layouts = {space: Layouts(out, space) for space in _LAID_OUT}
        self._bindings: dict[int, list[ResourceBinding]] = {}
        self._uses: dict[int, Use] = {}
        # A function's uses include those of its callees, so only the ones that nothing calls need be read.
        called = {handle for function in (*out.info.functions, *out.info.entry_points) for handle in function.callees}
        uncalled = [function for handle, function in enumerate(out.info.functions) if handle not in called]
        for function in *uncalled, *out.info.entry_points:
            for handle, use in function.global_uses.items():
                self._uses[handle] = self._uses.get(handle, Use.NONE) | use
        for entry in out.module.entry_points:
            for named in entry.mesh_output, entry.task_payload:
                if named is not None:
                    self._uses.setdefault(named, Use.QUERY)
        stages = zip(out.module.entry_points, out.info.entry_points, strict=True)
        self._in_vertex = {h for entry, info in stages if entry.stage is ShaderStage.Vertex for h in info.global_uses}
        self.samplers = _place_samplers(list(out.module.global_variables), samplers)
        self.lines = self._declare_all()

    def _declare_all(self) -> list[str]:
        lines: dict[int, list[str]] = {}
        # Buffers go first, so that the structs of values can be the ones with their padding.
        for handle, variable in sorted(
            self._out.module.global_variables.items(), key=lambda item: item[1].space not in _LAID_OUT[:3]
        ):
            name = self._out.names[NameKey.GlobalVariable(handle)]
            try:
                lines[handle] = self._declare(handle, variable, name)
            except UnsupportedError as error:
                if handle in self._uses:
                    raise UnsupportedError(f"global {variable.name or name!r}: {error}") from None
        return [line for handle in sorted(lines) for line in lines[handle]]

    def _declare(self, handle: Handle[GlobalVariable], variable: GlobalVariable, name: str) -> list[str]:
        if variable.space is AddressSpace.Handle:
            return self._resource(handle, variable, name)
        if variable.space is AddressSpace.Private:
            self.meanings[handle] = Place(name, variable.ty)
            if isinstance(variable.ty, RayQuery):
                return []  # The function that uses it declares it.
            return [f"var<private> {name}: {self._out.spell(variable.ty)}{self._initializer(handle, variable)};"]
        if variable.space is AddressSpace.Immediate and f16 in variable.ty.scalars:
            raise lacks("f16 in immediates (push constants)")
        if variable.space is not AddressSpace.Storage and variable.memory & _QUALIFIERS:
            raise lacks(f"coherent or volatile {variable.space.name.lower()} memory")
        stored = self._stored(handle, variable)
        self.meanings[handle] = Place(name, variable.ty, stored.form)
        attributes = self._bind(handle, variable.binding) if variable.binding else ""
        for decoration in MemoryDecorations.COHERENT, MemoryDecorations.VOLATILE:
            attributes += f"@{str(decoration.name).lower()} " * bool(decoration & variable.memory)
        return [f"{attributes}var<{self._space(handle, variable)}> {name}: {stored.text};"]

    def _initializer(self, handle: int, variable: GlobalVariable) -> str:
        if variable.init is None:
            return ""
        text = literal_term(self._out, variable.init).text
        if is_finite(variable.init.value):
            return f" = {text}"
        self.late_values[handle] = text
        return ""

    def _space(self, handle: int, variable: GlobalVariable) -> str:
        if variable.space is AddressSpace.TaskPayload:
            self._out.enable(MESH_EXTENSION)
            return "task_payload"
        if variable.space is not AddressSpace.Storage:
            return variable.space.name.lower()
        # WebGPU gives the vertex stage no writable buffers, and GLSL declares them so by default.
        only_read = handle in self._in_vertex and not self._uses[handle] & (Use.WRITE | Use.ATOMIC)
        return "storage, read" if only_read or variable.access == StorageAccess.LOAD else "storage, read_write"

    def _stored(self, handle: int, variable: GlobalVariable) -> Stored:
        ty, layouts, atomics = variable.ty, self._layouts[variable.space], frozenset(self._usage.atomics[handle])
        if isinstance(ty, BindingArray):
            element = layouts.of(ty.base, frozenset(path[1:] for path in atomics))
            text = array_type(element.text, ty.size, "binding_array")
        elif isinstance(ty, Array) and isinstance(ty.size, Pending) and variable.space is AddressSpace.WorkGroup:
            element = layouts.of(ty.base, frozenset(path[1:] for path in atomics))
            text = f"array<{element.text}, {self._out.names[NameKey.Override(ty.size.override)]}>"
        else:
            return layouts.of(ty, atomics)
        return element._replace(text=text, form=Elements(element.form))

    def _resource(self, handle: int, variable: GlobalVariable, name: str) -> list[str]:
        ty, binding = variable.ty, variable.binding
        assert binding is not None
        if variable.memory & (MemoryDecorations.COHERENT | MemoryDecorations.VOLATILE):
            raise lacks("coherent or volatile images")
        resource, types = split_handle(self._out, name, _element(ty), self._usage.roles[handle])
        self.meanings[handle], lines = resource, []
        for text, spelling in zip(resource.texts, types, strict=True):
            moved = self.samplers.get(binding) if text == resource.sampler else None
            whole = array_type(spelling, ty.size, "binding_array") if isinstance(ty, BindingArray) else spelling
            note = f" // The sampler of @binding({binding.binding})." if moved else ""
            lines.append(f"{self._bind(handle, moved or binding)}var {text}: {whole};{note}")
        return lines

    def _bind(self, handle: int, binding: ResourceBinding) -> str:
        if binding.group >= MAX_GROUPS:
            raise lacks(f"bind group {binding.group} on any device", f"rebind it to a set below {MAX_GROUPS}")
        self._bindings.setdefault(handle, []).append(binding)
        return f"@group({binding.group}) @binding({binding.binding}) "

    def check_distinct(self, used: Mapping[Handle[GlobalVariable], Use]) -> None:
        """Refuse variables of one entry point that share a binding."""
        owners: dict[ResourceBinding, Handle[GlobalVariable]] = {}
        for handle in used:
            for binding in self._bindings.get(handle, ()):
                if (other := owners.setdefault(binding, handle)) != handle:
                    names = " and ".join(repr(self._out.names[NameKey.GlobalVariable(h)]) for h in (other, handle))
                    raise lacks("aliased resources", f"{names} are both at ({binding.group}, {binding.binding})")


def _element(ty: Type) -> Type:
    return ty.base if isinstance(ty, BindingArray) else ty


def _place_samplers(
    variables: list[GlobalVariable], chosen: Mapping[ResourceBinding, ResourceBinding]
) -> dict[ResourceBinding, ResourceBinding]:
    """A binding for each sampler that is combined with its image, or shares its binding as those from HLSL do."""
    bound = [(variable.binding, _element(variable.ty)) for variable in variables if variable.binding]
    images = {binding for binding, ty in bound if isinstance(ty, Image | CombinedImageSampler)}
    moved = sorted(images & {binding for binding, ty in bound if isinstance(ty, Sampler | CombinedImageSampler)})
    placed = {binding: chosen[binding] for binding in moved if binding in chosen}
    taken = {binding for binding, _ in bound}
    for target in placed.values():
        if target in taken:
            raise ValidationError(f"a sampler cannot move to ({target.group}, {target.binding}), which is in use")
        taken.add(target)
    last = {binding.group: binding.binding for binding in sorted(taken)}
    for binding in moved:
        if binding not in placed:
            last[binding.group] += 1
            placed[binding] = ResourceBinding(binding.group, last[binding.group])
    return placed
