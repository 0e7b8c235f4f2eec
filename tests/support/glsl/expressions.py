"""Random expressions with defined results.

Every index is in range, every divisor is positive, and every shift is below 32. Every float that is kept is a whole
number of at most 16, and passes through at most two operations before it is clamped again. So float arithmetic is
exact in any order, fused or not, and a driver's own optimiser cannot change a result.
"""

from dataclasses import dataclass

from .types import BOOL, FLOAT, INT, UINT, Type, matrix, vector

_EDGES = [0, 0, 1, 1, 2, 3, 4, 7, 8, 31, 32, 255, 0xFFFF, 0x7FFFFFFF, 0x80000000, 0xFFFFFFFE, 0xFFFFFFFF]
# Each {} is an operand of the result's type. {0} twice gives the optimiser equal operands to find.
_INTEGER_FORMS = [
    *(f"({{}} {operator} {{}})" for operator in "++--**&|^^"),
    *(f"({{0}} {operator} {{0}})" for operator in "-&|^"),
    *("(~{})", "(-{})", "(~(~{}))", "(-(-{}))", "(({0} + {1}) - {1})", "(({0} * {1}) + ({0} * {2}))"),
    *("min({}, {})", "max({}, {})", "bitfieldReverse({})", "bitfieldExtract({}, 3, 9)", "bitfieldInsert({}, {}, 4, 8)"),
]
_FLOAT_FORMS = [
    *(f"({{}} {operator} {{}})" for operator in "++--**"),
    *("(-{})", "abs({})", "sign({})", "floor({} * 0.5)", "ceil({} / 4.0)", "({0} - {0})", "({} * 1.0)", "({} + 0.0)"),
    *("min({}, {})", "max({}, {})", "step({}, {})", "fma({}, {}, {})"),
]
_COMPARISONS = {
    "<": "lessThan",
    "<=": "lessThanEqual",
    ">": "greaterThan",
    ">=": "greaterThanEqual",
    "==": "equal",
    "!=": "notEqual",
}


@dataclass
class Variable:
    text: str
    type: Type
    is_writable: bool = True


@dataclass
class Function:
    name: str
    result: Type | None
    parameters: list
    """Pairs of a qualifier and a type."""
    weight: int
    """About how many statements it has once everything is inlined."""


class Expressions:
    def __init__(self, rng):
        self.rng, self.scope, self.functions, self.types, self.weight = rng, [], [], [], 0

    def chance(self, share):
        return self.rng.random() < share

    def literal(self, ty):
        if ty.parts:
            return f"{ty}({', '.join(self.literal(part) for part in ty.parts)})"
        if ty == BOOL:
            return self.rng.choice(["true", "false"])
        if ty == FLOAT:
            return f"({self.rng.choice([0, 1, -1, 2, self.rng.randint(-16, 16)])}.0)"
        bits = self.rng.choice(_EDGES) if self.chance(0.7) else self.rng.getrandbits(32)
        return f"{bits}u" if ty == UINT else f"int({bits}u)"

    def index(self, length):
        return str(self.rng.randrange(length)) if self.chance(0.7) else f"{self.value(UINT, 0)} % {length}u"

    def place(self, ty, writable=False):
        """A variable, or a part of one, of this type. None if there is none in scope."""
        swizzled = [vector(ty.kind, size) for size in range(ty.size, 5)] if ty.is_plain and ty.parts else []

        def leads_there(start):
            return any(start.holds(end) for end in (ty, *swizzled))

        found = [it for it in self.scope if (it.is_writable or not writable) and leads_there(it.type)]
        if not found:
            return None
        variable = self.rng.choice(found[-4:] if self.chance(0.5) else found)
        text, current = variable.text, variable.type
        while current != ty and current not in swizzled:
            number = self.rng.choice([number for number, part in enumerate(current.parts) if leads_there(part)])
            text += f".m{number}" if current.kind == "struct" else f"[{self.index(current.size)}]"
            current = current.parts[number]
        if current != ty or (swizzled and self.chance(0.3)):
            text += "." + "".join(self.rng.sample("xyzw"[: current.size], ty.size))
        return text

    def value(self, ty, depth):
        if depth <= 0:
            return (self.chance(0.8) and self.place(ty)) or self.literal(ty)
        roll = self.rng.random()
        if roll < 0.12 and (call := self.call(ty)):
            return call
        if roll < 0.2:
            return self.value(ty, 0)
        if roll < 0.3 and ty.kind != "array":  # For arrays, glslang writes an OpSelect that needs SPIR-V 1.4.
            return f"({self.value(BOOL, depth - 1)} ? {self.value(ty, depth - 1)} : {self.value(ty, depth - 1)})"
        if ty.parts and (roll < 0.5 or ty.kind in ("array", "struct")):
            return f"{ty}({', '.join(self.value(part, min(depth - 1, 3 // ty.size)) for part in ty.parts)})"
        if ty.is_plain and roll < 0.6:
            return self.moved(ty, depth - 1)
        return getattr(self, f"computed_{ty.kind}")(ty, depth - 1)

    def call(self, result):
        """A call of a function with this result. Out-parameters are often given the same variable twice."""
        fitting = [it for it in self.functions if it.result == result and self.weight + it.weight < 70]
        if not fitting:
            return None
        function, arguments, written = self.rng.choice(fitting), [], {}
        for qualifier, ty in function.parameters:
            if ty in written and self.chance(0.6):
                arguments.append(written[ty])
            elif "out" in qualifier:
                arguments.append(written.setdefault(ty, self.place(ty, writable=True)))
            else:
                arguments.append(self.value(ty, 0))
        if None in arguments:
            return None
        self.weight += function.weight
        return f"{function.name}({', '.join(arguments)})"

    def moved(self, ty, depth):
        """A swizzle, a selection by component or a conversion."""
        roll = self.rng.random()
        if roll < 0.35:
            source = vector(ty.kind, self.rng.randint(2, 4))
            picks = "".join(self.rng.choices("xyzw"[: source.size], k=ty.size))
            is_indexed = ty.size == 1 and self.chance(0.3)
            return self.value(source, depth) + (f"[{self.index(source.size)}]" if is_indexed else f".{picks}")
        if roll < 0.55:
            condition = self.value(vector("bool", ty.size), depth)
            return f"mix({self.value(ty, depth)}, {self.value(ty, 0)}, {condition})"
        source = vector(
            self.rng.choice([kind for kind in ("uint", "int", "float", "bool") if kind != ty.kind]), ty.size
        )
        operand = self.value(source, depth)
        if ty.kind == "float" and source.kind != "bool":
            operand = f"{operand} & {source}(15)"
        elif ty.kind == "uint" and source.kind == "float":
            operand = f"abs({operand})"
        return f"{ty}({operand})"

    def filled(self, forms, operand):
        form = self.rng.choice(forms)
        return form.format(*(operand() for _ in range(max(form.count("{}"), sum(n in form for n in "012")))))

    def computed_uint(self, ty, depth):
        roll, first = self.rng.random(), lambda: self.value(ty, self.rng.randint(0, depth))
        if roll < 0.12:
            return f"({first()} {self.rng.choice(['<<', '>>'])} ({self.value(ty, 0)} & {ty}(31)))"
        if roll < 0.24:
            operator, positive = self.rng.choice("/%"), f"(({self.value(ty, 0)} & {ty}(62)) + {ty}(1))"
            divisor = positive if self.chance(0.5) else f"{ty}({self.rng.choice([1, 2, 3, 8, 10])})"
            dividend = f"({first()} & {ty}(0x7FFFFFFF))" if operator == "%" and ty.kind == "int" else first()
            return f"({dividend} {operator} {divisor})"
        if roll < 0.3:
            return f"{ty}({self.rng.choice(['bitCount', 'findLSB', 'findMSB'])}({first()}))"
        if roll < 0.34 and ty == UINT:
            return f"textureLod(usampler2D(picture, nearest), {self.value(vector('float', 2), 0)} / 4.0 + 0.125, 0.0).y"
        return self.filled(_INTEGER_FORMS, first)

    computed_int = computed_uint

    def computed_float(self, ty, depth):
        return f"clamp({self.unclamped(ty, min(depth + 1, 2))}, -16.0, 16.0)"

    def unclamped(self, ty, depth):
        if depth == 0:
            return self.value(ty, int(self.chance(0.15)))
        if self.chance(0.75):
            return self.filled(_FLOAT_FORMS, lambda: self.unclamped(ty, self.rng.randrange(depth)))
        other = vector("float", self.rng.randint(2, 3))
        if ty == FLOAT:
            return f"dot({self.unclamped(other, depth - 1)}, {self.value(other, 0)})"
        if self.chance(0.5):
            return f"({self.value(matrix(other.size, ty.size), 0)} * {self.unclamped(other, depth - 1)})"
        return f"({self.unclamped(other, depth - 1)} * {self.value(matrix(ty.size, other.size), 0)})"

    def computed_matrix(self, ty, depth):
        columns, rows = ty.size, ty.parts[0].size
        forms = [
            lambda: f"transpose({self.value(matrix(rows, columns), depth)})",
            lambda: f"{self.value(ty, depth)} * {self.value(matrix(columns, columns), 0)}",
            lambda: f"{self.value(ty, depth)} * {self.value(FLOAT, 0)} - {self.value(ty, 0)}",
            lambda: f"outerProduct({self.value(ty.parts[0], depth)}, {self.value(vector('float', columns), 0)})",
        ]
        return f"clamped({self.rng.choice(forms)()})"

    def computed_bool(self, ty, depth):
        roll = self.rng.random()
        if roll < 0.3 and ty == BOOL:
            forms = ["({} && {})", "({} || {})", "({} ^^ {})", "(!{})", "({} == {})", "({0} && !{0})"]
            return self.filled(forms, lambda: self.value(BOOL, max(depth, 1) - int(self.chance(0.4))))
        if roll < 0.4 and ty == BOOL:
            return f"{self.rng.choice(['any', 'all'])}({self.value(vector('bool', self.rng.randint(2, 4)), depth)})"
        if roll < 0.55 and ty == BOOL:
            return f"(({self.value(UINT, depth)} + hash & {1 << self.rng.randrange(12)}u) == 0u)"
        compared = vector(self.rng.choice([UINT, INT, FLOAT]).kind, ty.size)
        left, right = self.value(compared, depth), self.value(compared, 0)
        operator, name = self.rng.choice(list(_COMPARISONS.items()))
        return f"({left} {operator} {right})" if ty == BOOL else f"{name}({left}, {right})"
