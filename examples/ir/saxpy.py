"""y = a * x + y over two buffers, with the factor as a push constant."""

import spvfast
from spvfast import backend, ir


def build() -> ir.Module:
    b = ir.Builder()
    a = b.immediate("a", ir.f32)
    x = b.storage("x", ir.Array(ir.f32), binding=0, access=ir.StorageAccess.LOAD)
    y = b.storage("y", ir.Array(ir.f32), binding=1)
    with b.compute("main", workgroup_size=64):
        i = b.input(ir.BuiltIn.GlobalInvocationId).x
        with b.if_(i < y.size):
            y[i] = a * x[i] + y[i]
    return b.finish()


if __name__ == "__main__":
    print(spvfast.disassemble(backend.write(build(), backend.Options(version=(1, 3), debug=True))))
