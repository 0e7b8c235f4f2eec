"""What no decoder can beat, looped over in C so that no Python is counted."""

import ctypes
import subprocess

SOURCE = """
#include <stdint.h>
#include <string.h>

size_t walk(const uint32_t** modules, const size_t* sizes, size_t count, void* unused) {
    size_t instructions = 0;
    for (size_t i = 0; i < count; i++)
        for (size_t at = 5; at < sizes[i] / 4; at += modules[i][at] >> 16) instructions++;
    return instructions;
}

void copy(const uint32_t** modules, const size_t* sizes, size_t count, void* target) {
    for (size_t i = 0; i < count; i++) memcpy(target, modules[i], sizes[i]);
}
"""


def run_all(name, binaries, folder):
    path = folder / "limits.so"
    subprocess.run(["cc", "-O3", "-shared", "-fPIC", "-xc", "-", "-o", path], input=SOURCE, text=True, check=True)
    function, count = getattr(ctypes.CDLL(path), name), len(binaries)
    modules, sizes = (ctypes.c_char_p * count)(*binaries), (ctypes.c_size_t * count)(*map(len, binaries))
    target = ctypes.create_string_buffer(max(sizes))
    return lambda: function(modules, sizes, ctypes.c_size_t(count), target)
