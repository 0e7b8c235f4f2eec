"""The optional features that need more than one invocation, or a resource that is not a plain buffer.

`declare_<feature>` adds sources (makers of u32 terms), effects (makers of statements) and phases. A phase is built in
uniform control flow, and gives a function that advances every invocation's model state.
"""

import numpy as np

from spvfast import ir
from tests.support.vulkan import Storage, Texture, Uniform

from . import data
from .expressions import Term, apply
from .statements import Statements

LANES = 8  # One workgroup, which is also one subgroup on lavapipe.
_COMBINE = {"Add": np.add, "Min": np.minimum, "Max": np.maximum}
_SUBGROUP = {**_COMBINE, "Mul": np.multiply, "And": np.bitwise_and, "Or": np.bitwise_or, "Xor": np.bitwise_xor}
_ATOMICS = {**_COMBINE, "Subtract": np.subtract, "And": np.bitwise_and, "ExclusiveOr": np.bitwise_xor}


class Special(Statements):
    def _across(self, result, term, combine):
        """A phase that observes `result`, which is `combine` of the array of every invocation's `term`."""
        key = object()
        observe = self.observe(Term(result, lambda state: state[key]))

        def run():
            for state, value in zip(self.states, combine([term.run(state) for state in self.states]), strict=True):
                state[key] = value
                observe(state)

        return run

    def declare_workgroup(self):
        ty = ir.Array(self.types.struct(1), LANES)
        shared, value = self.b.workgroup("shared", ty), data.zero(ty)
        self.declare_per_lane(shared, value, "index", ir.AddressSpace.WorkGroup)

        def exchange():
            self.b.barrier()
            seen = shared[(self.lane_variable + 1) % LANES].load()
            self.b.barrier()
            return self._across(seen, self.lane(), lambda lanes: [value[(lane + 1) % LANES] for lane in lanes])

        self.phases.append(exchange)

    def declare_atomics(self):
        """Each counter has one operation, whose order does not matter, and no old value is looked at."""
        scalar = self.rng.choice([ty for ty in self.types.scalars if ty.is_integer and ty.width >= 4])
        name, function = self.rng.choice(list(_ATOMICS.items()))
        values = data.random_value(self.rng, ir.Array(scalar, 6))
        ty = ir.struct("Counters", used=ir.Array(ir.Atomic(scalar), 3), canaries=ir.Array(scalar, 3))
        counters = self.output("counters", ty, [values[:3], values[3:]])

        def update():
            (index, resolve), term = self.index(3, "buffer"), self.term(scalar, 1)
            self.b.atomic(ir.AtomicFunction[name], counters.used[index], term.value)

            def run(state):
                if (place := resolve(state)) is not None:
                    values[place][...] = function(values[place], term.run(state))

            return run

        self.effects.append(update)

    def declare_printf(self):
        def say():
            with self.b.if_(self.lane_variable > LANES):
                self.b.printf("%u", self.term(ir.u32, 1).value)
            return lambda state: None

        self.effects.append(say)

    def declare_subgroups(self):
        def communicate():
            b, choice = self.b, self.rng.randrange(4)
            term = self.term(ir.bool_ if choice == 0 else ir.shaped(self.rng.choice([ir.i32, ir.u32]), choice), 1)
            name, function = self.rng.choice(list(_SUBGROUP.items()))
            op, dtype = ir.SubgroupOperation[name], data.dtype(term.ty)
            result, combine = self.rng.choice(
                [
                    (lambda: b.subgroup_reduce(op, term.value), lambda x: [function.reduce(x, dtype=dtype)] * LANES),
                    (lambda: b.subgroup_scan(op, term.value), lambda x: function.accumulate(x, dtype=dtype)),
                    (
                        lambda: b.subgroup_gather(ir.GatherMode.ShuffleXor, term.value, 3),
                        lambda x: [x[lane ^ 3] for lane in range(LANES)],
                    ),
                ]
                if choice
                else [(lambda: b.subgroup_ballot(term.value).x, lambda x: [np.packbits(x, bitorder="little")] * LANES)]
            )
            return self._across(result(), term, combine)

        self.phases.append(communicate)

    def declare_cooperative(self):
        flat, roles = ir.Array(ir.f16, 64), ir.CooperativeRole
        factors, product = [data.random_value(self.rng, flat) for _ in range(2)], data.zero(ir.Array(ir.f32, 64))
        inputs = self.output("factors", ir.Array(flat, 2), factors)
        out = self.output("product", ir.Array(ir.f32, 64), product)

        def multiply():
            b, by_rows = self.b, [self.rng.random() < 0.5 for _ in range(2)]
            left, right = (
                b.cooperative_load(
                    ir.CooperativeMatrix(8, 8, ir.f16, role), inputs[role][0], 8, row_major=by_rows[role]
                )
                for role in (roles.A, roles.B)
            )
            total = b.cooperative_load(ir.CooperativeMatrix(8, 8, ir.f32, roles.C), out[0], 8, row_major=True)
            b.cooperative_store(b.cooperative_multiply_add(left, right, total) * 2.0 - total, out[0], 8, row_major=True)
            b.barrier(ir.Barrier.STORAGE)

            def run():
                x, y = (np.reshape(m, (8, 8), "C" if rows else "F") for m, rows in zip(factors, by_rows, strict=True))
                product[:] = list(2 * (x.astype(np.float32) @ y).ravel() + product)

            return run

        self.phases.append(multiply)

    def _texels(self):
        return np.array([self.rng.randrange(1, 2**20) for _ in range(24)], np.uint32).reshape(2, 3, 4)

    def _fetch(self, image, texels_of, *, clamps=False):
        """A texel's green, at coordinates that may be out of range. `texels_of` gives None for no image."""
        kind = "always_clamped" if clamps else "image_load"
        (x, column), (y, row) = self.index(3, kind), self.index(2, kind)

        def run(state):
            texels, where = texels_of(state), (row(state), column(state))
            return np.array(0 if texels is None or None in where else texels[where][1], np.uint32)

        return Term(self.b.image_load(image, self.b.vec(x.bitcast(ir.i32), y.bitcast(ir.i32))).y.astype(ir.u32), run)

    def declare_images(self):
        texels, binding = self._texels(), len(self.program.resources)
        self.program.resources[binding] = Texture(texels)
        image = self.b.resource("image", ir.Image(scalar=ir.u32), binding=binding)
        self.sources.append(lambda: self._fetch(image, lambda state: texels))
        self.sources.append(lambda: apply(self.b.image_size(image).x, lambda: 3))

    def declare_binding_arrays(self):
        ty, binding = self.types.struct(1, ir.AddressSpace.Storage), len(self.program.resources)
        values, texels = [data.random_value(self.rng, ty) for _ in range(3)], [self._texels() for _ in range(3)]
        self.program.resources[binding] = [Storage(data.pack(ty, value)) for value in values]
        self.program.resources[binding + 1] = [Texture(item) for item in texels]
        buffers = self.b.storage("buffers", ir.BindingArray(ty, 3), binding=binding, access=ir.StorageAccess.LOAD)
        images = self.b.resource("images", ir.BindingArray(ir.Image(scalar=ir.u32), 3), binding=binding + 1)
        self.spots.append(self.read_only(buffers, values, ir.AddressSpace.Storage))

        def fetch():
            index, resolve = self.index(3, "binding_array")
            return self._fetch(images[index], lambda state: None if resolve(state) is None else texels[resolve(state)])

        self.sources.append(fetch)

    def declare_external_textures(self):
        """One plane, which is loaded untouched. Its parts take the first bindings of a group of their own."""
        texels, params = self._texels(), np.zeros(208, np.uint8)
        params[168:192].view(np.float32)[:] = [1, 0, 0, 1, 0, 0]  # load_transform
        params[200:204].view(np.uint32)[:] = 1  # num_planes
        self.program.resources |= {(1, plane): Texture(texels.astype(np.float32)) for plane in range(3)}
        self.program.resources[1, 3] = Uniform(params)
        frame = self.b.resource("frame", ir.Image(image_class=ir.ImageClass.External), group=1, binding=0)
        self.sources.append(lambda: self._fetch(frame, lambda state: texels, clamps=True))
