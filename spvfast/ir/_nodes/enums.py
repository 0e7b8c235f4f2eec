"""The closed sets of choices that types and nodes are made from."""

from __future__ import annotations

import enum
from enum import auto
from typing import TYPE_CHECKING

from spvfast._support.enum_base import ValueEnum

if TYPE_CHECKING:
    from spvfast.enums import CooperativeMatrixUse


class Choice(enum.Enum):
    """An enum that is cheap as a table key: ``Enum.__hash__`` runs in Python, this one in C."""

    __hash__ = object.__hash__

    def __repr__(self) -> str:
        return f"{type(self).__name__}.{self.name}"


class ScalarKind(Choice):
    """How the bits of a scalar are read."""

    Sint = "i"
    Uint = "u"
    Float = "f"
    Bool = "bool"


class AddressSpace(Choice):
    """Where a variable lives. ``Immediate`` is push constants; ``PhysicalStorage`` is reached by device address.

    ``TaskPayload`` is what the workgroup of a task stage writes, and the mesh workgroups that it starts read.
    """

    Function = auto()
    Private = auto()
    WorkGroup = auto()
    Uniform = auto()
    Storage = auto()
    Immediate = auto()
    Handle = auto()
    PhysicalStorage = auto()
    TaskPayload = auto()


class StorageAccess(enum.IntFlag):
    """What may be done to a storage buffer or image. Atomics need both ``LOAD`` and ``STORE``."""

    LOAD = 1
    STORE = 2
    READ_WRITE = 3


class MemoryDecorations(enum.IntFlag):
    """Qualifiers of a buffer, a storage image or workgroup memory."""

    NONE = 0
    COHERENT = 1
    VOLATILE = 2
    ALIASED = 4


class Barrier(enum.IntFlag):
    """The memory that a barrier orders. ``SUB_GROUP`` also narrows it from the workgroup to the subgroup."""

    NONE = 0
    STORAGE = 1
    WORK_GROUP = 2
    SUB_GROUP = 4
    TEXTURE = 8


class BlockLayout(enum.IntEnum):
    """The packing that the device allows in buffers. Each level accepts all that the lower ones do."""

    Standard = 0
    """std140 in uniform buffers and std430 elsewhere: every device."""
    Relaxed = 1
    """A vector aligns as its scalar unless it would straddle 16 bytes: Vulkan 1.1."""
    UniformStandard = 2
    """Uniform buffers pack like storage buffers: the ``uniformBufferStandardLayout`` feature."""
    Scalar = 3
    """Everything aligns as its widest scalar: the ``scalarBlockLayout`` feature."""


class CooperativeRole(ValueEnum):
    """The place of a cooperative matrix in ``A * B + C``."""

    A = 0
    B = 1
    C = 2

    def to_spirv(self) -> CooperativeMatrixUse:
        """The ``Use`` operand of ``OpTypeCooperativeMatrixKHR``."""
        from spvfast.enums import CooperativeMatrixUse

        return CooperativeMatrixUse(self.value)

    def to_wgsl(self) -> str:
        """The role as it is written in a WGSL type, such as the ``A`` of ``coop_mat8x8<f32, A>``."""
        return self.name


class ImageDimension(Choice):
    """The shape of an image. ``Buffer`` is a texel buffer."""

    D1 = "1d"
    D2 = "2d"
    D3 = "3d"
    Cube = "cube"
    Buffer = "buffer"


class ImageClass(Choice):
    """How an image is used. ``Subpass`` is an input attachment, ``External`` a video frame of up to three planes."""

    Sampled = auto()
    Depth = auto()
    Storage = auto()
    Subpass = auto()
    External = auto()


class StorageFormat(Choice):
    """The texel format of a storage image. Each value is the name of the format in SPIR-V, where it has one."""

    Unknown = "Unknown"
    R8Unorm = "R8"
    R8Snorm = "R8Snorm"
    R8Uint = "R8ui"
    R8Sint = "R8i"
    R16Unorm = "R16"
    R16Snorm = "R16Snorm"
    R16Uint = "R16ui"
    R16Sint = "R16i"
    R16Float = "R16f"
    R32Uint = "R32ui"
    R32Sint = "R32i"
    R32Float = "R32f"
    R64Uint = "R64ui"
    R64Sint = "R64i"
    Rg8Unorm = "Rg8"
    Rg8Snorm = "Rg8Snorm"
    Rg8Uint = "Rg8ui"
    Rg8Sint = "Rg8i"
    Rg16Unorm = "Rg16"
    Rg16Snorm = "Rg16Snorm"
    Rg16Uint = "Rg16ui"
    Rg16Sint = "Rg16i"
    Rg16Float = "Rg16f"
    Rg32Uint = "Rg32ui"
    Rg32Sint = "Rg32i"
    Rg32Float = "Rg32f"
    Rg11b10Ufloat = "R11fG11fB10f"
    Rgb10a2Uint = "Rgb10a2ui"
    Rgb10a2Unorm = "Rgb10A2"
    Rgba8Unorm = "Rgba8"
    Rgba8Snorm = "Rgba8Snorm"
    Rgba8Uint = "Rgba8ui"
    Rgba8Sint = "Rgba8i"
    Rgba16Unorm = "Rgba16"
    Rgba16Snorm = "Rgba16Snorm"
    Rgba16Uint = "Rgba16ui"
    Rgba16Sint = "Rgba16i"
    Rgba16Float = "Rgba16f"
    Rgba32Uint = "Rgba32ui"
    Rgba32Sint = "Rgba32i"
    Rgba32Float = "Rgba32f"
    Bgra8Unorm = "Bgra8"

    @property
    def spirv_name(self) -> str:
        """The name of the ``ImageFormat`` to declare. SPIR-V has none for BGRA."""
        return "Unknown" if self is StorageFormat.Bgra8Unorm else str(self.value)


class UnaryOperator(Choice):
    """See :class:`Unary`."""

    Negate = "-"
    LogicalNot = "!"
    BitwiseNot = "~"


class BinaryOperator(Choice):
    """See :class:`Binary`."""

    Add = "+"
    Subtract = "-"
    Multiply = "*"
    Divide = "/"
    Modulo = "%"
    Equal = "=="
    NotEqual = "!="
    Less = "<"
    LessEqual = "<="
    Greater = ">"
    GreaterEqual = ">="
    And = "&"
    ExclusiveOr = "^"
    InclusiveOr = "|"
    LogicalAnd = "&&"
    LogicalOr = "||"
    ShiftLeft = "<<"
    ShiftRight = ">>"


class RelationalFunction(Choice):
    """See :class:`Relational`."""

    All = auto()
    Any = auto()
    IsNan = auto()
    IsInf = auto()


class DerivativeAxis(Choice):
    """``Width`` is the sum of the magnitudes of the other two."""

    X = auto()
    Y = auto()
    Width = auto()


class DerivativeControl(Choice):
    """Whether a derivative is taken once for the quad, for each fragment, or as the driver likes."""

    Any = auto()
    Coarse = auto()
    Fine = auto()


class ImageQueryKind(Choice):
    """See :class:`ImageQuery`."""

    Size = auto()
    NumLevels = auto()
    NumLayers = auto()
    NumSamples = auto()


class AtomicFunction(Choice):
    """See :class:`AtomicOperation`."""

    Add = auto()
    Subtract = auto()
    And = auto()
    ExclusiveOr = auto()
    InclusiveOr = auto()
    Min = auto()
    Max = auto()
    Exchange = auto()
    CompareExchange = auto()
    Load = auto()
    Store = auto()


class SubgroupOperation(Choice):
    """See :class:`SubgroupCollectiveOperation`."""

    All = auto()
    Any = auto()
    AllEqual = auto()
    Add = auto()
    Mul = auto()
    Min = auto()
    Max = auto()
    And = auto()
    Or = auto()
    Xor = auto()


class CollectiveOperation(Choice):
    """Which invocations contribute: all, those up to this one, or those before it."""

    Reduce = auto()
    InclusiveScan = auto()
    ExclusiveScan = auto()


class GatherMode(Choice):
    """See :class:`SubgroupGather`."""

    BroadcastFirst = auto()
    Broadcast = auto()
    Shuffle = auto()
    ShuffleXor = auto()
    ShuffleUp = auto()
    ShuffleDown = auto()
    QuadBroadcast = auto()
    QuadSwapX = auto()
    QuadSwapY = auto()
    QuadSwapDiagonal = auto()


class MathFunction(Choice):
    """See :class:`Math`. Most are the GLSL.std.450 instruction of the same name.

    ``Round`` sends halves to even. ``FloorMod`` is the remainder with the sign of the divisor, as in Python.
    ``NMin``, ``NMax`` and ``NClamp`` ignore a NaN operand.
    """

    Abs = auto()
    Min = auto()
    Max = auto()
    Clamp = auto()
    Saturate = auto()
    Sign = auto()
    NMin = auto()
    NMax = auto()
    NClamp = auto()
    FloorMod = auto()
    Cos = auto()
    Cosh = auto()
    Sin = auto()
    Sinh = auto()
    Tan = auto()
    Tanh = auto()
    Acos = auto()
    Asin = auto()
    Atan = auto()
    Atan2 = auto()
    Asinh = auto()
    Acosh = auto()
    Atanh = auto()
    Radians = auto()
    Degrees = auto()
    Ceil = auto()
    Floor = auto()
    Round = auto()
    Fract = auto()
    Trunc = auto()
    Modf = auto()
    Frexp = auto()
    Ldexp = auto()
    Exp = auto()
    Exp2 = auto()
    Log = auto()
    Log2 = auto()
    Pow = auto()
    Sqrt = auto()
    InverseSqrt = auto()
    Fma = auto()
    Mix = auto()
    Step = auto()
    SmoothStep = auto()
    QuantizeToF16 = auto()
    Dot = auto()
    Dot4I8Packed = auto()
    Dot4U8Packed = auto()
    Outer = auto()
    Cross = auto()
    Distance = auto()
    Length = auto()
    Normalize = auto()
    FaceForward = auto()
    Reflect = auto()
    Refract = auto()
    Inverse = auto()
    Transpose = auto()
    Determinant = auto()
    CountOneBits = auto()
    ReverseBits = auto()
    FirstTrailingBit = auto()
    FirstLeadingBit = auto()
    CountTrailingZeros = auto()
    CountLeadingZeros = auto()
    ExtractBits = auto()
    InsertBits = auto()
    Pack4x8snorm = auto()
    Pack4x8unorm = auto()
    Pack2x16snorm = auto()
    Pack2x16unorm = auto()
    Pack2x16float = auto()
    Pack4xI8 = auto()
    Pack4xU8 = auto()
    Pack4xI8Clamp = auto()
    Pack4xU8Clamp = auto()
    Unpack4x8snorm = auto()
    Unpack4x8unorm = auto()
    Unpack2x16snorm = auto()
    Unpack2x16unorm = auto()
    Unpack2x16float = auto()
    Unpack4xI8 = auto()
    Unpack4xU8 = auto()
