// Each of 16 invocations gets its own numbers, and writes what it computes to its own row.
layout(local_size_x = 16) in;
layout(binding = 0) buffer Results { uint results[16][256]; };
layout(binding = 1) readonly buffer Numbers { ivec4 integers[16]; vec4 reals[16]; vec4 specials[16]; };
uint cursor = 0;
#define ID gl_LocalInvocationIndex
void put(uint x) { results[ID][cursor++ & 255] = x; }
void put(int x) { put(uint(x)); }
void put(bool x) { put(uint(x)); }
void put(float x) { put(floatBitsToUint(x)); }
void put(vec2 v) { put(v.x); put(v.y); }
void put(vec3 v) { put(v.xy); put(v.z); }
void put(vec4 v) { put(v.xy); put(v.zw); }
void put(uvec4 v) { put(v.x); put(v.y); put(v.z); put(v.w); }
void put(ivec4 v) { put(uvec4(v)); }
