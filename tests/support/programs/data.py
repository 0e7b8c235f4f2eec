"""The model's values, and their bytes.

A scalar, vector or matrix (columns first) is a numpy value; an array or struct is a list. Every float is a multiple
of 1/2 from -4 to 4, so that sums of products are exact even in f16, whatever the order or fusing.
"""

import numpy as np

from spvfast import ir

NUMERIC = (ir.Scalar, ir.Vector, ir.Matrix)


def dtype(ty):
    scalar = ty.scalar
    return np.dtype(bool if scalar is ir.bool_ else f"{scalar.kind.value}{scalar.width}")


def shape(ty):
    return (ty.columns, ty.rows) if isinstance(ty, ir.Matrix) else (ty.size,) if isinstance(ty, ir.Vector) else ()


def parts(ty):
    if isinstance(ty, ir.Struct):
        return [member.ty for member in ty.members]
    if isinstance(ty, ir.Array | ir.BindingArray):
        return [ty.base] * ty.size
    if isinstance(ty, ir.Matrix):
        return [ty.column] * ty.columns
    return [ty.scalar] * ty.size if isinstance(ty, ir.Vector) else []


def zero(ty):
    return np.zeros(shape(ty), dtype(ty)) if isinstance(ty, NUMERIC) else [zero(part) for part in parts(ty)]


def random_value(rng, ty):
    if not isinstance(ty, ir.Scalar):
        values = [random_value(rng, part) for part in parts(ty)]
        return np.array(values) if isinstance(ty, NUMERIC) else values
    if ty is ir.bool_:
        return np.array(rng.random() < 0.5)
    if not ty.is_integer:
        return np.array(rng.randint(-8, 8) / 2, dtype(ty))
    low, high = np.iinfo(dtype(ty)).min, np.iinfo(dtype(ty)).max
    edges = [0, 1, low, high, max(low, -1), rng.randint(0, 40), rng.randint(max(low, -9), 9), rng.randint(low, high)]
    return np.array(rng.choice(edges), dtype(ty))


def copy(value):
    return [copy(part) for part in value] if isinstance(value, list) else np.array(value)


def assign(container, key, value):
    """Store in place, so that pointers to the parts stay good."""
    if isinstance(container, np.ndarray):
        container[key] = value
    elif isinstance(value, list):
        for index, part in enumerate(value):
            assign(container[key], index, part)
    else:
        container[key][...] = value


def flatten(value):
    """Every scalar, as a Python number."""
    return [x for part in value for x in flatten(part)] if isinstance(value, list) else np.ravel(value).tolist()


def view(buffer, ty, offset=0, member=None):
    """A model value whose numpy parts are views of the bytes in `buffer`."""
    if isinstance(ty, ir.Struct):
        return [view(buffer, inner.ty, offset + inner.offset, inner) for inner in ty.members]
    if isinstance(ty, ir.Array):
        return [view(buffer, ty.base, offset + index * ty.stride, member) for index in range(ty.size)]
    if isinstance(ty, ir.Atomic):
        ty = ty.scalar
    strides = None
    if isinstance(ty, ir.Matrix):
        member = member or ir.StructMember(None, ty)
        strides = (member.effective_matrix_stride, ty.scalar.width)[:: -1 if member.row_major else 1]
    return np.ndarray(shape(ty), dtype(ty), buffer, offset, strides)


def pack(ty, value):
    buffer = np.zeros(-(-ty.byte_size // 16) * 16, np.uint8)
    assign([view(buffer, ty)], 0, value)
    return buffer


class Types:
    """Random types over some scalars."""

    def __init__(self, rng, scalars, row_major):
        self.rng, self.scalars, self.row_major = rng, scalars, row_major
        self.count = 0

    def plain(self, *, bools=True):
        scalar = self.rng.choice(self.scalars + [ir.bool_] * bools)
        return ir.shaped(scalar, self.rng.choice([1, 1, 1, 2, 3, 4]))

    def matrix(self):
        scalar = self.rng.choice([scalar for scalar in self.scalars if not scalar.is_integer])
        return ir.Matrix(self.rng.randint(2, 4), self.rng.randint(2, 4), scalar)

    def any(self, depth=2, space=None):
        """With a `space`, one that a buffer there can hold as a member."""
        kind = self.rng.choice("ppmas" if depth else "pppm")
        if kind == "a":
            return ir.Array(self.any(depth - 1, space), self.rng.randint(1, 3))
        if kind == "s":
            return self.struct(depth - 1, space)
        return self.matrix() if kind == "m" else self.plain(bools=space is None)

    def struct(self, depth=2, space=None):
        members = []
        for index in range(self.rng.randint(1, 4)):
            ty = self.any(depth, space)
            flipped = self.row_major and ir.StructMember(None, ty).matrix is not None and self.rng.random() < 0.4
            members.append(ir.StructMember(f"m{index}", ty, row_major=flipped))
        self.count += 1
        return ir.struct(f"S{self.count}", members, space=space or ir.AddressSpace.Storage)
