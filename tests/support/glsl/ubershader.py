"""A large material shader in the manner of a game's: layers and lights that specialization constants switch."""

import random
from dataclasses import dataclass

_BLOCKS = """\
#version 460
struct Light { vec3 position; float radius; vec3 color; float cone; vec3 direction; uint kind; };
struct Layer { vec4 tint; vec4 transform; vec4 settings; };
layout(set = 0, binding = 0) uniform Frame { mat4 view; mat4 shadow; vec3 eye; float time; Light lights[8]; } frame;
layout(set = 0, binding = 1) uniform Material { Layer layers[LAYERS]; } material;
"""
_VARYINGS = {"position": "vec3", "normal": "vec3", "uv": "vec2", "tangent": "vec4", "shadow": "vec4", "paint": "vec4"}

_VERTEX = """
layout(constant_id = 0) const bool SKINNED = false;
layout(set = 2, binding = 0) readonly buffer Bones { mat4 bones[]; };
layout(location = 0) in vec3 position;
layout(location = 1) in vec3 normal;
layout(location = 2) in vec2 uv;
layout(location = 3) in vec4 tangent;
layout(location = 4) in vec4 paint;
layout(location = 5) in uvec4 joints;
layout(location = 6) in vec4 weights;
void main() {
    mat4 model = mat4(1.0);
    if (SKINNED) {
        model = bones[joints.x] * weights.x;
        for (int i = 1; i < 4; i++) model += bones[joints[i]] * weights[i];
    }
    vec4 world = model * vec4(position, 1.0);
    v_position = world.xyz;
    v_normal = normalize(mat3(model) * normal);
    v_uv = uv;
    v_tangent = vec4(normalize(mat3(model) * tangent.xyz), tangent.w);
    v_shadow = frame.shadow * world;
    v_paint = paint;
    gl_Position = frame.view * world;
}
"""

_SHARED = """
layout(constant_id = 1) const bool SHADOWS = true;
layout(constant_id = 2) const bool ALPHA_TEST = false;
layout(constant_id = 3) const int LIGHTS = 4;
layout(constant_id = 4) const int TONE_MAP = 0;
layout(constant_id = 5) const uint FLAGS = 0u;
layout(set = 0, binding = 2) uniform sampler2DShadow shadow_map;
layout(location = 0) out vec4 color;
struct Surface { vec3 albedo; float alpha; vec3 normal; float roughness; vec3 emission; float metal; };
bool has(uint flag) { return (FLAGS & flag) != 0u; }
vec3 blend(vec3 under, vec3 over, float share, int mode) {
    switch (mode) {
    case 1: return under * mix(vec3(1.0), over, share);
    case 2: return under + over * share;
    case 3: return 1.0 - (1.0 - under) * (1.0 - over * share);
    default: return mix(under, over, share);
    }
}
float shadow() {
    if (!SHADOWS) return 1.0;
    float lit = 0.0;
    for (int x = -1; x <= 1; x++)
        for (int y = -1; y <= 1; y++) lit += textureProj(shadow_map, v_shadow + vec4(x, y, 0, 0) * 0.001);
    return lit / 9.0;
}
vec3 shade(Surface surface, Light light) {
    vec3 to_light = light.position - v_position, l = normalize(to_light), v = normalize(frame.eye - v_position);
    float falloff = clamp(1.0 - length(to_light) / light.radius, 0.0, 1.0);
    if (has(1u) && light.kind == 1u) falloff *= smoothstep(light.cone, 1.0, dot(-l, light.direction));
    vec3 diffuse = surface.albedo * (1.0 - surface.metal) * max(dot(surface.normal, l), 0.0);
    if (!has(2u)) return diffuse * light.color * falloff;
    float facing = max(dot(surface.normal, normalize(l + v)), 0.0), a = surface.roughness * surface.roughness;
    float spread = facing * facing * (a * a - 1.0) + 1.0;
    vec3 specular = mix(vec3(0.04), surface.albedo, surface.metal) * a * a / (3.14159 * spread * spread);
    return (diffuse + specular) * light.color * falloff;
}
vec3 tone(vec3 c) {
    if (TONE_MAP == 1) return c / (c + 1.0);
    if (TONE_MAP == 2) return clamp(c * (2.51 * c + 0.03) / (c * (2.43 * c + 0.59) + 0.14), 0.0, 1.0);
    return c;
}
"""

# In a layer, @ stands for its number and each # for another random factor.
_COORDINATES = [
    "uv += layer.settings.xy * frame.time * #;",
    "uv = mat2(cos(layer.settings.z), -sin(layer.settings.z), sin(layer.settings.z), cos(layer.settings.z)) * uv;",
    "for (int i = 0; i < 3; i++) uv += (textureLod(map@, uv, 0.0).a - #) * normalize(frame.eye - v_position).xy * #;",
    "if (has(4u)) uv = abs(surface.normal.y) > # ? v_position.xz * # : v_position.xy * #;",
]
_EFFECTS = [
    "surface.albedo = blend(surface.albedo, texel.rgb, share, MODE@);",
    "surface.roughness = clamp(mix(surface.roughness, texel.g * #, share), 0.05, 1.0);",
    "if (MODE@ == 2) surface.emission += texel.rgb * share * (# + sin(frame.time * #));",
    "surface.metal = max(surface.metal * #, texel.b * share);",
    "if (ALPHA_TEST) surface.alpha *= mix(1.0, texel.a, share * #);",
    """if (has(8u)) {
        mat3 basis = mat3(v_tangent.xyz, cross(surface.normal, v_tangent.xyz) * v_tangent.w, surface.normal);
        surface.normal = normalize(mix(surface.normal, basis * (texel.xyz * 2.0 - 1.0), share * #));
    }""",
]
_LAYER = """
layout(set = 1, binding = @) uniform sampler2D map@;
void layer@(inout Surface surface) {
    Layer layer = material.layers[@];
    vec2 uv = v_uv * layer.transform.xy + layer.transform.zw;
    COORDINATES
    vec4 texel = texture(map@, uv) * layer.tint;
    float share = texel.a * layer.settings.w;
    if (has(16u)) share *= v_paint[@ % 4];
    if (share < 0.01) return;
    EFFECTS
}
"""
_MAIN = """
void main() {
    Surface surface = Surface(vec3(0.5), 1.0, normalize(v_normal), 0.5, vec3(0.0), 0.0);
    CALLS
    if (ALPHA_TEST && surface.alpha < 0.5) discard;
    vec3 sum = vec3(0.0);
    for (int i = 0; i < LIGHTS; i++) sum += shade(surface, frame.lights[i]);
    color = vec4(tone(sum * shadow() + surface.emission + surface.albedo * 0.03), surface.alpha);
}
"""


@dataclass
class Ubershader:
    vertex: str
    fragment: str
    values: dict
    """The values that each specialization constant of the fragment shader can have, by its name."""
    spec_ids: dict

    def choices(self, count, seed=0):
        """Random variants of the fragment shader, each a dict from SpecId to value."""
        rng = random.Random(seed)
        return [{self.spec_ids[name]: rng.choice(it) for name, it in self.values.items()} for _ in range(count)]


def _layer(rng, number):
    text = _LAYER.replace("COORDINATES", "\n    ".join(rng.sample(_COORDINATES, 2)))
    text = text.replace("EFFECTS", "\n    ".join([_EFFECTS[0], *rng.sample(_EFFECTS[1:], 3)]))
    first, *rest = text.replace("@", str(number)).split("#")
    return first + "".join(f"{rng.uniform(0.1, 0.9):.3f}{piece}" for piece in rest)


def _head(layers, direction):
    varyings = enumerate(_VARYINGS.items())
    declarations = [f"layout(location = {number}) {direction} {ty} v_{name};\n" for number, (name, ty) in varyings]
    return _BLOCKS.replace("LAYERS", str(layers)) + "".join(declarations)


def ubershader(layers=32, seed=0):
    """With 32 layers, the fragment shader has 69 specialization constants and compiles to more than 100 KB."""
    rng, both = random.Random(seed), [False, True]
    values = {"SHADOWS": both, "ALPHA_TEST": both, "LIGHTS": [0, 1, 4], "TONE_MAP": [0, 1, 2], "FLAGS": list(range(32))}
    parts = [_head(layers, "in"), _SHARED]
    for number in range(layers):
        parts.append(f"layout(constant_id = {len(values) + 1}) const bool LAYER{number} = false;\n")
        parts.append(f"layout(constant_id = {len(values) + 2}) const int MODE{number} = 0;")
        parts.append(_layer(rng, number))
        values |= {f"LAYER{number}": both, f"MODE{number}": [0, 1, 2, 3]}
    calls = "\n    ".join(f"if (LAYER{number}) layer{number}(surface);" for number in range(layers))
    spec_ids = {name: number for number, name in enumerate(values, 1)}
    return Ubershader(_head(layers, "out") + _VERTEX, "".join(parts) + _MAIN.replace("CALLS", calls), values, spec_ids)
