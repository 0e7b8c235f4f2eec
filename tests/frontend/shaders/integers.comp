void main() {
    ivec4 a = integers[ID], b = integers[15 - ID] | 1;
    uvec4 u = uvec4(a), v = uvec4(b), high, low;
    put(a + b); put(a - b); put(a * b); put(a / b); put(u / v); put(u % v); put(-a); put(~u);
    put(abs(a >> 1) % abs(b >> 1 | 1));
    put(a << (b & 31)); put(a >> (v & 31)); put(u >> (b & 31)); put(a & b); put(u | v); put(a ^ b);
    put(min(a, b)); put(max(u, v)); put(clamp(a, -1000, 1 << 20)); put(clamp(u, 7u, 1u << 31)); put(sign(a));
    put(uvec4(lessThan(a, b))); put(uvec4(lessThan(u, v))); put(uvec4(greaterThanEqual(a, b)));
    put(any(equal(a & 1, b & 3))); put(all(notEqual(a & 3, b & 3))); put(a.x > 0 != a.y > 0);
    put(mix(a, b, lessThanEqual(u, v)));
    put(bitCount(u)); put(bitfieldReverse(a)); put(findLSB(u)); put(findMSB(a)); put(findMSB(u));
    put(bitfieldExtract(a, int(ID), 9)); put(bitfieldExtract(u, int(ID), 9)); put(bitfieldInsert(a, b, 3, int(ID)));
    put(uaddCarry(u, v, high)); put(high); put(usubBorrow(u, v, high)); put(high);
    umulExtended(u, v, high, low); put(high); put(low);
    ivec4 signed_high, signed_low;
    imulExtended(a, b, signed_high, signed_low); put(signed_high); put(signed_low);
    put(vec4(a)); put(vec4(u));
}
