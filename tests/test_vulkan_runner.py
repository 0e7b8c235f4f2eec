"""The runner judges other tests, so it is checked itself, on glslang's shaders."""

import numpy as np
import pytest

from tests.support.tools import compile_glsl
from tests.support.vulkan import Sampler, Storage, StorageImage, TexelBuffer, Texture, Uniform, draw, run_compute


def test_every_kind_of_resource_reaches_a_compute_shader():
    shader = compile_glsl("""#version 460
        #extension GL_EXT_buffer_reference : require
        layout(buffer_reference) buffer Far { float value; };
        layout(constant_id = 4) const float special = 0;
        layout(push_constant) uniform Push { Far far; };
        layout(binding = 0) buffer Out { float results[]; };
        layout(set = 2, binding = 1) uniform In { float given; };
        layout(binding = 1) uniform sampler2D textures[2];
        layout(binding = 2, r32f) uniform image2D image;
        layout(binding = 3) uniform samplerBuffer texels;
        void main() {
            results[0] = given + special + far.value + texelFetch(textures[1], ivec2(1, 0), 0).x;
            results[1] = results.length() + texelFetch(texels, 1).x;
            results[int(given) + 2] = -1;
            imageStore(image, ivec2(1, 0), vec4(9));
        }""")
    textures = [Texture(np.float32([[[0], [value]]]), Sampler()) for value in (5, 1000)]
    resources = {
        0: Storage(np.full(4, 7, np.float32), size=8),
        (2, 1): Uniform(np.float32([1])),
        1: textures,
        2: StorageImage(np.zeros((1, 2, 1), np.float32)),
        3: TexelBuffer(np.float32([[0], [0.5]])),
        4: np.float32([100]),
    }
    results = run_compute(
        shader, resources, push_constants=lambda address: np.uint64(address(4)), specialization={4: np.float32(10)}
    )
    assert results[0].tolist() == [1111, 2.5, 7, -1]
    assert results[2].ravel().tolist() == [0, 9]


def test_a_complaint_of_the_validation_layer_fails_the_test():
    shader = compile_glsl("#version 460\nlayout(binding = 0) buffer B { int x; }; void main() { x = 1; }")
    with pytest.raises(AssertionError, match="VK_DESCRIPTOR_TYPE_UNIFORM_BUFFER"):
        run_compute(shader, {0: Uniform(np.zeros(4, np.int32))})


def test_a_triangle_covers_its_half_of_the_target():
    vertex = "#version 460\nlayout(location = 0) in vec2 p; void main() { gl_Position = vec4(p, 0.25, 1); }"
    fragment = "#version 460\nlayout(location = 0) out vec4 color; void main() { color = vec4(1, 2, 3, 4); }"
    corners = np.float32([[-1, -1], [1, -1], [-1, 1]])
    drawn = draw(compile_glsl(vertex, "vert"), compile_glsl(fragment, "frag"), attributes={0: corners})
    assert drawn["color"][0, 0].tolist() == [1, 2, 3, 4]
    assert drawn["depth"][0, 0] == 0.25
    assert not drawn["color"][-1, -1].any()
