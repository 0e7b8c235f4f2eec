"""Objects of every kind that users pickle. `python -m tests.released.samples COMMIT.pickle` stores them."""

import inspect
import pickle
import sys
from pathlib import Path

import spvfast
from spvfast import backend, ir, passes, reflection

SHADERS = Path(__file__).parents[2] / "examples" / "shaders"


def modules():
    fragment = spvfast.load(SHADERS / "mesh.frag.spv")
    return {
        "module": fragment,
        "instruction": fragment[7],
        "id": fragment[1].result_id,
        "enums": (spvfast.Op.Load, spvfast.MemoryAccess.Volatile | spvfast.MemoryAccess.Aligned),
    }


def each_pass():
    """All of them can run on the sample fragment shader."""
    steps = [
        passes.CanonicalizeIds(),
        passes.CompactIds(),
        passes.Deduplicate(keep_names=True),
        passes.EliminateDead(keep_interface=False, only="variables"),
        passes.ExtractEntryPoint("main", "Fragment", rename="shade"),
        passes.FlattenDecorations(),
        passes.Rebind({(0, 0): (1, 0), "albedo": (0, 0)}),
        passes.Relocate(inputs={0: 7}, stage="Fragment"),
        passes.RemapIds({1: 500}),
        passes.RenameEntryPoint("main", "shade", missing="ignore"),
        passes.Specialize({"LIT": False}, freeze=True),
        passes.StripDebug(keep_names=True),
        passes.StripNonSemantic(),
        passes.TrimCapabilities(),
    ]
    pipeline = spvfast.Pipeline(steps[10], spvfast.Pipeline(steps[11], steps[1]))
    return {type(step).__name__: step for step in [*steps, pipeline]}


def facts():
    vertex, fragment = (spvfast.reflect(spvfast.load(SHADERS / f"mesh.{stage}.spv")) for stage in ("vert", "frag"))
    blur = spvfast.reflect(spvfast.load(SHADERS / "blur.comp.spv"), {"RADIUS": 5})
    return {
        "reflection": blur,
        "descriptors": blur.descriptors + fragment.descriptors,
        "types": [descriptor.type for descriptor in blur.descriptors + fragment.descriptors],
        "push constants": blur.push_constants + vertex.push_constants,
        "spec constants": blur.spec_constants,
        "specialization info": blur.specialization_info(),
        "entry point": vertex.entry_point(),
        "variables": vertex.entry_point().inputs + vertex.entry_point().outputs,
        "pipeline layout": reflection.merge([vertex, fragment]),
    }


def errors():
    noted = spvfast.ParseError("cut short", 12)
    noted.add_note("in 'a.spv'")
    plain = [spvfast.Error, spvfast.LimitError, spvfast.LinkError, spvfast.UnsupportedError, spvfast.ValidationError]
    return {"errors": [noted, spvfast.AssemblyError("no such opcode", 3, 9), *(cls("why") for cls in plain)]}


def shader_ir():
    b = ir.Builder()
    scale = b.uniform("scale", ir.struct("Scale", by=ir.vec4f), binding=1)
    data = b.storage("data", ir.Array(ir.vec4f), binding=0)
    with b.compute("main", workgroup_size=64):
        i = b.input(ir.BuiltIn.GlobalInvocationId).x
        with b.if_(i < data.size):
            data[i] = b.sqrt(data[i]) * scale.by + 1.0
    return {"ir": b.finish(), "options": backend.Options(version=(1, 3), debug=True)}


def samples():
    return modules() | each_pass() | facts() | errors() | shader_ir()


def public_classes(package=spvfast):
    """By public path. A pickle finds a class by its private home, so each home must stay importable."""
    found = {}
    for name in package.__all__:
        value = getattr(package, name)
        if inspect.ismodule(value):
            found |= public_classes(value)
        elif inspect.isclass(value):
            found[f"{package.__name__}.{name}"] = value
    return found


if __name__ == "__main__":
    stored = {name: pickle.dumps(value, 4) for name, value in (samples() | {"classes": public_classes()}).items()}
    Path(sys.argv[1]).write_bytes(pickle.dumps(stored, 4))
