"""A random compute shader, its inputs, and the outputs that the model expects."""

import random
from dataclasses import dataclass, field, replace

import numpy as np

from spvfast import ir
from tests.support.vulkan import Storage, Uniform

from . import data
from .expressions import Spot, Term
from .special import LANES, Special

SCALARS = {
    "f16": [ir.f16],
    "f64": [ir.f64],
    "int8": [ir.i8, ir.u8],
    "int16": [ir.i16, ir.u16],
    "int64": [ir.i64, ir.u64],
}
WGSL_FEATURES = frozenset({"uniform", "workgroup", "atomics", "pointer_arguments"})
"""What plain WGSL can say, with only buffers as resources."""
FEATURES = WGSL_FEATURES | {
    *SCALARS,
    *("row_major", "fall_through", "global_pointers", "immediate", "overrides", "subgroups", "cooperative"),
    *("images", "binding_arrays", "external_textures", "addresses", "printf"),
}
POLICIES = ("Unchecked", "Restrict", "ReadZeroSkipWrite")
POLICY_KINDS = ("index", "buffer", "image_load", "binding_array")
ADDRESSED = 20  # The binding of the buffer that the shader reaches only by its address.


@dataclass(repr=False)
class Program:
    """One workgroup of `module`'s "main", written with `policies`, turns `resources` into what `check` accepts."""

    call: str
    features: frozenset
    policies: dict
    module: ir.Module = None
    resources: dict = field(default_factory=dict)
    """As `run_compute` takes them. Each buffer is a Storage or Uniform whose `data` is an array of bytes."""
    immediate: np.ndarray | None = None
    overrides: dict = field(default_factory=dict)
    """A numpy scalar for each id."""
    expected: dict = field(default_factory=dict)
    """For each binding that is written: its type and the model's value."""

    def __repr__(self):
        return self.call

    def options(self, **more):
        from spvfast import backend

        policies = {kind: backend.BoundsCheckPolicy[name] for kind, name in self.policies.items()}
        return backend.Options(bounds_check_policies=backend.BoundsCheckPolicies(**policies), **more)

    def push_constants(self, address):
        if self.immediate is None:
            return b""
        if "addresses" in self.features:
            self.immediate[:8].view(np.uint64)[0] = address(ADDRESSED)
        return self.immediate

    def check(self, results):
        """Compare buffers, as bytes or arrays of them by binding, with the model."""
        for binding, (ty, value) in self.expected.items():
            found = data.view(np.frombuffer(bytes(results[binding]), np.uint8), ty)
            assert data.flatten(found) == data.flatten(value), f"{self} differs in binding {binding}"


class Generator(Special):
    def __init__(self, rng, program):
        self.rng, self.program, self.features, self.policies = rng, program, program.features, program.policies
        scalars = [ir.i32, ir.u32, ir.f32, *(ty for name in SCALARS if name in self.features for ty in SCALARS[name])]
        self.types = data.Types(rng, scalars, "row_major" in self.features)
        self.b = ir.Builder()
        self.spots, self.sources, self.effects, self.functions, self.pointer_roots = [], [], [], [], []
        self.phases = [self.ordinary_phase] * 3
        self.states = [{"lane": lane, "hash": 0} for lane in range(LANES)]
        self.hash, self.lane_variable = self.b.private("hash", ir.u32), self.b.private("lane", ir.u32)

    def lane(self):
        return Term(self.lane_variable.load(), lambda state: np.array(state["lane"], np.uint32))

    def output(self, name, ty, value):
        """A storage buffer that starts as `value`, which the model then changes."""
        binding = len(self.program.resources)
        self.program.resources[binding] = Storage(data.pack(ty, value))
        self.program.expected[binding] = ty, value
        return self.b.storage(name, ty, binding=binding)

    def read_only(self, place, value, space, **fields):
        kind = "index" if space is ir.AddressSpace.Immediate else "buffer"
        return Spot(place, lambda state: ([value], 0), kind, space, **fields)

    def declare_input(self):
        element, length = self.types.struct(1, ir.AddressSpace.Storage), self.rng.randint(1, 4)
        with_canaries = ir.Array(element, length + 3)
        value, binding = data.random_value(self.rng, with_canaries), len(self.program.resources)
        self.program.resources[binding] = Storage(data.pack(with_canaries, value), length * with_canaries.stride)
        place = self.b.storage("source", ir.Array(element), binding=binding, access=ir.StorageAccess.LOAD)
        self.spots.append(self.read_only(place, value, ir.AddressSpace.Storage, length=length))
        self.sources.append(lambda: Term(place.size, lambda state: np.array(length, np.uint32)))

    def declare_private(self):
        ty = self.types.struct(1)
        value, key = data.random_value(self.rng, ty), object()
        for state in self.states:
            state[key] = [data.copy(value)]
        spot = Spot(self.b.private("own", ty, value), lambda s: (s[key], 0), "index", ir.AddressSpace.Private, True)
        self.spots.append(spot)
        self.pointer_roots.append(spot)
        table = self.literal(self.types.any())
        self.spots.append(Spot(self.b.constant("table", table.value), lambda state: ([table.run(state)], 0)))

    def declare_per_lane(self, place, value, kind, space):
        """An array of which each invocation uses only its own element, so that nothing races."""
        element = self.b.zero(place.ty.base)
        root = Spot(element, lambda state: (value, state["lane"]), kind, space, writable=True)
        self.arrays[space] = place
        self.pointer_roots.append(root)

    def own_element(self, root):
        place = self.arrays.get(root.space)
        return root if place is None else replace(root, value=place[self.lane_variable])

    def declare_uniform(self):
        ty = self.types.matrix() if self.rng.random() < 0.2 else self.types.struct(2, ir.AddressSpace.Uniform)
        value, binding = data.random_value(self.rng, ty), len(self.program.resources)
        self.program.resources[binding] = Uniform(data.pack(ty, value))
        spot = self.read_only(self.b.uniform("settings", ty, binding=binding), value, ir.AddressSpace.Uniform)
        self.spots += [spot] * 2
        if isinstance(ty, ir.Struct):
            self.pointer_roots.append(spot)

    def declare_immediate(self):
        ty, target = self.types.plain(bools=False), ir.Array(self.types.struct(1, ir.AddressSpace.Storage), 2)
        first = ir.Pointer(target) if "addresses" in self.features else ir.vec2u
        block = ir.struct("Immediates", first=first, value=ty)
        value, self.program.immediate = data.random_value(self.rng, ty), np.zeros(block.span, np.uint8)
        data.view(self.program.immediate, ty, block.members[1].offset)[...] = value
        place = self.b.immediate("immediates", block)
        self.late.append(lambda: self.read_only(place["value"], value, ir.AddressSpace.Immediate))
        if "addresses" in self.features:
            remote = data.random_value(self.rng, target)
            self.program.resources[ADDRESSED] = Storage(data.pack(target, remote))
            self.late.append(lambda: self.read_only(place.first[1], remote[1], ir.AddressSpace.PhysicalStorage))

    def declare_overrides(self):
        ty = self.rng.choice([ir.i32, ir.u32])
        given, default = data.random_value(self.rng, ty), data.random_value(self.rng, ty)
        first, second = self.b.override("first", ty, 1, id=3), self.b.override("second", ty, default, id=0)
        self.program.overrides[3] = given[()]
        derived = (first ^ second) + first * 3
        self.spots.append(Spot(derived, lambda state: ([(given ^ default) + given * given.dtype.type(3)], 0)))

    def ordinary_phase(self):
        steps = [self.statement(2) for _ in range(3)] + [self.look()]
        return lambda: [step(state) for state in self.states for step in steps]

    def enter_function(self):
        """Bring into scope the spots that only a function can hold."""
        self.spots += [self.own_element(root) for root in self.pointer_roots if root.space in self.arrays]
        self.spots += [make() for make in self.late]

    def declare_all(self):
        self.arrays, self.late = {}, []
        ty = ir.Array(self.types.struct(2, ir.AddressSpace.Storage), LANES)
        value = data.random_value(self.rng, ty)
        self.declare_per_lane(self.output("state", ty, value), value, "buffer", ir.AddressSpace.Storage)
        self.declare_input()
        self.declare_private()
        for name in sorted(self.features):
            if name != "immediate" and hasattr(self, f"declare_{name}"):
                getattr(self, f"declare_{name}")()
        if self.features & {"immediate", "addresses"}:
            self.declare_immediate()

    def run(self, size):
        b, hashes_type = self.b, ir.Array(ir.Array(ir.u32, LANES), size)
        hashes = data.zero(hashes_type)
        out = self.output("hashes", hashes_type, hashes)
        self.declare_all()
        for _ in range(self.rng.randint(0, 3)):
            self.define_function()
        with b.compute(workgroup_size=LANES):
            self.lane_variable.store(b.input(ir.BuiltIn.LocalInvocationIndex))
            self.enter_function()
            phases = []
            for index in range(size):
                b.at("generated", index + 1)
                phases.append(self.rng.choice(self.phases)())
                out[index][self.lane_variable] = self.hash
        self.program.module = b.finish()
        for phase, row in zip(phases, hashes, strict=True):
            phase()
            row[:] = [np.uint32(state["hash"]) for state in self.states]


def generate(seed, size, features=FEATURES, policy=None, share=0.45):
    """A program of `size` phases, with about a `share` of `features`. It records a hash of the values it looks at."""
    rng = random.Random(seed)
    chosen = frozenset(name for name in sorted(features) if rng.random() < share)
    policies = {kind: policy or rng.choice(POLICIES) for kind in POLICY_KINDS}
    call = f"generate({seed}, {size}, {sorted(features)}, {policy!r}, {share})"
    program = Program(call, chosen, policies)
    with np.errstate(all="ignore"):
        Generator(rng, program).run(size)
    return program
