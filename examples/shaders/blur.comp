#version 450
// A horizontal box blur whose radius is chosen when the pipeline is made.
layout(local_size_x = 64) in;
layout(constant_id = 0) const int RADIUS = 2;
layout(set = 0, binding = 0) readonly buffer Source { float source[]; };
layout(set = 0, binding = 1) writeonly buffer Target { float target[]; };
layout(push_constant) uniform Size { int count; } size;

float fetch(int index) { return source[clamp(index, 0, size.count - 1)]; }

void main() {
    int center = int(gl_GlobalInvocationID.x);
    if (center >= size.count) return;
    float sum = 0.0;
    for (int offset = -RADIUS; offset <= RADIUS; offset++) sum += fetch(center + offset);
    target[center] = sum / float(2 * RADIUS + 1);
}
