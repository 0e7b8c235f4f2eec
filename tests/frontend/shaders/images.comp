layout(binding = 2) uniform sampler2D flat_image;
layout(binding = 3) uniform texture2DArray layers;
layout(binding = 4) uniform sampler smooth_sampler;
layout(binding = 5) uniform sampler2DShadow depths;
layout(binding = 6) uniform samplerBuffer texels;
layout(binding = 7, rgba32f) uniform image2D canvas;
layout(binding = 8, r32i) uniform iimage2D tally;
layout(binding = 9) uniform samplerCube sky;
layout(binding = 10) uniform sampler2D several[2];
vec4 through(texture2DArray image, sampler how, vec3 at) { return textureLod(sampler2DArray(image, how), at, 0); }
vec4 corner(sampler2D image) { return texelFetch(image, ivec2(1), 0); }
void main() {
    vec4 a = reals[ID], unit = fract(a);
    ivec2 at = ivec2(ID & 3, ID >> 2);
    put(textureLod(flat_image, unit.xy, unit.z)); put(textureLodOffset(flat_image, unit.xy, 0, ivec2(1, -1)));
    put(textureGrad(flat_image, unit.xy, unit.zw * 0.5, vec2(0))); put(textureProjLod(flat_image, vec3(unit.xy, 2), 0));
    put(texelFetch(flat_image, at >> 1, 1)); put(texelFetchOffset(flat_image, at >> 1, 0, ivec2(1, 2)));
    put(textureGather(flat_image, unit.xy, 2)); put(textureGatherOffset(flat_image, unit.xy, at - 1));
    put(textureGatherOffsets(flat_image, unit.xy, ivec2[](ivec2(0), ivec2(1, 0), ivec2(-1, 1), ivec2(0, 2)), 1));
    put(through(layers, smooth_sampler, vec3(unit.xy, a.z))); put(through(layers, smooth_sampler, vec3(unit.xy, ID % 3)));
    put(textureLod(sampler2DArray(layers, smooth_sampler), vec3(unit.xy, 0.5 * ID - 1), 0));
    put(texelFetch(sampler2DArray(layers, smooth_sampler), ivec3(at, ID % 3), 0));
    put(textureLod(depths, unit.xyz, 0)); put(textureGather(depths, unit.xy, unit.z));
    put(textureProjLod(depths, vec4(unit.xyz, 2), 0));
    put(texelFetch(texels, int(ID))); put(textureLod(sky, a.xyz, 0)); put(corner(several[1]));
    put(ivec4(textureSize(sampler2DArray(layers, smooth_sampler), 0), textureQueryLevels(flat_image)));
    put(ivec4(textureSize(flat_image, 1), imageSize(canvas))); put(textureSize(texels));
    imageStore(canvas, at, imageLoad(canvas, at) + a);
    put(imageAtomicMin(tally, at, integers[ID].x));
}
