"""Pass an array element and a struct member by pointer, which SPIR-V cannot do directly.

The writer passes a stand-in variable for the local array's element, and clones the callee for the buffer's member.
"""

import spvfast
from spvfast import backend, ir

Job = ir.struct("Job", index=ir.u32, total=ir.i32, values=ir.Array(ir.i32, 4))


def build() -> ir.Module:
    b = ir.Builder()
    job = b.storage("job", Job, binding=0)

    with b.function("double", {"place": ir.Pointer(ir.i32, ir.AddressSpace.Function)}) as double:
        (place,) = double.arguments
        place *= 2

    with b.function("add_to", {"total": ir.Pointer(ir.i32, ir.AddressSpace.Storage), "amount": ir.i32}) as add_to:
        total, amount = add_to.arguments
        total += amount

    with b.compute("main"):
        values = b.var(job.values, name="values")
        double(values[job.index])
        with b.for_range(4) as i:
            add_to(job.total, values[i])
        job.values = values
    return b.finish()


if __name__ == "__main__":
    checks = backend.BoundsCheckPolicies(index=backend.BoundsCheckPolicy.ReadZeroSkipWrite)
    options = backend.Options(version=(1, 3), debug=True, bounds_check_policies=checks)
    print(spvfast.disassemble(backend.write(build(), options)))
