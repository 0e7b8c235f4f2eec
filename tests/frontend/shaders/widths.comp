#extension GL_EXT_shader_explicit_arithmetic_types : require
void put(uint64_t x) { put(unpackUint2x32(x).x); put(unpackUint2x32(x).y); }
void main() {
    ivec4 a = integers[ID];
    put(uint64_t(int64_t(a.x) * a.y)); put(uint64_t(uint(a.x)) << (a.y & 63)); put(uint64_t(int64_t(uint(a.z))));
    put(uint64_t(int64_t(a.x) >> int64_t(ID))); put(int(int16_t(a.x) / int16_t(7))); put(uint(uint8_t(a.y) >> 2));
    put(int(uint16_t(a.z))); put(uint(int8_t(a.w))); put(integers[uint16_t(a.x & 15)].y);
    double d = double(reals[ID].x) / 3.0lf;
    put(doubleBitsToUint64(d)); put(unpackDouble2x32(d).y); put(float(packDouble2x32(uvec2(a.x, 0x40080000))));
    put(float(float16_t(reals[ID].y) + 0.1hf)); put(packFloat2x16(f16vec2(reals[ID].zw)));
    switch (int(int8_t(a.x) >> 6)) { case -2: put(1); break; case 1: put(2); break; default: put(3); }
}
