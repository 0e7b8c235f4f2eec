"""Random compute and fragment programs. Each invocation keeps a hash of the values that it looks at.

A program has one statement on each line. A line that ends in "// needed" keeps the result defined, and any other
statement can be deleted when a failing program is reduced.
"""

import random
from contextlib import contextmanager

from .expressions import Expressions, Function, Variable
from .types import BOOL, FLOAT, INT, UINT, Type, array, matrix, vector

SIDE, LANES, WORDS = 4, 16, 4
"""A fragment program covers SIDE by SIDE pixels. Each of the LANES invocations owns WORDS words of binding 0."""

_HEAD = f"""\
#version 460
#extension GL_EXT_control_flow_attributes : require
#extension GL_EXT_demote_to_helper_invocation : enable
#extension GL_KHR_shader_subgroup_arithmetic : require
#extension GL_KHR_shader_subgroup_ballot : require
#extension GL_KHR_shader_subgroup_shuffle : require
layout(constant_id = 0) const uint SPEC_UINT = 5u;
layout(constant_id = 1) const bool SPEC_BOOL = false;
layout(constant_id = 2) const int SPEC_INT = -3;
uint spec_uint = SPEC_BOOL ? SPEC_UINT * 3u + uint(SPEC_INT) : SPEC_UINT;
ivec2 spec_ints = ivec2(SPEC_INT, SPEC_INT >> 1);
bool spec_bool = SPEC_BOOL;
layout(binding = 0) buffer Words {{ uint words[{LANES}][{WORDS}]; uint hashes[{LANES}]; uint total; }};
layout(binding = 2) uniform Given {{ uvec4 numbers[2]; ivec4 signs; }} given;
layout(binding = 3) uniform utexture2D picture;
layout(binding = 4) uniform sampler nearest;
uint lane;
uint hash;"""
# glslang and lavapipe both get some OpSpecConstantOps on composites wrong, so random expressions use copies of the
# specialization constants, and only these conditions use the constants themselves.
_SPECIALIZED = [
    "SPEC_BOOL",
    "!SPEC_BOOL",
    "SPEC_UINT % 2u == 0u",
    "SPEC_BOOL && SPEC_INT > 0",
    "SPEC_BOOL || hash > 99u",
]
_MATRICES = [matrix(columns, rows) for columns in (2, 3) for rows in (2, 3)]


class Generator(Expressions):
    def __init__(self, rng, stage):
        super().__init__(rng)
        self.stage, self.lines, self.indent, self.names = stage, [_HEAD], 0, 0
        self.function, self.exits = None, []  # `exits` has the jumps that are allowed here.

    def say(self, line):
        self.lines.append("    " * self.indent + line)

    def name(self, prefix):
        self.names += 1
        return f"{prefix}{self.names}"

    @contextmanager
    def block(self, head, tail="}", exits=()):
        self.say(f"{head} {{".lstrip())
        scope, outer = len(self.scope), self.exits
        self.indent, self.exits = self.indent + 1, [*outer, *exits]
        yield
        self.indent, self.exits, self.scope[scope:] = self.indent - 1, outer, []
        self.say(tail)

    def any_type(self):
        return self.rng.choice([UINT, UINT, INT, FLOAT, BOOL] if self.chance(0.4) else self.types)

    def declare_types(self):
        self.types += [vector(self.rng.choice(["uint", "int", "bool"]), self.rng.randint(2, 4)) for _ in range(2)]
        self.types += [vector("float", self.rng.randint(2, 3)), self.rng.choice(_MATRICES)]
        self.types.append(array(self.rng.choice([UINT, FLOAT, self.types[0]]), self.rng.randint(2, 4)))
        for _ in range(2):
            members = tuple(self.any_type() for _ in range(self.rng.randint(1, 3)))
            self.types.append(Type(self.name("S"), "struct", members))
            self.say(f"struct {self.types[-1]} {{ {' '.join(f'{ty} m{n};' for n, ty in enumerate(members))} }};")
        self.types.append(array(self.types[-2], 2))
        for ty in _MATRICES:
            columns = ", ".join(f"clamp(m[{column}], -16.0, 16.0)" for column in range(ty.size))
            self.say(f"{ty} clamped({ty} m) {{ return {ty}({columns}); }}")

    def declare_globals(self):
        # glslang cannot always convert the bools of a buffer.
        stored, table = [ty for ty in self.types if not ty.holds(BOOL)][-1], array(UINT, 4)
        self.say(f"struct Stored {{ {stored} m0; }};")
        self.say("layout(binding = 1) buffer State { Stored state[]; };")
        self.say(f"const {table} TABLE = {self.literal(table)};")
        read_only = {
            "spec_uint": UINT,
            "spec_ints": vector("int", 2),
            "spec_bool": BOOL,
            "TABLE": table,
            "given.numbers": array(vector("uint", 4), 2),
            "given.signs": vector("int", 4),
            "hash": UINT,
        }
        self.scope += [Variable(text, ty, is_writable=False) for text, ty in read_only.items()]
        self.scope += [Variable("state[lane].m0", stored), Variable("words[lane]", array(UINT, WORDS))]
        for _ in range(self.rng.randint(1, 3)):
            variable = Variable(self.name("g"), self.any_type())
            self.say(f"{variable.type} {variable.text} = {self.literal(variable.type)};")
            self.scope.append(variable)

    def declare_function(self):
        shared = self.any_type()
        qualifiers = self.rng.choices(["in", "const in", "out", "inout", "inout"], k=self.rng.randint(0, 3))
        parameters = [(qualifier, shared if self.chance(0.6) else self.any_type()) for qualifier in qualifiers]
        function = Function(self.name("f"), self.rng.choice([None, UINT, BOOL, self.any_type()]), parameters, 0)
        variables = [Variable(self.name("p"), ty, "const" not in qualifier) for qualifier, ty in parameters]
        listed = ", ".join(
            f"{qualifier} {it.type} {it.text}" for qualifier, it in zip(qualifiers, variables, strict=True)
        )
        self.function, self.weight = function, 0
        with self.block(f"{function.result or 'void'} {function.name}({listed})", exits=["return"]):
            for qualifier, variable in zip(qualifiers, variables, strict=True):
                if qualifier == "out":
                    self.say(f"{variable.text} = {self.value(variable.type, 0)}; // needed")
                self.scope.append(variable)
            self.statements(2, self.rng.randint(1, 3))
            if function.result:
                self.say(f"return {self.value(function.result, 2)}; // needed")
        function.weight, self.function = self.weight + 1, None
        self.functions.append(function)

    def statements(self, depth, count=None):
        simple = [self.declaration, self.assignment, self.assignment, self.update, self.look, self.invocation]
        nested = [self.branch, self.branch, self.loop, self.loop, self.switch] if depth else []
        for _ in range(count or self.rng.randint(1, 2)):
            self.weight += 1
            chosen = self.rng.choice([*simple, *nested, *[self.guarded_jump] * min(len(self.exits), 2)])
            chosen(depth - 1) if chosen in nested else chosen()

    def declaration(self):
        variable = Variable(self.name("v"), self.any_type())
        if self.chance(0.8):
            self.say(f"{variable.type} {variable.text} = {self.value(variable.type, 2)};")
        else:  # It is undefined on the way to its first store.
            condition, first, second = self.value(BOOL, 1), *(self.value(variable.type, 1) for _ in range(2))
            name = variable.text
            self.say(f"{variable.type} {name}; if ({condition}) {name} = {first}; else {name} = {second};")
        self.scope.append(variable)

    def assignment(self):
        ty = self.any_type()
        if target := self.place(ty, writable=True):
            self.say(f"{target} = {self.value(ty, self.rng.randint(0, 3))};")

    def update(self):
        ty = vector(self.rng.choice(["uint", "int"]), self.rng.choice([1, 1, 2, 3]))
        if self.chance(0.15):
            self.say(f"hash += atomicAdd(words[lane][{self.index(WORDS)}], {self.value(UINT, 1)});")
        elif target := self.place(ty, writable=True):
            self.say(
                f"{target}++;" if self.chance(0.2) else f"{target} {self.rng.choice('+-*^|')}= {self.value(ty, 1)};"
            )

    def invocation(self):
        result = self.rng.choice(self.functions).result if self.functions else None
        if call := self.call(result):
            target = result and self.place(result, writable=True)
            self.say(f"{target} = {call};" if target else f"{call};")

    def look(self, variable=None):
        """Mix some scalars of a variable into the hash. Leaving the others out leaves dead components."""
        variable = variable or self.rng.choice(self.scope[-5:])
        scalars = list(_scalars(variable.text, variable.type))
        for text in self.rng.sample(scalars, min(len(scalars), 3)):
            self.say(f"hash = (hash ^ hash >> 13) * 2654435761u + uint(int({text}));")

    def jump(self):
        word = self.rng.choice(self.exits)
        has_value = word == "return" and self.function and self.function.result
        self.say(f"return {self.value(self.function.result, 1)};" if has_value else f"{word};")

    def guarded_jump(self):
        if self.stage == "frag" and self.chance(0.25):
            self.say(
                f"if (({self.value(UINT, 1)} + hash) % 13u == 0u) {self.rng.choice(['discard', 'discard', 'demote'])};"
            )
            return
        with self.block(f"if ({self.value(BOOL, 2)})"):
            self.statements(0, 1) if self.chance(0.3) else None
            self.jump()

    def body(self, depth):
        before = len(self.scope)
        self.statements(depth)
        for variable in self.scope[before:]:
            self.look(variable)
        if self.exits and self.chance(0.12):
            self.jump()

    def branch(self, depth):
        hint = self.rng.choice(["", "", "", "[[flatten]] ", "[[dont_flatten]] "])
        has_else = self.chance(0.5)
        condition = self.rng.choice(_SPECIALIZED) if self.chance(0.15) else self.value(BOOL, self.rng.randint(0, 2))
        with self.block(f"{hint}if ({condition})", "} else" if has_else else "}"):
            self.body(depth)
        if has_else:
            with self.block(""):
                self.body(depth)

    def loop(self, depth):
        counter, hint = self.name("i"), self.rng.choice(["", "[[unroll]] ", "[[unroll]] ", "[[dont_unroll]] "])
        count, step = self.rng.randint(0, 3), self.rng.randint(1, 2)
        comparison = self.rng.choice(["<", "<=", "!="])
        also = self.chance(0.3) and self.functions and self.call(self.rng.choice(self.functions).result)
        then = f", {also}" if also else ""
        forms = [
            (UINT, f"for (uint @ = 0u; @ {comparison} {count}u; @++{then})", "}"),
            (INT, f"for (int @ = -1; @ {comparison} {count * step - 1}; @ += {step})", "}"),
            (INT, f"for (int @ = {count}; @ {self.rng.choice(['>', '>='])} 0; @ -= {step})", "}"),
            (UINT, f"for (uint @ = 0u; @ < ({self.value(UINT, 0)} & 3u); @++{then})", "}"),
            (UINT, f"while (@++ < {count}u && {self.value(BOOL, 1)})", "}"),
            (UINT, "do", f"}} while (++@ < {count}u);"),
            (UINT, "do", "} while (false);"),
            (UINT, "for (;;)", "}"),
        ]
        ty, head, tail = self.rng.choice(forms)
        if " @ = " not in head:
            self.say(f"uint {counter} = 0u;")
        with self.block(hint + head.replace("@", counter), tail.replace("@", counter), ["break", "continue"]):
            if head == "for (;;)":
                self.say(f"if ({counter}++ > {count}u) break; // needed")
            self.scope.append(Variable(counter, ty, is_writable=False))
            self.body(depth)

    def switch(self, depth):
        labels = [f"case {number}u:" for number in self.rng.sample(range(4), self.rng.randint(0, 3))]
        if not labels or self.chance(0.7):
            labels.insert(self.rng.randint(0, len(labels)), "default:")
        with self.block(f"switch ({self.value(UINT, 1)} & 3u)", exits=["break"]):
            for label in labels:
                if label != labels[-1] and self.chance(0.15):
                    self.say(label)
                    continue
                with self.block(label):
                    self.body(max(depth - 1, 0) if len(labels) > 2 else depth)
                    if self.chance(0.6) or label == labels[-1]:  # GLSL does not let the last case be empty.
                        self.say("break;")

    def exchange(self):
        """Pass values between invocations through shared memory. The same place is read again after it has changed."""
        other, kept = f"tile[(lane + {self.rng.randrange(LANES)}u) % {LANES}u]", Variable(self.name("v"), UINT)
        self.say(f"uint {kept.text} = 0u;")
        with self.block(self.rng.choice(["", "for (int turn = 0; turn < 2; turn++)", "if (given.signs.x != 0)"])):
            for _ in range(self.rng.randint(1, 2)):
                self.say(f"tile[lane] = {self.value(UINT, 2)} + hash + {kept.text};")
                self.say(f"{self.rng.choice(['barrier', 'meet'])}(); {kept.text} += {other}; barrier();")
        self.scope.append(kept)

    def vote(self):
        """The same subgroup operation among all invocations, and then among some."""
        operand, kept = self.name("v"), Variable(self.name("v"), UINT)
        forms = ["subgroupAdd({})", "subgroupExclusiveAdd({})", "subgroupXor({})", "subgroupBallot({} % 3u == 1u).x"]
        operation = self.rng.choice([*forms, "subgroupBroadcastFirst({})"]).format(operand)
        self.say(f"uint {operand} = {self.value(UINT, 1)} + hash;")
        self.say(f"uint {kept.text} = {operation} + subgroupShuffleXor({operand}, 1u);")
        self.say(f"if (({operand} & 16u) == 0u) {kept.text} ^= 3u * {operation};")
        self.scope.append(kept)

    def declare_main(self, size):
        is_compute, self.weight = self.stage == "comp", 0
        if is_compute:
            self.say(f"layout(local_size_x = {LANES}) in;\nshared uint tile[{LANES}];\nvoid meet() {{ barrier(); }}")
        else:
            self.say("layout(location = 0) out uvec4 color;")
        with self.block("void main()"):
            pixel = f"uint(gl_FragCoord.y) * {SIDE}u + uint(gl_FragCoord.x)"
            self.say(f"lane = {'gl_LocalInvocationIndex' if is_compute else pixel}; // needed")
            self.say("hash = lane * 2654435761u >> 7; // needed")
            if is_compute:
                self.say("tile[lane] = lane; barrier(); // needed")
            else:
                self.say("color = uvec4(1, 2, 3, dFdxFine(float(lane * lane))); // needed")
                # Not the whole vector, because lavapipe crashes on a dynamic index into an output.
                self.scope += [Variable("color.y", UINT), Variable("color.z", UINT)]
            first = len(self.scope)
            for _ in range(size):
                self.declaration()
                self.invocation()
                self.statements(2)
                if is_compute and self.chance(0.5):
                    self.rng.choice([self.exchange, self.vote])()
            for variable in self.scope[first - 4 :]:
                self.look(variable)
            self.say("hashes[lane] = hash;")
            self.exits = ["return"]  # No barrier follows.
            self.statements(2)
            self.say("atomicAdd(total, hash);" if is_compute else "color.x ^= hash;")


def _scalars(text, ty):
    for number, part in enumerate(ty.parts):
        yield from _scalars(f"{text}.m{number}" if ty.kind == "struct" else f"{text}[{number}]", part)
    if not ty.parts:
        yield text


def program(seed, stage="comp", size=2):
    """The source of a "comp" or "frag" shader. `size` is about how many groups of statements its main function has."""
    generator = Generator(random.Random(f"{stage} {seed}"), stage)
    generator.declare_types()
    generator.declare_globals()
    for _ in range(generator.rng.randint(1, size + 2)):
        generator.declare_function()
    generator.declare_main(size)
    return "\n".join(generator.lines) + "\n"
