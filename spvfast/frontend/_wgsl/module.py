"""Reading a whole text: its directives, its declarations in the order that they need, and the rules that span them."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping

from ... import ir
from ...errors import Error, LimitError, UnsupportedError, ValidationError
from ...ir._validation.statement_rules import check_text
from . import syntax
from .declarations import Declarations
from .parser import parse
from .scope import ModuleScope
from .source import Fault, Source
from .statements import check_assertion
from .tokens import tokenize

_ENABLE_EXTENSIONS = """
    f16 clip_distances dual_source_blending subgroups primitive_index subgroup_size_control draw_index
    wgpu_cooperative_matrix wgpu_ray_query wgpu_ray_query_vertex_return wgpu_mesh_shader wgpu_binding_array
    wgpu_per_vertex
"""
_LANGUAGE_EXTENSIONS = """
    readonly_and_readwrite_storage_textures packed_4x8_integer_dot_product unrestricted_pointer_parameters
    pointer_composite_access uniform_buffer_standard_layout subgroup_id subgroup_uniformity texture_and_sampler_let
    texture_formats_tier1 linear_indexing immediate_address_space fragment_depth
"""


def parse_wgsl(text: str | bytes, *, file: str = "<wgsl>") -> ir.Module:
    """The validated IR module for a WGSL text. ``file`` names it in errors and in the module's source lines.

    Raises WgslError, with the line and column, if the text is not valid WGSL; UnsupportedError for a feature that
    spvfast lacks; and LimitError past one of the IR's limits. Uniformity is not analysed.
    """
    if not isinstance(text, str | bytes):
        raise TypeError(f"the text is of type {type(text).__name__}; it must be str or bytes")
    check_text("the file name", file)
    source = Source((text if isinstance(text, str) else _decoded(text, file)).removeprefix("\ufeff"), file)
    try:
        return _Reader(source, parse(tokenize(source.text))).module()
    except Fault as fault:
        raise source.error(fault) from None
    except RecursionError:
        raise LimitError(f"{file}: blocks and expressions are nested too deeply for Python's stack") from None


def _decoded(data: bytes, file: str) -> str:
    try:
        return data.decode()
    except UnicodeDecodeError as error:
        before = data[: error.start].decode()
        fault = Fault(len(before), f"the byte {data[error.start]:#04x} is not UTF-8, which WGSL must be")
        raise Source(before, file).error(fault) from None


class _Reader:
    def __init__(self, source: Source, unit: syntax.Unit) -> None:
        _check_extensions(unit.enabled, _ENABLE_EXTENSIONS.split())
        _check_extensions(unit.required, _LANGUAGE_EXTENSIONS.split())
        is_tight = "uniform_buffer_standard_layout" in unit.required
        module = ir.Module(block_layout=ir.BlockLayout.UniformStandard if is_tight else ir.BlockLayout.Standard)
        self._source, self._unit, self._scope = source, unit, ModuleScope(source, module, set(unit.enabled))
        self._declarations = Declarations(self._scope)
        self._named: dict[str, syntax.Declaration] = {}
        for declaration in unit.declarations:
            node = declaration.node
            if (
                not isinstance(node, syntax.Assertion)
                and self._named.setdefault(node.name, declaration) is not declaration
            ):
                line, _ = source.position(self._named[node.name].node.at)
                raise Fault(node.at, f"`{node.name}` is already declared on line {line}")

    def module(self) -> ir.Module:
        done: set[int] = set()
        for root in self._unit.declarations:
            for declaration in self._in_order(root, done):
                try:
                    self._declare(declaration)
                except Error as error:
                    raise Fault.of(error, declaration.node.at) from None
        module = self._scope.module
        try:
            info = ir.validate(module)
        except (ValidationError, LimitError) as error:
            raise self._located(error) from None
        for entry_point, facts in zip(module.entry_points, info.entry_points, strict=True):
            self._check_bindings(entry_point, facts)
        return module

    def _in_order(self, root: syntax.Declaration, done: set[int]) -> Iterator[syntax.Declaration]:
        """``root`` after all that it mentions, but for those whose ids are in ``done``, to which each is added."""
        path = {} if id(root) in done else {id(root): (root, iter(root.mentions.items()))}
        while path:
            current, mentions = path[next(reversed(path))]
            for name, at in mentions:
                if (needed := self._named.get(name)) is None or id(needed) in done:
                    continue
                if id(needed) in path:
                    raise Fault(at, f"`{name}` depends on itself; WGSL has no recursion")
                path[id(needed)] = needed, iter(needed.mentions.items())
                break
            else:
                done.add(path.popitem()[0])
                yield current

    def _declare(self, declaration: syntax.Declaration) -> None:
        node, names, declarations = declaration.node, self._scope.names, self._declarations
        if isinstance(node, syntax.Assertion):
            check_assertion(declarations.reader, node)
        elif isinstance(node, syntax.Alias):
            names[node.name] = declarations.reader.declared(node.ty)
        elif isinstance(node, syntax.Struct):
            names[node.name] = declarations.struct(node)
        elif isinstance(node, syntax.Variable):
            names[node.name] = declarations.variable(node)
        else:
            names[node.name] = declarations.function(node, self._late_variables(declaration))

    def _late_variables(self, function: syntax.Declaration) -> Iterator[syntax.Variable]:
        """The variables that a function reaches and that are set from overrides."""
        late = self._declarations.late_variables
        for declaration in self._in_order(function, set()) if late else ():
            if isinstance(declaration.node, syntax.Variable) and declaration.node.name in late:
                yield declaration.node

    def _located(self, error: Error) -> Fault:
        """The IR's validation names a source line if it has one, and else the function."""
        message = str(error)
        if place := re.search(rf" at {re.escape(self._source.file)}:(\d+):(\d+)", message):
            text = re.sub(r", (expression \d+ \(\w+\)|\w+ statement)", "", message.replace(place[0], ""))
            if "is out of scope" in text:
                text = "this `continuing` block uses a value that a `continue` can skip; declare it before that"
            fault = Fault.of(error, self._source.offset(int(place[1]), int(place[2])))
            return Fault(fault.at, text, fault.kind)
        name = re.match(r"(?:function|entry point) '(\w+)'", message)
        return Fault.of(error, self._named[name[1]].node.at if name and name[1] in self._named else 0)

    def _check_bindings(self, entry_point: ir.EntryPoint, facts: ir.FunctionInfo) -> None:
        owners: dict[ir.ResourceBinding, ir.GlobalVariable] = {}
        for variable in map(self._scope.module.global_variables.__getitem__, sorted(facts.global_uses)):
            if variable.binding and (first := owners.setdefault(variable.binding, variable)) is not variable:
                message = f"`{entry_point.name}` uses both `{first.name}` and `{variable.name}`, which have one binding"
                raise Fault(self._named[str(variable.name)].node.at, message)


def _check_extensions(names: Mapping[str, int], known: list[str]) -> None:
    for name, at in names.items():
        if name not in known:
            raise Fault(at, f"spvfast lacks the extension `{name}`; it has {', '.join(known)}", UnsupportedError)
