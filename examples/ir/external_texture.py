"""Convert a video frame (RGBA, NV12 or three-plane YUV) to a buffer of RGBA texels.

The writer turns the external texture into three planes and a parameter block, as a global and as an argument.
"""

import spvfast
from spvfast import backend, ir

VideoFrame = ir.Image(image_class=ir.ImageClass.External)


def build() -> ir.Module:
    b = ir.Builder()
    pixels = b.storage("pixels", ir.Array(ir.vec4f), binding=0)
    sampler = b.resource("sampler", ir.Sampler(), binding=1)
    frame = b.resource("frame", VideoFrame, binding=2)

    with b.function("color_at", {"video": VideoFrame, "texel": ir.vec2u}, result=ir.vec4f) as color_at:
        video, texel = color_at.arguments
        uv = (texel.astype(ir.f32) + 0.5) / b.image_size(video).astype(ir.f32)
        b.return_(b.sample(video, uv, sampler=sampler))

    with b.compute("main", workgroup_size=(8, 8)):
        texel, size = b.input(ir.BuiltIn.GlobalInvocationId).xy, b.image_size(frame)
        with b.if_(b.all(texel < size)):
            pixels[texel.y * size.x + texel.x] = color_at(frame, texel)
    return b.finish()


if __name__ == "__main__":
    print(spvfast.disassemble(backend.write(build(), backend.Options(version=(1, 3), debug=True))))
