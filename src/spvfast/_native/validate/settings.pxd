# What a module is validated for: an environment, with options and limits.

from libc.stdint cimport uint32_t


cdef enum:
    UNIVERSAL = 0
    VULKAN = 1
    OPENCL = 2
    OPENGL = 3

# The options, in the order of `_SWITCHES` in spvfast/_validation/settings.py.
cdef enum:
    RELAX_LOGICAL_POINTER = 1 << 0
    RELAX_BLOCK_LAYOUT = 1 << 1
    UNIFORM_BUFFER_STANDARD_LAYOUT = 1 << 2
    SCALAR_BLOCK_LAYOUT = 1 << 3
    WORKGROUP_SCALAR_BLOCK_LAYOUT = 1 << 4
    SKIP_BLOCK_LAYOUT = 1 << 5
    RELAX_STRUCT_STORE = 1 << 6
    ALLOW_LOCALSIZEID = 1 << 7
    ALLOW_OFFSET_TEXTURE_OPERAND = 1 << 8
    ALLOW_VULKAN_32_BIT_BITWISE = 1 << 9
    BEFORE_HLSL_LEGALIZATION = 1 << 10
    STRICT = 1 << 11
    EMBEDDED_PROFILE = 1 << 12

# The limits and then the kinds of descriptor, likewise in that file's order.
cdef enum:
    MAX_STRUCT_MEMBERS = 0
    MAX_STRUCT_DEPTH = 1
    MAX_LOCAL_VARIABLES = 2
    MAX_GLOBAL_VARIABLES = 3
    MAX_SWITCH_BRANCHES = 4
    MAX_FUNCTION_ARGS = 5
    MAX_CONTROL_FLOW_NESTING_DEPTH = 6
    MAX_ACCESS_CHAIN_INDEXES = 7
    MAX_ID_BOUND = 8
    LIMIT_COUNT = 9

cdef enum:
    BUFFER_DESCRIPTOR = 0
    IMAGE_DESCRIPTOR = 1
    SAMPLER_DESCRIPTOR = 2
    TENSOR_DESCRIPTOR = 3
    DESCRIPTOR_KINDS = 4


cdef struct Settings:
    uint32_t client
    uint32_t client_version     # 13 for Vulkan 1.3.
    uint32_t highest_minor_version
    uint32_t options
    uint32_t[LIMIT_COUNT] limits
    uint32_t[DESCRIPTOR_KINDS] descriptor_sizes     # 0 if it is not known.
    uint32_t[DESCRIPTOR_KINDS] descriptor_alignments
