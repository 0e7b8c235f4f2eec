# Any buffer as bytes that start with a little-endian header, ready for `decode`.

from cpython.buffer cimport PyObject_CheckBuffer
from cpython.bytes cimport PyBytes_AS_STRING, PyBytes_FromStringAndSize
from libc.stdint cimport uint32_t

from spvfast._native.base.buffer cimport MAX_MODULE_WORDS
from spvfast._native.base.memory cimport refuse_large_module
from spvfast._native.binary.encode cimport HEADER_WORDS, MAGIC


cdef enum:
    SWAPPED_MAGIC = 0x03022307


cdef inline bytes little_endian_words(object data):
    cdef bytes whole = data if type(data) is bytes else copy_buffer(data)
    cdef size_t size = len(whole)
    cdef const uint32_t* words = <const uint32_t*>PyBytes_AS_STRING(whole)
    if size // 4 > MAX_MODULE_WORDS:
        refuse_large_module(size)
    if size < 4 * HEADER_WORDS or size % 4 or (words[0] != <uint32_t>MAGIC and words[0] != SWAPPED_MAGIC):
        raise header_error(whole)
    return whole if words[0] == <uint32_t>MAGIC else swap_bytes(words, size // 4)


cdef inline bytes copy_buffer(object data):
    """Anything but bytes could change under the index, and may be unaligned or strided."""
    if isinstance(data, str):
        raise TypeError("a module's data must be bytes, not str: load() takes a path, and assemble() takes text")
    if not PyObject_CheckBuffer(data):
        raise TypeError(f"a module's data must be a buffer, not {type(data).__name__}; load() takes a path or a file")
    with memoryview(data) as view:
        if view.itemsize not in (1, 4):
            from spvfast.errors import Error
            raise Error(f"the buffer's items have {view.itemsize} bytes each, but it must hold bytes or uint32 words")
        if view.nbytes // 4 > MAX_MODULE_WORDS:
            refuse_large_module(view.nbytes)
        return view.tobytes()


cdef inline bytes swap_bytes(const uint32_t* words, size_t count):
    cdef bytes swapped = PyBytes_FromStringAndSize(NULL, 4 * count)
    cdef uint32_t* out = <uint32_t*>PyBytes_AS_STRING(swapped)
    cdef size_t i
    for i in range(count):
        out[i] = words[i] << 24 | (words[i] & 0xFF00U) << 8 | (words[i] >> 8) & 0xFF00U | words[i] >> 24
    return swapped


cdef inline object header_error(bytes data):
    from spvfast.errors import ParseError
    size = len(data)
    if size == 0:
        return ParseError("the input is empty, but a module starts with a header of 5 words", 0)
    magic = int.from_bytes(data[:4], "little")
    if size >= 4 and magic != MAGIC and magic != SWAPPED_MAGIC:
        hint = "; it looks like text, which `spvfast as` assembles if it is SPIR-V" if looks_like_text(data) else ""
        return ParseError(f"the magic number is {magic:#010x}, but SPIR-V's is {MAGIC:#010x}{hint}", 0)
    if size % 4:
        return ParseError(f"the length of {size} bytes is not a multiple of 4; the file may be truncated", size // 4)
    return ParseError(f"the header needs 5 words, but only {size // 4} are there; the file is truncated", size // 4)


cdef inline bint looks_like_text(bytes data):
    start = data[:64]
    is_plain = all([byte >= 0x20 or byte in b"\t\r\n" for byte in start])
    return is_plain or start.startswith((b"\xff\xfe", b"\xfe\xff"))
