# Split assembly into tokens: words, quoted strings, and each of "=(,)" alone.
#
# The text holds no zero byte, and LEXER_PADDING of them follow it, since it is read in whole chunks.

from libc.stdint cimport uint32_t, uint64_t
from libc.string cimport strcspn

from spvfast._native.name_map cimport eight_bytes


cdef enum:
    LEXER_PADDING = 32


cdef struct Token:
    const char* text    # At the end of the input: the first zero byte.
    size_t length       # 0 at the end of the input.
    const char* next    # Where the token after it starts.


cdef inline Token first_token(const char* text) noexcept nogil:
    return token_at(_skip_blanks(text))


cdef inline Token token_at(const char* text) noexcept nogil:
    cdef const char* end = text + (text[0] != 0)
    if text[0] == c"%" or (text[0] != c'"' and not _ends_word(text[0])):
        end = _word_end(end)
    elif text[0] == c'"':
        end = _string_end(text)
    return Token(text, end - text, _skip_blanks(end))


cdef inline bint is_opcode(Token token) noexcept nogil:
    return token.text[0] == c"O" and token.text[1] == c"p" and c"A" <= token.text[2] <= c"Z"


cdef inline bint is_result(Token token) noexcept nogil:
    return token.next[0] == c"=" and token.text[0] == c"%"


# Lines mean nothing: an instruction lasts until the next one, or the end of the input.
cdef inline bint ends_instruction(Token token) noexcept nogil:
    return is_result(token) or is_opcode(token) or token.length == 0


cdef inline bint _ends_word(char character) noexcept nogil:
    return character in (0, c"\t", c"\n", c"\r", c" ", c";", c"=", c"(", c",", c")")


# `flags` has the top bit of some bytes set, and no other.
cdef inline size_t _first_flagged_byte(uint64_t flags) noexcept nogil:
    return <size_t>(((flags & (0 - flags)) >> 7) * 0x0001020304050607ULL >> 56)


cdef inline const char* _word_end(const char* text) noexcept nogil:
    cdef uint64_t chunk, flags
    while True:
        # Flipping the low four bits puts ":;<=>?" below the digits. Then one comparison finds all that may end a word.
        chunk = eight_bytes(text) ^ 0x0F0F0F0F0F0F0F0FULL
        flags = (chunk - 0x3636363636363636ULL) & ~chunk & 0x8080808080808080ULL
        if flags == 0:
            text += 8
            continue
        text += _first_flagged_byte(flags)
        if text[0] == c" " or text[0] == c"\n" or _ends_word(text[0]):
            return text
        text += 1


# A backslash quotes the next character. Like spirv-as, this reads on until a word would end outside the quotes.
cdef inline const char* _string_end(const char* text) noexcept nogil:
    cdef bint quoted = False
    while text[0] != 0 and (quoted or not _ends_word(text[0])):
        quoted ^= text[0] == c'"'
        text += 2 if text[0] == c"\\" and text[1] != 0 else 1
        if quoted:
            text += strcspn(text, '"\\')
    return text


cdef inline const char* _skip_blanks(const char* text) noexcept nogil:
    cdef uint64_t others
    text += text[0] == c" "
    while <unsigned char>text[0] <= c" " or text[0] == c";":
        if text[0] == c";":
            text += strcspn(text, "\n")
        elif text[0] in (c"\n", c" ", c"\t", c"\r"):
            others = eight_bytes(text + 1) ^ 0x2020202020202020ULL  # Indentation goes eight spaces at a time.
            others = (others | ((others & 0x7F7F7F7F7F7F7F7FULL) + 0x7F7F7F7F7F7F7F7FULL)) & 0x8080808080808080ULL
            text += 1 + (_first_flagged_byte(others) if others else 8)
        else:
            break
    return text
