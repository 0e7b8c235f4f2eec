"""SPIR-V assembly, as SPIRV-Tools writes and reads it."""

from __future__ import annotations

from ._native.text.assemble import assemble_words
from ._native.text.disassemble import module_text
from ._support.files import SIZE_LIMIT
from ._support.versions import version_word
from .errors import AssemblyError, LimitError, ParseError
from .module import Module, loads

__all__ = ["assemble", "disassemble"]

_BYTE_ORDER_MARK = b"\xef\xbb\xbf"
_CARRIAGE_RETURN = ord("\r")
_MAGIC_NUMBERS = (b"\x03\x02\x23\x07", b"\x07\x23\x02\x03")
# Everything up to a carriage return that is the first line end outside a string.
_FIRST_LINE_ENDS_IN_CR = rb'(?s)(?:[^";\r\n]++|"(?:[^"\\]++|\\.)*+")*+(?:;[^\r\n]*+)?\r'


def disassemble(
    module: Module,
    friendly_names: bool = True,
    indent: bool = True,
    header: bool = True,
    *,
    offsets: bool = False,
    color: bool = False,
    handle_unknown_opcodes: bool = False,
    comment: bool = False,
    nested_indent: bool = False,
) -> str:
    """The text that spirv-dis gives, with a line end after each instruction.

    `friendly_names` shows ids as ``%float`` or ``%main`` instead of numbers, `indent` lines up the opcodes, `header`
    starts with the header as comments, `offsets` ends each line with its byte offset, and `color` adds terminal
    escapes. `comment` adds headings and shows each id's decorations beside it, and `nested_indent` indents blocks as
    they nest. An instruction that the grammar does not explain is an `UnsupportedError`, unless
    `handle_unknown_opcodes` has it written as ``OpUnknown``.

    Bytes of a string that are not UTF-8 come as lone surrogates, which `assemble` turns back.
    """
    if not isinstance(module, Module):
        raise TypeError(f"disassemble() takes a Module, not {type(module).__name__}; load() and loads() make one")
    return module_text(
        module, friendly_names, indent, header, offsets, color, handle_unknown_opcodes, comment, nested_indent
    )


def assemble(
    text: str | bytes | bytearray | memoryview, version: tuple[int, int] | None = None, preserve_ids: bool = False
) -> Module:
    """The module that spirv-as makes of a text, or of its UTF-8 bytes. It is not validated.

    With no `version`, a leading comment such as ``; Version: 1.3`` decides, and without that the newest is taken.
    Ids are numbered in order of appearance, but with `preserve_ids` those written as numbers keep them.
    Whatever is wrong with the text is an `AssemblyError`, which has its line and column.
    """
    source = _plain_source(text)
    word = 0 if version is None else version_word(version)
    try:
        return loads(assemble_words(source, word, preserve_ids))
    except ParseError as error:
        blame = error.offset, f"these words make no module: {error.message}"
    return loads(assemble_words(source, word, preserve_ids, *blame))


def _plain_source(text: str | bytes | bytearray | memoryview) -> bytes:
    """The text as bytes with LF line ends, and without a byte-order mark or a zero."""
    source = _encoded(text) if isinstance(text, str) else _checked(text)
    if len(source) >= SIZE_LIMIT:
        raise LimitError(f"the text takes {len(source):,} bytes, but it must be smaller than 1 GiB")
    if 0 in source:
        raise _encoding_error(source, source.index(0))
    if _CARRIAGE_RETURN in source:
        import re

        # A string may span lines. Only where the file's own lines end in CR is a CR within one not its content.
        if re.match(_FIRST_LINE_ENDS_IN_CR, source):
            return source.replace(b"\r\n", b"\n") if b"\r\n" in source else source.replace(b"\r", b"\n")
    return source


def _encoded(text: str) -> bytes:
    try:
        return text.encode("utf-8", "surrogateescape").removeprefix(_BYTE_ORDER_MARK)
    except UnicodeEncodeError as error:
        before = text[: error.start].encode("utf-8", "surrogateescape")
        raise _error_at(before, len(before), f"UTF-8 has no encoding for {text[error.start]!a}") from None


def _checked(data: bytes | bytearray | memoryview) -> bytes:
    if not isinstance(data, (bytes, bytearray, memoryview)):
        raise TypeError(f"assemble() takes the text itself, as str or bytes, not {type(data).__name__}")
    source = bytes(data).removeprefix(_BYTE_ORDER_MARK)
    try:
        if not source.isascii():
            source.decode()
    except UnicodeDecodeError as error:
        raise _encoding_error(source, error.start) from None
    return source


def _encoding_error(source: bytes, position: int) -> AssemblyError:
    if source.startswith(_MAGIC_NUMBERS):
        return AssemblyError("this is a SPIR-V binary, not assembly text; `spvfast dis` shows it as text")
    message = f"the text's encoding must be UTF-8, but the byte {source[position]:#04x} suggests "
    if 0 in source:
        message += "UTF-16 or UTF-32"
    else:
        message += "one such as Latin-1; `spvfast as --keep-bytes` takes the bytes as they are"
    return _error_at(source, position, message)


def _error_at(source: bytes, position: int, message: str) -> AssemblyError:
    from ._support.assembly_errors import error_at

    return error_at(source, position, message)
