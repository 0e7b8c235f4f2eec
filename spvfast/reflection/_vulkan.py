"""The Vulkan enums that reflection answers in, with Vulkan's own names and numbers."""

from .._support.enum_base import MaskEnum, ValueEnum
from ..enums import ExecutionModel


class DescriptorType(ValueEnum):
    """VkDescriptorType. Whether a buffer's offset is dynamic is the application's choice, not the shader's."""

    SAMPLER = 0
    COMBINED_IMAGE_SAMPLER = 1
    SAMPLED_IMAGE = 2
    STORAGE_IMAGE = 3
    UNIFORM_TEXEL_BUFFER = 4
    STORAGE_TEXEL_BUFFER = 5
    UNIFORM_BUFFER = 6
    STORAGE_BUFFER = 7
    INPUT_ATTACHMENT = 10
    ACCELERATION_STRUCTURE_KHR = 1000150000
    SAMPLE_WEIGHT_IMAGE_QCOM = 1000440000
    BLOCK_MATCH_IMAGE_QCOM = 1000440001
    TENSOR_ARM = 1000460000


class ShaderStage(MaskEnum):
    """VkShaderStageFlags."""

    VERTEX = 0x1
    TESSELLATION_CONTROL = 0x2
    TESSELLATION_EVALUATION = 0x4
    GEOMETRY = 0x8
    FRAGMENT = 0x10
    COMPUTE = 0x20
    TASK = 0x40
    MESH = 0x80
    RAYGEN = 0x100
    ANY_HIT = 0x200
    CLOSEST_HIT = 0x400
    MISS = 0x800
    INTERSECTION = 0x1000
    CALLABLE = 0x2000


STAGE_FLAGS: dict[int, ShaderStage] = {
    ExecutionModel.Vertex: ShaderStage.VERTEX,
    ExecutionModel.TessellationControl: ShaderStage.TESSELLATION_CONTROL,
    ExecutionModel.TessellationEvaluation: ShaderStage.TESSELLATION_EVALUATION,
    ExecutionModel.Geometry: ShaderStage.GEOMETRY,
    ExecutionModel.Fragment: ShaderStage.FRAGMENT,
    ExecutionModel.GLCompute: ShaderStage.COMPUTE,
    ExecutionModel.TaskNV: ShaderStage.TASK,
    ExecutionModel.TaskEXT: ShaderStage.TASK,
    ExecutionModel.MeshNV: ShaderStage.MESH,
    ExecutionModel.MeshEXT: ShaderStage.MESH,
    ExecutionModel.RayGenerationKHR: ShaderStage.RAYGEN,
    ExecutionModel.AnyHitKHR: ShaderStage.ANY_HIT,
    ExecutionModel.ClosestHitKHR: ShaderStage.CLOSEST_HIT,
    ExecutionModel.MissKHR: ShaderStage.MISS,
    ExecutionModel.IntersectionKHR: ShaderStage.INTERSECTION,
    ExecutionModel.CallableKHR: ShaderStage.CALLABLE,
}


class Format(ValueEnum):
    """The values of VkFormat that hold a shader's scalars and vectors unchanged."""

    UNDEFINED = 0
    R8_UINT = 13
    R8_SINT = 14
    R8G8_UINT = 20
    R8G8_SINT = 21
    R8G8B8_UINT = 27
    R8G8B8_SINT = 28
    R8G8B8A8_UINT = 41
    R8G8B8A8_SINT = 42
    R16_UINT = 74
    R16_SINT = 75
    R16_SFLOAT = 76
    R16G16_UINT = 81
    R16G16_SINT = 82
    R16G16_SFLOAT = 83
    R16G16B16_UINT = 88
    R16G16B16_SINT = 89
    R16G16B16_SFLOAT = 90
    R16G16B16A16_UINT = 95
    R16G16B16A16_SINT = 96
    R16G16B16A16_SFLOAT = 97
    R32_UINT = 98
    R32_SINT = 99
    R32_SFLOAT = 100
    R32G32_UINT = 101
    R32G32_SINT = 102
    R32G32_SFLOAT = 103
    R32G32B32_UINT = 104
    R32G32B32_SINT = 105
    R32G32B32_SFLOAT = 106
    R32G32B32A32_UINT = 107
    R32G32B32A32_SINT = 108
    R32G32B32A32_SFLOAT = 109
    R64_UINT = 110
    R64_SINT = 111
    R64_SFLOAT = 112
    R64G64_UINT = 113
    R64G64_SINT = 114
    R64G64_SFLOAT = 115
    R64G64B64_UINT = 116
    R64G64B64_SINT = 117
    R64G64B64_SFLOAT = 118
    R64G64B64A64_UINT = 119
    R64G64B64A64_SINT = 120
    R64G64B64A64_SFLOAT = 121


_FORMAT_SUFFIXES = {"uint": "UINT", "int": "SINT", "float": "SFLOAT"}


def format_of(kind: str, width: int, components: int) -> Format:
    channels = "".join(f"{channel}{width}" for channel in "RGBA"[:components]) if components <= 4 else ""
    return Format.__members__.get(f"{channels}_{_FORMAT_SUFFIXES.get(kind)}", Format.UNDEFINED)
