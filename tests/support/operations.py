"""Every word-level operation, from bytes to its result. As a script, it prints the memory that one of them takes."""

import ctypes
import re
import sys
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import spvfast
from spvfast import backend, frontend, ir, passes
from spvfast._validation.settings import LIMITS
from tests.support import shapes


class Operation(NamedTuple):
    run: Callable
    memory: float | None = 8
    """The most that it may take, in sizes of the module. Text and the IR need only be linear."""
    prepare: Callable = bytes


def chain(*steps, memory=4):
    pipeline = spvfast.Pipeline(*steps)
    return Operation(lambda data: pipeline(spvfast.loads(data)).to_bytes(), memory)


def add_a_name(data):
    editor = spvfast.loads(data).edit()
    editor.name(spvfast.Id(shapes.MAIN), "main")
    return editor.finish()


def reflect(data):
    facts = spvfast.reflect(spvfast.loads(data))
    return [entry.descriptors for entry in facts.entry_points], facts.descriptors[0].dtype


NO_LIMITS = dict.fromkeys(LIMITS, 2**32 - 1)
OPERATIONS = {
    "loads": Operation(spvfast.loads, memory=1.5),
    "strip + compact": chain(passes.StripDebug(), passes.CompactIds()),
    "strip + dead code + compact": chain(passes.StripDebug(), passes.EliminateDead(), passes.CompactIds()),
    "strip + canonicalize": chain(passes.StripDebug(), passes.CanonicalizeIds()),
    "StripNonSemantic": chain(passes.StripNonSemantic()),
    "RemapIds": chain(passes.RemapIds({1: 2, 2: 1})),
    "Deduplicate": chain(passes.Deduplicate()),
    "FlattenDecorations": chain(passes.FlattenDecorations()),
    "TrimCapabilities": chain(passes.TrimCapabilities()),
    "ExtractEntryPoint": chain(passes.ExtractEntryPoint("main")),
    "RenameEntryPoint": chain(passes.RenameEntryPoint("main", "renamed")),
    "Rebind": chain(passes.Rebind({(0, 0): (1, 1)}), memory=8),
    "Relocate": chain(passes.Relocate(inputs={0: 1}, missing="ignore"), memory=8),
    "Specialize": chain(passes.Specialize({0: 2}, freeze=True), memory=8),
    "Optimize": chain(passes.Optimize(), memory=12),
    "Validate": Operation(lambda data: spvfast.validate(spvfast.loads(data), "vulkan1.3", **NO_LIMITS), memory=6),
    "link": Operation(lambda data: spvfast.link([spvfast.loads(data)])),
    "uses": Operation(lambda data: spvfast.loads(data).uses(shapes.MAIN)),
    "edit": Operation(add_a_name),
    "reflect": Operation(reflect),
    "disassemble": Operation(lambda data: spvfast.disassemble(spvfast.loads(data)), memory=None),
    "assemble": Operation(spvfast.assemble, None, prepare=lambda data: spvfast.disassemble(spvfast.loads(data))),
}


def through_the_ir(data):
    module = frontend.lift(spvfast.loads(data))
    return backend.write(module), ir.to_wgsl(module)


SLOW_OPERATIONS = {"lift, write and print WGSL": Operation(through_the_ir, memory=None)}


def resident(field):
    return 1024 * int(re.search(rf"{field}:\s*(\d+)", Path("/proc/self/status").read_text())[1])


def peak_growth(operation, data):
    """In bytes. A first run on a tiny module keeps imports out of the figure."""
    operation.run(operation.prepare(shapes.ordinary(2000)))
    ctypes.CDLL(None).malloc_trim(0)  # Memory that is free but still resident would be used without being counted.
    Path("/proc/self/clear_refs").write_text("5")
    before = resident("VmRSS")
    operation.run(data)
    return resident("VmHWM") - before


if __name__ == "__main__":
    print(peak_growth((OPERATIONS | SLOW_OPERATIONS)[sys.argv[1]], Path(sys.argv[2]).read_bytes()))
