"""The WGSL files of other projects that naga accepts, and seeded mutants of them."""

import random
import re
from functools import cache

from tests.support import suite

_TOKEN = re.compile(r"//.*|\d[\w.]*|\w+|->|&&|\|\||\+\+|--|[-+*/%&|^<>=!]=?|\S")
_FAMILIES = [
    family.split()
    for family in (
        "+ - * / % & | ^ << >> < <= == != && || ! ~ = += <<= ++",
        "f32 i32 u32 bool vec2 vec3 vec4 vec3f vec4u mat2x2 mat4x4 array atomic ptr sampler",
        "0 1 2 7 32 0u 1u 3i 0.0 1.0 2f 1e38 0xffffffff 4294967296 true false",
        "var let const override",
        "function private workgroup uniform storage read write read_write",
        "break continue return discard loop if else while",
        "x y z w xy xyz rgba xg",
        "abs min clamp dot cross length normalize select mix pow sqrt countOneBits transpose all bitcast",
        "location builtin group binding vertex fragment compute position vertex_index flat",
    )
]


@cache
def texts():
    folder = suite.folder() / "wgsl"
    return {path.relative_to(folder).as_posix(): path.read_text("utf-8") for path in sorted(folder.rglob("*.wgsl"))}


def mutant(seed):
    """One of the files with a token or a line dropped, doubled, moved or replaced."""
    chance = random.Random(seed)
    text = chance.choice([text for text in texts().values() if 50 < len(text) < 12_000])
    tokens = [found for found in _TOKEN.finditer(text) if not found[0].startswith("//")]
    if not tokens:
        return text
    target, other = chance.choice(tokens), chance.choice(tokens)
    kind = chance.choice(["drop", "double", "any", "name", "name", "kin", "kin", "kin", "line", "lines"])
    if kind.startswith("line"):
        lines = text.splitlines(keepends=True)
        line = lines.pop(text.count("\n", 0, target.start()))
        if kind == "lines":
            lines.insert(text.count("\n", 0, other.start()), line)
        return "".join(lines)
    new = {"drop": "", "double": f"{target[0]} {target[0]}"}.get(kind, other[0])
    if kind == "name":
        names = [token for token in tokens if token[0].isidentifier()]
        target, new = chance.choice(names), chance.choice(names)[0]
    elif kind == "kin":
        kin = [(token, family) for token in tokens for family in _FAMILIES if token[0] in family]
        target, family = chance.choice(kin or [(target, _FAMILIES[0])])
        new = chance.choice(family)
    return f"{text[: target.start()]} {new} {text[target.end() :]}"
