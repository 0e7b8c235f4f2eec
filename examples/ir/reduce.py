"""The sum of a buffer: a tree in workgroup memory, then one atomic add for each workgroup."""

import spvfast
from spvfast import backend, ir

WORKGROUP_SIZE = 64


def build() -> ir.Module:
    b = ir.Builder()
    values = b.storage("values", ir.Array(ir.u32), binding=0, access=ir.StorageAccess.LOAD)
    total = b.storage("total", ir.Atomic(ir.u32), binding=1)
    partial = b.workgroup("partial", ir.Array(ir.u32, WORKGROUP_SIZE))

    with b.compute("main", workgroup_size=WORKGROUP_SIZE):
        i = b.input(ir.BuiltIn.GlobalInvocationId).x
        lane = b.input(ir.BuiltIn.LocalInvocationIndex)
        with b.if_(i < values.size):
            partial[lane] = values[i]
        with b.else_():
            partial[lane] = 0

        half = b.var(WORKGROUP_SIZE // 2, ir.u32, name="half")
        with b.while_(lambda: half > 0):
            b.barrier()
            with b.if_(lane < half):
                partial[lane] += partial[lane + half]
            half >>= 1

        with b.if_(lane == 0):
            b.atomic_add(total, partial[0])
    return b.finish()


if __name__ == "__main__":
    print(spvfast.disassemble(backend.write(build(), backend.Options(version=(1, 3), debug=True))))
