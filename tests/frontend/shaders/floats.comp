void main() {
    vec4 a = reals[ID], b = reals[15 - ID], s = specials[ID], t = specials[(ID * 5 + 3) & 15], whole;
    put(a / b); put(mod(a, b)); put(-a); put(floor(a)); put(ceil(a)); put(trunc(a)); put(roundEven(a)); put(round(a));
    put(fract(a)); put(abs(a)); put(sign(a)); put(min(a, b)); put(clamp(a, -1.0, 2.0)); put(step(a, b));
    put(mix(a, b, 0.25)); put(smoothstep(-4.0, 4.0, a)); put(fma(a, b, a)); put(sqrt(abs(a))); put(pow(abs(a), b));
    put(sin(a)); put(atan(a, b)); put(exp2(a)); put(log(abs(a))); put(tanh(a)); put(inversesqrt(abs(b)));
    put(dot(a, b)); put(cross(a.xyz, b.xyz)); put(length(a)); put(distance(a, b)); put(normalize(a));
    put(reflect(a, b)); put(refract(normalize(a), normalize(b), 0.5)); put(faceforward(a, b, a.wzyx));
    put(modf(a, whole)); put(whole);
    ivec4 exponent;
    put(frexp(a, exponent)); put(exponent); put(ldexp(a, exponent));
    put(ivec4(a)); put(uvec4(abs(a)));
    put(packUnorm4x8(a)); put(packSnorm2x16(a.xy)); put(packHalf2x16(a.zw)); put(unpackSnorm4x8(integers[ID].x));
    put(uvec4(lessThan(s, t))); put(uvec4(notEqual(s, t))); put(uvec4(equal(s, t))); put(!(s.x >= t.y));
    put(uvec4(isnan(s))); put(uvec4(isinf(s))); put(uvec4(bvec4(s))); put(-0.0);
    precise float unfused = a.x * b.x + a.y;
    put(unfused);
}
