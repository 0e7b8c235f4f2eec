"""Random expressions. Each is made twice: by builder calls, and as a function of one invocation's model state."""

import operator
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from spvfast import ir

from . import data


@dataclass
class Term:
    value: ir.Value
    run: Callable

    @property
    def ty(self):
        return self.value.ty


@dataclass
class Spot:
    """A place, or a value that is indexed like one. `find` gives (container, key), or None if it is out of range."""

    value: ir.Value
    find: Callable
    kind: str = "index"
    space: ir.AddressSpace | None = None
    writable: bool = False
    length: int | None = None  # Of a runtime-sized array.

    def read(self, state):
        found = self.find(state)
        return data.zero(self.value.ty) if found is None else data.copy(found[0][found[1]])


def apply(value, function, *terms):
    """The term for `value`, which the model computes as `function` of `terms`."""
    runs = [term.run for term in terms]
    if not isinstance(value.ty, data.NUMERIC):
        return Term(value, lambda state: function(*(run(state) for run in runs)))
    dtype = data.dtype(value.ty)
    return Term(value, lambda state: np.asarray(function(*(run(state) for run in runs))).astype(dtype))


def both(function, *terms):
    """An operator that the builder and numpy spell alike."""
    return apply(function(*(term.value for term in terms)), function, *terms)


def _divisor(a, b):
    return np.where((b == 0) | ((a == np.iinfo(a.dtype).min) & (b == -1)), a.dtype.type(1), b)


def _remainder(a, b):
    return np.fmod(a, _divisor(a, b))


def _quotient(a, b):
    return (a - _remainder(a, b)) // _divisor(a, b)


def _bits(function):
    """Apply a function of a string of 32 bits to each component."""
    return lambda x: np.vectorize(lambda n: function(f"{n:032b}"), otypes=[np.int64])(x.astype(np.uint32))


_BIT_FUNCTIONS = {
    "count_one_bits": _bits(lambda bits: bits.count("1")),
    "reverse_bits": _bits(lambda bits: int(bits[::-1], 2)),
    "count_leading_zeros": _bits(lambda bits: 32 - len(bits.lstrip("0"))),
    "count_trailing_zeros": _bits(lambda bits: 32 - len(bits.rstrip("0"))),
    "first_trailing_bit": _bits(lambda bits: bits[::-1].find("1")),
}
_FLOAT_FUNCTIONS = {"floor": np.floor, "ceil": np.ceil, "round": np.rint, "trunc": np.trunc, "sign": np.sign}
_COMPARISONS = [operator.eq, operator.ne, operator.lt, operator.le, operator.gt, operator.ge]


class Expressions:
    """Needs `b`, `rng`, `types`, `policies`, the `spots` in scope, and `sources`: makers of u32 terms."""

    def literal(self, ty):
        value = data.random_value(self.rng, ty)
        return Term(self.b.literal(value, ty), lambda state: data.copy(value))

    def term(self, ty, depth=2):
        if not isinstance(ty, ir.Scalar | ir.Vector):
            return self._composite(ty, depth)
        if depth == 0:
            return self.literal(ty) if self.rng.random() < 0.3 else self._leaf(ty)
        own = self._bool if ty.scalar is ir.bool_ else self._integer if ty.scalar.is_integer else self._float
        return self.rng.choice([own, own, own, self._select, self._converted, self._composite, self._read])(
            ty, depth - 1
        )

    def index(self, length, kind):
        """An index, and the function that applies the policy to it. Only a checked one can be out of range."""
        policy = self.policies.get(kind, "Restrict")
        noise = both(operator.xor, self._leaf(ir.u32, dynamic=False), self.lane())
        span = length if policy == "Unchecked" else length + 2
        index = both(lambda x: x % span, noise)
        if self.rng.random() < 0.3:
            index = both(lambda x: x - int(span > length), self.convert(index, ir.i32))

        def resolve(state):
            number = int(index.run(state))
            return number if 0 <= number < length else length - 1 if policy == "Restrict" else None

        return index.value, resolve

    def descend(self, spot, *, dynamic=True):
        """A random part of `spot`."""
        ty = spot.value.ty
        length = spot.length or len(data.parts(ty))
        if isinstance(ty, ir.Struct) or not dynamic or self.rng.random() < 0.3:
            number = self.rng.randrange(length)
            index, resolve = number, lambda state: number
        else:
            index, resolve = self.index(length, "binding_array" if isinstance(ty, ir.BindingArray) else spot.kind)

        def find(state):
            found, key = spot.find(state), resolve(state)
            return None if found is None or key is None else (found[0][found[1]], key)

        return replace(spot, value=spot.value[index], find=find, length=None)

    def load(self, spot):
        return Term(spot.value.load() if spot.space else spot.value, spot.read)

    def some_spot(self, spots, *, until=(ir.Scalar,), dynamic=True, stop=0.25):
        spot = self.rng.choice(spots)
        while not isinstance(spot.value.ty, until) and (not spot.value.ty.is_constructible or self.rng.random() > stop):
            spot = self.descend(spot, dynamic=dynamic)
        return spot

    def _leaf(self, ty, *, dynamic=False):
        if isinstance(ty, ir.Vector):
            same = [spot for spot in self.spots if spot.value.ty is ty]
            return self.load(self.rng.choice(same)) if same else self._composite(ty, 0)
        return self.convert(self.load(self.some_spot(self.spots, dynamic=dynamic, stop=0)), ty)

    def _read(self, ty, depth):
        if isinstance(ty, ir.Scalar) and self.sources and self.rng.random() < 0.4:
            return self.convert(self.rng.choice(self.sources)(), ty)
        return self._leaf(ty, dynamic=True)

    def tame(self, term):
        """Bring floats back to halves from -4 to 4."""
        if isinstance(term.ty, ir.Matrix):
            columns = [self.tame(both(operator.itemgetter(i), term)) for i in range(term.ty.columns)]
            return self._make(term.ty, columns)
        value = self.b.trunc(self.b.clamp(term.value, -4.0, 4.0) * 2.0) * 0.5
        return apply(value, lambda x: np.trunc(np.clip(x, -4, 4) * 2) / 2, term)

    def convert(self, term, ty):
        source, target = term.ty.scalar, ty.scalar
        if source.is_integer and target.kind is ir.ScalarKind.Float:
            term = apply(term.value & 3, lambda x: x & x.dtype.type(3), term)
        negative = source.kind is ir.ScalarKind.Float and target.kind is ir.ScalarKind.Uint
        return apply(term.value.astype(ty), (lambda x: np.maximum(x, 0)) if negative else np.asarray, term)

    def _converted(self, ty, depth):
        source = self.term(ir.shaped(self.types.plain().scalar, ir.component_count(ty)), depth)
        if source.ty.scalar.is_integer and ty.scalar.is_integer and source.ty.byte_size == ty.byte_size:
            return apply(source.value.bitcast(ty), np.asarray, source)
        return self.convert(source, ty)

    def _select(self, ty, depth):
        condition = self.term(ir.shaped(ir.bool_, self.rng.choice([1, ir.component_count(ty)])), depth)
        terms = condition, self.term(ty, depth), self.term(ty, depth)
        return apply(self.b.select(*(term.value for term in terms)), np.where, *terms)

    def _make(self, ty, terms):
        return apply(self.b.make(ty, *(term.value for term in terms)), lambda *values: list(values), *terms)

    def _composite(self, ty, depth):
        """A value made from parts, or taken from a larger one."""
        same = [spot for spot in self.spots if spot.value.ty is ty]
        choice = self.rng.random()
        if same and choice < 0.4:
            return self.load(self.rng.choice(same))
        if depth and isinstance(ty, ir.Scalar | ir.Vector) and (choice < 0.7 or isinstance(ty, ir.Scalar)):
            source = self.term(ir.Vector(self.rng.randint(2, 4), ty.scalar), depth - 1)
            pattern = [self.rng.randrange(source.ty.size) for _ in range(ir.component_count(ty))]
            value = source.value["".join("xyzw"[i] for i in pattern)]
            return apply(value, lambda x: x[pattern].reshape(data.shape(ty)), source)
        if depth and isinstance(ty, ir.Matrix) and choice < 0.8:
            return self._matrix(ty)
        if isinstance(ty, ir.Scalar) or ty.byte_size > 64 or choice > 0.9:
            return self.literal(ty) if choice < 0.95 else Term(self.b.zero(ty), lambda state: data.zero(ty))
        return self._make(ty, [self.term(part, 0) for part in data.parts(ty)])

    def _matrix(self, ty):
        inner = self.rng.randint(2, 4)
        choice = self.rng.randrange(4)
        if choice == 0:
            source = self.term(ir.Matrix(ty.rows, ty.columns, ty.scalar), 0)
            return apply(self.b.transpose(source.value), np.transpose, source)
        if choice == 1:
            a, b = (
                self.term(ir.Matrix(inner, ty.rows, ty.scalar), 0),
                self.term(ir.Matrix(ty.columns, inner, ty.scalar), 0),
            )
            return self.tame(apply(a.value @ b.value, lambda x, y: y @ x, a, b))
        if choice == 2:
            return self.tame(both(operator.mul, self.term(ty, 0), self.term(ty.scalar, 0)))
        return self.tame(both(self.rng.choice([operator.add, operator.sub]), self.term(ty, 0), self.term(ty, 0)))

    def _bool(self, ty, depth):
        count, choice = ir.component_count(ty), self.rng.randrange(6)
        if choice == 0:
            return both(operator.invert, self.term(ty, depth))
        if choice == 1:
            function = self.rng.choice([operator.and_, operator.or_, operator.xor, operator.eq])
            return both(function, self.term(ty, depth), self.term(ty, depth))
        if choice == 2 and count == 1:
            name, source = self.rng.choice(["all", "any"]), self.term(ir.Vector(3, ir.bool_), depth)
            return self._call(name, getattr(np, name), source)
        compared = ir.shaped(self.rng.choice(self.types.scalars), count)
        return both(self.rng.choice(_COMPARISONS), self.term(compared, depth), self.term(compared, depth))

    def _call(self, name, function, *terms):
        return apply(getattr(self.b, name)(*(term.value for term in terms)), function, *terms)

    def _number(self, ty, depth):
        """What integers and floats have in common. Floats come out untamed."""
        a, choice = self.term(ty, depth), self.rng.randrange(8)
        if choice == 0:
            return self._call("abs", np.abs, a)
        if choice == 1 and ty.scalar.kind is not ir.ScalarKind.Uint:
            return both(operator.neg, a)
        if choice == 2 and isinstance(ty, ir.Scalar):
            vectors = [self.term(ir.Vector(3, ty), 0) for _ in range(2)]
            return self._call("dot", np.dot, *vectors)
        b = self.term(self.rng.choice([ty, ty, ty.scalar]), depth)
        if choice == 3:
            return self._call(*self.rng.choice([("min", np.minimum), ("max", np.maximum)]), a, b)
        return both(self.rng.choice([operator.add, operator.sub, operator.mul]), *self.rng.sample([a, b], 2))

    def _integer(self, ty, depth):
        choice = self.rng.randrange(9)
        if choice < 3:
            return self._number(ty, depth)
        a = self.term(ty, depth)
        if choice == 3:
            if ty.scalar.width == 4 and self.rng.random() < 0.7:
                return self._call(*self.rng.choice(list(_BIT_FUNCTIONS.items())), a)
            return both(operator.invert, a)
        if choice == 4:
            shift, count = self.rng.choice([operator.lshift, operator.rshift]), self.term(ir.u32, depth)
            width = 8 * ty.scalar.width
            return apply(shift(a.value, count.value), lambda x, n: shift(x, (n % width).astype(x.dtype)), a, count)
        b = self.term(ty, depth)
        if choice == 5:
            return self._call(
                "clamp", lambda x, low, high: np.minimum(np.maximum(x, low), high), a, b, self.term(ty, 0)
            )
        if choice == 6:
            return both(self.rng.choice([operator.and_, operator.or_, operator.xor]), a, b)
        return apply(a.value / b.value, _quotient, a, b) if choice == 7 else apply(a.value % b.value, _remainder, a, b)

    def _float(self, ty, depth):
        choice = self.rng.randrange(7)
        if choice == 0:
            return self._call(*self.rng.choice(list(_FLOAT_FUNCTIONS.items())), self.term(ty, depth))
        if choice == 1:
            return self._call("step", np.less_equal, self.term(ty, depth), self.term(ty, depth))
        if choice == 2:
            return self.tame(self._call("fma", lambda a, b, c: a * b + c, *(self.term(ty, 0) for _ in range(3))))
        if choice == 3 and isinstance(ty, ir.Vector):
            vector = self.term(ir.Vector(self.rng.randint(2, 4), ty.scalar), depth)
            if self.rng.random() < 0.5:
                matrix = self.term(ir.Matrix(vector.ty.size, ty.size, ty.scalar), depth)
                return self.tame(apply(matrix.value @ vector.value, lambda m, v: v @ m, matrix, vector))
            matrix = self.term(ir.Matrix(ty.size, vector.ty.size, ty.scalar), depth)
            return self.tame(apply(vector.value @ matrix.value, lambda m, v: m @ v, matrix, vector))
        return self.tame(self._number(ty, depth))
