"""Put into words what the assembler refuses."""

from difflib import get_close_matches

from .._native.text.spelling import names_of
from ..errors import AssemblyError

_LONGEST_SHOWN = 100
_KIND_WORDS = {
    "LiteralInteger": "an integer",
    "LiteralFloat": "a float",
    "LiteralString": "a string",
    "LiteralContextDependentNumber": "a number",
    "LiteralCaseValue": "a case value",
    "LiteralExtInstInteger": "an extended instruction",
    "LiteralSpecConstantOpInteger": "an opcode without its 'Op'",
}


def error_at(source: bytes, position: int, message: str) -> AssemblyError:
    """An error at this byte of the text. Columns count characters."""
    line_start = source.rfind(b"\n", 0, position) + 1
    column = len(source[line_start:position].decode(errors="surrogateescape")) + 1
    return AssemblyError(message, source.count(b"\n", 0, position) + 1, column)


def token_error(
    source: bytes,
    position: int,
    length: int,
    template: str,
    opcode: str | None,
    kind: tuple[int, str],
    number: tuple[int, bool, int] | None,
) -> AssemblyError:
    """An error about one token.

    The template may ask for the {token}, the {opcode} that was read last, the {kind} of operand or the {number} (its
    width, signedness and fraction bits) that was needed, the {nearest} name of that kind, and why the token is {stray}.
    """
    token = source[position : position + length].decode(errors="surrogateescape")
    shown = repr(token[:_LONGEST_SHOWN]) + "..." * (len(token) > _LONGEST_SHOWN) if token else "the end of the text"
    line_start = source.rfind(b"\n", 0, position) + 1
    is_surplus = bool(opcode and source[line_start:position].strip())
    message = template.format(
        token=shown,
        opcode=opcode or "this instruction",
        kind=_kind_words(kind[1]),
        number=number and _number_words(*number),
        nearest="" if is_surplus and "{stray}" in template else _nearest(token[:_LONGEST_SHOWN], *kind),
        stray=f"{opcode} takes no more operands, but found {shown}"
        if is_surplus
        else f"an instruction starts with an opcode or with '%name =', but found {shown}",
    )
    return error_at(source, position, message)


def _kind_words(name: str) -> str:
    if name.startswith("Id"):
        return "an id"
    return _KIND_WORDS.get(name, f"a name from {name}")


def _number_words(width: int, is_signed: bool, fraction_bits: int) -> str:
    if fraction_bits:
        return f"a float of {width} bits (such as 1.5, -2e3 or 0x1.8p+1)"
    lowest = -(1 << width - 1) if is_signed else 0
    return f"an integer from {lowest} to {lowest + (1 << width) - 1}"


def _nearest(token: str, kind: int, kind_name: str) -> str:
    if kind_name == "LiteralSpecConstantOpInteger":
        from ..enums import Op

        names = list(Op.__members__)
    else:
        names = names_of(kind)
    if names and token.isdecimal() and token not in names:
        return f"; a raw value is written !{token}"
    by_folded_case = {name.lower(): name for name in names}
    folded = token.lower()
    matches = [name for name in (folded, f"op{folded}", folded.removeprefix("op")) if name in by_folded_case]
    matches = matches or get_close_matches(folded, by_folded_case, n=1)
    return f"; did you mean {by_folded_case[matches[0]]}?" if matches and by_folded_case[matches[0]] != token else ""
