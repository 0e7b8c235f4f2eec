#version 450
layout(constant_id = 1) const bool LIT = true;
layout(set = 0, binding = 0) uniform Camera { mat4 view_projection; vec3 light; float exposure; } camera;
layout(set = 1, binding = 0) uniform sampler2D albedo;
layout(location = 0) in vec3 world_normal;
layout(location = 1) in vec2 surface_uv;
layout(location = 0) out vec4 color;

void main() {
    color = texture(albedo, surface_uv);
    if (LIT) color.rgb *= camera.exposure * max(dot(normalize(world_normal), camera.light), 0.1);
}
