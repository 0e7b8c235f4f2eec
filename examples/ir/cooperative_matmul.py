"""C = A @ B for row-major f16 matrices and an f32 result. Dispatch (n / tile, m / tile) workgroups."""

import spvfast
from spvfast import backend, ir


def build(tile: int = 8, subgroup_size: int = 8) -> ir.Module:
    """Devices list their tile shapes in VkCooperativeMatrixPropertiesKHR. Many GPUs want build(16, 32)."""
    type_a = ir.CooperativeMatrix(tile, tile, ir.f16, ir.CooperativeRole.A)
    type_b = ir.CooperativeMatrix(tile, tile, ir.f16, ir.CooperativeRole.B)
    type_c = ir.CooperativeMatrix(tile, tile, ir.f32, ir.CooperativeRole.C)

    b = ir.Builder()
    shape = b.immediate("shape", ir.struct("Shape", n=ir.u32, k=ir.u32))  # A is m by k, and B is k by n.
    left = b.storage("a", ir.Array(ir.f16), binding=0, access=ir.StorageAccess.LOAD)
    right = b.storage("b", ir.Array(ir.f16), binding=1, access=ir.StorageAccess.LOAD)
    out = b.storage("c", ir.Array(ir.f32), binding=2)

    with b.compute("main", workgroup_size=subgroup_size):
        column, row = b.input(ir.BuiltIn.WorkGroupId).xy * tile
        n, k = shape
        total = b.var(type_c, name="total")
        with b.for_range(0, k, tile) as i:
            tile_a = b.cooperative_load(type_a, left[row * k + i], k, row_major=True)
            tile_b = b.cooperative_load(type_b, right[i * n + column], n, row_major=True)
            total.store(b.cooperative_multiply_add(tile_a, tile_b, total))
        b.cooperative_store(total, out[row * n + column], n, row_major=True)
    return b.finish()


if __name__ == "__main__":
    print(spvfast.disassemble(backend.write(build(), backend.Options(version=(1, 6), debug=True))))
