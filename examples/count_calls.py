"""Make a compute shader count how often each of its functions runs: `python count_calls.py IN.spv OUT.spv`."""

import sys

import spvfast
from spvfast import MemorySemantics


def count_calls(module: spvfast.Module) -> tuple[spvfast.Module, tuple[int, int]]:
    """The instrumented module, and the set and binding of its buffer: a uint32 for each of `module.functions`."""
    editor = module.edit()
    u32 = editor.type_int(32, 0)
    counters = editor.add_storage_buffer(u32, name="call_counts")
    for number, function in enumerate(module.functions):
        if function.blocks:
            with editor.at_start(function):
                editor.atomic_i_increment(u32, counters.element(number), editor.atomic_scope, MemorySemantics.Relaxed)
    return editor.finish(), (counters.set, counters.binding)


if __name__ == "__main__":
    source = spvfast.load(sys.argv[1])
    instrumented, (descriptor_set, binding) = count_calls(source)
    instrumented.save(sys.argv[2])
    print(f"The counters are at set {descriptor_set}, binding {binding}:")
    for number, function in enumerate(source.functions):
        print(f"{number:6}  %{function.id} {function.name or ''!r}")
