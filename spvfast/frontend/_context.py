"""What each id means in the function that is being lifted."""

from __future__ import annotations

from dataclasses import replace
from typing import NamedTuple, TypeAlias

from .. import ir
from ..enums import Decoration, Op
from ..errors import Error
from ..ir import ALWAYS_AVAILABLE, Operand
from ..ir._nodes.walk import chain_root
from ._body import Body
from ._constants import Recipe
from ._declarations import Declarations, Instance
from ._errors import Malformed, located, unsupported, unsupported_member
from ._handlers import Form, Handlers
from ._interface import Split, Varying
from ._mesh_outputs import MeshOutput
from ._qualifiers import VOLATILE, check_address, memory_in, needs_of
from ._source import Words


class Sampled(NamedTuple):
    """The result of OpSampledImage."""

    image: Operand
    sampler: Operand


class Texel(NamedTuple):
    """The result of OpImageTexelPointer: the image, and the ids of the coordinate and the sample."""

    image: Operand
    coordinate: int
    sample: int


Meaning: TypeAlias = Operand | Sampled | Texel | Varying | Split | MeshOutput
"""A pointer to an image, a sampler or an argument means the value itself, which loading leaves as it is."""


class Context(Body):
    def __init__(
        self, declarations: Declarations, instance: Instance, function: ir.Function, handlers: Handlers
    ) -> None:
        super().__init__(declarations.module, function)
        self.declarations, self.instance = declarations, instance
        self.source, self.types, self.constants = declarations.source, declarations.types, declarations.constants
        self.meanings: dict[int, Meaning] = {}
        self.used_varyings: set[Varying] = set()
        self.precise: set[Operand] = set()
        self.argument_needs: dict[int, int] = {}
        """What the function's accesses need of the memory that it is given."""
        self.ends_task = False
        """Whether it, or a function that it calls, starts the mesh workgroups, after which nothing else runs."""
        self._volatile_reads: list[Operand] = []
        self._handlers = handlers
        self._places: dict[Varying, Operand] = {}

    def lift_all(self, indices: list[int]) -> None:
        instructions = self.source.instructions
        for index in indices:
            try:
                self.lift(instructions[index])
            except Error as error:
                raise located(error, self.source.place(index)) from None

    def lift(self, words: Words) -> None:
        handler = self._handlers.get(words[0])
        if handler is None:
            raise unsupported_member("instruction", Op, words[0])
        lift, form, counts = handler
        operands = words[1:] if form is Form.Statement else words[3:]
        if len(operands) not in counts:
            handler.check(operands)
        if form is Form.Statement:
            lift(self, *operands)
        elif form is Form.Value:
            ty = self.types[words[1]]
            self.define(words[2], self.cast(lift(self, ty, *operands), ty))
        elif (meaning := lift(self, *words[1:])) is not None:
            self.define(words[2], meaning)

    def define(self, id: int, meaning: Meaning) -> None:
        self.meanings[id] = meaning
        source = self.source
        if (id in source.named or id in source.decorated) and isinstance(meaning, int):
            is_computed = type(self.nodes[meaning]) not in ALWAYS_AVAILABLE and self.type_of[meaning].is_constructible
            if is_computed and (name := source.name(id)):
                self.names.setdefault(meaning, name)
            if Decoration.NoContraction in source.decorations(id):
                self.precise.add(meaning)
        if id in source.decorated and (needs := needs_of(source.decorations(id))):
            self.require(meaning, needs)

    def require(self, meaning: Meaning, needs: int) -> None:
        """Have the variable behind a pointer or an image meet these needs. For a parameter, each caller must."""
        if isinstance(meaning, Sampled | Texel):
            for part in meaning if isinstance(meaning, Sampled) else [meaning.image]:
                self.require(part, needs)
        if not isinstance(meaning, int):
            return  # Nothing else writes an input or an output.
        node, ty = self.nodes[meaning], self.type_of[meaning]
        if isinstance(ty, ir.Pointer) and ty.space is ir.AddressSpace.PhysicalStorage:
            return check_address(needs)
        root = chain_root(self.nodes, node.pointer if isinstance(node, ir.Load) else meaning)
        if isinstance(root, ir.GlobalRef):
            self.declarations.require(root.variable, needs)
        elif isinstance(root, ir.ArgumentRef) and not ty.is_constructible:
            self.argument_needs[root.index] = self.argument_needs.get(root.index, 0) | needs
            self.declarations.has_volatile |= bool(needs & VOLATILE)

    def read(self, node: ir.Load | ir.ImageLoad, place: Operand) -> Operand:
        """Add a read. If the memory could be volatile, the read stays even when nothing uses its value."""
        value = self.add(node)
        if self.declarations.has_volatile:
            ty = self.type_of[place]
            if not isinstance(ty, ir.Pointer) or memory_in(ty.space, VOLATILE):
                self._volatile_reads.append(value)
        return value

    def load(self, meaning: Meaning) -> Operand:
        """What a pointer points to, unless that is a block of varyings."""
        is_helper = isinstance(meaning, Varying) and meaning.binding is ir.BuiltIn.HelperInvocation
        if is_helper and self.declarations.demotes:
            return self.add(ir.IsHelperInvocation())
        place = self.operand(meaning)
        return self.read(ir.Load(place), place) if isinstance(self.type_of[place], ir.Pointer) else place

    def built_in(self, built_in: ir.BuiltIn, ty: ir.Type) -> Operand:
        """An input that lifted code needs, whether the module declares it or not."""
        return self.cast(self.load(self.declarations.built_in_input(built_in, ty)), ty)

    def meaning(self, id: int) -> Meaning:
        meaning = self.meanings.get(id)
        return self._global(id) if meaning is None else meaning

    def value(self, id: int) -> Operand:
        return self.operand(self.meaning(id))

    def operand(self, meaning: Meaning) -> Operand:
        if isinstance(meaning, int):
            return self.reach(meaning)
        if isinstance(meaning, Varying):
            return self.place(meaning)
        raise unsupported("sampled images, texel pointers or pointers to interface blocks as values")

    def _global(self, id: int) -> Meaning:
        variable = self.declarations.variables.get(id)
        if variable is not None:
            self.meanings[id] = self.add(variable) if isinstance(variable, ir.GlobalRef) else variable
            return self.meanings[id]
        wanted = [id]
        while wanted:
            constant = None if wanted[-1] in self.meanings else self.constants.node(wanted[-1])
            if not isinstance(constant, Recipe):
                if constant is not None:
                    self.meanings[wanted[-1]] = self.add(constant)
                wanted.pop()
            elif missing := [part for part in constant.inputs if part not in self.meanings]:
                wanted += missing
            else:
                with self.filling(self.prologue):
                    self.lift([*constant.words[:2], wanted.pop(), *constant.words[3:]])
        return self.meanings[id]

    def place(self, varying: Varying) -> Operand:
        """A pointer to an input or output, or an input's value."""
        if varying not in self._places:
            self.used_varyings.add(varying)
            self._places[varying] = self.new_place(varying)
        return self._places[varying]

    def new_place(self, varying: Varying) -> Operand:
        if varying.private is None:
            variable = ir.GlobalVariable(varying.name, ir.AddressSpace.Private, varying.ty)
            varying.private = self.declarations.module.global_variables.append(variable)
        return self.add(ir.GlobalRef(varying.private))

    def finished(self) -> ir.Function:
        for value in self._volatile_reads:
            self.keep(value, "read")
        body, precise = self.statements(), frozenset(self.precise)
        return replace(self.function, body=body, named_expressions=self.names, precise_expressions=precise)

    def leave(self, value: int | None) -> None:
        result = self.function.result
        if (value is None) != (result is None):
            raise Malformed("it does not suit the function's return type")
        self.do(ir.Return(self.cast(self.value(value), result.ty) if result and value is not None else None))

    def end_task(self, size: Operand) -> None:
        """Start the mesh workgroups. Only the entry point can, so leave it their numbers and return."""
        for variable, value in zip(self.declarations.task_end, (self.literal(ir.bool_, True), size), strict=True):
            self.do(ir.Store(self.add(variable), value))
        self.unwind()

    def unwind(self) -> None:
        """Return, because the task has ended."""
        self.ends_task, result = True, self.function.result
        self.do(ir.Return(self.add(ir.ZeroValue(result.ty)) if result else None))
