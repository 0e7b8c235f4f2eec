"""The capabilities whose every use we can recognise, and the uses of them that the grammar does not list."""

from collections.abc import Iterator
from typing import TypeAlias

from .._constants import Table
from ..enums import BuiltIn, Capability, Dim, ImageFormat, ImageOperands, Op

Word: TypeAlias = tuple[str, int | None]
"""An entry of the grammar: its enum's name and its value."""

# The grammar lists all that needs these.
_LISTED = """
    Geometry Tessellation Pipes Groups DeviceEnqueue LiteralSampler GenericPointer SubgroupDispatch NamedBarrier
    PipeStorage ClipDistance CullDistance SampleRateShading InputAttachment SparseResidency MinLod ImageQuery
    StorageImageExtendedFormats DerivativeControl InterpolationFunction TransformFeedback GeometryStreams MultiViewport
    GroupNonUniformVote GroupNonUniformArithmetic GroupNonUniformBallot GroupNonUniformShuffle GroupNonUniformQuad
    GroupNonUniformShuffleRelative GroupNonUniformClustered GroupNonUniformRotateKHR GroupUniformArithmeticKHR
    ShaderLayer ShaderViewportIndex ShaderViewportIndexLayerEXT FragmentShadingRateKHR DrawParameters DeviceGroup
    MultiView SampleMaskPostDepthCoverage DenormPreserve DenormFlushToZero SignedZeroInfNanPreserve RoundingModeRTE
    RoundingModeRTZ RayQueryKHR RayQueryPositionFetchKHR RayTracingPositionFetchKHR StencilExportEXT ShaderClockKHR
    QuadControlKHR FragmentFullyCoveredEXT MeshShadingNV MeshShadingEXT FragmentBarycentricKHR FragmentDensityEXT
    ComputeDerivativeGroupQuadsKHR ComputeDerivativeGroupLinearKHR ShaderNonUniform PhysicalStorageBufferAddresses
    FragmentShaderSampleInterlockEXT FragmentShaderShadingRateInterlockEXT FragmentShaderPixelInterlockEXT
    DemoteToHelperInvocation CooperativeMatrixKHR CooperativeMatrixNV ReplicatedCompositesEXT ExpectAssumeKHR
    AtomicFloat16AddEXT AtomicFloat32AddEXT AtomicFloat64AddEXT AtomicFloat16MinMaxEXT AtomicFloat32MinMaxEXT
    AtomicFloat64MinMaxEXT BFloat16TypeKHR Float8EXT DotProduct RayCullMaskKHR
"""

# The others, by the traits that a module must all have to need them.
_RULES = {
    "int8": "Int8",
    "int16": "Int16",
    "int64": "Int64",
    "float16": "Float16 Float16Buffer",
    "float64": "Float64",
    "8-bit": "StorageBuffer8BitAccess UniformAndStorageBuffer8BitAccess StoragePushConstant8",
    "16-bit": "StorageBuffer16BitAccess UniformAndStorageBuffer16BitAccess StoragePushConstant16 StorageInputOutput16",
    "int64 atomic": "Int64Atomics",
    "int64 image": "Int64ImageEXT",
    "long-vector": "Vector16",
    "1D": "Sampled1D Image1D",
    "rect": "SampledRect ImageRect",
    "buffer": "SampledBuffer ImageBuffer",
    "cube-array": "SampledCubeArray ImageCubeArray",
    "multisampled": "StorageImageMultisample ImageMSArray",
    "formatless read": "StorageImageReadWithoutFormat",
    "formatless write": "StorageImageWriteWithoutFormat",
    "offsets": "ImageGatherExtended",
    "point-size": "GeometryPointSize TessellationPointSize",
    "runtime-array": "RuntimeDescriptorArray",
    "scope": "GroupNonUniform SubgroupBallotKHR SubgroupVoteKHR VulkanMemoryModelDeviceScope RayTracingKHR",
    "library": "Linkage",
    "array": " ".join(name for name in Capability.__members__ if "Array" in name and name.endswith("Indexing")),
}
_TRAITS_NEEDED: dict[int, set[str]] = {
    Capability[name]: set(traits.split()) for traits, names in _RULES.items() for name in names.split()
}
TRIMMABLE = frozenset(_TRAITS_NEEDED).union(Capability[name] for name in _LISTED.split())


def _opcodes(*opcodes: int) -> set[Word]:
    return {("Op", opcode) for opcode in opcodes}


_WORD_TRAITS: dict[str, set[Word]] = {
    "atomic": _opcodes(*(opcode for opcode in Op if opcode.name.startswith("Atomic"))),
    "image": _opcodes(Op.TypeImage),
    "read": _opcodes(Op.ImageRead, Op.ImageSparseRead, Op.ImageTexelPointer, Op.UntypedImageTexelPointerEXT),
    "write": _opcodes(Op.ImageWrite, Op.ImageTexelPointer, Op.UntypedImageTexelPointerEXT),
    "array": _opcodes(Op.TypeArray, Op.TypeRuntimeArray),
    "runtime-array": _opcodes(Op.TypeRuntimeArray),
    "offsets": {("ImageOperands", ImageOperands.Offsets)},
    "point-size": {("BuiltIn", BuiltIn.PointSize)},
    "scope": {("Scope", None)},
}
_DIM_TRAITS: dict[int, str] = {Dim.Dim1D: "1D", Dim.Rect: "rect", Dim.Buffer: "buffer"}
_SAMPLED_ONLY = 1


def needed_beyond_the_grammar(words: set[Word], table: Table) -> set[int]:
    """The capabilities that a module may need although none of its `words` lists them."""
    traits = {trait for trait, signs in _WORD_TRAITS.items() if signs & words}
    traits.update(_type_traits(table))
    if ("Op", Op.EntryPoint) not in words:
        traits.add("library")
    return {capability for capability, needed in _TRAITS_NEEDED.items() if needed <= traits}


def _type_traits(table: Table) -> Iterator[str]:
    for opcode, _, width, *_ in table.rows(Op.TypeInt, Op.TypeFloat):
        yield f"{'int' if opcode == Op.TypeInt else 'float'}{width}"
        yield f"{width}-bit"
    if any(row[3] > 4 for row in table.rows(Op.TypeVector)):
        yield "long-vector"
    for row in table.rows(Op.TypeImage):
        dim, _, arrayed, multisampled, sampled, image_format = row[3:9]
        if dim in _DIM_TRAITS:
            yield _DIM_TRAITS[dim]
        if dim == Dim.Cube and arrayed:
            yield "cube-array"
        if multisampled:
            yield "multisampled"
        if image_format == ImageFormat.Unknown and sampled != _SAMPLED_ONLY:
            yield "formatless"
