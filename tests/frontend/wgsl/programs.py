"""Seeded WGSL as people write it: abstract numbers, few parentheses, compound assignments and side effects."""

import random

HEAD = """
@group(0) @binding(0) var<storage, read_write> out: array<i32, 16>;
const TABLE = array(3, -7, 11, 2);
var<private> calls = 1;
fn count(x: i32) -> i32 { calls = calls * 3 + x; return calls; }
fn mix_in(p: ptr<function, i32>, x: i32) -> bool { *p ^= x; return (*p & 1) == 0; }
"""


class _Program:
    def __init__(self, seed):
        self.random = random.Random(seed)

    def fill(self, depth, leaves, forms):
        form = self.random.choice(forms if depth > 0 else leaves)
        makers = {"I": self.integer, "B": self.truth, "V": self.vector, "S": self.block, "P": self.place}
        return "".join(
            makers[part[0]](depth - 1) + part[1:] if index else part for index, part in enumerate(form.split("$"))
        )

    def place(self, depth):
        return self.fill(depth, ["a", "b", "v.x", "v[1]", "out[3]"], ["a", "b", "v.y", "out[($I) & 7]"])

    def integer(self, depth):
        leaves = ["a", "b", "v.y", "out[1]", "calls", "(a + 0x1f)", "(2 * 3 - b)", "(b + 7 / 2)"]
        forms = ["$I + $I", "$I - $I * $I", "($I) / ($I)", "abs(($I) % 97)", "(($I) << (u32($I) & 7))", "(($I) >> 2)"]
        forms += ["(($I) ^ ($I))", "~($I)", "-($I)", "count($I)", "select($I, 5, $B)", "TABLE[($I) & 3]", "i32($B)"]
        forms += ["dot($V, $V)", "($V).x", "max($I, -3)", "i32(f32(($I) & 63) * 1.5)", "countOneBits($I)", "$P"]
        return self.fill(depth, leaves, forms)

    def vector(self, depth):
        forms = ["vec2($I, 4)", "($V + $V)", "($V * ($I))", "(2 - $V)", "($V).yx", "select($V, $V, ($V < $V))"]
        return self.fill(depth, ["v", "vec2(a)", "(v + vec2(1, 2))"], forms)

    def truth(self, depth):
        forms = ["($I < $I)", "($B && $B)", "($B || $B)", "!$B", "($B & $B)", "mix_in(&b, $I)", "any($V == $V)"]
        return self.fill(depth, ["(a > b)", "(calls != 1)", "((a & 1) == 0)"], forms)

    def block(self, depth):
        simple = ["$P = $I;", "$P += $I;", "$P *= $I;", "$P++;", "v -= $V;", "_ = $B;", "b |= $I;"]
        forms = ["if $B { $S } else if $B { $S } else { $S }", "{ let a0 = $I; var a = a0; $S out[9] += a; }"]
        # naga does not zero a variable without a value again in each round, so `z` has one.
        forms += ["for (var i = 0; i < 3; i++) { var z = 0; z += i; a += z; if $B { continue; } $S }"]
        forms += ["switch ($I) & 3 { case 0, 2 { $S } case 1, default { if $B { break; } $S } }"]
        forms += ["{ var n = 0u; loop { $S continuing { n++; break if n > 1 || $B; } } }"]
        compound = self.fill(depth, simple, forms) if depth > 0 else ""
        return f"{self.fill(2, simple, simple)}\n{compound}\n"


def program(seed):
    body = "".join(_Program(f"{seed}.{part}").block(2) for part in range(3))
    ending = "out[10] = a; out[11] = b; out[12] = v.x; out[13] = v.y; out[14] = calls;"
    start = "var a = out[0]; var b = out[2]; var v = vec2(out[4], out[5]);"
    return f"{HEAD}@compute @workgroup_size(1) fn main() {{\n{start}\n{body}{ending}\n}}"
