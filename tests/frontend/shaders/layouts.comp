#extension GL_EXT_buffer_reference2 : require
#extension GL_EXT_scalar_block_layout : require
#extension GL_EXT_shader_explicit_arithmetic_types_int64 : require
struct Item { vec3 a; float b; mat2 c; vec2 d[2]; };
layout(buffer_reference) buffer Node;
layout(buffer_reference, scalar, buffer_reference_align = 4) buffer Node { float value; vec3 rest; Node next; };
layout(push_constant) uniform Push { layout(offset = 8) Node first; };
layout(binding = 2, std140) uniform Wide { float x[3]; layout(row_major) mat3x2 m[2]; Item item; } wide;
layout(binding = 3, scalar) buffer Tight { float pad; vec3 v[2]; layout(row_major) mat2x3 m; Item items[]; } tight;
layout(binding = 4, std430) buffer Each { Item item; float tail[]; } each[2];
void show(Item item) { put(item.a); put(item.b); put(item.c[1]); put(item.d[1]); }
void main() {
    put(wide.x[ID % 3]); put(wide.m[ID & 1][ID % 3]); put(wide.m[1][2][ID & 1]); show(wide.item);
    put(tight.v[ID & 1]); put(tight.m * vec2(1, 2)); show(tight.items[ID & 3]); put(tight.items.length());
    put(each[1].tail[ID]); put(each[0].tail.length());
    barrier();
    if (ID == 0) { tight.items[5] = wide.item; each[0].item = tight.items[4]; tight.m[1] = vec3(1, 2, 3); }
    if (ID == 0) first.next = Node(uint64_t(first) + 64);
    memoryBarrierBuffer(); barrier();
    put(first.next.rest); put((first + 2).value);
    barrier();
    if (ID == 0) first.next = Node(0ul);
}
