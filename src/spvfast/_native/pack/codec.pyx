"""Modules to streams, and the reader's way back. zstd is left to the Python code around this."""

cimport cython
from cpython.buffer cimport PyBUF_SIMPLE, PyBuffer_Release, PyObject_CheckBuffer, PyObject_GetBuffer
from cpython.bytes cimport PyBytes_FromStringAndSize
from libc.stdint cimport uint32_t, uint8_t

from spvfast._native.base.buffer cimport buffer_in
from spvfast._native.base.scratch cimport Scratch, free_scratch
from spvfast._native.base.table cimport open_table
from spvfast._native.base.workspace cimport Workspace, return_workspace, take_workspace
from spvfast._native.binary.stream cimport Stream
from spvfast._native.objects.module cimport ModuleBase, instructions_of
from spvfast._native.pack.encode cimport Encoded, SHAPE_TOKEN, SHAPE_USES, Shapes, encode_module, put_shape, shape_words
from spvfast._native.pack.format cimport (
    SPVPACK_DAMAGED, SPVPACK_HEADER_SIZE, SPVPACK_MAGIC, SPVPACK_MAX_NAME, SPVPACK_MAX_SHAPES,
    SPVPACK_MAX_SHAPE_OPERANDS, SPVPACK_NEWER_VERSION, SPVPACK_NOT_A_PACK, SPVPACK_NOT_FOUND, SPVPACK_NO_MEMORY,
    SPVPACK_OK, SPVPACK_PAGE_ENTRIES, SPVPACK_TOO_LARGE, SPVPACK_TRUNCATED, SPVPACK_VERSION, spvpack, spvpack_close,
    spvpack_content_size, spvpack_cursor, spvpack_cursor_on, spvpack_decode, spvpack_decoder, spvpack_entry,
    spvpack_find, spvpack_free_decoder, spvpack_left, spvpack_next_entry, spvpack_open_page, spvpack_page_count,
    spvpack_range, spvpack_read_header, spvpack_read_shared, spvpack_status,
)
from spvfast._native.pack.references cimport VARINT_BYTES, put_varint

from spvfast.errors import LimitError, PackError, UnsupportedError

MAGIC = SPVPACK_MAGIC[:8]
VERSION = SPVPACK_VERSION
HEADER_SIZE = SPVPACK_HEADER_SIZE
PAGE_ENTRIES = SPVPACK_PAGE_ENTRIES
MAX_NAME = SPVPACK_MAX_NAME


@cython.final
cdef class StreamWriter:
    """Writes modules as streams. ``shapes`` is the table that those need, of the commonest shapes in ``samples``."""

    cdef Shapes known
    cdef Scratch scratch
    cdef readonly bytes shapes

    def __cinit__(self, list samples not None):
        self.known.records = buffer_in(&self.scratch)
        open_table(&self.known.table, 256, &self.scratch)
        self.known.is_counting = True
        for module in samples:
            self.encode(module)
        self.known.is_counting = False
        self.shapes = self.give_tokens()

    def __dealloc__(self):
        free_scratch(&self.scratch)

    cdef bytes give_tokens(self):
        cdef uint8_t[2 * VARINT_BYTES + 1 + SPVPACK_MAX_SHAPE_OPERANDS] text
        cdef uint32_t* words = self.known.records.words
        cdef Py_ssize_t start = -SHAPE_USES
        cdef list ranked = [], table = []
        while start < <Py_ssize_t>self.known.records.count:
            if words[start + SHAPE_USES] > 1:
                ranked.append((-<Py_ssize_t>words[start + SHAPE_USES], start))
            start += shape_words(words + start) - SHAPE_USES
        ranked.sort()
        for _, start in ranked[:SPVPACK_MAX_SHAPES]:
            table.append(text[:put_shape(text, words + start) - text])
            words[start + SHAPE_TOKEN] = len(table)
        return text[:put_varint(text, len(table)) - text] + b"".join(table)

    def encode(self, ModuleBase module not None):
        """The module's stream. Threads may share the writer."""
        cdef const Stream* stream = instructions_of(module)
        cdef Workspace* workspace = take_workspace()
        cdef Encoded parts
        try:
            with nogil:
                encode_module(&parts, stream, &self.known, &workspace.scratch)
            code = parts.code[:parts.code_size] if parts.code_size else b""
            return parts.header[:parts.header_size] + parts.numbers[:parts.numbers_size] + code
        finally:
            return_workspace(workspace)


@cython.final
cdef class Reader:
    """A pack in a buffer, which it holds until ``close``. Only one thread at a time may use it.

    ``decompress`` takes a frame to its content. This one serves the shared frame; those of modules need ``dictionary``.
    """

    cdef spvpack pack
    cdef spvpack_decoder decoder
    cdef Py_buffer view
    cdef bytes shared

    def __cinit__(self, data, decompress):
        if not PyObject_CheckBuffer(data):
            raise TypeError(f"a pack is read from a path, a binary file or a buffer, not from {type(data).__name__}")
        PyObject_GetBuffer(data, &self.view, PyBUF_SIMPLE)
        try:
            self.read_header()
            self.shared = self.content_of(self.pack.shared_frame, decompress, "the shared frame")
            check(spvpack_read_shared(&self.pack, <const char*>self.shared, len(self.shared)), "the shared frame")
        except BaseException:
            self.let_go()  # A traceback would hold on to the buffer.
            raise

    def __dealloc__(self):
        self.let_go()

    def close(self):
        self.let_go()

    cdef void let_go(self) noexcept:
        spvpack_close(&self.pack)
        spvpack_free_decoder(&self.decoder)
        PyBuffer_Release(&self.view)
        self.shared = None

    cdef int read_header(self) except -1:
        cdef spvpack_status status = spvpack_read_header(&self.pack, self.view.buf, self.view.len)
        if status == SPVPACK_NOT_A_PACK:
            start = (<const char*>self.view.buf)[:min(self.view.len, 8)] if self.view.len else b""
            found = "is a single SPIR-V module" if start[:4] == b"\x03\x02\x23\x07" else f"starts with {start!r}"
            raise PackError(f"the input {found if start else 'is empty'}, but a pack starts with {MAGIC!r}")
        if status == SPVPACK_NEWER_VERSION:
            raise UnsupportedError(
                f"the pack has format version {self.pack.version}, but this spvfast reads none after {VERSION}"
            )
        if status == SPVPACK_TRUNCATED:
            needed = f"it should have {self.pack.size:,}" if self.view.len >= HEADER_SIZE else "its header needs more"
            raise PackError(f"the pack is truncated: it has {self.view.len:,} bytes, but {needed}")
        check(status, "the header")
        if self.view.len > self.pack.size:
            raise PackError(f"the pack ends after {self.pack.size:,} bytes, but the input has {self.view.len:,}")
        return 0

    cdef bytes content_of(self, spvpack_cursor frame, decompress, what):
        cdef size_t size = 0
        check(spvpack_content_size(frame, &size), what)
        content = decompress(frame.next[:spvpack_left(&frame)])
        check(SPVPACK_DAMAGED if content is None else SPVPACK_OK, what)
        return content

    @property
    def count(self):
        return self.pack.count

    @property
    def is_solid(self):
        return self.pack.is_solid != 0

    @property
    def dictionary(self):
        cdef size_t size = spvpack_left(&self.pack.dictionary)
        return self.pack.dictionary.next[:size] if size else b""

    def names(self):
        """Every name, in order."""
        cdef spvpack_entry entry
        cdef spvpack_cursor page
        cdef uint32_t number
        cdef bytes name, last = b""
        cdef list names = []
        for number in range(spvpack_page_count(&self.pack)):
            page = spvpack_open_page(&self.pack, number, True, &entry)
            for _ in range(min(<size_t>SPVPACK_PAGE_ENTRIES, self.pack.count - <size_t>len(names))):
                check(spvpack_next_entry(&page, &entry), "the index")
                name = entry.name[:entry.name_length]
                check(SPVPACK_OK if name > last else SPVPACK_DAMAGED, "the index")
                names.append(name.decode("utf-8", "surrogateescape"))
                last = name
        return names

    cdef int find(self, name, spvpack_entry* entry) except -1:
        if not isinstance(name, str) or "\0" in name:
            return False
        try:
            key = str.encode(name, "utf-8", "surrogateescape")
        except UnicodeEncodeError:
            return False
        cdef spvpack_status status = spvpack_find(&self.pack, key, entry)
        if status == SPVPACK_NOT_FOUND:
            return False
        check(status, "the index")
        return True

    def holds(self, name):
        cdef spvpack_entry entry
        return self.find(name, &entry) != 0

    def read(self, name, decompress):
        """The bytes of the module with this name, or a KeyError."""
        cdef spvpack_entry entry
        if not self.find(name, &entry):
            raise KeyError(name)
        cdef spvpack_cursor stream = spvpack_range(self.pack.body, entry.offset, entry.size)
        cdef bytes content
        if not self.pack.is_solid:
            content = self.content_of(stream, decompress, (name,))
            stream = spvpack_cursor_on(content, len(content))
        try:
            check(spvpack_decode(&self.pack, &self.decoder, stream), (name,))
            return PyBytes_FromStringAndSize(<const char*>self.decoder.words, 4 * self.decoder.word_count)
        finally:
            if spvpack_left(&stream) > KEPT_STREAM_BYTES:
                spvpack_free_decoder(&self.decoder)


cdef enum:
    # The decoder keeps its memory for the next module unless this one's stream was longer.
    KEPT_STREAM_BYTES = 1 << 18


# `what` is a part of the pack, or a module's name in a tuple, which is quicker to make than the words for it.
cdef int check(spvpack_status status, what) except -1:
    if status == SPVPACK_OK:
        return 0
    if status == SPVPACK_NO_MEMORY:
        raise MemoryError
    part = f"the module {what[0]!r}" if isinstance(what, tuple) else what
    if status == SPVPACK_TOO_LARGE:
        raise LimitError(f"{part} of the pack claims to take 1 GiB or more, but it must be smaller")
    raise PackError(f"the pack is damaged: {part} does not match its checksum or cannot be decoded")
