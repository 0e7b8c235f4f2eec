layout(location = 0) in Varyings { vec3 colour; flat int index; noperspective vec2 at; } inputs;
layout(location = 3, component = 1) in float second;
layout(location = 3, component = 2) in vec2 rest;
layout(location = 4) in mat2 turn;
layout(location = 6) in float weights[2];
layout(location = 0) out vec4 colour;
void shade() { colour.rg += turn[inputs.index & 1] * rest; }
void main() {
    colour = vec4(inputs.colour * inputs.index, second + weights[int(gl_FragCoord.x) & 1]);
    shade();
    if (gl_FrontFacing) colour.b += inputs.at.x;
    gl_FragDepth = gl_FragCoord.z * 0.5;
    gl_SampleMask[0] = int(gl_FragCoord.y) == 3 ? 0 : gl_SampleMaskIn[0];
}
