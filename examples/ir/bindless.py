"""Each invocation picks its own texture and buffer from binding arrays. The writer adds NonUniform where it is due."""

import spvfast
from spvfast import backend, ir

Material = ir.struct("Material", tint=ir.vec4f)


def build(count: int | None = 4) -> ir.Module:
    """With a count of None the arrays are as long as the host makes them, and their indices cannot be checked."""
    b = ir.Builder()
    choices = b.storage("choices", ir.Array(ir.u32), binding=0, access=ir.StorageAccess.LOAD)
    colors = b.storage("colors", ir.Array(ir.vec4f), binding=1)
    materials = b.storage("materials", ir.BindingArray(Material, count), binding=2, access=ir.StorageAccess.LOAD)
    sampler = b.resource("sampler", ir.Sampler(), binding=3)
    textures = b.resource("textures", ir.BindingArray(ir.Image(), count), binding=4)

    with b.compute("main", workgroup_size=8):
        i = b.input(ir.BuiltIn.GlobalInvocationId).x
        with b.if_(i < choices.size):
            choice = choices[i]
            texel = b.sample(textures[choice], (0.5, 0.5), sampler=sampler, level=0)
            colors[i] = texel * materials[choice].tint
    return b.finish()


if __name__ == "__main__":
    print(spvfast.disassemble(backend.write(build(), backend.Options(version=(1, 5), debug=True))))
