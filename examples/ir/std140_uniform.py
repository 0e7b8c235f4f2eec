"""Two-row matrices in uniform buffers: bare, in a struct, in an array, and with a column chosen at run time.

Their columns are 8 bytes apart, which std140 forbids for a matrix, so the writer declares them as separate vectors.
No byte moves: the host fills the buffers as the types below say.
"""

import spvfast
from spvfast import backend, ir

MAT3X2 = ir.Matrix(3, 2)
Sprite = ir.struct(
    "Sprite",
    transform=MAT3X2,  # At byte 0.
    column=ir.u32,  # At byte 24.
    frames=ir.Array(ir.mat2x2f, 2),  # At byte 32, 16 apart.
    space=ir.AddressSpace.Uniform,
)


def build() -> ir.Module:
    b = ir.Builder()
    bare = b.uniform("bare", MAT3X2, binding=0)
    sprite = b.uniform("sprite", Sprite, binding=1)
    out = b.storage("out", ir.Array(ir.vec2f, 4), binding=2)
    with b.compute("main"):
        out[0] = bare @ (1.0, 2.0, 3.0)
        out[1] = sprite.transform @ (1.0, 2.0, 3.0)
        out[2] = sprite.frames[1] @ (1.0, 2.0)
        out[3] = sprite.transform[sprite.column]
    return b.finish()


if __name__ == "__main__":
    print(spvfast.disassemble(backend.write(build(), backend.Options(version=(1, 3), debug=True))))
