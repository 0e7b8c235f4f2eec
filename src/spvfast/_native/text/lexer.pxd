# Split assembly into tokens: words, quoted strings, and each of "=(,)" alone.
#
# The text holds no zero byte, and LEXER_PADDING of them follow it, since it is read in whole chunks.

from libc.string cimport strcspn


# Each function counts bytes of one class, and may stop early. SSE2 is part of every x86-64 CPU.
cdef extern from * nogil:
    """
    #include <stddef.h>
    #if defined(__SSE2__) && defined(__GNUC__)
    #include <emmintrin.h>
    #define SPVFAST_BYTES(text) _mm_loadu_si128((const __m128i*)(text))
    #define SPVFAST_RUN(bits) ((unsigned)__builtin_ctzll(~(unsigned long long)(bits)))
    static inline unsigned spvfast_word_bits(const char* text) {
        __m128i flipped = _mm_xor_si128(SPVFAST_BYTES(text), _mm_set1_epi8(0x0F));
        return _mm_movemask_epi8(_mm_cmpgt_epi8(flipped, _mm_set1_epi8(0x35)));
    }
    static inline size_t spvfast_word_run(const char* text) {
        return SPVFAST_RUN(spvfast_word_bits(text) | spvfast_word_bits(text + 16) << 16);
    }
    static inline size_t spvfast_space_run(const char* text) {
        return SPVFAST_RUN(_mm_movemask_epi8(_mm_cmpeq_epi8(SPVFAST_BYTES(text), _mm_set1_epi8(' '))));
    }
    #else
    static CYTHON_INLINE size_t spvfast_word_run(const char* text) {
        size_t count = 0;
        while ((signed char)(text[count] ^ 0x0F) > 0x35) count++;
        return count;
    }
    static CYTHON_INLINE size_t spvfast_space_run(const char* text) {
        size_t count = 0;
        while (text[count] == ' ') count++;
        return count;
    }
    #endif
    """
    # Digits, and ASCII from "@" up. Flipping the low four bits puts ":;<=>?" below the digits.
    size_t _word_run "spvfast_word_run"(const char* text)
    size_t _space_run "spvfast_space_run"(const char* text)


cdef enum:
    LEXER_PADDING = 40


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


cdef inline const char* _word_end(const char* text) noexcept nogil:
    while True:
        text += _word_run(text)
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
    if text[0] == c" " and text[1] > c" " and text[1] != c";":
        return text + 1
    while <unsigned char>text[0] <= c" " or text[0] == c";":
        if text[0] == c"\n" or text[0] in (c" ", c"\t", c"\r"):
            text += 1 + _space_run(text + 1)
        elif text[0] == c";":
            text += strcspn(text, "\n")
        else:
            break
    return text
