"""glslang in this process, through its C interface."""

import ctypes
from ctypes import Structure, byref, c_char_p, c_int, c_size_t, c_void_p
from functools import cache

from tests.support.tools import installed

GLSL = VULKAN = SPIRV = NO_PROFILE = 1
COMPUTE = 5
VULKAN_1_1, SPIRV_1_3 = 1 << 22 | 1 << 12, 1 << 16 | 3 << 8
VULKAN_RULES = 1 << 3 | 1 << 4


class Input(Structure):
    _fields_ = (
        ("target", c_int * 6),
        ("code", c_char_p),
        ("defaults", c_int * 4),
        ("messages", c_int),
        ("resource", c_void_p),
        ("callbacks", c_void_p * 4),
    )


@cache
def libraries():
    compiler = ctypes.CDLL(str(installed("lib/libglslang.so")))
    limits = ctypes.CDLL(str(installed("lib/libglslang-default-resource-limits.so")))
    limits.glslang_default_resource.restype = c_void_p
    for name in "shader_create", "program_create", "program_SPIRV_get_ptr":
        getattr(compiler, f"glslang_{name}").restype = c_void_p
    compiler.glslang_program_SPIRV_get_size.restype = c_size_t
    compiler.glslang_shader_get_info_log.restype = c_char_p
    assert compiler.glslang_initialize_process()
    return compiler, limits.glslang_default_resource()


def compile_compute(source):
    """Parse, link and generate SPIR-V 1.3, with no separate preprocessing, no optimizer and no validator."""
    c, limits = libraries()
    code = source.encode()
    target = (GLSL, COMPUTE, VULKAN, VULKAN_1_1, SPIRV, SPIRV_1_3)
    given = Input(target, code, (450, NO_PROFILE, 0, 0), VULKAN_RULES, limits)
    shader, program = c_void_p(c.glslang_shader_create(byref(given))), c_void_p(c.glslang_program_create())
    c.glslang_shader_set_preprocessed_code(shader, code)
    assert c.glslang_shader_parse(shader, byref(given)), c.glslang_shader_get_info_log(shader)
    c.glslang_program_add_shader(program, shader)
    assert c.glslang_program_link(program, VULKAN_RULES)
    options = (ctypes.c_bool * 256)(False, False, True)  # The third is disable_optimizer.
    c.glslang_program_SPIRV_generate_with_options(program, COMPUTE, options)
    data = ctypes.string_at(c.glslang_program_SPIRV_get_ptr(program), 4 * c.glslang_program_SPIRV_get_size(program))
    c.glslang_program_delete(program)
    c.glslang_shader_delete(shader)
    return data
