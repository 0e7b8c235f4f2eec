layout(location = 0) in vec2 corner;
layout(location = 2) in vec3 tint;
layout(location = 0) out Varyings { vec3 colour; flat int index; noperspective vec2 at; } outputs;
layout(location = 3, component = 1) out float second;
layout(location = 3, component = 2) out vec2 rest;
layout(location = 4) out mat2 turn;
layout(location = 6) out float weights[2];
out gl_PerVertex { invariant vec4 gl_Position; float gl_PointSize; float gl_ClipDistance[1]; };
void place(float w) { gl_Position = vec4(corner, 0.25 + 0.1 * gl_VertexIndex, 1) * w; }
void main() {
    place(1 + gl_VertexIndex);
    gl_ClipDistance[0] = corner.x + 0.7;
    outputs.colour = tint; outputs.index = gl_VertexIndex + gl_InstanceIndex + 3; outputs.at = corner;
    second = tint.g; rest = tint.rb; turn = mat2(corner, tint.xy);
    for (int i = 0; i < 2; i++) weights[i] = tint[i + 1];
    if (gl_VertexIndex == 1) return;
    second += 1;
}
