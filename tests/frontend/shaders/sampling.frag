layout(location = 0) in Varyings { vec3 colour; flat int index; noperspective vec2 at; } inputs;
layout(location = 0) out vec4 colour;
layout(binding = 2) uniform sampler2D flat_image;
layout(binding = 5) uniform sampler2DShadow depths;
void main() {
    vec2 at = inputs.colour.rg * 3;
    colour = texture(flat_image, at) + 2 * texture(flat_image, at, 0.5) + 4 * textureProj(flat_image, vec3(at, 2));
    colour.r += texture(depths, inputs.colour) + textureQueryLod(flat_image, at).y;
    colour.gba += vec3(dFdx(at.x), dFdyFine(at.y), fwidthCoarse(at.x));
    for (int i = 0; i < inputs.index; i++) if (fract(at.x * i) > 0.8) discard;
}
