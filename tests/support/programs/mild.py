"""Jumbles that mostly keep to what WGSL has. In a plain one, something that it lacks nearly always comes first."""

from dataclasses import replace

from spvfast import ValidationError, ir

from .jumble import Jumble

_RARE = {
    *(ir.i8, ir.u8, ir.i16, ir.u16),
    *(ir.ImageClass.Subpass, ir.ImageClass.External, ir.ImageDimension.Buffer, "Unknown", "R64Sint"),
    *(ir.AddressSpace[name] for name in ("WorkGroup", "Uniform", "Storage", "Immediate")),
    ir.Interpolation.PerVertex,
    *(built_in for built_in in ir.BuiltIn if built_in.name.endswith("Mask")),
}


class _Mild(Jumble):
    def __init__(self, seed):
        super().__init__(seed)
        b = self.b
        self.b = _Without(
            b,
            resource=lambda *arguments, memory=0, **options: b.resource(*arguments, **options),
            barrier=lambda flags: b.barrier(ir.Barrier.SUB_GROUP if flags & ir.Barrier.SUB_GROUP else flags),
        )

    def pick(self, options):
        options = list(options)
        usual = [option for option in options if not (isinstance(option, _KINDS) and option in _RARE)]
        return super().pick(usual if usual and self.maybe(0.99) else options)

    def address(self, depth):
        return ir.u32

    def declare_override(self):
        super().declare_override()
        del self.lengths[3 + self.maybe(0.1) :]

    def binding(self):
        binding = super().binding()
        if isinstance(binding, ir.BuiltIn) or self.maybe(0.1):
            return binding
        return replace(binding, component=None, blend_src=None, invariant=False)

    def cooperate(self):
        return None

    def sample(self):
        return super().sample() if self.maybe(0.3) else None


_KINDS = (ir.Scalar, str, ir.ImageClass, ir.ImageDimension, ir.AddressSpace, ir.Interpolation, ir.BuiltIn)


class _Without:
    """A builder on which a few calls do nothing."""

    def __init__(self, builder, **replaced):
        self._builder = builder
        skipped = ("printf", "memory_barrier", "is_helper_invocation", "image_lod", "address_of")
        vars(self).update(dict.fromkeys(skipped, lambda *arguments, **options: None), **replaced)

    def __getattr__(self, name):
        return getattr(self._builder, name)


def mild_jumble(seed, size):
    """As `jumble`."""
    try:
        return _Mild(seed).build(size)
    except ValidationError:
        return None
