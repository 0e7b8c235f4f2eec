struct Inner { vec3 at; int tags[3]; };
struct Outer { Inner inner[2]; mat3 turn; bool flag; };
const Inner TABLE[2] = Inner[](Inner(vec3(1, 2, 3), int[](4, 5, 6)), Inner(vec3(7), int[](8, 9, 10)));
Outer kept;
void bump(inout Inner inner, out float total, in mat3 turn) {
    inner.tags[ID % 3] += 2;
    total = (turn * inner.at).y;
    turn[0] = vec3(0);
}
Outer make(vec4 a) { return Outer(Inner[](TABLE[ID & 1], Inner(a.wzy, int[](1, 2, 3))), mat3(a.x), a.y > 0); }
void main() {
    vec4 a = reals[ID], b = reals[15 - ID];
    mat4x2 wide = mat4x2(a, b);
    mat2x4 tall = outerProduct(a, b.xy);
    put(wide * a); put(a.xy * wide); put((wide * tall)[1]); put((tall * 2.0 - transpose(wide))[ID & 1]);
    put(determinant(mat2(a))); put(inverse(mat2(b))[0]); put(matrixCompMult(wide, wide)[ID & 3][ID >> 3]);
    a.zx = b.yw; a[ID & 3] = 9; put(a); put(b[ID >> 2]); put(vec4(a.xy, b.zw).wzxx);
    kept = make(a);
    float total;
    bump(kept.inner[ID >> 3], total, kept.turn);
    put(total); put(kept.turn[0]); put(kept.flag); put(kept.inner[0] == TABLE[0]);
    Inner chosen = a.y > 0 ? kept.inner[0] : kept.inner[1];
    put(chosen.tags[0] + 16 * chosen.tags[1] + 256 * chosen.tags[2]);
    float many[40];
    for (int i = 0; i < 40; i++) many[i] = i * a.x;
    many[7] = b.x;
    put(many[ID * 2]); put(many[7]);
}
