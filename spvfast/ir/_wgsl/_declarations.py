"""Everything at module scope that a function can refer to."""

from __future__ import annotations

from collections.abc import Mapping

from spvfast.errors import UnsupportedError

from .._inference.operators import INTEGERS, kind_of
from .._namer import NameKey
from .._nodes import expressions as e
from .._nodes.arena import Handle
from .._nodes.bindings import ResourceBinding
from .._nodes.literals import is_finite, literal
from .._nodes.module import Function, Override
from .._nodes.types import Scalar, Type, Vector, bool_, f64
from .._nodes.walk import operands
from .._overrides import evaluate_overrides
from ._expressions import translate
from ._globals import Globals, Resource
from ._literals import declare_constant, literal_term
from ._output import Output
from ._places import Place
from ._scope import MAX_INLINE, Scope
from ._text import Term, call, lacks
from ._usage import Usage, Variant

MAX_OVERRIDE_ID = 65535
_NOT_COMPUTED = "Ldexp Mix SmoothStep FaceForward Reflect Refract QuantizeToF16 ExtractBits InsertBits"


class Declarations:
    def __init__(self, out: Output, samplers: Mapping[ResourceBinding, ResourceBinding]) -> None:
        self.out, self.usage = out, Usage(out.info)
        self.globals = Globals(out, self.usage, samplers)
        self._function_names: dict[tuple[int, Variant], str] = {}
        self._constants: dict[int, Term] = {}
        self._long_literals: dict[str, Term] = {}
        self.overrides = _Overrides(self).lines
        for handle, constant in out.module.constants.items():
            if all(scalar.width > 2 for scalar in constant.ty.scalars):  # The others would ask for features.
                self.reference(e.ConstantRef(handle))

    def reference(self, node: e.Expression) -> Term | Place | Resource:
        """The meaning of an expression that is the same in every function."""
        out = self.out
        if isinstance(node, e.GlobalRef):
            return self.globals.meanings[node.variable]
        if isinstance(node, e.OverrideRef):
            return Term(out.names[NameKey.Override(node.override)], is_stable=True, is_fixed=True)
        if isinstance(node, e.ZeroValue):
            return Term(f"{out.spell(node.ty)}()", is_stable=True, is_fixed=True, value=_zero(node.ty))
        if isinstance(node, e.ConstantRef):
            if node.constant not in self._constants:
                name, value = out.names[NameKey.Constant(node.constant)], out.module.constants[node.constant].value
                self._constants[node.constant] = declare_constant(out, name, value)
            return self._constants[node.constant]
        assert isinstance(node, e.Literal)
        term = literal_term(out, node)
        if len(term.text) > MAX_INLINE and term.text not in self._long_literals:
            self._long_literals[term.text] = declare_constant(out, out.namer.name("table"), node)
        return self._long_literals.get(term.text, term)

    def function_name(self, handle: Handle[Function], variant: Variant) -> str:
        """The first variant of a function has its name, and the others get new ones."""
        if (handle, variant) not in self._function_names:
            name = self.out.names[NameKey.Function(handle)]
            is_first = variant == next(iter(self.usage.variants[self.out.info.functions[handle]]))
            self._function_names[handle, variant] = name if is_first else self.out.namer.name(name)
        return self._function_names[handle, variant]


def _zero(ty: Type) -> e.Literal | None:
    if not isinstance(ty, Scalar | Vector):
        return None
    zero = False if ty.scalar is bool_ else 0
    return literal(ty, (zero,) * ty.size if isinstance(ty, Vector) else zero)


class _Overrides(Scope):
    """Declares the overrides. Where a function would have a ``let``, there is another override."""

    def __init__(self, declarations: Declarations) -> None:
        out = declarations.out
        super().__init__(
            out, out.module.global_expressions.values, out.info.global_expression_types, declarations.reference
        )
        self.depth, self.runs = 0, False
        self._first_with_id: dict[int, Handle[Override]] = {}
        self._defaults = evaluate_overrides(out.module, {})
        self._all_have_defaults = all(override.init is not None for override in out.module.overrides)
        for handle, override in out.module.overrides.items():
            name = out.names[NameKey.Override(handle)]
            try:
                self._declare(handle, override, name)
            except UnsupportedError as error:
                raise UnsupportedError(f"override {override.name or name!r}: {error}") from None

    def _declare(self, handle: Handle[Override], override: Override, name: str) -> None:
        head = f"override {name}: {self._spell(override.ty)}"
        if override.id is not None:
            if override.id > MAX_OVERRIDE_ID:
                raise lacks(f"override ids above {MAX_OVERRIDE_ID}")
            if (first := self._first_with_id.setdefault(override.id, handle)) != handle:
                self.line(f"{head} = {self._alias(first, handle)};")
                return
            head = f"@id({override.id}) {head}"
        default = self._defaults[handle]
        if not is_finite(default.value) if default else self._all_have_defaults:
            raise lacks("infinity or NaN in an override", "that is what its default comes to")
        self.line(f"{head};" if override.init is None else f"{head} = {self._compute(override.init)};")

    def _spell(self, ty: Type) -> str:
        if isinstance(ty, Scalar) and ty.is_integer and ty.width == 8:
            raise lacks("overrides of 64-bit integers")
        return self.out.spell(ty)

    def _alias(self, first: Handle[Override], second: Handle[Override]) -> Term:
        """An id belongs to one override, so the others that had it are derived from that one."""
        old, new = (self.out.module.overrides[handle].ty for handle in (first, second))
        defaults = [default and default.value for default in (self._defaults[first], self._defaults[second])]
        if defaults[0] != defaults[1] or not (old is new or (old.is_integer and new.is_integer)):
            raise lacks("overrides that share an id but not their type and default")
        return call(str(new), self.out.names[NameKey.Override(first)])

    def _compute(self, root: e.Operand) -> Term:
        stack = [root]
        while stack:
            handle, node = stack[-1], self.nodes[stack[-1]]
            if waiting := [operand for operand in operands(node) if self.meanings[operand] is None]:
                stack += waiting
            elif self.meanings[stack.pop()] is None:
                self._check_computable(node, self.types[handle])
                term = self.meaning(handle) if type(node) in e.ALWAYS_AVAILABLE else translate(self, handle)
                assert isinstance(term, Term)
                self.meanings[handle] = self._shortened(term._replace(is_fixed=True), self.types[handle])
        return self.term(root)

    def _check_computable(self, node: e.Expression, ty: Type) -> None:
        """Refuse what naga accepts in a module and then cannot compute for a pipeline."""
        types = {ty, *(self.types[operand] for operand in operands(node))}
        if isinstance(node, e.Math) and node.fun.name in _NOT_COMPUTED.split():
            feature = node.fun.name
        elif isinstance(node, e.As) and node.bitcast and not all(kind_of(each) in INTEGERS for each in types):
            feature = "bitcast of a float"
        elif any(self.types[operand] is f64 for operand in operands(node)):
            feature = "f64 arithmetic"
        else:
            return
        raise lacks(f"{feature} in an override", "freeze the specialization constants first")

    def _shortened(self, term: Term, ty: Type) -> Term:
        if term.value and not is_finite(term.value.value):
            raise lacks("infinity or NaN in an override")
        spelling = self._spell(ty)
        if len(term.text) <= MAX_INLINE:
            return term
        name = self.out.namer.name("derived")
        self.line(f"override {name}: {spelling} = {term};")
        return Term(name, is_stable=True, is_fixed=True)

    def at_run_time(self, term: Term) -> Term:
        return term

    def let(self, term: Term, name: str | None = None) -> Term:
        return term

    def var(self, term: Term) -> Term:
        return term

    def helper(self, label: str, parameters: dict[str, Type], result: Type, *body: str) -> str:
        raise lacks(f"{label} in an override", "freeze the specialization constants first")
