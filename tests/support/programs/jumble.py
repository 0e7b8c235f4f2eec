"""Modules made of random calls with random operands, of which the builder keeps those that it finds well typed.

Nothing here knows the typing rules, so whatever they wrongly let through can turn up.
"""

import random
from contextlib import suppress
from functools import partial

from spvfast import ValidationError, ir

SCALARS = [ir.f32, ir.i32, ir.u32] * 4 + [ir.bool_, ir.f16, ir.f64, ir.i8, ir.u8, ir.i16, ir.u16, ir.i64, ir.u64]
OPERATORS = ["add", "sub", "mul", "truediv", "mod", "and", "or", "xor", "lshift", "rshift", "eq", "ne", "lt", "ge"]
SAMPLE_OPTIONS = ["level", "bias", "min_level", "depth_ref", "offset", "ddx", "gather", "clamp_to_edge"]
SPACES = ["storage", "storage", "uniform", "workgroup", "private"]


class Jumble:
    def __init__(self, seed):
        self.rng = rng = random.Random(seed)
        self.stage = rng.choice(["compute", "compute", "fragment", "fragment", "vertex"])
        self.layout = ir.BlockLayout.Scalar if rng.random() < 0.1 else rng.choice(list(ir.BlockLayout)[:2])
        # Rare features in every module would make every module one that old versions refuse.
        self.scalars = rng.sample(SCALARS, 4) + SCALARS[:3]
        self.modern = rng.random() < 0.5
        self.b = ir.Builder(block_layout=self.layout)
        self.values, self.cells, self.images, self.samplers, self.functions = [], [], [], [], []
        self.lengths = [1, 2, 3]

    def pick(self, options):
        return self.rng.choice(list(options))

    def maybe(self, chance=0.5):
        return self.rng.random() < chance

    def attempt(self, action, times=1):
        for _ in range(times):
            with suppress(ValidationError):
                return action()
        return None

    def plain_type(self):
        return ir.shaped(self.pick(self.scalars), self.pick([1, 1, 2, 3, 4]))

    def type(self, depth=2):
        kind = self.pick("ppppmmaassrtd" if depth else "pppm")
        if kind == "m":
            return ir.Matrix(self.rng.randint(2, 4), self.rng.randint(2, 4), self.pick([*self.scalars, ir.f32]))
        if kind in "ar":
            size = self.pick(self.lengths) if kind == "a" else None
            return ir.Array(self.type(depth - 1), size, self.pick([0, 0, 0, 4, 12, 16, 48, 64]))
        if kind == "s":
            return self.struct(depth - 1)
        if kind == "d" and self.modern:
            return self.address(depth - 1)
        return ir.Atomic(self.pick(self.scalars)) if kind == "t" else self.plain_type()

    def address(self, depth):
        if self.maybe(0.7):
            pointer = ir.Pointer(self.type(depth))
        else:
            pointer = ir.Pointer.forward()
            pointer.define(ir.struct("Node", value=self.type(depth), next=pointer))
        needed = ir.required_layout(pointer.base, pointer.space)
        return pointer if needed is not None and needed <= self.layout else ir.u32

    def struct(self, depth):
        members, offset = [], 0
        for index in range(self.rng.randint(1, 3)):
            ty = self.type(depth)
            matrix = ir.StructMember(None, ty).matrix is not None
            stride = self.pick([None, None, 8, 12, 16, 32]) if matrix else None
            members.append(ir.StructMember(f"m{index}", ty, offset, None, stride, matrix and self.maybe(0.3)))
            offset += members[-1].byte_size + self.pick([0, 0, 0, 2, 4, 8, -4])
        if self.maybe(0.4):
            return ir.Struct("Packed", tuple(members))
        return ir.struct("Placed", members, space=self.pick([ir.AddressSpace.Storage, ir.AddressSpace.Uniform]))

    def declare_variable(self):
        space, ty = self.pick(SPACES), self.struct(2) if self.maybe() else self.type()
        if space == "workgroup" and self.stage != "compute":
            space = "private"
        if isinstance(ty, ir.Struct) and self.maybe(0.15):
            ty = ir.BindingArray(ty, self.pick([*self.lengths, None]))
        options = {}
        if space == "storage":
            options = {"access": ir.StorageAccess(self.pick([1, 3, 3])), "memory": self.pick([0, 0, 0, 1, 2, 3])}
        self.values.append(getattr(self.b, space)("g", ty, **options))

    def declare_cells(self):
        scalar, space = self.pick(self.scalars), self.pick(["storage", "workgroup"][: 1 + (self.stage == "compute")])
        ty = ir.Array(ir.Atomic(scalar) if self.maybe(0.3) else scalar, self.pick([*self.lengths, None, None]))
        options = {"memory": self.rng.randrange(8)} if space == "storage" else {}
        self.cells.append(getattr(self.b, space)("cells", ty, **options))
        self.values.append(self.cells[-1])

    def declare_image(self):
        kind = self.pick([*ir.ImageClass, ir.ImageClass.Sampled, ir.ImageClass.Storage])
        if kind is ir.ImageClass.Subpass and self.stage != "fragment":
            kind = ir.ImageClass.Sampled
        texel = ir.StorageFormat[self.pick(["R32Uint", "R64Sint", "Unknown", self.pick(ir.StorageFormat).name])]
        storage = {"format": texel, "access": self.pick([1, 2, 3, 3])} if kind is ir.ImageClass.Storage else {}
        dimension = self.pick([*ir.ImageDimension, ir.ImageDimension.D2, ir.ImageDimension.D2])
        ty = ir.Image(dimension, kind, self.pick(SCALARS[:4]), self.maybe(0.3), self.maybe(0.15), **storage)
        ty = ir.CombinedImageSampler(ty) if self.maybe(0.25) else ty
        ty = ir.BindingArray(ty, self.pick([*self.lengths, None])) if self.maybe(0.2) else ty
        index = 0 if kind is ir.ImageClass.Subpass else None
        memory = self.pick([0, 0, 1, 2]) if storage else 0
        self.images.append(self.b.resource("image", ty, memory=memory, input_attachment_index=index))

    def declare_override(self):
        ty = self.pick(self.scalars)
        value = self.b.override("o", ty, True if ty is ir.bool_ else 2)
        self.values.append(value)
        if ty in (ir.i32, ir.u32):
            self.lengths.append(self.b.length_from(getattr(value, f"__{self.pick(OPERATORS[:10])}__")(1) & 3 | 1))

    def fresh(self, ty):
        """A value that is no constant."""
        return self.b.var(ty).load()

    def any(self):
        """Some value or place, or a part of one."""
        value = self.pick(self.values[-8:] if self.maybe() else self.values)
        while not isinstance(value.ty, ir.Scalar | ir.Atomic | ir.CooperativeMatrix) and self.maybe(0.6):
            value = self.part(value)
        return value

    def part(self, value):
        ty = value.ty.base if isinstance(value.ty, ir.Pointer) else value.ty
        fixed = isinstance(ty, ir.Struct) or self.maybe(0.4)
        return value[self.rng.randrange(ir.part_count(ty) or 1) if fixed else self.fresh(self.pick([ir.i32, ir.u32]))]

    def cell(self):
        """Most often a scalar in shared memory."""
        return self.part(self.pick(self.cells)) if self.cells and self.maybe(0.8) else self.any()

    def like(self, value):
        return value if self.maybe(0.3) else self.fresh(value.ty) if self.maybe(0.8) else self.any()

    def handle(self, pool):
        value = self.pick(pool or self.values)
        return self.part(value) if isinstance(value.ty, ir.BindingArray) else value

    def arithmetic(self):
        b, x = self.b, self.any()
        actions = [
            lambda: getattr(x, f"__{self.pick(OPERATORS)}__")(self.like(x)),
            lambda: x * self.any(),
            lambda: -x if self.maybe() else ~x,
            lambda: x.astype(self.pick(self.scalars)),
            lambda: x.bitcast(self.pick([self.plain_type(), self.any().ty])),
            lambda: b.select(self.fresh(ir.shaped(ir.bool_, self.rng.randint(1, 2))), x, self.like(x)),
            lambda: self.pick([b.all, b.any, b.is_nan, b.is_inf])(x),
            lambda: b.make(x.ty, *x),
            lambda: b.zero(self.type()),
            lambda: x.size,
            lambda: x.store(self.like(x)),
            lambda: b.var(x),
            x.load,
        ]
        return self.pick(actions)()

    def math(self):
        fun = self.pick(ir.MathFunction)

        def call():
            x = self.fresh(self.type(0))
            others = [self.pick([x, x, x, self.fresh(self.plain_type())]) for _ in range(self.rng.randint(0, 3))]
            return self.b.math(fun, x, *others)

        return self.attempt(call, 8)

    def sample(self):
        image = self.handle(self.images)
        ty = getattr(image.ty, "image", image.ty)
        count = getattr(ty, "coordinates", 2)
        point, options = self.fresh(ir.shaped(ir.f32, count)), {}
        if self.maybe(0.7):
            options["sampler"] = self.handle(self.samplers)
        if self.stage == "fragment" and self.maybe(0.1):
            return self.b.image_lod(image, point, **options)
        offset = 1 if self.maybe() else self.fresh(ir.shaped(ir.i32, count))
        given = {"offset": offset, "ddx": point, "gather": self.rng.randrange(2), "clamp_to_edge": True}
        options |= {name: given.get(name, 0.5) for name in self.rng.sample(SAMPLE_OPTIONS, self.rng.randint(0, 3))}
        if self.stage != "fragment" and not options.keys() & {"level", "ddx", "gather", "clamp_to_edge"}:
            options["level"] = 0.0
        layer = self.fresh(self.pick([ir.i32, ir.u32])) if getattr(ty, "arrayed", False) else None
        return self.b.sample(image, point, array_index=layer, ddy=options.get("ddx"), **options)

    def texel(self):
        b, image = self.b, self.handle(self.images)
        ty = getattr(image.ty, "image", image.ty)
        integer = self.pick([ir.i32, ir.u32])
        point = self.fresh(ir.shaped(integer, getattr(ty, "coordinates", 2)))
        where = {
            name: self.fresh(self.pick([ir.i32, ir.u32])) for name in ("array_index", "sample") if self.maybe(0.25)
        }
        actions = [
            lambda: b.image_load(image, point if self.maybe(0.8) else None, **where),
            lambda: b.image_load(image, point, level=self.fresh(integer), **where),
            lambda: b.image_store(image, point, 1, **where),
            lambda: self.atomic(partial(b.image_atomic, image=image, coordinate=point, **where)),
            lambda: b.image_size(image, level=self.pick([None, self.fresh(integer)])),
            lambda: self.pick([b.image_levels, b.image_layers, b.image_samples])(image),
        ]
        return self.pick(actions)()

    def atomic(self, operation=None):
        operation, fun = operation or partial(self.b.atomic, place=self.cell()), self.pick(ir.AtomicFunction)
        return self.attempt(lambda: operation(fun, value=self.pick([1, 1, None]), compare=self.pick([None, 2])), 6)

    def shared(self):
        b, x = self.b, self.any()
        actions = [
            lambda: b.memory_barrier(self.rng.randrange(16) | (self.stage != "compute")),
            lambda: b.printf("%d", x),
        ]
        if self.stage == "compute":
            actions += [lambda: b.barrier(self.rng.randrange(16)), lambda: b.workgroup_uniform_load(x)]
        if self.stage == "fragment":
            derivative = self.pick([b.ddx, b.ddy, b.fwidth])
            actions += [
                lambda: derivative(x, control=self.pick(ir.DerivativeControl)),
                b.is_helper_invocation,
                b.demote,
            ]
        if self.modern:
            op, size = self.pick(ir.SubgroupOperation), self.pick([None, None, 2])
            actions += [
                lambda: b.subgroup_reduce(op, x, cluster_size=size),
                lambda: b.subgroup_scan(op, x, inclusive=self.maybe()),
                lambda: b.subgroup_gather(self.pick(ir.GatherMode), x, self.pick([None, 1, self.fresh(ir.u32)])),
                lambda: b.subgroup_ballot(self.pick([None, x])),
                lambda: b.barrier(ir.Barrier.SUB_GROUP | self.rng.randrange(16)),
                lambda: b.address_of(x),
                b.subgroup_elect,
            ]
        return self.pick(actions)()

    def cooperate(self):
        b, first = self.b, self.cell()
        types = [ir.CooperativeMatrix(8, 8, first.ty, role) for role in ir.CooperativeRole]
        tiles = [b.cooperative_load(ty, first, 8, row_major=self.maybe()) for ty in types]
        total = b.cooperative_multiply_add(*tiles)
        self.attempt(lambda: b.cooperative_store(total * 2 + total, first, 8))
        return total

    def call(self):
        function, types = self.pick(self.functions)
        return function(*map(self.argument, types))

    def argument(self, ty):
        for _ in range(30):
            value = self.handle(self.images + self.samplers) if self.maybe(0.2) else self.any()
            if value.ty is ty or (isinstance(ty, ir.Pointer) and value.ty is ty.base):
                return value
        return self.b.var(ty.base if isinstance(ty, ir.Pointer) and not ty.is_data else ty)

    def nest(self, depth):
        b, kind = self.b, self.pick(["if", "loop", "switch", "block"])
        if kind == "switch":
            with b.switch(self.fresh(self.pick([ir.i32, ir.u32]))):
                labels = self.rng.sample([0, 1, 7, None], self.rng.randint(0, 4))
                for label in labels:
                    with b.case(label, fall_through=label != labels[-1] and self.maybe()):
                        self.block(self.rng.randint(0, 2), depth)
            return
        with b.if_(self.fresh(ir.bool_)) if kind == "if" else getattr(b, kind)():
            self.block(self.rng.randint(0, 4), depth)
            if kind == "loop" and self.maybe():
                with b.continuing():
                    self.block(self.rng.randint(0, 2), depth)
                    if self.maybe():
                        b.break_if(self.fresh(ir.bool_))
        if kind == "if" and self.maybe():
            with b.else_():
                self.block(self.rng.randint(0, 2), depth)

    def block(self, length, depth=3):
        b, known = self.b, len(self.values)
        actions = [self.arithmetic] * 6 + [self.math, self.math, self.sample, self.texel, self.shared, self.shared]
        actions += (
            [self.atomic]
            + [self.call] * 2 * bool(self.functions)
            + [self.cooperate] * (self.modern and self.stage == "compute")
        )
        jumps = [b.break_, b.continue_, b.return_] + [b.discard] * (self.stage == "fragment")
        for _ in range(length):
            if depth and self.maybe(0.12):
                self.nest(depth - 1)
            elif depth < 3 and self.maybe(0.15):
                self.attempt(self.pick(jumps))
            elif (value := self.attempt(self.pick(actions), 4)) is not None:
                self.values.append(value)
                self.attempt(lambda value=value: b.var(value))  # Without a use, it would not be written.
        del self.values[known:]

    def define_function(self):
        types = []
        for _ in range(self.rng.randint(0, 3)):
            ty, space = self.pick(self.values + self.images + self.samplers).ty, self.pick(list(ir.AddressSpace)[:6])
            while not isinstance(ty, ir.Pointer) and (ir.part_count(ty) or not ty.is_sized) and self.maybe(0.7):
                ty = ir.part_type(ty)
            types.append(ir.Pointer(ty, space) if ty.is_data and self.maybe() else ty)
        result = self.type() if self.maybe() else None
        saved = self.values, self.images, self.samplers
        with self.b.function("f", {f"a{i}": ty for i, ty in enumerate(types)}, result=result) as function:
            self.values, self.images, self.samplers = map(list, saved)
            for value in function.arguments:
                is_image = isinstance(value.ty, ir.Image | ir.CombinedImageSampler)
                pool = self.images if is_image else self.samplers if isinstance(value.ty, ir.Sampler) else self.values
                pool += [value] * 2
            self.block(self.rng.randint(2, 10))
        self.values, self.images, self.samplers = saved
        self.functions.append((function, types))

    def binding(self):
        if self.maybe():
            return self.pick(ir.BuiltIn)
        interpolation, sampling = self.pick(ir.Interpolation), self.pick(ir.Sampling)
        component, index = self.pick([None, None, None, 0, 1, 2]), self.pick([None] * 5 + [0, 1])
        return ir.Location(self.rng.randrange(12), interpolation, sampling, component, index, self.maybe(0.1))

    def add_input(self):
        binding = self.binding()
        usual = isinstance(binding, ir.BuiltIn) and self.maybe(0.8)
        self.values.append(self.b.input(binding, None if usual else self.type(1)))

    def add_output(self):
        ty = self.pick([ir.vec4f, ir.f32, ir.u32, ir.i32, ir.Array(ir.f32, 2), self.type(1), self.type(1)])
        self.values.append(self.b.output(self.binding(), ty))

    def build(self, size):
        b = self.b
        self.values.append(b.private("seed", ir.vec4f))
        self.samplers += [b.resource("sampler", ir.Sampler(self.maybe()))]
        if self.maybe(0.2):
            self.samplers.append(b.resource("samplers", ir.BindingArray(ir.Sampler(), 2)))
        limits = {self.declare_override: 2, self.declare_variable: 4, self.declare_cells: 2, self.declare_image: 3}
        for action, most in limits.items():
            for _ in range(self.rng.randint(0, most)):
                self.attempt(action, 8)
        if self.maybe(0.3):
            self.attempt(lambda: self.values.append(b.immediate("immediate", self.type())))
        for _ in range(self.rng.randint(0, 3)):
            self.attempt(self.define_function)
        options = {"early_depth_test": self.pick([None, *ir.EarlyDepthTest])} if self.stage == "fragment" else {}
        with getattr(b, self.stage)(**options):
            for _ in range(self.rng.randint(0, 4)):
                self.attempt(self.add_input, 4)
                self.attempt(self.add_output, 4)
            self.block(size)
        return b.finish()


def jumble(seed, size):
    """A valid module, or None if a rule that spans functions, such as the one on aliasing, turns it down."""
    try:
        return Jumble(seed).build(size)
    except ValidationError:
        return None
