#extension GL_EXT_demote_to_helper_invocation : require
layout(location = 0) out vec4 colour;
void main() {
    if (int(gl_FragCoord.x) % 4 == 1) demote;
    colour = vec4(dFdxFine(helperInvocationEXT() ? 1.0 : 0.0), gl_FragCoord.xy, 1);
}
