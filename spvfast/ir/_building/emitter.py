"""From Python operands to typed expressions: literals, loads, broadcasting, indexing and folding."""

from __future__ import annotations

import weakref
from dataclasses import replace
from typing import Any

from spvfast.errors import ValidationError

from .._inference.folding import fold
from .._inference.math import SIGNATURES
from .._inference.operators import NUMBERS, SHIFTS, binary_type, kind_of
from .._inference.typifier import RULES
from .._nodes import expressions as e
from .._nodes.arena import Handle
from .._nodes.enums import AddressSpace, BinaryOperator, MathFunction, ScalarKind
from .._nodes.expressions import Access, Binary, Expression, Literal, Load, Operand
from .._nodes.layout import is_device_address
from .._nodes.literals import INTEGER_RANGES, composable_count, literal
from .._nodes.module import Function, GlobalVariable, Module, Override
from .._nodes.statements import Store
from .._nodes.types import (
    Array,
    Atomic,
    BindingArray,
    CooperativeMatrix,
    Matrix,
    Pending,
    Pointer,
    Scalar,
    Struct,
    Type,
    Vector,
    bool_,
    component_count,
    f32,
    i32,
    part_count,
    part_type,
    scalar_of,
    shaped,
    u32,
)
from .._nodes.walk import chain_root, map_operands, operands
from .._validation.module import OVERRIDE_NODES
from .._validation.statement_rules import STATEMENT_RULES
from .elements import Elements
from .recorder import Recorder
from .values import PYTHON_TYPES, Composite, Operable, Place, Scope, Untyped, Value, has_type

_NOWHERE = Scope(None)
_NO_HANDLE: Operand = Handle(-1)
_MULTIPLY, _FUNCTION = BinaryOperator.Multiply, AddressSpace.Function
_READ_AT_ONCE = frozenset({Scalar, Vector, Pointer})


class NoSuchPart(ValidationError, AttributeError):
    """A member or swizzle that a value lacks. It is an AttributeError so that ``hasattr`` works."""


def _as(kind: type[Value], value: Value) -> Value:
    # Made as a plain Value and then changed, since Composite.__setattr__ would slow each line of __init__.
    value.__class__ = kind
    return value


class Emitter(Recorder):
    """Makes the expressions and the simple statements of whichever function is open."""

    is_for_constants = False
    """Whether it belongs to no builder, so that its values are good in every one."""

    def __init__(self, module: Module) -> None:
        super().__init__(module)
        self.write_only: set[Handle[GlobalVariable]] = set()

    def begin(self, function: Function, label: str | None) -> None:
        """Start on ``function``, which errors call ``label``; with no label it is the scratch function."""
        super().begin(function, label)
        self.elements = Elements(weakref.proxy(self))

    def wrap(self, handle: Operand) -> Value:
        """The value for an expression that has just been made."""
        ty = self.types[handle]
        value = Value(self, self.scope, handle, ty)
        return value if type(ty) is Scalar else _as(Composite, value)

    def place(self, pointer: Operand, scope: Scope | None = None) -> Value:
        """The place that ``pointer`` points to."""
        return _as(Place, Value(self, scope or self.scope, pointer, self.typifier.pointer(pointer).base))

    def portable(self, node: Expression, ty: Type, kind: type[Value] | None = None) -> Value:
        """A value that is good in every function."""
        value = Value(self, _NOWHERE, _NO_HANDLE, ty)
        value._node = node
        return _as(kind or (Value if type(ty) is Scalar else Composite), value)

    def handle(self, value: Value) -> Operand:
        """The expression for ``value`` in this function, which must be able to see it."""
        if value._scope.owner is self:
            return value._handle
        if value._emitter is not self:
            if value._emitter.is_for_constants and value._node is not None:
                return self.leaf(value._node)
            self.fail(f"this {value.ty} was made by another builder")
        if value._node is None:
            if (variable := self.elements.variable_of(value)) is not None:
                return self.emit(Load(variable))
            self.fail(f"this {value.ty} was made in a block or function that has ended; pass it out through b.var")
        value._handle, value._scope = self.leaf(value._node), self.root
        return value._handle

    def _push(self, node: Expression, ty: Type) -> Operand:
        """Append a node whose type is known and which needs an Emit. This is Arena.append, without its call."""
        index = len(self.nodes)
        if self.unemitted is None:
            self.unemitted = index
        handle: Operand = Handle(index)
        self.nodes.append(node)
        self.handles.append(handle)
        self.types.append(ty)
        return handle

    def emit(self, node: Expression) -> Operand:
        """Check and append a node, without trying to fold it."""
        try:
            ty = RULES[type(node)](self.typifier, node)
        except ValidationError as error:
            self.fail(error)
        if not self.blocks:
            self.current()
        return self._push(node, ty)

    def expression(self, node: Expression) -> Value:
        """The value of ``node``: a literal if it folds, and outside a function else an override derived from others."""
        try:
            ty = RULES[type(node)](self.typifier, node)
        except ValidationError as error:
            self.fail(error)
        if folded := fold(node, ty, self.typifier.constant):
            return self.portable(folded, ty)
        return self.wrap(self._push(node, ty)) if self.blocks else self._derive(node, ty)

    def _derive(self, node: Expression, ty: Type) -> Value:
        leaves = {h: self.typifier.constant(h) or self.nodes[h] for h in operands(node)}
        scalars = isinstance(ty, Scalar) and all(isinstance(self.types[h], Scalar) for h in leaves)
        if not (scalars and isinstance(node, OVERRIDE_NODES) and e.OverrideRef in map(type, leaves.values())):
            self.fail(f"this {type(node).__name__} has no constant value, so it needs a function to run in")
        assert isinstance(ty, Scalar)
        arena = self.module.global_expressions
        init = arena.append(map_operands(node, lambda h: arena.append(leaves[h])))
        return self.portable(e.OverrideRef(self.module.overrides.append(Override(None, ty, init=init))), ty)

    def statement(self, node: Any) -> Any:
        """Check and append a statement that holds no block. If it gives a value, make its result and return that."""
        try:
            ty = STATEMENT_RULES[type(node)](self.typifier, node)
        except ValidationError as error:
            self.fail(error)
        if ty is None:
            return self.add(node)
        self.current()
        result = self.leaf(e.Result(ty))
        self.add(replace(node, result=result))
        return self.wrap(result)

    def value(self, operand: Any, hint: Type | None = None) -> Value:
        """``operand`` as a value. A place is read; Python data takes the type ``hint`` if there is one."""
        if isinstance(operand, Value):
            if type(operand) is Untyped and hint is not None and (scalar := scalar_of(hint)):
                return operand._with_scalar(scalar)
            return self.load(self.handle(operand)) if type(operand) is Place else operand
        if hasattr(operand, "tolist"):
            operand = operand.tolist()
        if isinstance(operand, tuple | list):
            return self.compose(None if hint is None or isinstance(hint, Scalar) else hint, operand, hint)
        ty = hint or PYTHON_TYPES.get(type(operand))
        if ty is None or type(operand) is Handle:
            self.fail(
                f"the {type(operand).__name__} {operand!r} cannot be used; it must be a value, number or sequence"
            )
        return self.portable(self.checked(literal, ty, operand), ty)

    def operand(self, operand: Any, hint: Type | None = None) -> Operand:
        """The expression for :meth:`value`."""
        kind = type(operand)
        if kind is Value and operand._scope.owner is self:
            return operand._handle  # type: ignore[no-any-return]
        if kind is int and hint is not None and operand in INTEGER_RANGES.get(hint, ()):
            self.types.append(hint)
            return self.function.expressions.append(Literal(hint, operand))
        return self.handle(self.value(operand, hint))

    def optional(self, operand: Any, hint: Type | None = None) -> Operand | None:
        """As :meth:`operand`, with None for None."""
        return None if operand is None else self.operand(operand, hint)

    def spread(self, operand: Any, ty: Type) -> Operand:
        """As :meth:`operand`, with a scalar copied to each component if ``ty`` is a vector of it."""
        handle = self.operand(operand, ty)
        if type(ty) is Vector and self.types[handle] is ty.scalar:
            return self.handle(self.expression(e.Splat(ty.size, handle)))
        return handle

    def compose(self, ty: Type | None, parts: Any, scalar: Type | None = None) -> Value:
        """A ``ty`` from its parts; with no type, a vector of the values' scalar, else ``scalar``, else the numbers'."""
        if ty is None:
            ty = self._vector_type(parts, scalar)
        count = self.checked(composable_count, ty)
        if isinstance(ty, Vector):
            if len(parts) == 1:
                whole = self.spread(parts[0], ty)
                return self.wrap_like(whole) if self.types[whole] is ty else self.expression(e.Compose(ty, (whole,)))
            hints = [ty.scalar] * len(parts)
        elif len(parts) == count:
            hints = [part_type(ty, index) for index in range(count)]  # type: ignore[misc]
        else:
            self.fail(f"{ty} has {count} parts, but {len(parts)} were given")
        return self.expression(e.Compose(ty, tuple(map(self.operand, parts, hints))))

    def make(self, ty: Type, parts: tuple[Operable, ...], members: dict[str, Operable]) -> Value:
        """As :meth:`compose`, with the last members of a struct given by name."""
        if members:
            names = [member.name for member in ty.members[len(parts) :]] if isinstance(ty, Struct) else []
            if set(names) != set(members):
                self.fail(f"{ty} needs the members {names} here, but is given {list(members)}")
            parts += tuple(members[str(name)] for name in names)
        return self.compose(ty, parts)

    def wrap_like(self, handle: Operand) -> Value:
        """As :meth:`wrap`, but a constant stays good in every function."""
        constant = self.typifier.constant(handle)
        return self.portable(constant, constant.ty) if constant else self.wrap(handle)

    def _vector_type(self, parts: Any, scalar: Type | None) -> Type:
        values = [part.ty for part in parts if has_type(part)]
        count = sum(component_count(part.ty) or 1 if isinstance(part, Value) else 1 for part in parts)
        if values:
            scalar = scalar_of(values[0]) or values[0]
        elif scalar is None:
            found = {
                scalar_of(self.value(part).ty) for part in parts if not isinstance(part, int) or isinstance(part, bool)
            }
            scalar = f32 if f32 in found else bool_ if bool_ in found else i32
        return self.checked(Vector, count, scalar)  # type: ignore[arg-type]

    def binary(self, op: BinaryOperator, left: Any, right: Any) -> Value:
        """``left op right``, of which one at least is a value."""
        if type(left) is Place:
            left = self.load(self.handle(left))
        if type(left) is not Value or left._node is not None or left._scope.owner is not self or op in SHIFTS:
            return self._binary(op, *self._operands(op, left, right))
        # Most of a shader is this case: a scalar that is no constant, so there is nothing to fold or spread.
        ty = left.ty
        second = right._handle if type(right) is Value and right._scope.owner is self else self.operand(right, ty)
        if self.types[second] is not ty:
            return self._binary(op, left._handle, second)
        try:
            ty = binary_type(op, ty, ty)
        except ValidationError as error:
            self.fail(error)
        return Value(self, self.scope, self._push(Binary(op, left._handle, second), ty), ty)

    def _operands(self, op: BinaryOperator, left: Any, right: Any) -> tuple[Operand, Operand]:
        if type(left) is Untyped and not has_type(right):
            left = self.value(left, self.common_type(left, right))
        if isinstance(left, Value) and (type(left) is not Untyped or op in SHIFTS or not has_type(right)):
            first = self.operand(left)
            return first, self.operand(right, u32 if op in SHIFTS else self._scalar_beside(first))
        second = self.operand(right)
        return self.operand(left, self._scalar_beside(second)), second

    def _binary(self, op: BinaryOperator, first: Operand, second: Operand) -> Value:
        if op is not _MULTIPLY and self.types[first] is not self.types[second]:
            first, second = self._broadcast(first, second), self._broadcast(second, first)
        return self.expression(Binary(op, first, second))

    def _scalar_beside(self, handle: Operand) -> Type:
        ty = self.types[handle]
        return ty.scalar if isinstance(ty, Vector | Matrix | CooperativeMatrix) else ty

    def _broadcast(self, handle: Operand, other: Operand) -> Operand:
        beside = self.types[other]
        if isinstance(beside, Vector) and isinstance(self.types[handle], Scalar):
            return self.handle(self.expression(e.Splat(beside.size, handle)))
        return handle

    def common_type(self, *operands: Any) -> Type:
        """The type for operands that must share one: that of the widest value, else what the Python data suggests."""
        values = [operand.ty for operand in operands if has_type(operand)]
        types = values or [self.value(operand).ty for operand in operands if type(operand) is not int] or [i32]
        ty = max(types, key=lambda ty: (component_count(ty), not values and scalar_of(ty) is f32))
        if isinstance(ty, Scalar):
            ty = shaped(ty, max([component_count(each.ty) for each in operands if type(each) is Untyped], default=1))
        lengths = [len(operand) for operand in operands if isinstance(operand, tuple | list)]
        return self.checked(shaped, ty, lengths[0]) if lengths and isinstance(ty, Scalar) else ty

    def math(self, fun: MathFunction, *arguments: Operable) -> Value:
        """A math function, with scalars spread over vectors and Python numbers typed as it needs them."""
        signature = SIGNATURES[fun]
        values = [self.value(argument) if isinstance(argument, Value) else argument for argument in arguments]
        alike = [value for value, same in zip(values, signature.alike(), strict=False) if same]
        ty = self.common_type(*(alike[:1] if fun is MathFunction.Outer else alike))
        if not any(map(has_type, alike)) and not signature.domain.contains(ty):
            others = (shaped(scalar, component_count(ty) or 1) for scalar in (f32, u32))
            ty = next(filter(signature.domain.contains, others), ty)
        hints = [ty, *(derive(ty) for derive in signature.others)] if signature.domain.contains(ty) else []
        hints += [self.common_type(value) for value in values[len(hints) :]]
        return self.expression(e.Math(fun, tuple(map(self.spread, values, hints))))

    def power(self, base: Any, exponent: Any) -> Value:
        """``base ** exponent``. A whole Python number multiplies, since Pow is undefined for a negative base."""
        count = exponent.tolist() if not isinstance(exponent, Value) and hasattr(exponent, "tolist") else exponent
        if type(count) not in (int, float):
            return self.math(MathFunction.Pow, base, exponent)
        factor = self.value(base, None if isinstance(base, Value) else f32)
        is_float = kind_of(factor.ty) is ScalarKind.Float
        is_whole = type(count) is int or (is_float and count.is_integer())
        if not (is_whole and kind_of(factor.ty) in NUMBERS):
            return self.math(MathFunction.Pow, factor, exponent)
        if count < 0 and not is_float:
            self.fail(f"{factor.ty} cannot be raised to the negative power {count}; convert it to a float first")
        product = factor if count else self.value(1, factor.ty)
        for bit in f"{abs(int(count)):b}"[1:]:
            product = product * product * factor if bit == "1" else product * product
        return 1 / product if count < 0 else product

    def pointer(self, value: Any) -> Operand:
        """The pointer behind a place, an element that was indexed from one, or a device address."""
        if isinstance(value, Value):
            handle = self.handle(value)
            if type(value) is Place or is_device_address(value.ty):
                return handle
            if value._place is not None:
                return value._place
        self.fail(f"{value!r} is not a variable or a part of one; make a variable with b.var")

    def argument(self, value: Operable, ty: Type) -> Operand:
        """The expression for something that must be a ``ty``. For a pointer, that is the variable or element itself."""
        if not isinstance(ty, Pointer) or (isinstance(value, Value) and value.ty is ty):
            return self.operand(value, ty)
        pointer = self.pointer(value)
        # An element that holds a device address is wanted itself here, and not what lies behind it.
        if isinstance(value, Value) and value.ty is ty.base and value._place is not None:
            return value._place
        return pointer

    def value_or_place(self, handle: Operand) -> Value:
        """What stands for an expression of any type: a place for a pointer, unless that is a device address."""
        ty = self.types[handle]
        return self.place(handle) if isinstance(ty, Pointer) and not ty.is_data else self.wrap_like(handle)

    def _is_write_only(self, pointer: Operand) -> bool:
        root = chain_root(self.nodes, pointer)
        return type(root) is e.GlobalRef and root.variable in self.write_only

    def load(self, pointer: Operand) -> Value:
        """What ``pointer`` holds now."""
        if self.write_only and self._is_write_only(pointer):
            self.fail("the buffer is write-only; reading needs StorageAccess.LOAD")
        held = self.types[pointer].base  # type: ignore[attr-defined]
        if type(held) is Scalar and self.blocks:
            return Value(self, self.scope, self._push(Load(pointer), held), held)
        return self.wrap(self.emit(Load(pointer)))

    def store(self, pointer: Operand, value: Operable) -> None:
        """Write ``value`` through ``pointer``."""
        ty = self.typifier.pointer(pointer)
        held = ty.base
        handle = self.operand(value, held.scalar if type(held) is Atomic else held)
        # A local that holds just such a value, which is the commonest case, leaves the rule nothing to check.
        if ty.space is _FUNCTION and self.types[handle] is held:
            self.add(Store(pointer, handle))
        else:
            self.statement(Store(pointer, handle))

    def length(self, ty: Type) -> Value:
        """The number of parts of a type that is not runtime-sized."""
        if isinstance(ty, Array | BindingArray) and isinstance(ty.size, Pending):
            return self.portable(e.OverrideRef(ty.size.override), self.module.overrides[ty.size.override].ty)
        if part_count(ty) is None:
            self.fail(f"{ty} has no size")
        return self.value(part_count(ty), u32)

    def _base(self, whole: Value) -> tuple[Operand, Type]:
        """What to index to get a part of ``whole``, and the type that has the parts. Addresses are followed."""
        ty = whole.ty
        return (self.operand(whole), ty.base) if type(ty) is Pointer else (self.handle(whole), ty)

    def _access(self, base: Operand, ty: Type, index: Any) -> Expression:
        if isinstance(index, Value):
            if index.ty is not u32 and isinstance(index.ty, Scalar) and index.ty.is_integer and index.ty.width < 4:
                index = index.astype(i32)
            return Access(base, self.operand(index))
        if isinstance(index, str):
            pattern = self._named_parts(ty, index)
            return e.AccessIndex(base, pattern[0]) if len(pattern) == 1 else e.Swizzle(base, pattern)
        if not hasattr(index, "__index__") or type(index) is Handle:
            self.fail(
                f"the index is the {type(index).__name__} {index!r}; it must be an integer, a member's name or a value"
            )
        return e.AccessIndex(base, int(index.__index__()))

    def _named_parts(self, ty: Type, name: str) -> tuple[int, ...]:
        if isinstance(ty, Struct) and name in ty.member_indices:
            return (ty.member_indices[name],)
        for letters in ("xyzw", "rgba") if isinstance(ty, Vector) else ():
            if 0 < len(name) <= 4 and set(name) <= set(letters[: component_count(ty)]):
                return tuple(map(letters.index, name))
        members = f"; its members are {', '.join(ty.member_indices)}" if isinstance(ty, Struct) else ""
        self.fail(f"{ty} has no part {name!r}{members}", NoSuchPart)

    def part(self, whole: Value, index: Any) -> Value:
        """An element, member, component or swizzle of a value or a place."""
        base, ty = self._base(whole)
        node = self._access(base, ty, index)
        if type(self.types[base]) is not Pointer:
            part = self.expression(node)
            if whole._place is not None and type(node) is not e.Swizzle and part._node is None:
                part._place = self.emit(replace(node, base=whole._place))  # type: ignore[type-var]
                self.elements.vectors[part._place] = whole
            return part
        if type(node) is e.Swizzle:
            return self.expression(e.Swizzle(self.handle(self.load(base)), node.pattern))
        pointer = self.emit(node)
        held = self.types[pointer].base  # type: ignore[attr-defined]
        if type(held) not in _READ_AT_ONCE or (self.write_only and self._is_write_only(pointer)):
            return self.place(pointer)
        part = Value(self, self.scope, self._push(Load(pointer), held), held)
        part._place = pointer
        return part if type(held) is Scalar else _as(Composite, part)

    def store_part(self, whole: Value, index: Any, value: Operable) -> None:
        """Assign to an element, member, component or swizzle of a place."""
        base, ty = self._base(whole) if type(whole.ty) is Pointer else (self.pointer(whole), whole.ty)
        node = self._access(base, ty, index)
        if isinstance(node, e.Swizzle):
            self._store_swizzle(base, ty, node, value)
        else:
            self.store(self.emit(node), value)
        if whole._place is not None and type(ty) is Vector and whole.ty is ty:
            self.elements.reread(whole, node)

    def _store_swizzle(self, base: Operand, ty: Type, node: e.Swizzle, value: Operable) -> None:
        assert isinstance(ty, Vector)
        index = "".join("xyzw"[component] for component in node.pattern)
        needed = shaped(ty.scalar, len(node.pattern))
        source = self.spread(value, needed)
        if self.types[source] is not needed or len(set(node.pattern)) < len(node.pattern):
            self.fail(f"cannot assign {self.types[source]} to .{index} of {ty}; it takes {needed}, each component once")
        for position, component in enumerate(node.pattern):
            self.store(self.emit(e.AccessIndex(base, component)), self.expression(e.AccessIndex(source, position)))
