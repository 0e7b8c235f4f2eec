"""A textured triangle: a vertex stage that needs no vertex buffer, and a fragment stage that samples."""

import spvfast
from spvfast import backend, ir


def build() -> ir.Module:
    b = ir.Builder()
    corners = b.constant("corners", [(0.0, -1.0), (1.0, 1.0), (-1.0, 1.0)], ir.Array(ir.vec2f, 3))
    texture = b.resource("texture", ir.Image(), binding=0)
    sampler = b.resource("sampler", ir.Sampler(), binding=1)

    with b.vertex("vertex_main"):
        corner = corners[b.input(ir.BuiltIn.VertexIndex)]
        b.output(ir.BuiltIn.Position, b.vec(corner, 0.0, 1.0))
        b.output(0, corner * 0.5 + 0.5, name="uv")

    with b.fragment("fragment_main"):
        uv = b.input(0, ir.vec2f, name="uv")
        b.output(0, b.sample(texture, uv, sampler=sampler), name="color")
    return b.finish()


if __name__ == "__main__":
    print(spvfast.disassemble(backend.write(build(), backend.Options(version=(1, 0), debug=True))))
