"""Names, strings and headers that are valid in both C and C++, whatever text they are made of."""

import re
from hashlib import sha256

_KEYWORDS = """
    alignas alignof and and_eq asm auto bitand bitor bool break case catch char class co_await co_return co_yield compl
    concept const const_cast consteval constexpr constinit continue contract_assert decltype default delete do double
    dynamic_cast else enum explicit export extern false float for friend goto if inline int long mutable namespace new
    noexcept not not_eq nullptr operator or or_eq private protected public register reinterpret_cast requires restrict
    return short signed sizeof static static_assert static_cast struct switch template this thread_local throw true try
    typedef typeid typename typeof typeof_unqual union unsigned using virtual void volatile while xor xor_eq
"""
# Compilers, the standard headers and windows.h define these as macros.
_MACROS = """
    NULL offsetof errno stdin stdout stderr EOF NAN INFINITY complex imaginary noreturn linux unix i386 WIN32
    near far small interface TRUE FALSE
"""
_RESERVED = frozenset((_KEYWORDS + _MACROS).split())
_STANDARD_NAME = re.compile(
    r"(u?int\w*|char\d+|wchar|size|ptrdiff|max_align|nullptr)_t"
    r"|(U?INT(\d+|PTR|MAX|_LEAST\d+|_FAST\d+)?|PTRDIFF|SIG_ATOMIC|SIZE|WCHAR|WINT)_(MIN|MAX|WIDTH|C)"
    r"|SPVFAST_ASSERT"
)


def is_identifier(name: str) -> bool:
    """Whether a program may declare this name."""
    is_well_formed = re.fullmatch("(?!_[A-Z]|.*__)[A-Za-z_][A-Za-z0-9_]*", name)
    return bool(is_well_formed) and name not in _RESERVED and not _STANDARD_NAME.fullmatch(name)


def words_of(text: str) -> str:
    """The letters and digits of a text, with an underscore for each gap. Those outside ASCII become numbers."""
    spelled = re.sub(r"[^\W\x00-\x7f]|[\udc80-\udcff]", lambda letter: f"u{ord(letter[0]):04x}", text)
    return "_".join(re.findall("[A-Za-z0-9]+", spelled))


def string_literal(text: str) -> str:
    """It is also safe inside a comment."""
    data = text.encode(errors="surrogateescape")
    return '"' + re.sub(rb"[^\w .,:;<>()\[\]+=-]", lambda byte: b"\\%03o" % byte[0][0], data).decode() + '"'


def guarded(body: str) -> str:
    """A header with an include guard.

    The guard comes from the contents. If two headers give one name to different things, the compiler then says so, and
    does not skip the second.
    """
    guard = f"SPVFAST_{sha256(body.encode()).hexdigest()[:24].upper()}_H"
    return f"#ifndef {guard}\n#define {guard}\n\n{body}\n#endif\n"


class Names:
    """The identifiers of one scope. Each is handed out once, and a name that is taken gets a number.

    The members of a struct have a scope with the file's as its `outer`. Macros respect no scope, so a name that either
    has handed out is taken in the other too.
    """

    def __init__(self, outer: "Names | None" = None) -> None:
        self._outer = outer
        self._own: set[str] = set()
        self._inner: set[str] = set()
        self._last_numbers: dict[tuple[str, ...], int] = {}

    def __contains__(self, name: str) -> bool:
        return name in self._own or name in self._inner or (self._outer is not None and name in self._outer._own)

    def claim(self, stem: str, *endings: str) -> str:
        """Take `stem`, or a numbered form of it, with each of the endings. Return the form that was free."""
        key, candidate = (stem, *endings), stem
        while not self._are_free(names := [candidate + ending for ending in endings or [""]]):
            number = self._last_numbers[key] = self._last_numbers.get(key, 1) + 1
            candidate = f"{words_of(stem) if stem[:1].isalpha() else words_of(f'n {stem}')}_{number}"
        self._own.update(names)
        if self._outer is not None:
            self._outer._inner.update(names)
        return candidate

    def _are_free(self, names: list[str]) -> bool:
        return all(is_identifier(name) and name not in self for name in names)
