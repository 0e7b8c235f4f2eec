"""The capabilities whose every use we can recognise, and the uses of them that the grammar does not list."""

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
    DemoteToHelperInvocation ReplicatedCompositesEXT ExpectAssumeKHR
    AtomicFloat16AddEXT AtomicFloat32AddEXT AtomicFloat64AddEXT AtomicFloat16MinMaxEXT AtomicFloat32MinMaxEXT
    AtomicFloat64MinMaxEXT BFloat16TypeKHR Float8EXT DotProduct RayCullMaskKHR
"""

_ARRAYS = "UniformBuffer SampledImage StorageBuffer StorageImage InputAttachment UniformTexelBuffer StorageTexelBuffer"

# The others, by the signs that a module must all have to need them.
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
    "varying-scope": "CooperativeMatrixKHR CooperativeMatrixNV",
    "library": "Linkage",
    "array": " ".join(f"{kind}Array{how}Indexing" for kind in _ARRAYS.split() for how in ("Dynamic", "NonUniform")),
}
# The bits of `Sign` in capabilities.pxd.
_SIGNS = """
    int8 int16 int64 float16 float64 8-bit 16-bit atomic image long-vector 1D rect buffer cube-array multisampled
    formatless read write offsets point-size array runtime-array scope varying-scope library never-seen
""".split()  # noqa: SIM905

SIGNS_NEEDED = {
    name: sum(1 << _SIGNS.index(sign) for sign in signs.split())
    for signs, names in {"never-seen": _LISTED, **_RULES}.items()
    for name in names.split()
}
