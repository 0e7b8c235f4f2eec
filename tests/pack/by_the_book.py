"""A second reader, and a writer of containers, that follow docs/pack-format.md and share no code with the product."""

import io
import struct
import zlib
from dataclasses import dataclass

import zstandard

MAGIC = bytes.fromhex("89 53 50 56 50 4B 0D 0A")
WORD = 2**32


class Bytes(io.BytesIO):
    def byte(self):
        return self.read(1)[0]

    def varint(self):
        byte = self.byte()
        return byte if byte < 128 else byte - 128 + 128 * self.varint()

    def step(self):
        value = self.varint()
        return -(value + 1) // 2 if value % 2 else value // 2

    def shape(self):
        return self.varint(), self.byte(), self.read(self.varint())

    def has_more(self):
        return self.tell() < len(self.getbuffer())


def parts(data):
    """Whether it is solid, its count, its index, its shared frame and the other frames."""
    magic, version, size, solid, count, index_size, shared_size, checksum = struct.unpack_from("<8s7I", data)
    assert (magic, version, size, checksum) == (MAGIC, 1, len(data), zlib.crc32(data[:32]))
    rest = Bytes(data[36:])
    return solid, count, rest.read(index_size), rest.read(shared_size), rest.read()


def entries(index, count):
    for number in range((count + 31) // 32):
        start, end = struct.unpack_from("<2I", index, 4 * number)
        assert struct.unpack_from("<I", index, start)[0] == zlib.crc32(index[start + 4 : end], number)
        page, name, offset, size = Bytes(index[start + 4 : end]), b"", 0, 0
        while page.has_more():
            name = name[: page.varint()] + page.read(page.varint())
            field = page.varint()
            offset, size = page.varint() if field % 2 else offset + size, field // 2
            yield name, offset, size


def read(data):
    """The binary for each name."""
    solid, count, index, shared_frame, frames = parts(data)
    shared = Bytes(zstandard.decompress(shared_frame))
    shapes = [shared.shape() for _ in range(shared.varint())]
    rest = shared.read()
    zstd = zstandard.ZstdDecompressor(zstandard.ZstdCompressionDict(rest) if rest and not solid else None)
    binaries = {}
    for name, offset, size in entries(index, count):
        stream = rest[offset : offset + size] if solid else zstd.decompress(frames[offset : offset + size])
        binaries[name.decode()] = Stream(stream, shapes).binary()
    assert len(binaries) == count
    return binaries


@dataclass(eq=False)
class Id:
    number: int
    role: int = 0
    hash: int = 0
    type: "Id | None" = None
    inner: "Id | None" = None


def push(ids, id):
    ids[:] = [id, *ids[:31]]
    return id


class Stream(Bytes):
    def __init__(self, data, shapes):
        super().__init__(data)
        self.shapes = shapes
        self.slots, self.results = [None], [Id(0)]
        self.fresh, self.used, self.variables, self.awaited = [], [], [], []
        self.buckets = [[] for _ in range(160)]
        self.mention_mark = self.definition_mark = self.highest = self.last_introduced = 0

    def binary(self):
        words = [0x07230203, self.varint(), self.varint(), self.step(), self.varint()]
        self.numbers = Bytes(self.read(self.varint()))
        while self.has_more():
            token = self.varint()
            words += self.instruction(*(self.shapes[token - 1] if token else self.shape()))
        words[3] = (words[3] + self.highest + 1) % WORD
        return struct.pack(f"<{len(words)}I", *words)

    def instruction(self, opcode, form, kinds):
        operands = [word for kind in kinds for word in self.operand(kind)]
        first, second, *_ = [*(each for each in operands if isinstance(each, Id)), None, None]
        rules = [lambda: None, self.reference, lambda: first.type, lambda: first.type.inner, lambda: second.type]
        type, result = rules[form >> 3](), None
        if form:
            result = self.new_id(self.results[-1].number) if form & 4 else self.reference(is_result=True)
            hash = opcode
            for each in [*operands, type or 0]:
                hash = (hash ^ getattr(each, "hash", each)) * 0x9E3779B1 % WORD
                hash ^= hash >> 15
            result.role, result.hash, result.type, result.inner = form & 3, hash, type, first
            self.define(result)
        words = [getattr(each, "number", each) for each in [type, result, *operands] if each is not None]
        return [len(words) + 1 << 16 | opcode, *words]

    def operand(self, kind):
        if kind != 2:
            return [self.varint() if kind == 0 else self.reference(16 if kind == 3 else None)]
        text = bytes(iter(self.byte, 0))
        return struct.unpack(f"<{len(text) // 4 + 1}I", text + bytes(4 - len(text) % 4))

    def define(self, id):
        self.results.append(id)
        bucket = self.buckets[(id.hash >> 16) * 160 >> 16]
        if id.role == 1 and len(bucket) < 4:
            bucket.append(id)
        else:
            push(self.variables if id.role == 3 else self.fresh, id)

    def new_id(self, base):
        step = self.numbers.step() if self.numbers.has_more() else 0
        self.slots.append(Id((base + step if step else self.highest + 1) % WORD))
        self.highest = max(self.highest, self.slots[-1].number)
        return self.slots[-1]

    def reference(self, code=None, is_result=False):
        code = code or self.byte()
        if code in (0, 1):
            id = self.new_id(self.last_introduced)
            self.last_introduced = id.number
            if code == 1:
                return push(self.awaited, id)
            self.mention_mark = len(self.slots) - 1
            return id
        if code == 2:
            return self.results[-1]
        if code in (3, 5, 6):
            self.mention_mark += self.step() if code == 3 else code - 5
            return self.slots[self.mention_mark]
        if code == 4:
            self.definition_mark += self.step()
            id = self.results[self.definition_mark]
            return push(self.variables if id.role == 3 else self.used, id)
        if code in (7, 8, 9):
            return self.buckets[self.byte() - 96][code - 6]
        if code >= 96:
            return self.buckets[code - 96][0]
        if code >= 80:
            return self.awaited.pop(code - 80) if is_result else self.awaited[code - 80]
        if code >= 64:
            return push(self.variables, self.variables.pop(code - 64))
        return push(self.used, self.used.pop(code - 32) if code >= 32 else self.fresh.pop(code - 16))


def varint(value):
    return bytes([value]) if value < 128 else bytes([value % 128 + 128]) + varint(value // 128)


def frame(content):
    return zstandard.ZstdCompressor(write_checksum=True).compress(content)


def container(named, shared=None, frames=b"", *, solid=False, version=1, count=None):
    """A pack with right checksums around any content. `named` has at most 32 of (name, offset, size)."""
    page = b"".join(b"\0" + varint(len(name)) + name + varint(2 * size + 1) + varint(at) for name, at, size in named)
    index = struct.pack("<3I", 8, 12 + len(page), zlib.crc32(page, 0)) + page
    shared = frame(b"\0") if shared is None else shared
    size = 36 + len(index) + len(shared) + len(frames)
    header = MAGIC + struct.pack("<6I", version, size, solid, count or len(named), len(index), len(shared))
    return header + struct.pack("<I", zlib.crc32(header)) + index + shared + frames


def holding(stream, shapes=b"\0"):
    """A solid pack in which the module "a" has this stream."""
    return container([(b"a", 0, len(stream))], frame(shapes + stream), solid=True)
