"""Random statements. Each is built, and returned as a function that does the same to one invocation's model state."""

from contextlib import contextmanager

import numpy as np

from spvfast import ir

from . import data
from .expressions import Expressions, Spot, Term

HASH_FACTOR = 1_000_003


class Jump(Exception):
    def __init__(self, kind, value=None):
        self.kind, self.value = kind, value


def run_all(steps, state):
    for step in steps:
        step(state)


def run_round(steps, state):
    """Run the body of a loop or a case, and give the kind of jump that left it, if any. A return goes on up."""
    try:
        run_all(steps, state)
    except Jump as jump:
        if jump.kind == "return":
            raise
        return jump.kind
    return None


def _fold_into(hash_, value):
    """What `observe` does."""
    if isinstance(value, list):
        for part in value:
            hash_ = _fold_into(hash_, part)
        return hash_
    for number in np.ravel(value).tolist():
        bits = int(number * 2) if isinstance(number, float) else int(number)
        if np.asarray(value).dtype in (np.int64, np.uint64):
            bits ^= bits >> 32
        hash_ = (hash_ * HASH_FACTOR + bits) % 2**32
    return hash_


class Statements(Expressions):
    """Also needs `hash`, a private u32 that the model keeps as state["hash"], `functions` and `effects`."""

    in_loop = False
    result = None  # The type that the function returns. The entry point has none, and does not return early.

    def slot(self, value, **fields):
        """Bring `value` into scope. The model keeps it as the one item of the list state[key]."""
        key = object()
        self.spots.append(Spot(value, lambda state: (state[key], 0), **fields))
        return key

    @contextmanager
    def scope(self, **changes):
        saved = {name: getattr(self, name) for name in (*changes, "spots")}
        vars(self).update(changes, spots=list(self.spots))
        yield
        vars(self).update(saved)

    def block(self, depth, **changes):
        with self.scope(**changes):
            return [self.statement(depth) for _ in range(self.rng.randint(0, 3))]

    def statement(self, depth):
        makers = [self.declare, self.let, self.store, self.store, self.look, *self.effects]
        makers += [self.call] * 2 * bool(self.functions)
        if depth and self.rng.random() < 0.35:
            return self.rng.choice([self.branch, self.branch, self.count, self.loop, self.switch])(depth - 1)
        if (self.in_loop or self.result) and self.rng.random() < 0.25:
            return self.jump()
        return self.rng.choice(makers)()

    def observe(self, term):
        """Mix every scalar of a value into the hash."""
        pending = [term.value]
        while pending:
            value = pending.pop()
            if not isinstance(value.ty, ir.Scalar):
                pending += reversed(list(value))
                continue
            if value.ty.kind is ir.ScalarKind.Float:
                value = (value * 2.0).astype(ir.i32)
            elif value.ty.width == 8:
                value = value ^ value >> 32
            self.hash.store(self.hash * HASH_FACTOR + value.astype(ir.u32))
        return lambda state: state.update(hash=_fold_into(state["hash"], term.run(state)))

    def look(self):
        if self.rng.random() < 0.5:
            return self.observe(self.term(self.types.plain(), 3))
        spot = self.some_spot(self.spots, stop=0.4)
        while spot.value.ty.byte_size > 128:
            spot = self.descend(spot)
        return self.observe(self.load(spot))

    def bind(self, term):
        key = self.slot(term.value)
        return lambda state: state.update({key: [term.run(state)]})

    def let(self):
        if self.rng.random() < 0.5:
            return self.bind(self.load(self.some_spot(self.spots, stop=0.6)))
        term = self.term(self.types.any(1))
        return self.bind(Term(self.b.let("t", term.value), term.run))

    def declare(self):
        choice, ty = self.rng.random(), self.types.any()
        term = (
            self.load(self.some_spot(self.spots, stop=0.6)) if choice < 0.3 else self.term(ty) if choice < 0.8 else None
        )
        variable = self.b.var(term.value if term else ty, name="v")
        key = self.slot(variable, space=ir.AddressSpace.Function, writable=True)
        return lambda state: state.update({key: [data.copy(term.run(state)) if term else data.zero(ty)]})

    def store(self):
        spot = self.some_spot([spot for spot in self.spots if spot.writable])
        term = self.term(spot.value.ty)
        spot.value.store(term.value)

        def run(state):
            value, found = term.run(state), spot.find(state)
            if found is not None:
                data.assign(*found, value)

        return run

    def jump(self):
        kind = self.rng.choice(["break", "continue"] * self.in_loop + ["return"] * bool(self.result))
        condition = self.term(ir.bool_, 1)
        with self.b.if_(condition.value):
            term = self.term(self.result, 1) if kind == "return" else None
            self.b.return_(term.value) if term else getattr(self.b, f"{kind}_")()

        def run(state):
            if condition.run(state):
                raise Jump(kind, term and term.run(state))

        return run

    def branch(self, depth):
        arms = []
        for method in [self.b.if_, self.b.elif_][: self.rng.randint(1, 2)]:
            condition = self.term(ir.bool_)
            with method(condition.value):
                arms.append((condition.run, self.block(depth)))
        if self.rng.random() < 0.5:
            with self.b.else_():
                arms.append((lambda state: True, self.block(depth)))
        return lambda state: run_all(next((steps for test, steps in arms if test(state)), []), state)

    def count(self, depth):
        bounds = self.rng.choice([(0, 3, 1), (5, 0, -2), (-2, 3, 3), (2, 2, 1), (2**32 - 4, 2**32 - 1, 2)])
        with self.b.for_range(*bounds) as index, self.scope():
            key, dtype = self.slot(index), data.dtype(index.ty)
            steps = self.block(depth, in_loop=True)

        def run(state):
            for number in range(*bounds):
                state[key] = [np.array(number, dtype)]
                if run_round(steps, state) == "break":
                    break

        return run

    def loop(self, depth):
        rounds, limit = self.b.var(0, ir.u32, name="rounds"), self.rng.randint(1, 3)
        with self.b.loop():
            steps = self.block(depth, in_loop=True)
            with self.b.continuing():
                between = self.store()
                rounds += 1
                condition = self.term(ir.bool_, 1)
                self.b.break_if((rounds >= limit) | condition.value)

        def run(state):
            for _ in range(limit):
                if run_round(steps, state) == "break":
                    break
                between(state)
                if condition.run(state):
                    break

        return run

    def switch(self, depth):
        selector = self.term(self.rng.choice([ir.i32, ir.u32]), 1)
        labels, cases = self.rng.sample([0, 1, 2, 3, None], self.rng.randint(1, 5)), []
        with self.b.switch(selector.value & 3):
            for label in labels:
                falls = "fall_through" in self.features and label != labels[-1] and self.rng.random() < 0.4
                with self.b.case(label, fall_through=falls):
                    cases.append((self.block(depth), falls))

        def run(state):
            number = int(selector.run(state)) & 3
            chosen = number if number in labels else None
            for steps, falls in cases[labels.index(chosen) :] if chosen in labels else []:
                jump = run_round(steps, state)
                if jump == "continue":
                    raise Jump(jump)
                if jump or not falls:
                    break

        return run

    def define_function(self):
        """A function of some values and perhaps one pointer, so that no two arguments alias."""
        types = [self.types.any(1) for _ in range(self.rng.randint(0, 2))]
        target = self._pointer_target()
        types += [ir.Pointer(target.value.ty, target.space)] if target else []
        result = self.types.any(1)
        arguments = {f"a{index}": ty for index, ty in enumerate(types)}
        with self.b.function("f", arguments, result=result) as function, self.scope(result=result):
            keys = [self.slot(value) for value in function.arguments[: len(types) - bool(target)]]
            if target:
                keys.append(key := object())
                place = Spot(
                    function.arguments[-1], lambda state: state[key], target.kind, target.space, target.writable
                )
                self.spots += [place] * 4
            self.enter_function()
            steps = [self.statement(2) for _ in range(self.rng.randint(1, 4))]
            if self.rng.random() < 0.9:
                last = self.term(result)
                self.b.return_(last.value)
            else:
                last = Term(None, lambda state: data.zero(result))
        self.functions.append((function, types, keys, steps, last))

    def _pointer_target(self):
        """Something like what the function will be given: only its type and its qualities are used."""
        if "pointer_arguments" not in self.features or self.rng.random() < 0.2:
            return None
        if "global_pointers" not in self.features or self.rng.random() < 0.4:
            return Spot(self.b.zero(self.types.any(1)), None, space=ir.AddressSpace.Function, writable=True)
        root = self.rng.choice(self.pointer_roots)
        ty = self.rng.choice(data.parts(root.value.ty))
        return Spot(self.b.zero(ty), None, root.kind, root.space, root.writable)

    def _pointer_to(self, pointer):
        """A spot of the pointer's type, and the step that sets it up."""
        if pointer.space is ir.AddressSpace.Function:
            in_array = "global_pointers" in self.features and self.rng.random() < 0.7
            term = self.term(ir.Array(pointer.base, 2) if in_array else pointer.base, 0)
            key = self.slot(self.b.var(term.value), space=pointer.space, writable=True)
            spot = self.descend(self.spots[-1]) if in_array else self.spots[-1]
            return spot, lambda state: state.update({key: [data.copy(term.run(state))]})
        root = next(root for root in self.pointer_roots if root.space is pointer.space)
        while (spot := self.descend(self.own_element(root))).value.ty is not pointer.base:
            pass
        return spot, lambda state: None

    def call(self):
        function, types, keys, steps, last = self.rng.choice(self.functions)
        pointer = types[-1] if types and isinstance(types[-1], ir.Pointer) else None
        terms = [self.term(ty, 1) for ty in types if ty is not pointer]
        spot, prepare = self._pointer_to(pointer) if pointer else (None, None)
        result = function(*(argument.value for argument in [*terms, spot] if argument))

        def run(state):
            values = [[term.run(state)] for term in terms]
            if spot:
                prepare(state)
                stand_in = ([data.zero(pointer.base)], 0) if pointer.space is ir.AddressSpace.Function else None
                values.append(spot.find(state) or stand_in)
            state.update(zip(keys, values, strict=True))
            try:
                run_all(steps, state)
                return last.run(state)
            except Jump as jump:
                return jump.value

        return self.bind(Term(result, run))
