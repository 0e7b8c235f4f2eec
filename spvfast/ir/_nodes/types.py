"""Types. They are interned values that belong to no module: equal types are one object, checked when it is made."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

from spvfast.errors import LimitError, ValidationError

from .arena import Handle
from .bindings import Binding
from .enums import AddressSpace, CooperativeRole, ImageClass, ImageDimension, ScalarKind, StorageAccess, StorageFormat
from .interning import Interned, field_values, intern
from .limits import MAX_MEMBERS, MAX_TYPE_DEPTH, MAX_TYPE_SIZE

if TYPE_CHECKING:
    from .._building.values import Value
    from .module import Override


def require(condition: object, message: str) -> None:
    """Raise ValidationError unless ``condition`` holds. The message is always built, so keep this off hot paths."""
    if not condition:
        raise ValidationError(message)


def is_count(value: object, low: int = 0, high: int = 2**32 - 1) -> bool:
    """Whether ``value`` is a plain int within the bounds."""
    return type(value) is int and low <= value <= high


def plain_int(value: Any) -> Any:
    """A numpy integer as an int, and anything else as it is."""
    return value if isinstance(value, int) or not hasattr(type(value), "__index__") else value.__index__()


def round_up(value: int, alignment: int) -> int:
    """The first multiple of ``alignment`` that is not below ``value``."""
    return -(-value // alignment) * alignment


class Type(metaclass=Interned):
    """The base of all types. Compare them with ``is``; ``str`` gives a spelling like WGSL's."""

    byte_size: int = 0
    """Its size in a buffer. An array of unknown length counts as one element."""
    alignment: int = 1
    """Its natural (std430) alignment."""
    depth: int = 0
    is_data: bool = False
    """Whether memory can hold it: not an image, a sampler, or a pointer other than a device address."""
    is_sized: bool = True
    """False for a runtime-sized array, or a struct that ends in one."""
    is_constructible: bool = False
    """Whether it can be a value: loaded, stored, composed, passed and returned."""
    scalars: frozenset[Scalar] = frozenset()
    """The scalar types within it, not looking behind pointers."""

    def _set(self, **values: object) -> None:
        self.__dict__.update(values)

    def _take_ints(self, *names: str) -> None:
        self._set(**{name: plain_int(getattr(self, name)) for name in names})

    def _set_data(self, size: int, alignment: int, parts: tuple[Type, ...], *, constructible: bool = True) -> None:
        depth = 1 + max(part.depth for part in parts)
        if depth > MAX_TYPE_DEPTH:
            raise LimitError(f"types are nested {depth} deep; the limit is {MAX_TYPE_DEPTH}")
        if size > MAX_TYPE_SIZE:
            raise LimitError(f"{self} takes {size} bytes; the limit is {MAX_TYPE_SIZE}")
        self._set(
            byte_size=size,
            alignment=alignment,
            depth=depth,
            is_data=True,
            is_constructible=constructible and all(part.is_constructible for part in parts),
            scalars=frozenset().union(*(part.scalars for part in parts)),
        )

    def __call__(self, /, *parts: Any, **members: Any) -> Value:
        """A builder's value of this type: ``ir.vec4f(1, 2, 3, 4)``, ``ir.f32(i)``, or with no parts zero.

        The parts of a scalar, vector or matrix are converted to its scalar. A struct's members may be named.
        Python numbers alone make a constant that every builder accepts.
        """
        from .._building.constructors import construct  # The builder is made of these types, so it loads after them.

        return construct(self, parts, members)

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), field_values(self)

    def __repr__(self) -> str:
        return str(self)

    def __str__(self) -> str:
        return type(self).__name__


_WIDTHS = {
    ScalarKind.Sint: (1, 2, 4, 8),
    ScalarKind.Uint: (1, 2, 4, 8),
    ScalarKind.Float: (2, 4, 8),
    ScalarKind.Bool: (1,),
}


@dataclass(frozen=True, eq=False, repr=False)
class Scalar(Type):
    """A number or bool of ``width`` bytes. ``ir.f32``, ``ir.u8``, ``ir.bool_`` and the like are ready made."""

    kind: ScalarKind
    width: int

    def __post_init__(self) -> None:
        valid = is_count(self.width) and self.width in _WIDTHS.get(self.kind, ())
        require(valid, f"there is no scalar of kind {self.kind!r} and {self.width!r} bytes")
        self._set(byte_size=self.width, alignment=self.width, is_data=True, is_constructible=True)
        self._set(scalars=frozenset([self]))

    @property
    def scalar(self) -> Scalar:
        """Itself, so that scalars and vectors can be treated alike."""
        return self

    @property
    def is_integer(self) -> bool:
        """Whether it is a signed or unsigned integer."""
        return self.kind is ScalarKind.Sint or self.kind is ScalarKind.Uint

    def __str__(self) -> str:
        return "bool" if self.kind is ScalarKind.Bool else f"{self.kind.value}{self.width * 8}"


bool_ = Scalar(ScalarKind.Bool, 1)
i8, i16, i32, i64 = (Scalar(ScalarKind.Sint, width) for width in (1, 2, 4, 8))
u8, u16, u32, u64 = (Scalar(ScalarKind.Uint, width) for width in (1, 2, 4, 8))
f16, f32, f64 = (Scalar(ScalarKind.Float, width) for width in (2, 4, 8))


@dataclass(frozen=True, eq=False, repr=False)
class Vector(Type):
    """Two, three or four scalars."""

    size: int
    scalar: Scalar

    def __post_init__(self) -> None:
        self._take_ints("size")
        require(is_count(self.size, 2, 4), f"a vector has 2 to 4 components, not {self.size!r}")
        require(isinstance(self.scalar, Scalar), f"a vector holds scalars, not {self.scalar!r}")
        width = self.scalar.width
        self._set_data(self.size * width, (2 if self.size == 2 else 4) * width, (self.scalar,))

    def __str__(self) -> str:
        return f"vec{self.size}<{self.scalar}>"


@dataclass(frozen=True, eq=False, repr=False)
class Matrix(Type):
    """Two to four columns, each a vector of ``rows`` floats. Indexing gives a column."""

    columns: int
    rows: int
    scalar: Scalar = f32

    def __post_init__(self) -> None:
        self._take_ints("columns", "rows")
        valid = is_count(self.columns, 2, 4) and is_count(self.rows, 2, 4)
        require(valid, f"a matrix has 2 to 4 columns and rows, not {self.columns!r} and {self.rows!r}")
        require(self.scalar in (f16, f32, f64), f"a matrix holds floats, not {self.scalar!r}")
        self._set_data(self.columns * self.column.alignment, self.column.alignment, (self.column,))

    @cached_property
    def column(self) -> Vector:
        """The type of one column."""
        return Vector(self.rows, self.scalar)

    def __str__(self) -> str:
        return f"mat{self.columns}x{self.rows}<{self.scalar}>"


@dataclass(frozen=True, eq=False, repr=False)
class CooperativeMatrix(Type):
    """A matrix spread over a subgroup. It is a value, local or argument, never part of an array or struct."""

    columns: int
    rows: int
    scalar: Scalar
    role: CooperativeRole

    def __post_init__(self) -> None:
        self._take_ints("columns", "rows")
        valid = is_count(self.columns, 1) and is_count(self.rows, 1)
        require(valid, f"a cooperative matrix cannot have {self.columns!r} columns and {self.rows!r} rows")
        numeric = isinstance(self.scalar, Scalar) and self.scalar is not bool_
        require(numeric, f"a cooperative matrix holds numbers, not {self.scalar!r}")
        require(isinstance(self.role, CooperativeRole), f"the role is {self.role!r}; it must be a CooperativeRole")
        self._set(is_constructible=True, scalars=self.scalar.scalars)

    def __str__(self) -> str:
        return f"coop_mat{self.columns}x{self.rows}<{self.scalar}, {self.role}>"


@dataclass(frozen=True, eq=False, repr=False)
class Atomic(Type):
    """A scalar in storage or workgroup memory whose every load and store is atomic."""

    scalar: Scalar

    def __post_init__(self) -> None:
        valid = self.scalar in (i32, u32, i64, u64, f32)
        require(valid, f"an atomic holds i32, u32, i64, u64 or f32, not {self.scalar!r}")
        self._set_data(self.scalar.width, self.scalar.width, (self.scalar,), constructible=False)

    def __str__(self) -> str:
        return f"atomic<{self.scalar}>"


@dataclass(frozen=True, eq=False, repr=False)
class Pointer(Type):
    """The place of a ``base``. One in ``PhysicalStorage`` is a device address: 8 bytes of data like any other."""

    base: Type
    space: AddressSpace = AddressSpace.PhysicalStorage

    def __post_init__(self) -> None:
        valid = isinstance(self.space, AddressSpace) and self.space is not AddressSpace.Handle
        require(valid, f"there are no pointers into {self.space!r}")
        cooperative = isinstance(self.base, CooperativeMatrix) and self.space is AddressSpace.Function
        query = isinstance(self.base, RayQuery) and self.space in (AddressSpace.Function, AddressSpace.Private)
        buffers = isinstance(self.base, BindingArray) and isinstance(self.base.base, Struct)
        data = isinstance(self.base, Type) and self.base.is_data
        require(data or cooperative or query or buffers, f"{self.space.name} memory cannot hold {self.base!r}")
        if self.space is AddressSpace.PhysicalStorage:
            self._set_data(8, 8, (self.base,))
            # Only its struct member says how a matrix is laid out, so its address cannot stand alone.
            is_value = StructMember(None, self.base).matrix is None
            self._set(is_data=is_value, is_constructible=is_value, scalars=frozenset())

    @classmethod
    def forward(cls) -> Pointer:
        """A device address of a struct that is yet to be made, and may contain it. Finish it with :meth:`define`."""
        pointer = object.__new__(cls)
        pointer._set(base=_UNDEFINED, space=AddressSpace.PhysicalStorage, _forward=True)
        pointer._set(byte_size=8, alignment=8, is_data=True, is_constructible=True)
        return pointer

    def define(self, base: Struct) -> None:
        """Say what a :meth:`forward` pointer points to. ``Pointer(base)`` is then this type, unless it was in use."""
        require(not self.is_defined, f"{self} already has its base")
        require(isinstance(base, Struct), f"a forward pointer points to a struct, not {base!r}")
        self._set(base=base)
        intern(self)

    @property
    def is_forward(self) -> bool:
        """Whether it came from :meth:`forward`. Every cycle among types passes through such a pointer."""
        return "_forward" in self.__dict__

    @property
    def is_defined(self) -> bool:
        """False for a forward pointer that still awaits :meth:`define`."""
        return self.base is not _UNDEFINED

    @cached_property
    def _parts(self) -> dict[Type, Pointer]:
        return {}

    def to(self, base: Type) -> Pointer:
        """A pointer to ``base`` in the same space."""
        return self._parts.get(base) or self._parts.setdefault(base, Pointer(base, self.space))

    def __reduce__(self) -> tuple[Any, ...]:
        if self.is_forward:
            return Pointer.forward, (), (self.base if self.is_defined else None)
        return super().__reduce__()

    def __setstate__(self, base: Struct) -> None:
        self.define(base)

    def __str__(self) -> str:
        return f"ptr<{self.space.name}, {self.base if self.is_defined else '?'}>"


_UNDEFINED = object.__new__(Type)


@dataclass(frozen=True, slots=True)
class Pending:
    """A length that an integer override gives. Layout is worked out for ``count`` elements: give its default."""

    override: Handle[Override]
    count: int = 1


def _length(size: int | Pending | None) -> int:
    count = 1 if size is None else size.count if isinstance(size, Pending) else size
    need = "an int of at least 1, None, or what Builder.length_from gives"
    require(is_count(count, 1), f"the length of an array is {count!r}; it must be {need}")
    return count


def _length_suffix(size: int | Pending | None) -> str:
    return "" if size is None else f", override {size.override}" if isinstance(size, Pending) else f", {size}"


@dataclass(frozen=True, eq=False, repr=False)
class Array(Type):
    """``size`` elements, ``stride`` bytes apart; a stride of 0 is replaced by the natural one.

    With no size it is as long as its buffer, and is a storage variable or the last member of that variable's struct.
    An array of ``Pending`` size can be indexed, loaded and stored, but has no literal and cannot be composed.
    """

    base: Type
    size: int | Pending | None = None
    stride: int = 0

    def __post_init__(self) -> None:
        valid = isinstance(self.base, Type) and self.base.is_data and self.base.is_sized
        require(valid, f"an array holds data of a fixed size, not {self.base!r}")
        self._take_ints("size", "stride")
        require(is_count(self.stride), f"the stride of an array is {self.stride!r}; it must be a number of bytes")
        self._set(stride=self.stride or self.natural_stride, is_sized=self.size is not None)
        self._set_data(self.stride * _length(self.size), self.base.alignment, (self.base,), constructible=self.is_sized)

    @property
    def natural_stride(self) -> int:
        """The stride that it has unless another is given."""
        return round_up(self.base.byte_size, self.base.alignment)

    def __str__(self) -> str:
        stride = "" if self.stride == self.natural_stride else f", stride {self.stride}"
        return f"array<{self.base}{_length_suffix(self.size)}{stride}>"


@dataclass(frozen=True, slots=True)
class StructMember:
    """A member at ``offset`` bytes. ``binding`` counts only where the struct is an entry point's argument or result.

    ``row_major`` and ``matrix_stride`` describe the buffer bytes of a matrix, or of those in an array, and change
    nothing about its value. The stride parts columns, or rows if ``row_major``; None means their natural alignment.
    """

    name: str | None
    ty: Type
    offset: int = 0
    binding: Binding | None = None
    matrix_stride: int | None = None
    row_major: bool = False

    @property
    def matrix(self) -> Matrix | None:
        """The matrix that it is, or is a (nested) array of."""
        ty = self.ty
        while isinstance(ty, Array):
            ty = ty.base
        return ty if isinstance(ty, Matrix) else None

    @property
    def major_vector(self) -> Vector | None:
        """The run of scalars that lie together in its matrix: a column, or a row if ``row_major``."""
        matrix = self.matrix
        if matrix is None:
            return None
        return Vector(matrix.columns, matrix.scalar) if self.row_major else matrix.column

    @property
    def effective_matrix_stride(self) -> int:
        """``matrix_stride`` with its default worked out, or 0 if it holds no matrix."""
        vector = self.major_vector
        return (self.matrix_stride or vector.alignment) if vector else 0

    @property
    def byte_size(self) -> int:
        """The bytes that it covers."""
        if isinstance(self.ty, Matrix):
            return self.effective_matrix_stride * (self.ty.rows if self.row_major else self.ty.columns)
        return self.ty.byte_size

    @property
    def alignment(self) -> int:
        """Its natural (std430) alignment."""
        return (self.major_vector or self.ty).alignment

    def __reduce__(self) -> tuple[Any, ...]:
        # A struct checks its members as it is made, so in a recursive type they cannot be filled in afterwards.
        return StructMember, field_values(self)


@dataclass(frozen=True, eq=False, repr=False)
class Struct(Type):
    """One or more members in ``span`` bytes; a span of 0 is replaced by the natural one.

    :func:`struct` works out the offsets. They count only in buffers, and are checked there.
    """

    name: str | None
    members: tuple[StructMember, ...]
    span: int = 0

    def __post_init__(self) -> None:
        self._set(members=tuple(self.members))
        require(self.name is None or isinstance(self.name, str), f"a struct's name is a str, not {self.name!r}")
        require(self.members, f"{self} has no members; it needs at least one")
        if len(self.members) > MAX_MEMBERS:
            raise LimitError(f"{self} has {len(self.members)} members; the limit is {MAX_MEMBERS}")
        for index, member in enumerate(self.members):
            self._check_member(index, member)
        require(is_count(self.span), f"the span of {self} is {self.span!r}; it must be a number of bytes")
        alignment = max(member.alignment for member in self.members)
        span = self.span or round_up(max(member.offset + member.byte_size for member in self.members), alignment)
        self._set(span=span, is_sized=self.members[-1].ty.is_sized)
        self._set_data(span, alignment, tuple(member.ty for member in self.members))

    def _check_member(self, index: int, member: StructMember) -> None:
        if not isinstance(member, StructMember):
            fault = f"is {member!r}; it must be a StructMember"
        elif not (isinstance(member.ty, Type) and member.ty.is_data):
            fault = f"is {member.ty!r}, which a struct cannot hold"
        elif not member.ty.is_sized and (index < len(self.members) - 1 or isinstance(member.ty, Struct)):
            fault = f"is {member.ty}; only the last member may be runtime-sized, and only as an array"
        elif not is_count(member.offset) or not (member.matrix_stride is None or is_count(member.matrix_stride, 1)):
            fault = "needs a number of bytes for its offset and matrix_stride"
        elif (member.row_major or member.matrix_stride) and member.matrix is None:
            fault = f"is {member.ty}; row_major and matrix_stride are for matrices"
        elif not (member.name is None or isinstance(member.name, str)):
            fault = f"is named {member.name!r}; a name is a str"
        else:
            return
        raise ValidationError(f"member {index} of {self} {fault}")

    @cached_property
    def member_indices(self) -> dict[str, int]:
        """The index of the first member of each name."""
        indices: dict[str, int] = {}
        for index, member in enumerate(self.members):
            if member.name is not None:
                indices.setdefault(member.name, index)
        return indices

    def __str__(self) -> str:
        return self.name or "struct"


@dataclass(frozen=True, eq=False, repr=False)
class Image(Type):
    """A texture, storage image, texel buffer, input attachment or external texture.

    ``scalar`` is the type of a texel's components; a ``format`` other than Unknown decides it, and makes the
    image a storage image. Only those have an ``access``.
    """

    dimension: ImageDimension = ImageDimension.D2
    image_class: ImageClass = ImageClass.Sampled
    scalar: Scalar = f32
    arrayed: bool = False
    multisampled: bool = False
    format: StorageFormat = StorageFormat.Unknown
    access: StorageAccess = StorageAccess.READ_WRITE

    def __post_init__(self) -> None:
        for name, kind in ("dimension", ImageDimension), ("image_class", ImageClass), ("format", StorageFormat):
            value = getattr(self, name)
            require(isinstance(value, kind), f"the {name} of an image is {value!r}; it must be an {kind.__name__}")
        require(self.access in range(4), f"the access of an image is {self.access!r}; it must be a StorageAccess")
        self._set(arrayed=bool(self.arrayed), multisampled=bool(self.multisampled), access=StorageAccess(self.access))
        if self.format is not StorageFormat.Unknown:
            self._set(scalar=_format_scalar(self.format))
            if self.image_class is ImageClass.Sampled:
                self._set(image_class=ImageClass.Storage)
        if fault := self._fault():
            raise ValidationError(f"there is no {self}: {fault}")

    def _fault(self) -> str | None:
        kind, flat = self.image_class, self.dimension is ImageDimension.D2
        if kind is not ImageClass.Storage and (self.format is not StorageFormat.Unknown or self.access != 3):
            return "only storage images have a format and an access"
        if self.scalar not in ((f32, i32, u32, i64, u64) if kind is ImageClass.Storage else (f32, i32, u32)):
            return "texels are f32, i32 or u32, or in storage images i64 or u64"
        if kind in (ImageClass.Depth, ImageClass.External) and self.scalar is not f32:
            return "its texels must be f32"
        if kind in (ImageClass.Subpass, ImageClass.External) and (self.arrayed or not flat):
            return "it must be 2D, without layers"
        if self.multisampled and (not flat or kind is ImageClass.External):
            return "only 2D images that are not external can be multisampled"
        if self.dimension in (ImageDimension.D3, ImageDimension.Buffer) and (self.arrayed or kind is ImageClass.Depth):
            return "3D images and texel buffers have neither layers nor depth"
        return None

    @property
    def coordinates(self) -> int:
        """The components in a coordinate, without the layer. A cube has three: a direction, or x, y and the face."""
        return {ImageDimension.D2: 2, ImageDimension.D3: 3, ImageDimension.Cube: 3}.get(self.dimension, 1)

    @property
    def has_levels(self) -> bool:
        """Whether it has mip levels, which is also whether a sampler can filter it."""
        plain = not self.multisampled and self.dimension is not ImageDimension.Buffer
        return plain and self.image_class in (ImageClass.Sampled, ImageClass.Depth)

    def __str__(self) -> str:
        kind = "" if self.image_class is ImageClass.Sampled else f"_{self.image_class.name.lower()}"
        shape = f"{'_multisampled' * self.multisampled}_{self.dimension.value}{'_array' * self.arrayed}"
        texel = self.scalar if self.format is StorageFormat.Unknown else self.format.name
        access = {0: ", no access", 1: ", read", 2: ", write"}.get(self.access, "")
        return f"texture{kind}{shape}<{texel}{access}>"


def _format_scalar(texel_format: StorageFormat) -> Scalar:
    wide = texel_format.name.startswith("R64")
    return {"Uint": u64 if wide else u32, "Sint": i64 if wide else i32}.get(texel_format.name[-4:], f32)


@dataclass(frozen=True, eq=False, repr=False)
class Sampler(Type):
    """A sampler. ``comparison`` says that it is for depth comparisons, which only WGSL needs to know."""

    comparison: bool = False

    def __str__(self) -> str:
        return "sampler_comparison" if self.comparison else "sampler"


@dataclass(frozen=True, eq=False, repr=False)
class CombinedImageSampler(Type):
    """An image and its sampler in one descriptor, as GLSL's ``sampler2D``. It goes wherever an image does."""

    image: Image

    def __post_init__(self) -> None:
        image = self.image
        valid = isinstance(image, Image) and image.image_class in (ImageClass.Sampled, ImageClass.Depth)
        require(valid and image.dimension is not ImageDimension.Buffer, f"{image!r} cannot be combined with a sampler")

    def __str__(self) -> str:
        return f"combined<{self.image}>"


@dataclass(frozen=True, eq=False, repr=False)
class AccelerationStructure(Type):
    """A scene that rays are traced through. With ``vertex_return``, a query can ask for a triangle's corners."""

    vertex_return: bool = False

    def __str__(self) -> str:
        return "acceleration_structure" + "<vertex_return>" * bool(self.vertex_return)


@dataclass(frozen=True, eq=False, repr=False)
class RayQuery(Type):
    """The state of one ray. It is a local or a private global, is never loaded or stored, and is passed by pointer."""

    vertex_return: bool = False

    def __str__(self) -> str:
        return "ray_query" + "<vertex_return>" * bool(self.vertex_return)


HANDLE_TYPES = (Image, Sampler, CombinedImageSampler, AccelerationStructure)


@dataclass(frozen=True, eq=False, repr=False)
class BindingArray(Type):
    """An array of descriptors, as the type of a global. Where they are buffers, its base is a struct."""

    base: Type
    size: int | Pending | None = None

    def __post_init__(self) -> None:
        valid = isinstance(self.base, (*HANDLE_TYPES, Struct))
        held = "images, samplers, acceleration structures or buffer structs"
        require(valid, f"a binding array holds {held}, not {self.base!r}")
        external = isinstance(self.base, Image) and self.base.image_class is ImageClass.External
        require(not external, "a binding array cannot hold external textures; declare each as a global")
        self._take_ints("size")
        _length(self.size)
        self._set(is_sized=self.size is not None, scalars=self.base.scalars)

    def __str__(self) -> str:
        return f"binding_array<{self.base}{_length_suffix(self.size)}>"


_VECTORS = {
    (size, scalar): Vector(size, scalar)
    for size in (2, 3, 4)
    for scalar in (bool_, i8, i16, i32, i64, u8, u16, u32, u64, f16, f32, f64)
}
vec2f, vec3f, vec4f = (Vector(size, f32) for size in (2, 3, 4))
vec2i, vec3i, vec4i = (Vector(size, i32) for size in (2, 3, 4))
vec2u, vec3u, vec4u = (Vector(size, u32) for size in (2, 3, 4))
mat2x2f, mat3x3f, mat4x4f = (Matrix(size, size, f32) for size in (2, 3, 4))


def shaped(scalar: Scalar, count: int) -> Scalar | Vector:
    """``scalar`` if ``count`` is 1, else the vector of that many."""
    return scalar if count == 1 else _VECTORS.get((count, scalar)) or Vector(count, scalar)


def component_count(ty: Type) -> int:
    """1 for a scalar, the size of a vector, and 0 for any other type."""
    return 1 if type(ty) is Scalar else ty.size if type(ty) is Vector else 0


def scalar_of(ty: Type) -> Scalar | None:
    """The scalar of a scalar or vector, and None for any other type."""
    return ty if type(ty) is Scalar else ty.scalar if type(ty) is Vector else None


def part_count(ty: Type) -> int | None:
    """How many components, columns, elements or members ``ty`` has, if it is composite and that is known."""
    if isinstance(ty, Struct):
        return len(ty.members)
    if isinstance(ty, Vector | Array | BindingArray):
        return ty.size if isinstance(ty.size, int) else None
    return ty.columns if isinstance(ty, Matrix) else None


def part_type(ty: Type, index: int = 0) -> Type:
    """The type of a component, column, element or member of ``ty``."""
    if isinstance(ty, Array | BindingArray):
        return ty.base
    if isinstance(ty, Vector):
        return ty.scalar
    if isinstance(ty, Struct):
        return ty.members[index].ty
    if isinstance(ty, Matrix):
        return ty.column
    raise ValidationError(f"{ty} has no parts to index")
