"""The declarations at module scope. Each is read after all that it mentions."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import replace

from ... import ir
from ...errors import ValidationError
from ...ir._nodes.types import HANDLE_TYPES, round_up
from ...ir._validation.module import check_argument, check_global
from . import syntax
from .attributes import BINDING_ATTRIBUTES, Varying, by_name, varying
from .code import Code, pointer_to
from .entry_points import STAGE_ATTRIBUTES, STAGES, Interface
from .expressions import Expressions
from .scope import Global, Meaning, ModuleScope, UserFunction
from .source import Fault
from .statements import NEXT, Statements, constant_value, initial_value, type_and_value
from .types import Declared, ReadOnly, check_constructible, is_sized_by_override, space_and_access
from .values import Address, Constant, Reference, Value, spelled

_Space = ir.AddressSpace
_MEMORY = {"coherent": ir.MemoryDecorations.COHERENT, "volatile": ir.MemoryDecorations.VOLATILE}
_MAX_OVERRIDE_ID = 65535


class Declarations:
    def __init__(self, scope: ModuleScope) -> None:
        self._scope, self._module = scope, scope.module
        self.reader = Expressions(scope, Code(scope.module, ir.Function()), in_function=False)
        self.late_variables: dict[str, syntax.Variable] = {}
        """The private variables whose initial values are no constants to the IR, which each entry point must store."""
        self._members: dict[ir.Type, Sequence[Varying]] = {}
        self._override_ids: set[int] = set()

    def variable(self, node: syntax.Variable) -> Meaning:
        return {"const": self._const, "override": self._override, "var": self._var}[node.keyword](node)

    def _const(self, node: syntax.Variable) -> Meaning:
        value = constant_value(self.reader, node)
        constant = Constant(value.literal, value.is_abstract, node.name if not value.is_abstract else value.name)
        if not constant.is_abstract:
            constant.node = value.node if isinstance(value.node, ir.ZeroValue) else self.reader.code.named(constant)
        return constant

    def _override(self, node: syntax.Variable) -> Meaning:
        reader, found, id = self.reader, by_name(node.attributes, "an override", "id"), None
        ty, value = type_and_value(reader, node)
        if not isinstance(ty, ir.Scalar):
            raise ValidationError(f"the override `{node.name}` is {spelled(ty)}; it must be a scalar")
        if "id" in found:
            id = reader.integer(found["id"].arguments[0], "the id", 0, _MAX_OVERRIDE_ID)
            if id in self._override_ids:
                raise Fault(found["id"].at, f"another override has the id {id}")
            self._override_ids.add(id)
        init = self._scope.global_expression(reader.code, value, f"the default of `{node.name}`") if value else None
        return Global(self._scope.add_override(ir.Override(node.name, ty, id, init)), ty)

    def _var(self, node: syntax.Variable) -> Meaning:
        reader, found = self.reader, by_name(node.attributes, "a variable", "group", "binding", *_MEMORY)
        space, is_writable = space_and_access(reader, *node.template) if node.template else (_Space.Handle, False)
        if node.value and space is not _Space.Private:
            raise Fault(node.value.at, "only a var<private> can have an initial value at module scope")
        ty, value = type_and_value(reader, node)
        if value and not isinstance(value, Constant):
            self.late_variables[node.name] = node
        _check_space(ty, space)
        variable = ir.GlobalVariable(
            node.name,
            space,
            ty,
            self._binding(space, found),
            value.as_initializer if isinstance(value, Constant) else None,
            ir.StorageAccess.LOAD if space is _Space.Storage and not is_writable else ir.StorageAccess.READ_WRITE,
            ir.MemoryDecorations(sum(flag for name, flag in _MEMORY.items() if name in found)),
        )
        self._check_variable(variable)
        reference = ir.GlobalRef(self._module.global_variables.append(variable))
        return Global(reference, ty if space is _Space.Handle else pointer_to(ty, space), is_writable)

    def _binding(self, space: ir.AddressSpace, found: dict[str, syntax.Attribute]) -> ir.ResourceBinding | None:
        given = [self.reader.integer(found[n].arguments[0], f"the {n}") for n in ("group", "binding") if n in found]
        if space in (_Space.Handle, _Space.Uniform, _Space.Storage):
            if len(given) < 2:
                raise ValidationError("a buffer, texture or sampler needs both @group and @binding")
            return ir.ResourceBinding(*given)
        if given:
            raise ValidationError(f"a variable in {space.name.lower()} memory cannot have @group or @binding")
        return None

    def _check_variable(self, variable: ir.GlobalVariable) -> None:
        try:
            check_global(variable, self._module.block_layout)
        except ValidationError as error:
            message, _, layout = str(error).partition(" (BlockLayout.")
            is_allowed_by_extension = layout.startswith(ir.BlockLayout.UniformStandard.name)
            advice = " (`requires uniform_buffer_standard_layout;` would allow it)" * is_allowed_by_extension
            raise ValidationError(message + advice) from None

    def struct(self, node: syntax.Struct) -> ir.Struct:
        members: dict[str, ir.StructMember] = {}
        varyings, end, largest = [], 0, 1
        for field in node.members:
            found = by_name(field.attributes, "a member", "align", "size", *BINDING_ATTRIBUTES)
            ty = self.reader.type_of(field.ty)
            if field.name in members:
                raise Fault(field.at, f"`{node.name}` already has a member `{field.name}`")
            if not ty.is_data or is_sized_by_override(ty):
                raise Fault(field.ty.at, f"a struct cannot hold {spelled(ty)}")
            alignment, size = self._extent(ty, found)
            varyings.append(varying(self.reader, field, ty, found) if found else Varying(field.at, field.name, ty))
            members[field.name] = ir.StructMember(field.name, ty, round_up(end, alignment), varyings[-1].binding)
            end, largest = members[field.name].offset + size, max(largest, alignment)
        struct = ir.Struct(node.name, tuple(members.values()), round_up(end, largest))
        self._scope.alignments[struct], self._members[struct] = largest, varyings
        return struct

    def _extent(self, ty: ir.Type, found: dict[str, syntax.Attribute]) -> tuple[int, int]:
        """The alignment and the size of a member."""
        alignment, size = self.reader.alignment(ty), ty.byte_size
        if attribute := found.get("align"):
            alignment = self.reader.integer(attribute.arguments[0], f"the alignment of {ty}", alignment)
            if alignment.bit_count() != 1:
                raise Fault(attribute.at, f"the alignment is {alignment}; it must be a power of two")
        if attribute := found.get("size"):
            size = self.reader.integer(attribute.arguments[0], f"the size of {ty}", size)
        return alignment, size

    def function(self, node: syntax.Function, late_variables: Iterable[syntax.Variable]) -> UserFunction:
        """A function or an entry point. An entry point first stores the values of the ``late_variables``."""
        stage = next((attribute.name for attribute in node.attributes if attribute.name in STAGES), None)
        own = (stage, *STAGE_ATTRIBUTES[stage]) if stage else ("must_use", *STAGES)
        found = by_name(node.attributes, f"a {stage} entry point" if stage else "a function", *own, "diagnostic")
        if "must_use" in found and node.result is None:
            raise Fault(found["must_use"].at, "@must_use needs a function that returns a value")
        parameters = [(field.name, self.reader.declared(field.ty)) for field in node.parameters]
        inputs = [self._field(field, ty, stage) for field, (_, ty) in zip(node.parameters, parameters, strict=True)]
        output = self._field(node.result, self.reader.declared(node.result.ty), stage) if node.result else None
        result = ir.FunctionResult(output.ty, output.binding) if output else None
        if stage is None:
            arguments = tuple(ir.FunctionArgument(value.name, value.ty) for value in inputs)
            function = self._body(node, ir.Function(node.name, arguments, result), parameters)
            return UserFunction(self._module.functions.append(function), parameters, "must_use" in found)
        interface = Interface(STAGES[stage], inputs, output, self._members)
        options = interface.options(self.reader, node, found)
        signature = ir.Function(node.name, interface.arguments(), result)
        function = self._body(node, signature, parameters, interface, late_variables)
        self._module.entry_points.append(ir.EntryPoint(node.name, interface.stage, function, **options))
        return UserFunction(None, parameters, must_use=False)

    def _field(self, field: syntax.Field, declared: Declared, stage: str | None) -> Varying:
        """A parameter, or a result."""
        ty = declared.ty if isinstance(declared, ReadOnly) else declared
        role = "a parameter" if field.name else "a result"
        found = by_name(field.attributes, *((role, *BINDING_ATTRIBUTES) if stage else [f"{role} of a plain function"]))
        try:
            if field.name and isinstance(ty, (ir.Pointer, *HANDLE_TYPES)):
                check_argument(ir.FunctionArgument(field.name, ty))
            else:
                check_constructible(ty, role)
        except ValidationError as error:
            raise Fault.of(error, field.ty.at) from None
        return varying(self.reader, field, ty, found) if found else Varying(field.at, field.name, ty)

    def _body(
        self,
        node: syntax.Function,
        signature: ir.Function,
        parameters: Sequence[tuple[str, Declared]],
        interface: Interface | None = None,
        late_variables: Iterable[syntax.Variable] = (),
    ) -> ir.Function:
        code = Code(self._module, signature)
        reader = Expressions(self._scope, code, in_function=True)
        statements = Statements(reader, signature.result.ty if signature.result else None)
        statements.mark(node.at)
        for variable in late_variables:
            place, value = reader.place(syntax.Name(variable.at, variable.name)), initial_value(reader, variable)
            assert isinstance(place, Reference)
            code.store(place, value)
        values: Sequence[Value] = [
            Value(argument.ty, code.leaf(ir.ArgumentRef(index), argument.ty))
            for index, argument in enumerate(signature.arguments)
        ]
        values = interface.parameter_values(code, values) if interface else values
        for field, (name, declared), value in zip(node.parameters, parameters, values, strict=True):
            if isinstance(value.ty, ir.Pointer):
                value = Address(value.ty, value.handle, not isinstance(declared, ReadOnly))
            statements.declare(name, value, field.at)
        if statements.sequence(node.body.statements) & NEXT and signature.result:
            raise Fault(node.at, f"`{node.name}` can reach its end; it must return {signature.result.ty} on every path")
        return replace(signature, body=code.close_block([]))


def _check_space(ty: ir.Type, space: ir.AddressSpace) -> None:
    is_handle = isinstance(ty.base if isinstance(ty, ir.BindingArray) else ty, HANDLE_TYPES)
    if is_handle and space is not _Space.Handle:
        raise ValidationError("a texture or sampler is declared without an address space")
    if not is_handle and space is _Space.Handle:
        raise ValidationError(f"a variable of {spelled(ty)} needs an address space, such as var<private>")
    if space is _Space.Function:
        raise ValidationError("the address space `function` is only for variables in a function")
    if is_sized_by_override(ty) and space is not _Space.WorkGroup:
        raise ValidationError("only a var<workgroup> can be an array whose length is an override")
